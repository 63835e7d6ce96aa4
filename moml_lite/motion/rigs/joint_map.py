"""Finding the body's joints in a rig, by their names and the hierarchy."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral

from moml_lite.motion.skeleton import BODY, Skeleton, side_and_part
from moml_lite.terminal import printable

JointChoices = Mapping[str, str | int]

# What rigs call each joint, best first. A BVH joint sits at the near end of the bone it is named after. Limbs are
# searched in this order, so "leg" is the knee unless a better name took that, and "foot" is the toe only if there is
# an ankle.
LIMB_NAMES = {
    "ankle": "ankle talus foot",
    "knee": "knee shin calf lowerleg lowleg loleg leglower tibia leg",
    "hip": "upleg upperleg legupper thigh femur hip leg",
    "toe": "toebase toe toes ball forefoot footindex bigtoe foot",
    "wrist": "wrist hand",
    "elbow": "elbow forearm lowerarm lowarm loarm armlower radius ulna arm",
    "shoulder": "upperarm uparm armupper humerus shldr arm shoulder",
    "ear": "ear",
}
CENTRE_NAMES = {
    "pelvis": "pelvis hips hip hipcenter spinebase midhip root",
    "neck": "neck neckbase spineshoulder shouldercenter necklower thorax",
    "head": "head skull headtop tophead",
    "nose": "nose",
}
# CMU's and HDM05's ASF rig, in BODY's order. Here a joint sits at the far end of the bone it is named after.
ASF_NAMES = (
    "root",
    *("lhipjoint", "lfemur", "ltibia", "lfoot"),
    *("rhipjoint", "rfemur", "rtibia", "rfoot"),
    *("thorax", "upperneck"),
    *("lclavicle", "lhumerus", "lradius"),
    *("rclavicle", "rhumerus", "rradius"),
)
SIDES = ("left", "right")
CHAINS = (("hip", "knee", "ankle", "toe"), ("shoulder", "elbow", "wrist"))
REQUIRED = [name for name in BODY.names if not name.endswith(("pelvis", "neck", "head", "toe"))]  # or derived

_ALIASES = sorted({alias for row in (LIMB_NAMES | CENTRE_NAMES).values() for alias in row.split()}, key=len)[::-1]
_FILLER = re.compile(r"(?:\d|joint|jnt|bone|bend|bind|def)*")
_HELPER = re.compile(r"(?:org|mch|ik|fk)$")


class MissingJoints(ValueError):
    """The rig is no whole body, or its names do not say which joint is which."""


@dataclass(frozen=True)
class JointMap:
    """`index` gives the rig's joint for each body joint (and nose or ear) that the rig has."""

    skeleton: Skeleton
    index: Mapping[str, int]
    is_asf: bool

    @property
    def is_cmu(self) -> bool:
        """Whether this is CMU's rig, in any format."""
        return any(name.lower().endswith("lhipjoint") for name in self.skeleton.names)

    def is_paired(self, part: str) -> bool:
        """Whether the rig's names for the left and the right one differ only in their side."""
        left, right = (side_and_part(self.name(f"{side}_{part}")) for side in SIDES)
        return left[1] == right[1]

    def name(self, joint: str) -> str:
        """What the rig calls a body joint."""
        return self.skeleton.names[self.index[joint]]


def map_joints(skeleton: Skeleton, choices: JointChoices | None = None) -> JointMap:
    """Find a whole body in the rig. `choices` maps body joints to the rig's names or indices, and comes first."""
    found = find_joints(skeleton, _resolve(skeleton, choices or {}))
    _check_distinct(skeleton, found)
    missing = [joint for joint in REQUIRED if joint not in found]
    if missing:
        shown = ", ".join(printable(name[:40]) for name in skeleton.names[:30]) + ", ..." * (len(skeleton) > 30)
        raise MissingJoints(
            f"it is no whole body, or its names are unfamiliar: found no {', '.join(missing)} among its joints "
            f"({shown}). If they are there, name them, as in joints={{{missing[0]!r}: 'its name'}}, or name a "
            "keypoint set, as in joints='coco'."
        )
    return JointMap(skeleton, found, is_asf=bool(_asf_joints(skeleton)))


def map_if_whole(skeleton: Skeleton, choices: JointChoices | None) -> JointMap | None:
    """As `map_joints`, but None for a rig that is no whole body."""
    try:
        return map_joints(skeleton, choices)
    except MissingJoints:
        return None


def find_joints(skeleton: Skeleton, chosen: Mapping[str, int] | None = None) -> dict[str, int]:
    """As many of the body's joints as can be found, in addition to those `chosen`."""
    found = dict(chosen or {})
    if asf := _asf_joints(skeleton):
        return asf | found
    search = _Search(skeleton, found)
    for side in SIDES:
        for part, aliases in LIMB_NAMES.items():
            search.by_name(side, part, aliases.split())
        for chain in CHAINS:
            search.by_neighbours(side, chain)
    for part, aliases in CENTRE_NAMES.items():
        search.by_name("centre", part, aliases.split())
    search.head_above_shoulders()
    return found


def skeleton_from_names(names: tuple[str, ...], choices: JointChoices | None = None) -> Skeleton:
    """Give bare names a hierarchy: the body's joints are linked as in BODY, and the others are left loose."""
    loose = Skeleton(names, [-1] * len(names))
    try:
        found = find_joints(loose, _resolve(loose, choices or {}))
    except MissingJoints:
        return loose
    parents = list(loose.parents)
    for joint, name in enumerate(BODY.names):
        above = [found[BODY.names[ancestor]] for ancestor in BODY.ancestors(joint) if BODY.names[ancestor] in found]
        if name in found and above:
            parents[found[name]] = above[0]
    return Skeleton(names, parents)


class _Search:
    """Fills `found` one joint at a time; no rig joint is used twice."""

    def __init__(self, skeleton: Skeleton, found: dict[str, int]) -> None:
        self.skeleton, self.found = skeleton, found
        self.parsed = [_parse(name) for name in skeleton.names]
        prefixes = Counter(prefix for side, prefix, alias in self.parsed if alias and side != "centre")
        most = max(prefixes.values(), default=0)
        self.usual_prefixes = {prefix for prefix, count in prefixes.items() if count == most}

    def by_name(self, side: str, part: str, aliases: list[str]) -> None:
        target = part if side == "centre" else f"{side}_{part}"
        ranks = {
            joint: (
                not self._in_line(joint, side, part),
                bool(_HELPER.search(prefix)),
                prefix not in self.usual_prefixes,
                aliases.index(alias),
            )
            for joint, (its_side, prefix, alias) in enumerate(self.parsed)
            if its_side == side and alias in aliases and joint not in self.found.values()
        }
        if target in self.found or not ranks:
            return
        best = min(ranks.values())
        tied = {joint for joint, rank in ranks.items() if rank == best}
        tops = sorted(joint for joint in tied if self.skeleton.parents[joint] not in tied)  # of "thigh", "thigh.001"
        if len(tops) == 1:
            self.found[target] = tops[0]
        elif target in (*REQUIRED, "head"):
            first, second = (self.skeleton.names[joint] for joint in tops[:2])
            raise MissingJoints(
                f"{first!r} and {second!r} could both be the {target}. Export one person at a time, or choose, as in "
                f"joints={{{target!r}: {first!r}}}."
            )

    def by_neighbours(self, side: str, chain: tuple[str, ...]) -> None:
        """A joint with an unfamiliar name is the only child of the one before it in the limb."""
        for before, part in pairwise(chain):
            if f"{side}_{part}" not in self.found and f"{side}_{before}" in self.found:
                children = self._children(self.found[f"{side}_{before}"])
                if len(children) == 1 and children[0] not in self.found.values():
                    self.found[f"{side}_{part}"] = children[0]

    def head_above_shoulders(self) -> None:
        """With no head by name (Rigify calls it spine.006), follow the spine on from where the arms leave it."""
        if {"head", "nose"} & self.found.keys() or not {"left_shoulder", "right_shoulder"} <= self.found.keys():
            return
        left, right = (self.skeleton.ancestors(self.found[f"{side}_shoulder"]) for side in SIDES)
        shared = set(left) & set(right)
        spine = [joint for joint in left if joint in shared][:1]
        while 0 < len(spine) < 4 and len(above := self._children(spine[-1], "centre")) == 1:
            spine += above
        if len(spine) > 2 and spine[-1] not in self.found.values():
            self.found["head"] = spine[-1]

    def _in_line(self, joint: int, side: str, part: str) -> bool:
        """Whether the joint is above the limb's ankle or wrist in the hierarchy (or, for a toe, below it)."""
        end = self.found.get(f"{side}_ankle" if part in CHAINS[0] else f"{side}_wrist")
        if end is None or part == "ear":
            return True
        return end in self.skeleton.ancestors(joint) if part == "toe" else joint in self.skeleton.ancestors(end)

    def _children(self, joint: int, side: str | None = None) -> list[int]:
        children = [child for child, parent in enumerate(self.skeleton.parents) if parent == joint]
        return [child for child in children if side in (None, self.parsed[child][0])]


def _parse(name: str) -> tuple[str, str, str | None]:
    """Side, prefix and known name: "CC_Base_L_Thigh" -> ("left", "ccbase", "thigh")."""
    side, part = side_and_part(name)
    text = "".join(part)
    for alias in _ALIASES:
        prefix, found, suffix = text.rpartition(alias)
        if found and _FILLER.fullmatch(suffix):
            return side, prefix, alias
    skeleton, _, bone = name.rpartition(":")
    return ("centre", "", "hip") if skeleton == bone else (side, text, None)  # Motive calls Anna's hip "Anna:Anna"


def _asf_joints(skeleton: Skeleton) -> dict[str, int]:
    """BODY's joints in an ASF rig. A BVH converted from one has the same names at the near ends, and end sites."""
    index = {name.lower(): joint for joint, name in enumerate(skeleton.names)}
    if not index.keys() >= set(ASF_NAMES) or any(name.endswith("_end") for name in index):
        return {}
    return {joint: index[name] for joint, name in zip(BODY.names, ASF_NAMES, strict=True)}


def _resolve(skeleton: Skeleton, choices: JointChoices) -> dict[str, int]:
    chosen = {}
    for joint, choice in choices.items():
        if joint not in BODY.names:
            raise ValueError(f"joints= has the key {joint!r}. Its keys are the body's joints: {', '.join(BODY.names)}.")
        if isinstance(choice, Integral) and 0 <= choice < len(skeleton):
            chosen[joint] = int(choice)
        elif choice in skeleton.names:
            chosen[joint] = skeleton.names.index(str(choice))
        else:
            raise ValueError(
                f"joints= gives {choice!r} for the {joint}, but there is no such joint. Use one of "
                f"motion.skeleton.names, or an index from 0 to {len(skeleton) - 1}."
            )
    _check_distinct(skeleton, chosen)
    return chosen


def _check_distinct(skeleton: Skeleton, found: Mapping[str, int]) -> None:
    for joint, count in Counter(found.values()).items():
        if count > 1:
            roles = " and the ".join(role for role, index in found.items() if index == joint)
            raise ValueError(f"with this joints=, {skeleton.names[joint]!r} is both the {roles}. Give each its own.")

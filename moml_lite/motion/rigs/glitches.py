"""What trackers get wrong in single frames: a leading T-pose, lost joints given as numbers, a joint far from the body,
left and right exchanged, and a jump to someone else.

Positions are in the tracker's own axes and unit. After the opening, a frame is judged only by itself and earlier ones.
"""

import math
from collections.abc import Mapping

import numpy as np

from moml_lite.motion.file_coordinates import TYPICAL_LEG_MM, Source
from moml_lite.motion.lost_joints import FARTHEST, is_lost, typical_joint
from moml_lite.motion.resampling import longest_gap
from moml_lite.motion.rigs.anatomy import CLEARLY_HANDED, Landmarks, direction, dot, handedness, length, typical
from moml_lite.motion.rigs.joint_map import CHAINS, SIDES
from moml_lite.motion.skeleton import BODY, Skeleton

OPENING_SECONDS = 0.36  # ten poses at 25 Hz: a model makes its first prediction when the last of them arrives
_JUMP_MM, _SPRINT_MM_S = 300.0, 8000.0  # nobody moves farther than the first plus the second times the time
_ORDINARY_STEP_MM = 100.0  # a frame in which no coordinate changes by more needs no closer look
_CROSSED_MM2 = 15_000.0  # well above what 30 mm of jitter does to limbs that are close together
_FOLLOWED_SECONDS = 0.11  # over a longer step, limbs can really change places
_LONGEST_SWAP_SECONDS = 0.5  # then the tracker's sides are believed, unless the body shows them to be wrong

# A bone is impossible if it is longer than this many times its usual length, plus the slack for a tracker's jitter.
_STRETCH, _SLACK_MM = 1.5, 300.0
_BATCH = 1024  # frames
# BODY's tree with the face, and for each joint the bones that lead to it from the pelvis: (joints, bones) flags.
_TREE = Skeleton([*BODY.names, "nose", "left_ear", "right_ear"], [*BODY.parents, *[BODY.names.index("head")] * 3])
_PATHS = np.array([np.isin(range(len(_TREE)), [joint, *_TREE.ancestors(joint)]) for joint in range(len(_TREE))])
_ADULT = np.array([typical_joint(name) for name in _TREE.names])
_ADULT_BONES = length(_ADULT - _ADULT[np.maximum(_TREE.parents, 0)])[:, 0]


def opening_frames(fps: float, target_fps: float = 25) -> int:
    """How many source frames have arrived by the time of the first prediction."""
    return int(min(OPENING_SECONDS, 9 / target_fps) * fps + 1e-6) + 1


def leading_poses(opening: np.ndarray) -> int:
    """How many frames at the start of (frames, joints, 3) are a pose put before the take, such as a T-pose.

    Such a pose is held perfectly still and then left in one jump: a tenth of the body's radius or more, and over
    five times as far as the take then moves in a frame. The unit does not matter.
    """
    frames = np.flatnonzero(np.isfinite(opening).any(axis=(1, 2)))
    poses = opening[frames][:, np.isfinite(opening[frames]).all(axis=(0, 2))]
    if len(frames) < 4 or frames[0] > 0 or poses.shape[1] == 0:
        return 0
    radius = np.linalg.norm(poses[-1] - poses[-1].mean(axis=0), axis=-1).mean()
    steps = np.linalg.norm(np.diff(poses, axis=0), axis=-1).mean(axis=1) / np.diff(frames)
    first = int(np.argmax(steps > 1e-4 * radius))
    if first == len(steps) - 1:
        return 0
    jumps = steps[first:] > max(0.1 * radius, 5 * float(np.median(steps[first + 1 :])))
    return int(frames[first + np.argmin(jumps)]) if jumps[0] else 0  # resampling may have spread the jump


def marked_lost(poses: np.ndarray, index: Mapping[str, int]) -> np.ndarray:
    """(frames, joints, 3) with NaN for each joint that is lost in any coordinate, and for frames that are one point.

    Of a body's joints in `index`, one at exactly 0, 0, 0 is lost too, unless it is a pelvis with the body around it.
    """
    sizes = abs(poses)
    if sizes.min() > 0 and sizes.max() < FARTHEST and (poses[:, 0, 0] != poses[:, -1, 0]).all():
        return poses  # the usual case, which a live stream should not pay for
    lost = ~(sizes.max(axis=2) < FARTHEST)
    if poses.shape[1] > 1:
        lost |= (poses == poses[:, :1]).all(axis=(1, 2))[:, None]
    if not poses.all() and index:
        joints, at_origin = list(index.values()), sizes.max(axis=2) == 0
        if "pelvis" in index and (frames := np.flatnonzero(at_origin[:, index["pelvis"]])).size:
            others = np.where((lost | at_origin)[frames][:, joints, None], np.nan, poses[frames][:, joints])
            hips = [name.endswith("_hip") for name in index]
            at_origin[frames, index["pelvis"]] = ~_around_origin(others, hips)
        lost[:, joints] |= at_origin[:, joints]
    return np.where(lost[..., None], np.nan, poses) if lost.any() else poses


def _around_origin(poses: np.ndarray, hips: list[bool]) -> np.ndarray:
    """(frames,) flags: the origin is near a hip, or with no hip in view near the rest, given the body's radius."""
    count = np.maximum((~is_lost(poses)).sum(axis=1), 1)
    centre = np.nansum(poses, axis=1) / count[:, None]
    radius = np.sqrt(np.nansum((poses - centre[:, None]) ** 2, axis=(1, 2)) / count)
    hip = np.fmin.reduce(length(poses[:, hips])[..., 0], axis=1)
    return np.where(np.isnan(hip), length(centre)[:, 0] < 1.7 * radius, hip < 0.75 * radius)


class BoneLimits:
    """Finds wild joints: those that are farther from other joints than the bones between them can reach.

    `index` says where the body's joints are in a pose, whose unit is `unit_mm`. The bones are an adult's, or those of
    the measured `body` (in mm) where they are longer.
    """

    def __init__(self, index: Mapping[str, int], unit_mm: float = 1.0, body: Landmarks | None = None) -> None:
        bones = _ADULT_BONES.copy()
        if body:
            bones *= max(body.leg / TYPICAL_LEG_MM, 1)
            for parent, joint in _TREE.bones:
                if _TREE.names[parent] in body and _TREE.names[joint] in body:
                    bones[joint] = np.fmax(bones[joint], body.distance(_TREE.names[parent], _TREE.names[joint]))
        names = [name for name in reversed(_TREE.names) if name in index]  # each joint comes before its parent
        paths = _PATHS[[_TREE.names.index(name) for name in names]]
        self._joints = np.array([index[name] for name in names])
        self._squared_reach = ((_STRETCH * (paths ^ paths[:, None]) @ bones + _SLACK_MM) / unit_mm) ** 2

    def __call__(self, pose: np.ndarray) -> tuple[np.ndarray, int]:
        """The (joints, 3) pose with NaN for each wild joint, and their number.

        The joint that is too far from the most others is wild, so its children are not. Of two, it is the child.
        """
        too_far, wild = self._too_far(pose), []
        while np.count_nonzero(too_far):
            worst = too_far.sum(axis=0).argmax()
            too_far[worst] = too_far[:, worst] = False
            wild.append(self._joints[worst])
        if wild:
            pose = pose.copy()
            pose[wild] = np.nan
        return pose, len(wild)

    def along(self, poses: np.ndarray) -> tuple[np.ndarray, int]:
        """The same for a whole take, (frames, joints, 3)."""
        poses, total = poses.copy(), 0
        for batch in np.split(poses, range(_BATCH, len(poses), _BATCH)):
            for frame in np.flatnonzero(self._too_far(batch).any(axis=(1, 2))):
                batch[frame], count = self(batch[frame])
                total += count
        return poses, total

    def _too_far(self, poses: np.ndarray) -> np.ndarray:
        """(..., joints, 3) -> flags for each pair of the body's joints, by |a - b|² = a·a + b·b - 2 a·b."""
        points = poses.take(self._joints, axis=-2)
        products = points @ points.mT
        half = products.diagonal(axis1=-2, axis2=-1)[..., None] - products
        return half + half.mT > self._squared_reach


class Continuity:
    """Follows one body from frame to frame: puts exchanged sides back, and finds where the stream breaks.

    `plainly_handed` says that this tracker's knees and toes are good enough to show the sides in a single frame.
    """

    def __init__(self, index: Mapping[str, int], source: Source, fps: float, plainly_handed: bool) -> None:
        self._index, self._joints = index, np.array(list(index.values()))
        self._unit_mm, self._hand = source.unit_mm, plainly_handed * np.linalg.det(source.axes)
        self._longest_gap = longest_gap(fps)
        # For the legs and the arms, the (left, right) joints from the trunk outwards.
        self._limbs = [
            np.array([pair for part in chain if None not in (pair := [index.get(f"{s}_{part}") for s in SIDES])]).T
            for chain in CHAINS
        ]
        self._before: np.ndarray | None = None
        self._time = 0.0
        self._swapped_since: float | None = None

    def step(self, pose: np.ndarray, time: float) -> tuple[np.ndarray, bool]:
        """The (joints, 3) pose at `time` seconds, repaired, and whether a break precedes it."""
        if math.isnan(pose[self._joints[0], 0]) and np.isnan(pose[self._joints, 0]).all():
            return pose, False
        before, elapsed = self._before, time - self._time
        moved_far = before is not None and self._moved_far(before, pose)
        broken = before is not None and elapsed > self._longest_gap
        if before is not None and moved_far:
            broken |= self._jumped(before, pose, elapsed)
        if before is None or broken or elapsed > _FOLLOWED_SECONDS:
            backwards = self._sides(pose, 0) < -2
            repaired = self._exchanged(pose, np.hstack(self._limbs)) if backwards else pose
        elif moved_far:
            repaired, relabelled = self._unswapped(before, pose, time)
            broken |= relabelled
        else:
            repaired = pose
        if repaired is pose:
            self._swapped_since = None
        elif self._swapped_since is None:
            self._swapped_since = time
        self._before, self._time = repaired, time
        return repaired, broken

    def along(self, poses: np.ndarray, fps: float) -> tuple[np.ndarray, np.ndarray, int]:
        """`step` for a whole take: (frames, joints, 3), (frames,) breaks, and the number of frames repaired."""
        poses, breaks, repaired = poses.copy(), np.zeros(len(poses), dtype=bool), 0
        frames = np.flatnonzero(~is_lost(poses[:, self._joints]).all(axis=1))
        odd = self._moved_far(poses[frames[:-1]], poses[frames[1:]]) | (np.diff(frames) / fps > _FOLLOWED_SECONDS)
        for frame, is_odd in zip(frames.tolist(), [True, *odd.tolist()], strict=True):
            if is_odd or self._swapped_since is not None:
                poses[frame], breaks[frame] = self.step(poses[frame], frame / fps)
                repaired += self._swapped_since is not None
            self._before, self._time = poses[frame], frame / fps
        return poses, breaks, repaired

    def _moved_far(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        steps = abs(after - before).take(self._joints, axis=-2)
        return np.fmax.reduce(steps, axis=(-2, -1)) > _ORDINARY_STEP_MM / self._unit_mm

    def _jumped(self, before: np.ndarray, pose: np.ndarray, elapsed: float) -> bool:
        steps = (pose - before)[self._joints] * self._unit_mm
        farthest = _JUMP_MM + _SPRINT_MM_S * elapsed
        if not (abs(steps) > farthest / 2).any():
            return False
        return bool(np.linalg.norm([typical(values) for values in steps.T]) > farthest)

    def _unswapped(self, before: np.ndarray, pose: np.ndarray, time: float) -> tuple[np.ndarray, bool]:
        """Undo each exchange of the legs or the arms. Also say if one was instead taken as the tracker's correction."""
        relabelled = False
        for limb, pairs in enumerate(self._limbs):
            then, now = (self._unit_mm * (each[pairs[0]] - each[pairs[1]]) for each in (before, pose))
            agreement = (then * now).sum(axis=1)
            both = ~np.isnan(agreement)
            sizes = np.sqrt((then[both] ** 2).sum() * (now[both] ** 2).sum())
            if agreement[both].sum() > -max(_CROSSED_MM2, 0.5 * sizes):
                continue
            # The body can tell left from right only if the hips or shoulders are among the joints exchanged.
            right = 0.0 if agreement[0] > 0 else self._sides(pose, limb)
            lasting = self._swapped_since is not None and time - self._swapped_since > _LONGEST_SWAP_SECONDS
            if right > 1 or (lasting and right > -1):
                relabelled = True
            else:
                pose = self._exchanged(pose, pairs[:, ~(agreement > 0)])
        return pose, relabelled

    def _sides(self, pose: np.ndarray, limb: int) -> float:
        """Above 1 if the legs (0) or arms (1) are plainly on their own sides, and below -1 if plainly not."""
        body = Landmarks.of(pose[None], self._index)
        if limb == 0:
            return self._hand * handedness(body) / CLEARLY_HANDED
        return 2 * float(np.nansum(dot(direction(body.across("shoulder")), direction(body.across("hip")))))

    @staticmethod
    def _exchanged(pose: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        exchanged = pose.copy()
        exchanged[pairs] = pose[pairs[::-1]]
        return exchanged

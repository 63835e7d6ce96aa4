"""Reading a joint's name: its words and its side, whatever the prefix, case or separator."""

import re

SIDES = {"l": "left", "left": "left", "lf": "left", "r": "right", "right": "right", "rt": "right"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
# Names written as one run of letters: "lfemur", "LEFTUPLEG", "kneeright". A lone l or r counts only before a body
# part, so that "lowerback" and "root" have no side.
_PARTS = (
    "hip|femur|tibia|foot|toe|clav|humerus|radius|wrist|hand|finger|thumb|index|mid|ring|pinky|sho|shld|elb|knee|"
    "ank|thigh|shin|calf|leg|arm|fore|up|low|collar|eye|ear|heel|butt|ball|big|small|torso"
)
_GLUED_SIDE = re.compile(rf"(left|(?<![bw])(?<!up)right|^[lr](?={_PARTS}))")
_MOTIVE_ARM = re.compile("(?<![a-z])([lr])([uf])arm", re.IGNORECASE)  # "LUArm" and "RFArm"


def words(name: str) -> list[str]:
    """Split a name into lower-case words, less its namespace: "rig:LeftUpLeg" -> ["left", "up", "leg"]."""
    name = _MOTIVE_ARM.sub(lambda arm: f"{arm[1]}_{'upper' if arm[2] in 'uU' else 'fore'}arm", name)
    runs = _WORD.findall(re.split("[:|]", name)[-1])
    return [word for run in runs for word in _GLUED_SIDE.split(run.lower()) if word]


def side_and_part(name: str) -> tuple[str, tuple[str, ...]]:
    """Return "left", "right" or "centre", and the name's other words: "thigh.L" -> ("left", ("thigh",))."""
    found = words(name)
    for index in reversed(range(len(found))):
        if found[index] in SIDES:
            return SIDES[found[index]], (*found[:index], *found[index + 1 :])
    return "centre", tuple(found)

"""NTU RGB+D's .skeleton files: a Kinect's 25 joints at 30 Hz, in metres, for each body in each frame.

The number of frames comes first. A frame is its number of bodies; a body is a line that starts with its id, its number
of joints, and a line for each: x, y, z, its places in two images, its rotation, and its tracking state.
"""

import itertools
from array import array
from pathlib import Path

import numpy as np

from moml_lite.motion.io.files import Lines, open_lines, parse_number, quoted
from moml_lite.motion.io.people import Person, drop_unseen, rows_of
from moml_lite.motion.limits import MAX_TITLE_LINES, check_size
from moml_lite.motion.motion import Recording
from moml_lite.motion.rigs.keypoints import KEYPOINT_SETS

FPS = 30
_KINECT = KEYPOINT_SETS["kinect"]
_BODY_WORDS, _JOINT_WORDS = 10, 12


def read_ntu(path: Path, person: Person = None) -> Recording:
    """Read one body. Frames that it is not in are lost."""
    with open_lines(path) as lines:
        counts = (line.strip() for _, line in itertools.islice(lines, MAX_TITLE_LINES + 1))
        frames = next((int(line) for line in counts if line.isdecimal() and len(line) < 12), None)
        if frames is None:
            raise ValueError(
                f"it has no number of frames under at most {MAX_TITLE_LINES} lines of titles, so it is not a .skeleton "
                "file of NTU's."
            )
        check_size(frames, len(_KINECT))
        values, places, ids = array("d"), array("q"), dict[str, int]()
        for frame in range(frames):
            for _ in range(_count(lines, "a frame's number of bodies")):
                places.extend([frame, ids.setdefault(_words(lines, _BODY_WORDS, "a body's details")[1][0], len(ids))])
                check_size(len(places) // 2, len(_KINECT))
                values.extend(_joints(lines))
        if extra := next((number for number, line in lines if not line.startswith("#")), None):
            raise ValueError(f"line {extra} is past the {frames:,} frames that it counts. Correct its first line.")

        bodies, (at, labels) = np.frombuffer(values).reshape(-1, len(_KINECT), 4), np.reshape(places, (-1, 2)).T
        own, notes = rows_of(labels, list(ids), bodies[..., :3], person)
        seen = bodies[own]
        notes |= drop_unseen(seen[..., :3], [seen[..., 3]])
        positions = np.full((frames, len(_KINECT), 3), np.nan)
        positions[at[own]] = seen[..., :3]
        notes = {"format": f"NTU RGB+D, which is recorded at {FPS} Hz", **notes}
        return Recording(positions, _KINECT, fps=FPS, unit_mm=1000, up="y", name=path.stem, notes=notes)


def _joints(lines: Lines) -> list[float]:
    """One body's x, y, z and state, joint after joint."""
    if (count := _count(lines, "a body's number of joints")) != len(_KINECT):
        raise ValueError(f"a body has {count} joints, where NTU's have {len(_KINECT)}. Save it as a CSV table.")
    joints = (_words(lines, _JOINT_WORDS, "a joint's values") for _ in range(count))
    return [
        np.nan if word.lower() == "nan" else parse_number(word, line)
        for line, words in joints
        for word in (*words[:3], words[-1])
    ]


def _count(lines: Lines, what: str) -> int:
    line, (word,) = _words(lines, 1, what)
    if not word.isdecimal() or len(word) > 6:
        raise ValueError(f"line {line} has {quoted(word)} where {what} should be. It is damaged: copy it again.")
    return int(word)


def _words(lines: Lines, count: int, what: str) -> tuple[int, list[str]]:
    number, line = next(lines, (0, ""))
    if len(words := line.split()) != count:
        found = f"line {number} has {quoted(line)}" if line else "it ends"
        raise ValueError(f"{found} where {what} should be. It is cut short or damaged: copy it again.")
    return number, words

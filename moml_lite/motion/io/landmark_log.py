"""A script's own log of MediaPipe's landmarks: the header names the columns of one, and each row repeats them."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from moml_lite.motion.io.people import Person
from moml_lite.motion.io.table_cells import cell_number
from moml_lite.motion.io.table_columns import A_ROW_FOR_EACH_JOINT, find_columns, names_a_joint
from moml_lite.motion.io.table_frames import read_frames
from moml_lite.motion.io.table_text import Row, filled
from moml_lite.motion.motion import Recording
from moml_lite.motion.rigs.keypoints import KEYPOINT_SETS

_MEDIAPIPE = KEYPOINT_SETS["mediapipe"]


def is_landmark_header(cells: list[str]) -> bool:
    """Whether there are columns named just x and y."""
    return {"x", "y"} <= {cell.strip().lower() for cell in cells}


def read_landmark_log(header: Row, rows: Iterator[Row], fps: float | None, person: Person) -> Recording:
    """Read rows of frame, time, and then (number, x, y, z, visibility) for each landmark, or the like."""
    headings = filled(header[1])
    start = [heading.lower() for heading in headings].index("x")
    numbered = start > 0 and names_a_joint(headings[start - 1])
    lead, group = headings[: start - numbered], headings[start - numbered :]
    opening = []
    for line, cells in rows:  # until somebody is in view
        opening.append((line, filled(cells)))
        if len(opening[-1][1]) > len(lead):
            break
    line, first = opening[-1] if opening else header
    count, rest = divmod(len(first) - len(lead), len(group))
    if len(first) <= len(headings):
        raise ValueError(A_ROW_FOR_EACH_JOINT)
    if rest:
        raise ValueError(
            f"line {line} has {len(first)} cells, which is not {len(lead)} and then {len(group)} for each landmark, as "
            "its header says. Give every column a heading, like left_knee_x."
        )
    ids = slice(len(lead), len(first), len(group)) if numbered else slice(0)
    names = first[ids] or [str(landmark) for landmark in range(count)]
    is_mediapipe = [*map(cell_number, names)] == [*range(len(_MEDIAPIPE))]
    headings = [*lead, *(f"{name}_{word}" for name in (_MEDIAPIPE.names if is_mediapipe else names) for word in group)]
    frames = _checked(itertools.chain(opening, rows), len(lead), first, ids)
    recording = read_frames(headings, find_columns(headings), frames, fps, person)
    notes = {"format": f"a log of {count} landmarks" + ", taken to be MediaPipe's" * is_mediapipe, **recording.notes}
    return replace(recording, skeleton=_MEDIAPIPE if is_mediapipe else None, notes=notes)


def _checked(rows: Iterator[Row], lead: int, first: list[str], ids: slice) -> Iterator[Row]:
    """The rows, each with the landmarks of the `first`. One with none at all is a lost frame."""
    for line, cells in rows:
        if not cells or (len(cells) >= lead and not "".join(cells[lead:]).strip()):
            cells = cells[:lead] + [""] * (len(first) - lead)
        elif [cell.strip() for cell in cells[ids]] != first[ids]:
            raise ValueError(
                f"line {line} does not have the same landmarks, in the same order, as the first frame. It is cut "
                "short, or some were left out: write every landmark in every row."
            )
        yield line, cells

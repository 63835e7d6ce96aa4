"""Check and label what the viewers and charts are given."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from moml_lite.motion import Motion, Skeleton

MAX_MARKS = 20_000_000


def is_result(item: object) -> bool:
    """Whether it has a Result's fields; asking this way keeps torch out of drawing."""
    return all(hasattr(item, name) for name in ("motion", "predictions", "errors", "newest"))


def labelled(data: Any, default: str = "motion") -> dict[str, Any]:
    """A dict with text labels. One thing, or each in a list of Results or Motions, is labelled by its own name."""
    if isinstance(data, Mapping):
        pairs = [(str(label), item) for label, item in data.items()]
    else:
        listed = isinstance(data, list | tuple) and all(is_result(item) or isinstance(item, Motion) for item in data)
        pairs = [(str(getattr(item, "name", "") or default), item) for item in (data if listed else [data])]
    if not pairs:
        raise ValueError("There is nothing to draw: give at least one item.")
    if len(dict(pairs)) < len(pairs):
        raise ValueError(f"Labels must differ, but got {[label for label, _ in pairs]}. Pass a dict with your own.")
    return dict(pairs)


def labelled_results(data: Any, *, same_motion: bool = True) -> dict[str, Any]:
    """Labelled Results, which must come from one motion if they are to share a timeline."""
    results = labelled(data)
    for label, item in results.items():
        if not is_result(item):
            raise ValueError(
                f"{label!r} is a {type(item).__name__}, not a Result of ml.evaluate. Give Results only: "
                "each already holds its true motion."
            )
    (first, ours), *others = ((label, result.motion) for label, result in results.items())
    for label, theirs in others if same_motion else ():
        if cause := _difference(ours, theirs):
            raise ValueError(
                f"The results {first!r} and {label!r} do not belong together: {cause}. "
                "Evaluate the models on the same motion, or draw each result on its own."
            )
    return results


def _difference(ours: Motion, theirs: Motion) -> str | None:
    if ours.skeleton != theirs.skeleton:
        return f"their skeletons differ ({len(ours.skeleton)} and {len(theirs.skeleton)} joints)"
    if ours.fps != theirs.fps:
        return f"their motions run at {ours.fps:g} and {theirs.fps:g} Hz"
    if len(ours) != len(theirs):
        return f"their motions have {len(ours)} and {len(theirs)} frames"
    if not np.allclose(ours.positions, theirs.positions, atol=0.01, equal_nan=True):
        return "their motions hold different poses"
    return None


def numbers(values: Any) -> np.ndarray:
    """A float array from a list, an array or a tensor, even one that carries a gradient."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().double().numpy()
    elif isinstance(values, list | tuple) and any(hasattr(value, "detach") for value in values):
        values = [numbers(value) for value in values]
    return np.asarray(values, dtype=np.float64)


def lost_if_infinite(poses: np.ndarray) -> np.ndarray:
    """A model that diverged is drawn as lost."""
    return np.where(np.isinf(poses), np.nan, poses) if np.isinf(poses).any() else np.asarray(poses)


def labelled_poses(data: Any, skeleton: Skeleton, fps: float = 25) -> dict[str, Motion]:
    """Labelled Motions from Motions, (joints, 3) poses or (frames, joints, 3) clips."""
    motions = {}
    for label, item in labelled(data, "pose").items():
        if not isinstance(item, Motion):
            poses = numbers(item)
            if poses.ndim not in (2, 3) or poses.shape[-2:] != (len(skeleton), 3):
                raise ValueError(
                    f"{label!r} has shape {poses.shape}, but a pose is ({len(skeleton)}, 3) and a clip is "
                    f"(frames, {len(skeleton)}, 3). For other joints, pass skeleton=."
                )
            item = Motion(lost_if_infinite(poses).reshape(-1, len(skeleton), 3), fps, skeleton, label)
        motions[label] = item
    return motions


def segment_rows(segments: Iterable[Any]) -> list[tuple[float, float, str]]:
    """(start frame, stop frame, label) rows, from such rows or from the generator's segments."""
    rows = []
    for segment in segments:
        row = (segment.start, segment.stop, segment.activity) if hasattr(segment, "activity") else segment
        try:
            start, stop, label = row
            rows.append((float(start), float(stop), str(label)))
        except (TypeError, ValueError):
            raise ValueError(f"A segment is (start frame, stop frame, label), not {segment!r}.") from None
        if not -np.inf < rows[-1][0] < rows[-1][1] < np.inf:
            raise ValueError(f"The segment {segment!r} must stop after it starts.")
    return rows


def checked_marks(marks: Any, shapes: list[tuple[int, ...]]) -> np.ndarray:
    """Weights in one of the shapes that fit the timeline."""
    weights = numbers(marks)
    if weights.shape not in shapes:
        raise ValueError(
            f"marks has shape {weights.shape}, but needs one weight for each frame, or one such row for each "
            f"sub-task: {' or '.join(map(str, shapes))}."
        )
    if weights.size > MAX_MARKS:
        raise ValueError(f"marks holds over {MAX_MARKS:,} weights. Give one row, and set it again when frame changes.")
    return np.nan_to_num(weights, nan=0, posinf=0, neginf=0)

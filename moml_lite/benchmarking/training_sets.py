"""What some studies train on in place of the dataset as it is."""

from collections.abc import Sequence

from moml_lite.datasets import Dataset, Take


def with_takes(data: Dataset, name: str, **splits: Sequence[Take]) -> Dataset:
    """Only these takes, under the protocol of `data`."""
    protocol = {key: getattr(data, key) for key in ("past_frames", "future_frames", "joint_weights", "every_window")}
    return Dataset.from_bodies(name=name, **splits, **protocol)


def without_validation(data: Dataset) -> Dataset:
    """The last weights are kept: in a very short stage, validation could pick the first, which have learned nothing."""
    return with_takes(data, data.name, train=data.takes("train"))


def balanced(data: Dataset) -> Dataset:
    """Repeat training takes until each action has a like share of the frames, as it has of the score."""
    takes = data.takes("train")
    frames = {take.group: sum(len(other.motion) for other in takes if other.group == take.group) for take in takes}
    repeated = [take for take in takes for _ in range(round(max(frames.values()) / frames[take.group]))]
    return with_takes(data, f"{data.name} (balanced)", train=repeated, validation=data.takes("validation"))

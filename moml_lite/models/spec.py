"""What a model is built for: a skeleton, a frame rate and a window."""

from dataclasses import dataclass

from moml_lite.motion import BODY, Skeleton

UNIT_MM = 100.0
"""Models take and return millimetres. Inside they count in this unit, so that a typical movement is about 1."""


@dataclass(frozen=True)
class Spec:
    """The papers' N is `past_frames`, T is `future_frames` and L_max is `max_latency`.

    `reach_frames` makes a model predict further than L_max + T frames, while a sub-task still has T.
    """

    skeleton: Skeleton = BODY
    fps: float = 25.0
    past_frames: int = 10
    future_frames: int = 10
    max_latency: int = 0
    reach_frames: int | None = None

    def __post_init__(self) -> None:
        if self.past_frames < 2 or self.future_frames < 1 or self.max_latency < 0 or not self.fps > 0:
            raise ValueError("A model needs past_frames >= 2, future_frames >= 1, max_latency >= 0 and fps > 0.")
        if self.reach < self.max_latency + self.future_frames:
            raise ValueError(f"reach_frames cannot be below max_latency + future_frames, as {self.reach_frames} is.")

    @property
    def joints(self) -> int:
        return len(self.skeleton)

    @property
    def reach(self) -> int:
        """How many frames after the newest observed one the model is trained to predict: L_max + T, or more."""
        return self.max_latency + self.future_frames if self.reach_frames is None else self.reach_frames

    def limbs(self) -> dict[str, list[int]]:
        """Group the joints into trunk, legs and arms. A leg leaves the trunk nearer the root than an arm does."""
        sides = self.skeleton.sides
        height = [sum(sides[up] == "centre" for up in self.skeleton.ancestors(joint)) for joint in range(self.joints)]
        lowest = min((height[joint] for joint, side in enumerate(sides) if side != "centre"), default=0)
        limbs: dict[str, list[int]] = {}
        for joint, side in enumerate(sides):
            name = "trunk" if side == "centre" else f"{side} {'leg' if height[joint] == lowest else 'arm'}"
            limbs.setdefault(name, []).append(joint)
        return limbs

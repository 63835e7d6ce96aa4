"""A pose as a mirror shows it."""

from torch import Tensor

from moml_lite.motion import Skeleton


def mirrored(poses: Tensor, skeleton: Skeleton) -> Tensor:
    """Swap the left and right joints, and negate x: (..., joints, 3) -> the same."""
    if skeleton.mirror is None:
        raise ValueError("This skeleton has no matching left and right joints, so it has no mirror image.")
    return poses[..., skeleton.mirror, :] * poses.new_tensor([-1, 1, 1])

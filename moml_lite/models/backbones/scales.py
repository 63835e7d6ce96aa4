"""The body at coarser scales, for networks that pool joints into parts."""

import torch
from torch import Tensor

from moml_lite.models.config import Spec


def body_scales(spec: Spec) -> list[Tensor]:
    """Which joints each node holds, as (nodes, joints) of 0 and 1, at four scales.

    The nodes are the joints; the near and far half of each limb; the limbs; and the trunk, both legs and both arms.
    """
    limbs = spec.limbs()
    halves = [half for limb in limbs.values() for half in (limb[: len(limb) // 2], limb[len(limb) // 2 :]) if half]
    pairs: dict[str, list[int]] = {}
    for name, limb in limbs.items():
        pairs.setdefault(name.split()[-1], []).extend(limb)
    joints = torch.eye(spec.joints)
    coarser = (halves, limbs.values(), pairs.values())
    return [joints, *(torch.stack([joints[group].sum(0) for group in groups]) for groups in coarser)]


def pooling(members: Tensor) -> Tensor:
    """(nodes, joints) of 0 and 1 -> the matrix that takes the mean of each node's joints."""
    return members / members.sum(1, keepdim=True)


def skeleton_graphs(spec: Spec, members: Tensor) -> Tensor:
    """Each node itself, and the nodes that a bone joins it to: (2, nodes, nodes). Together, each row adds up to 1."""
    bones = torch.eye(spec.joints + 1)[list(spec.skeleton.parents), :-1]  # a root's parent, -1, is the spare column
    own = torch.eye(len(members))
    near = (members @ (bones + bones.T) @ members.T).sign() * (1 - own)
    return torch.stack([own, near]) / (1 + near.sum(1, keepdim=True))

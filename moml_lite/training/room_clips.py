"""Training clips that stay where they are in the room."""

import numpy as np
import torch
from torch import Tensor

from moml_lite.models.devices import sent
from moml_lite.models.room.coordinates import heading, turned
from moml_lite.motion import BODY, Body
from moml_lite.training.clips import Clips

BONE_SPREAD = 0.06  # of each bone's length, from one body to the next
# The hips and shoulders give the heading, so they are shifted less; the pelvis is the path.
SHIFTS = [{"pelvis": 0.0, "hip": 0.3, "shoulder": 0.5}.get(name.rpartition("_")[2], 1.0) for name in BODY.names]
CHAINS = [[float(bone in (joint, *BODY.ancestors(joint))) for bone in range(len(BODY))] for joint in range(len(BODY))]


class RoomClips(Clips):
    """Clips of `Body.world`, for a model that is `in_room`."""

    @staticmethod
    def poses_of(body: Body) -> np.ndarray:
        return body.world

    def reshaped(self, clips: Tensor, random: torch.Generator) -> Tensor:
        """Other bodies on the same path: bones of other lengths, and joints shifted by a constant that turns along."""
        if not self.recipe.posture or clips.shape[2] != len(BODY):
            return clips
        stretch = BONE_SPREAD * torch.randn(len(clips), 1, len(BODY), generator=random) * torch.tensor(CHAINS)
        size = (
            2 * self.recipe.posture * torch.rand(len(clips), 1, 1, 1, generator=random) * torch.tensor(SHIFTS)[:, None]
        )
        offsets = size * torch.randn(len(clips), 1, len(BODY), 3, generator=random)
        bones = clips - clips[:, :, sent(torch.tensor(BODY.parents).clamp(min=0), clips.device)]
        longer = torch.einsum("bjk,bfkc->bfjc", sent(stretch, clips.device), bones)
        return clips + longer + turned(sent(offsets, clips.device).expand_as(clips), heading(clips))

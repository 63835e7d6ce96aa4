"""The discrete cosine transform, which writes a joint's path as a sum of slow and fast waves."""

import math

import torch
from torch import Tensor, nn

from moml_lite.models.losses import UNIT_MM


def dct_matrix(frames: int) -> Tensor:
    """The orthonormal DCT-II, (coefficients, frames): D[k, t] = sqrt((2 - [k = 0]) / F) cos(pi (t + 1/2) k / F).

    >>> dct_matrix(4)[0]
    tensor([0.5000, 0.5000, 0.5000, 0.5000])
    """
    index = torch.arange(frames, dtype=torch.float64)
    matrix = torch.cos(math.pi * (index + 0.5) * index[:, None] / frames) * math.sqrt(2 / frames)
    matrix[0] /= math.sqrt(2)
    return matrix.float()


class Whiten(nn.Module):
    """A fixed linear map that makes DCT coefficients (batch, coordinates, K) uncorrelated and of similar size.

    Raw coefficients differ a hundredfold in size, and velocity hides in their small differences. The linear layer
    that follows could learn this map itself, so it changes how fast a model trains, not what it can represent.
    """

    FLOOR_MM = 3.0  # directions that vary less than this hold tracker noise, which is not magnified

    mean: Tensor
    matrix: Tensor

    def __init__(self, coordinates: int, coefficients: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(coordinates, coefficients))
        self.register_buffer("matrix", torch.eye(coefficients) / UNIT_MM)
        self.fitting = False

    def forward(self, coefficients: Tensor) -> Tensor:
        if self.fitting:
            self.mean.copy_(coefficients.mean(0))
            covariance = torch.cov((coefficients - self.mean).flatten(0, 1).T.cpu().double())
            variances, axes = torch.linalg.eigh(torch.atleast_2d(covariance))
            self.matrix.copy_((axes * (variances + self.FLOOR_MM**2).rsqrt() @ axes.T).to(self.matrix.dtype))
            self.fitting = False
        return (coefficients - self.mean) @ self.matrix

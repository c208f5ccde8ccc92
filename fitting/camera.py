"""What a poor camera does to a batch of pictures, in PyTorch. Pictures are (count, BGR, rows, columns), 0 to 255."""

import math

import torch
from torch import Tensor
from torch.nn import functional

LUMA = (0.114, 0.587, 0.299)


class Dice:
    """Random numbers, one for each picture of a batch and shaped to broadcast over it."""

    def __init__(self, count: int) -> None:
        self.count = count

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(self.count, channels, 1, 1)

    def spread(self, low: float, high: float) -> Tensor:
        """Uniform in the logarithm."""
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, deviation: float, channels: int = 1) -> Tensor:
        return deviation * torch.randn(self.count, channels, 1, 1)

    def chance(self, share: float) -> Tensor:
        return (self.uniform(0, 1) < share).float()

    def sign(self) -> Tensor:
        return 2 * self.chance(0.5) - 1

    def point(self, deviation: float) -> Tensor:
        return torch.complex(self.normal(deviation), self.normal(deviation))

    def field(self, cells: int, side: int, channels: int = 1) -> Tensor:
        """Smooth noise of about unit variance, with so many features across."""
        coarse = torch.randn(self.count, channels, cells, cells)
        return functional.interpolate(coarse, (side, side), mode="bilinear", align_corners=True) * 1.4


def luma(pictures: Tensor) -> Tensor:
    blue, green, red = pictures.split(1, dim=1)
    return LUMA[0] * blue + LUMA[1] * green + LUMA[2] * red


def mean_over(pictures: Tensor, weight: Tensor) -> Tensor:
    return (pictures * weight).sum((2, 3), keepdim=True) / (weight.sum((2, 3), keepdim=True) + 1e-3)


def blur(pictures: Tensor, across: Tensor, down: Tensor | None = None) -> Tensor:
    """A Gaussian blur with its own deviations for each picture."""
    steps = torch.arange(pictures.shape[-1])
    squares = (steps[:, None] - steps) ** 2.0
    rows, columns = ((-squares / (2 * one**2 + 1e-3)).softmax(-1) for one in (across if down is None else down, across))
    return rows @ pictures @ columns.transpose(-1, -2)


def _compress(pictures: Tensor, step: Tensor) -> Tensor:
    """Quantise 8x8 blocks of the cosine transform, as video coding does."""
    steps = torch.arange(8.0)
    basis = torch.cos(math.pi * steps[:, None] * (steps + 0.5) / 8) / 2
    basis[0] /= math.sqrt(2)
    transform = torch.kron(torch.eye(pictures.shape[-1] // 8), basis)
    coefficients = transform @ pictures @ transform.T
    coefficients = coefficients.sign() * (coefficients.abs() / step + 0.3).floor() * step
    return transform.T @ coefficients @ transform


def film(pictures: Tensor, pixel: Tensor, harm: Tensor, dice: Dice) -> Tensor:
    """Blur, grain, compression and, in a third of the batch, no colour.

    `pixel` is the size of the camera's pixel in the pictures' own. `harm`, 0 to 1, scales everything else.
    """
    side = pictures.shape[-1]
    soft = pixel * (0.45 + harm * dice.spread(0.05, 0.9))
    across, down = (torch.hypot(soft, dice.chance(share) * harm * pixel * dice.uniform(0, 1.5)) for share in (0.3, 0.1))
    bright = luma(pictures)
    colour = blur(pictures - bright, 2 * soft) * dice.chance(0.67) * dice.spread(0.6, 1.3)
    grain = blur(torch.randn(dice.count, 2, side, side), pixel * dice.uniform(0.35, 0.9))
    grain = grain / grain.std((2, 3), keepdim=True) * harm * dice.spread(0.5, 7) * pixel.clamp(max=1)
    bright = blur(bright, across, down) + grain[:, :1]
    coded = blur(_compress(bright, 0.5 + harm * dice.spread(2, 20) * pixel), 0.45 * pixel)
    stain = dice.field(side // 8, side, 3) * harm * dice.uniform(0, 1.5) * (colour.abs().amax((1, 2, 3), True) > 0)
    return (torch.lerp(bright, coded, dice.chance(0.5)) + colour + stain).clamp(0, 255).round()

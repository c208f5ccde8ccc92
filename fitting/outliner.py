"""Train the outliner network: `python -m fitting.outliner DATA`."""

import string
from pathlib import Path

import click
import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn import functional

from faceocc_stream.faces import FACE_SIZE, OVAL, Floats, Image, compose, crop, grey, similarity
from faceocc_stream.models import load_detector
from faceocc_stream.repair.outliner import CHANNELS, WEIGHTS, planes
from faceocc_stream.settings.options import Recognition
from fitting import occluders
from fitting.occluders import MARGIN, SIDE, noise, spread
from fitting.portraits import Portrait, load_portraits
from fitting.training import export, layer, train

BATCH = 16
WIDTHS = (16, 32, 48, 64)


class Net(nn.Module):
    """A U-Net whose finest level has half a face's resolution and answers for four pixels."""

    def __init__(self) -> None:
        super().__init__()
        pairs = list(zip((CHANNELS, *WIDTHS[:-1]), WIDTHS, strict=True))
        self.down = nn.ModuleList(nn.Sequential(layer(finer, own, 4, 2), layer(own, own)) for finer, own in pairs)
        self.narrow = nn.ModuleList(nn.Conv2d(own, finer, 1) for finer, own in pairs[:0:-1])
        self.up = nn.ModuleList(layer(finer, finer) for finer, _ in pairs[:0:-1])
        self.odds = nn.Conv2d(WIDTHS[0], 4, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        levels = []
        for block in self.down:
            levels.append(features := block(features))
        for narrow, up, level in zip(self.narrow, self.up, levels[-2::-1], strict=True):
            features = up(level + functional.interpolate(narrow(features), scale_factor=2))
        return functional.pixel_shuffle(self.odds(features), 2)


def lettering(rng: Generator) -> Image:
    alpha, size, weight = np.zeros((SIDE, SIDE), np.uint8), spread(rng, 0.35, 1.4), int(rng.integers(1, 3))
    x, y = rng.uniform(25, 85), rng.uniform(65, 125)
    for line in range(rng.integers(1, 7)):
        word = "".join(rng.choice(list(string.ascii_letters + string.digits + "   "), rng.integers(3, 14)))
        origin = int(x), int(y + line * size * 30)
        cv2.putText(alpha, word, origin, cv2.FONT_HERSHEY_SIMPLEX, size, 255, weight, cv2.LINE_AA)
    return cv2.dilate(alpha, np.ones((2, 2), np.uint8)) if rng.random() < 0.3 else alpha


def lump(rng: Generator) -> Image:
    rows, columns = np.mgrid[:SIDE, :SIDE] - rng.normal((108, 96), 16)[:, None, None]
    ragged = rng.uniform(0, 0.25) * noise(rng, spread(rng, 4, 40))
    return ((np.hypot(rows, columns) / rng.uniform(9, 38) + ragged < 1) * 255).astype(np.uint8)


def surface(rng: Generator, photos: list[Image], greys: list[Image]) -> Image:
    """What an occluder is made of, in colour: flat paint, a tinted material, clutter, or the rim of a portrait."""
    kind = rng.random()
    tint = rng.normal(0, rng.choice([0, 12, 40, 90]), 3) + rng.choice([0, 0, rng.uniform(0, 2)]) * np.array(
        [-25, -5, 25]
    )
    if kind < 0.25:
        shade = np.full((FACE_SIZE, FACE_SIZE), rng.uniform(-50, 305))
    elif kind < 0.6:
        shade = rng.uniform(10, 245) + spread(rng, 0.7, 2) * occluders.material(rng, FACE_SIZE, greys)
    elif kind < 0.8:
        shade = cv2.resize(occluders.clutter(rng, SIDE, greys), (FACE_SIZE, FACE_SIZE), interpolation=cv2.INTER_AREA)
    else:
        rims = [
            np.rot90(photos[index], rng.choice([1, 2, 3]))[:36, :150] for index in rng.integers(len(photos), size=4)
        ]
        return cv2.resize(np.rot90(np.vstack(rims), rng.integers(4)), (FACE_SIZE, FACE_SIZE))
    hues = (
        np.dstack([noise(rng, spread(rng, 3, 50), FACE_SIZE) for _ in range(3)]) * (kind >= 0.25) * spread(rng, 1, 20)
    )
    return np.clip(shade[..., None] + tint + hues, 0, 255).astype(np.uint8)


class Sampler:
    """Roughly aligned portraits, in any light, behind random occluders."""

    def __init__(self, portraits: list[Portrait], rng: Generator, *, variety: int = 6000) -> None:
        self._rng, self._warps = rng, [one.warp for one in portraits]
        self._photos, greys = [one.photo for one in portraits], [grey(one.photo) for one in portraits]
        drawers = [*occluders.LOOSE, *occluders.WORN, *[lump] * 12, *[lettering] * 9]
        self._shapes = [drawers[index](rng) for index in rng.integers(len(drawers), size=variety)]
        self._surfaces = [surface(rng, self._photos, greys) for _ in range(variety)]
        self._shading = [np.dstack([noise(rng, spread(rng, 40, 120), FACE_SIZE)] * 3) for _ in range(100)]

    def _askew(self, slack: float) -> Floats:
        turn, centre = np.exp(complex(*self._rng.normal(0, slack, 2))), complex(55.5, 66)
        return similarity(turn, centre - turn * centre + complex(*self._rng.normal(0, 40 * slack, 2)))

    def _film(self, picture: Image, softness: float) -> Image:
        rng = self._rng
        picture = cv2.GaussianBlur(picture, (5, 5), spread(rng, 0.3, softness))
        if rng.random() < 0.4:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))]
            picture = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
        return picture

    def _face(self) -> Image:
        rng, index = self._rng, self._rng.integers(len(self._photos))
        face = crop(self._photos[index], compose(self._warps[index], self._askew(rng.choice([0.02, 0.06]))))
        tone = (np.arange(256)[:, None] / 255) ** spread(rng, 0.5, 1.3) * spread(rng, 0.6, 1.4) * rng.normal(255, 12, 3)
        face = cv2.LUT(face, (tone + rng.uniform(-10, 25)).clip(0, 255).astype(np.uint8)[None])
        if rng.random() < 0.3:
            face = cv2.multiply(face, 1 + rng.uniform(0, 0.3) * self._shading[rng.integers(100)], dtype=cv2.CV_8U)
        return self._film(face, 1.3)

    def draw(self) -> tuple[Floats, Floats]:
        """The network's input, and how visible each pixel is."""
        rng, picture, visible = self._rng, self._face(), np.ones((FACE_SIZE, FACE_SIZE), np.float32)
        for _ in range(rng.choice(3, p=[0.15, 0.78, 0.07])):
            place = compose(similarity(1, MARGIN * (1 + 1j)), self._askew(0.04))
            alpha = crop(self._shapes[rng.integers(len(self._shapes))], place).astype(np.float32) / 255
            material = cv2.flip(self._surfaces[rng.integers(len(self._surfaces))], int(rng.integers(-1, 2)))
            picture, visible = cv2.blendLinear(material, picture, alpha, 1 - alpha), visible * (1 - alpha)
        if rng.random() < 0.6:
            picture = self._film(picture, 1.1)
        if rng.random() < 0.5:
            picture, visible = cv2.flip(picture, 1), cv2.flip(visible, 1)
        return planes(grey(picture) if rng.random() < 0.55 else picture), visible


def loss(net: Net, sampler: Sampler, count: int) -> torch.Tensor:
    pictures, visible = (
        torch.from_numpy(np.stack(part)) for part in zip(*(sampler.draw() for _ in range(count)), strict=True)
    )
    with torch.autocast("cpu", torch.bfloat16):
        odds = net(pictures.to(memory_format=torch.channels_last))[:, 0].float()
    return functional.binary_cross_entropy_with_logits(odds, visible, torch.from_numpy(0.3 + OVAL).float())


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--models", envvar="FACEOCC_MODELS", type=click.Path(path_type=Path))
@click.option("--steps", default=15000, show_default=True)
@click.option("--out", default=WEIGHTS, type=click.Path(path_type=Path))
def main(data: Path, models: Path | None, steps: int, out: Path) -> None:
    torch.manual_seed(0)
    portraits = load_portraits(data, load_detector(Recognition(models=models)))
    training = Sampler([one for one in portraits if not one.held_out], np.random.default_rng(0))
    net = Net().to(memory_format=torch.channels_last)
    train(net, lambda: loss(net, training, BATCH), steps, lambda: export(net, (1, CHANNELS, FACE_SIZE, FACE_SIZE), out))


if __name__ == "__main__":
    main()

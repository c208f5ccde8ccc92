"""Train the locator network: `python -m fitting.locator DATA`."""

from pathlib import Path

import click
import torch
from torch import Tensor, nn
from torch.nn import functional

from faceocc_stream.detect.locator import ANCHOR, BLACK_LEVEL, CELL, OPPONENTS, SIDE, WEIGHTS
from faceocc_stream.models import load_detector
from faceocc_stream.settings.options import Recognition
from fitting.camera import Dice, blur, film, luma, mean_over
from fitting.portraits import load_portraits
from fitting.staging import Stage, grid, mirrored, oval, sample, turned
from fitting.training import export, layer, train

BATCH = 32
VOTES = 6
"""Presence, x, y, scale, roll and turn."""


class Net(nn.Module):
    """A U-Net. Its coarsest level votes for poses, and its finest marks the visible pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = layer(3, 16, 6, 2)
        self.middle = nn.Sequential(layer(16, 32, 4, 2), layer(32, 32))
        self.coarse = layer(32, 64, 4, 2)
        self.context = nn.ModuleList(nn.Sequential(layer(64, 64), layer(64, 64, dilation=step)) for step in (1, 2))
        self.votes = nn.Conv2d(64, VOTES, 1)
        self.to_middle, self.up_middle = nn.Conv2d(64, 32, 1), layer(32, 32)
        self.to_fine, self.up_fine = nn.Conv2d(32, 16, 1), layer(16, 16)
        self.odds = nn.Conv2d(16, 4, 1)

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(picture)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        for block in self.context:
            coarse = coarse + block(coarse)
        middle = self.up_middle(middle + functional.interpolate(self.to_middle(coarse), scale_factor=2))
        fine = self.up_fine(fine + functional.interpolate(self.to_fine(middle), scale_factor=2))
        return self.votes(coarse), functional.pixel_shuffle(self.odds(fine), 2)


def draw(stage: Stage, count: int) -> dict[str, Tensor]:
    """Pictures as `planes` makes them, with their truth. A fifth show no face that a reading should find."""
    dice = Dice(count)
    rough = torch.where(dice.chance(0.5) > 0, 1, 0.35)  # a search's guess, or a tracker's
    centre = complex(31.5, 35) + rough * torch.complex(dice.uniform(-15, 15), dice.uniform(-15, 15))
    growth, roll, present = rough * dice.uniform(-0.42, 0.42), rough * dice.normal(0.24), dice.chance(0.8)
    too_close = torch.complex(dice.uniform(1.1, 1.8), dice.uniform(0, 6.3))
    wrong = torch.where(dice.chance(0.6) > 0, too_close, torch.complex(growth, dice.uniform(1.4, 4.9)))
    spin = 0.5 * torch.exp(torch.where(present > 0, torch.complex(growth, roll), wrong))
    place, plain = (grid(SIDE) - centre) / spin + complex(*ANCHOR), (grid(SIDE) - complex(31.5, 35)) * 2 + 56 + 66j

    heads, own = stage.heads(dice)
    source, turn = turned(place, stage.turns(own, dice))
    harm = torch.maximum(dice.uniform(0, 1), dice.chance(0.5))
    head = stage.lit(stage.bespectacled(sample(heads, source), source, dice), place, harm, dice)
    outline = torch.maximum(stage.cut_out(place, dice), dice.chance(0.25))
    picture = torch.lerp(
        stage.background(plain.expand_as(place), dice), head, outline * dice.chance(0.55).maximum(present)
    )
    face = (oval(place) < 1) * present
    level, visible = mean_over(luma(head), (oval(place) < 1).float()), torch.ones_like(face)

    worn = dice.chance(0.3) * present
    layers = [sample(stage.shape(dice, worn=True), source + dice.point(1.2), "border") * worn]
    for chance in (dice.chance(0.15).maximum(dice.chance(0.68) * (1 - worn)), dice.chance(0.05)):
        where = mirrored(plain + dice.point(8), dice.sign())
        layers.append(blur(sample(stage.shape(dice, worn=False), where), dice.spread(0.35, 0.8)) * chance)
    erased = layers[1] * dice.chance(0.3)  # as the `Eraser` leaves an occluder that it knows
    reach = dice.spread(1, 4)
    smooth = blur(picture * (1.001 - erased), reach) / blur(1.001 - erased, reach)
    for alpha in layers:
        surface = stage.surface(plain.expand_as(place), level, dice)
        picture = torch.lerp(picture, stage.printed(surface, dice) if alpha is layers[0] else surface, alpha)
        visible = visible * (1 - alpha)
    erased = (3 * erased).clamp(max=1)
    picture = torch.lerp(picture, smooth, erased)

    logarithms = torch.log(film(picture, dice.spread(0.35, 1.6), harm, dice) + BLACK_LEVEL)
    planes = torch.einsum("ij,njyx->niyx", torch.tensor(OPPONENTS), logarithms)
    elsewhere = dice.normal(0.8) * (rough == 1)  # a search's tile has another mean
    planes[:, :1] += elsewhere - planes[:, :1].mean((2, 3), keepdim=True)
    return {
        "planes": planes,
        "visible": visible,
        "weight": (face + 0.15) * present * (1 - erased),
        "centre": centre,
        "pose": torch.cat([growth, roll, own + turn], 1),
        "presence": torch.where((present > 0) & (mean_over(visible, face) < 0.25), -1, present),
    }


def losses(net: nn.Module, batch: dict[str, Tensor]) -> Tensor:
    """The errors of visibility, presence, position in cells, scale and roll, and turn."""
    votes, odds = net(batch["planes"].contiguous(memory_format=torch.channels_last))
    apart = (batch["centre"] - (grid(SIDE // CELL) * CELL + (CELL - 1) / 2 * (1 + 1j))) / CELL
    distance, presence = apart.abs(), batch["presence"]
    here, elsewhere = (distance < 1) & (presence == 1), (distance > 1.8) | (presence == 0)
    voters = ((distance < 1.6) & (presence == 1)).float()
    truth = torch.cat([apart.real, apart.imag, batch["pose"].expand(-1, -1, *apart.shape[2:])], 1)
    entropy = functional.binary_cross_entropy_with_logits
    hidden = entropy(odds, batch["visible"], batch["weight"], reduction="sum") / batch["weight"].sum()
    found = entropy(votes[:, :1], here.float(), here + 0.5 * elsewhere, reduction="sum") / here.sum()
    errors = (voters * (votes[:, 1:] - truth).abs()).sum((0, 2, 3)) / voters.sum()
    return torch.stack([hidden, found, errors[:2].sum(), errors[2:4].sum(), errors[4]])


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--models", envvar="FACEOCC_MODELS", type=click.Path(path_type=Path))
@click.option("--steps", default=72000, show_default=True)
@click.option("--out", default=WEIGHTS, type=click.Path(path_type=Path))
def main(data: Path, models: Path | None, steps: int, out: Path) -> None:
    torch.manual_seed(0)
    portraits = load_portraits(data, load_detector(Recognition(models=models)), profiles=True)
    stage = Stage([one for one in portraits if not one.held_out])
    testing = draw(Stage([one for one in portraits if one.held_out], variety=300), 32 * BATCH)
    net = Net().to(memory_format=torch.channels_last)
    importance = torch.tensor([6, 0.8, 2.5, 5, 0.6])

    def checkpoint() -> None:
        click.echo(f"held-out losses {losses(net, testing).cpu().numpy().round(3)}")
        export(net, (1, 3, SIDE, SIDE), out)

    train(net, lambda: losses(net, draw(stage, BATCH)) @ importance, steps, checkpoint)


if __name__ == "__main__":
    main()

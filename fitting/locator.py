"""Train the locator network: `python -m fitting.locator DATA`."""

from pathlib import Path

import click
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from faceocc_stream.detect.locator import CELL, SIDE, WEIGHTS
from faceocc_stream.models import load_detector
from faceocc_stream.settings.options import Recognition
from fitting.portraits import load_portraits
from fitting.samples import Sampler
from fitting.training import layer, train

BATCH = 48


class Net(nn.Module):
    """A U-Net. Its coarsest level votes for poses, and its finest marks the visible pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = layer(1, 16, 6, 2)
        self.middle = nn.Sequential(layer(16, 32, 4, 2), layer(32, 32))
        self.coarse = layer(32, 64, 4, 2)
        self.context = nn.ModuleList(nn.Sequential(layer(64, 64), layer(64, 64, dilation=step)) for step in (1, 2))
        self.votes = nn.Conv2d(64, 5, 1)
        self.to_middle, self.up_middle = nn.Conv2d(64, 32, 1), layer(32, 32)
        self.to_fine, self.up_fine = nn.Conv2d(32, 16, 1), layer(16, 16)
        self.odds = nn.Conv2d(16, 4, 1)

    def forward(self, picture: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        fine = self.fine(picture)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        for block in self.context:
            coarse = coarse + block(coarse)
        middle = self.up_middle(middle + functional.interpolate(self.to_middle(coarse), scale_factor=2))
        fine = self.up_fine(fine + functional.interpolate(self.to_fine(middle), scale_factor=2))
        return self.votes(coarse), functional.pixel_shuffle(self.odds(fine), 2)


def losses(net: Net, sampler: Sampler, count: int) -> torch.Tensor:
    """The errors of visibility, presence, position (in cells), and scale and roll, on fresh samples."""
    samples = [sampler.draw() for _ in range(count)]
    picture, visible, weight, pose, presence = (
        torch.from_numpy(np.array([getattr(one, name) for one in samples], np.float32))
        for name in ("picture", "visible", "weight", "pose", "presence")
    )
    with torch.autocast("cpu", torch.bfloat16):
        votes, odds = (output.float() for output in net(picture[:, None].to(memory_format=torch.channels_last)))
    cells = torch.arange(SIDE // CELL) * CELL + (CELL - 1) / 2
    x, y, growth, roll = pose.T[:, :, None, None]
    across, down = torch.broadcast_tensors((x - cells) / CELL, (y - cells[:, None]) / CELL)
    distance, presence = torch.hypot(across, down), presence[:, None, None]
    here, elsewhere = (distance < 1) & (presence == 1), (distance > 1.8) | (presence == 0)
    voters = ((distance < 1.6) & (presence == 1)).float()
    entropy = functional.binary_cross_entropy_with_logits
    return torch.stack(
        [
            entropy(odds[:, 0], visible, weight, reduction="sum") / weight.sum(),
            entropy(votes[:, 0], here.float(), here + 0.5 * elsewhere, reduction="sum") / here.sum(),
            (voters * ((votes[:, 1] - across).abs() + (votes[:, 2] - down).abs())).sum() / voters.sum(),
            (voters * ((votes[:, 3] - growth).abs() + (votes[:, 4] - roll).abs())).sum() / voters.sum(),
        ]
    )


def export(net: Net, path: Path) -> None:
    free = {"picture": {2: "height", 3: "width"}}
    example = (torch.zeros(1, 1, SIDE, SIDE),)
    torch.onnx.export(net.eval(), example, path, input_names=["picture"], dynamic_axes=free, dynamo=False)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--models", envvar="FACEOCC_MODELS", type=click.Path(path_type=Path))
@click.option("--steps", default=36000, show_default=True)
@click.option("--out", default=WEIGHTS, type=click.Path(path_type=Path))
def main(data: Path, models: Path | None, steps: int, out: Path) -> None:
    torch.manual_seed(0)
    portraits = load_portraits(data, load_detector(Recognition(models=models)))
    training = Sampler([one for one in portraits if not one.held_out], np.random.default_rng(0))
    testing = Sampler([one for one in portraits if one.held_out], np.random.default_rng(1), variety=600)
    net = Net().to(memory_format=torch.channels_last)
    importance = torch.tensor([4.0, 0.5, 1.5, 3.0])

    def checkpoint() -> None:
        click.echo(f"held-out losses {losses(net, testing, 1000).numpy().round(3)}")
        export(net, out)

    train(net, lambda: losses(net, training, BATCH) @ importance, steps, checkpoint)


if __name__ == "__main__":
    main()

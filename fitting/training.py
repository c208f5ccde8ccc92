"""The loop that trains the networks, and the layer that they are made of."""

import time
from collections.abc import Callable
from pathlib import Path

import click
import torch
from torch import nn

REPORT_EVERY = 1000


def layer(before: int, after: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, after, size, stride, dilation * ((size - 1) // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


def export(net: nn.Module, shape: tuple[int, ...], path: Path) -> None:
    free = {"picture": {2: "height", 3: "width"}}
    torch.onnx.export(net, (torch.zeros(shape),), path, input_names=["picture"], dynamic_axes=free, dynamo=False)


def train(net: nn.Module, loss: Callable[[], torch.Tensor], steps: int, checkpoint: Callable[[], object]) -> None:
    """Lower `loss`, which draws a fresh batch at each call. `checkpoint` saves the network, and may test it."""
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps, pct_start=0.05)
    began_s, recent = time.monotonic(), []
    for step in range(1, steps + 1):
        net.train()
        optimiser.zero_grad()
        (current := loss()).backward()
        optimiser.step()
        schedule.step()
        recent.append(current.detach())
        if step % REPORT_EVERY == 0 or step == steps:
            click.echo(f"step {step}, {time.monotonic() - began_s:.0f} s: loss {torch.stack(recent).mean():.4f}")
            recent.clear()
            net.eval()
            with torch.no_grad():
                checkpoint()

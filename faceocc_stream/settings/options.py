"""The settings that steer analysis. `config` makes them part of the configuration file."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[tuple[tuple[Share, Share], ...], Field(min_length=3, max_length=256)]
"""Corners as (x, y), in shares of the picture's width and height."""


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Recognition(Options):
    profile: Literal["neural", "classic"] = "neural"
    false_match_rate: float = Field(0.005, ge=1e-6, le=0.2)
    """The chance that a stranger's track gets a name. Lowering it names fewer people, and later."""
    models: Path | None = None
    """A folder that holds the YuNet and SFace files. Without it they are downloaded once."""
    embedder: Path | None = None
    """An ONNX face network to use in place of SFace: aligned RGB faces of 112x112 in, an embedding out."""
    prior: Path | None = None
    """A face prior made by `faceocc train-prior`, to use in place of the shipped one."""
    mediapipe_model: Path | None = None
    """Google's BlazeFace file. Naming it makes MediaPipe the detector."""


class Zones(Options):
    watch: tuple[Polygon, ...] = Field((), max_length=64)
    """Only faces whose centre is in one of these are tracked. Empty means the whole picture."""
    ignore: tuple[Polygon, ...] = Field((), max_length=64)
    """Faces whose centre is in one of these are never tracked."""


class Stages(Options):
    """Switches for measuring what each stage earns. The product always runs them all."""

    stitching: bool = True
    occlusion_detection: bool = True
    recovery: bool = True
    fixed_occluders: bool = True

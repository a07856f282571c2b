"""The keywords of each job, which are the command's options, and their way to its parser."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from ._native import Model
from .errors import SettingError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Path: TypeAlias = "str | os.PathLike[str]"
Paths: TypeAlias = "Path | Iterable[Path]"
Image: TypeAlias = "NDArray[np.uint8] | Path"
Models: TypeAlias = "Model | Path | Iterable[Model | Path]"
Numbers: TypeAlias = "Sequence[float] | NDArray[Any]"
Axis: TypeAlias = Literal["x", "y", "z", "-x", "-y", "-z"]


class DeviceOptions(TypedDict, total=False):
    adapter: str | None
    verify: bool
    weights: Path | None


class MatchOptions(DeviceOptions, total=False):
    threshold: float | None


class SearchOptions(DeviceOptions, total=False):
    fast: bool
    min_size: float | None
    max_size: float | None
    camera: Path | Numbers | Sequence[Sequence[float]] | None
    distortion: Numbers | None
    distance: Numbers | None
    roll: float | None


class DetectOptions(SearchOptions, total=False):
    threshold: float | None
    top: int | None
    roi: Numbers | None


class EvaluateOptions(SearchOptions, total=False):
    results: Path | None
    class_name: str | None
    split: str
    plots: Path | None
    draw: Path | None


class TrainOptions(DeviceOptions, total=False):
    classes: str | Iterable[str] | None
    output: Path | None
    split: str
    method: Literal["hinge", "hinge-vp", "voc", "voc-vp", "3d", "dense"] | None
    views: int | None
    parts: int | None
    cad: Paths | None
    up: Axis | None
    front: Axis | None
    poses: Literal["upright", "hemisphere", "sphere"]
    roll: float | None
    no_colour: bool
    elevations: Numbers | None
    no_mirror: bool
    negatives: Paths | None
    holdout: float | None
    cost: float
    threshold: float | None
    seed: int
    cache: int
    from_model: Path | None
    clip: Path | None
    clip_box: Numbers | None
    clip_azimuth: float | None
    update: Path | None
    write_labels: Path | None
    no_morph: bool


def words(value: object) -> list[str]:
    if isinstance(value, (str, bytes, os.PathLike)):
        return [os.fsdecode(value)]
    value = value.tolist() if hasattr(value, "tolist") else value
    return [word for item in value for word in words(item)] if isinstance(value, Iterable) else [str(value)]


def keywords(options: Mapping[str, object]) -> dict[str, list[str]]:
    """Each option as text. OpenCV's matrix and coefficients become the numbers of `--camera`."""
    given = {name: words(value) for name, value in options.items() if value is not None}
    camera = given.get("camera", [])
    if len(camera) == 9 and len(options["camera"]) == 3:  # type: ignore[arg-type]
        camera[:] = [camera[at] for at in (0, 4, 2, 5)]
    if "distortion" in given and len(camera) != 4:
        raise SettingError("distortion goes with a camera's matrix, or with its fx, fy, cx and cy")
    camera += given.pop("distortion", [])
    return given


def load(models: Models) -> list[Model]:
    if isinstance(models, Model):
        return [models]
    if isinstance(models, (str, os.PathLike)):
        return [Model(models)]
    return [one for several in models for one in load(several)]

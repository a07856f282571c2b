"""The types of arguments. Each job's keywords are the command's options. Only type checkers import this."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from ._native import Model

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]
Image: TypeAlias = NDArray[np.uint8] | Path
Models: TypeAlias = Model | Path | Iterable[Model | Path]
Numbers: TypeAlias = Sequence[float] | NDArray[Any]


class DeviceOptions(TypedDict, total=False):
    adapter: str | None
    verify: bool
    weights: Path | None


class MatchOptions(DeviceOptions, total=False):
    threshold: float | None


class SearchOptions(DeviceOptions, total=False):
    fast: bool
    exact: bool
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
    up: Literal["x", "y", "z", "-x", "-y", "-z"] | None
    front: Literal["x", "y", "z", "-x", "-y", "-z"] | None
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

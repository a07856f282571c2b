"""Training and evaluation. Both tell what they do to the logger `dpm3d`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _native
from ._native import Model
from ._options import keywords, load

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._types import EvaluateOptions, Models, Path, Paths, TrainOptions


def train(
    data: Paths | None = None, *, progress: Callable[[float], object] | None = None, **options: Unpack[TrainOptions]
) -> Model:
    """Learns from labelled photos, meshes (`cad`) or a `clip`. The keywords are the options of `dpm3d train`.

    With `output`, it also saves the model, and resumes an interrupted run. `progress` hears the share that is done.
    """
    return _native.train(keywords({"data": data, **options}), progress)


def evaluate(
    data: Path,
    models: Models = (),
    *,
    progress: Callable[[float], object] | None = None,
    **options: Unpack[EvaluateOptions],
) -> dict[str, dict[str, Any]]:
    """Scores models, or saved `results`, against labels. For each class, it gives what `dpm3d eval --json` prints."""
    return _native.evaluate(load(models), keywords({"data": data, **options}), progress)

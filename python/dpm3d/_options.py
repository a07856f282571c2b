"""From Python's arguments to those of the extension module."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ._native import Model
from .errors import SettingError

if TYPE_CHECKING:
    from ._types import Models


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
        if camera[8] not in ("1", "1.0") or any(camera[at] not in ("0", "0.0") for at in (3, 6, 7)):
            raise SettingError("a camera's matrix is [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
        camera[:] = [camera[at] for at in (0, 4, 2, 5)]
    if "distortion" in given and len(camera) != 4:
        raise SettingError("distortion goes with a camera's matrix, or with its fx, fy, cx and cy")
    if len(given.get("distortion", [])) in (1, 2, 3):
        raise SettingError("distortion has at least k1, k2, p1 and p2")
    camera += given.pop("distortion", [])
    return given


def load(models: Models) -> list[Model]:
    if isinstance(models, Model):
        return [models]
    if isinstance(models, (str, os.PathLike)):
        return [Model(models)]
    return [one for several in models for one in load(several)]

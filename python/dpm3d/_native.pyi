from collections.abc import Callable, Sequence
from pathlib import Path as _FoundPath
from typing import Any, ClassVar, TypeAlias, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from ._types import Image, Path

__all__ = [
    "BUILT_IN_MODELS",
    "MATCHING_MODEL",
    "VERSION",
    "Detection",
    "Detector",
    "Frames",
    "Matcher",
    "Model",
    "Part",
    "Pose",
    "Tracker",
    "command",
    "draw",
    "evaluate",
    "images_in",
    "option_names",
    "read_image",
    "train",
]

_Keywords: TypeAlias = dict[str, list[str]]
_Progress: TypeAlias = Callable[[float], object] | None

VERSION: str
BUILT_IN_MODELS: list[str]
MATCHING_MODEL: str

@final
class Model:
    """One or more classes: from a model file, a voc-release5 .mat file or a built-in name."""

    def __new__(cls, name: Path) -> Self: ...
    @staticmethod
    def load(name: Path) -> Model: ...
    @staticmethod
    def from_bytes(content: bytes) -> Model: ...
    def to_bytes(self) -> bytes: ...
    def save(self, path: Path) -> None: ...
    @property
    def classes(self) -> list[str]: ...
    @property
    def held_out(self) -> dict[str, dict[str, Any]]:
        """Fresh from `train(holdout=...)`, each class's scores. Otherwise it is empty."""

@final
class Detection:
    """One object, with the fields of `dpm3d detect --format jsonl`. Angles are in degrees."""

    __hash__: ClassVar[None]  # type: ignore[assignment]
    @staticmethod
    def from_json(text: str) -> Detection: ...
    def to_dict(self) -> dict[str, Any]: ...
    def __eq__(self, other: object, /) -> bool: ...
    @property
    def class_name(self) -> str: ...
    @property
    def score(self) -> float: ...
    @property
    def box(self) -> tuple[float, float, float, float]:
        """The left, top, right and bottom edges, in pixels."""
    @property
    def component(self) -> int: ...
    @property
    def azimuth(self) -> float | None:
        """0 sees the front, and 90 has it pointing to image left."""
    @property
    def azimuth_period(self) -> float | None: ...
    @property
    def elevation(self) -> float | None: ...
    @property
    def roll(self) -> float | None: ...
    @property
    def track(self) -> int | None: ...
    @property
    def pose(self) -> Pose | None:
        """It needs a `camera`, and a model of one mesh."""
    @property
    def parts(self) -> list[Part]: ...
    @property
    def box3d(self) -> NDArray[np.float32] | None:
        """The 8 x 2 pixels of the 3D box's corners. 0, 1, 4 and 5 are the front."""

@final
class Pose:
    """Takes a point of the mesh, in its file's own axes, origin and units, to OpenCV's camera frame."""

    @staticmethod
    def from_json(text: str) -> Pose: ...
    @property
    def rotation(self) -> NDArray[np.float64]: ...
    @property
    def translation(self) -> NDArray[np.float64]: ...
    @property
    def matrix(self) -> NDArray[np.float64]:
        """Both, as 4 x 4."""
    @property
    def rvec(self) -> NDArray[np.float64]:
        """With `tvec`, as `cv2.solvePnP` gives them: 3 x 1."""
    @property
    def tvec(self) -> NDArray[np.float64]: ...

@final
class Part:
    @staticmethod
    def from_json(text: str) -> Part: ...
    @property
    def id(self) -> int: ...
    @property
    def box(self) -> tuple[float, float, float, float]: ...
    @property
    def position(self) -> tuple[float, float, float] | None: ...

@final
class Detector:
    def __new__(cls, models: Sequence[Model], options: _Keywords) -> Self: ...
    def detect(self, image: Image) -> list[Detection]: ...
    def detect_all(self, images: Sequence[Image]) -> list[list[Detection]]: ...

@final
class Tracker:
    def __new__(cls, models: Sequence[Model], options: _Keywords) -> Self: ...
    def track(self, image: Image, time: float | None) -> list[Detection]: ...
    def reset(self) -> None: ...

@final
class Matcher:
    def __new__(cls, models: Sequence[Model], options: _Keywords) -> Self: ...
    def relate(self, a: Image, b: Image) -> dict[str, Any]: ...

@final
class Frames:
    def __new__(cls, source: Path, options: _Keywords) -> Self: ...
    def read(self) -> tuple[NDArray[np.uint8], int, float, int] | None: ...

def read_image(path: Path) -> NDArray[np.uint8]: ...
def images_in(folder: Path) -> list[_FoundPath]: ...
def draw(image: Image, detections: Sequence[Detection], classes: Sequence[str]) -> NDArray[np.uint8]: ...
def train(options: _Keywords, progress: _Progress) -> Model: ...
def evaluate(models: Sequence[Model], options: _Keywords, progress: _Progress) -> dict[str, dict[str, Any]]: ...
def option_names() -> dict[str, list[str]]: ...
def command(arguments: Sequence[str]) -> int: ...

"""One image's detections, as a list and as arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._native import Detection

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ._types import Image


def array(values: object, dtype: str) -> NDArray[Any]:
    # The command needs no numpy, and starts sooner without it.
    import numpy

    return numpy.array(values, dtype)


class Detections(list[Detection]):
    """A list of detections, best first. Its arrays have a row for each, and the names that supervision uses."""

    def __init__(self, detections: Iterable[Detection] = (), classes: Sequence[str] = ()) -> None:
        super().__init__(detections)
        self.classes = list(dict.fromkeys([*classes, *(found.class_name for found in self)]))
        """The detector's classes, which `class_id` counts."""

    @property
    def xyxy(self) -> NDArray[np.float32]:
        """The boxes' left, top, right and bottom edges."""
        return array([found.box for found in self], "float32").reshape(-1, 4)

    @property
    def xywh(self) -> NDArray[np.float32]:
        """The boxes' left and top edges, widths and heights, as OpenCV takes them."""
        boxes = self.xyxy
        boxes[:, 2:] -= boxes[:, :2]
        return boxes

    @property
    def confidence(self) -> NDArray[np.float32]:
        """The scores. They are no probabilities, and may be negative."""
        return array([found.score for found in self], "float32")

    @property
    def class_id(self) -> NDArray[np.int64]:
        return array([self.classes.index(found.class_name) for found in self], "int64")

    @property
    def class_name(self) -> NDArray[np.str_]:
        return array([found.class_name for found in self], "str")

    @property
    def tracker_id(self) -> NDArray[np.int64] | None:
        """None unless all have a track."""
        ids = [found.track for found in self]
        return None if None in ids else array(ids, "int64")

    @property
    def azimuth(self) -> NDArray[np.float32]:
        """NaN where a model tells none."""
        return array([found.azimuth for found in self], "float32")

    def arrays(self) -> dict[str, Any]:
        """The arguments of `supervision.Detections`."""
        data = {"class_name": self.class_name, "azimuth": self.azimuth}
        return {name: getattr(self, name) for name in ("xyxy", "confidence", "class_id", "tracker_id")} | {"data": data}


def draw(image: Image, detections: Iterable[Detection]) -> NDArray[np.uint8]:
    """A copy of the image, in RGB, with the detections as `dpm3d detect --draw` shows them."""
    return _native.draw(image, list(detections), detections.classes if isinstance(detections, Detections) else [])

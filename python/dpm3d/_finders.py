"""Detectors, trackers and matchers, which hold their models on the GPU between images."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _native
from ._detections import Detections, array
from ._options import keywords, load

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from ._types import DetectOptions, Image, MatchOptions, Models

Native = TypeVar("Native", _native.Detector, _native.Tracker, _native.Matcher)

# Bounds the memory that an iterator's images take.
IMAGES_AT_ONCE = 64


class Finder(Generic[Native]):
    """A pickle holds the models and the options. It opens a GPU where and when it is first used."""

    _kind: type[Native]

    def __init__(self, models: Models | None, options: Mapping[str, object], default: Iterable[str]) -> None:
        self._models, self._options = load(default if models is None else models), keywords(options)
        self.classes: list[str] = list(dict.fromkeys(name for model in self._models for name in model.classes))
        _ = self._opened

    @cached_property
    def _opened(self) -> Native:
        return self._kind(self._models, self._options)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_opened"}


class Detector(Finder[_native.Detector]):
    """Finds objects. `models` is a built-in name, a path, a Model or a list of them; the default is car and bicycle.

    The keywords are the options of `dpm3d detect`. Threads may share a detector, and then take turns.
    """

    _kind = _native.Detector

    def __init__(self, models: Models | None = None, **options: Unpack[DetectOptions]) -> None:
        super().__init__(models, options, _native.BUILT_IN_MODELS)

    def detect(self, image: Image) -> Detections:
        """The objects in a file, or in an array of height x width x 3 bytes in RGB order and with any strides."""
        return Detections(self._opened.detect(image), self.classes)

    def detect_all(self, images: Iterable[Image]) -> list[Detections]:
        """Like `detect` on each, with decoding and the GPU's work overlapped. No array may change meanwhile."""
        if isinstance(images, str) or getattr(images, "ndim", 4) < 4:
            raise TypeError("give a list of images, not one image or folder; dpm3d.images_in makes one of a folder")
        remaining, results = iter(images), list[Detections]()
        while some := list(islice(remaining, IMAGES_AT_ONCE)):
            results += [Detections(found, self.classes) for found in self._opened.detect_all(some)]
        return results


class Tracker(Finder[_native.Tracker]):
    """Follows objects through a video, as `dpm3d detect --track` does. It takes the arguments of a Detector."""

    _kind = _native.Tracker

    def __init__(self, models: Models | None = None, **options: Unpack[DetectOptions]) -> None:
        super().__init__(models, options, _native.BUILT_IN_MODELS)

    def track(self, image: Image, time: float | None = None) -> Detections:
        """The objects in the next frame. `time` is in seconds; without it, there are 25 frames to a second."""
        return Detections(self._opened.track(image, time), self.classes)

    def reset(self) -> None:
        """Ends all tracks, as another video needs."""
        self._opened.reset()


@dataclass(frozen=True, eq=False)
class PairGeometry:
    """How two photos relate, with the fields of `dpm3d match`."""

    fundamental: NDArray[np.float64] | None
    rotation: NDArray[np.float64] | None
    translation: NDArray[np.float64] | None
    points_a: NDArray[np.float32]
    """With `points_b`, a row for each part that both photos show."""
    points_b: NDArray[np.float32]
    reason: str | None
    doubt: str | None


class Matcher(Finder[_native.Matcher]):
    """Relates photos of one object, even from opposite sides. The model needs 3D parts; the default is street-car."""

    _kind = _native.Matcher

    def __init__(self, model: Models | None = None, **options: Unpack[MatchOptions]) -> None:
        super().__init__(model, options, [_native.MATCHING_MODEL])

    def match(self, a: Image, b: Image) -> PairGeometry:
        fields = self._opened.relate(a, b)
        matrices = {
            name: None if fields[name] is None else array(fields[name], "float64")
            for name in ("fundamental", "rotation", "translation")
        }
        in_a, in_b = (array([part[side] for part in fields["matches"]], "float32").reshape(-1, 2) for side in "ab")
        return PairGeometry(
            **matrices, points_a=in_a, points_b=in_b, reason=fields.get("reason"), doubt=fields.get("doubt")
        )


def match(a: Image, b: Image, model: Models | None = None, **options: Unpack[MatchOptions]) -> PairGeometry:
    """Relates one pair. For many, keep a Matcher."""
    return Matcher(model, **options).match(a, b)

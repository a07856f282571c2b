"""The frames of a video or a live source."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Literal, NamedTuple

from . import _native
from ._options import keywords

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ._types import Path


class Frame(NamedTuple):
    pixels: NDArray[np.uint8]
    """Height x width x 3, in RGB order."""
    number: int
    time: float
    """In seconds from the start."""
    dropped: int
    """The frames so far that a live source gave while the loop was busy."""


def frames(
    source: Path | int, *, stride: int | None = None, drop_frames: Literal["auto", "always", "never"] | None = None
) -> Generator[Frame, None, None]:
    """The frames of a video file or, of a camera or a stream's URL, always the newest. It needs FFmpeg."""
    options = keywords({"stride": stride, "drop_frames": drop_frames})
    reader = _native.Frames(str(source) if isinstance(source, int) else source, options)
    return (Frame(*fields) for fields in iter(reader.read, None))

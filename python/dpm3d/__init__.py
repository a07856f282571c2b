"""Finds objects in photos and video, with their viewpoints, parts and 6-DoF poses, on any GPU."""

import os

from ._detections import Detections, draw
from ._finders import Detector, Matcher, PairGeometry, Tracker, match
from ._frames import Frame, frames
from ._native import VERSION, Detection, Model, Part, Pose, images_in, read_image
from ._tasks import evaluate, train
from .errors import (
    ContentError,
    DataError,
    DeviceError,
    Error,
    FileError,
    LimitError,
    MissingFileError,
    NetworkError,
    SettingError,
)

__version__ = VERSION
__all__ = [
    "ContentError",
    "DataError",
    "Detection",
    "Detections",
    "Detector",
    "DeviceError",
    "Error",
    "FileError",
    "Frame",
    "LimitError",
    "Matcher",
    "MissingFileError",
    "Model",
    "NetworkError",
    "PairGeometry",
    "Part",
    "Pose",
    "SettingError",
    "Tracker",
    "draw",
    "evaluate",
    "frames",
    "images_in",
    "match",
    "read_image",
    "train",
]

# Without a desktop, Mesa's layer for ordering adapters prints errors. The library orders them itself.
if "XDG_RUNTIME_DIR" not in os.environ:
    os.environ.setdefault("NODEVICE_SELECT", "1")

"""What dpm3d raises. Each is also the built-in exception that fits it."""


class Error(Exception):
    """The base of all the others."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file does not exist."""


class ContentError(Error, ValueError):
    """A file or a stream is damaged, or of a kind that is not read."""


class SettingError(Error, ValueError):
    """An option is out of range, or does not suit the data."""


class DataError(Error, ValueError):
    """The data cannot serve the purpose."""


class LimitError(Error, ValueError):
    """A request is past a limit of the library or the device."""


class DeviceError(Error, RuntimeError):
    """There is no adapter, or it failed or ran out of memory."""


class NetworkError(Error, RuntimeError):
    """The verifier's network could not be fetched or run."""

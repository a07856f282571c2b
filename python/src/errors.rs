//! The library's errors as the package's exceptions.

use dpm3d::Error as Cause;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::{PyErr, import_exception};

import_exception!(dpm3d.errors, Error);
import_exception!(dpm3d.errors, ContentError);
import_exception!(dpm3d.errors, DataError);
import_exception!(dpm3d.errors, DeviceError);
import_exception!(dpm3d.errors, FileError);
import_exception!(dpm3d.errors, LimitError);
import_exception!(dpm3d.errors, MissingFileError);
import_exception!(dpm3d.errors, NetworkError);
import_exception!(dpm3d.errors, SettingError);

pub fn exception(cause: Cause) -> PyErr {
    let message = cause.to_string();
    match cause {
        Cause::Io { source, .. } if source.kind() == std::io::ErrorKind::NotFound => MissingFileError::new_err(message),
        Cause::Io { .. } => FileError::new_err(message),
        Cause::Content { .. } | Cause::InvalidModel(_) => ContentError::new_err(message),
        Cause::InvalidSetting(_) | Cause::UnknownAdapter { .. } => SettingError::new_err(message),
        Cause::UnusableData(_) => DataError::new_err(message),
        Cause::Limit { .. } => LimitError::new_err(message),
        Cause::NoAdapter | Cause::OutOfMemory | Cause::Device(_) => DeviceError::new_err(message),
        Cause::Network(_) => NetworkError::new_err(message),
        Cause::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => Error::new_err(message),
    }
}

pub fn of_json(cause: serde_json::Error) -> PyErr {
    ContentError::new_err(cause.to_string())
}

//! How an object stands in its file.

use glam::{Mat3, Vec3};

use crate::{Error, Result};

/// A direction in a mesh file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Axis {
    #[cfg_attr(feature = "cli", value(alias = "+x"))]
    X,
    #[cfg_attr(feature = "cli", value(alias = "+y"))]
    Y,
    #[cfg_attr(feature = "cli", value(alias = "+z"))]
    Z,
    #[cfg_attr(feature = "cli", value(name = "-x"))]
    MinusX,
    #[cfg_attr(feature = "cli", value(name = "-y"))]
    MinusY,
    #[cfg_attr(feature = "cli", value(name = "-z"))]
    MinusZ,
}

/// The file's directions that are the object's top and its front.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Axes {
    /// By default +Y in glTF, whose standard says so, and +Z in other formats.
    pub up: Option<Axis>,
    /// By default -Y where Z is vertical, and otherwise +Z.
    pub front: Option<Axis>,
}

impl Axis {
    fn direction(self) -> Vec3 {
        [Vec3::X, Vec3::Y, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Y, Vec3::NEG_Z][self as usize]
    }
}

impl Axes {
    /// From the file's frame to the object frame. It never mirrors.
    pub(super) fn rotation(self, usual_up: Axis) -> Result<Mat3> {
        let up = self.up.unwrap_or(usual_up).direction();
        let back = -self.front.unwrap_or(if up.z == 0.0 { Axis::Z } else { Axis::MinusY }).direction();
        if up.dot(back) != 0.0 {
            return Err(Error::InvalidSetting("the up and front axes must be at right angles".into()));
        }
        Ok(Mat3::from_cols(back.cross(up), back, up).transpose())
    }
}

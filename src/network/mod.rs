//! The pretrained network whose features a verifier reads. It runs on the CPU.

#[cfg(feature = "verify")]
mod features;
#[cfg(feature = "verify")]
mod linear;
#[cfg(feature = "verify")]
mod transformer;
#[cfg(feature = "verify")]
mod weights;

#[cfg(feature = "verify")]
pub use features::Network;

/// Without the Cargo feature, there is none.
#[cfg(not(feature = "verify"))]
#[derive(Clone)]
pub(crate) enum Network {}

#[cfg(not(feature = "verify"))]
impl Network {
    pub fn features(&self, _: crate::ImageView, _: &crate::BoundingBox) -> crate::Result<Vec<f32>> {
        match *self {}
    }
}

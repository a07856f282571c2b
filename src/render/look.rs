//! How a rendering is painted.

use fastrand::Rng;

/// The ready-made looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Style {
    /// Lines at silhouettes, creases and the boundaries between pieces, over light shading
    Gradient,
    /// Plain shading
    Shaded,
    /// Nearer is brighter, on black
    Depth,
}

/// Light, colours and lines. Strengths run from 0 to 1. Start from a `Style`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Look {
    /// RGB for the mesh's pieces, in their order in the file, and repeating.
    pub colours: [[f32; 3]; 16],
    /// The direction towards the sun, in the object frame.
    pub sun: [f32; 3],
    /// The share of the light that comes from the whole sky.
    pub ambient: f32,
    /// How much of the sky the surface reflects.
    pub gloss: f32,
    /// How dark the lines are.
    pub lines: f32,
    /// How dark it is on the ground under the object, and on its lower parts.
    pub shadow: f32,
    /// Sensor noise.
    pub noise: f32,
    pub(crate) seed: u32,
    pub(crate) is_depth_map: bool,
}

impl From<Style> for Look {
    fn from(style: Style) -> Self {
        let plain = Self {
            colours: [[0.8; 3]; 16],
            sun: [0.35, -0.5, 0.8],
            ambient: 0.5,
            gloss: 0.0,
            lines: 0.0,
            shadow: 0.0,
            noise: 0.0,
            seed: 0,
            is_depth_map: style == Style::Depth,
        };
        match style {
            Style::Gradient => Self { colours: [[1.0; 3]; 16], ambient: 0.8, lines: 1.0, ..plain },
            _ => plain,
        }
    }
}

impl Look {
    /// A look for training. Whatever a photo does not share with the mesh varies: paint, light and contrast.
    pub fn varied(seed: u64) -> Self {
        Self::random(&mut Rng::with_seed(seed))
    }

    pub(crate) fn random(rng: &mut Rng) -> Self {
        let (paint, variety) = (0.15 + 0.85 * rng.f32(), 0.8 * rng.f32());
        let tint = [0; 3].map(|_| 0.8 + 0.2 * rng.f32());
        let colours = [0; 16].map(|_| {
            let tone = paint + variety * (rng.f32() - paint);
            tint.map(|channel| channel * tone)
        });
        Self {
            colours,
            sun: [2.0 * rng.f32() - 1.0, 2.0 * rng.f32() - 1.0, 0.3 + rng.f32()],
            ambient: 0.3 + 0.6 * rng.f32(),
            gloss: 0.3 * rng.f32(),
            lines: 0.2 + 0.7 * rng.f32(),
            shadow: (1.4 * rng.f32()).min(0.9),
            noise: 0.005 + 0.02 * rng.f32(),
            seed: rng.u32(..),
            is_depth_map: false,
        }
    }
}

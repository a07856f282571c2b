//! The objects that a dense model learns from, each cut out at one size.

use fastrand::Rng;
use glam::{UVec2, Vec2, Vec3};
use image::{RgbImage, imageops};
use rayon::prelude::*;

use crate::Result;
use crate::data::Object;
use crate::dense::{OBJECT_CELLS, Quantiser, read_level};
use crate::engine::Engine;
use crate::features::CellGrid;
use crate::geometry::BoundingBox;
use crate::model::CELL_SIZE;
use crate::pixels::{cut_out, resized};
use crate::train::Event;
use crate::train::scenes::scene::Scene;

/// Cells around an object's box.
const MARGIN: f32 = 4.0;
/// Past a photo's edge, its pixels fade into a background over this many pixels.
const FADE: f32 = 8.0;
/// An object with fewer pixels would be enlarged too much.
const LEAST_AREA: f32 = 1500.0;
const READ_TOGETHER: usize = 64;

/// Where an object came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Frame,
    /// A scene, and an object in it.
    Photo(usize, usize),
    Mirrored,
}

pub(super) struct Crop {
    pixels: RgbImage,
    object: BoundingBox,
    pub direction: Option<Vec3>,
    pub origin: Origin,
}

pub(super) struct Instance {
    pub grid: CellGrid,
    pub object: BoundingBox,
    pub direction: Option<Vec3>,
    pub origin: Origin,
}

impl Crop {
    pub fn new(
        photo: &RgbImage,
        object: BoundingBox,
        direction: Option<Vec3>,
        origin: Origin,
        backdrop: &RgbImage,
    ) -> Self {
        let scale = (OBJECT_CELLS / object.area()).sqrt() * CELL_SIZE as f32;
        let area = object.grown([MARGIN * CELL_SIZE as f32 / scale; 2]);
        let (corner, size) = (area.corner().round(), area.size().round().max(Vec2::ONE));
        let mut pixels = resized(cut_out(photo, corner.as_ivec2(), size.as_uvec2()), (size * scale).round().as_uvec2());
        let zoom = UVec2::from(pixels.dimensions()).as_vec2() / size;
        let place = |b: BoundingBox| b.shifted((-corner).into()).scaled(zoom.into());
        let inside = place(BoundingBox::of_image(photo.dimensions().into()));
        // Repeated edge pixels alone would teach the forests that objects stand before streaks.
        for (x, y, pixel) in pixels.enumerate_pixels_mut() {
            let at = UVec2::new(x, y).as_vec2();
            let share =
                ((inside.corner() - at).max(at - inside.corner() - inside.size()).max_element() / FADE).clamp(0.0, 1.0);
            let behind = backdrop[(x % backdrop.width(), y % backdrop.height())].0;
            pixel.0 =
                std::array::from_fn(|c| (f32::from(pixel[c]) * (1.0 - share) + f32::from(behind[c]) * share) as u8);
        }
        Self { pixels, object: place(object), direction, origin }
    }

    fn mirrored(&self) -> Self {
        let (width, BoundingBox { x1, y1, x2, y2 }) = (self.pixels.width() as f32, self.object);
        Self {
            pixels: imageops::flip_horizontal(&self.pixels),
            object: BoundingBox::new(width - x2, y1, width - x1, y2),
            direction: self.direction.map(|direction| direction.with_x(-direction.x)),
            origin: Origin::Mirrored,
        }
    }
}

/// Why an object cannot be learnt.
fn problem(object: &Object) -> Option<String> {
    let small = || format!("is too small: it has fewer pixels than {0:.0}x{0:.0}", LEAST_AREA.sqrt());
    let truncated = object.truncated.then(|| "is truncated, and the method dense learns only whole objects".into());
    truncated.or((object.bounding_box.area() < LEAST_AREA).then(small))
}

pub(super) fn report_unusable(scenes: &[Scene], report: &mut impl FnMut(Event)) {
    let objects = scenes.iter().flat_map(|scene| scene.objects.iter().map(move |object| (scene, object)));
    objects.filter_map(|(scene, object)| scene.complaint(object, &problem(object)?)).for_each(report);
}

/// The whole objects of the photos. Their angles are not read.
pub(super) fn photo_crops(scenes: &[Scene], backdrops: &[RgbImage], rng: &mut Rng) -> Result<Vec<Crop>> {
    let seed = rng.u64(..);
    let crops = scenes.par_iter().enumerate().filter(|(_, scene)| !scene.objects.is_empty()).map(|(index, scene)| {
        let (photo, rng) = (scene.pixels()?, &mut Rng::with_seed(seed ^ scene.hash));
        let whole = scene.objects.iter().enumerate().filter(|(_, object)| problem(object).is_none());
        let crop = |(number, object): (usize, &Object)| {
            let backdrop = &backdrops[rng.usize(..backdrops.len())];
            let corner = UVec2::new(rng.u32(..=backdrop.width() / 2), rng.u32(..=backdrop.height() / 2));
            let backdrop = cut_out(backdrop, corner.as_ivec2(), UVec2::new(256, 192));
            Crop::new(&photo, object.bounding_box, None, Origin::Photo(index, number), &backdrop)
        };
        Ok(whole.map(crop).collect::<Vec<_>>())
    });
    Ok(crops.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// With `mirror`, each instance is followed by its mirror image.
pub(super) fn read<'a>(
    engine: &Engine,
    crops: impl Iterator<Item = &'a Crop>,
    mirror: bool,
    quantiser: Option<&Quantiser>,
) -> Result<Vec<Instance>> {
    let mut instances = Vec::new();
    for crops in crops.collect::<Vec<_>>().chunks(READ_TOGETHER) {
        let mirrored: Vec<Option<Crop>> = crops.iter().map(|crop| mirror.then(|| crop.mirrored())).collect();
        let all: Vec<&Crop> =
            crops.iter().zip(&mirrored).flat_map(|(&crop, twin)| [crop].into_iter().chain(twin)).collect();
        let grids = read_level(engine, &all.iter().map(|crop| &crop.pixels).collect::<Vec<_>>(), 0, quantiser)?;
        let instance = |(&&Crop { object, direction, origin, .. }, grid)| Instance { grid, object, direction, origin };
        instances.extend(all.iter().zip(grids).map(instance));
    }
    Ok(instances)
}

//! Where a detection's parts are.

use glam::Vec2;

use super::DetectedPart;
use crate::dpm::Hit;
use crate::geometry::azimuth_distance;
use crate::model::StarModel;

/// The parts of `best`. A 3D part is the same piece in every view and on every level, so its centre is the mean over
/// the supporting hits, which is finer than a cell.
pub(super) fn locate(model: &StarModel, best: &Hit, support: &[(&Hit, f32)]) -> Vec<DetectedPart> {
    // Across the seam of a symmetric object, a part's number goes with another of the like pieces.
    let is_same_side = |hit: &Hit| {
        let both = model.components[hit.component].azimuth.zip(model.components[best.component].azimuth);
        both.is_none_or(|(a, b)| azimuth_distance(a, b) <= model.symmetry.period().distance(a, b) + 1e-2)
    };
    let support: Vec<_> = support.iter().filter(|(hit, _)| is_same_side(hit)).collect();
    let parts = model.components[best.component].parts.iter().zip(best.part_boxes(model)).zip(best.offsets());
    let parts = parts.map(|((part, placed), offset)| {
        let (centre, cell) = (Vec2::from(placed.centre()), placed.width() / model.size_of(part.filter).x as f32);
        let (mut shift, mut total) = (Vec2::ZERO, f32::MIN_POSITIVE);
        for &&(hit, weight) in support.iter().filter(|_| part.position.is_some()) {
            let mut others = model.components[hit.component].parts.iter().zip(hit.part_boxes(model));
            if let Some((_, other)) = others.find(|(other, _)| other.id == part.id) {
                shift += (Vec2::from(other.centre()) - centre) * weight * weight;
                total += weight * weight;
            }
        }
        let anchor = (centre + offset.as_vec2() * cell).into();
        DetectedPart {
            id: part.id,
            bounding_box: placed.shifted((shift / total).into()),
            position: part.position,
            anchor,
        }
    });
    parts.collect()
}

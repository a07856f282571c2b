//! The boxes that the box classifier and the verifier learn from, and what their answers count for.

use fastrand::Rng;
use glam::{BVec2, Vec2, Vec2Swizzles, Vec4};

use crate::data::ViewRange;
use crate::geometry::{BoundingBox, mirror_azimuth};
use crate::model::box_classifier::BoxSettings;
use crate::train::mining::loss::avoided;
use crate::train::scenes::scene::Scene;

/// This share of an object's boxes is close. As shares of its sides, each edge of those deviates by the second number.
const CLOSE_SHARE: f32 = 0.4;
const CLOSE_DEVIATION: f32 = 0.06;
/// The others deviate in their place, and in the logarithms of their size and of each side.
const FAR_DEVIATIONS: [f32; 3] = [0.25, 0.45, 0.2];
/// A box with more IoU learns to move onto its object, and is known to be on no other.
pub(crate) const NEAR_OVERLAP: f32 = 0.3;
/// As in `BoxSettings`.
const SURE_SCORE: f32 = -0.7;
/// The scores that responses of 0 and of 1 stand for.
const RESPONSE_SCORES: [f32; 2] = [-1.2, 0.8];

/// A box whose edges are swapped on each axis that is flipped, and the object that it has most IoU with.
pub(crate) struct LabelledBox {
    pub scene: usize,
    pub bounding_box: BoundingBox,
    label: usize,
    pub overlap: f32,
    pub shifts: Vec4,
    /// What is known of a whole object's azimuth.
    pub view: Option<ViewRange>,
}

impl LabelledBox {
    /// `None` where the labels do not tell what is in the box.
    pub fn new(
        scenes: &[Scene],
        index: usize,
        unclipped: BoundingBox,
        flips: BVec2,
        classes: &[String],
    ) -> Option<Self> {
        let scene = &scenes[index];
        let own = unclipped.intersection(&scene.frame());
        let overlaps = scene.objects.iter().map(|object| (object.bounding_box.iou(&own), object));
        let (overlap, object) = overlaps.max_by(|a, b| a.0.total_cmp(&b.0)).unzip();
        let overlap = overlap.unwrap_or(0.0);
        let is_clear = scene.ignored.iter().all(|other| avoided(other, overlap.max(NEAR_OVERLAP)).admits(&own));
        let flipped = |own: BoundingBox| {
            let [low, high] = own.corners();
            Vec4::from((Vec2::select(flips, high, low), Vec2::select(flips, low, high)))
        };
        let (from, to) = (flipped(own), flipped(object.map_or(own, |object| object.bounding_box)));
        let bounding_box = BoundingBox::from(from.to_array());
        let view = object.filter(|object| !object.truncated).and_then(|object| object.known_view());
        let mirrored = |view: ViewRange| ViewRange { centre: mirror_azimuth(view.centre), ..view };
        (own.area() >= 1.0 && is_clear && (overlap > NEAR_OVERLAP || scene.gives_background())).then(|| Self {
            scene: index,
            bounding_box,
            label: classes.iter().position(|class| object.is_some_and(|object| object.is(class))).unwrap_or(0),
            overlap,
            shifts: (to - from) / bounding_box.size().xyxy(),
            view: if flips.x { view.map(mirrored) } else { view },
        })
    }

    /// What a class should answer. On one of its objects, that rises from 0 to 1 between two IoUs.
    pub fn response(&self, class: usize, [low, high]: [f32; 2]) -> f32 {
        if self.label == class { ((self.overlap - low) / (high - low)).clamp(0.0, 1.0) } else { 0.0 }
    }
}

/// With this share of a detection's score coming from the response.
pub(crate) fn box_settings(density: f32, share: f32) -> BoxSettings {
    BoxSettings {
        density,
        sure_score: SURE_SCORE,
        score_weight: 1.0 - share,
        response_weight: share * (RESPONSE_SCORES[1] - RESPONSE_SCORES[0]),
        bias: share * RESPONSE_SCORES[0],
    }
}

/// A box on the object or around it.
pub(crate) fn jittered(object: BoundingBox, rng: &mut Rng) -> BoundingBox {
    if rng.f32() < CLOSE_SHARE {
        return close_to(object, rng);
    }
    let ([place, scale, side], size) = (FAR_DEVIATIONS.map(|deviation| deviation * normal(rng)), object.size());
    BoundingBox::around(Vec2::from(object.centre()) + place * size, size * (scale.x + side).exp())
}

pub(crate) fn close_to(object: BoundingBox, rng: &mut Rng) -> BoundingBox {
    let [low, high] = object.corners().map(|corner| corner + CLOSE_DEVIATION * normal(rng) * object.size());
    BoundingBox::new(low.x, low.y, high.x, high.y)
}

/// The sum of three uniform numbers is near enough to a normal one.
fn normal(rng: &mut Rng) -> Vec2 {
    Vec2::from([(); 2].map(|()| 2.0 * (rng.f32() + rng.f32() + rng.f32()) - 3.0))
}

//! Predicts an object's box from its window and its parts, as voc-release5 does.

use glam::Vec2;

use crate::dpm::Hit;
use crate::geometry::BoundingBox;
use crate::model::StarModel;

/// The unit of the regression's inputs and outputs: the distance between the window's outermost pixel centres.
/// Then the inputs: the root's and each part's centre relative to the clipped `window`, and 1.
pub(crate) fn regression_inputs(model: &StarModel, hit: &Hit, window: &BoundingBox) -> (Vec2, Vec<f32>) {
    let unit = (Vec2::new(window.width(), window.height()) - 1.0).max(Vec2::ONE);
    let boxes = [hit.window(model)].into_iter().chain(hit.part_boxes(model));
    let offsets = boxes.flat_map(|b| ((Vec2::from(b.centre()) - Vec2::from(window.centre())) / unit).to_array());
    (unit, offsets.chain([1.0]).collect())
}

/// Clipped to the image's `frame`.
pub(super) fn predict(model: &StarModel, hit: &Hit, frame: &BoundingBox) -> BoundingBox {
    let window = hit.window(model).intersection(frame);
    let Some(regression) = &model.components[hit.component].box_regression else { return window };
    let (unit, inputs) = regression_inputs(model, hit, &window);
    let edges: [f32; 4] = window.into();
    let shift = |edge: usize| regression[edge].iter().zip(&inputs).map(|(weight, input)| weight * input).sum::<f32>();
    BoundingBox::from(std::array::from_fn(|edge| edges[edge] + unit[edge % 2] * shift(edge))).intersection(frame)
}

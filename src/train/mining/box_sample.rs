//! What one latent positive teaches about predicting boxes.

use serde::{Deserialize, Serialize};

use crate::detect::regression_inputs;
use crate::dpm::Hit;
use crate::model::StarModel;
use crate::train::scenes::scene::Scene;

/// The inputs of the box regression for one object, and the shifts of the four edges that they should give.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BoxSample {
    pub inputs: Vec<f32>,
    pub shifts: [f32; 4],
}

impl BoxSample {
    pub fn new(model: &StarModel, hit: &Hit, scene: &Scene, object: usize) -> Self {
        let window = hit.window(model).intersection(&scene.frame());
        let (unit, inputs) = regression_inputs(model, hit, &window);
        let [from, to]: [[f32; 4]; 2] = [window.into(), scene.objects[object].bounding_box.into()];
        Self { inputs, shifts: std::array::from_fn(|edge| (to[edge] - from[edge]) / unit[edge % 2]) }
    }

    pub fn mirrored(&self) -> Self {
        let (mut inputs, [x1, y1, x2, y2]) = (self.inputs.clone(), self.shifts);
        inputs.as_chunks_mut().0.iter_mut().for_each(|[x, _]| *x = -*x);
        Self { inputs, shifts: [-x2, y1, -x1, y2] }
    }
}

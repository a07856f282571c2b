//! Which windows `fast` scores, against those of the exact search.

use dpm3d::detect::Threshold;
use dpm3d::model::Filter;
use dpm3d::{DetectOptions, Detection, Detector};

use crate::support::{gpu, random_image, random_star};

const COARSE_LEVELS: [i32; 3] = [0, 4, 7];

/// All roots have 4x4 cells.
fn level(window: &Detection) -> i32 {
    (10.0 * (window.bounding_box.width() / 32.0).log2()).round() as i32
}

#[test]
fn the_fine_stage_scores_the_surroundings_of_each_promising_coarse_window() {
    let (mut model, image) = (random_star(3, 1, 0, 1), random_image(3, 420, 330));
    let mut rng = fastrand::Rng::with_seed(1);
    model.filters = vec![Filter::from_fn([4, 4], |_, _| [0; 32].map(|_| 2.0 * (rng.f32() - 0.5)))];
    (model.interval, model.padding, model.recall_threshold) = (10, [0, 0], -99.0);
    let windows = |model: &dpm3d::model::StarModel, threshold: f32, fast: bool| {
        let mut options = DetectOptions::with_threshold(Threshold::Score(threshold));
        options.fast = fast;
        Detector::new(&gpu(), vec![model.clone().into()], options).unwrap().windows(&image).unwrap()
    };
    let all = windows(&model, -50.0, false);
    let is_coarse = |window: &&Detection| COARSE_LEVELS.contains(&(level(window) % 10));
    let coarse: Vec<&Detection> = all.iter().filter(is_coarse).collect();

    // Windows are followed up from 0.3 below the threshold, or else from 0.1 above the recall threshold.
    let least = coarse[7].score.midpoint(coarse[8].score);
    for (threshold, recall_threshold) in [(least + 0.3, -99.0), (least - 2.0, least - 0.1)] {
        model.recall_threshold = recall_threshold;
        let mut leaders: Vec<&Detection> = Vec::new();
        for window in &coarse[..8] {
            leaders.extend(
                leaders.iter().all(|better| better.bounding_box.iou(&window.bounding_box) <= 0.5).then_some(window),
            );
        }
        let is_near = |window: &Detection, cells: f32| {
            let apart = |leader: &Detection, axis: usize| {
                (leader.bounding_box.centre()[axis] - window.bounding_box.centre()[axis]).abs()
            };
            let reach = cells * window.bounding_box.width() / 4.0;
            leaders.iter().any(|leader| {
                (level(leader) - level(window)).abs() <= 2 && apart(leader, 0).max(apart(leader, 1)) < reach
            })
        };
        let found = windows(&model, threshold, true);
        let copies = |window: &Detection| {
            let same_place = found.iter().filter(|other| other.bounding_box == window.bounding_box);
            same_place.inspect(|other| assert!((other.score - window.score).abs() < 0.01)).count()
        };
        for window in all.iter().take_while(|window| window.score > threshold + 0.01) {
            let (must, may) = (is_coarse(&window) || is_near(window, 2.49), is_near(window, 24.0));
            assert!((usize::from(must)..=usize::from(must || may)).contains(&copies(window)), "{window:?}");
        }
        assert!(threshold > least || found.iter().filter(|window| !is_coarse(window)).count() > 20);
    }
}

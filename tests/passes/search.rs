use std::collections::BTreeMap;

use image::RgbImage;
use proptest::prelude::*;

use super::support::oracle::{self, Features, Scorer};
use super::support::{cases, gpu, random_image, random_model};
use super::{levels, sheets, tunings};
use crate::dpm::{Adjustment, Gatherer, Hit, LoadedModel, Query, Searcher, Target};
use crate::features::{FEATURE_STEPS, Pyramid, Sheet};
use crate::geometry::BoundingBox;
use crate::gpu::{Gpu, Recorder};
use crate::model::Model;

/// Scores agree to this on the same features.
const TOLERANCE: f64 = 1e-3;

/// Component, level and position.
type Place = (usize, i32, [i32; 2]);

pub fn everything() -> Query {
    Query { threshold: f32::NEG_INFINITY, each_component: true, ..Query::default() }
}

pub struct Searched {
    model: Model,
    pub recorder: Recorder,
    pub sheets: Vec<Sheet>,
    levels: BTreeMap<i32, Features>,
    pub hits: Vec<Hit>,
}

impl Searched {
    pub fn new(gpu: &Gpu, model: &Model, image: &RgbImage, queries: Vec<Query>) -> Self {
        Self::with_maps(gpu, model, image, queries, false)
    }

    pub fn with_maps(gpu: &Gpu, model: &Model, image: &RgbImage, queries: Vec<Query>, with_maps: bool) -> Self {
        let (mut recorder, loaded) = (Recorder::new(gpu), LoadedModel::new(gpu, model.clone()).unwrap());
        let sheets = sheets(&mut recorder, image, &loaded.request(model.finest_level()..99));
        let (mut searcher, targets) =
            (Searcher::default(), [Target { model: &loaded, levels: model.finest_level()..99, queries, with_maps }]);
        let hits = loop {
            let mut search = searcher.begin(&mut recorder, &targets).unwrap();
            sheets.iter().for_each(|sheet| search.scan(&mut recorder, sheet).unwrap());
            let pending = search.finish(&mut recorder).unwrap();
            if let Some(hits) = searcher.collect(pending).unwrap() {
                break hits;
            }
        };
        Self { model: model.clone(), levels: levels(&mut recorder, &sheets), recorder, sheets, hits }
    }

    fn scorers(&self) -> BTreeMap<(usize, i32), Scorer<'_>> {
        let (model, mut scorers) = (&self.model, BTreeMap::new());
        for (&level, features) in self.levels.range(model.finest_level()..) {
            for component in 0..model.components.len() {
                let finer = self.levels.get(&(level - model.interval as i32));
                scorers.insert((component, level), Scorer::new(model, component, features, finer));
            }
        }
        scorers
    }

    /// The score of every legal window, by brute force.
    fn all_scores(&self, scorers: &BTreeMap<(usize, i32), Scorer>) -> BTreeMap<Place, f64> {
        let mut scores = BTreeMap::new();
        for (&(component, level), scorer) in scorers {
            let in_finest = level < self.model.finest_level() + self.model.interval as i32;
            let bias = if in_finest { self.model.components[component].finest_octave_bias } else { 0.0 };
            let Features { width, height, .. } = self.levels[&level];
            for at in (-20..height + 20).flat_map(|y| (-20..width + 20).map(move |x| [x, y])) {
                scores.extend(scorer.score(at).map(|score| ((component, level, at), score + f64::from(bias))));
            }
        }
        scores
    }

    fn assert_complete_and_exact(&self) {
        let scorers = self.scorers();
        let mut expected = self.all_scores(&scorers);
        assert!(!expected.is_empty());
        for hit in &self.hits {
            let at = hit.position.to_array();
            let score =
                expected.remove(&(hit.component, hit.level, at)).unwrap_or_else(|| panic!("{hit:?} is not legal"));
            assert!((f64::from(hit.score) - score).abs() < TOLERANCE, "{hit:?} should score {score}");
            let scorer = &scorers[&(hit.component, hit.level)];
            assert_eq!(hit.offsets.len(), self.model.components[hit.component].parts.len());
            for (part, offset) in hit.offsets.iter().enumerate() {
                let placed = scorer.part_score(part, at, offset.to_array()).unwrap();
                assert!(placed > scorer.best_part_score(part, at).unwrap() - TOLERANCE, "part {part} of {hit:?}");
            }
        }
        assert!(expected.is_empty(), "{} windows are missing", expected.len());
    }
}

proptest! {
    #![proptest_config(cases(4))]

    #[test]
    fn convolution_matches_the_oracle(seed: u64, width in 24..200u32, height in 24..200u32) {
        for gpu in tunings() {
            Searched::new(&gpu, &random_model(seed, 3, 0, 14), &random_image(seed, width, height), vec![everything()])
                .assert_complete_and_exact();
        }
    }

    #[test]
    fn distance_transforms_scores_and_placements_match_the_oracle(seed: u64, width in 24..130u32, height in 24..130u32) {
        let mut model = random_model(seed, 2, 3, 8);
        model.extra_octave = seed % 2 == 0;
        for gpu in tunings() {
            Searched::new(&gpu, &model, &random_image(seed, width, height), vec![everything()]).assert_complete_and_exact();
        }
    }

    #[test]
    fn loss_augmented_search_equals_brute_force(seed: u64, x in 0.0..60.0f32, y in 0.0..40.0f32) {
        let (model, image) = (random_model(seed, 4, 2, 6), random_image(seed, 120, 90));
        let adjustment = Adjustment {
            offsets: vec![0.5, 1.0, f32::NEG_INFINITY, 0.75],
            frame: BoundingBox::of_image([120, 90]),
            min_visible: 0.31,
            object: BoundingBox::new(x, y, x + 47.3, y + 38.9),
            min_overlap: 0.051,
            overlap_weight: -0.5,
            avoided: vec![(BoundingBox::new(50.2, 30.1, 99.0, 80.0), 0.3), (BoundingBox::new(0.0, 0.0, 30.3, 30.7), 0.2)],
        };
        let query = Query { margin: Some(0.25), adjustment: Some(adjustment.clone()), ..everything() };
        let searched = Searched::new(&gpu(), &model, &image, vec![Query { threshold: 1e9, ..everything() }, query]);

        let mut values = Vec::new();
        for ((component, level, [x, y]), score) in searched.all_scores(&searched.scorers()) {
            let [columns, rows] = model.filters[model.components[component].root.index].size.map(|side| side as f32);
            let whole = BoundingBox::new(0.0, 0.0, columns, rows).shifted([x as f32, y as f32]);
            let whole = whole.scaled([Pyramid::cell_pixels(level, model.interval); 2]);
            let window = whole.intersection(&adjustment.frame);
            let overlap = window.iou(&adjustment.object);
            if overlap >= adjustment.min_overlap
                && window.area() >= adjustment.min_visible * whole.area()
                && adjustment.avoided.iter().all(|(other, most)| window.iou(other) <= *most)
            {
                let gain = adjustment.offsets[component] + adjustment.overlap_weight * overlap;
                values.push(((component, level, [x, y]), score + f64::from(gain)));
            }
        }
        values.sort_by(|a, b| b.1.total_cmp(&a.1));
        let wanted = values.iter().take_while(|(_, value)| *value > values[0].1 - 0.25 + TOLERANCE).count();
        prop_assert!(wanted > 0 && searched.hits.len() >= wanted);
        for (hit, (_, value)) in searched.hits.iter().zip(&values[..wanted]) {
            prop_assert!(hit.query == 1 && (f64::from(hit.value) - value).abs() < TOLERANCE, "{:?} against {}", hit, value);
        }
    }
}

#[test]
fn many_components_and_parts_span_several_chunks() {
    Searched::new(&gpu(), &random_model(3, 9, 20, 4), &random_image(3, 64, 56), vec![everything()])
        .assert_complete_and_exact();
}

#[test]
fn a_pyramid_in_pieces_gives_every_window_once() {
    let gpu = gpu().with_tuning(gpu().tuning().with_buffer_limit(3 << 20));
    let searched = Searched::new(&gpu, &random_model(4, 2, 2, 5), &random_image(4, 420, 330), vec![everything()]);
    assert!(searched.sheets.len() > 3);
    searched.assert_complete_and_exact();
}

#[test]
fn gathered_cells_are_those_under_the_root_and_the_parts() {
    let mut searched = Searched::new(&gpu(), &random_model(6, 2, 3, 7), &random_image(6, 99, 77), vec![everything()]);
    let (model, hits) = (&searched.model, searched.hits.iter().step_by(37).cloned().collect::<Vec<_>>());
    let pending = Gatherer::default().gather(&mut searched.recorder, &searched.sheets, model, &hits).unwrap();
    for (hit, cells) in hits.iter().zip(pending.wait().unwrap()) {
        let root = (hit.level, (hit.position, model.size_of(model.components[hit.component].root)));
        let parts = hit.part_cells(model).map(|part| (hit.level - model.interval as i32, part));
        let expected = [root].into_iter().chain(parts).flat_map(|(level, (corner, size))| {
            let level = &searched.levels[&level];
            (0..size.x * size.y).map(move |i| oracle::padded_cell(level, corner.x + i % size.x, corner.y + i / size.x))
        });
        assert!(cells.iter().map(|cell| cell.map(|value| f32::from(value) / FEATURE_STEPS)).eq(expected));
    }
}

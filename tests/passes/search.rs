use std::collections::BTreeMap;

use glam::IVec2;
use image::RgbImage;
use pollster::block_on;
use proptest::prelude::*;

use super::support::oracle::{self, Features, Scorer};
use super::support::{cases, gpu, random_image, random_star, star};
use super::{levels, limited, tunings};
use crate::AsImageView;
use crate::dpm::{Adjustment, Avoided, Hit, LoadedModel, Query, Scope, Spot, Target};
use crate::engine::Engine;
use crate::features::{Cell, Chains, FEATURE_STEPS, Input, KeptPyramid, Pyramid, Window};
use crate::geometry::{Area, BoundingBox};
use crate::gpu::Gpu;
use crate::model::{Model, StarModel};

/// Scores agree to this on the same features.
const TOLERANCE: f64 = 1e-3;

/// Component, level and position.
type Place = (usize, i32, [i32; 2]);

pub fn everything() -> Query {
    Query { each_component: true, ..Query::new(f32::NEG_INFINITY, u32::MAX) }
}

/// Responses are rounded in proportion to their filter's weights, and these are still larger than trained ones.
fn tempered(mut model: StarModel) -> StarModel {
    let mean = |model: &StarModel| {
        let weights = || model.filters.iter().flat_map(|filter| filter.cells.as_flattened());
        weights().map(|weight| weight.abs()).sum::<f32>() / weights().count() as f32
    };
    model.filters.iter_mut().flat_map(|filter| filter.cells.as_flattened_mut()).for_each(|weight| *weight /= 3.0);
    assert!(mean(&model) > 1.5 * mean(&star(&Model::built_in("street-car").unwrap())));
    model
}

pub struct Searched {
    model: StarModel,
    engine: Engine,
    pub pyramid: KeptPyramid,
    atlases: usize,
    levels: BTreeMap<i32, Features>,
    pub hits: Vec<Hit>,
}

impl Searched {
    pub fn new(gpu: &Gpu, model: &StarModel, image: &RgbImage, queries: Vec<Query>) -> Self {
        Self::within(gpu, model, image, Scope::new(model.finest_level()..99, Chains::ALL), queries)
    }

    fn within(gpu: &Gpu, model: &StarModel, image: &RgbImage, scope: Scope, queries: Vec<Query>) -> Self {
        let mut engine = Engine::new(gpu);
        let loaded = LoadedModel::new(engine.recorder(), model.clone()).unwrap();
        let request = loaded.request(model.finest_level()..99);
        let pyramid = block_on(engine.keep(&[Input::photo(image.as_view(), &request)])).unwrap().remove(0);
        let targets = [Target { model: &loaded, scopes: vec![scope], queries: vec![queries] }];
        let hits = block_on(engine.search(&[Input::Kept(&pyramid)], &targets)).unwrap().concat().concat();
        let (atlases, mut levels) = levels(&engine, &[Input::Kept(&pyramid)]);
        Self { model: model.clone(), levels: levels.remove(0), engine, pyramid, atlases, hits }
    }

    pub fn gather(&self, groups: &[Vec<Window>]) -> Vec<Vec<Cell>> {
        block_on(self.engine.gather(groups)).unwrap()
    }

    pub fn cells_of(&self, hits: &[Hit]) -> Vec<Vec<Cell>> {
        self.gather(&hits.iter().map(|hit| hit.windows(&self.model, &self.pyramid)).collect::<Vec<_>>())
    }

    pub fn scorers(&self) -> BTreeMap<(usize, i32), Scorer<'_>> {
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
            assert_eq!(hit.offsets().count(), self.model.components[hit.component].parts.len());
            for (part, offset) in hit.offsets().enumerate() {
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
            Searched::new(&gpu, &tempered(random_star(seed, 3, 0, 14)), &random_image(seed, width, height), vec![everything()])
                .assert_complete_and_exact();
        }
    }

    #[test]
    fn distance_transforms_scores_and_placements_match_the_oracle(seed: u64, width in 24..130u32, height in 24..130u32) {
        let mut model = tempered(random_star(seed, 2, 3, 8));
        model.extra_octave = seed % 2 == 0;
        for gpu in tunings() {
            Searched::new(&gpu, &model, &random_image(seed, width, height), vec![everything()]).assert_complete_and_exact();
        }
    }

    #[test]
    fn spots_give_their_windows_as_the_whole_search_does(seed: u64, width in 60..200u32, height in 60..200u32) {
        let (model, image) = (tempered(random_star(seed, 4, seed as u32 % 4, 8)), random_image(seed, width, height));
        let (rng, chains) = (&mut fastrand::Rng::with_seed(seed), Chains::of(0, model.interval));
        let places = (0..4).flat_map(|component| (0..9).map(move |level| (component, level)));
        let spots = places.filter(|(_, level)| !chains.has(*level, model.interval)).map(|(component, level)| {
            let corner = IVec2::new(rng.i32(-9..12), rng.i32(-9..12));
            Spot { component, level, area: Area::new(corner, corner + IVec2::new(rng.i32(1..20), rng.i32(1..20))) }
        });
        let scope = Scope { spots: spots.collect(), ..Scope::new(0..99, chains) };
        let holds = |hit: &&Hit| {
            let is_at = |spot: &Spot| (spot.component, spot.level) == (hit.component, hit.level);
            let within = |area: Area| hit.position.cmpge(area.min).all() && hit.position.cmplt(area.max).all();
            (hit.level >= 0 && chains.has(hit.level, model.interval)) || scope.spots.iter().any(|spot| is_at(spot) && within(spot.area))
        };
        let by_place = |hit: &Hit| ((hit.component, hit.level, hit.position.to_array()), hit.score);
        let whole = Searched::new(&gpu(), &model, &image, vec![everything()]);
        let wanted: BTreeMap<Place, f32> = whole.hits.iter().filter(holds).map(by_place).collect();
        for gpu in tunings().into_iter().chain([limited(3 << 20)]) {
            let hits = Searched::within(&gpu, &model, &image, scope.clone(), vec![everything()]).hits;
            prop_assert_eq!(hits.len(), wanted.len());
            for (place, score) in hits.iter().map(by_place) {
                prop_assert!(f64::from(wanted[&place] - score).abs() < TOLERANCE, "{:?}", place);
            }
        }
    }

    #[test]
    fn loss_augmented_search_equals_brute_force(seed: u64, x in 0.0..60.0f32, y in 0.0..40.0f32, is_tight: bool) {
        let (model, image) = (random_star(seed, 4, 2, 6), random_image(seed, 120, 90));
        let adjustment = Adjustment {
            offsets: vec![0.5, 1.0, f32::NEG_INFINITY, 0.75],
            frame: BoundingBox::of_image([120, 90]),
            min_visible: 0.31,
            object: BoundingBox::new(x, y, x + 47.3, y + 38.9),
            min_overlap: if is_tight { 0.3 } else { 0.051 },
            overlap_weight: -0.5,
            avoided: vec![
                Avoided { bounding_box: BoundingBox::new(50.2, 30.1, 99.0, 80.0), max_iou: 0.3, max_share: 2.0 },
                Avoided { bounding_box: BoundingBox::new(0.0, 0.0, 30.3, 30.7), max_iou: 0.2, max_share: 0.37 },
            ],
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
                && adjustment.avoided.iter().all(|other| other.admits(&window))
            {
                let gain = adjustment.offsets[component] + adjustment.overlap_weight * overlap;
                values.push(((component, level, [x, y]), score + f64::from(gain)));
            }
        }
        values.sort_by(|a, b| b.1.total_cmp(&a.1));
        let wanted = values.iter().take_while(|(_, value)| *value > values[0].1 - 0.25 + TOLERANCE).count();
        let allowed = values.iter().take_while(|(_, value)| *value > values[0].1 - 0.25 - TOLERANCE).count();
        prop_assert!(wanted > 0 && (wanted..=allowed).contains(&searched.hits.len()));
        for (hit, (_, value)) in searched.hits.iter().zip(&values[..wanted]) {
            prop_assert!(hit.query == 1 && (f64::from(hit.value) - value).abs() < TOLERANCE, "{:?} against {}", hit, value);
        }
    }
}

#[test]
fn a_trained_model_matches_the_oracle_on_a_photo() {
    let photo = crate::data::read_image("assets/sample.jpg").unwrap();
    let car = image::imageops::crop_imm(&photo, 290, 130, 120, 90).to_image();
    let mut model = star(&Model::built_in("street-car").unwrap());
    model.interval = 1;
    for gpu in &tunings()[..2] {
        Searched::new(gpu, &model, &car, vec![everything()]).assert_complete_and_exact();
    }
}

#[test]
fn many_components_and_parts_span_several_chunks_and_sections() {
    for (gpu, model) in [(gpu(), random_star(3, 9, 20, 4)), (tunings()[1].clone(), random_star(4, 150, 4, 2))] {
        Searched::new(&gpu, &model, &random_image(3, 64, 56), vec![everything()]).assert_complete_and_exact();
    }
}

#[test]
fn a_pyramid_in_pieces_gives_every_window_once_and_the_same_score() {
    let (model, image) = (random_star(4, 2, 2, 5), random_image(4, 420, 330));
    let [whole, pieces] = [gpu(), limited(3 << 20)].map(|gpu| Searched::new(&gpu, &model, &image, vec![everything()]));
    assert!(pieces.atlases > 3);
    pieces.assert_complete_and_exact();
    assert!(
        whole
            .hits
            .iter()
            .map(|hit| (hit.score, &hit.placements))
            .eq(pieces.hits.iter().map(|hit| (hit.score, &hit.placements)))
    );
}

#[test]
fn the_strongest_possible_responses_and_rigid_parts_keep_their_scores() {
    let mut model = random_star(8, 2, 2, 6);
    model
        .filters
        .iter_mut()
        .for_each(|filter| filter.cells.as_flattened_mut().iter_mut().for_each(|weight| *weight = weight.abs() / 4.0));
    model.components[0]
        .parts
        .iter_mut()
        .for_each(|part| (part.anchor, part.deformation) = ([0, 0], [1e4, 0.0, 1e4, 0.0]));
    model.padding = [0, 0];
    model.filters.iter_mut().for_each(|filter| {
        *filter = crate::model::Filter::from_fn([6, 6], |x, y| filter.cells[(x + y) % filter.cells.len()])
    });
    // Bars that fill single channels to their limit, at the period of a tile.
    let bars = RgbImage::from_fn(200, 160, |x, y| {
        image::Rgb([if (x / 32 + y / 64) % 2 == 0 { (x % 32 * 8) as u8 } else { 0 }; 3])
    });
    for image in [bars, random_image(8, 200, 160)] {
        Searched::new(&gpu(), &model, &image, vec![everything()]).assert_complete_and_exact();
    }
}

#[test]
fn gathered_cells_are_those_under_the_root_and_the_parts() {
    let searched =
        Searched::new(&limited(2 << 20), &random_star(6, 2, 3, 7), &random_image(6, 99, 77), vec![everything()]);
    let (model, hits) = (&searched.model, &searched.hits);
    let gathered = searched.cells_of(hits);
    assert!(gathered.len() == hits.len() && gathered.concat().len() * 64 > 2 << 20);
    for (hit, cells) in hits.iter().zip(gathered) {
        let root = crate::geometry::Area::new(
            hit.position,
            hit.position + model.size_of(model.components[hit.component].root),
        );
        let parts = hit.part_cells(model).map(|part| (hit.level - model.interval as i32, part));
        let expected = [(hit.level, root)].into_iter().chain(parts).flat_map(|(level, area)| {
            let level = &searched.levels[&level];
            area.positions().map(move |at| oracle::padded_cell(level, at.x, at.y))
        });
        assert!(cells.iter().map(|cell| cell.map(|value| f32::from(value) / FEATURE_STEPS)).eq(expected));
    }
}

use std::collections::BTreeMap;

use image::RgbImage;
use proptest::prelude::*;

use super::search::{Searched, everything};
use super::support::{cases, gpu, random_image, random_star};
use super::tunings;
use crate::dpm::{Hit, Query};

fn by_piece(hits: &[Hit]) -> BTreeMap<usize, Vec<&Hit>> {
    let mut pieces = BTreeMap::<usize, Vec<&Hit>>::new();
    hits.iter().for_each(|hit| pieces.entry(hit.piece).or_default().push(hit));
    pieces
}

proptest! {
    #![proptest_config(cases(4))]

    #[test]
    fn of_too_many_windows_each_piece_keeps_its_best(seed: u64, most in 1000..3000u32, each_component: bool) {
        let (model, image) = (random_star(seed, 4, 2, 6), random_image(seed, 420, 330));
        for gpu in &tunings()[..2] {
            let search = |most| Searched::new(gpu, &model, &image, vec![Query { most, each_component, threshold: -4.0, ..everything() }]).hits;
            let (all, kept) = (search(u32::MAX), search(most));
            prop_assert!(all.len() > most as usize && (most / 2..=most).contains(&(kept.len() as u32)), "{} of {}", kept.len(), all.len());
            for (piece, kept) in by_piece(&kept) {
                prop_assert!(by_piece(&all)[&piece].starts_with(&kept));
            }
        }
    }
}

#[test]
fn an_ample_quota_keeps_the_best_window_at_every_position() {
    let (model, image) = (random_star(3, 12, 2, 6), random_image(3, 300, 220));
    let search = |most, each_component| {
        Searched::new(&gpu(), &model, &image, vec![Query { most, each_component, ..everything() }]).hits
    };
    let best = search(u32::MAX, false);
    let kept = search(4 * best.len() as u32, true);
    assert!((2 * best.len()..=4 * best.len()).contains(&kept.len()), "{} and {}", best.len(), kept.len());
    assert!(best.iter().all(|hit| kept.binary_search_by(|other| other.rank(hit)).is_ok()));
}

#[test]
fn equal_windows_on_a_blank_image_are_thinned_the_same_way_each_time() {
    let (model, image) = (random_star(2, 1, 0, 1), RgbImage::new(900, 700));
    let [first, second] = [0; 2].map(|_| {
        Searched::new(&gpu(), &model, &image, vec![Query { most: 1000, threshold: -3.0, ..everything() }]).hits
    });
    assert!((100..=1000).contains(&first.len()) && first == second, "{} windows", first.len());
}

#[test]
fn a_component_of_another_size_does_not_hide_one_of_the_wanted_size() {
    let mut model = random_star(5, 2, 0, 1);
    model.filters[1] = crate::model::Filter::from_fn([9, 9], |_, _| [0.0; 32]);
    model.components[1].bias = 50.0;
    let query = Query { sizes: [0.0, 20.0], each_component: false, ..everything() };
    let hits = Searched::new(&gpu(), &model, &random_image(5, 200, 160), vec![query]).hits;
    assert!(hits.len() > 500 && hits.iter().all(|hit| hit.component == 0 && hit.cell_pixels <= 20.0));
}

//! J-linkage (Toldo and Fusiello): groups the correspondences between two views that share an affine map.

use fastrand::Rng;

use crate::geometry::{Correspondence, fit_affine};

const HYPOTHESES: usize = 512;
/// A hypothesis is fitted to a pair and to two of its nearest this many.
const NEIGHBOURHOOD: usize = 16;

/// A bit for each hypothesis that a group agrees with.
type Preference = [u64; HYPOTHESES / 64];

/// For each pair, the number of its group.
pub(crate) fn groups(pairs: &[Correspondence], tolerance: f32, rng: &mut Rng) -> Vec<usize> {
    let mut preferences = vec![Preference::default(); pairs.len()];
    for hypothesis in (0..HYPOTHESES).filter(|_| !pairs.is_empty()) {
        let (seed, mut near) = (pairs[rng.usize(..pairs.len())], pairs.to_vec());
        near.sort_by(|a, b| a[0].distance_squared(seed[0]).total_cmp(&b[0].distance_squared(seed[0])));
        let mut sample = rng.choose_multiple(near.into_iter().skip(1).take(NEIGHBOURHOOD), 2);
        sample.push(seed);
        let map = fit_affine(&sample, 1e-3 * tolerance * tolerance);
        for ([from, to], preference) in pairs.iter().zip(&mut preferences) {
            preference[hypothesis / 64] |=
                u64::from(map.transform_point2(*from).distance(*to) < tolerance) << (hypothesis % 64);
        }
    }

    let mut labels: Vec<usize> = (0..pairs.len()).collect();
    let mut open = labels.clone();
    loop {
        let options = open.iter().enumerate().flat_map(|(place, &b)| open[..place].iter().map(move |&a| (a, b)));
        let likeness = options.map(|(a, b)| (jaccard(&preferences[a], &preferences[b]), a, b));
        let Some((_, a, b)) = likeness.filter(|option| option.0 > 0.0).max_by(|x, y| x.0.total_cmp(&y.0)) else {
            return labels;
        };
        preferences[a] = std::array::from_fn(|word| preferences[a][word] & preferences[b][word]);
        labels.iter_mut().filter(|label| **label == b).for_each(|label| *label = a);
        open.retain(|&group| group != b);
    }
}

fn jaccard(a: &Preference, b: &Preference) -> f32 {
    let count = |join: fn(u64, u64) -> u64| a.iter().zip(b).map(|(&a, &b)| join(a, b).count_ones()).sum::<u32>();
    count(|a, b| a & b) as f32 / count(|a, b| a | b).max(1) as f32
}

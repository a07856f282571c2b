//! A mesh's pieces. They get their own tones in renderings, and lines between them.

use std::collections::HashMap;
use std::hash::Hash;

use glam::Vec3;

/// A file's own pieces are trusted if this share of the area lies in pieces of at least `REAL_PIECE` triangles.
const TRUSTED_SHARE: f64 = 0.7;
const REAL_PIECE: usize = 6;

/// Each triangle's piece, numbered in order of appearance. `numbers` has the file's vertex numbers, if it has any.
///
/// Exporters repeat vertices where one material meets another, which outlines a window in a flush surface. Some repeat
/// them for every face, and then only the positions tell what belongs together.
pub(super) fn pieces(triangles: &[[Vec3; 3]], numbers: &[[usize; 3]]) -> Vec<u32> {
    let by_number = connected(numbers.iter().copied());
    let mut sizes = vec![0; by_number.len()];
    by_number.iter().for_each(|&piece| sizes[piece as usize] += 1);
    let in_real_pieces = triangles.iter().zip(&by_number).filter(|&(_, &piece)| sizes[piece as usize] >= REAL_PIECE);
    if in_real_pieces.map(|(triangle, _)| area(triangle)).sum::<f64>()
        > TRUSTED_SHARE * triangles.iter().map(area).sum::<f64>()
    {
        return by_number;
    }
    // Adding 0 makes -0 the same as 0.
    connected(triangles.iter().map(|corners| corners.map(|corner| (corner + 0.0).to_array().map(f32::to_bits))))
}

pub(super) fn area([a, b, c]: &[Vec3; 3]) -> f64 {
    (*b - *a).as_dvec3().cross((*c - *a).as_dvec3()).length() / 2.0
}

/// Triangles that share a corner are of one piece.
fn connected<K: Hash + Eq>(triangles: impl ExactSizeIterator<Item = [K; 3]>) -> Vec<u32> {
    fn root(parents: &mut [usize], mut index: usize) -> usize {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    }
    let (mut parents, mut first_users): (Vec<usize>, _) = ((0..triangles.len()).collect(), HashMap::new());
    for (index, corner) in triangles.enumerate().flat_map(|(index, corners)| corners.map(|corner| (index, corner))) {
        let (a, b) = (root(&mut parents, *first_users.entry(corner).or_insert(index)), root(&mut parents, index));
        parents[a.max(b)] = a.min(b);
    }
    let (mut pieces, mut count) = (Vec::with_capacity(parents.len()), 0);
    for index in 0..parents.len() {
        let first = root(&mut parents, index);
        pieces.push(if first == index { count } else { pieces[first] });
        count += u32::from(first == index);
    }
    pieces
}

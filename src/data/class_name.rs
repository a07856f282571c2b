//! When two spellings name one class.

use unicode_normalization::UnicodeNormalization;

/// Whether the names differ at most in their Unicode form, in spaces around them and in the case of words, as `Car`
/// and `car` do. A letter that stands alone keeps its case, so `K` and `k` are two classes.
pub fn same_class(a: &str, b: &str) -> bool {
    let plainly_differ = a.is_ascii() && b.is_ascii() && !a.trim().eq_ignore_ascii_case(b.trim());
    a == b || (!plainly_differ && key(a) == key(b))
}

/// What all spellings of a class share.
pub(super) fn key(name: &str) -> String {
    let letters: Vec<char> = name.trim().nfc().collect();
    let runs = letters.chunk_by(|a, b| a.is_alphabetic() && b.is_alphabetic());
    runs.map(|run| if run.len() > 1 { String::from_iter(run).to_lowercase() } else { String::from_iter(run) }).collect()
}

/// Whether two classes differ only in what separates their words, as `traffic light` and `traffic_light` do.
pub(super) fn may_be_misspelt(a: &str, b: &str) -> bool {
    let joined = |name: &str| {
        let letters: Vec<char> = key(&name.nfkc().collect::<String>()).trim_end_matches('.').chars().collect();
        // A sign at the end, or a mark between digits, has a meaning: `A-`, `M2.5`.
        let separates = |at: usize| {
            let around = at.checked_sub(1).map(|before| letters[before]).zip(letters.get(at + 1).copied());
            " _-.".contains(letters[at]) && around.is_some_and(|(a, b)| !(a.is_numeric() && b.is_numeric()))
        };
        (0..letters.len()).filter(|&at| !separates(at)).map(|at| letters[at]).collect::<String>()
    };
    !same_class(a, b) && joined(a) == joined(b)
}

//! When two spellings name one class.

use unicode_normalization::UnicodeNormalization;

/// The zero-width space and the byte-order mark, which come with pasted and joined text.
const INVISIBLE: [char; 2] = ['\u{200b}', '\u{feff}'];

/// Whether the names differ at most in their Unicode form, in spaces around them and in the case of words, as `Car`
/// and `car` do. A letter that stands alone keeps its case, so `K` and `k` are two classes.
pub fn same_class(a: &str, b: &str) -> bool {
    let plainly_differ = a.is_ascii() && b.is_ascii() && !trimmed(a).eq_ignore_ascii_case(trimmed(b));
    a == b || (!plainly_differ && key(a) == key(b))
}

/// What all spellings of a class share.
pub(super) fn key(name: &str) -> String {
    let letters: Vec<char> = tidied(name).chars().collect();
    let runs = letters.chunk_by(|a, b| a.is_alphabetic() && b.is_alphabetic());
    runs.map(|run| if run.len() > 1 { String::from_iter(run).to_lowercase() } else { String::from_iter(run) }).collect()
}

fn trimmed(name: &str) -> &str {
    name.trim_matches(|letter: char| letter.is_whitespace() || letter.is_control() || INVISIBLE.contains(&letter))
}

/// A name as labels keep it: without what cannot be seen around it, and with accents as single characters.
pub(super) fn tidied(name: &str) -> String {
    trimmed(name).nfc().collect()
}

/// Whether two classes differ only in punctuation, as `traffic light` and `traffic_light` do.
pub(super) fn may_be_misspelt(a: &str, b: &str) -> bool {
    let joined = |name: &str| {
        let letters: Vec<char> = key(&name.nfkc().collect::<String>()).chars().collect();
        // A sign at either end, or a mark between digits, has a meaning: `A-`, `C++`, `M2.5`.
        let is_punctuation = |at: usize| match at.checked_sub(1).map(|before| letters[before]).zip(letters.get(at + 1))
        {
            _ if !" _-.,;:'\"/\t".contains(letters[at]) => false,
            Some((before, after)) => !(before.is_numeric() && after.is_numeric()),
            None => letters[at] != '-',
        };
        (0..letters.len()).filter(|&at| !is_punctuation(at)).map(|at| letters[at]).collect::<String>()
    };
    !same_class(a, b) && !joined(a).is_empty() && joined(a) == joined(b)
}

//! Characters as a reader counts them.

use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

/// The grapheme clusters of Unicode 15.0, which OpenTofu uses.
pub(crate) fn split(text: &str) -> impl Iterator<Item = &str> {
    text.graphemes(true).flat_map(|mut cluster| {
        std::iter::from_fn(move || {
            let first;
            (first, cluster) =
                cluster.split_at(conjunct_boundary(cluster).unwrap_or(cluster.len()));
            (!first.is_empty()).then_some(first)
        })
    })
}

/// Where the second consonant of an Indic conjunct starts. Later versions of Unicode join the two.
fn conjunct_boundary(cluster: &str) -> Option<usize> {
    let is_consonant = |c: char| {
        matches!(c, '\u{900}'..='\u{1fff}' | '\u{a800}'..='\u{abff}' | '\u{10a00}'..='\u{11fff}')
            && !matches!(c, '\u{e33}' | '\u{eb3}')
            && c.is_alphabetic()
            && !is_combining_mark(c)
    };
    let joins = |c: char| c == '\u{200d}' || is_combining_mark(c);
    let mut pairs = cluster.chars().zip(cluster.char_indices().skip(1));
    pairs.find(|(before, (_, c))| joins(*before) && is_consonant(*c)).map(|(_, (at, _))| at)
}

fn is_one_byte_each(text: &str) -> bool {
    text.is_ascii() && !text.contains('\r')
}

pub(crate) fn count(text: &str) -> usize {
    if is_one_byte_each(text) { text.len() } else { split(text).count() }
}

/// The first `count` characters, or all if there are fewer, and the rest.
pub(crate) fn split_at(text: &str, count: usize) -> (&str, &str) {
    text.split_at(if is_one_byte_each(text) {
        count.min(text.len())
    } else {
        split(text).take(count).map(str::len).sum()
    })
}

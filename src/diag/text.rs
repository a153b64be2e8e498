//! Small helpers for the text of messages.

use std::borrow::Cow;

/// The text with its control characters written as escapes, so that it cannot drive a terminal.
/// Line feeds and tabs are kept.
pub fn printable(text: &str) -> Cow<'_, str> {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_unsafe = |c: char| (c.is_control() && c != '\n' && c != '\t') || reorders(c);
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { safe.push_str(&format!("\\u{:04x}", u32::from(c))) } else { safe.push(c) }
    }
    Cow::Owned(safe)
}

/// A suggestion costs a pass over all the candidates, so of many errors only the first get one.
pub(crate) const MOST_SUGGESTIONS: usize = 20;

/// A sentence, with a leading space, that suggests the closest candidate; empty if none is close.
pub(crate) fn did_you_mean<'a>(
    given: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> String {
    let allowed = (given.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| *candidate != given && candidate.len().abs_diff(given.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(given, candidate), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map_or_else(String::new, |(_, closest)| format!(" Did you mean \"{closest}\"?"))
}

/// The text with a placeholder for each stretch that secrets cover, however they overlap.
pub(super) fn hide(text: &str, secrets: &[&str]) -> String {
    let found = secrets.iter().flat_map(|secret| text.match_indices(secret));
    let mut stretches: Vec<(usize, usize)> =
        found.map(|(at, secret)| (at, at + secret.len())).collect();
    stretches.sort_unstable();
    let mut shown = String::new();
    let mut hidden_to = 0;
    for (start, end) in stretches {
        if start >= hidden_to {
            shown.extend([&text[hidden_to..start], "(sensitive value)"]);
        }
        hidden_to = hidden_to.max(end);
    }
    shown + &text[hidden_to..]
}

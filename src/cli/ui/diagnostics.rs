//! Errors and warnings for people, with repeats folded.

use super::advice::advised;
use super::{Color, Stream, Ui};
use indexmap::IndexMap;
use opgraph::diag::{Diagnostic, Severity, printable};

/// The text for standard error. Warnings come first, so that errors are what stays in sight.
pub fn text(diagnostics: &[Diagnostic], ui: &Ui) -> String {
    let folds_warnings = ui.flags.consolidate_warnings.unwrap_or(true);
    let mut text = String::new();
    for (warning, repeats) in groups(diagnostics, Severity::Warning, folds_warnings) {
        let shown =
            if ui.flags.compact_warnings { compact(warning) } else { advised(warning).to_string() };
        push(&mut text, &shown, repeats, Color::Yellow, ui);
    }
    for (error, repeats) in groups(diagnostics, Severity::Error, ui.flags.consolidate_errors) {
        push(&mut text, &advised(error).to_string(), repeats, Color::Red, ui);
    }
    text
}

/// The first of each group, and how many more there are. A diagnostic with no place in the source, such
/// as that of a pending create, has its particulars in its detail and so is never folded into another.
fn groups(
    diagnostics: &[Diagnostic],
    severity: Severity,
    folds: bool,
) -> Vec<(&Diagnostic, usize)> {
    let mut groups = IndexMap::new();
    for (index, diagnostic) in
        diagnostics.iter().enumerate().filter(|(_, d)| d.severity() == severity)
    {
        let alone = (!folds || diagnostic.location().is_none()).then_some(index);
        groups
            .entry((diagnostic.summary(), alone))
            .and_modify(|(_, more)| *more += 1)
            .or_insert((diagnostic, 0));
    }
    groups.into_values().collect()
}

fn compact(warning: &Diagnostic) -> String {
    let place = warning.location().map(|place| format!("{}:{}", place.file, place.line));
    let about = place.as_deref().or(warning.subject()).map(|about| format!(" ({about})"));
    printable(&format!("Warning: {}{}", warning.summary(), about.unwrap_or_default())).into_owned()
}

fn push(text: &mut String, shown: &str, repeats: usize, color: Color, ui: &Ui) {
    let (headline, rest) = shown.split_at(shown.find('\n').unwrap_or(shown.len()));
    text.extend(["\n", &ui.paint(Stream::Err, color, headline), rest, "\n"]);
    if repeats > 0 {
        *text += &format!("  (and {repeats} more like this)\n");
    }
}

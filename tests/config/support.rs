//! Configurations and their diagnostics, written briefly.

use opgraph::Config;
use opgraph::diag::{Diagnostic, Diagnostics};

/// One line for each error or warning.
pub fn outcome(result: Result<Config, Diagnostics>) -> String {
    let line = |found: &Diagnostic| {
        let place = found
            .location()
            .map_or(String::new(), |place| format!("{}:{} ", place.file, place.line));
        format!("{place}{:?}: {}. {}\n", found.severity(), found.summary(), found.detail())
    };
    result
        .map_or_else(|errors| errors, |config| config.warnings().clone())
        .iter()
        .map(line)
        .collect()
}

/// A semicolon stands for a line break.
pub fn lines(text: &str) -> String {
    text.replace(';', "\n")
}

//! Spacing that OpenTofu accepts although YAML 1.2 does not, such as JSON pasted in with no indentation.
//! Each repair adds only spaces that mean nothing.

use saphyr_parser::ScanError;

/// Each repair means reading the text again. This bounds the bytes that are read in all.
pub(super) const MOST_REREAD: usize = 32 << 20;

/// The text with the cause of this error mended, if it is one of those.
pub(super) fn repaired(text: &str, error: &ScanError) -> Option<String> {
    let lines = text.split_inclusive('\n').take(error.marker().line().checked_sub(1)?);
    let line_start: usize = lines.map(str::len).sum();
    let (column, _) = text[line_start..].char_indices().nth(error.marker().col())?;
    let (before, after) = text.split_at(line_start + column);
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '-', '?', ':']).len();
    let deepest = || before.lines().map(indent).max().unwrap_or(0);
    let line_break = || format!("\n{}", " ".repeat(deepest() + 1));
    match error.info() {
        "invalid indentation in quoted scalar" => {
            let (quoted, rest) = after.split_at(closing_quote(after)?);
            let line_break = line_break();
            let fits = quoted.matches('\n').count().saturating_mul(line_break.len()) <= MOST_REREAD;
            fits.then(|| [before, &quoted.replace('\n', &line_break), rest].concat())
        }
        "invalid indentation" | "invalid indentation in flow construct" => Some(
            [text[..line_start].strip_suffix('\n')?, &line_break(), &text[line_start..]].concat(),
        ),
        "comments must be separated from other tokens by whitespace" => {
            Some([before, " ", after].concat())
        }
        _ => None,
    }
}

/// Where the quoted scalar at the start of the text ends.
fn closing_quote(text: &str) -> Option<usize> {
    let mut chars = text.char_indices().peekable();
    let (_, quote) = chars.next()?;
    loop {
        match (quote, chars.next()?) {
            ('"', (_, '\\')) => drop(chars.next()),
            ('\'', (_, '\'')) if chars.next_if(|(_, c)| *c == '\'').is_some() => {}
            (_, (at, c)) if c == quote => return Some(at),
            _ => {}
        }
    }
}

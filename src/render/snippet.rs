//! The source around a diagnostic, for a program that shows it in its own way.

use crate::config::syntax::parse_body;
use crate::diag::{Diagnostic, Outline, Source};
use crate::limits::Limits;
use std::ops::Range;
use std::sync::Arc;

/// The most bytes that are quoted before, inside and after the place at fault. A whole file can be one line.
const QUOTED_BYTES: usize = 2000;

/// The lines of source that a diagnostic is about. They are not escaped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Snippet {
    /// The header of the top-level block that holds them, such as `resource "aws_vpc" "main"`. There is none
    /// in a JSON file, or in one with a syntax error.
    pub context: Option<String>,
    /// The lines, with no final line break. Very long text is cut.
    pub code: String,
    /// The number of the first of them, from 1.
    pub start_line: usize,
    /// The bytes of `code` that are at fault.
    pub highlight: Range<usize>,
}

impl Diagnostic {
    /// The source at its place. There is none for a file that may hold secrets, such as one of variables.
    pub fn snippet(&self) -> Option<Snippet> {
        let span = self.span().filter(|span| span.source().quotable)?;
        let source = span.source();
        let text = span.source().text.as_str();
        let start = text.floor_char_boundary(span.range().start);
        let end = text.floor_char_boundary(span.range().end.clamp(start, start + QUOTED_BYTES));
        let (start_line, line_start) = source.line_at(start);
        let from = text.ceil_char_boundary(line_start.max(start.saturating_sub(QUOTED_BYTES)));
        let marked = text[start..end].trim_end_matches(['\r', '\n']);
        let after = &text[start + marked.len()..text.floor_char_boundary(end + QUOTED_BYTES)];
        Some(Snippet {
            context: context(source, start),
            code: [&text[from..start], marked, after.lines().next().unwrap_or_default()].concat(),
            start_line,
            highlight: start - from..start - from + marked.len(),
        })
    }
}

/// As in OpenTofu, a place that begins with a block's header is not inside that block.
fn context(source: &Arc<Source>, offset: usize) -> Option<String> {
    let outline = source.outline.get_or_init(|| outline(source));
    let (start, header) =
        outline[..outline.partition_point(|(start, _)| *start <= offset)].last()?;
    if *start < offset { header.clone() } else { None }
}

fn outline(source: &Arc<Source>) -> Outline {
    let Ok(body) = parse_body(source, &Limits::default()) else { return Outline::new() };
    let blocks = body.blocks.iter().map(|block| {
        let labels: String = block.labels.iter().map(|label| format!(" {label:?}")).collect();
        (block.body.span.range().start, Some(format!("{}{labels}", block.kind)))
    });
    let arguments = body.arguments.iter().map(|argument| (argument.name_span.range().start, None));
    let mut outline: Outline = blocks.chain(arguments).collect();
    outline.sort();
    outline
}

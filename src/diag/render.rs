//! Diagnostics as text.

use super::{Diagnostic, Diagnostics, Severity, Span, printable};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::fmt;

/// The most bytes of a long line that are quoted before, inside and after the place at fault.
const QUOTED_BYTES: usize = 100;

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity() {
            Severity::Error => "Error",
            Severity::Warning => "Warning",
        };
        write!(f, "{severity}: {}", one_line(self.summary()))?;
        if let Some(span) = self.span() {
            let place = span.location();
            write!(f, "\n --> {}:{}:{}", one_line(&place.file), place.line, place.column)?;
            if span.source().quotable {
                write!(f, "\n{}", quote(span))?;
            }
        }
        if let Some(subject) = self.subject() {
            write!(f, "\n  with {}", one_line(subject))?;
        }
        for line in self.detail().lines() {
            let indent = if line.is_empty() { "" } else { "  " };
            write!(f, "\n{indent}{}", printable(line))?;
        }
        Ok(())
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.iter().enumerate() {
            write!(f, "{}{diagnostic}", if index == 0 { "" } else { "\n\n" })?;
        }
        Ok(())
    }
}

fn one_line(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

/// The line on which a span starts, with the span underlined.
fn quote(span: &Span) -> String {
    let text = span.source().text.as_str();
    let start = text.floor_char_boundary(span.range().start);
    let (line, line_start) = span.source().line_at(start);
    let from = text.ceil_char_boundary(line_start.max(start.saturating_sub(QUOTED_BYTES)));
    let window = &text[start..text.floor_char_boundary(start + 2 * QUOTED_BYTES)];
    let rest = window.lines().next().unwrap_or_default();
    let is_cut = rest.len() == window.len() && start + window.len() < text.len();
    let (marked, after) = rest.split_at(rest.floor_char_boundary(span.range().len()));

    let mut shown = String::from(if from > line_start { "..." } else { "" });
    shown += &printable(text[from..start].trim_start_matches('\u{feff}').trim_end_matches('\r'));
    let mark_start = shown.len();
    shown += &printable(marked);
    let mark = AnnotationKind::Primary.span(mark_start..shown.len());
    shown += &printable(after);
    shown += if is_cut { "...\n" } else { "\n" };

    let snippet = Snippet::source(&shown).line_start(line).annotation(mark);
    Renderer::plain()
        .term_width(usize::from(u16::MAX))
        .render(&[Group::with_level(Level::ERROR).element(snippet)])
}

//! Values as one line of text.

use super::{Marks, Value, View};
use std::fmt::{self, Write};

pub(super) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}

/// A string in quotes, with escapes for whatever could drive a terminal or be taken for a template.
pub(crate) fn write_quoted(text: &str, out: &mut impl Write) -> fmt::Result {
    out.write_char('"')?;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' | '\\' => write!(out, "\\{c}")?,
            '\n' => out.write_str("\\n")?,
            '\r' => out.write_str("\\r")?,
            '\t' => out.write_str("\\t")?,
            '$' | '%' if chars.peek() == Some(&'{') => write!(out, "{c}{c}")?,
            _ if c.is_control()
                || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') =>
            {
                write!(out, "\\u{:04x}", u32::from(c))?;
            }
            _ => out.write_char(c)?,
        }
    }
    out.write_char('"')
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.view() {
            _ if self.marks.has(Marks::SENSITIVE) => f.write_str("(sensitive value)"),
            _ if self.marks.has(Marks::EPHEMERAL) => f.write_str("(ephemeral value)"),
            View::Null => f.write_str("null"),
            View::Unknown => f.write_str("(known after apply)"),
            View::Bool(flag) => write!(f, "{flag}"),
            View::Number(number) => write!(f, "{number}"),
            View::String(text) => write_quoted(text, f),
            View::List(elements) | View::Set(elements) | View::Tuple(elements) => {
                f.write_str("[")?;
                for (position, element) in elements.iter().enumerate() {
                    f.write_str(if position == 0 { "" } else { ", " })?;
                    fmt::Display::fmt(element, f)?;
                }
                f.write_str("]")
            }
            View::Map(entries) | View::Object(entries) => {
                f.write_str("{")?;
                for (position, (key, value)) in entries.iter().enumerate() {
                    f.write_str(if position == 0 { " " } else { ", " })?;
                    if is_identifier(key) { f.write_str(key) } else { write_quoted(key, f) }?;
                    f.write_str(" = ")?;
                    fmt::Display::fmt(value, f)?;
                }
                f.write_str(if entries.is_empty() { "}" } else { " }" })
            }
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

//! Values and types as JSON. Numbers stay exact, and every decoder bounds its depth.

mod plain;
mod reader;
mod stored;
mod typed;
mod types;

use std::fmt::Write;

/// A JSON string, escaped as Go's encoder does it so that state files match OpenTofu's byte for byte.
pub(crate) fn write_json_string(text: &str, out: &mut String) {
    let is_special = |c: char| {
        matches!(c, '\0'..='\x1f' | '"' | '\\' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}')
    };
    out.push('"');
    let mut written = 0;
    for (at, c) in text.char_indices().filter(|(_, c)| is_special(*c)) {
        out.push_str(&text[written..at]);
        written = at + c.len_utf8();
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            _ => _ = write!(out, "\\u{:04x}", u32::from(c)),
        }
    }
    out.push_str(&text[written..]);
    out.push('"');
}

/// The comma before an item that is not the first, and the item's key if it has one.
fn begin_item(position: usize, key: Option<&str>, out: &mut String) {
    if position > 0 {
        out.push(',');
    }
    if let Some(key) = key {
        write_json_string(key, out);
        out.push(':');
    }
}

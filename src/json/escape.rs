//! Strings in JSON.

use std::fmt::Write;

/// Which characters are written as escapes, beyond those that must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Escaping {
    /// Those that matter to HTML, byte for byte as Go's encoder does it. Stored values and `jsonencode`
    /// need that to match OpenTofu's, and the text is safe inside a `script` element.
    Go,
    /// Those that could drive a terminal, or break or reorder a line.
    Printable,
}

impl Escaping {
    fn escapes(self, c: char) -> bool {
        match c {
            '\0'..='\x1f' | '"' | '\\' | '\u{2028}' | '\u{2029}' => true,
            '<' | '>' | '&' => self == Self::Go,
            '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                self == Self::Printable
            }
            _ => false,
        }
    }
}

/// Appends the text between double quotes.
pub(crate) fn write_string(text: &str, escaping: Escaping, out: &mut String) {
    out.push('"');
    // Most text has nothing but such bytes, which are much quicker to check than characters.
    let is_plain = |byte: u8| matches!(byte, b' ' | b'!' | b'#'..=b'%' | b'\''..=b';' | b'?'..=b'[' | b']'..=b'~');
    if text.bytes().all(is_plain) {
        out.push_str(text);
        return out.push('"');
    }
    let mut written = 0;
    for (at, c) in text.char_indices() {
        if !escaping.escapes(c) {
            continue;
        }
        out.push_str(&text[written..at]);
        written = at + c.len_utf8();
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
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

//! `encode_expr` and `encode_tfvars`. Their results end up in states, so the layout is OpenTofu's to the byte.

use crate::diag::{Code, Diagnostic};
use crate::value::{Entries, Value, View};
use unicode_segmentation::UnicodeSegmentation;

pub(super) fn expression(value: &Value) -> Result<String, Diagnostic> {
    let mut text = Text::default();
    text.value(value)?;
    Ok(text.lay_out())
}

pub(super) fn tfvars(value: &Value) -> Result<String, Diagnostic> {
    let View::Object(variables) = value.view() else {
        return Err(
            Code::Provider.error(format!("encode_tfvars needs an object, not {}", value.ty()))
        );
    };
    if !variables.iter().all(|(name, _)| is_identifier(name)) {
        return Err(Code::Provider
            .error("encode_tfvars needs an object whose keys are all valid variable names"));
    }
    let mut text = Text::default();
    text.entries(variables)?;
    Ok(text.lay_out())
}

#[derive(Default)]
struct Text {
    finished: Vec<Line>,
    current: Line,
}

#[derive(Default)]
struct Line {
    key: Option<String>,
    rest: String,
    /// Brackets opened, less brackets closed.
    opens: isize,
}

impl Text {
    fn value(&mut self, value: &Value) -> Result<(), Diagnostic> {
        match value.view() {
            View::Unknown => {
                return Err(Code::Provider.error("A value that is not yet known cannot be encoded"));
            }
            View::Null => self.write("null", 0),
            View::Bool(truth) => self.write(&truth.to_string(), 0),
            View::Number(number) => self.write(&number.to_string(), 0),
            View::String(text) => self.write(&quoted(text), 0),
            View::List(elements) | View::Set(elements) | View::Tuple(elements) => {
                self.write("[", 1);
                for (position, element) in elements.iter().enumerate() {
                    self.write(if position == 0 { "" } else { ", " }, 0);
                    self.value(element)?;
                }
                self.write("]", -1);
            }
            View::Map(entries) | View::Object(entries) => {
                self.write("{", 1);
                if !entries.is_empty() {
                    self.end_line();
                }
                self.entries(entries)?;
                self.write("}", -1);
            }
        }
        Ok(())
    }

    fn entries(&mut self, entries: Entries) -> Result<(), Diagnostic> {
        for (key, value) in entries.iter() {
            self.current.key = Some(if is_identifier(key) { key.into() } else { quoted(key) });
            self.value(value)?;
            self.end_line();
        }
        Ok(())
    }

    fn write(&mut self, text: &str, opens: isize) {
        self.current.rest.push_str(text);
        self.current.opens += opens;
    }

    fn end_line(&mut self) {
        self.finished.push(std::mem::take(&mut self.current));
    }

    /// Indents the lines, and aligns the equals signs in each run of one-line entries.
    fn lay_out(mut self) -> String {
        self.end_line();
        let is_whole_entry = |line: &Line| line.key.is_some() && line.opens == 0;
        let width = |line: &Line| line.key.as_ref().map_or(0, |key| key.graphemes(true).count());
        let mut out = String::new();
        let mut levels = Vec::new();
        for run in self.finished.chunk_by(|one, next| is_whole_entry(one) && is_whole_entry(next)) {
            let widest = run.iter().map(width).max().unwrap_or(0);
            for line in run {
                out += &"  ".repeat(indentation(&mut levels, line.opens));
                if let Some(key) = &line.key {
                    out.extend([key, &" ".repeat(widest - width(line)), " = "]);
                }
                out.extend([&line.rest, "\n"]);
            }
        }
        out.pop();
        out
    }
}

/// A line adds one level however many brackets it opens; `levels` holds how many each still has open.
fn indentation(levels: &mut Vec<isize>, opens: isize) -> usize {
    if opens > 0 {
        levels.push(opens);
        return levels.len() - 1;
    }
    let mut closing = -opens;
    while closing > 0
        && let Some(open) = levels.pop()
    {
        if open > closing {
            levels.push(open - closing);
        }
        closing -= open;
    }
    levels.len()
}

fn is_identifier(text: &str) -> bool {
    let mut characters = text.chars();
    characters.next().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first))
        && characters.all(|next| next == '-' || unicode_ident::is_xid_continue(next))
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for character in text.replace("${", "$${").replace("%{", "%%{").chars() {
        match character {
            '\n' | '\r' | '\t' | '"' | '\\' => out.extend(character.escape_default()),
            _ if is_printable(character) => out.push(character),
            ..='\u{ffff}' => out += &format!("\\u{:04x}", u32::from(character)),
            _ => out += &format!("\\U{:08x}", u32::from(character)),
        }
    }
    out + "\""
}

fn is_printable(character: char) -> bool {
    if character.is_ascii() {
        !character.is_ascii_control()
    } else {
        format!("a{character}").escape_debug().count() == 2
    }
}

//! One value, spelled so that its type shows.

use super::printer::line_text;
use crate::render::sink::Sink;
use crate::value::{Entries, Marks, Type, Value, View};

/// A value as `output` prints it, over several lines and with no final line feed. Control characters are
/// escaped, and what is sensitive is hidden.
pub fn value_text(value: &Value) -> String {
    let mut sink = Sink::in_memory();
    write_value(&mut sink, value, 0);
    sink.text
}

/// As [`value_text`], but what is sensitive is shown.
pub fn revealed_value_text(value: &Value) -> String {
    value_text(&value.without_deep(Marks::SENSITIVE))
}

fn write_value(sink: &mut Sink<'_>, value: &Value, indent: usize) {
    match value.view() {
        _ if value.marks().has(Marks::SENSITIVE) => sink.put("(sensitive value)"),
        _ if value.marks().has(Marks::EPHEMERAL) => sink.put("(ephemeral value)"),
        View::Unknown => sink.put("(known after apply)"),
        View::Null => write_null(sink, &value.ty()),
        View::Bool(value) => sink.show(value),
        View::Number(number) => sink.show(number),
        View::String(text) if text.contains('\n') => write_heredoc(sink, text, indent),
        View::String(text) => sink.quoted(text),
        View::Tuple(elements) => write_elements(sink, ["[", "]"], elements, indent),
        View::List(elements) => write_elements(sink, ["tolist([", "])"], elements, indent),
        View::Set(elements) => write_elements(sink, ["toset([", "])"], elements, indent),
        View::Object(entries) => write_entries(sink, ["{", "}"], entries, indent),
        View::Map(entries) => write_entries(sink, ["tomap({", "})"], entries, indent),
    }
}

fn write_null(sink: &mut Sink<'_>, ty: &Type) {
    match ty {
        Type::Dynamic => sink.put("null"),
        Type::Bool | Type::Number | Type::String => sink.show(format_args!("to{ty}(null)")),
        Type::List(element) => sink.show(format_args!("tolist(null) /* of {element} */")),
        Type::Set(element) => sink.show(format_args!("toset(null) /* of {element} */")),
        Type::Map(element) => sink.show(format_args!("tomap(null) /* of {element} */")),
        Type::Tuple(_) | Type::Object(_) => sink.show(format_args!("null /* {ty} */")),
    }
}

fn write_heredoc(sink: &mut Sink<'_>, text: &str, indent: usize) {
    // The delimiter is longer than any line that could be taken for it.
    let lookalikes = text.lines().filter_map(|line| line.trim().strip_prefix("EOT"));
    let padding = lookalikes
        .filter(|rest| rest.bytes().all(|byte| byte == b'_'))
        .map(|rest| rest.len() + 1)
        .max();
    let delimiter = format!("EOT{}", "_".repeat(padding.unwrap_or(0)));
    sink.put(if indent > 0 { "<<-" } else { "<<" });
    sink.put(&delimiter);
    for line in text.split('\n').chain([&*delimiter]) {
        write_new_line(sink, indent);
        sink.put(&line_text(line));
    }
}

fn write_elements(
    sink: &mut Sink<'_>,
    [open, close]: [&str; 2],
    elements: &[Value],
    indent: usize,
) {
    sink.put(open);
    for element in elements {
        write_new_line(sink, indent + 2);
        write_value(sink, element, indent + 2);
        sink.put(",");
    }
    if !elements.is_empty() {
        write_new_line(sink, indent);
    }
    sink.put(close);
}

fn write_entries(
    sink: &mut Sink<'_>,
    [open, close]: [&str; 2],
    entries: Entries<'_>,
    indent: usize,
) {
    sink.put(open);
    for (key, entry) in entries.iter() {
        write_new_line(sink, indent + 2);
        sink.quoted(key);
        sink.put(" = ");
        write_value(sink, entry, indent + 2);
    }
    if !entries.is_empty() {
        write_new_line(sink, indent);
    }
    sink.put(close);
}

pub(super) fn write_new_line(sink: &mut Sink<'_>, indent: usize) {
    sink.put("\n");
    sink.spaces(indent);
}

//! One value, spelled so that its type shows.

use super::printer::line_text;
use crate::render::sink::Sink;
use crate::value::{Entries, Marks, Type, Value, View};

/// A value as `output` prints it, over several lines and with no final line feed. Control characters are
/// escaped, and what is sensitive is hidden.
pub fn value_text(value: &Value) -> String {
    let mut sink = Sink::in_memory();
    sink.value(value, 0);
    sink.text
}

/// As [`value_text`], but what is sensitive is shown.
pub fn revealed_value_text(value: &Value) -> String {
    value_text(&value.without_deep(Marks::SENSITIVE))
}

impl Sink<'_> {
    fn value(&mut self, value: &Value, indent: usize) {
        match value.view() {
            _ if value.marks().has(Marks::SENSITIVE) => self.put("(sensitive value)"),
            _ if value.marks().has(Marks::EPHEMERAL) => self.put("(ephemeral value)"),
            View::Unknown => self.put("(known after apply)"),
            View::Null => self.null(&value.ty()),
            View::Bool(value) => self.show(value),
            View::Number(number) => self.show(number),
            View::String(text) if text.contains('\n') => self.heredoc(text, indent),
            View::String(text) => self.quoted(text),
            View::Tuple(elements) => self.elements(["[", "]"], elements, indent),
            View::List(elements) => self.elements(["tolist([", "])"], elements, indent),
            View::Set(elements) => self.elements(["toset([", "])"], elements, indent),
            View::Object(entries) => self.entries(["{", "}"], entries, indent),
            View::Map(entries) => self.entries(["tomap({", "})"], entries, indent),
        }
    }

    fn null(&mut self, ty: &Type) {
        match ty {
            Type::Dynamic => self.put("null"),
            Type::Bool | Type::Number | Type::String => self.show(format_args!("to{ty}(null)")),
            Type::List(element) => self.show(format_args!("tolist(null) /* of {element} */")),
            Type::Set(element) => self.show(format_args!("toset(null) /* of {element} */")),
            Type::Map(element) => self.show(format_args!("tomap(null) /* of {element} */")),
            Type::Tuple(_) | Type::Object(_) => self.show(format_args!("null /* {ty} */")),
        }
    }

    fn heredoc(&mut self, text: &str, indent: usize) {
        // The delimiter is longer than any line that could be taken for it.
        let lookalikes = text.lines().filter_map(|line| line.trim().strip_prefix("EOT"));
        let padding = lookalikes
            .filter(|rest| rest.bytes().all(|byte| byte == b'_'))
            .map(|rest| rest.len() + 1)
            .max();
        let delimiter = format!("EOT{}", "_".repeat(padding.unwrap_or(0)));
        self.put(if indent > 0 { "<<-" } else { "<<" });
        self.put(&delimiter);
        for line in text.split('\n').chain([&*delimiter]) {
            self.new_line(indent);
            self.put(&line_text(line));
        }
    }

    fn elements(&mut self, [open, close]: [&str; 2], elements: &[Value], indent: usize) {
        self.put(open);
        for element in elements {
            self.new_line(indent + 2);
            self.value(element, indent + 2);
            self.put(",");
        }
        if !elements.is_empty() {
            self.new_line(indent);
        }
        self.put(close);
    }

    fn entries(&mut self, [open, close]: [&str; 2], entries: Entries<'_>, indent: usize) {
        self.put(open);
        for (key, entry) in entries.iter() {
            self.new_line(indent + 2);
            self.quoted(key);
            self.put(" = ");
            self.value(entry, indent + 2);
        }
        if !entries.is_empty() {
            self.new_line(indent);
        }
        self.put(close);
    }

    fn new_line(&mut self, indent: usize) {
        self.put("\n");
        self.spaces(indent);
    }
}

//! The order of a set's elements, which `for`, `tolist` and state files all show.

use super::container::Shape;
use super::{Marks, Type, Value, View};
use std::cmp::Ordering;
use std::fmt::Write;
use std::sync::Arc;

pub(super) fn build(element: Arc<Type>, mut values: Vec<Value>) -> Value {
    let mut marks = Marks::NONE;
    for value in values.iter_mut().filter(|value| !value.deep_marks().is_empty()) {
        marks |= value.deep_marks();
        *value = value.unmarked();
    }
    if element.is_primitive() {
        values.sort_by(compare_primitives);
    } else if values.len() > 1 {
        values = sorted_structures(values);
    }
    // Elements with unknown parts may yet turn out to differ.
    values.dedup_by(|left, right| left.is_wholly_known() && left == right);
    Shape::Set(element).holding(values).marked(marks)
}

fn rank(value: &Value) -> u8 {
    match value.view() {
        View::Null => 2,
        View::Unknown => 1,
        _ => 0,
    }
}

fn compare_primitives(left: &Value, right: &Value) -> Ordering {
    let key =
        |value| (rank(value), Value::as_str(value), Value::as_number(value), Value::as_bool(value));
    key(left).cmp(&key(right))
}

fn sorted_structures(values: Vec<Value>) -> Vec<Value> {
    let with_key = |value: Value| {
        let mut key = String::new();
        write_key(&value, &mut key);
        ((rank(&value), key), value)
    };
    let mut keyed: Vec<_> = values.into_iter().map(with_key).collect();
    keyed.sort_by(|left, right| left.0.cmp(&right.0));
    // Keys hold only ten digits of a number, so different values can tie.
    for ties in keyed.chunk_by_mut(|left, right| left.0 == right.0).filter(|ties| ties.len() > 1) {
        ties.sort_by_cached_key(|(_, value)| value.to_json_string());
    }
    keyed.into_iter().map(|(_, value)| value).collect()
}

/// The text by which OpenTofu sorts elements that are not primitive.
fn write_key(value: &Value, out: &mut String) {
    let (open, close) = match value.view() {
        View::Unknown => return out.push('?'),
        View::Null => return out.push('~'),
        View::Bool(flag) => return out.push(if flag { 'T' } else { 'F' }),
        View::Number(number) => return number.write_ten_digits(out),
        View::String(text) => return write_go_quoted(text, out),
        View::List(_) | View::Set(_) => ('[', ']'),
        View::Tuple(_) | View::Object(_) => ('<', '>'),
        View::Map(_) => ('{', '}'),
    };
    out.push(open);
    for (position, child) in value.children().iter().enumerate() {
        if let View::Map(entries) = value.view()
            && let Some(key) = entries.keys().get(position)
        {
            write_go_quoted(key, out);
            out.push(':');
        }
        write_key(child, out);
        out.push(';');
    }
    out.push(close);
}

fn write_go_quoted(text: &str, out: &mut String) {
    out.push('"');
    for c in text.chars() {
        let code = u32::from(c);
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            ' '..='~' => out.push(c),
            '\x07'..='\r' => out.extend(['\\', char::from(b"abtnvfr"[code as usize - 7])]),
            _ if c.is_ascii() => _ = write!(out, "\\x{code:02x}"),
            _ if is_printable(c) => out.push(c),
            _ if code <= 0xffff => _ = write!(out, "\\u{code:04x}"),
            _ => _ = write!(out, "\\U{code:08x}"),
        }
    }
    out.push('"');
}

/// Rust leaves the same classes of character unescaped as Go, once they follow a letter.
fn is_printable(c: char) -> bool {
    String::from_iter(['a', c]).escape_debug().nth(1) == Some(c)
}

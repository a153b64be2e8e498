//! One type, spelled as a constraint would be.

use super::value::write_new_line;
use crate::render::sink::Sink;
use crate::syntax::is_identifier;
use crate::value::Type;

const STEP: usize = 4;

/// A type as the console's `type` function prints it, over several lines and with no final line feed.
pub fn type_text(ty: &Type) -> String {
    let mut sink = Sink::in_memory();
    write_type(&mut sink, ty, 0);
    sink.text
}

fn write_type(sink: &mut Sink<'_>, ty: &Type, indent: usize) {
    match ty {
        Type::Dynamic => sink.put("dynamic"),
        Type::Bool | Type::Number | Type::String => sink.show(ty),
        Type::List(element) => write_collection(sink, "list(", element, indent),
        Type::Set(element) => write_collection(sink, "set(", element, indent),
        Type::Map(element) => write_collection(sink, "map(", element, indent),
        Type::Tuple(elements) => {
            let members = elements.iter().map(|element| (None, element)).collect();
            write_members(sink, ["tuple([", "])"], members, indent);
        }
        Type::Object(attributes) => {
            let members = attributes.iter().map(|(name, ty)| (Some(name), ty)).collect();
            write_members(sink, ["object({", "})"], members, indent);
        }
    }
}

fn write_collection(sink: &mut Sink<'_>, open: &str, element: &Type, indent: usize) {
    if matches!(element, Type::Dynamic | Type::Bool | Type::Number | Type::String) {
        sink.put(open);
        write_type(sink, element, indent);
        sink.put(")");
    } else {
        write_members(sink, [open, ")"], vec![(None, element)], indent);
    }
}

fn write_members(
    sink: &mut Sink<'_>,
    [open, close]: [&str; 2],
    members: Vec<(Option<&str>, &Type)>,
    indent: usize,
) {
    sink.put(open);
    for (name, ty) in &members {
        write_new_line(sink, indent + STEP);
        if let Some(name) = name {
            write_name(sink, name);
            sink.put(": ");
        }
        write_type(sink, ty, indent + STEP);
        sink.put(",");
    }
    if !members.is_empty() {
        write_new_line(sink, indent);
    }
    sink.put(close);
}

fn write_name(sink: &mut Sink<'_>, name: &str) {
    if is_identifier(name) { sink.put(name) } else { sink.quoted(name) }
}

//! The form of a value in a saved plan, whose version covers it.
//!
//! Every container is an array: an object's values in name order, a map's keys and values in turn. That
//! leaves JSON objects free to say the rest, nested in this order: `{"sensitive":V}`; `{"type":T,"value":V}`
//! where the declared type is not the value's; and `{"unknown":R}` with a refinement.

use super::reader::{Read, Reader, Token};
use super::typed::agreed;
use super::{begin_item, write_json_string};
use crate::addr::Name;
use crate::value::{Marks, Number, Refinement, Type, Value, ValueError, View};
use std::fmt::Write;

impl Value {
    /// A compact JSON form that keeps types, unknowns, refinements and the sensitive mark.
    /// What `ty` already says is left out. Ephemeral parts are written as null.
    pub(crate) fn write_stored(&self, ty: &Type, out: &mut String) {
        if self.marks.has(Marks::EPHEMERAL) {
            return Self::null(self.ty())
                .marked(self.marks)
                .without(Marks::EPHEMERAL)
                .write_stored(ty, out);
        }
        let is_sensitive = self.marks.has(Marks::SENSITIVE);
        out.push_str(if is_sensitive { "{\"sensitive\":" } else { "" });
        let is_described = match (self.view(), ty) {
            (View::Object(entries), Type::Object(object)) => {
                std::ptr::eq(entries.keys(), object.names()) || entries.keys() == object.names()
            }
            (View::Tuple(elements), Type::Tuple(types)) => elements.len() == types.len(),
            _ => self.has_type(ty),
        };
        if is_described {
            self.write_stored_content(ty, out);
        } else {
            let own = self.ty();
            out.push_str("{\"type\":");
            own.write_json(out);
            out.push_str(",\"value\":");
            self.write_stored_content(&own, out);
            out.push('}');
        }
        out.push_str(if is_sensitive { "}" } else { "" });
    }

    pub(crate) fn parse_stored(text: &str, ty: &Type) -> Result<Value, ValueError> {
        Reader::whole(text, |reader| reader.stored(ty))
    }

    fn write_stored_content(&self, ty: &Type, out: &mut String) {
        match self.view() {
            View::Null => out.push_str("null"),
            View::Unknown => write_unknown(self.refinement(), out),
            View::Bool(flag) => _ = write!(out, "{flag}"),
            View::Number(number) => write_number(number, out),
            View::String(text) => write_json_string(text, out),
            view => {
                let keys = if let View::Map(entries) = view { entries.keys() } else { &[] };
                out.push('[');
                for (position, child) in self.children().iter().enumerate() {
                    begin_item(position, None, out);
                    if let Some(key) = keys.get(position) {
                        write_json_string(key, out);
                        out.push(',');
                    }
                    child.write_stored(
                        ty.element().or(ty.parts().get(position)).unwrap_or(&Type::Dynamic),
                        out,
                    );
                }
                out.push(']');
            }
        }
    }
}

/// A whole number of low precision prints rounded, and would then read back as another.
fn write_number(number: &Number, out: &mut String) {
    _ = match number.as_i64() {
        Some(small) if small != 0 => write!(out, "{small}"),
        _ if number.is_infinite() => write!(out, "\"{number}\""),
        None if number.is_whole() => out.write_str(&number.to_exact_string()),
        _ => write!(out, "{number}"),
    };
}

fn write_unknown(refinement: Option<&Refinement>, out: &mut String) {
    out.push_str("{\"unknown\":{");
    let start = out.len();
    let field = |name: &str, out: &mut String| begin_item(out.len() - start, Some(name), out);
    if let Some(known) = refinement {
        if known.not_null {
            field("not_null", out);
            out.push_str("true");
        }
        if let Some(prefix) = &known.prefix {
            field("prefix", out);
            write_json_string(prefix, out);
        }
        for (bound, closed, open) in [(&known.min, "min", "above"), (&known.max, "max", "below")] {
            if let Some((number, inclusive)) = bound {
                field(if *inclusive { closed } else { open }, out);
                write_number(number, out);
            }
        }
        let min_length = Some(known.min_length).filter(|length| *length > 0);
        for (length, name) in [(min_length, "min_length"), (known.max_length, "max_length")] {
            if let Some(length) = length {
                field(name, out);
                _ = write!(out, "{length}");
            }
        }
    }
    out.push_str("}}");
}

impl Reader<'_> {
    /// Enters an object if this is its first key.
    fn enter(&mut self, key: &str) -> bool {
        let mut ahead = self.clone();
        let found = ahead.eat(b'{') && ahead.key().is_ok_and(|first| first == key);
        if found {
            *self = ahead;
        }
        found
    }

    fn stored(&mut self, declared: &Type) -> Read<Value> {
        let is_sensitive = self.enter("sensitive");
        let own_type = if self.enter("type") { Some(self.stored_type()?) } else { None };
        let value = self.stored_content(own_type.as_ref().unwrap_or(declared))?;
        for _ in 0..usize::from(is_sensitive) + usize::from(own_type.is_some()) {
            self.expect(b'}')?;
        }
        Ok(if is_sensitive { value.sensitive() } else { value })
    }

    fn stored_type(&mut self) -> Read<Type> {
        let ty = self.ty()?;
        self.expect(b',')?;
        if self.key()? == "value" { Ok(ty) } else { Err(self.expected("\"value\"")) }
    }

    fn stored_content(&mut self, ty: &Type) -> Read<Value> {
        if self.enter("unknown") {
            return self.stored_unknown(ty);
        }
        match (self.token()?, ty) {
            (Token::Null, _) => Ok(Value::null(ty.clone())),
            (Token::Bool(flag), Type::Bool) => Ok(flag.into()),
            (Token::Number(text), Type::Number) => text.parse::<Number>().map(Value::from),
            (Token::String(text), Type::Number) => text.parse::<Number>().map(Value::from),
            (Token::String(text), Type::String) => Ok(Value::from(&*text)),
            (Token::Array, _) => self.stored_container(ty),
            _ => Err(self.expected("a value of the declared type")),
        }
    }

    fn stored_container(&mut self, ty: &Type) -> Read<Value> {
        let mut keys = Vec::new();
        let values = self.array(|reader, position| {
            if matches!(ty, Type::Map(_)) {
                keys.push(Name::from(reader.string()?));
                reader.expect(b',')?;
            }
            let part = ty.element().or(ty.parts().get(position));
            reader.stored(part.ok_or_else(|| reader.expected("no more elements"))?)
        })?;
        assemble(ty, keys, values)
    }

    fn stored_unknown(&mut self, ty: &Type) -> Read<Value> {
        let mut known = Refinement::default();
        self.expect(b'{')?;
        self.object(|reader, name| {
            match (name, reader.token()?) {
                ("not_null", Token::Bool(flag)) => known.not_null = flag,
                ("prefix", Token::String(prefix)) => known.prefix = Some(prefix.into()),
                ("min" | "above", Token::Number(text)) => {
                    known.min = Some((text.parse()?, name == "min"))
                }
                ("max" | "below", Token::Number(text)) => {
                    known.max = Some((text.parse()?, name == "max"))
                }
                ("min_length" | "max_length", Token::Number(text)) => {
                    let length = text.parse().map_err(|_| reader.expected("a length"))?;
                    if name == "min_length" {
                        known.min_length = length
                    } else {
                        known.max_length = Some(length)
                    }
                }
                _ => return Err(reader.expected("a refinement")),
            }
            Ok(())
        })?;
        self.expect(b'}').map(|()| Value::refined(ty.clone(), known))
    }
}

fn assemble(ty: &Type, keys: Vec<Name>, mut values: Vec<Value>) -> Read<Value> {
    match ty {
        Type::List(element) => Ok(Value::list(agreed(element, &mut values)?, values)),
        Type::Set(element) => Ok(Value::set(agreed(element, &mut values)?, values)),
        Type::Map(element) => {
            Ok(Value::map(agreed(element, &mut values)?, keys.into_iter().zip(values)))
        }
        Type::Tuple(types) if types.len() == values.len() => Ok(Value::tuple(values)),
        Type::Object(object) if object.types().len() == values.len() => Ok(object.value(values)),
        _ => Err(ValueError::new(format!("the stored value is not {}", ty.with_article()))),
    }
}

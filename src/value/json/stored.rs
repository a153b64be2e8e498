//! The form of a value in a saved plan, whose version covers it.
//!
//! Every container is an array: an object's values in name order, a map's keys and values in turn. That
//! leaves JSON objects free to say the rest, nested in this order: `{"sensitive":V}`; `{"type":T,"value":V}`
//! where the declared type is not the value's; and `{"unknown":R}` with a refinement.

use super::Read;
use super::typed::agreed;
use super::types::read_type;
use crate::addr::Name;
use crate::json::{Escaping, Reader, Token, Writer};
use crate::value::{Marks, Number, Refinement, Type, Value, ValueError, View};

impl Value {
    /// A compact JSON form that keeps types, unknowns, refinements and the sensitive mark.
    /// What `ty` already says is left out. Ephemeral parts are written as null.
    pub(crate) fn write_stored(&self, ty: &Type, out: &mut String) {
        write_marked(self, ty, &mut Writer::new(out, Escaping::Go));
    }

    pub(crate) fn parse_stored(text: &str, ty: &Type) -> Result<Value, ValueError> {
        Reader::whole(text, |reader| read_stored(reader, ty))
    }
}

fn write_marked(value: &Value, ty: &Type, json: &mut Writer<'_>) {
    if value.marks.has(Marks::EPHEMERAL) {
        let null = Value::null(value.ty()).marked(value.marks).without(Marks::EPHEMERAL);
        write_marked(&null, ty, json);
    } else if value.marks.has(Marks::SENSITIVE) {
        json.object(|json| write_typed(value, ty, json.key("sensitive")));
    } else {
        write_typed(value, ty, json);
    }
}

fn write_typed(value: &Value, ty: &Type, json: &mut Writer<'_>) {
    let is_described = match (value.view(), ty) {
        (View::Object(entries), Type::Object(object)) => {
            std::ptr::eq(entries.keys(), object.names()) || entries.keys() == object.names()
        }
        (View::Tuple(elements), Type::Tuple(types)) => elements.len() == types.len(),
        _ => value.has_type(ty),
    };
    if is_described {
        return write_content(value, ty, json);
    }
    let own = value.ty();
    json.object(|json| {
        own.write_to(json.key("type"));
        write_content(value, &own, json.key("value"));
    });
}

fn write_content(value: &Value, ty: &Type, json: &mut Writer<'_>) {
    match value.view() {
        View::Null => json.null(),
        View::Unknown => json.object(|json| {
            json.key("unknown").object(|json| {
                if let Some(known) = value.refinement() {
                    write_refinement(known, json);
                }
            });
        }),
        View::Bool(flag) => json.bool(flag),
        View::Number(number) => write_number(number, json),
        View::String(text) => json.string(text),
        view => json.sequence(|json| {
            let keys = if let View::Map(entries) = view { entries.keys() } else { &[] };
            for (position, child) in value.children().iter().enumerate() {
                if let Some(key) = keys.get(position) {
                    json.string(key);
                }
                let part = ty.element().or(ty.parts().get(position));
                write_marked(child, part.unwrap_or(&Type::Dynamic), json);
            }
        }),
    }
}

/// A whole number of low precision prints rounded, and would then read back as another.
fn write_number(number: &Number, json: &mut Writer<'_>) {
    match number.as_i64() {
        Some(small) if small != 0 => json.literal(small),
        _ if number.is_infinite() => json.string_of(number),
        None if number.is_whole() => json.raw(&number.to_exact_string()),
        _ => json.literal(number),
    }
}

fn write_refinement(known: &Refinement, json: &mut Writer<'_>) {
    json.flag("not_null", known.not_null);
    if let Some(prefix) = &known.prefix {
        json.key("prefix").string(prefix);
    }
    for (bound, closed, open) in [(&known.min, "min", "above"), (&known.max, "max", "below")] {
        if let Some((number, inclusive)) = bound {
            write_number(number, json.key(if *inclusive { closed } else { open }));
        }
    }
    if known.min_length > 0 {
        json.key("min_length").literal(known.min_length);
    }
    if let Some(length) = known.max_length {
        json.key("max_length").literal(length);
    }
}

/// Enters an object if this is its first key.
fn enter(reader: &mut Reader<'_>, key: &str) -> bool {
    let mut ahead = reader.clone();
    let found = ahead.eat(b'{') && ahead.key().is_ok_and(|first| first == key);
    if found {
        *reader = ahead;
    }
    found
}

fn read_stored(reader: &mut Reader<'_>, declared: &Type) -> Read<Value> {
    let is_sensitive = enter(reader, "sensitive");
    let own_type = if enter(reader, "type") { Some(stored_type(reader)?) } else { None };
    let value = stored_content(reader, own_type.as_ref().unwrap_or(declared))?;
    for _ in 0..usize::from(is_sensitive) + usize::from(own_type.is_some()) {
        reader.expect(b'}')?;
    }
    Ok(if is_sensitive { value.sensitive() } else { value })
}

fn stored_type(reader: &mut Reader<'_>) -> Read<Type> {
    let ty = read_type(reader)?;
    reader.expect(b',')?;
    if reader.key()? == "value" { Ok(ty) } else { Err(reader.expected("\"value\"").into()) }
}

fn stored_content(reader: &mut Reader<'_>, ty: &Type) -> Read<Value> {
    if enter(reader, "unknown") {
        return stored_unknown(reader, ty);
    }
    match (reader.token()?, ty) {
        (Token::Null, _) => Ok(Value::null(ty.clone())),
        (Token::Bool(flag), Type::Bool) => Ok(flag.into()),
        (Token::Number(text), Type::Number) => text.parse::<Number>().map(Value::from),
        (Token::String(text), Type::Number) => text.parse::<Number>().map(Value::from),
        (Token::String(text), Type::String) => Ok(Value::from(&*text)),
        (Token::Array, _) => stored_container(reader, ty),
        _ => Err(reader.expected("a value of the declared type").into()),
    }
}

fn stored_container(reader: &mut Reader<'_>, ty: &Type) -> Read<Value> {
    let mut keys = Vec::new();
    let values = reader.array(|reader, position| {
        if matches!(ty, Type::Map(_)) {
            keys.push(Name::from(reader.string()?));
            reader.expect(b',')?;
        }
        let part = ty.element().or(ty.parts().get(position));
        let part = part.ok_or_else(|| reader.expected("no more elements"))?;
        read_stored(reader, part)
    })?;
    assemble(ty, keys, values)
}

fn stored_unknown(reader: &mut Reader<'_>, ty: &Type) -> Read<Value> {
    let mut known = Refinement::default();
    reader.expect(b'{')?;
    reader.object(|reader, name| -> Read<()> {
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
            _ => return Err(reader.expected("a refinement").into()),
        }
        Ok(())
    })?;
    reader.expect(b'}')?;
    Ok(Value::refined(ty.clone(), known))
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

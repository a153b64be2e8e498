//! Values of a declared type as JSON, the form that state files hold.

use super::Read;
use super::types::read_type;
use crate::addr::Name;
use crate::json::{Escaping, Reader, Token, Writer};
use crate::value::build::settle;
use crate::value::types::position;
use crate::value::{Number, ObjectType, PathStep, Type, Value, ValueError, View};

impl Value {
    /// The JSON form for a value of declared type `ty`: where that is `Dynamic`, `{"value":…,"type":…}`.
    /// Ignores marks; fails on an unknown or an infinity.
    pub(crate) fn write_json(&self, ty: &Type, out: &mut String) -> Result<(), ValueError> {
        let mut json = Writer::new(out, Escaping::Go);
        if self.conforms_to(ty) {
            self.write_conforming(Some(ty), &mut json)
        } else {
            self.convert(ty)?.write_conforming(Some(ty), &mut json)
        }
    }

    /// The reverse. Missing attributes are null; surplus ones are an error.
    pub(crate) fn parse_json(text: &str, ty: &Type) -> Result<Value, ValueError> {
        Reader::whole(text, |reader| read_typed(reader, ty))
    }

    /// With no type, writes no wrappers.
    pub(super) fn write_conforming(
        &self,
        ty: Option<&Type>,
        json: &mut Writer<'_>,
    ) -> Result<(), ValueError> {
        if matches!(ty, Some(Type::Dynamic)) && !self.has_type(&Type::Dynamic) {
            return json.object(|json| {
                self.write_conforming(None, json.field("value"))?;
                self.ty().write_to(json.field("type"));
                Ok(())
            });
        }
        match self.view() {
            View::Unknown => return Err(ValueError::new("the value is not known yet")),
            View::Number(number) if number.is_infinite() => {
                return Err(ValueError::new("JSON cannot hold an infinite number"));
            }
            View::Null => json.null(),
            View::Bool(flag) => json.bool(flag),
            // An integer of low precision would print rounded, and then read back as another.
            View::Number(number) if let Some(exact) = number.as_i64() => json.integer(exact),
            View::Number(number) => json.literal(number),
            View::String(text) => json.string(text),
            View::Map(_) | View::Object(_) => json.object(|json| self.write_children(ty, json))?,
            _ => json.sequence(|json| self.write_children(ty, json))?,
        }
        Ok(())
    }

    fn write_children(&self, ty: Option<&Type>, json: &mut Writer<'_>) -> Result<(), ValueError> {
        let keys = self.entries().map(|entries| entries.keys()).unwrap_or_default();
        for (position, child) in self.children().iter().enumerate() {
            if let Some(key) = keys.get(position) {
                json.key(key);
            }
            let part = ty.and_then(|ty| ty.element().or(ty.parts().get(position)));
            let Err(error) = child.write_conforming(part, json) else { continue };
            // The keys of a marked value are part of its secret.
            return Err(if self.marks.is_empty() {
                error.inside(self.step_to(position))
            } else {
                ValueError::new(error.message)
            });
        }
        Ok(())
    }
}

fn read_typed(reader: &mut Reader<'_>, ty: &Type) -> Read<Value> {
    match (reader.token()?, ty) {
        (Token::Object, Type::Dynamic) => wrapped(reader),
        (Token::Object, Type::Object(object)) => typed_object(reader, object),
        (Token::Object, Type::Map(element)) => typed_map(reader, element),
        (Token::Array, Type::List(_) | Type::Set(_) | Type::Tuple(_)) => typed_sequence(reader, ty),
        (token, _) => scalar(token, ty),
    }
}

fn typed_sequence(reader: &mut Reader<'_>, ty: &Type) -> Read<Value> {
    let wrong_length =
        || ValueError::new(format!("a tuple of length {} is required", ty.parts().len()));
    let mut values = reader.array(|reader, position| {
        let part = ty.element().or(ty.parts().get(position)).ok_or_else(wrong_length)?;
        read_typed(reader, part).map_err(|error| error.inside(PathStep::Index(position)))
    })?;
    match ty {
        Type::List(element) => Ok(Value::list(agreed(element, &mut values)?, values)),
        Type::Set(element) => Ok(Value::set(agreed(element, &mut values)?, values)),
        _ if values.len() == ty.parts().len() => Ok(Value::tuple(values)),
        _ => Err(wrong_length()),
    }
}

fn typed_map(reader: &mut Reader<'_>, element: &Type) -> Read<Value> {
    let mut keys = Vec::new();
    let mut values = reader.object(|reader, key| {
        keys.push(Name::from(key));
        read_typed(reader, element).map_err(|error| error.inside(PathStep::Key(key.into())))
    })?;
    Ok(Value::map(agreed(element, &mut values)?, keys.into_iter().zip(values)))
}

fn typed_object(reader: &mut Reader<'_>, object: &ObjectType) -> Read<Value> {
    let mut values: Vec<Value> = object.types().iter().cloned().map(Value::null).collect();
    let mut next = 0;
    reader.object(|reader, name| {
        // Attributes are nearly always written in order.
        let is_next = object.names().get(next).is_some_and(|expected| **expected == *name);
        let found = if is_next { Some(next) } else { position(object.names(), name) };
        let Some((at, (slot, ty))) =
            found.and_then(|at| Some((at, values.get_mut(at).zip(object.types().get(at))?)))
        else {
            return Err(ValueError::new(format!("unsupported attribute {name:?}")));
        };
        next = at + 1;
        *slot = read_typed(reader, ty)
            .map_err(|error| error.inside(PathStep::Attribute(name.into())))?;
        Ok(())
    })?;
    Ok(object.value(values))
}

/// The rest of `{"value":…,"type":…}`, in which the type usually comes last.
fn wrapped(reader: &mut Reader<'_>) -> Read<Value> {
    let mut ty = None;
    let mut content = None;
    reader.object(|reader, key| {
        match key {
            "type" => ty = Some(read_type(reader)?),
            "value" if content.is_none() => {
                content = Some(reader.clone());
                reader.skip()?;
            }
            _ => return Err(untyped()),
        }
        Ok(())
    })?;
    let (ty, mut content) = ty.zip(content).ok_or_else(untyped)?;
    read_typed(&mut content, &ty)
}

fn untyped() -> ValueError {
    ValueError::new("an object of \"value\" and \"type\" is required where any type is allowed")
}

fn scalar(token: Token<'_>, ty: &Type) -> Read<Value> {
    match (token, ty) {
        (Token::Null, _) => Ok(Value::null(ty.clone())),
        (_, Type::Dynamic) => Err(untyped()),
        (Token::Number(text), Type::String) => Ok(text.into()),
        (Token::Number(text), Type::Number) => text.parse::<Number>().map(Value::from),
        (Token::Bool(flag), _) => Value::from(flag).convert(ty),
        (Token::String(text), Type::String) => Ok(Value::from(&*text)),
        (Token::String(text), _) => Value::from(&*text).convert(ty),
        _ => Err(ValueError::new(format!("{} is required", ty.with_article()))),
    }
}

/// The one type of a collection's elements, each of which may have brought its own.
pub(super) fn agreed(declared: &Type, values: &mut [Value]) -> Read<Type> {
    if !declared.has_dynamic() {
        return Ok(declared.clone());
    }
    let element = settle(declared.clone().into(), values);
    element
        .map(|element| Type::clone(&element))
        .map_err(|_| ValueError::new("the elements differ in type"))
}

//! Values of a declared type as JSON, the form that state files hold.

use super::reader::{Read, Reader, Token};
use super::{begin_item, write_json_string};
use crate::addr::Name;
use crate::value::build::settle;
use crate::value::types::position;
use crate::value::{Number, ObjectType, PathStep, Type, Value, ValueError, View};
use std::fmt::Write;

impl Value {
    /// The JSON form for a value of declared type `ty`: where that is `Dynamic`, `{"value":…,"type":…}`.
    /// Ignores marks; fails on an unknown or an infinity.
    pub(crate) fn write_json(&self, ty: &Type, out: &mut String) -> Result<(), ValueError> {
        if self.conforms_to(ty) {
            self.write_conforming(Some(ty), out)
        } else {
            self.convert(ty)?.write_conforming(Some(ty), out)
        }
    }

    /// The reverse. Missing attributes are null; surplus ones are an error.
    pub(crate) fn parse_json(text: &str, ty: &Type) -> Result<Value, ValueError> {
        Reader::whole(text, |reader| reader.typed(ty))
    }

    /// With no type, writes no wrappers.
    pub(super) fn write_conforming(
        &self,
        ty: Option<&Type>,
        out: &mut String,
    ) -> Result<(), ValueError> {
        if matches!(ty, Some(Type::Dynamic)) && !self.has_type(&Type::Dynamic) {
            out.push_str("{\"value\":");
            self.write_conforming(None, out)?;
            out.push_str(",\"type\":");
            self.ty().write_json(out);
            out.push('}');
            return Ok(());
        }
        match self.view() {
            View::Unknown => return Err(ValueError::new("the value is not known yet")),
            View::Number(number) if number.is_infinite() => {
                return Err(ValueError::new("JSON cannot hold an infinite number"));
            }
            View::Null => out.push_str("null"),
            View::Bool(flag) => out.push_str(if flag { "true" } else { "false" }),
            // An integer of low precision would print rounded, and then read back as another.
            View::Number(number) if let Some(exact) = number.as_i64() => _ = write!(out, "{exact}"),
            View::Number(number) => _ = write!(out, "{number}"),
            View::String(text) => write_json_string(text, out),
            _ => self.write_children(ty, out)?,
        }
        Ok(())
    }

    fn write_children(&self, ty: Option<&Type>, out: &mut String) -> Result<(), ValueError> {
        let keys = self.entries().map(|entries| entries.keys());
        out.push(if keys.is_some() { '{' } else { '[' });
        for (position, child) in self.children().iter().enumerate() {
            begin_item(position, keys.and_then(|keys| keys.get(position)).map(|key| &**key), out);
            let part = ty.and_then(|ty| ty.element().or(ty.parts().get(position)));
            child.write_conforming(part, out).map_err(|error| {
                if self.marks.is_empty() {
                    error.inside(self.step_to(position))
                } else {
                    ValueError::new(error.message)
                }
            })?;
        }
        out.push(if keys.is_some() { '}' } else { ']' });
        Ok(())
    }
}

impl Reader<'_> {
    fn typed(&mut self, ty: &Type) -> Read<Value> {
        match (self.token()?, ty) {
            (Token::Object, Type::Dynamic) => self.wrapped(),
            (Token::Object, Type::Object(object)) => self.typed_object(object),
            (Token::Object, Type::Map(element)) => self.typed_map(element),
            (Token::Array, Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
                self.typed_sequence(ty)
            }
            (token, _) => scalar(token, ty),
        }
    }

    fn typed_sequence(&mut self, ty: &Type) -> Read<Value> {
        let wrong_length =
            || ValueError::new(format!("a tuple of length {} is required", ty.parts().len()));
        let mut values = self.array(|reader, position| {
            let part = ty.element().or(ty.parts().get(position)).ok_or_else(wrong_length)?;
            reader.typed(part).map_err(|error| error.inside(PathStep::Index(position)))
        })?;
        match ty {
            Type::List(element) => Ok(Value::list(agreed(element, &mut values)?, values)),
            Type::Set(element) => Ok(Value::set(agreed(element, &mut values)?, values)),
            _ if values.len() == ty.parts().len() => Ok(Value::tuple(values)),
            _ => Err(wrong_length()),
        }
    }

    fn typed_map(&mut self, element: &Type) -> Read<Value> {
        let mut keys = Vec::new();
        let mut values = self.object(|reader, key| {
            keys.push(Name::from(key));
            reader.typed(element).map_err(|error| error.inside(PathStep::Key(key.into())))
        })?;
        Ok(Value::map(agreed(element, &mut values)?, keys.into_iter().zip(values)))
    }

    fn typed_object(&mut self, object: &ObjectType) -> Read<Value> {
        let mut values: Vec<Value> = object.types().iter().cloned().map(Value::null).collect();
        let mut next = 0;
        self.object(|reader, name| {
            // Attributes are nearly always written in order.
            let is_next = object.names().get(next).is_some_and(|expected| **expected == *name);
            let found = if is_next { Some(next) } else { position(object.names(), name) };
            let Some((at, (slot, ty))) =
                found.and_then(|at| Some((at, values.get_mut(at).zip(object.types().get(at))?)))
            else {
                return Err(ValueError::new(format!("unsupported attribute {name:?}")));
            };
            next = at + 1;
            *slot =
                reader.typed(ty).map_err(|error| error.inside(PathStep::Attribute(name.into())))?;
            Ok(())
        })?;
        Ok(object.value(values))
    }

    /// The rest of `{"value":…,"type":…}`, in which the type usually comes last.
    fn wrapped(&mut self) -> Read<Value> {
        let (mut ty, mut content) = (None, None);
        self.object(|reader, key| match key {
            "type" => reader.ty().map(|read| ty = Some(read)),
            "value" if content.is_none() => {
                content = Some(reader.clone());
                reader.skip()
            }
            _ => Err(untyped()),
        })?;
        let (ty, mut content) = ty.zip(content).ok_or_else(untyped)?;
        content.typed(&ty)
    }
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

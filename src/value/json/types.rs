//! Types as JSON, such as `["list","string"]`.

use super::Read;
use crate::addr::Name;
use crate::json::{Escaping, Reader, Token, Writer};
use crate::value::{Type, ValueError};

impl Type {
    pub(crate) fn write_json(&self, out: &mut String) {
        self.write_to(&mut Writer::new(out, Escaping::Go));
    }

    pub(crate) fn write_to(&self, json: &mut Writer<'_>) {
        let kind = match self {
            Self::Dynamic => return json.word("dynamic"),
            Self::Bool => return json.word("bool"),
            Self::Number => return json.word("number"),
            Self::String => return json.word("string"),
            Self::List(_) => "list",
            Self::Set(_) => "set",
            Self::Map(_) => "map",
            Self::Tuple(_) => "tuple",
            Self::Object(_) => "object",
        };
        json.sequence(|json| {
            json.word(kind);
            match self {
                Self::List(element) | Self::Set(element) | Self::Map(element) => {
                    element.write_to(json)
                }
                Self::Object(attributes) => json.object(|json| {
                    for (name, ty) in attributes.iter() {
                        ty.write_to(json.key(name));
                    }
                }),
                _ => json.array(self.parts(), |json, element| element.write_to(json)),
            }
        });
    }

    /// An object's list of optional attributes, if it has one, is not kept.
    pub(crate) fn parse_json(text: &str) -> Result<Self, ValueError> {
        Reader::whole(text, read_type)
    }
}

pub(super) fn read_type(reader: &mut Reader<'_>) -> Read<Type> {
    match reader.token()? {
        Token::String(name) => match &*name {
            "dynamic" => Ok(Type::Dynamic),
            "bool" => Ok(Type::Bool),
            "number" => Ok(Type::Number),
            "string" => Ok(Type::String),
            _ => Err(reader.expected("the name of a type").into()),
        },
        Token::Array => {
            let ty = compound_type(reader)?;
            reader.expect(b']')?;
            Ok(ty)
        }
        _ => Err(reader.expected("a type").into()),
    }
}

fn compound_type(reader: &mut Reader<'_>) -> Read<Type> {
    let kind = reader.string()?;
    reader.expect(b',')?;
    match &*kind {
        "list" => reader.nested(read_type).map(Type::list),
        "set" => reader.nested(read_type).map(Type::set),
        "map" => reader.nested(read_type).map(Type::map),
        "tuple" if reader.eat(b'[') => reader.array(|reader, _| read_type(reader)).map(Type::tuple),
        "object" if reader.eat(b'{') => object_type(reader),
        _ => Err(reader.expected("a list, set, map, tuple or object type").into()),
    }
}

fn object_type(reader: &mut Reader<'_>) -> Read<Type> {
    let attributes =
        reader.object(|reader, name| read_type(reader).map(|ty| (Name::from(name), ty)))?;
    if reader.eat(b',') {
        reader.expect(b'[')?;
        reader.array(|reader, _| reader.string())?;
    }
    Ok(Type::object(attributes))
}

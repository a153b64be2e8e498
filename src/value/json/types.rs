//! Types as JSON, such as `["list","string"]`.

use super::begin_item;
use super::reader::{Read, Reader, Token};
use crate::addr::Name;
use crate::value::{Type, ValueError};

impl Type {
    pub(crate) fn write_json(&self, out: &mut String) {
        let (open, close) = match self {
            Self::Dynamic => ("\"dynamic\"", ""),
            Self::Bool => ("\"bool\"", ""),
            Self::Number => ("\"number\"", ""),
            Self::String => ("\"string\"", ""),
            Self::List(_) => ("[\"list\",", "]"),
            Self::Set(_) => ("[\"set\",", "]"),
            Self::Map(_) => ("[\"map\",", "]"),
            Self::Tuple(_) => ("[\"tuple\",[", "]]"),
            Self::Object(_) => ("[\"object\",{", "}]"),
        };
        let names = if let Self::Object(object) = self { object.names() } else { &[] };
        out.push_str(open);
        for (position, part) in self.parts().iter().enumerate() {
            begin_item(position, names.get(position).map(|name| &**name), out);
            part.write_json(out);
        }
        out.push_str(close);
    }

    /// An object's list of optional attributes, if it has one, is not kept.
    pub(crate) fn parse_json(text: &str) -> Result<Self, ValueError> {
        Reader::whole(text, Reader::ty)
    }
}

impl Reader<'_> {
    pub(super) fn ty(&mut self) -> Read<Type> {
        match self.token()? {
            Token::String(name) => match &*name {
                "dynamic" => Ok(Type::Dynamic),
                "bool" => Ok(Type::Bool),
                "number" => Ok(Type::Number),
                "string" => Ok(Type::String),
                _ => Err(self.expected("the name of a type")),
            },
            Token::Array => {
                let ty = self.compound_type()?;
                self.expect(b']').map(|()| ty)
            }
            _ => Err(self.expected("a type")),
        }
    }

    fn compound_type(&mut self) -> Read<Type> {
        let kind = self.string()?;
        self.expect(b',')?;
        match &*kind {
            "list" => self.nested(Self::ty).map(Type::list),
            "set" => self.nested(Self::ty).map(Type::set),
            "map" => self.nested(Self::ty).map(Type::map),
            "tuple" if self.eat(b'[') => self.array(|reader, _| reader.ty()).map(Type::tuple),
            "object" if self.eat(b'{') => self.object_type(),
            _ => Err(self.expected("a list, set, map, tuple or object type")),
        }
    }

    fn object_type(&mut self) -> Read<Type> {
        let attributes = self.object(|reader, name| Ok((Name::from(name), reader.ty()?)))?;
        if self.eat(b',') {
            self.expect(b'[')?;
            self.array(|reader, _| reader.string())?;
        }
        Ok(Type::object(attributes))
    }
}

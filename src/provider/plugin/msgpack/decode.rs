//! Reads a value of a declared type from bytes that nobody vouches for.
//!
//! Errors name no key of a map and quote no content, since either may be sensitive.

use super::{MAX, MAX_LENGTH, MIN, MIN_LENGTH, NULLNESS, PREFIX, REFINED};
use crate::value::{MAX_DEPTH, Number, ObjectType, PathStep, Refinement, Type, Value, ValueError};
use rmp::Marker;
use std::borrow::Cow;

type Result<T> = std::result::Result<T, ValueError>;

/// A length prefix reserves at most this many elements; beyond that, memory follows what is really there.
const MAX_RESERVED: usize = 256;

pub(in super::super) fn decode(bytes: &[u8], ty: &Type) -> Result<Value> {
    let mut reader = Reader(bytes);
    let value = reader.value(ty, 0)?;
    if reader.0.is_empty() {
        Ok(value)
    } else {
        Err(ValueError::new("more data follows the value"))
    }
}

/// A scalar, or the start of an array or map.
enum Token<'a> {
    Nil,
    Bool(bool),
    Integer(i64),
    Unsigned(u64),
    Float(f64),
    /// A string or binary data.
    Text(&'a [u8]),
    Array(usize),
    Map(usize),
    Extension(i8, &'a [u8]),
}

struct Reader<'a>(&'a [u8]);

fn expected(what: impl std::fmt::Display) -> ValueError {
    ValueError::new(format!("expected {what}"))
}

fn cut_short() -> ValueError {
    ValueError::new("the data ends too early")
}

impl<'a> Reader<'a> {
    fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(*bytes)
    }

    fn bytes(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(cut_short)
    }

    fn length(&mut self, width: usize) -> Result<usize> {
        Ok(self.bytes(width)?.iter().fold(0, |length, byte| length << 8 | usize::from(*byte)))
    }

    fn text(&mut self, width: usize) -> Result<Token<'a>> {
        let length = self.length(width)?;
        self.bytes(length).map(Token::Text)
    }

    fn extension(&mut self, length: usize) -> Result<Token<'a>> {
        Ok(Token::Extension(i8::from_be_bytes(self.fixed()?), self.bytes(length)?))
    }

    fn token(&mut self) -> Result<Token<'a>> {
        let [marker] = self.fixed()?;
        Ok(match Marker::from_u8(marker) {
            Marker::Null => Token::Nil,
            Marker::True => Token::Bool(true),
            Marker::False => Token::Bool(false),
            Marker::FixPos(small) => Token::Integer(small.into()),
            Marker::FixNeg(small) => Token::Integer(small.into()),
            Marker::I8 => Token::Integer(i8::from_be_bytes(self.fixed()?).into()),
            Marker::I16 => Token::Integer(i16::from_be_bytes(self.fixed()?).into()),
            Marker::I32 => Token::Integer(i32::from_be_bytes(self.fixed()?).into()),
            Marker::I64 => Token::Integer(i64::from_be_bytes(self.fixed()?)),
            Marker::U8 => Token::Integer(u8::from_be_bytes(self.fixed()?).into()),
            Marker::U16 => Token::Integer(u16::from_be_bytes(self.fixed()?).into()),
            Marker::U32 => Token::Integer(u32::from_be_bytes(self.fixed()?).into()),
            Marker::U64 => {
                let large = u64::from_be_bytes(self.fixed()?);
                i64::try_from(large).map_or(Token::Unsigned(large), Token::Integer)
            }
            Marker::F32 => Token::Float(f32::from_be_bytes(self.fixed()?).into()),
            Marker::F64 => Token::Float(f64::from_be_bytes(self.fixed()?)),
            Marker::FixStr(length) => Token::Text(self.bytes(length.into())?),
            Marker::Str8 | Marker::Bin8 => self.text(1)?,
            Marker::Str16 | Marker::Bin16 => self.text(2)?,
            Marker::Str32 | Marker::Bin32 => self.text(4)?,
            Marker::FixArray(length) => Token::Array(length.into()),
            Marker::Array16 => Token::Array(self.length(2)?),
            Marker::Array32 => Token::Array(self.length(4)?),
            Marker::FixMap(length) => Token::Map(length.into()),
            Marker::Map16 => Token::Map(self.length(2)?),
            Marker::Map32 => Token::Map(self.length(4)?),
            Marker::FixExt1 => self.extension(1)?,
            Marker::FixExt2 => self.extension(2)?,
            Marker::FixExt4 => self.extension(4)?,
            Marker::FixExt8 => self.extension(8)?,
            Marker::FixExt16 => self.extension(16)?,
            Marker::Ext8 => self.length(1).and_then(|length| self.extension(length))?,
            Marker::Ext16 => self.length(2).and_then(|length| self.extension(length))?,
            Marker::Ext32 => self.length(4).and_then(|length| self.extension(length))?,
            Marker::Reserved => return Err(expected("MessagePack")),
        })
    }

    fn string(&mut self) -> Result<Cow<'a, str>> {
        match self.token()? {
            Token::Text(text) => Ok(String::from_utf8_lossy(text)),
            _ => Err(expected("a string")),
        }
    }

    fn value(&mut self, ty: &Type, depth: usize) -> Result<Value> {
        if depth > MAX_DEPTH {
            return Err(ValueError::new(format!(
                "the value nests more than {MAX_DEPTH} levels deep"
            )));
        }
        let depth = depth + 1;
        match (self.token()?, ty) {
            (Token::Array(2), Type::Dynamic) => match Type::parse_json(&self.string()?)? {
                Type::Dynamic => scalar(self.token()?, ty),
                actual => self.value(&actual, depth - 1),
            },
            (Token::Array(length), Type::List(element) | Type::Set(element)) => {
                let items = self.items(std::iter::repeat_n(&**element, length), depth)?;
                sequence(ty, element, items)
            }
            (Token::Array(length), Type::Tuple(types)) if length == types.len() => {
                self.items(types.iter(), depth).map(Value::tuple)
            }
            (Token::Map(length), Type::Map(element)) => self.map(length, ty, element, depth),
            (Token::Map(length), Type::Object(object)) => self.object(length, object, depth),
            (token, _) => scalar(token, ty),
        }
    }

    fn items<'t>(
        &mut self,
        types: impl ExactSizeIterator<Item = &'t Type>,
        depth: usize,
    ) -> Result<Vec<Value>> {
        let mut items = Vec::with_capacity(types.len().min(MAX_RESERVED));
        for (index, ty) in types.enumerate() {
            items
                .push(self.value(ty, depth).map_err(|error| error.inside(PathStep::Index(index)))?);
        }
        Ok(items)
    }

    fn map(&mut self, length: usize, ty: &Type, element: &Type, depth: usize) -> Result<Value> {
        let mut entries = Vec::with_capacity(length.min(MAX_RESERVED));
        for _ in 0..length {
            entries.push((self.string()?, self.value(element, depth)?));
        }
        match common_type(element, entries.iter().map(|(_, value)| value)) {
            Some(element) => Ok(Value::map(element, entries)),
            None => Value::object(entries).convert(ty),
        }
    }

    fn object(&mut self, length: usize, object: &ObjectType, depth: usize) -> Result<Value> {
        let names = object.names();
        let types = object.types();
        if length != names.len() {
            return Err(expected(format_args!(
                "an object of {} attributes, not {length}",
                names.len()
            )));
        }
        let mut values = vec![None; length];
        for position in 0..length {
            let name = self.string()?;
            let index = if names[position].as_ref() == name {
                position
            } else {
                names
                    .binary_search_by(|known| known.as_ref().cmp(&*name))
                    .map_err(|_| ValueError::new(format!("the schema has no attribute {name:?}")))?
            };
            let inside =
                |error: ValueError| error.inside(PathStep::Attribute(names[index].clone()));
            values[index] = Some(self.value(&types[index], depth).map_err(inside)?);
        }
        let values = values.into_iter().collect::<Option<_>>();
        Ok(object.value(values.ok_or_else(|| ValueError::new("an attribute is given twice"))?))
    }

    /// An unknown value from its map of refinements.
    fn refined(&mut self, ty: &Type) -> Result<Value> {
        let Token::Map(length) = self.token()? else {
            return Err(expected("a map of refinements"));
        };
        let is_collection = matches!(ty, Type::List(_) | Type::Set(_) | Type::Map(_));
        let size = |length| usize::try_from(length).map_err(|_| expected("a length"));
        let mut known = Refinement::default();
        for _ in 0..length {
            let Token::Integer(key) = self.token()? else {
                return Err(expected("a refinement's number"));
            };
            match (u8::try_from(key).unwrap_or(0), self.token()?) {
                (NULLNESS, Token::Bool(true)) => return Ok(Value::null(ty.clone())),
                (NULLNESS, Token::Bool(false)) => known.not_null = true,
                (PREFIX, Token::Text(text)) if *ty == Type::String => {
                    known.prefix = str::from_utf8(text).ok().map(Into::into);
                }
                (MIN, Token::Array(2)) if *ty == Type::Number => known.min = Some(self.bound()?),
                (MAX, Token::Array(2)) if *ty == Type::Number => known.max = Some(self.bound()?),
                (MIN_LENGTH, Token::Integer(length)) if is_collection => {
                    known.min_length = size(length)?
                }
                (MAX_LENGTH, Token::Integer(length)) if is_collection => {
                    known.max_length = Some(size(length)?)
                }
                // A refinement only narrows, so one from a later protocol can be passed over.
                (_, token) => self.skip(token)?,
            }
        }
        Ok(Value::refined(ty.clone(), known))
    }

    fn bound(&mut self) -> Result<(Number, bool)> {
        match (number(self.token()?)?, self.token()?) {
            (number, Token::Bool(inclusive)) => Ok((number, inclusive)),
            _ => Err(expected("a number's bound")),
        }
    }

    fn skip(&mut self, mut token: Token<'a>) -> Result<()> {
        let mut left = 0_usize;
        loop {
            left = left.saturating_add(match token {
                Token::Array(length) => length,
                Token::Map(length) => length.saturating_mul(2),
                _ => 0,
            });
            let Some(fewer) = left.checked_sub(1) else { return Ok(()) };
            (left, token) = (fewer, self.token()?);
        }
    }
}

fn scalar(token: Token<'_>, ty: &Type) -> Result<Value> {
    match (token, ty) {
        (Token::Nil, _) => Ok(Value::null(ty.clone())),
        (Token::Extension(REFINED, body), _) if body.len() > 1 && *ty != Type::Dynamic => {
            Reader(body).refined(ty)
        }
        (Token::Extension(..), _) => Ok(Value::unknown(ty.clone())),
        (Token::Bool(flag), Type::Bool) => Ok(flag.into()),
        (Token::Text(text), Type::String) => Ok(Value::from(&*String::from_utf8_lossy(text))),
        (token, Type::Number) => number(token).map(Value::from),
        _ => Err(expected(format_args!("a value of type {ty}"))),
    }
}

fn number(token: Token<'_>) -> Result<Number> {
    let number = match token {
        Token::Integer(integer) => Some(integer.into()),
        Token::Unsigned(large) => Some(Number::from_integer(large.into())),
        Token::Float(float) => Number::from_f64(float),
        Token::Text(text) => str::from_utf8(text).ok().and_then(|text| text.parse().ok()),
        _ => None,
    };
    number.ok_or_else(|| expected("a number"))
}

fn sequence(ty: &Type, element: &Type, items: Vec<Value>) -> Result<Value> {
    match (common_type(element, items.iter()), ty) {
        (Some(element), Type::Set(_)) => Ok(Value::set(element, items)),
        (Some(element), _) => Ok(Value::list(element, items)),
        (None, _) => Value::tuple(items).convert(ty),
    }
}

/// The one type of the elements, which they choose themselves where the declared type is dynamic.
fn common_type<'v>(declared: &Type, mut elements: impl Iterator<Item = &'v Value>) -> Option<Type> {
    if !declared.has_dynamic() {
        return Some(declared.clone());
    }
    let Some(first) = elements.next() else {
        return Some(declared.clone());
    };
    let ty = first.ty();
    elements.all(|element| element.ty() == ty).then_some(ty)
}

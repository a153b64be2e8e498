//! Writes a value for a declared type. Marks are ignored.

use super::{MAX, MAX_LENGTH, MIN, MIN_LENGTH, NULLNESS, PREFIX, REFINED};
use crate::value::{
    Entries, MAX_DEPTH, Number, ObjectType, PathStep, Refinement, Type, Value, ValueError, View,
};
use rmp::encode::{self as pack, ByteBuf};

/// Readers refuse refinements above 1,024 bytes.
const MAX_REFINEMENT: usize = 1024;
const MAX_PREFIX: usize = 256;

pub(in super::super) fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, ValueError> {
    if value.depth() > MAX_DEPTH {
        return Err(ValueError::new(format!("the value nests more than {MAX_DEPTH} levels deep")));
    }
    let mut writer = Writer(ByteBuf::with_capacity(128));
    writer.value(value, ty)?;
    Ok(writer.0.into_vec())
}

/// Writing to memory cannot fail, so the results of `pack` say nothing.
struct Writer(ByteBuf);

fn length(length: usize) -> Result<u32, ValueError> {
    u32::try_from(length).map_err(|_| ValueError::new("the value is too large to send"))
}

impl Writer {
    fn value(&mut self, value: &Value, ty: &Type) -> Result<(), ValueError> {
        if matches!(ty, Type::Dynamic) {
            let actual = value.ty();
            if !matches!(actual, Type::Dynamic) {
                self.type_header(&actual);
                return self.value(value, &actual);
            }
        }
        match (value.view(), ty) {
            (View::Null, _) => _ = pack::write_nil(&mut self.0),
            (View::Unknown, _) if value.ty() == *ty => self.unknown(value.refinement()),
            (View::Unknown, _) => self.unknown(None),
            (View::Bool(flag), Type::Bool) => _ = pack::write_bool(&mut self.0, flag),
            (View::Number(number), Type::Number) => self.number(number),
            (View::String(text), Type::String) => _ = pack::write_str(&mut self.0, text),
            (View::List(items) | View::Tuple(items), Type::List(element))
            | (View::Set(items), Type::Set(element)) => {
                self.array(items, std::iter::repeat(&**element))?
            }
            (View::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
                self.array(items, types.iter())?;
            }
            (View::Map(entries) | View::Object(entries), Type::Map(element)) => {
                self.map(entries, element)?
            }
            (View::Object(entries), Type::Object(object)) if entries.keys() == object.names() => {
                self.object(entries, object)?;
            }
            _ => return self.converted(value, ty),
        }
        Ok(())
    }

    #[cold]
    fn converted(&mut self, value: &Value, ty: &Type) -> Result<(), ValueError> {
        let converted = value.convert(ty)?;
        if converted.ty() == value.ty() {
            return Err(ValueError::new(format!("a {ty} is required")));
        }
        self.value(&converted, ty)
    }

    fn type_header(&mut self, ty: &Type) {
        let mut json = String::new();
        ty.write_json(&mut json);
        _ = pack::write_array_len(&mut self.0, 2);
        _ = pack::write_bin(&mut self.0, json.as_bytes());
    }

    fn array<'a>(
        &mut self,
        items: &[Value],
        types: impl Iterator<Item = &'a Type>,
    ) -> Result<(), ValueError> {
        _ = pack::write_array_len(&mut self.0, length(items.len())?);
        for (index, (item, ty)) in items.iter().zip(types).enumerate() {
            self.value(item, ty).map_err(|error| error.inside(PathStep::Index(index)))?;
        }
        Ok(())
    }

    fn map(&mut self, entries: Entries<'_>, element: &Type) -> Result<(), ValueError> {
        _ = pack::write_map_len(&mut self.0, length(entries.len())?);
        for (key, value) in entries.iter() {
            _ = pack::write_str(&mut self.0, key);
            // The key stays out of the error, since the map may be sensitive.
            self.value(value, element)?;
        }
        Ok(())
    }

    fn object(&mut self, entries: Entries<'_>, object: &ObjectType) -> Result<(), ValueError> {
        _ = pack::write_map_len(&mut self.0, length(entries.len())?);
        for ((name, value), ty) in entries.iter().zip(object.types()) {
            _ = pack::write_str(&mut self.0, name);
            self.value(value, ty)
                .map_err(|error| error.inside(PathStep::Attribute(name.into())))?;
        }
        Ok(())
    }

    fn number(&mut self, number: &Number) {
        if let Some(integer) = number.as_i64() {
            _ = pack::write_sint(&mut self.0, integer);
        } else if number.is_infinite() {
            _ = pack::write_f64(&mut self.0, number.to_f64());
        } else if let Some(float) = number.exact_f64().filter(|float| float.fract() != 0.0) {
            _ = pack::write_f64(&mut self.0, float);
        } else {
            _ = pack::write_str(&mut self.0, &number.to_string());
        }
    }

    fn unknown(&mut self, refinement: Option<&Refinement>) {
        // Leaving a refinement out only says less about the value.
        let body = refinement
            .map(refinement_map)
            .filter(|body| (2..=MAX_REFINEMENT).contains(&body.len()));
        let (kind, body) = body.as_deref().map_or((0, &[0][..]), |body| (REFINED, body));
        _ = pack::write_ext_meta(&mut self.0, body.len() as u32, kind);
        self.0.as_mut_vec().extend_from_slice(body);
    }

    /// Starts an entry of the short map that this writer began with.
    fn entry(&mut self, key: u8) -> &mut ByteBuf {
        self.0.as_mut_vec()[0] += 1;
        _ = pack::write_pfix(&mut self.0, key);
        &mut self.0
    }
}

fn refinement_map(refinement: &Refinement) -> Vec<u8> {
    let mut map = Writer(ByteBuf::new());
    _ = pack::write_map_len(&mut map.0, 0);
    if refinement.not_null {
        _ = pack::write_bool(map.entry(NULLNESS), false);
    }
    if let Some(prefix) = &refinement.prefix {
        _ = pack::write_str(map.entry(PREFIX), &prefix[..prefix.floor_char_boundary(MAX_PREFIX)]);
    }
    for (key, bound) in [(MIN, &refinement.min), (MAX, &refinement.max)] {
        let Some((number, inclusive)) = bound else { continue };
        _ = pack::write_array_len(map.entry(key), 2);
        map.number(number);
        _ = pack::write_bool(&mut map.0, *inclusive);
    }
    let min_length = if refinement.min_length > 0 { Some(refinement.min_length) } else { None };
    for (key, bound) in [(MIN_LENGTH, min_length), (MAX_LENGTH, refinement.max_length)] {
        if let Some(length) = bound.and_then(|length| i64::try_from(length).ok()) {
            _ = pack::write_sint(map.entry(key), length);
        }
    }
    map.0.into_vec()
}

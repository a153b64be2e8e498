//! Making values.

use super::container::Shape;
use super::repr::Repr;
use super::types::{Names, position};
use super::{Number, ObjectType, Type, Value, set};
use crate::addr::Name;
use std::sync::{Arc, OnceLock};
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The text in Unicode normal form C, in which all strings and keys are held.
pub(super) fn normalized(text: Name) -> Name {
    if text.is_ascii() || is_nfc(&text) { text } else { text.nfc().collect::<String>().into() }
}

/// Splits entries into sorted keys and their values. The last of two equal keys wins.
pub(super) fn sorted_entries<K: Into<Name>, V>(
    entries: impl IntoIterator<Item = (K, V)>,
) -> (Names, Vec<V>) {
    let mut entries: Vec<_> =
        entries.into_iter().map(|(key, value)| (normalized(key.into()), value)).collect();
    if !entries.is_sorted_by(|left, right| left.0 < right.0) {
        entries.reverse();
        entries.sort_by(|left, right| left.0.cmp(&right.0));
        entries.dedup_by(|left, right| left.0 == right.0);
    }
    let mut values = Vec::with_capacity(entries.len());
    let keys = entries.into_iter().map(|(key, value)| {
        values.push(value);
        key
    });
    (keys.collect(), values)
}

/// The element type of a collection of these values: their own, if they agree on one. Nulls and unknowns of
/// no type take it on. The error holds the declared type, for values that disagree.
pub(super) fn settle(declared: Arc<Type>, values: &mut [Value]) -> Result<Arc<Type>, Arc<Type>> {
    if values.iter().all(|value| value.has_type(&declared)) {
        return Ok(declared);
    }
    let is_untyped = |value: &Value| value.has_type(&Type::Dynamic);
    let typed = values.iter().find(|value| !is_untyped(value));
    let element = typed.map_or_else(|| declared.clone(), |value| Arc::new(value.ty()));
    if !values.iter().all(|value| is_untyped(value) || value.has_type(&element)) {
        return Err(declared);
    }
    for value in values.iter_mut().filter(|value| is_untyped(value)) {
        let make = if value.is_null() { Value::null } else { Value::unknown };
        *value = make(Type::clone(&element)).marked(value.marks);
    }
    Ok(element)
}

fn settled(declared: Arc<Type>, values: &mut [Value]) -> Arc<Type> {
    settle(declared, values).unwrap_or_else(|declared| declared)
}

impl ObjectType {
    /// An object of these attributes, from values in name order. The fast way to build many alike.
    /// Missing values are null.
    pub(crate) fn value(&self, mut values: Vec<Value>) -> Value {
        let ty = self.strict();
        values.truncate(ty.types().len());
        for missing in &ty.types()[values.len()..] {
            values.push(Value::null(missing.clone()));
        }
        let is_exact = values.iter().zip(ty.types()).all(|(value, ty)| value.has_type(ty));
        let known_type = if is_exact { OnceLock::from(ty.clone()) } else { OnceLock::new() };
        Shape::Object(ty.shared_names().clone(), known_type).holding(values)
    }
}

impl Value {
    /// The null of a type.
    pub fn null(ty: Type) -> Self {
        Repr::Null(ty).into()
    }

    /// A tuple, which [`convert`](Self::convert) can make a list or a set.
    pub fn tuple(elements: impl IntoIterator<Item = Value>) -> Self {
        Shape::Tuple(OnceLock::new()).holding(elements.into_iter().collect())
    }

    /// An object, which [`convert`](Self::convert) can make a map. The last of two equal keys wins.
    pub fn object<K: Into<Arc<str>>>(attributes: impl IntoIterator<Item = (K, Value)>) -> Self {
        let (names, values) = sorted_entries(attributes);
        Shape::Object(names, OnceLock::new()).holding(values)
    }

    /// The elements must be of one type, which stands in for `element` if that has dynamic parts.
    pub(crate) fn list(element: Type, mut elements: Vec<Value>) -> Self {
        Shape::List(settled(element.into(), &mut elements)).holding(elements)
    }

    /// Sorts, drops duplicates and lifts the elements' marks to the set.
    pub(crate) fn set(element: Type, mut elements: Vec<Value>) -> Self {
        set::build(settled(element.into(), &mut elements), elements)
    }

    pub(crate) fn map<K: Into<Name>>(
        element: Type,
        entries: impl IntoIterator<Item = (K, Value)>,
    ) -> Self {
        let (keys, mut values) = sorted_entries(entries);
        Shape::Map(keys, settled(element.into(), &mut values)).holding(values)
    }

    /// The object with one attribute set; any other value is returned as it is.
    #[must_use]
    pub fn with(&self, attribute: &str, value: impl Into<Value>) -> Self {
        let Some(Shape::Object(names, _)) = self.container().map(|container| &container.shape)
        else {
            return self.clone();
        };
        let mut children = self.children().to_vec();
        match position(names, attribute).and_then(|position| children.get_mut(position)) {
            Some(child) => {
                *child = value.into();
                self.with_children(children)
            }
            None => {
                let attributes =
                    names.iter().cloned().zip(children).chain([(attribute.into(), value.into())]);
                Self::object(attributes).marked(self.marks)
            }
        }
    }

    /// The same kind of container, with the same keys and marks, around new children given in order.
    pub(crate) fn with_children(&self, mut children: Vec<Value>) -> Self {
        let Some(container) = self.container() else { return self.clone() };
        if let Some(keys) = container.shape.keys() {
            children.resize_with(keys.len(), || Self::null(Type::Dynamic));
        }
        let rebuilt = match &container.shape {
            Shape::List(element) => {
                Shape::List(settled(element.clone(), &mut children)).holding(children)
            }
            Shape::Set(element) => set::build(settled(element.clone(), &mut children), children),
            Shape::Map(keys, element) => {
                Shape::Map(keys.clone(), settled(element.clone(), &mut children)).holding(children)
            }
            Shape::Tuple(_) => Self::tuple(children),
            Shape::Object(names, ty) => match ty.get() {
                Some(ty) => ty.value(children),
                None => Shape::Object(names.clone(), OnceLock::new()).holding(children),
            },
        };
        rebuilt.marked(self.marks)
    }

    /// The value with null for each part that is not known yet. A planned object can then be
    /// [deserialized](Self::deserialize) into a type that has an `Option` for each of those.
    #[must_use]
    pub fn unknowns_as_null(&self) -> Self {
        match self.is_known() {
            _ if self.is_wholly_known() => self.clone(),
            true => {
                self.with_children(self.children().iter().map(Self::unknowns_as_null).collect())
            }
            false => Self::null(self.ty()).marked(self.marks),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => |$name:ident| $value:expr;)*) => {$(
        impl From<$source> for Value {
            fn from($name: $source) -> Self {
                $value
            }
        }
    )*};
}

value_from! {
    bool => |flag| Repr::Bool(flag).into();
    Number => |number| Repr::Number(number).into();
    i32 => |number| i64::from(number).into();
    u16 => |number| i64::from(number).into();
    u32 => |number| i64::from(number).into();
    i64 => |number| Number::from(number).into();
    u64 => |number| i64::try_from(number).map_or_else(|_| Number::from_integer(number.into()), Number::from).into();
    usize => |number| (number as u64).into();
    Arc<str> => |text| Repr::String(normalized(text)).into();
    &str => |text| Name::from(text).into();
    String => |text| Name::from(text).into();
}

/// A tuple, which converts to a list or a set wherever one is wanted.
impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(elements: Vec<T>) -> Self {
        Self::tuple(elements.into_iter().map(Into::into))
    }
}

/// A tuple, which converts to a list or a set wherever one is wanted.
///
/// ```
/// # use opgraph::Value;
/// assert_eq!(Value::from([vec![80u16, 443], vec![]]).to_string(), "[[80, 443], []]");
/// ```
impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(elements: [T; N]) -> Self {
        Self::tuple(elements.map(Into::into))
    }
}

//! The language's conversions between types.

use super::build::settle;
use super::container::Shape;
use super::unify::{converted_type, convertible, element_for, unify};
use super::{Entries, ObjectType, Path, PathStep, Refinement, Type, Value, ValueError, View, set};
use std::sync::Arc;

type Converted<T = Value> = Result<T, ValueError>;

impl Value {
    /// The value as one of another type, by the language's rules. Marks are kept.
    ///
    /// Numbers and bools convert to and from strings, tuples to lists and sets, objects to and from maps.
    /// Where the type is `Dynamic`, the value keeps its own.
    pub fn convert(&self, ty: &Type) -> Result<Value, ValueError> {
        if self.conforms_to(ty) {
            return Ok(self.clone());
        }
        match self.convert_content(ty) {
            Ok(converted) => Ok(converted.marked(self.marks)),
            Err(error) if self.marks.is_empty() => Err(error),
            // The keys of a secret are secret too.
            Err(error) => Err(ValueError { path: Path::default(), ..error }),
        }
    }

    fn convert_content(&self, ty: &Type) -> Converted {
        match (self.view(), ty) {
            (View::Null | View::Unknown, _) => self.convert_absent(ty),
            (View::Bool(flag), Type::String) => Ok(if flag { "true" } else { "false" }.into()),
            (View::Number(number), Type::String) => Ok(number.to_string().into()),
            (View::String(text), Type::Number) => text.parse::<super::Number>().map(Value::from),
            (View::String("true" | "1"), Type::Bool) => Ok(true.into()),
            (View::String("false" | "0"), Type::Bool) => Ok(false.into()),
            (View::String(_), Type::Bool) => Err(ValueError::new(
                "a bool is required, and only \"true\" and \"false\" convert to one",
            )),
            // Unknown elements have no place in the order yet, and may turn out to be equal.
            (View::Set([_, _, ..]), Type::List(_)) if !self.is_wholly_known() => {
                Self::unknown(self.ty()).convert_absent(ty)
            }
            (
                View::List(_) | View::Set(_) | View::Tuple(_),
                Type::List(element) | Type::Set(element),
            )
            | (View::Map(_) | View::Object(_), Type::Map(element)) => {
                self.convert_to_collection(ty, element)
            }
            (View::Tuple(elements), Type::Tuple(types)) if elements.len() == types.len() => {
                self.convert_children(types.iter()).map(Value::tuple)
            }
            (View::Map(entries) | View::Object(entries), Type::Object(object)) => {
                to_object(entries, object)
            }
            _ => Err(mismatch(&self.ty(), ty)),
        }
    }

    /// A null or unknown value, which converts if its type does.
    fn convert_absent(&self, to: &Type) -> Converted {
        let from = self.ty();
        if !convertible(&from, to) {
            return Err(mismatch(&from, to));
        }
        let ty = converted_type(&from, to);
        if self.is_null() {
            return Ok(Self::null(ty));
        }
        let (least, max_length) = self.length_bounds();
        let min_length = if matches!(ty, Type::Set(_)) { least.min(1) } else { least };
        let not_null = self.is_never_null();
        Ok(Self::refined(
            ty,
            Refinement { not_null, min_length, max_length, ..Refinement::default() },
        ))
    }

    fn convert_children<'a>(&self, types: impl Iterator<Item = &'a Type>) -> Converted<Vec<Value>> {
        let mut converted = Vec::with_capacity(self.children().len());
        for (position, (child, ty)) in self.children().iter().zip(types).enumerate() {
            converted
                .push(child.convert(ty).map_err(|error| error.inside(self.step_to(position)))?);
        }
        Ok(converted)
    }

    fn convert_to_collection(&self, ty: &Type, wanted: &Arc<Type>) -> Converted {
        let is_structure = matches!(self.view(), View::Tuple(_) | View::Object(_));
        let mut declared =
            if wanted.is_primitive() { wanted.clone() } else { wanted.strict().into() };
        let mut values = match **wanted {
            Type::Dynamic if is_structure => {
                declared = element_for(&self.ty(), wanted).ok_or_else(no_common_type)?.into();
                self.convert_children(std::iter::repeat(&*declared))?
            }
            _ => self.convert_children(std::iter::repeat(&**wanted))?,
        };
        if values.is_empty() && !is_structure {
            let from = self.ty();
            if !convertible(&from, ty) {
                return Err(mismatch(&from, ty));
            }
            if let (Type::Dynamic, Some(own)) = (&**wanted, from.element()) {
                declared = own.clone().into();
            }
        }
        let element = match settle(declared, &mut values) {
            Ok(element) => element,
            Err(_) if matches!(ty, Type::Set(_)) => return Err(no_common_type()),
            Err(_) => unify_values(&mut values)?,
        };
        Ok(match (ty, self.container().and_then(|container| container.shape.keys())) {
            (Type::Set(_), _) => set::build(element, values),
            (_, Some(keys)) => Shape::Map(keys.clone(), element).holding(values),
            (_, None) => Shape::List(element).holding(values),
        })
    }
}

/// Brings values whose dynamic parts differ to one type.
pub(super) fn unify_values(values: &mut [Value]) -> Converted<Arc<Type>> {
    let element =
        unify(&values.iter().map(Value::ty).collect::<Vec<_>>()).ok_or_else(no_common_type)?;
    for value in values.iter_mut() {
        *value = value.convert(&element).map_err(|_| no_common_type())?;
    }
    settle(element.into(), values).map_err(|_| no_common_type())
}

/// Surplus entries are dropped.
fn to_object(entries: Entries<'_>, object: &ObjectType) -> Converted {
    let mut values = Vec::with_capacity(object.types().len());
    for (position, (name, ty)) in object.names().iter().zip(object.types()).enumerate() {
        values.push(match entries.get(name) {
            Some(value) => value
                .convert(ty)
                .map_err(|error| error.inside(PathStep::Attribute(name.clone())))?,
            None if object.is_optional(position) => Value::null(ty.strict()),
            None => return Err(missing_attribute(name)),
        });
    }
    Ok(object.value(values))
}

fn missing_attribute(name: &str) -> ValueError {
    ValueError::new(format!("attribute {name:?} is required"))
}

fn no_common_type() -> ValueError {
    ValueError::new("all elements must have the same type, or convert to one")
}

fn mismatch(from: &Type, to: &Type) -> ValueError {
    match (from, to) {
        (Type::Tuple(from), Type::Tuple(to)) if from.len() != to.len() => {
            return ValueError::new(format!(
                "a tuple of length {} is required, not {}",
                to.len(),
                from.len()
            ));
        }
        (Type::Object(from), Type::Object(to)) => {
            for (position, (name, wanted)) in to.iter().enumerate() {
                match from.get(name) {
                    None if !to.is_optional(position) => return missing_attribute(name),
                    Some(have) if !convertible(have, wanted) => {
                        return mismatch(have, wanted).inside(PathStep::Attribute(name.into()));
                    }
                    _ => {}
                }
            }
        }
        _ => {}
    }
    ValueError::new(format!("{} is required, not {}", to.with_article(), from.with_article()))
}

impl Type {
    /// For a sentence: "a string", "an object".
    pub(crate) fn with_article(&self) -> String {
        match self {
            Self::Dynamic => "a value of any type".into(),
            Self::Object(_) => format!("an {self}"),
            _ => format!("a {self}"),
        }
    }
}

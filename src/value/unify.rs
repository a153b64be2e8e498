//! Which types convert to which, and the one type that several convert to.

use super::types::same_names;
use super::{ObjectType, Type};
use crate::collections::Set;
use std::cmp::Ordering;

/// Whether some value of one type converts to the other.
pub(crate) fn convertible(from: &Type, to: &Type) -> bool {
    use Type::{Bool, Dynamic, List, Map, Number, Object, String, Tuple};
    match (from, to) {
        (Dynamic, _) | (_, Dynamic) | (Bool | Number, String) | (String, Bool | Number) => true,
        (List(from) | Type::Set(from), List(to) | Type::Set(to)) | (Map(from), Map(to)) => {
            convertible(from, to)
        }
        (Tuple(_), List(to) | Type::Set(to)) | (Object(_), Map(to)) => element_for(from, to)
            .is_some_and(|to| from.parts().iter().all(|part| convertible(part, &to))),
        (Tuple(from), Tuple(to)) => {
            from.len() == to.len()
                && from.iter().zip(to.iter()).all(|(from, to)| convertible(from, to))
        }
        (Object(from), Object(to)) if from.is_same(to) => true,
        (Object(from), Object(to)) => to.iter().enumerate().all(|(position, (name, wanted))| {
            from.get(name).map_or(to.is_optional(position), |have| convertible(have, wanted))
        }),
        (Map(from), Object(to)) => {
            let mut wanted = to.types().iter().enumerate();
            wanted.all(|(position, wanted)| to.is_optional(position) || convertible(from, wanted))
        }
        _ => from == to,
    }
}

/// What the parts of a tuple or object convert to, on the way to a collection of `wanted`.
pub(super) fn element_for(structure: &Type, wanted: &Type) -> Option<Type> {
    let parts = structure.parts();
    if *wanted != Type::Dynamic || parts.is_empty() {
        return Some(wanted.clone());
    }
    let element = unify(parts)?;
    let is_mixed = element == Type::Dynamic && parts.iter().any(|part| *part != Type::Dynamic);
    (!is_mixed || matches!(structure, Type::Object(_))).then_some(element)
}

/// The type that all of these convert to, though perhaps not for every value.
pub(crate) fn unify(types: &[Type]) -> Option<Type> {
    unify_each(types.iter())
}

fn unify_each<'a>(types: impl Iterator<Item = &'a Type>) -> Option<Type> {
    let mut types: Vec<&Type> = types.collect();
    types.dedup();
    if types.len() > 2 {
        let mut seen = Set::default();
        types.retain(|ty| seen.insert(*ty));
    }
    match types[..] {
        [] => None,
        [only] => Some(only.clone()),
        _ => unify_distinct(&types),
    }
}

fn unify_distinct(types: &[&Type]) -> Option<Type> {
    let count = |is: fn(&Type) -> bool| types.iter().filter(|ty| is(ty)).count();
    let lists = count(|ty| matches!(ty, Type::List(_)));
    let tuples = count(|ty| matches!(ty, Type::Tuple(_)));
    let maps = count(|ty| matches!(ty, Type::Map(_)));
    let objects = count(|ty| matches!(ty, Type::Object(_)));
    let sets = count(|ty| matches!(ty, Type::Set(_)));
    let typed = count(|ty| !matches!(ty, Type::Dynamic));
    if [lists, tuples, maps, objects, sets].contains(&typed) {
        return if typed < types.len() { Some(Type::Dynamic) } else { unify_one_kind(types) };
    }
    if objects > 0 && tuples > 0 {
        return None;
    }
    let as_collection = match typed {
        _ if lists + tuples == typed => unify_as_collection(types, Type::list),
        _ if maps + objects == typed => unify_as_collection(types, Type::map),
        _ => None,
    };
    as_collection.or_else(|| most_general(types))
}

fn all_convert(types: &[&Type], to: &Type) -> bool {
    types.iter().all(|ty| convertible(ty, to))
}

fn collection_of_parts(types: &[&Type], collection: impl Fn(Type) -> Type) -> Option<Type> {
    let element = unify_each(types.iter().flat_map(|ty| ty.parts()))?;
    let ty = collection(element);
    if all_convert(types, &ty) { Some(ty) } else { None }
}

fn unify_one_kind(types: &[&Type]) -> Option<Type> {
    let first = *types.first()?;
    let is_alike = |ty: &&Type| match (first, ty) {
        (Type::Object(left), Type::Object(right)) => {
            same_names(left.shared_names(), right.shared_names())
        }
        _ => first.parts().len() == ty.parts().len(),
    };
    if first.element().is_none() && types.iter().all(is_alike) {
        let column = |position| unify_each(types.iter().filter_map(|ty| ty.parts().get(position)));
        let parts = (0..first.parts().len()).map(column).collect::<Option<Vec<Type>>>()?;
        let unified = match first {
            Type::Object(object) => {
                Type::Object(ObjectType::new(object.shared_names().clone(), parts.into()))
            }
            _ => Type::tuple(parts),
        };
        if all_convert(types, &unified) {
            return Some(unified);
        }
    }
    match first {
        Type::Object(_) => collection_of_parts(types, Type::map),
        _ => collection_of_parts(types, |element| first.with_element(element)),
    }
}

/// Lists with tuples, or maps with objects: the structures become one collection first.
fn unify_as_collection(types: &[&Type], collection: fn(Type) -> Type) -> Option<Type> {
    let is_structure = |ty: &Type| matches!(ty, Type::Tuple(_) | Type::Object(_));
    let structures: Vec<&Type> = types.iter().copied().filter(|ty| is_structure(ty)).collect();
    let merged = collection_of_parts(&structures, collection)?;
    unify_each(types.iter().map(|ty| if is_structure(ty) { &merged } else { *ty }))
        .filter(|ty| ty.element().is_some())
}

/// The most general of the types themselves to which all the others convert.
fn most_general(types: &[&Type]) -> Option<Type> {
    let mut best: Option<&Type> = None;
    for candidate in types {
        if best.is_none_or(|best| generality(candidate, best).is_gt())
            && all_convert(types, candidate)
        {
            best = Some(candidate);
        }
    }
    best.cloned()
}

/// `Greater` if the left type is the better target for the two; `Equal` if neither is.
fn generality(left: &Type, right: &Type) -> Ordering {
    use Type::{Bool, Dynamic, List, Map, Number, Object, String, Tuple};
    let outranks = |left: &Type, right: &Type| {
        matches!(
            (left, right),
            (String, Bool | Number)
                | (List(_), Tuple(_))
                | (List(_) | Tuple(_), Type::Set(_))
                | (Map(_), Object(_))
        ) || (*left != Dynamic && *right == Dynamic)
    };
    let is_alike = match (left, right) {
        (Object(left), Object(right)) => same_names(left.shared_names(), right.shared_names()),
        _ => {
            std::mem::discriminant(left) == std::mem::discriminant(right)
                && left.parts().len() == right.parts().len()
        }
    };
    if !is_alike {
        return outranks(left, right).cmp(&outranks(right, left));
    }
    let orders =
        left.parts().iter().zip(right.parts()).map(|(left, right)| generality(left, right));
    let (ahead, behind) = orders.fold((false, false), |(ahead, behind), order| {
        (ahead || order.is_gt(), behind || order.is_lt())
    });
    ahead.cmp(&behind)
}

/// The type of a null or unknown after conversion: `to`, with its dynamic parts taken from `from`.
pub(super) fn converted_type(from: &Type, to: &Type) -> Type {
    match (from, to) {
        (_, Type::Dynamic) => from.clone(),
        _ if *from == Type::Dynamic || from.is_primitive() || !to.has_dynamic() => to.strict(),
        (_, Type::List(element) | Type::Set(element) | Type::Map(element)) => {
            to.with_element(converted_type(&unify(from.parts()).unwrap_or(Type::Dynamic), element))
        }
        (_, Type::Object(object)) => {
            let attribute = |(name, wanted): (&str, &Type)| {
                let have =
                    if let Type::Object(from) = from { from.get(name) } else { from.element() };
                converted_type(
                    have.filter(|have| convertible(have, wanted)).unwrap_or(&Type::Dynamic),
                    wanted,
                )
            };
            Type::Object(ObjectType::new(
                object.shared_names().clone(),
                object.iter().map(attribute).collect(),
            ))
        }
        _ => Type::tuple(
            from.parts().iter().zip(to.parts()).map(|(from, to)| converted_type(from, to)),
        ),
    }
}

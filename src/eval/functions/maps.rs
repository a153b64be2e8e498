//! Reading and building maps and objects.

use super::args::{
    Args, Outcome, any, bad, check_elements, element_type, failed, mismatch, pending, string,
};
use super::{Builtin, Kind, Returns, builtin, param};
use crate::addr::Name;
use crate::collections::Map;
use crate::eval::Evaluator;
use crate::value::{Marks, Type, Value, View};

const LISTS_BY_KEY: Kind = Kind::Map(&Kind::List(&Kind::String));

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("keys", &[any("inputMap").unknown().marked()], Returns::Fixed(Kind::Any), keys),
    builtin("values", &[any("mapping").marked()], Returns::Computed(values_type), values),
    builtin(
        "lookup",
        &[any("inputMap").marked(), string("key").marked()],
        Returns::Computed(lookup_type),
        lookup,
    )
    .variadic(any("default").nullable().unknown().marked())
    .may_return_null(),
    builtin("merge", &[], Returns::Computed(merge_type), merge)
        .variadic(any("maps").nullable().marked()),
    builtin(
        "zipmap",
        &[param("keys", Kind::List(&Kind::String)).marked(), any("values").marked()],
        Returns::Computed(zipmap_type),
        zipmap,
    ),
    builtin(
        "transpose",
        &[param("values", LISTS_BY_KEY).wholly_known()],
        Returns::Fixed(LISTS_BY_KEY),
        transpose,
    ),
];

fn keys(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let map = &args[0];
    let strings = |names: &[Name]| names.iter().cloned().map(Value::from).collect::<Vec<_>>();
    let keys = match map.view() {
        View::Map(entries) => Value::list(Type::String, strings(entries.keys())),
        View::Object(entries) => Value::tuple(strings(entries.keys())),
        _ => match map.ty() {
            Type::Dynamic => pending(Type::Dynamic),
            Type::Map(_) => pending(Type::list(Type::String)),
            Type::Object(object) => Value::tuple(strings(object.names())),
            _ => return Err(mismatch(0, "a map or object", map)),
        },
    };
    Ok(keys.marked(map.marks()))
}

fn values_type(args: &[Value]) -> Outcome<Type> {
    match args[0].ty() {
        Type::Dynamic => Ok(Type::Dynamic),
        Type::Map(element) => Ok(Type::List(element)),
        Type::Object(object) => Ok(Type::Tuple(object.types().into())),
        _ => Err(mismatch(0, "a map or object", &args[0])),
    }
}

fn values(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let map = &args[0];
    let entries = args.mapping(0)?;
    let values = match map.view() {
        View::Map(_) => Value::list(element_type(map), entries.values().to_vec()),
        _ => Value::tuple(entries.values().to_vec()),
    };
    Ok(values.marked(map.marks()))
}

/// The default of a lookup, converted to the element type if the first argument is a map.
fn lookup_default(args: &[Value], element: Option<&Type>) -> Outcome<Option<Value>> {
    match (&args[2..], element) {
        ([], _) => Ok(None),
        ([default], None) => Ok(Some(default.clone())),
        ([default], Some(element)) => default.convert(element).map(Some).map_err(|_| {
            bad(2, format!("the default must have the type of the map's elements, {element}"))
        }),
        _ => Err(bad(3, "there can be only one default")),
    }
}

fn no_such_key(key: &str) -> crate::eval::functions::Problem {
    bad(1, format!("there is no key {key:?}, and no default is given"))
}

fn lookup_type(args: &[Value]) -> Outcome<Type> {
    match (args[0].ty(), args[1].as_str()) {
        (Type::Map(element), _) => {
            lookup_default(args, Some(&element)).map(|_| Type::clone(&element))
        }
        (Type::Object(object), Some(key)) => {
            let default = lookup_default(args, None)?;
            object.get(key).cloned().or_else(|| Some(default?.ty())).ok_or_else(|| no_such_key(key))
        }
        (Type::Object(_) | Type::Dynamic, _) => Ok(Type::Dynamic),
        _ => Err(mismatch(0, "a map or object", &args[0])),
    }
}

fn lookup(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let entries = args.mapping(0)?;
    let key = args.text(1)?;
    let element = matches!(args[0].view(), View::Map(_)).then(|| element_type(&args[0]));
    let default = lookup_default(args, element.as_ref())?;
    let found = entries.get(key).cloned().or(default).ok_or_else(|| no_such_key(key))?;
    Ok(found.marked(args[..2].marks()))
}

/// The type that all the arguments have, if they have the same one.
fn shared_type(args: &[Value]) -> Option<Type> {
    let ty = args.first()?.ty();
    args[1..].iter().all(|other| other.ty() == ty).then_some(ty)
}

fn merge_type(args: &[Value]) -> Outcome<Type> {
    let mut attributes = Vec::new();
    let mut are_keys_known = true;
    for (index, map) in args.iter().enumerate() {
        match (map.ty(), map.entries()) {
            (Type::Dynamic, _) => return Ok(Type::Dynamic),
            (Type::Map(_) | Type::Object(_), _) if map.is_null() => {}
            (Type::Object(object), _) => {
                attributes
                    .extend(object.names().iter().cloned().zip(object.types().iter().cloned()));
            }
            (Type::Map(element), Some(entries)) => {
                attributes
                    .extend(entries.keys().iter().map(|key| (key.clone(), Type::clone(&element))));
            }
            (Type::Map(_), None) => are_keys_known = false,
            _ => return Err(mismatch(index, "a map or object", map)),
        }
    }
    let attributes: Map<Name, Type> = attributes.into_iter().collect();
    Ok(shared_type(args)
        .unwrap_or_else(|| if are_keys_known { Type::object(attributes) } else { Type::Dynamic }))
}

fn merge(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let mut merged = Vec::new();
    let mut marks = Marks::NONE;
    let mut follows_untyped = false;
    for (index, map) in args.iter().enumerate() {
        if map.is_null() {
            match map.ty() {
                Type::Dynamic => follows_untyped = true,
                Type::Map(_) | Type::Object(_) => {}
                // OpenTofu stops checking types at the first untyped null.
                _ if follows_untyped => {}
                _ => return Err(mismatch(index, "a map or object", map)),
            }
            continue;
        }
        marks |= map.marks();
        if follows_untyped && map.elements().is_some_and(<[_]>::is_empty) {
            continue;
        }
        let entries = args.mapping(index)?;
        check_elements(cx, merged.len() + entries.len())?;
        merged.extend(entries.keys().iter().cloned().zip(entries.values().iter().cloned()));
    }
    let has_object = args.iter().any(|map| matches!(map.view(), View::Object(_)));
    Ok(match shared_type(args) {
        Some(Type::Map(element)) if !has_object => Value::map(Type::clone(&element), merged),
        _ => Value::object(merged),
    }
    .marked(marks))
}

/// The keys of a zipmap, which must be as many as its values.
fn zip_keys(args: &[Value], values: usize) -> Outcome<Vec<Name>> {
    let keys = args.items(0)?;
    if keys.len() != values {
        return Err(failed(format!("there are {} keys but {values} values", keys.len())));
    }
    let name = |(at, key): (usize, &Value)| {
        key.as_name()
            .cloned()
            .ok_or_else(|| bad(0, format!("element {at} is null, which cannot be a key")))
    };
    keys.iter().enumerate().map(name).collect()
}

fn zipmap_type(args: &[Value]) -> Outcome<Type> {
    match args[1].ty() {
        Type::List(element) => Ok(Type::Map(element)),
        Type::Tuple(types) if args[0].is_wholly_known() => {
            let pairs = zip_keys(args, types.len())?.into_iter().zip(types.iter().cloned());
            Ok(Type::object(pairs.collect::<Map<_, _>>()))
        }
        Type::Tuple(_) | Type::Dynamic => Ok(Type::Dynamic),
        _ => Err(mismatch(1, "a list or tuple", &args[1])),
    }
}

fn zipmap(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let values = args.sequence(1)?;
    if !args[0].is_wholly_known() {
        return Ok(pending(zipmap_type(args)?).marked(args.marks()));
    }
    let pairs = zip_keys(args, values.len())?.into_iter().zip(values.iter().cloned());
    Ok(match args[1].view() {
        View::List(_) => Value::map(element_type(&args[1]), pairs),
        _ => Value::object(pairs),
    }
    .marked(args[0].deep_marks() | args[1].marks()))
}

fn transpose(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let entries = args.mapping(0)?;
    check_elements(cx, entries.values().iter().filter_map(Value::elements).map(<[_]>::len).sum())?;
    let mut holders: Map<Name, Vec<Value>> = Map::default();
    for (key, list) in entries.keys().iter().zip(entries.values()) {
        let holder = Value::from(key.clone());
        for item in
            list.elements().ok_or_else(|| bad(0, format!("the list at key {key:?} is null")))?
        {
            let name = item
                .as_name()
                .ok_or_else(|| bad(0, format!("the list at key {key:?} holds a null")))?;
            holders.entry(name.clone()).or_default().push(holder.clone());
        }
    }
    let lists = holders.into_iter().map(|(name, keys)| (name, Value::list(Type::String, keys)));
    Ok(Value::map(Type::list(Type::String), lists))
}

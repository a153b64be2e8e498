//! `for` expressions.

use super::walk::{Walk, anything};
use crate::addr::Name;
use crate::collections::OrderedMap;
use crate::diag::Span;
use crate::syntax::{Expr, For};
use crate::value::{Marks, Type, Value, View};

const INVALID_CONDITION: &str = "Invalid for condition";

/// The keys and elements of a collection. A set's elements are their own keys.
pub(super) fn keyed_elements(collection: &Value) -> impl Iterator<Item = (Value, &Value)> {
    collection.children().iter().enumerate().map(|(position, element)| {
        let name = collection.entries().and_then(|entries| entries.keys().get(position));
        let key = match (collection.view(), name) {
            (View::Set(_), _) => element.clone(),
            (_, Some(name)) => name.clone().into(),
            (_, None) => position.into(),
        };
        (key, element)
    })
}

/// What a loop has made so far.
#[derive(Default)]
struct Results {
    elements: Vec<Value>,
    attributes: OrderedMap<Name, Value>,
    groups: OrderedMap<Name, Vec<Value>>,
    count: usize,
    weight: usize,
    marks: Marks,
    /// Whether a condition or key was unknown, which leaves the shape of the result open.
    is_unknown: bool,
}

impl Results {
    fn into_value(self, each: &For) -> Value {
        let value = match each.key {
            _ if self.is_unknown => anything(),
            None => Value::tuple(self.elements),
            Some(_) if each.group => Value::object(
                self.groups.into_iter().map(|(key, group)| (key, Value::tuple(group))),
            ),
            Some(_) => Value::object(self.attributes),
        };
        value.marked(self.marks)
    }
}

impl Walk<'_> {
    /// The collection to loop over, which may be unknown; `None` after an error.
    pub(super) fn iterable(&mut self, expr: &Expr, summary: &str) -> Option<Value> {
        let collection = self.value(expr);
        let found = match collection.view() {
            View::Null => "null".into(),
            _ if collection.depth() == 0 && collection.ty().is_primitive() => {
                collection.ty().with_article()
            }
            _ => return Some(collection),
        };
        self.fail(&expr.span, summary, || {
            format!("A list, set, tuple, map or object is required, and this is {found}.")
        });
        None
    }

    pub(super) fn for_each(&mut self, each: &For, span: &Span) -> Value {
        let Some(collection) = self.iterable(&each.collection, "Invalid for collection") else {
            return anything();
        };
        if collection.has_type(&Type::Dynamic) {
            return collection;
        }
        let mut results = Box::new(Results {
            marks: collection.marks(),
            is_unknown: !collection.is_known(),
            ..Results::default()
        });
        let outer_names = self.bindings.len();
        let outer_marks = self.hidden;
        self.hidden |= collection.marks();
        self.bindings.extend(each.names().map(|name| (name.clone(), anything())));
        if let (Some(condition), []) = (&each.condition, collection.children()) {
            self.check_idle_condition(condition, &mut results);
        }
        self.repeat(keyed_elements(&collection), |walk, (key, element)| {
            for (binding, value) in
                walk.bindings[outer_names..].iter_mut().rev().zip([element.clone(), key])
            {
                binding.1 = value;
            }
            walk.round(each, &mut results);
            walk.check_collection(results.count, results.weight, span);
        });
        self.bindings.truncate(outer_names);
        self.hidden = outer_marks;
        self.bounded(results.into_value(each), span)
    }

    /// A condition that can never be valid is an error even with no element to try it on.
    fn check_idle_condition(&mut self, condition: &Expr, results: &mut Results) {
        let before = self.errors.len();
        let marks = self.required(condition, &Type::Bool, INVALID_CONDITION).marks();
        results.is_unknown |= self.errors.len() > before;
        if results.is_unknown {
            results.marks |= marks;
        }
    }

    /// A condition or key, whose marks pass to the whole result.
    fn control(&mut self, expr: &Expr, ty: &Type, summary: &str, results: &mut Results) -> Value {
        let value = self.required(expr, ty, summary);
        results.marks |= value.marks();
        results.is_unknown |= !value.is_known();
        value
    }

    fn round(&mut self, each: &For, results: &mut Results) {
        if let Some(condition) = &each.condition
            && self.control(condition, &Type::Bool, INVALID_CONDITION, results).as_bool()
                != Some(true)
        {
            return;
        }
        let key = each.key.as_ref().map(|key| {
            (self.control(key, &Type::String, "Invalid object key", results), &key.span)
        });
        if key.as_ref().is_some_and(|(key, _)| !key.is_known()) {
            return;
        }
        let value = self.value(&each.value);
        results.count += 1;
        results.weight = results.weight.saturating_add(value.weight());
        match key {
            Some((key, span)) => self.insert(&key, value, span, each.group, results),
            None => results.elements.push(value),
        }
    }

    fn insert(
        &mut self,
        key: &Value,
        value: Value,
        span: &Span,
        group: bool,
        results: &mut Results,
    ) {
        let Some(name) = key.as_name().cloned() else { return };
        if group {
            results.groups.entry(name).or_default().push(value);
        } else if results.attributes.insert(name, value).is_some() {
            let shown = key.clone().marked(self.hidden);
            self.fail(span, "Duplicate object key", || {
                format!("Two elements give the key {shown}. To group the values of equal keys, write ... after the value.")
            });
        }
    }
}

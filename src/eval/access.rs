//! Names, and the steps after them: attributes, indexes and splats.

use super::Operation;
use super::walk::{Walk, anything};
use crate::addr::Name;
use crate::diag::{Diagnostic, Span, did_you_mean};
use crate::syntax::{Expr, Reference, Step};
use crate::value::{Marks, Refinement, Type, Value, View};
use std::ops::ControlFlow;

/// Among more keys than this, no close one is looked for.
const MAX_CANDIDATES: usize = 2000;

impl Walk<'_> {
    pub(super) fn named(&mut self, root: &Name, steps: &[Step], span: &Span) -> Value {
        let (value, taken) = self
            .resolve(root, steps, span)
            .unwrap_or_else(|error| (self.fail_firmly(error, span), 0));
        self.heaviest_input = self.heaviest_input.max(value.weight());
        self.follow_outermost(value, steps.get(taken..).unwrap_or_default(), span)
    }

    /// The value of a name, and how many of the steps that took.
    fn resolve(
        &mut self,
        root: &Name,
        steps: &[Step],
        span: &Span,
    ) -> Result<(Value, usize), Diagnostic> {
        if let Some(value) = self.local(root)? {
            return Ok((value, 0));
        }
        let (reference, taken) = Reference::parse(root, steps, span)?;
        match (&reference, steps.get(taken)) {
            (Reference::Resource { .. } | Reference::Module { .. }, Some(Step::Index(key))) => {
                let key = self.value(key);
                Ok((self.instance(&reference, &key, span), taken + 1))
            }
            _ => Ok((self.evaluator.scope.resolve(&reference)?, taken)),
        }
    }

    fn instance(&mut self, of: &Reference, key: &Value, span: &Span) -> Value {
        let scope = self.evaluator.scope;
        if key.marks().is_empty()
            && let Some(instance) = scope.instance(of, key)
        {
            return instance;
        }
        match scope.resolve(of) {
            Ok(whole) => self.index(&whole, key, span).marked(whole.marks()),
            Err(error) => self.fail_firmly(error, span),
        }
    }

    /// What a name stands for, as far as that can be told without evaluating a key.
    pub(super) fn peek(&mut self, root: &Name, steps: &[Step], span: &Span) -> Option<Value> {
        let scope = self.evaluator.scope;
        let declared = || {
            let (reference, taken) = Reference::parse(root, steps, span).ok()?;
            let instance = match steps.get(taken) {
                Some(Step::Index(key)) => {
                    key.as_literal().and_then(|key| scope.instance(&reference, key))
                }
                _ => None,
            };
            instance.or_else(|| scope.resolve(&reference).ok())
        };
        let value = self.local(root).ok()?.or_else(declared)?;
        self.heaviest_input = self.heaviest_input.max(value.weight());
        Some(value)
    }

    /// A name that a loop binds, or any name in a template.
    fn local(&self, root: &Name) -> Result<Option<Value>, Diagnostic> {
        if let Some((_, value)) = self.bindings.iter().rev().find(|(name, _)| name == root) {
            return Ok(Some(value.clone()));
        }
        let variables = self.variables.as_ref();
        variables.map(|variables| self.variable(variables, root).cloned()).transpose()
    }

    /// One of the variables of a template.
    pub(super) fn variable<'v>(
        &self,
        variables: &'v Value,
        name: &str,
    ) -> Result<&'v Value, Diagnostic> {
        variables.get(name).ok_or_else(|| {
            let hint = suggestion(name, variables, self.may_quote(variables));
            let detail = format!("The template was given no variable called {name:?}.{hint}");
            Diagnostic::error("Unknown template variable").with_detail(detail)
        })
    }

    pub(super) fn traversal(&mut self, base: &Expr, steps: &[Step], span: &Span) -> Value {
        let value = self.value(base);
        self.follow_outermost(value, steps, span)
    }

    /// For steps that are inside no splat. Their splats are done once for the same source.
    fn follow_outermost(&mut self, mut value: Value, steps: &[Step], span: &Span) -> Value {
        for (position, step) in steps.iter().enumerate() {
            value = match step {
                Step::Splat(each) => self.splat_once(&value, each, steps.len() - position, span),
                _ => self.step(&value, step, span),
            };
        }
        value
    }

    fn follow(&mut self, mut value: Value, steps: &[Step], span: &Span) -> Value {
        for step in steps {
            value = self.step(&value, step, span);
        }
        value
    }

    fn step(&mut self, value: &Value, step: &Step, span: &Span) -> Value {
        let next = match step {
            Step::Attribute(name) => self.attribute(value, name, span),
            Step::Index(key) => {
                let key = self.value(key);
                self.index(value, &key, span)
            }
            Step::Splat(each) => self.splat(value, each, span),
        };
        next.marked(value.marks())
    }

    fn attribute(&mut self, value: &Value, name: &str, span: &Span) -> Value {
        if let Some(found) = value.get(name) {
            return found.clone();
        }
        if !value.is_known() {
            match value.ty() {
                Type::Dynamic => return anything(),
                Type::Map(element) => return Value::unknown(Type::clone(&element)),
                Type::Object(ref object) if let Some(ty) = object.get(name) => {
                    return Value::unknown(ty.clone());
                }
                _ => {}
            }
        }
        let may_suggest = self.may_quote(value);
        self.fail(span, "Unsupported attribute", || no_attribute(value, name, may_suggest))
    }

    fn index(&mut self, collection: &Value, key: &Value, span: &Span) -> Value {
        let wanted = match collection.view() {
            View::Null => {
                return self.fail(span, "Invalid index", || "The value to index is null.".into());
            }
            _ if key.is_null() => {
                return self.fail(span, "Invalid index", || "The key is null.".into());
            }
            _ if key.has_type(&Type::Dynamic) => return anything(),
            View::List(_) | View::Tuple(_) => Type::Number,
            View::Map(_) | View::Object(_) => Type::String,
            _ => match collection.ty() {
                Type::Dynamic => return anything(),
                Type::List(_) | Type::Tuple(_) => Type::Number,
                Type::Map(_) | Type::Object(_) => Type::String,
                ty => return self.fail(span, "Invalid index", || not_indexable(&ty)),
            },
        };
        let Some(key) = self.converted(key, &wanted, span, "Invalid index") else {
            return anything();
        };
        if let Some(element) = element(collection, &key) {
            return element;
        }
        let quote_key = self.may_quote(&key);
        let quote_collection = self.may_quote(collection);
        self.fail(span, "Invalid index", || {
            no_element(collection, &key, quote_key, quote_collection)
        })
    }

    fn splat_once(&mut self, source: &Value, each: &[Step], position: usize, span: &Span) -> Value {
        let operands = |walk: &mut Self| {
            let mut read = vec![Some(vec![source.clone()])];
            Step::for_each_key(each, &mut |key| read.push(walk.read_by(key)));
            Some(read.into_iter().collect::<Option<Vec<_>>>()?.concat())
        };
        let begun = match self.recall(Operation::Splat(position), span, operands) {
            ControlFlow::Break(result) => return result,
            ControlFlow::Continue(begun) => begun,
        };
        let result = self.splat(source, each, span).marked(source.marks());
        self.offer(begun, span, &result);
        result
    }

    fn splat(&mut self, source: &Value, each: &[Step], span: &Span) -> Value {
        let outer = self.hidden;
        self.hidden |= source.marks();
        let result = match source.view() {
            View::List(elements) | View::Set(elements) if !elements.is_empty() => {
                let results = self.follow_each(elements.iter().cloned(), each, span);
                self.splat_list(results, span)
            }
            View::Tuple(elements) => {
                Value::tuple(self.follow_each(elements.iter().cloned(), each, span))
            }
            _ => self.splat_by_type(source, each, span),
        };
        self.hidden = outer;
        self.bounded(result, span)
    }

    fn follow_each(
        &mut self,
        elements: impl Iterator<Item = Value>,
        each: &[Step],
        span: &Span,
    ) -> Vec<Value> {
        let mut results = Vec::with_capacity(elements.size_hint().0);
        self.repeat(elements, |walk, element| {
            if walk.spend(1, span) {
                results.push(walk.follow(element, each, span));
            }
        });
        results
    }

    fn splat_list(&mut self, results: Vec<Value>, span: &Span) -> Value {
        let list = Value::list(Type::Dynamic, results);
        let ty = list.ty();
        if ty
            .element()
            .is_some_and(|element| list.children().iter().all(|child| child.has_type(element)))
        {
            return list;
        }
        let detail =
            "The results differ in type, so they cannot make a list. Use a for expression instead.";
        self.fail(span, "Invalid splat", || detail.into())
    }

    /// For a source with no elements to go by. What is not a sequence counts as one of itself, or of nothing.
    fn splat_by_type(&mut self, source: &Value, each: &[Step], span: &Span) -> Value {
        match source.ty() {
            Type::List(_) | Type::Set(_) | Type::Tuple(_) if source.is_null() => {
                self.fail(span, "Splat of a null value", || {
                    "The list, set or tuple is null.".into()
                })
            }
            _ if source.is_null() => Value::tuple([]),
            Type::Dynamic => anything(),
            Type::List(element) | Type::Set(element) => {
                let element = self.follow(Value::unknown(Type::clone(&element)), each, span).ty();
                let (min_length, max_length) = source.length_bounds();
                Value::refined(
                    Type::list(element),
                    Refinement { min_length, max_length, ..Refinement::NOT_NULL },
                )
            }
            Type::Tuple(types) => {
                let results =
                    self.follow_each(types.iter().cloned().map(Value::unknown), each, span);
                Value::unknown(Type::tuple(results.iter().map(Value::ty))).not_null()
            }
            _ => {
                let only = self.follow(source.clone(), each, span);
                if source.is_never_null() { Value::tuple([only]) } else { anything() }
            }
        }
    }
}

/// For a key of the right type. As in OpenTofu, its marks do not pass to an object's attribute.
fn element(collection: &Value, key: &Value) -> Option<Value> {
    let position = || usize::try_from(key.as_i64()?).ok();
    let (found, marks) = match collection.view() {
        View::List(elements) | View::Tuple(elements) if key.is_known() => {
            (elements.get(position()?), key.marks())
        }
        View::Map(entries) if key.is_known() => (entries.get(key.as_str()?), key.marks()),
        View::Object(entries) if key.is_known() => (entries.get(key.as_str()?), Marks::NONE),
        View::Tuple(_) | View::Object(_) => return Some(anything()),
        _ => {
            return Some(match collection.ty() {
                Type::Tuple(types) if key.is_known() => {
                    Value::unknown(types.get(position()?)?.clone()).marked(key.marks())
                }
                ty => Value::unknown(ty.element().cloned().unwrap_or(Type::Dynamic)),
            });
        }
    };
    Some(found?.clone().marked(marks))
}

fn suggestion(given: &str, container: &Value, allowed: bool) -> String {
    let among = |names: &[Name]| {
        if allowed && names.len() <= MAX_CANDIDATES {
            did_you_mean(given, names.iter().map(|name| &**name))
        } else {
            String::new()
        }
    };
    match container.entries() {
        Some(entries) => among(entries.keys()),
        None if let Type::Object(object) = container.ty() => among(object.names()),
        None => String::new(),
    }
}

fn no_attribute(value: &Value, name: &str, may_suggest: bool) -> String {
    let hint = suggestion(name, value, may_suggest);
    match value.ty() {
        _ if value.is_null() => format!("The value is null, so it has no attribute {name:?}."),
        Type::Object(_) => format!("This object has no attribute {name:?}.{hint}"),
        Type::Map(_) => format!("This map has no element with the key {name:?}.{hint}"),
        ty @ (Type::List(_) | Type::Tuple(_) | Type::Set(_)) => format!(
            "This is {}, which has no attributes. To take {name:?} from each element, write [*].{name}.",
            ty.with_article()
        ),
        ty => format!("This is {}, which has no attribute {name:?}.", ty.with_article()),
    }
}

fn not_indexable(ty: &Type) -> String {
    match ty {
        Type::Set(_) => {
            "The elements of a set have no index or key. Use tolist or a for expression.".into()
        }
        _ => format!("This is {}, which has no elements.", ty.with_article()),
    }
}

fn no_element(collection: &Value, key: &Value, quote_key: bool, quote_collection: bool) -> String {
    let shown = if quote_key { key.clone() } else { key.clone().sensitive() };
    match key.as_str() {
        Some(name) => {
            let hint = suggestion(name, collection, quote_key && quote_collection);
            format!("There is no element with the key {shown}.{hint}")
        }
        None if key.as_i64().is_none_or(|index| index < 0) => {
            "An index must be a whole number from 0 up.".into()
        }
        None if !quote_collection => format!("There is no element with the index {shown}."),
        None => format!(
            "There is no element with the index {shown}: the length is {}.",
            collection.length_bounds().0
        ),
    }
}

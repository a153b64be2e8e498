//! Bodies to objects, under a schema.

use super::dynamic::{Instances, Written};
use super::walk::{Walk, anything};
use crate::addr::Name;
use crate::collections::{OrderedMap, Set};
use crate::diag::{Span, did_you_mean};
use crate::schema::{Attribute, NestedBlock, Nesting, Schema};
use crate::syntax::{Argument, Body};
use crate::value::{Marks, Type, Value};
use std::sync::Arc;

/// What the enclosing `dynamic` blocks do to a body's arguments.
#[derive(Clone, Copy, Default)]
pub(super) struct Enclosure {
    pub marks: Marks,
    /// With an unknown `for_each`, arguments are unknown and are not evaluated.
    pub is_unknown: bool,
}

impl Walk<'_> {
    pub(super) fn body(&mut self, body: &Body, schema: &Schema) -> Value {
        self.enclosed_body(body, schema, Enclosure::default())
    }

    pub(super) fn enclosed_body(
        &mut self,
        body: &Body,
        schema: &Schema,
        enclosure: Enclosure,
    ) -> Value {
        if body.is_json {
            let labels = |name: &str| match schema.blocks.get(name) {
                None => (name == "dynamic" && !schema.attributes.contains_key(name)).then_some(1),
                Some(block) => Some(usize::from(block.nesting == Nesting::Map)),
            };
            let body = self.with_json_blocks(body, labels);
            return self.enclosed_body(&body, schema, enclosure);
        }
        let Type::Object(object) = schema.ty() else { return anything() };
        let mut values = schema.empty_value().children().to_vec();
        let mut set = |name: &Name, value| {
            if let Some(slot) =
                object.names().binary_search(name).ok().and_then(|at| values.get_mut(at))
            {
                *slot = value;
            }
        };
        for argument in &body.arguments {
            set(&argument.name, self.argument(argument, schema, enclosure));
        }
        let kinds = self.blocks_by_kind(body, schema);
        for (kind, blocks) in &kinds {
            set(kind, self.blocks(kind, blocks, body, schema, enclosure));
        }
        self.check_missing(body, schema, &kinds);
        object.value(values)
    }

    /// The same body in native form. `labels` says which properties are blocks, and how many labels they have.
    pub(super) fn with_json_blocks(
        &mut self,
        body: &Body,
        labels: impl Fn(&str) -> Option<usize>,
    ) -> Body {
        let mut arguments = Vec::new();
        let mut blocks = body.blocks.clone();
        let mut seen = Set::default();
        for argument in &body.arguments {
            match labels(&argument.name).map(|labels| argument.as_json_blocks(labels)) {
                Some(Ok(found)) => blocks.extend(found),
                Some(Err(error)) => self.errors.push(Some(error)),
                None if seen.insert(&argument.name) => arguments.push(argument.clone()),
                None => {
                    let detail =
                        || format!("The argument {:?} is set more than once.", argument.name);
                    self.fail(&argument.name_span, "Duplicate argument", detail);
                }
            }
        }
        Body { arguments, blocks, is_json: false, span: body.span.clone() }
    }

    fn argument(&mut self, argument: &Argument, schema: &Schema, enclosure: Enclosure) -> Value {
        let name = &argument.name;
        let Some(attribute) = schema.attributes.get(name) else {
            return self.fail(&argument.name_span, "Unsupported argument", || {
                if schema.blocks.contains_key(name) { format!(
                    "There is no argument {name:?} here, but there is such a block. Leave out the \"=\"."
                ) } else { format!("There is no argument {name:?} here.{}", close_name(name, schema)) }
            });
        };
        let value = if enclosure.is_unknown { anything() } else { self.value(&argument.expr) };
        match attribute.convert(&value) {
            Ok(value) => value.marked(enclosure.marks),
            Err(error) => {
                let reason = self.reason(error);
                let detail = || format!("The value of {name:?} is not suitable: {reason}.");
                self.fail(&argument.expr.span, "Incorrect attribute value type", detail);
                Value::unknown(attribute.ty.clone())
            }
        }
    }

    fn blocks_by_kind<'b>(
        &mut self,
        body: &'b Body,
        schema: &Schema,
    ) -> OrderedMap<&'b Name, Vec<Written<'b>>> {
        let mut kinds = OrderedMap::<_, Vec<_>>::default();
        for block in &body.blocks {
            match (&*block.kind, &block.labels[..]) {
                ("dynamic", [kind]) => kinds.entry(kind).or_default().push(Written::Dynamic(block)),
                ("dynamic", _) if !schema.blocks.contains_key("dynamic") => {
                    let detail =
                        "A dynamic block has one label: the type of the blocks that it makes.";
                    self.fail(&block.body.span, "Invalid dynamic block", || detail.into());
                }
                _ => kinds.entry(&block.kind).or_default().push(Written::Plain(block)),
            }
        }
        kinds
    }

    fn check_missing(
        &mut self,
        body: &Body,
        schema: &Schema,
        kinds: &OrderedMap<&Name, Vec<Written<'_>>>,
    ) {
        for (name, _) in schema.attributes.iter().filter(|(_, attribute)| attribute.required) {
            if body.argument(name).is_none() && !kinds.contains_key(name) {
                self.missing_argument(name, &body.span);
            }
        }
        for (kind, nested) in schema
            .blocks
            .iter()
            .filter(|(kind, nested)| nested.min_items > 0 && !kinds.contains_key(kind))
        {
            self.check_count(kind, nested, &[], &body.span);
        }
    }

    pub(super) fn missing_argument(&mut self, name: &str, span: &Span) -> Value {
        self.fail(span, "Missing required argument", || {
            format!("The argument {name:?} is required, but is not set.")
        })
    }

    /// The value that all the blocks of one kind make.
    fn blocks(
        &mut self,
        kind: &Name,
        blocks: &[Written<'_>],
        body: &Body,
        schema: &Schema,
        enclosure: Enclosure,
    ) -> Value {
        let span = blocks.first().map_or(&body.span, |first| &first.block().body.span);
        if let Some(nested) = schema.blocks.get(kind) {
            let mut instances = self.instances(blocks, nested, enclosure);
            let is_single = matches!(nested.nesting, Nesting::Single | Nesting::Group);
            if !is_single && !has_legacy_shape(schema) {
                instances.mark_blocks();
            }
            return self.collect(kind, nested, instances, &body.span);
        }
        let Some(attribute) = schema.attributes.get(kind) else {
            let detail =
                || format!("There are no {kind:?} blocks here.{}", close_name(kind, schema));
            return self.fail(span, "Unsupported block type", detail);
        };
        let may_be_blocks = has_legacy_shape(schema) && body.argument(kind).is_none();
        let (Some(nested), true) = (as_blocks(attribute), may_be_blocks) else {
            return self.fail(span, "Unsupported block type", || match body.argument(kind) {
                Some(_) => format!("{kind:?} is already set as an argument, so it cannot also be a block."),
                None => format!(
                    "There are no {kind:?} blocks here, but there is such an argument. Set it with \"=\"."
                ),
            });
        };
        let instances = self.instances(blocks, &nested, enclosure);
        if instances.made.is_empty() {
            if attribute.required {
                return self.missing_argument(kind, &body.span);
            }
            return Value::null(attribute.ty.clone());
        }
        let gathered = Value::tuple(instances.made.into_iter().map(|instance| {
            if instance.is_placeholder {
                nested.schema.placeholder().marked(instance.marks)
            } else {
                instance.value
            }
        }));
        let value = self.converted(&gathered, &attribute.ty, span, "Inconsistent blocks");
        self.bounded(value.unwrap_or_else(|| Value::unknown(attribute.ty.clone())), span)
    }

    fn collect(
        &mut self,
        kind: &str,
        nested: &NestedBlock,
        instances: Instances,
        span: &Span,
    ) -> Value {
        let is_single = matches!(nested.nesting, Nesting::Single | Nesting::Group);
        if instances.is_unknown && !is_single {
            return Value::unknown(nested.ty());
        }
        let spans: Vec<&Span> = instances.made.iter().map(|instance| &instance.span).collect();
        self.check_count(kind, nested, &spans, span);
        let values = instances.made.iter().map(|instance| instance.value.clone());
        let gathered = match nested.nesting {
            _ if instances.made.is_empty() => return nested.empty_value(),
            Nesting::List | Nesting::Set => Value::tuple(values),
            Nesting::Map => self.labelled(kind, &instances),
            _ => return values.into_iter().next().unwrap_or_else(anything),
        };
        let ty = nested.ty();
        let value = self
            .converted(&gathered, &ty, span, "Inconsistent blocks")
            .unwrap_or_else(|| Value::unknown(ty));
        self.bounded(value, span)
    }

    fn labelled(&mut self, kind: &str, instances: &Instances) -> Value {
        let mut entries = OrderedMap::default();
        for instance in &instances.made {
            let Some(label) = &instance.label else { continue };
            if entries.insert(label.clone(), instance.value.clone()).is_some() {
                let shown = Value::from(label.clone()).marked(self.hidden | instance.marks);
                self.fail(&instance.span, &format!("Duplicate {kind} block"), || {
                    format!("Another {kind:?} block already has the label {shown}.")
                });
            }
        }
        Value::object(entries)
    }

    fn check_count(&mut self, kind: &str, nested: &NestedBlock, blocks: &[&Span], body: &Span) {
        let (least, most) = match nested.nesting {
            Nesting::Single | Nesting::Group => (nested.min_items.min(1), 1),
            Nesting::Map => return,
            _ => (
                nested.min_items,
                if nested.max_items == 0 { usize::MAX } else { nested.max_items },
            ),
        };
        let count = blocks.len();
        if let Some(surplus) = blocks.get(most) {
            let detail =
                || format!("The number of {kind:?} blocks must be at most {most}, and is {count}.");
            self.fail(surplus, &format!("Too many {kind} blocks"), detail);
        } else if count < least {
            let detail = || {
                format!("The number of {kind:?} blocks must be at least {least}, and is {count}.")
            };
            self.fail(body, &format!("Insufficient {kind} blocks"), detail);
        }
    }
}

fn close_name(given: &str, schema: &Schema) -> String {
    did_you_mean(given, schema.attributes.keys().chain(schema.blocks.keys()).map(|name| &**name))
}

/// Whether the old plugin SDK could have made these attributes. Only then may they be written as blocks.
fn has_legacy_shape(schema: &Schema) -> bool {
    schema.attributes.values().all(|attribute| match &attribute.ty {
        _ if attribute.nested.is_some() => false,
        Type::Tuple(_) | Type::Object(_) => false,
        Type::Map(element) if matches!(**element, Type::Object(_)) => false,
        ty => ty.element().and_then(Type::element).is_none_or(Type::is_primitive),
    })
}

/// The blocks that can stand for a list or set of objects.
fn as_blocks(attribute: &Attribute) -> Option<NestedBlock> {
    let (Type::List(element) | Type::Set(element)) = &attribute.ty else { return None };
    let Type::Object(object) = &**element else { return None };
    let add = |schema: Schema, (name, ty): (&str, &Type)| {
        schema.attribute(name, Attribute::optional(ty.clone()))
    };
    let schema = Arc::new(object.iter().fold(Schema::new(), add));
    Some(NestedBlock { nesting: Nesting::List, schema, min_items: 0, max_items: 0 })
}

//! The blocks of one kind, whether they are written out or made by `dynamic`.

use super::body::Enclosure;
use super::loops::keyed_elements;
use super::walk::{Walk, anything};
use crate::addr::Name;
use crate::diag::{Span, did_you_mean};
use crate::schema::{NestedBlock, Nesting};
use crate::syntax::{Block, Body, Expr, ExprKind};
use crate::value::{Marks, Type, Value};

const INVALID: &str = "Invalid dynamic block";
const INVALID_LABEL: &str = "Invalid dynamic block label";

#[derive(Clone, Copy)]
pub(super) enum Written<'a> {
    Plain(&'a Block),
    Dynamic(&'a Block),
}

impl<'a> Written<'a> {
    pub fn block(self) -> &'a Block {
        let (Self::Plain(block) | Self::Dynamic(block)) = self;
        block
    }
}

pub(super) struct Instance {
    pub label: Option<Name>,
    pub value: Value,
    pub span: Span,
    /// Those of the `for_each` that made it.
    pub marks: Marks,
    /// Whether it stands for any number of blocks, because its `for_each` is unknown or failed.
    pub is_placeholder: bool,
}

#[derive(Default)]
pub(super) struct Instances {
    pub made: Vec<Instance>,
    /// Whether their number is open, because a `for_each` is unknown or failed.
    pub is_unknown: bool,
    weight: usize,
}

impl Instances {
    /// Puts the marks of each `for_each` on its blocks as a whole too.
    pub fn mark_blocks(&mut self) {
        for instance in &mut self.made {
            instance.value = instance.value.clone().marked(instance.marks);
        }
    }
}

/// The parts of a `dynamic` block.
struct Generator<'a> {
    for_each: &'a Expr,
    iterator: Name,
    label: Option<&'a Expr>,
    content: &'a Body,
    span: &'a Span,
}

impl Walk<'_> {
    /// A marked `for_each` marks each argument of its blocks.
    pub(super) fn instances(
        &mut self,
        blocks: &[Written<'_>],
        nested: &NestedBlock,
        enclosure: Enclosure,
    ) -> Instances {
        let mut instances = Instances::default();
        for written in blocks {
            match written {
                Written::Plain(block) => instances.made.push(self.plain(block, nested, enclosure)),
                Written::Dynamic(block) => self.dynamic(block, nested, enclosure, &mut instances),
            }
        }
        instances
    }

    fn plain(&mut self, block: &Block, nested: &NestedBlock, enclosure: Enclosure) -> Instance {
        let span = block.body.span.clone();
        if block.labels.len() != usize::from(nested.nesting == Nesting::Map) {
            let wanted =
                if nested.nesting == Nesting::Map { "one label, its key" } else { "no labels" };
            self.fail(&span, "Wrong number of block labels", || {
                format!("A {:?} block has {wanted}.", block.kind)
            });
        }
        let value = self.enclosed_body(&block.body, &nested.schema, enclosure);
        Instance {
            label: block.labels.first().cloned(),
            value,
            span,
            marks: Marks::NONE,
            is_placeholder: false,
        }
    }

    fn dynamic(
        &mut self,
        block: &Block,
        nested: &NestedBlock,
        enclosure: Enclosure,
        instances: &mut Instances,
    ) {
        let native = block
            .body
            .is_json
            .then(|| self.with_json_blocks(&block.body, |name| (name == "content").then_some(0)));
        let generator =
            self.generator(block, native.as_ref().unwrap_or(&block.body), nested.nesting);
        let collection = generator.as_ref().and_then(|generator| {
            if enclosure.is_unknown {
                return Some(anything());
            }
            self.iterable(generator.for_each, "Invalid dynamic for_each value")
        });
        let Some((generator, collection)) = generator.zip(collection) else {
            instances.is_unknown = true;
            let value = Value::unknown(nested.schema.ty().clone());
            return instances.made.push(Instance {
                label: None,
                value,
                span: block.body.span.clone(),
                marks: Marks::NONE,
                is_placeholder: true,
            });
        };
        let marks = collection.marks();
        let enclosure = Enclosure {
            marks: enclosure.marks | marks,
            is_unknown: enclosure.is_unknown || !collection.is_known(),
        };
        let stand_in = (!collection.is_known()).then(|| (anything(), anything()));
        let elements = keyed_elements(&collection)
            .map(|(key, element)| (key, element.clone()))
            .chain(stand_in);
        let outer = self.hidden;
        self.hidden |= marks;
        instances.is_unknown |= !collection.is_known();
        self.repeat(elements, |walk, (key, value)| {
            // A block with no arguments evaluates nothing that would count.
            walk.spend(1, generator.span);
            walk.bindings.push((
                generator.iterator.clone(),
                Value::object([("key", key), ("value", value)]),
            ));
            let label = match generator.label {
                Some(label) if !enclosure.is_unknown => walk.label(label),
                _ => None,
            };
            let value = walk.enclosed_body(generator.content, &nested.schema, enclosure);
            walk.bindings.pop();
            instances.weight = instances.weight.saturating_add(value.weight());
            instances.made.push(Instance {
                label,
                value,
                span: generator.span.clone(),
                marks,
                is_placeholder: !collection.is_known(),
            });
            walk.check_collection(instances.made.len(), instances.weight, generator.span);
        });
        self.hidden = outer;
    }

    fn label(&mut self, expr: &Expr) -> Option<Name> {
        let before = self.errors.len();
        let label = self.required(expr, &Type::String, INVALID_LABEL);
        let problem = match label.as_name() {
            Some(name) if label.marks().is_empty() => return Some(name.clone()),
            _ if self.errors.len() > before => return None,
            Some(_) => "A label cannot be sensitive or ephemeral.",
            None => "A label must be known while planning.",
        };
        self.fail(&expr.span, INVALID_LABEL, || problem.into());
        None
    }

    fn generator<'b>(
        &mut self,
        block: &'b Block,
        body: &'b Body,
        nesting: Nesting,
    ) -> Option<Generator<'b>> {
        let is_labelled = nesting == Nesting::Map;
        let span = &block.body.span;
        let before = self.errors.len();
        let allowed = &["for_each", "iterator", "labels"][..2 + usize::from(is_labelled)];
        for argument in body.arguments.iter().filter(|argument| !allowed.contains(&&*argument.name))
        {
            self.fail(&argument.name_span, "Unsupported argument", || {
                let hint = did_you_mean(&argument.name, allowed.iter().copied());
                format!(
                    "This dynamic block has no argument {:?}; those of its blocks go inside content.{hint}",
                    argument.name
                )
            });
        }
        let mut required = |name| {
            let argument = body.argument(name);
            if argument.is_none() {
                self.missing_argument(name, span);
            }
            argument.map(|argument| &argument.expr)
        };
        let for_each = required("for_each");
        let labels = if is_labelled { required("labels") } else { None };
        let label = labels.and_then(|labels| match &labels.kind {
            ExprKind::Tuple(items) if items.len() == 1 => items.first(),
            _ => self.refuse(
                &labels.span,
                "The labels must be written as a list of one, such as [item.key].",
            ),
        });
        let iterator = match body.argument("iterator") {
            Some(given) => given
                .expr
                .as_keyword()
                .or_else(|| self.refuse(&given.expr.span, "The iterator must be a single name.")),
            None => block.labels.first().cloned(),
        };
        let content = match &body.blocks[..] {
            [only] if &*only.kind == "content" && only.labels.is_empty() => Some(&only.body),
            _ => self.refuse(span, "A dynamic block must hold exactly one block, called content."),
        };
        if self.errors.len() > before {
            return None;
        }
        Some(Generator { for_each: for_each?, iterator: iterator?, label, content: content?, span })
    }

    fn refuse<T>(&mut self, span: &Span, detail: &str) -> Option<T> {
        self.fail(span, INVALID, || detail.into());
        None
    }
}

//! Taking arguments and blocks out of a body, alike for both syntaxes.

use super::Decoder;
use crate::addr::Name;
use crate::collections::Map;
use crate::config::{Argument, Block, Body, Expr, ExprKind, Repetition};
use crate::diag::{Diagnostics, Span, did_you_mean};
use crate::eval::{Evaluator, NoReferences};
use crate::syntax::{is_identifier, json};
use crate::value::{Type, Value};

/// Removes an argument. In JSON its strings are still plain text.
pub(super) fn take(body: &mut Body, name: &str) -> Option<Expr> {
    let position = body.arguments.iter().position(|argument| &*argument.name == name)?;
    Some(body.arguments.remove(position).expr)
}

impl Decoder<'_> {
    /// Removes an argument that is evaluated later.
    pub(super) fn expr(&mut self, body: &mut Body, name: &str) -> Option<Expr> {
        let mut expr = take(body, name)?;
        self.read_templates(&mut expr);
        Some(expr)
    }

    pub(super) fn read_templates(&mut self, expr: &mut Expr) {
        if expr.is_json() {
            self.noted(json::read_templates(expr, self.limits));
        }
    }

    /// Removes an argument that is read as syntax instead of evaluated, such as a type or an address.
    pub(super) fn syntax(&mut self, body: &mut Body, name: &str) -> Option<Expr> {
        let mut expr = take(body, name)?;
        if expr.is_json() {
            self.noted(json::read_expressions(&mut expr, self.limits))?;
        }
        Some(expr)
    }

    /// Reports those of these arguments that are missing.
    pub(super) fn require(&mut self, body: &Body, names: &[&str]) {
        for name in names.iter().filter(|name| body.argument(name).is_none()) {
            self.error(
                &body.span,
                "Missing required argument",
                format!("This block must set \"{name}\"."),
            );
        }
    }

    /// The value of an expression that may neither refer to anything nor call a function.
    pub(super) fn closed_value(&mut self, expr: &Expr) -> Option<Value> {
        if let Some(value) = expr.as_literal() {
            return Some(value.clone());
        }
        self.noted(expr.check_closed())?;
        let outcome = Evaluator { env: self.env, scope: &NoReferences }.expr(expr);
        outcome.map_err(|failure| self.diagnostics.extend(Diagnostics::from(failure))).ok()
    }

    fn constant(&mut self, expr: &Expr, name: &str, ty: &Type) -> Option<Value> {
        match self.closed_value(expr)?.convert(ty) {
            Ok(value) if !value.is_null() => Some(value),
            _ => {
                self.error(&expr.span, "Unsuitable value", format!("\"{name}\" must be a {ty}."));
                None
            }
        }
    }

    pub(super) fn flag(&mut self, body: &mut Body, name: &str) -> Option<bool> {
        self.truth(&take(body, name)?, name)
    }

    pub(super) fn truth(&mut self, expr: &Expr, name: &str) -> Option<bool> {
        self.constant(expr, name, &Type::Bool)?.as_bool()
    }

    pub(super) fn text(&mut self, expr: &Expr, name: &str) -> Option<String> {
        self.constant(expr, name, &Type::String)?.as_str().map(str::to_owned)
    }

    pub(super) fn list(&mut self, expr: Option<Expr>, name: &str) -> Vec<Expr> {
        match expr {
            Some(Expr { kind: ExprKind::Tuple(items), .. }) => return items.into_vec(),
            Some(other) => {
                self.error(
                    &other.span,
                    "List expected",
                    format!("\"{name}\" is written as a list in brackets."),
                );
            }
            None => {}
        }
        Vec::new()
    }

    /// Turns the JSON properties with these names into blocks with that many labels.
    pub(super) fn expand_json_blocks(&mut self, body: &mut Body, kinds: &[(&str, usize)]) {
        if !body.is_json {
            return;
        }
        for argument in std::mem::take(&mut body.arguments) {
            match kinds.iter().find(|(kind, _)| *kind == &*argument.name && argument.expr.is_json())
            {
                Some((_, labels)) => body
                    .blocks
                    .extend(self.noted(json::blocks(argument, *labels)).into_iter().flatten()),
                None => body.arguments.push(argument),
            }
        }
    }

    /// Removes the blocks of one kind. Those returned have exactly this many labels.
    pub(super) fn blocks(&mut self, body: &mut Body, kind: &str, labels: usize) -> Vec<Block> {
        if body.is_json && body.argument(kind).is_some() {
            self.expand_json_blocks(body, &[(kind, labels)]);
        }
        let taken = body.blocks.extract_if(.., |block| &*block.kind == kind);
        taken.filter(|block| self.has_labels(block, labels)).collect()
    }

    /// Removes a block without labels, of which there may be only one.
    pub(super) fn single_block(&mut self, body: &mut Body, kind: &str) -> Option<Body> {
        let mut blocks = self.blocks(body, kind, 0).into_iter();
        let first = blocks.next()?.body;
        for block in blocks {
            self.duplicate("block", &kind, first.span.clone(), &block.body.span);
        }
        Some(first)
    }

    pub(super) fn has_labels(&mut self, block: &Block, labels: usize) -> bool {
        let fits = block.labels.len() == labels;
        if !fits {
            let wanted = match labels {
                0 => "no labels",
                1 => "one label",
                _ => "two labels, a type and a name",
            };
            self.error(
                &block.body.span,
                "Wrong number of labels",
                format!("A {:?} block has {wanted}.", block.kind),
            );
        }
        fits
    }

    pub(super) fn check_name(&mut self, name: &Name, what: &str, span: &Span) {
        if !is_identifier(name) {
            let detail = "A name starts with a letter or underscore, and goes on with those, digits or dashes.";
            self.error(span, format!("Invalid {what}"), detail);
        }
    }

    pub(super) fn refuse_reserved_blocks(&mut self, body: &mut Body, kinds: &[(&str, usize)]) {
        for (kind, labels) in kinds {
            for block in self.blocks(body, kind, *labels) {
                let detail =
                    format!("A \"{kind}\" block is not allowed here; the name is reserved.");
                self.error(&block.body.span, "Reserved block type", detail);
            }
        }
    }

    /// Reports all that is left in a body from which these arguments and blocks have been taken.
    pub(super) fn refuse_rest(&mut self, body: &Body, arguments: &[&str], blocks: &[&str]) {
        let suggest = |name: &str| did_you_mean(name, arguments.iter().chain(blocks).copied());
        for Argument { name, name_span, .. } in &body.arguments {
            let detail = match &**name {
                name if arguments.contains(&name) => format!("{name:?} is set more than once."),
                name if blocks.contains(&name) => {
                    format!("{name:?} is a block: write it without \"=\".")
                }
                name => {
                    format!("An argument named {name:?} is not expected here.{}", suggest(name))
                }
            };
            self.error(name_span, "Unsupported argument", detail);
        }
        for block in &body.blocks {
            let detail = match &*block.kind {
                kind if arguments.contains(&kind) => {
                    format!("{kind:?} is an argument: set it with \"=\".")
                }
                kind => format!("A block of type {kind:?} is not expected here.{}", suggest(kind)),
            };
            self.error(&block.body.span, "Unsupported block type", detail);
        }
    }

    /// What is left of a body for a schema to judge, with the content of its `_` block, which holds
    /// arguments that would otherwise be taken for meta-arguments.
    pub(super) fn remainder(&mut self, mut body: Body) -> Body {
        if let Some(escaped) = self.single_block(&mut body, "_") {
            let outer: Map<_, _> =
                body.arguments.iter().map(|argument| (&argument.name, argument)).collect();
            let repeats = escaped
                .arguments
                .iter()
                .filter_map(|inner| Some(inner.repeats(outer.get(&inner.name)?)));
            self.diagnostics.extend(repeats);
            body.is_json |= escaped.is_json;
            body.arguments.extend(escaped.arguments);
            body.blocks.extend(escaped.blocks);
        }
        self.read_all_templates(&mut body);
        body.arguments.shrink_to_fit();
        body.blocks.shrink_to_fit();
        body
    }

    pub(super) fn read_all_templates(&mut self, body: &mut Body) {
        if body.is_json {
            for argument in &mut body.arguments {
                self.read_templates(&mut argument.expr);
            }
            for block in &mut body.blocks {
                self.read_all_templates(&mut block.body);
            }
        }
    }

    /// The arguments of a body that may have no blocks.
    pub(super) fn only_arguments(&mut self, mut body: Body) -> Vec<Argument> {
        let arguments = std::mem::take(&mut body.arguments);
        for block in &body.blocks {
            let detail =
                format!("Only arguments are allowed here. To set {:?}, use \"=\".", block.kind);
            self.error(&block.body.span, "Unexpected block", detail);
        }
        arguments
    }

    /// Removes `count` and `for_each`, and `enabled` from the lifecycle block.
    pub(super) fn repetition(
        &mut self,
        body: &mut Body,
        lifecycle: Option<&mut Body>,
    ) -> Repetition {
        let count = self.expr(body, "count").map(Box::new);
        let for_each = self.expr(body, "for_each").map(Box::new);
        let enabled = lifecycle.and_then(|lifecycle| self.expr(lifecycle, "enabled")).map(Box::new);
        match (count, for_each, enabled) {
            (None, None, None) => Repetition::Once,
            (Some(count), None, None) => Repetition::Count(count),
            (None, Some(for_each), None) => Repetition::ForEach(for_each),
            (None, None, Some(enabled)) => Repetition::Enabled(enabled),
            (_, _, Some(last)) | (_, Some(last), None) => {
                let summary = "Invalid combination of \"count\", \"for_each\" and \"enabled\"";
                self.error(&last.span, summary, "A block may use only one of them.");
                Repetition::Once
            }
        }
    }
}

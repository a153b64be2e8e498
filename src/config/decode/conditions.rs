//! Preconditions, postconditions, validations and `check` blocks.

use super::Decoder;
use crate::addr::ResourceMode;
use crate::config::{Block, Body, Check, Condition, Expr, Mention, Reference};
use crate::diag::Diagnostics;

/// The well-formed references in an expression, and whether it has malformed ones, which planning reports.
pub(super) fn mentions(expr: &Expr) -> (Vec<Mention>, bool) {
    let mut found = Vec::new();
    let mut errors = Diagnostics::new();
    expr.references(&mut found, &mut errors);
    found.retain(|mention| !matches!(mention.reference, Reference::ProviderFunction(_)));
    (found, !errors.is_empty())
}

impl Decoder<'_> {
    pub(super) fn conditions(&mut self, body: &mut Body, kind: &str) -> Vec<Condition> {
        self.blocks(body, kind, 0).into_iter().filter_map(|block| self.condition(block)).collect()
    }

    fn condition(&mut self, Block { kind, mut body, .. }: Block) -> Option<Condition> {
        const ARGUMENTS: [&str; 2] = ["condition", "error_message"];
        self.require(&body, &ARGUMENTS);
        let [condition, error_message] = ARGUMENTS.map(|name| self.expr(&mut body, name));
        self.refuse_rest(&body, &ARGUMENTS, &[]);
        let condition = condition?;
        if matches!(mentions(&condition), (found, false) if found.is_empty()) {
            let detail =
                "The condition refers to nothing in the configuration, so it checks nothing.";
            self.error(&condition.span, format!("Invalid {kind} expression"), detail);
            return None;
        }
        Some(Condition { condition, error_message: error_message? })
    }

    pub(super) fn check(&mut self, Block { labels, mut body, .. }: Block) {
        let name = &labels[0];
        self.check_name(name, "check name", &body.span);
        for (index, data) in self.blocks(&mut body, "data", 2).into_iter().enumerate() {
            match index {
                0 => self.resource(data, ResourceMode::Data, Some(name.clone())),
                _ => self.error(
                    &data.body.span,
                    "Too many data blocks",
                    "A check block may hold only one.",
                ),
            }
        }
        self.expand_json_blocks(&mut body, &[("assert", 0)]);
        if !body.blocks.iter().any(|block| &*block.kind == "assert") {
            self.error(&body.span, "Missing assert block", "A check block needs at least one.");
        }
        let asserts = self.conditions(&mut body, "assert");
        self.refuse_rest(&body, &[], &["data", "assert"]);
        if let Some(earlier) =
            self.module.checks.insert(name.clone(), Check { asserts, span: body.span.clone() })
        {
            self.duplicate("check", name, earlier.span, &body.span);
        }
    }
}

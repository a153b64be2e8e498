//! Override files, merged into the blocks that they amend before those are decoded.

use super::Decoder;
use super::fields::take;
use crate::addr::Name;
use crate::collections::{Map, Set};
use crate::config::{Block, Body, Expr, ExprKind};
use crate::diag::Span;

/// What identifies a top-level block: its kind, its labels, and a provider's alias.
type Key = (Name, Vec<Name>, Option<String>);

const CONDITIONS: [&str; 3] = ["validation", "precondition", "postcondition"];

fn key(block: &Block) -> Key {
    let alias = match block.body.argument("alias") {
        Some(alias) if &*block.kind == "provider" => alias.expr.as_text().map(str::to_owned),
        _ => None,
    };
    (block.kind.clone(), block.labels.clone(), alias)
}

/// The name of what a nested block sets.
fn setting(block: &Block) -> &Name {
    match block.labels.first() {
        Some(label) if &*block.kind == "dynamic" => label,
        _ => &block.kind,
    }
}

fn is_empty_list(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Tuple(items) if items.is_empty())
}

impl Decoder<'_> {
    pub(super) fn apply_overrides(&mut self, blocks: &mut Vec<Block>, overrides: Vec<Block>) {
        if overrides.is_empty() {
            return;
        }
        let mut positions: Map<Key, usize> = blocks.iter().map(key).zip(0..).collect();
        let locals = local_positions(blocks);
        for mut block in overrides {
            self.drop_fixed_settings(&mut block);
            let key = key(&block);
            let span = block.body.span.clone();
            match (&*key.0, positions.get(&key)) {
                (kind @ ("moved" | "removed" | "import" | "check" | "language"), _) => {
                    self.cannot_override(kind, &span)
                }
                ("locals", _) => {
                    for local in self.only_arguments(block.body) {
                        match locals.get(&local.name) {
                            Some(&(block, position)) => {
                                blocks[block].body.arguments[position] = local
                            }
                            None => self.missing_base("local value", &local.name_span),
                        }
                    }
                }
                (_, Some(&position)) => self.merge(&mut blocks[position].body, block.body),
                // A provider's default configuration exists even without a block.
                ("provider", None) if key.2.is_none() => {
                    positions.insert(key, blocks.len());
                    blocks.push(block);
                }
                (kind, None) => self.missing_base(&format!("{kind} block"), &span),
            }
        }
    }

    /// OpenTofu takes these from an override file and then does not use them.
    fn drop_fixed_settings(&mut self, block: &mut Block) {
        match &*block.kind {
            "provider" => self.drop_ignored(&mut block.body, "for_each"),
            "resource" | "data" | "ephemeral" | "module" => {
                if let Some(mut body) = self.single_block(&mut block.body, "lifecycle") {
                    self.drop_ignored(&mut body, "enabled");
                    self.drop_ignored(&mut body, "replace_triggered_by");
                    block.body.blocks.push(Block {
                        kind: "lifecycle".into(),
                        labels: Vec::new(),
                        body,
                    });
                }
            }
            _ => {}
        }
        if &*block.kind == "module" {
            block.body.arguments.retain(|argument| {
                let is_empty =
                    matches!(&argument.expr.kind, ExprKind::Object(entries) if entries.is_empty());
                &*argument.name != "providers" || !is_empty
            });
        }
    }

    fn drop_ignored(&mut self, body: &mut Body, name: &str) {
        if let Some(expr) = take(body, name) {
            let detail = format!("As in OpenTofu, {name:?} counts only in an ordinary file.");
            self.warn(&expr.span, "This override has no effect", detail);
        }
    }

    fn cannot_override(&mut self, name: &str, span: &Span) {
        self.error(
            span,
            "Unsupported override",
            format!("An override file may not have \"{name}\"."),
        );
    }

    fn missing_base(&mut self, what: &str, span: &Span) {
        self.error(
            span,
            format!("Missing {what} to override"),
            "No ordinary file of this module declares it.",
        );
    }

    /// Each argument replaces its namesake, and blocks replace all of their kind, except that `lifecycle`
    /// and `_` are merged in the same way.
    fn merge(&mut self, base: &mut Body, mut later: Body) {
        self.expand_json_blocks(base, &[("dynamic", 1)]);
        self.expand_json_blocks(&mut later, &[("dynamic", 1)]);
        for kind in CONDITIONS {
            for block in self.blocks(&mut later, kind, 0).iter() {
                self.cannot_override(kind, &block.body.span);
            }
        }
        for kind in ["lifecycle", "_"] {
            if let Some(inner) = self.single_block(&mut later, kind) {
                let mut body = self
                    .single_block(base, kind)
                    .unwrap_or_else(|| Body::empty(inner.span.clone()));
                self.merge(&mut body, inner);
                base.blocks.push(Block { kind: kind.into(), labels: Vec::new(), body });
            }
        }
        let ignored =
            base.argument("ignore_changes").and_then(|argument| argument.expr.as_keyword());
        later.arguments.retain(|argument| match &*argument.name {
            // No list narrows `all`.
            "ignore_changes" if ignored.as_deref() == Some("all") => false,
            "depends_on" | "ignore_changes" if is_empty_list(&argument.expr) => false,
            "depends_on" => {
                self.cannot_override("depends_on", &argument.name_span);
                false
            }
            _ => true,
        });
        let replaced: Set<&Name> = later
            .arguments
            .iter()
            .map(|a| &a.name)
            .chain(later.blocks.iter().map(setting))
            .collect();
        base.arguments.retain(|argument| !replaced.contains(&argument.name));
        base.blocks.retain(|block| !replaced.contains(setting(block)));
        base.is_json |= later.is_json;
        base.arguments.extend(later.arguments);
        base.blocks.extend(later.blocks);
    }
}

/// For each local value, the position of its block and its position in that.
fn local_positions(blocks: &[Block]) -> Map<Name, (usize, usize)> {
    let mut positions = Map::default();
    for (index, block) in blocks.iter().enumerate().filter(|(_, block)| &*block.kind == "locals") {
        positions.extend(
            block
                .body
                .arguments
                .iter()
                .zip(0..)
                .map(|(local, at)| (local.name.clone(), (index, at))),
        );
    }
    positions
}

//! Override files, merged into the blocks that they amend before those are decoded.

use super::Decoder;
use crate::addr::{Map, Name, Set};
use crate::config::{Block, Body, Expr, ExprKind};
use crate::diag::Span;

/// What identifies a top-level block: its kind, its labels, and a provider's alias.
type Key = (Name, Vec<Name>, Option<String>);

const CONDITIONS: [&str; 3] = ["validation", "precondition", "postcondition"];

fn key(block: &Block) -> Key {
    let alias = block.body.argument("alias").filter(|_| &*block.kind == "provider");
    (
        block.kind.clone(),
        block.labels.clone(),
        alias.and_then(|alias| alias.expr.as_text()).map(str::to_owned),
    )
}

/// The name of what a nested block sets.
fn setting(block: &Block) -> &Name {
    block.labels.first().filter(|_| &*block.kind == "dynamic").unwrap_or(&block.kind)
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
        for block in overrides {
            let (key, span) = (key(&block), block.body.span.clone());
            match (&*key.0, positions.get(&key)) {
                (kind @ ("moved" | "removed" | "import" | "check"), _) => {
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
            self.blocks(&mut later, kind, 0)
                .iter()
                .for_each(|block| self.cannot_override(kind, &block.body.span));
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
        later.arguments.retain(|argument| match &*argument.name {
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

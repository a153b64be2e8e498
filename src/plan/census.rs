//! Counting the instances that a configuration is sure to have, before any of them takes memory.

use crate::collections::Map;
use crate::config::{ModuleId, Repetition};
use crate::diag::{Diagnostic, Span};
use crate::runtime::Values;
use crate::runtime::evaluate::Expanded;

/// Takes each module call ahead of what lies in its module.
#[derive(Default)]
pub(super) struct Census {
    /// The fewest instances that each called module can have.
    copies: Map<ModuleId, usize>,
    total: usize,
    has_unknown_count: bool,
    has_repeated_call: bool,
    /// About the block with which the total passed the limit.
    pub refusal: Option<Diagnostic>,
}

impl Census {
    /// Counts a block of `module`, and gives the fewest instances that it can have in all.
    pub fn add(
        &mut self,
        values: &Values,
        module: ModuleId,
        block: &Expanded,
        span: &Span,
    ) -> usize {
        let Expanded::Known(expansion) = block else {
            self.has_unknown_count = true;
            return 0;
        };
        let copies = match module {
            ModuleId::ROOT => 1,
            _ => self.copies.get(&module).copied().unwrap_or(0),
        };
        let added = copies.saturating_mul(expansion.keys.len());
        self.total = self.total.saturating_add(added);
        if self.total > values.most_instances && self.refusal.is_none() {
            self.refusal = Some(values.too_many(added).at(span));
        }
        added
    }

    /// Notes what [`add`](Self::add) gave for the call of a module.
    pub fn set_copies(&mut self, module: ModuleId, repetition: &Repetition, copies: usize) {
        self.has_repeated_call |=
            matches!(repetition, Repetition::Count(_) | Repetition::ForEach(_));
        self.copies.insert(module, copies);
    }

    /// Whether counts that it does not know could multiply.
    pub fn may_multiply(&self) -> bool {
        self.has_unknown_count && self.has_repeated_call
    }
}

//! Which steps each instance of one resource block gets.

use super::members::Member;
use super::needed::Needed;
use super::subgraph::{Draft, Inputs};
use super::waits::{Final, Waits};
use crate::addr::ResourceMode;
use crate::analysis::{Analysis, BlockId};
use crate::changes::Mode;
use crate::config::{Repetition, Resource};
use crate::diag::Diagnostic;
use crate::graph::{ValueAddr, ValueName};

pub(super) struct InstanceSteps<'a> {
    resource: &'a Resource,
    /// Whether it is an ephemeral resource that the apply needs.
    is_opened: bool,
    /// Whether even the instances with no change have conditions to check.
    is_checked: bool,
}

impl<'a> InstanceSteps<'a> {
    pub fn new(analysis: &'a Analysis, mode: Mode, needed: &Needed<'_>, block: BlockId) -> Self {
        let resource = analysis.catalog.resource(block);
        let is_evaluated = needed.evaluated[analysis.references.of_block(block)];
        Self {
            resource,
            is_opened: is_evaluated && analysis.catalog.mode(block) == ResourceMode::Ephemeral,
            is_checked: is_evaluated
                && resource.lifecycle().has_conditions()
                && mode == Mode::Normal,
        }
    }

    pub fn has_any(&self, member: Member<'_>) -> bool {
        self.is_opened || self.is_checked || member.is_made()
    }

    /// Whether the apply evaluates the block's repetition, given how many of its instances have steps.
    pub fn is_expanded_again(&self, acting: usize) -> bool {
        match &self.resource.repetition {
            Repetition::Once => false,
            Repetition::ForEach(_) => self.is_opened || acting > 0,
            // An ephemeral value may count it, and be another one by now.
            Repetition::Count(expr) | Repetition::Enabled(expr) => {
                self.is_opened && expr.as_literal().is_none()
            }
        }
    }

    /// Adds an instance's steps after these waits. `None` if it has none that others wait for.
    pub fn add(
        &self,
        member: Member<'_>,
        waits: &Waits,
        draft: &mut Draft<'_>,
    ) -> Result<Option<Final>, Diagnostic> {
        let mut inputs = waits.inputs;
        let (first, last) = match member {
            Member::Change(id, _) if member.is_made() => {
                let make = draft.add_make(id, waits.inputs)?;
                inputs = Inputs::Changing;
                (make.desired, make.end)
            }
            Member::Reading(reading) if self.is_opened => {
                let open = draft.add_open(reading)?;
                (open.desired, open.end)
            }
            _ => {
                if let Member::Change(id, _) = member {
                    draft.add_unchanged(id);
                }
                if !self.is_checked {
                    return Ok(None);
                }
                let addr = member.addr();
                let subject = ValueAddr::new(addr.module(), ValueName::Instance(addr.clone()));
                let check = draft.builder.check(subject);
                if self.resource.check.is_none() {
                    draft.instance_checks.push((addr.clone(), check));
                }
                (check, check)
            }
        };
        waits.attach_to(first, draft);
        if self.resource.check.is_some() {
            draft.checks.insert(first);
        }
        Ok(Some(Final { step: Some(last), inputs }))
    }
}

//! The state that an apply starts from: what is stored, with all that planning has learned.

use super::deferral::Deferrals;
use super::diff::Planning;
use super::stored::Refresh;
use crate::addr::{BlockAddr, InstanceAddr, ObjectAddr, ResourceMode};
use crate::changes::{Changes, Mode};
use crate::collections::Set;
use crate::diag::{Code, Diagnostic};
use crate::state::{Object, Operation, Pending, State};
use std::sync::Arc;

pub(super) fn refreshed_state(
    planning: &Planning,
    mode: Mode,
    objects: Vec<(ObjectAddr, Option<Arc<Object>>)>,
    deferrals: &Deferrals,
) -> State {
    let mut prior = planning.stored.state.clone();
    prior.progress = None;
    for (addr, object) in objects {
        prior.set(addr, object);
    }
    let still_used = match mode {
        Mode::Destroy if planning.selection.targets.is_partial() => {
            Some(used_by_survivors(planning))
        }
        _ => None,
    };
    for (addr, _) in planning.stored.state.objects() {
        if addr.instance().mode() == ResourceMode::Data
            && !deferrals.covers(planning, addr)
            && is_stale(planning, mode, addr.instance(), still_used.as_ref())
        {
            prior.set(addr.clone(), None);
        }
    }

    // A destroy is about to leave nothing for a condition to hold of.
    let runtime = &planning.runtime;
    let evaluated = match mode {
        Mode::Destroy => runtime.analysis.references.set_of(|_| false),
        _ => deferrals.planned(planning),
    };
    prior.set_check_results(runtime.evaluations.checks.results(
        &runtime.analysis,
        runtime.values(),
        &evaluated,
    ));
    prior
}

/// Whether the configuration no longer has a stored data source, or a partial destroy takes it in.
fn is_stale(
    planning: &Planning,
    mode: Mode,
    addr: &InstanceAddr,
    still_used: Option<&Set<&BlockAddr>>,
) -> bool {
    let catalog = planning.runtime.catalog();
    let is_selected = planning.selection.targets.selects(addr);
    match (catalog.find_block(addr.resource()), still_used) {
        (None, _) => is_selected,
        (Some(block), Some(still_used)) => {
            is_selected
                && !planning.is_included(block)
                && !still_used.contains(&catalog.blocks[block].addr)
        }
        (Some(block), None) => {
            mode == Mode::Normal
                && planning.wants(Some(block), addr)
                && !planning.runtime.values().has_instance(block, addr)
        }
    }
}

/// What the objects that a partial destroy leaves depend on.
fn used_by_survivors(planning: &Planning) -> Set<&BlockAddr> {
    let mut used = Set::default();
    for group in planning.stored.groups.values() {
        for (_, object) in
            group.objects.iter().filter(|(addr, _)| !planning.wants(group.block, addr.instance()))
        {
            used.extend(object.dependencies.iter());
        }
    }
    used
}

/// Takes out of `prior`, and gives, the pending operations that are now accounted for. Warns of the others.
pub(super) fn settle_pending(
    planning: &Planning,
    changes: &Changes,
    deferrals: &Deferrals,
    prior: &mut State,
) -> Vec<Pending> {
    let reporter = planning.runtime.reporter();
    let mut settled: Vec<Pending> = Vec::new();
    for pending in planning.stored.state.orphaned() {
        let addr = pending.address.instance();
        let is_accounted_for = match pending.operation {
            Operation::Create => {
                changes.find(&pending.address).is_some_and(|id| changes[id].is_import())
            }
            _ => {
                planning.refresh != Refresh::Skip
                    && !deferrals.covers(planning, &pending.address)
                    && planning.wants(planning.runtime.catalog().find_block(addr.resource()), addr)
            }
        };
        // One import accounts for one object, however many creates were cut off.
        if is_accounted_for && settled.last() != Some(pending) {
            settled.push(pending.clone());
        } else {
            reporter.warn(unaccounted_for(pending));
        }
    }
    for Pending { operation, address } in planning.stored.state.running() {
        let warning = Code::StateLocked.warning(format!("Another run is at work on {address}"));
        let detail = format!("Its {operation} has not ended, so this plan may be out of date.");
        reporter.warn(warning.with_detail(detail).about(address));
    }
    prior.settle_pending(|pending| settled.contains(pending));
    settled
}

fn unaccounted_for(Pending { operation, address }: &Pending) -> Diagnostic {
    let warning = match operation {
        Operation::Create => Code::PendingOperation
            .warning(format!("A create of {address} may have left an object"))
            .with_detail(
                "An earlier run asked for it and never learned the outcome, so an object may exist that the state \
                 does not hold. If there is one, import it or delete it. If not, clear this pending entry.",
            ),
        _ => Code::PendingOperation.warning(format!("A change of {address} may have taken effect")).with_detail(
            "An earlier run asked for it and never learned the outcome. A refresh of the object will settle that.",
        ),
    };
    warning.about(address)
}

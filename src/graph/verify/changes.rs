//! A graph against the changes that were approved:
//!
//! - Each change has exactly the steps of its action, in their order, at its address and through its
//!   provider. So no step has an effect that was not approved.
//! - Each output that is not yet known is evaluated.

use super::fault::{fault, invalid};
use crate::addr::Name;
use crate::changes::{Action, Change, ChangeRef, Changes, OutputChange};
use crate::collections::Set;
use crate::diag::Diagnostics;
use crate::exec::StepId;
use crate::graph::op::Op;
use crate::graph::step::{Graph, Step};
use crate::graph::value_addr::ValueName;
use crate::ids::IdVec;
use crate::state::Operation;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Create,
    /// A create that sets the current object aside.
    CreateBeside,
    Update,
    Delete,
    /// The delete of the object that this apply has set aside.
    DeleteAside,
    Forget,
    Read,
}

/// The effects that make up a change, each of which waits for the one before.
fn effects_of(change: &Change) -> &'static [Effect] {
    match change.action {
        Action::CreateThenDelete if change.keeps_deposed() => &[Effect::CreateBeside],
        Action::NoOp => &[],
        Action::Create => &[Effect::Create],
        Action::Read => &[Effect::Read],
        Action::Update => &[Effect::Update],
        Action::Delete => &[Effect::Delete],
        Action::DeleteThenCreate => &[Effect::Delete, Effect::Create],
        Action::CreateThenDelete => &[Effect::CreateBeside, Effect::DeleteAside],
        Action::Forget => &[Effect::Forget],
        Action::ForgetThenCreate => &[Effect::Forget, Effect::Create],
    }
}

fn effect_of(step: Step<'_>) -> Option<Effect> {
    Some(match (step.op(), step.operation()) {
        (Op::Forget { .. }, _) => Effect::Forget,
        (Op::ReadData { .. }, _) => Effect::Read,
        (Op::Apply { deposed: Some(_), .. }, Some(Operation::Delete)) => Effect::DeleteAside,
        (Op::Apply { deposed: Some(_), .. }, _) => Effect::CreateBeside,
        (_, Some(Operation::Create)) => Effect::Create,
        (_, Some(Operation::Update)) => Effect::Update,
        (_, Some(Operation::Delete)) => Effect::Delete,
        (_, None) => return None,
    })
}

/// How far the steps so far go in making one change.
#[derive(Clone, Copy, Default)]
struct Made {
    effects: u8,
    last: Option<StepId>,
}

pub(super) fn check(graph: &Graph, changes: &Changes, outputs: &[OutputChange]) -> Diagnostics {
    let mut faults = Diagnostics::new();
    let mut made: IdVec<ChangeRef, Made> = IdVec::filled(Made::default(), changes.all().len());
    for step in graph.steps() {
        let Some(effect) = effect_of(step) else { continue };
        let checked = match step.change() {
            Some(change) => check_step(step, effect, &changes[change], &mut made[change]),
            None => Err("makes no change of the plan"),
        };
        if let Err(what) = checked {
            faults.push(fault(step.index(), what));
        }
    }
    if !faults.is_empty() {
        return faults;
    }
    for (id, change) in changes.iter() {
        if usize::from(made[id].effects) < effects_of(change).len() {
            faults
                .push(invalid(format!("It lacks the steps to {} {}.", change.action, change.addr)));
        }
    }
    let evaluated: Set<&Name> = graph.steps().filter_map(root_output).collect();
    for output in outputs {
        if !output.after.is_wholly_known() && !evaluated.contains(&output.name) {
            faults.push(invalid(format!("It lacks the step to evaluate output.{}.", output.name)));
        }
    }
    faults
}

fn check_step(
    step: Step<'_>,
    effect: Effect,
    change: &Change,
    made: &mut Made,
) -> Result<(), &'static str> {
    let Some(expected) = effects_of(change).get(usize::from(made.effects)) else {
        return Err(if made.effects == 0 {
            "changes an object that is to stay"
        } else {
            "changes an object a second time"
        });
    };
    let is_update_beside =
        effect == Effect::CreateBeside && step.operation() != Some(Operation::Create);
    if effect != *expected || is_update_beside {
        return Err("is not what the object's change calls for");
    }
    if step.object() != Some((change.addr.instance(), change.addr.deposed)) {
        return Err("is at another address than its change");
    }
    if step.provider().is_some_and(|provider| provider != change.provider()) {
        return Err("uses another provider than its change");
    }
    if made.last.is_some_and(|first| step.waits_for().all(|(before, _)| before.id() != first)) {
        return Err("must wait for the other half of its replacement");
    }
    *made = Made { effects: made.effects + 1, last: Some(step.id()) };
    Ok(())
}

fn root_output(step: Step<'_>) -> Option<&Name> {
    let Op::Evaluate { subject } = step.op() else { return None };
    match subject.name() {
        ValueName::Output(name) if subject.module().is_root() => Some(name),
        _ => None,
    }
}

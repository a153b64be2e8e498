//! What earlier runs mean for an apply: the part of its plan that is done, and the calls that they
//! never learned the outcome of.
//!
//! A resumed apply runs the same graph. A step that is done, or that only such steps need, ends at once.

use crate::addr::ObjectAddr;
use crate::changes::{Action, ChangeRef, Mode};
use crate::collections::{Map, Set};
use crate::diag::{Code, Diagnostic};
use crate::exec::StepId;
use crate::graph::{Op, Step};
use crate::ids::IdVec;
use crate::plan::Plan;
use crate::runtime::{Runtime, decode};
use crate::state::{Done, Made, Object, Operation, Pending, PlanProgress, State};
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Earlier {
    begun: Option<Begun>,
    /// The changes that are not made, because a create at their address may have left an object.
    held: Set<ChangeRef>,
}

/// An earlier apply of the same plan.
struct Begun {
    /// As that left it.
    state: State,
    progress: Arc<PlanProgress>,
    is_left: IdVec<StepId, bool>,
    unanswered: Map<(Operation, ObjectAddr), Pending>,
}

impl Earlier {
    pub fn new(plan: &Plan, state: &State, holds_pending: bool) -> Self {
        let begun = plan.progress_in(state).map(|progress| Begun {
            state: state.clone(),
            progress: Arc::clone(progress),
            is_left: steps_left(plan, progress),
            unanswered: state
                .pending()
                .map(|call| ((call.operation, call.address.clone()), call.clone()))
                .collect(),
        });
        let mut earlier = Self { begun, held: Set::default() };
        let creates = state.pending().filter(|call| call.operation == Operation::Create);
        for change in creates.filter_map(|call| plan.0.changes.find(&call.address)) {
            let is_to_come = matches!(earlier.done(change).made, Made::Not | Made::Tainted);
            if holds_pending && is_to_come && plan.0.changes[change].action.creates() {
                earlier.held.insert(change);
            }
        }
        earlier
    }

    pub fn is_resumed(&self) -> bool {
        self.begun.is_some()
    }

    pub fn done(&self, change: ChangeRef) -> Done {
        self.begun.as_ref().map(|begun| begun.progress.of(change.index())).unwrap_or_default()
    }

    pub fn is_left(&self, step: StepId) -> bool {
        self.begun.as_ref().is_none_or(|begun| begun.is_left[step])
    }

    /// Whether a step's call has been made, so that at most its postconditions are left.
    pub fn has_called(&self, step: Step<'_>) -> bool {
        let is_unchecked = |change| self.done(change).made == Made::Unchecked;
        self.is_resumed()
            && (!self.is_left(step.id())
                || (!removes(step) && step.change().is_some_and(is_unchecked)))
    }

    pub fn is_held(&self, step: Step<'_>) -> bool {
        !self.held.is_empty() && step.change().is_some_and(|change| self.held.contains(&change))
    }

    /// `None` unless the apply is resumed.
    pub fn object(&self, addr: &ObjectAddr) -> Option<&Arc<Object>> {
        self.begun.as_ref()?.state.get(addr)
    }

    /// The call of an earlier apply that has to be looked into before it is made again.
    pub fn unanswered(&self, operation: Operation, addr: &ObjectAddr) -> Option<&Pending> {
        self.begun.as_ref()?.unanswered.get(&(operation, addr.clone()))
    }

    /// Gives each instance that has been made the value of its object.
    pub fn publish_made(&self, plan: &Plan, runtime: &Runtime) -> Result<(), Diagnostic> {
        for (id, change) in plan.0.changes.iter() {
            if !change.action.makes() || self.done(id).made != Made::Wholly {
                continue;
            }
            let addr = change.addr.instance();
            let instance = runtime.values().find_instance(addr);
            let value = self.object(&change.addr).and_then(|it| decode(it, change.schema()).ok());
            let (instance, value) = instance.zip(value).ok_or_else(|| not_as_left(&change.addr))?;
            runtime.values().publish(&instance, Some(value));
            if runtime.catalog().resource(instance.block).lifecycle().has_conditions() {
                runtime.evaluations.checks.add_passed(addr.clone());
            }
        }
        Ok(())
    }
}

/// The steps with an effect that is still to come, the evaluations, and all that those need.
fn steps_left(plan: &Plan, progress: &PlanProgress) -> IdVec<StepId, bool> {
    let graph = plan.graph();
    let mut is_left = graph.table(false);
    for step in graph.steps().rev() {
        let done = step.change().map(|change| progress.of(change.index())).unwrap_or_default();
        let is_done = if removes(step) { done.is_removed } else { done.made == Made::Wholly };
        is_left[step.id()] = match step.op() {
            // A closer whose opener is left out finds nothing to close.
            Op::CloseProvider { .. } | Op::CloseEphemeral { .. } => {
                is_left[step.id()] = true;
                continue;
            }
            Op::Apply { .. } | Op::Forget { .. } | Op::ReadData { .. } => !is_done,
            Op::Desired { .. } | Op::FinalPlan { .. } => is_left[step.id()] && !is_done,
            // In a destroy, values only serve to configure providers.
            Op::Evaluate { .. } | Op::Check { .. } if plan.mode() != Mode::Destroy => true,
            _ => is_left[step.id()],
        };
        if is_left[step.id()] {
            for before in step.predecessors() {
                is_left[before.id()] = true;
            }
        }
    }
    is_left
}

/// Whether a step belongs to the half of its change that gives the old object up.
fn removes(step: Step<'_>) -> bool {
    matches!(step.op(), Op::Forget { .. } | Op::FinalPlan { desired: None, .. })
        || step.operation() == Some(Operation::Delete)
}

/// Where the object that a change starts from is now, if an earlier apply has been at it.
pub(super) fn old_object<'a>(
    earlier: &'a Earlier,
    plan: &Plan,
    id: ChangeRef,
) -> Option<&'a Arc<Object>> {
    let change = &plan.0.changes[id];
    if change.action == Action::CreateThenDelete {
        let aside = change.addr.instance().object(Some(plan.0.changes.unused_deposed_key(id)));
        return earlier.object(&aside).or_else(|| earlier.object(&change.addr));
    }
    earlier.object(&change.addr)
}

pub(super) fn held(addr: &ObjectAddr) -> Diagnostic {
    let detail = "An earlier run asked for it and never learned the outcome, so making it again could give \
                  two objects. Look for the object. If there is none, or once you have deleted it, clear \
                  the pending entry and go on. If you import it instead, plan again.";
    Code::PendingOperation
        .error(format!("The create of {addr} is held"))
        .with_detail(detail)
        .about(addr)
}

pub(super) fn not_as_left(addr: &ObjectAddr) -> Diagnostic {
    Code::StalePlan
        .error("The plan cannot be resumed")
        .with_detail(format!("The object of {addr} is not as its apply left it. Plan again."))
        .about(addr)
}

//! What types cannot check. Every graph passes through here, whether it was lowered or loaded:
//!
//! 1. There is no cycle.
//! 2. Each operand is of the right kind, which a file could get wrong.
//! 3. A final plan has a desired or a prior object, and if both, they share an address.
//! 4. Each configuration and each final plan is used once, and no object is made or deleted twice.
//! 5. Each deposed object is the fallback of one create, and then deleted after that create.
//! 6. Each provider and each ephemeral resource that is opened is closed once.

use super::{Graph, Op, ResultRef, Step};
use crate::addr::Set;
use crate::diag::{Diagnostic, Diagnostics};
use crate::state::Operation;

const SUMMARY: &str = "Invalid opcode graph";

pub(super) fn cycle<'a>(ops: impl Iterator<Item = &'a Op>) -> Diagnostic {
    let path: Vec<&str> = ops.map(Op::name).collect();
    Diagnostic::error(SUMMARY)
        .with_detail(format!("These steps wait for each other: {}.", path.join(", ")))
}

pub(super) fn verify(graph: &Graph) -> Diagnostics {
    let mut found = Diagnostics::new();
    let mut report = |step: Step<'_>, fault: &str| {
        found.push(
            Diagnostic::error(SUMMARY).with_detail(format!("Step %{} {fault}.", step.index())),
        );
    };
    let mistyped: Vec<Step<'_>> =
        graph.steps().filter(|step| !is_well_typed(graph, step.op())).collect();
    // The checks below follow operands, so those must be sound.
    if !mistyped.is_empty() {
        mistyped.into_iter().for_each(|step| report(step, "has an operand of the wrong kind"));
        return found;
    }

    let mut uses = vec![0_u32; graph.steps().len()];
    let mut creates = vec![None; graph.steps().len()];
    let mut changed = Set::default();
    changed.reserve(graph.steps().filter(|step| matches!(step.op(), Op::Apply { .. })).count());
    for step in graph.steps() {
        let consumes = |operand: &Step<'_>| {
            !matches!(operand.op(), Op::OpenProvider { .. })
                || matches!(step.op(), Op::CloseProvider { .. })
        };
        step.operands().filter(consumes).for_each(|operand| uses[operand.index()] += 1);
        if let Some(fault) = shape_fault(graph, step, &mut creates) {
            report(step, fault);
        }
        if step.operation().is_some_and(|operation| {
            !changed.insert((step.object(), operation == Operation::Delete))
        }) {
            report(step, "changes an object a second time");
        }
    }
    for step in graph.steps() {
        match (step.op(), uses[step.index()]) {
            (Op::Desired { .. } | Op::FinalPlan { .. }, 0 | 2..) => {
                report(step, "must be used exactly once")
            }
            (Op::OpenProvider { .. } | Op::OpenEphemeral { .. }, 0 | 2..) => {
                report(step, "must be closed exactly once")
            }
            (Op::Depose { .. }, 0 | 1 | 3..) => {
                report(step, "must be used by one create and one delete")
            }
            _ => {}
        }
    }
    found
}

/// `creates` holds, for each `Depose` seen so far, the create that falls back on it.
fn shape_fault(
    graph: &Graph,
    step: Step<'_>,
    creates: &mut [Option<usize>],
) -> Option<&'static str> {
    let same_object =
        |operand: Step<'_>| operand.object().is_none_or(|addr| Some(addr) == step.object());
    match step.op() {
        Op::FinalPlan { desired: None, prior: None, .. } => Some("plans nothing"),
        Op::FinalPlan { .. } | Op::Apply { deposed: Some(_), .. }
            if !step.operands().all(same_object) =>
        {
            Some("mixes up two objects")
        }
        Op::Apply { deposed: Some(deposed), .. } => {
            let create = &mut creates[graph.step(*deposed)?.index()];
            let is_sound = match step.operation()? {
                Operation::Create => create.replace(step.index()).is_none(),
                Operation::Delete => {
                    step.waits_for().any(|(before, _)| Some(before.index()) == *create)
                }
                _ => false,
            };
            (!is_sound).then_some("must either replace the deposed object, or delete it after that")
        }
        _ => None,
    }
}

fn is_well_typed(graph: &Graph, op: &Op) -> bool {
    fn is<T>(graph: &Graph, operand: Option<ResultRef<T>>, fits: fn(&Op) -> bool) -> bool {
        operand.is_none_or(|operand| graph.step(operand).is_some_and(|step| fits(step.op())))
    }
    let is_client: fn(&Op) -> bool = |op| matches!(op, Op::OpenProvider { .. });
    let is_desired: fn(&Op) -> bool = |op| matches!(op, Op::Desired { .. });
    let is_current: fn(&Op) -> bool = |op| matches!(op, Op::Prior { .. } | Op::ChangeAddr { .. });
    let is_stored: fn(&Op) -> bool =
        |op| matches!(op, Op::Prior { .. } | Op::ChangeAddr { .. } | Op::AlreadyDeposed { .. });
    match *op {
        Op::CloseProvider { client } => is(graph, Some(client), is_client),
        Op::ChangeAddr { object, .. } => {
            is(graph, Some(object), |op| matches!(op, Op::Prior { .. }))
        }
        Op::Depose { object } => is(graph, Some(object), is_current),
        Op::Forget { object } => is(graph, Some(object), is_stored),
        Op::FinalPlan { client, desired, prior } => {
            is(graph, Some(client), is_client)
                && is(graph, desired, is_desired)
                && is(graph, prior, is_stored)
        }
        Op::Apply { client, plan, deposed } => {
            is(graph, Some(client), is_client)
                && is(graph, Some(plan), |op| matches!(op, Op::FinalPlan { .. }))
                && is(graph, deposed, |op| matches!(op, Op::Depose { .. }))
        }
        Op::ReadData { client, desired } | Op::OpenEphemeral { client, desired } => {
            is(graph, Some(client), is_client) && is(graph, Some(desired), is_desired)
        }
        Op::CloseEphemeral { lease } => {
            is(graph, Some(lease), |op| matches!(op, Op::OpenEphemeral { .. }))
        }
        _ => true,
    }
}

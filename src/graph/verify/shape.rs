//! A graph against itself:
//!
//! - Each operand is of the right kind, and all of a step's operands are about one object.
//! - Each configuration and each final plan is used once.
//! - Each deposed object is used.
//! - Only closers, and their waiters, go on after a failure.
//! - Whatever is opened is closed once, and a provider only after its calls.

use super::fault::fault;
use crate::diag::Diagnostics;
use crate::graph::op::{Op, ResultRef};
use crate::graph::rule::Rule;
use crate::graph::step::{Graph, Step};

pub(super) fn check_operands(graph: &Graph) -> Diagnostics {
    let mistyped = graph.steps().filter(|step| !is_well_typed(graph, step.op()));
    mistyped.map(|step| fault(step.index(), "has an operand of the wrong kind")).collect()
}

pub(super) fn check_uses(graph: &Graph) -> Diagnostics {
    let mut uses = graph.table(0_u32);
    let mut is_closed_after = graph.table(false);
    for step in graph.steps() {
        let is_closer = matches!(step.op(), Op::CloseProvider { .. });
        // A client is not used up by a call.
        for operand in step.operands() {
            if is_closer || !matches!(operand.op(), Op::OpenProvider { .. }) {
                uses[operand.id()] += 1;
            }
        }
        if is_closer {
            for (call, _) in step.waits_for() {
                // A lease is closed through the provider that opened it.
                let provider = call.provider().or_else(|| call.operands().next()?.provider());
                is_closed_after[call.id()] |= provider == step.provider();
            }
        }
    }
    let mut faults = Diagnostics::new();
    for step in graph.steps() {
        let is_about_one = || {
            let mut objects = step.operands().skip(1).filter_map(Step::object);
            let first = objects.next();
            objects.all(|other| Some(other) == first)
        };
        let outlasts_failures =
            matches!(step.op(), Op::Wait | Op::CloseProvider { .. } | Op::CloseEphemeral { .. });
        let what = match (step.op(), uses[step.id()]) {
            _ if !outlasts_failures && step.waits_for().any(|(_, rule)| rule == Rule::Lease) => {
                "must wait for steps to succeed, and not only to end"
            }
            (Op::FinalPlan { desired: None, prior: None, .. }, _) => "plans nothing",
            (Op::FinalPlan { .. } | Op::Apply { .. }, _) if !is_about_one() => {
                "mixes up two objects"
            }
            (Op::Desired { .. } | Op::FinalPlan { .. }, 0 | 2..) => "must be used exactly once",
            (Op::OpenProvider { .. } | Op::OpenEphemeral { .. }, 0 | 2..) => {
                "must be closed exactly once"
            }
            (Op::Depose { .. }, 0) => "must be used by a create",
            (Op::Apply { .. } | Op::ReadData { .. } | Op::CloseEphemeral { .. }, _)
                if !is_closed_after[step.id()] =>
            {
                "must end before its provider closes"
            }
            _ => continue,
        };
        faults.push(fault(step.index(), what));
    }
    faults
}

fn is_well_typed(graph: &Graph, op: &Op) -> bool {
    fn is<T>(
        graph: &Graph,
        operand: impl Into<Option<ResultRef<T>>>,
        fits: fn(&Op) -> bool,
    ) -> bool {
        let operand: Option<ResultRef<T>> = operand.into();
        operand.is_none_or(|operand| graph.step(operand).is_some_and(|step| fits(step.op())))
    }
    let client = |op: &Op| matches!(op, Op::OpenProvider { .. });
    let config = |op: &Op| matches!(op, Op::Desired { .. });
    let current = |op: &Op| matches!(op, Op::Prior { .. } | Op::ChangeAddr { .. });
    let stored = |op: &Op| {
        matches!(op, Op::Prior { .. } | Op::ChangeAddr { .. } | Op::AlreadyDeposed { .. })
    };
    match *op {
        Op::CloseProvider { client: opened } => is(graph, opened, client),
        Op::ChangeAddr { object, .. } => is(graph, object, |op| matches!(op, Op::Prior { .. })),
        Op::Depose { object, .. } => is(graph, object, current),
        Op::Forget { object } => is(graph, object, stored),
        Op::FinalPlan { client: opened, desired, prior, .. } => {
            is(graph, opened, client) && is(graph, desired, config) && is(graph, prior, stored)
        }
        Op::Apply { client: opened, plan, deposed } => {
            is(graph, opened, client)
                && is(graph, plan, |op| matches!(op, Op::FinalPlan { .. }))
                && is(graph, deposed, |op| matches!(op, Op::Depose { .. }))
        }
        Op::ReadData { client: opened, desired } => {
            is(graph, opened, client) && is(graph, desired, config)
        }
        Op::OpenEphemeral { client: opened, desired } => {
            is(graph, opened, client)
                && is(graph, desired, |op| matches!(op, Op::Desired { change: None, .. }))
        }
        Op::CloseEphemeral { lease } => {
            is(graph, lease, |op| matches!(op, Op::OpenEphemeral { .. }))
        }
        _ => true,
    }
}

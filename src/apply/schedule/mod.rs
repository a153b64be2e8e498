//! A graph as the scheduler sees it: the limits, the priority and the edges of each step.

#[cfg(test)]
mod tests;

use super::durations::Durations;
use super::verdicts::activity;
use crate::addr::ProviderAddr;
use crate::changes::Changes;
use crate::exec::{Kind, Scheduler, StepId, Stop, Task, Until, Workers};
use crate::graph::{Graph, Op, Rule, Step};
use crate::ids::IdVec;
use crate::runtime::CallLimits;

pub(super) fn schedule<T: Send + 'static>(
    graph: &Graph,
    changes: &Changes,
    is_left: impl Fn(StepId) -> bool,
    limits: &CallLimits,
    durations: &Durations,
    workers: &Workers,
    stop: &Stop,
) -> Scheduler<T> {
    let priorities = paths_ahead(graph, durations);
    let limits_of = |step: Step<'_>, provider: &ProviderAddr| {
        Some(limits.of(provider.source(), Some(step.object()?.0.type_name())))
    };
    let kind = |step: Step<'_>| match step.op() {
        _ if is_closer(step) => Some(Kind::Closer),
        _ if !is_left(step.id()) => None,
        Op::Desired { change: Some(change), .. } => {
            limits_of(step, changes[*change].provider()).map(Kind::Feeder)
        }
        _ if calls_provider(step) => limits_of(step, step.provider()?).map(Kind::Call),
        _ => None,
    };
    let tasks = graph
        .steps()
        .map(|step| Task { kind: kind(step).unwrap_or_default(), priority: priorities[step.id()] });

    let mut edges = Vec::new();
    for step in graph.steps() {
        let until = if is_closer(step) { Until::Ended } else { Until::Succeeded };
        edges.extend(step.operands().map(|operand| (operand.id(), step.id(), until)));
        for (before, rule) in step.waits_for() {
            let until = if rule == Rule::Lease { Until::Ended } else { until };
            edges.push((before.id(), step.id(), until));
        }
    }
    Scheduler::new(
        tasks,
        edges.iter().copied(),
        workers.clone(),
        limits.vacancies.clone(),
        stop.clone(),
    )
}

fn is_closer(step: Step<'_>) -> bool {
    matches!(step.op(), Op::CloseProvider { .. } | Op::CloseEphemeral { .. })
}

fn calls_provider(step: Step<'_>) -> bool {
    matches!(
        step.op(),
        Op::FinalPlan { desired: Some(_), .. }
            | Op::Apply { .. }
            | Op::ReadData { .. }
            | Op::OpenEphemeral { .. }
    )
}

/// For each step, the weight of the longest path that begins with it.
fn paths_ahead(graph: &Graph, durations: &Durations) -> IdVec<StepId, u64> {
    let weight = durations.weights();
    let mut ahead = graph.table(0_u64);
    for step in graph.steps().rev() {
        if let Some(activity) = activity(step)
            && let Some((addr, _)) = step.object()
        {
            ahead[step.id()] = ahead[step.id()].saturating_add(weight(addr, activity));
        }
        for before in step.predecessors() {
            ahead[before.id()] = ahead[before.id()].max(ahead[step.id()]);
        }
    }
    ahead
}

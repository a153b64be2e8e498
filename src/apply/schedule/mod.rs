//! A graph as the scheduler sees it: the limits, the priority and the edges of each step.

#[cfg(test)]
mod tests;

use super::durations::Durations;
use super::verdicts::activity;
use crate::addr::ProviderAddr;
use crate::changes::Changes;
use crate::digraph::edge_list;
use crate::exec::{Kind, Scheduler, StepId, Stop, Task, Workers};
use crate::graph::{Graph, Op, Step};
use crate::ids::IdVec;
use crate::runtime::CallLimits;

/// A step that has no work waits for no limit.
pub(super) fn schedule<T: Send + 'static>(
    graph: &Graph,
    changes: &Changes,
    has_work: impl Fn(Step<'_>) -> bool,
    limits: &CallLimits,
    durations: &Durations,
    workers: &Workers,
    stop: &Stop,
) -> Scheduler<T> {
    let mut edges = edge_list(graph.steps().len());
    for step in graph.steps() {
        for before in step.predecessors() {
            edges.push((before.id(), step.id()));
        }
    }
    let priorities = paths_ahead(graph, &edges, durations);
    let limits_of = |step: Step<'_>, provider: &ProviderAddr| {
        Some(limits.of(provider.source(), Some(step.object()?.0.type_name())))
    };
    let kind = |step: Step<'_>| match step.op() {
        _ if is_closer(step) => Some(Kind::Closer),
        _ if !has_work(step) => None,
        Op::Desired { change: Some(change), .. } => {
            limits_of(step, changes[*change].provider()).map(Kind::Feeder)
        }
        _ if calls_provider(step) => limits_of(step, step.provider()?).map(Kind::Call),
        _ => None,
    };
    let tasks = graph
        .steps()
        .map(|step| Task { kind: kind(step).unwrap_or_default(), priority: priorities[step.id()] });
    Scheduler::new(tasks, &edges, workers.clone(), limits.vacancies.clone(), stop.clone())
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

/// For each step, the weight of the longest path that begins with it. The edges are in the order of their targets.
fn paths_ahead(
    graph: &Graph,
    edges: &[(StepId, StepId)],
    durations: &Durations,
) -> IdVec<StepId, u64> {
    let weight = durations.weights();
    let mut ahead = graph.table(0_u64);
    let mut edges = edges.iter().rev().peekable();
    for step in graph.steps().rev() {
        if let Some(activity) = activity(step)
            && let Some((addr, _)) = step.object()
        {
            ahead[step.id()] = ahead[step.id()].saturating_add(weight(addr, activity));
        }
        while let Some(&(before, _)) = edges.next_if(|(_, target)| *target == step.id()) {
            ahead[before] = ahead[before].max(ahead[step.id()]);
        }
    }
    ahead
}

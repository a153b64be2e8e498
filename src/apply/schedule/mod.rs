//! A graph as the scheduler sees it: the limits, the priority and the edges of each step.

#[cfg(test)]
mod tests;

use super::durations::Durations;
use super::verdicts::activity;
use crate::exec::{Scheduler, StepId, Stop, Task, Until};
use crate::graph::{Graph, Op, Rule, Step};
use crate::ids::IdVec;
use crate::runtime::CallLimits;

pub(super) fn schedule<T: Send + 'static>(
    graph: &Graph,
    is_left: impl Fn(StepId) -> bool,
    limits: &CallLimits,
    durations: &Durations,
    stop: Stop,
) -> Scheduler<T> {
    let priorities = paths_ahead(graph, durations);
    let tasks = graph.steps().map(|step| {
        let mut task =
            Task { limits: None, priority: priorities[step.id()], is_closer: is_closer(step) };
        if calls_provider(step)
            && is_left(step.id())
            && let (Some(provider), Some((addr, _))) = (step.provider(), step.object())
        {
            task.limits = Some(limits.of(provider.source(), Some(addr.type_name())));
        }
        task
    });

    let mut edges = Vec::new();
    for step in graph.steps() {
        let until = if is_closer(step) { Until::Ended } else { Until::Succeeded };
        edges.extend(step.operands().map(|operand| (operand.id(), step.id(), until)));
        for (before, rule) in step.waits_for() {
            edges.push((
                before.id(),
                step.id(),
                if rule == Rule::Lease { Until::Ended } else { until },
            ));
        }
    }
    Scheduler::new(tasks, &edges, limits.vacancies.clone(), stop)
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

//! A graph as the scheduler sees it: the limits, the priority and the edges of each step.

use super::Durations;
use crate::exec::{NodeId, Scheduler, Task, Until};
use crate::graph::{Graph, Op, Rule, Step};
use crate::runtime::{Activity, Lanes, Run};

/// The activity that a step is reported as.
pub(super) fn activity(step: Step<'_>) -> Option<Activity> {
    match step.op() {
        Op::ReadData { .. } => Some(Activity::Read),
        Op::Forget { .. } => Some(Activity::Forget),
        _ => step.operation().map(Activity::from),
    }
}

pub(super) fn predecessors(step: Step<'_>) -> impl Iterator<Item = Step<'_>> {
    step.operands().chain(step.waits_for().map(|(before, _)| before))
}

/// One node for each step, under the same number.
pub(super) fn schedule<T: Send + 'static>(
    graph: &Graph,
    run: &Run,
    durations: &Durations,
) -> Scheduler<T> {
    let (ahead, edges) = paths_ahead(graph, durations);
    let mut scheduler = Scheduler::new(run.stop.clone());
    scheduler.reserve(ahead.len(), edges);
    let mut lanes = Lanes::new(&mut scheduler, run.settings.parallelism, &run.settings.call_limits);
    let has_provisioners = run.catalog.config.has_provisioners();
    for (step, priority) in graph.steps().zip(ahead) {
        let is_closer = matches!(step.op(), Op::CloseProvider { .. } | Op::CloseEphemeral { .. });
        let mut task = Task { priority, is_closer, ..Task::default() };
        let (client, may_be_instant) = match step.op() {
            Op::FinalPlan { client, desired: Some(_), .. } => (graph.step(*client), true),
            Op::Apply { client, .. } => (graph.step(*client), !has_provisioners),
            Op::ReadData { client, .. } | Op::OpenEphemeral { client, .. } => {
                (graph.step(*client), false)
            }
            _ => (None, false),
        };
        if let Some(Op::OpenProvider { addr: provider }) = client.map(Step::op)
            && let Some((addr, _)) = step.object()
        {
            task.lane = Some(lanes.lane(
                &mut scheduler,
                provider.source(),
                &addr.resource().name().type_name,
            ));
            task.is_instant = may_be_instant && provider.source().is_builtin();
        }
        let node = scheduler.add(task);
        let operands = step.operands().map(|operand| (operand, false));
        for (before, is_lease) in
            operands.chain(step.waits_for().map(|(before, rule)| (before, rule == Rule::Lease)))
        {
            let until = if is_closer || is_lease { Until::Ended } else { Until::Succeeded };
            scheduler.order(NodeId::new(before.index()), node, until);
        }
    }
    scheduler
}

/// For each step, the weight of the longest path that begins with it; and the number of edges.
fn paths_ahead(graph: &Graph, durations: &Durations) -> (Vec<u64>, usize) {
    let (weight, mut edges) = (durations.weights(), 0);
    let mut ahead = vec![0_u64; graph.steps().len()];
    for step in graph.steps().rev() {
        let own = activity(step).and_then(|activity| Some(weight(step.object()?.0, activity)));
        let path = ahead[step.index()].saturating_add(own.unwrap_or(0));
        ahead[step.index()] = path;
        for before in predecessors(step) {
            ahead[before.index()] = ahead[before.index()].max(path);
            edges += 1;
        }
    }
    (ahead, edges)
}

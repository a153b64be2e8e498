//! Taking the declarations in the order of their references, as many at once as that allows.

use super::declarations;
use super::fan_out::panicked;
use super::findings::{Findings, Unplanned};
use super::planning::{Planning, stopped};
use crate::addr::ResourceMode;
use crate::analysis::{BlockId, Declaration, NodeId};
use crate::diag::{Code, DeferralReason, Diagnostics, Subject};
use crate::exec::{Cause, Ending, Scheduler, StepId, Task, Turn};
use crate::ids::IdVec;
use crate::plan::stored::{Group, GroupId};
use crate::runtime::Services;
use std::sync::Arc;

/// What a walk does with resources.
pub(in crate::plan) trait Goal: Send + Sync + 'static {
    fn planning(&self) -> &Arc<Planning>;

    /// Whether a group's objects are planned in a step of their own, ahead of their block if they have one.
    fn plans_apart(&self, group: &Group) -> bool;

    fn plan_group(self: Arc<Self>, group: GroupId) -> impl Future<Output = Findings> + Send;

    /// Gives a block its instances in every instance of its module, and those their values.
    fn plan_block(self: Arc<Self>, block: BlockId) -> impl Future<Output = Findings> + Send;

    /// Deals with the errors of a declaration that is not essential.
    fn excuse(&self, errors: Diagnostics);
}

#[derive(Clone, Copy)]
enum Visit {
    Declaration(NodeId),
    Group(GroupId),
}

impl From<Visit> for Unplanned {
    fn from(visit: Visit) -> Self {
        match visit {
            Visit::Declaration(node) => Self::Declaration(node),
            Visit::Group(group) => Self::Group(group),
        }
    }
}

/// Leaves providers and leases open.
pub(in crate::plan) async fn walk(goal: impl Goal) -> Result<Findings, Diagnostics> {
    let goal = Arc::new(goal);
    let planning = Arc::clone(goal.planning());
    let runtime = &planning.runtime;
    let (visits, edges) = lay_out(&*goal);
    let tasks = visits.ids().map(|_| Task::default());
    let vacancies = runtime.clients.policy.limits.vacancies.clone();
    let Services { workers, stop, .. } = &runtime.services;
    let mut scheduler = Scheduler::new(tasks, &edges, workers.clone(), vacancies, stop.clone());

    let mut all = Findings::default();
    let mut is_complete = true;
    loop {
        match scheduler.next().await {
            Turn::Start { step, .. } => {
                scheduler.spawn(step, visit(Arc::clone(&goal), visits[step]))
            }
            Turn::Returned(step, found) => {
                let mut found = found.unwrap_or_else(|| Findings::failed(panicked()));
                let ending = ending(&*goal, visits[step], &mut found.errors);
                is_complete &= ending != Ending::Withheld(Cause::Stopped);
                if runtime.services.allows_deferral {
                    defer(visits[step], &mut found);
                }
                all.merge(found);
                scheduler.finish(step, ending);
            }
            Turn::Skipped(_, Cause::Stopped) => is_complete = false,
            // Unless the plan fails, what this waits for has been deferred.
            Turn::Skipped(step, Cause::Failed(_)) => {
                all.deferrals.push((visits[step].into(), DeferralReason::DeferredPrerequisite));
            }
            Turn::Stuck(_) => {
                return Err(Code::Internal.error("The walk of a plan has a cycle").into());
            }
            Turn::Finished => break,
        }
    }
    // A step that was cut short need not have said so.
    if (!is_complete || stop.is_requested()) && all.errors.is_empty() {
        all.errors.push(stopped());
    }
    std::mem::take(&mut all.errors).or_ok(all)
}

/// From a step to one that waits for it.
type Edge = (StepId, StepId);

fn lay_out(goal: &impl Goal) -> (IdVec<StepId, Visit>, Vec<Edge>) {
    let Planning { runtime, selection, stored, .. } = &**goal.planning();
    let references = &runtime.analysis.references;
    let mut visits: IdVec<StepId, Visit> = IdVec::default();
    let mut edges = Vec::new();
    let mut steps: IdVec<NodeId, Option<StepId>> = IdVec::filled(None, references.nodes.len());
    for &node in references.order.iter().filter(|node| selection.included[**node]) {
        let step = visits.push(Visit::Declaration(node));
        let needed = references.nodes[node].needs.iter().filter_map(|need| steps[need.node]);
        edges.extend(needed.map(|before| (before, step)));
        steps[node] = Some(step);
    }
    for (id, group) in stored.groups.iter().filter(|(_, group)| goal.plans_apart(group)) {
        let step = visits.push(Visit::Group(id));
        if let Some(provider) =
            group.provider.and_then(|provider| steps[references.of_provider(provider)])
        {
            edges.push((provider, step));
        }
        if let Some(block) = group.block.and_then(|block| steps[references.of_block(block)]) {
            edges.push((step, block));
        }
    }
    (visits, edges)
}

/// Each kind of visit is boxed, so that a task is only as large as its own kind needs.
async fn visit(goal: Arc<impl Goal>, visit: Visit) -> Findings {
    let planning = Arc::clone(goal.planning());
    let node = match visit {
        Visit::Group(group) => return Box::pin(goal.plan_group(group)).await,
        Visit::Declaration(node) => &planning.runtime.analysis.references.nodes[node],
    };
    let runtime = &planning.runtime;
    match node.declaration {
        Declaration::Resource(block) => {
            let findings = Box::pin(goal.plan_block(block)).await;
            // A data source such as an archive writes files, which its dependents then read.
            if runtime.catalog().mode(block) != ResourceMode::Managed {
                runtime.evaluations.namespace.env.shared.expire();
            }
            findings
        }
        Declaration::Provider(provider) => {
            Box::pin(declarations::open_provider(runtime, provider)).await
        }
        Declaration::CallStart(call) => {
            Box::pin(declarations::expand_call(runtime, node.module, call)).await
        }
        Declaration::CallEnd(_) => Findings::default(),
        value => Box::pin(declarations::evaluate(runtime, node.module, value)).await,
    }
}

/// Turns the errors that a later round could cure into deferrals. The step still counts as failed, so
/// that all which waits for it is skipped.
fn defer(visit: Visit, found: &mut Findings) {
    for error in std::mem::take(&mut found.errors) {
        let Some(reason) = error.deferral() else {
            found.errors.push(error);
            continue;
        };
        let unplanned = match error.typed_subject() {
            Some(Subject::Instance(addr)) => Unplanned::Object(addr.object(None)),
            Some(Subject::DeposedObject(addr)) => Unplanned::Object(addr.clone()),
            _ => visit.into(),
        };
        found.deferrals.push((unplanned, reason));
        found.deferred_errors.push(error);
    }
}

/// Takes out of `errors` those that do not fail the plan.
fn ending(goal: &impl Goal, visit: Visit, errors: &mut Diagnostics) -> Ending {
    let Planning { runtime, selection, .. } = &**goal.planning();
    let (stops, failures): (Diagnostics, Diagnostics) =
        std::mem::take(errors).into_iter().partition(|error| error.code() == Code::Stopped);
    match visit {
        Visit::Declaration(node) if !selection.essential[node] && stops.is_empty() => {
            goal.excuse(failures);
            declarations::settle_as_unknown(runtime, node);
            Ending::Succeeded
        }
        _ if !failures.is_empty() => {
            *errors = failures;
            Ending::Failed
        }
        _ if !stops.is_empty() => Ending::Withheld(Cause::Stopped),
        _ => Ending::Succeeded,
    }
}

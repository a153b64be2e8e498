//! Scheduling the walk: declarations in order, and each resource's instances concurrently.

use super::Mode;
use super::planner::{Findings, Planned, Planner};
use super::references::NodeIndex;
use super::visit::Work;
use crate::addr::Name;
use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::{NodeId, Scheduler, Task, Turn, Until};
use crate::runtime::{BlockId, Lanes};
use std::sync::Arc;

#[derive(Default)]
enum Job {
    /// Only gathers other jobs, or has been started.
    #[default]
    Join,
    /// Evaluates a declaration; the work that it gives ends before `end` does.
    Visit {
        node: NodeIndex,
        end: NodeId,
    },
    /// Hands out the objects of a group that no visit will.
    Sweep {
        group: usize,
        end: NodeId,
    },
    Call {
        work: Work,
        is_essential: bool,
    },
}

#[expect(
    clippy::large_enum_variant,
    reason = "the large one is the common one, and boxing it would allocate"
)]
enum Output {
    Found { work: Result<Vec<Work>, Diagnostics>, end: NodeId, is_essential: bool },
    Planned { planned: Result<Planned, Diagnostics>, block: Option<BlockId>, is_essential: bool },
}

struct Walk {
    planner: Arc<Planner>,
    scheduler: Scheduler<Output>,
    lanes: Lanes,
    jobs: Vec<Job>,
    findings: Findings,
}

pub(super) async fn walk(planner: &Arc<Planner>) -> Findings {
    let mut scheduler = Scheduler::new(planner.run.stop.clone());
    let lanes = Lanes::new(
        &mut scheduler,
        planner.run.settings.parallelism,
        &planner.run.settings.call_limits,
    );
    let mut walk = Walk {
        planner: Arc::clone(planner),
        scheduler,
        lanes,
        jobs: Vec::new(),
        findings: Findings::default(),
    };
    walk.lay_out();
    while let Some(turn) = walk.scheduler.next().await {
        match turn {
            Turn::Start { node, .. } => walk.start(node),
            Turn::Returned(node, Ok(output)) => walk.absorb(node, output),
            Turn::Returned(node, Err(_)) => {
                walk.findings.errors.push(
                    Diagnostic::error("Internal error").with_detail("A step of the plan panicked."),
                );
                walk.scheduler.finish(node, false);
            }
            Turn::Skipped(..) => walk.findings.is_incomplete = true,
        }
    }
    walk.findings
}

impl Walk {
    fn add(&mut self, task: Task, job: Job) -> NodeId {
        self.jobs.push(job);
        self.scheduler.add(task)
    }

    /// A job, and a join that ends when it and all its work have.
    fn add_with_join(&mut self, job: impl FnOnce(NodeId) -> Job) -> (NodeId, NodeId) {
        let end = self.add(Task::default(), Job::Join);
        let start = self.add(Task::default(), job(end));
        self.scheduler.order(start, end, Until::Succeeded);
        (start, end)
    }

    fn lay_out(&mut self) {
        let planner = Arc::clone(&self.planner);
        let (references, mode) = (&planner.references, planner.options.mode);
        let mut placed: Vec<Option<(NodeId, NodeId)>> = vec![None; references.nodes.len()];
        for &node in references.order.iter().filter(|node| planner.selection.included[**node]) {
            let (start, end) = match references.block(node) {
                Some(_) => self.add_with_join(|end| Job::Visit { node, end }),
                None => {
                    let only = NodeId::new(self.jobs.len());
                    (self.add(Task::default(), Job::Visit { node, end: only }), only)
                }
            };
            for (_, before) in
                references.nodes[node].needs.iter().filter_map(|need| placed[need.node])
            {
                self.scheduler.order(before, start, Until::Succeeded);
            }
            placed[node] = Some((start, end));
        }
        for (index, group) in planner
            .groups
            .iter()
            .enumerate()
            .filter(|(_, group)| group.block.is_none() || mode != Mode::Normal)
        {
            let (start, end) = self.add_with_join(|end| Job::Sweep { group: index, end });
            if let Some((_, opened)) =
                group.provider.and_then(|provider| placed[references.of_provider(provider)])
            {
                self.scheduler.order(opened, start, Until::Succeeded);
            }
            if let Some((visit, _)) = group
                .block
                .and_then(|block| placed[references.of_block(&planner.run.catalog, block)])
            {
                self.scheduler.order(end, visit, Until::Succeeded);
            }
        }
    }

    fn start(&mut self, id: NodeId) {
        let planner = Arc::clone(&self.planner);
        match std::mem::take(&mut self.jobs[id.index()]) {
            Job::Join => self.scheduler.finish(id, true),
            Job::Sweep { group, end } => self
                .absorb(id, Output::Found { work: planner.sweep(group), end, is_essential: true }),
            Job::Visit { node, end } => {
                let is_essential = planner.selection.essential[node];
                let visit = async move {
                    Output::Found { work: planner.visit(node).await, end, is_essential }
                };
                self.scheduler.run_inline(id, Box::pin(visit));
            }
            Job::Call { work, is_essential } => {
                let (is_quick, block) = (work.client().schema.effect_free, work.block());
                let call = Box::pin(async move {
                    Output::Planned { planned: planner.perform(&work).await, block, is_essential }
                });
                if is_quick {
                    self.scheduler.run_inline(id, call)
                } else {
                    self.scheduler.spawn(id, call)
                }
            }
        }
    }

    fn absorb(&mut self, id: NodeId, output: Output) {
        let (result, is_essential) = match output {
            Output::Found { work, end, is_essential } => (
                work.map(|work| {
                    work.into_iter().for_each(|work| self.add_work(work, end, is_essential))
                }),
                is_essential,
            ),
            Output::Planned { planned, block, is_essential } => (
                planned.map(|planned| self.findings.add(&self.planner, block, planned)),
                is_essential,
            ),
        };
        let succeeded = result.is_ok() || !is_essential;
        match result {
            Err(errors) if is_essential => self.findings.errors.extend(errors),
            Err(_) if self.planner.options.mode == Mode::Destroy => {}
            Err(errors) => errors.into_iter().for_each(|error| self.planner.run.warn(error)),
            Ok(()) => {}
        }
        self.scheduler.finish(id, succeeded);
    }

    fn add_work(&mut self, work: Work, end: NodeId, is_essential: bool) {
        let type_name: &Name = match &work {
            Work::Instance(instance, _) => &instance.addr.resource().name().type_name,
            Work::Leftover(leftover) => &leftover.kind.name,
        };
        let lane = self.lanes.lane(&mut self.scheduler, work.client().addr.source(), type_name);
        let task = Task {
            lane: Some(lane),
            is_instant: work.client().schema.effect_free,
            ..Task::default()
        };
        let call = self.add(task, Job::Call { work, is_essential });
        self.scheduler.order(call, end, Until::Succeeded);
    }
}

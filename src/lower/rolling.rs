//! Rolling changes: with N at once, a unit starts only when all units but the last N-1 before it have
//! ended. One waiter for each unit stands for it and all before it, so the edges grow with the units:
//!
//! ```text
//! web[0] ─> wait ──> wait ──> wait        with N = 2
//!            │   web[1] ┘│  web[2] ┘
//!            └> web[2]   └> web[3]
//! ```
//!
//! These edges never give way. The one allowance is for the delete of a create-first object that has to
//! wait for a later unit, as when a balancer uses all the instances: its unit then ends without it.

use super::subgraph::Draft;
use crate::changes::{Action, Change, ChangeRef, ChangeSet, Rollout};
use crate::collections::Map;
use crate::diag::{Code, Diagnostic};
use crate::digraph::Digraph;
use crate::graph::{Builder, Numbering, Op, OpId, Rule, Vertex};
use crate::ids::{Id, IdVec};

const LONGEST_PATH_SHOWN: usize = 20;

/// The steps of one unit.
#[derive(Default)]
struct UnitSteps {
    /// Creates, updates, forgets, and deletes but for the late ones.
    changes: Vec<OpId>,
    late_deletes: Vec<OpId>,
    /// Reads and checks, which change nothing, but may hold its health checks.
    checks: Vec<OpId>,
}

pub(super) fn order(set: &ChangeSet, draft: &mut Draft<'_>) -> Result<(), Diagnostic> {
    for rollout in set.rollouts.iter().filter(|rollout| rollout.units.len() > rollout.at_once()) {
        let units = steps_of_units(set, rollout, draft);
        let numbering = draft.builder.numbering();
        let latest = latest_units(&draft.builder, &numbering, &units);
        let latest_before = |step: OpId| latest[numbering.vertices[step]];

        let mut ended: Vec<OpId> = Vec::new();
        for (position, unit) in units.iter().enumerate() {
            if let Some(turn) = position.checked_sub(rollout.at_once()) {
                for step in unit.changes.iter().chain(&unit.late_deletes) {
                    draft.builder.wait(*step, ended[turn], Rule::Rolling);
                }
            }
            let is_timely = |step: &&OpId| latest_before(**step) < position + rollout.at_once();
            let deletes = unit.late_deletes.iter().filter(is_timely);
            let waiter = draft.builder.waiter();
            for step in unit.changes.iter().chain(deletes).chain(&unit.checks).chain(ended.last()) {
                draft.builder.wait(waiter, *step, Rule::Rolling);
            }
            ended.push(waiter);
        }
        check_for_cycle(set, rollout, draft)?;
    }
    Ok(())
}

fn steps_of_units(set: &ChangeSet, rollout: &Rollout, draft: &Draft<'_>) -> Vec<UnitSteps> {
    let mut units: Vec<UnitSteps> = Vec::new();
    for unit in &rollout.units {
        let mut steps = UnitSteps::default();
        for id in unit.changes.clone().map(ChangeRef::new) {
            let change = &set.changes[id];
            let subgraph = draft.subgraphs[id];
            match subgraph.make {
                // The reads of `check` blocks come after all else.
                Some(make) if change.action == Action::Read => {
                    if !draft.checks.contains(&make.desired) {
                        steps.checks.push(make.end);
                    }
                }
                make => steps.changes.extend(make.map(|make| make.end)),
            }
            steps.changes.extend(subgraph.forget);
            if is_deleted_late(change) {
                steps.late_deletes.extend(subgraph.delete);
            } else {
                steps.changes.extend(subgraph.delete);
            }
        }
        units.push(steps);
    }
    let positions: Map<_, usize> = rollout.units().zip(0..).collect();
    let of_instances =
        draft.instance_checks.iter().map(|(addr, step)| (rollout.unit_of(addr), step));
    let of_outputs =
        draft.output_checks.iter().map(|(addr, step)| (rollout.unit_around(addr), step));
    for (unit, check) in of_instances.chain(of_outputs) {
        if let Some(position) = unit.and_then(|unit| positions.get(&unit).copied()) {
            units[position].checks.push(*check);
        }
    }
    units
}

fn is_deleted_late(change: &Change) -> bool {
    change.action == Action::CreateThenDelete
        || (change.action == Action::Delete && change.create_first)
}

/// For each step, the position of the latest unit that it belongs to or comes after.
fn latest_units(
    builder: &Builder,
    numbering: &Numbering,
    units: &[UnitSteps],
) -> IdVec<Vertex, usize> {
    let mut latest = IdVec::filled(0, numbering.ops.len());
    for (position, unit) in units.iter().enumerate() {
        for step in unit.changes.iter().chain(&unit.late_deletes) {
            latest[numbering.vertices[*step]] = position;
        }
    }
    let graph = Digraph::new(numbering.ops.len(), builder.edges(numbering));
    for step in graph.post_order(graph.vertices()).unwrap_or_default() {
        latest[step] =
            graph.targets(step).map(|before| latest[before]).fold(latest[step], usize::max);
    }
    latest
}

fn check_for_cycle(
    set: &ChangeSet,
    rollout: &Rollout,
    draft: &Draft<'_>,
) -> Result<(), Diagnostic> {
    let numbering = draft.builder.numbering();
    let graph = Digraph::new(numbering.ops.len(), draft.builder.edges(&numbering));
    let Err(cycle) = graph.post_order(graph.vertices()) else { return Ok(()) };

    let mut labels: Map<OpId, String> = Map::default();
    for (id, change) in set.changes.iter() {
        let subgraph = draft.subgraphs[id];
        let verb = if change.action.creates() { Action::Create } else { change.action };
        labels.extend(subgraph.make.map(|make| (make.end, format!("{verb} {}", change.addr))));
        labels.extend(subgraph.delete.map(|step| (step, format!("delete {}", change.addr))));
        labels.extend(subgraph.forget.map(|step| (step, format!("forget {}", change.addr))));
    }
    let label = |step: OpId| match draft.builder.op(step) {
        Op::Evaluate { subject } | Op::Check { subject } => Some(subject.to_string()),
        Op::OpenProvider { addr } => Some(addr.to_string()),
        _ => labels.get(&step).cloned(),
    };
    let mut path: Vec<String> =
        cycle.iter().filter_map(|step| label(numbering.ops[*step])).collect();
    let first = path.first().cloned().unwrap_or_default();
    if path.len() > LONGEST_PATH_SHOWN {
        let rest = path.split_off(LONGEST_PATH_SHOWN).len();
        path.push(format!("{rest} more steps, the last of which"));
    }
    let mut detail = format!(
        "{} cannot change {} at a time, because these steps would wait for each other:\n  {}\n  \
         waits for {first}",
        rollout.address(),
        rollout.at_once(),
        path.join("\n  waits for "),
    );
    let mut changes =
        rollout.units.iter().flat_map(|unit| &set.changes.all()[unit.changes.clone()]);
    if changes.any(|change| change.action == Action::DeleteThenCreate) {
        detail += "\nA replacement deletes before what it depends on changes. With create_before_destroy \
                   it need not.";
    }
    Err(Code::Cycle.error("The rolling order conflicts with the dependencies").with_detail(detail))
}

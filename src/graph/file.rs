//! A graph as a saved plan holds it: one row for each step, naming earlier rows by number.
//!
//! Rows name changes by address, and hold no deposed keys. Both are resolved once, on loading.

use super::builder::Builder;
use super::op::{Op, OpId, ResultRef};
use super::rule::Rule;
use super::step::{Graph, Step};
use super::value_addr::{ValueAddr, ValueName};
use super::verify;
use crate::addr::{InstanceAddr, ModuleAddr, ObjectAddr, ResourceMode};
use crate::changes::{ChangeRef, Changes, OutputChange};
use crate::collections::Map;
use crate::diag::Diagnostics;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// The opcode's name, its addresses, its operands (null where one is absent), and its waits.
#[derive(Serialize, Deserialize)]
pub(crate) struct Row(
    pub(super) Cow<'static, str>,
    pub(super) Vec<String>,
    pub(super) Vec<Option<usize>>,
    pub(super) Vec<(usize, Cow<'static, str>)>,
);

pub(crate) fn rows(graph: &Graph) -> impl Iterator<Item = Row> {
    graph.steps().map(|step| {
        let operands = match *step.op() {
            Op::FinalPlan { client, desired, prior, .. } => vec![
                graph.step(client).map(Step::index),
                desired.and_then(|desired| graph.step(desired)).map(Step::index),
                prior.and_then(|prior| graph.step(prior)).map(Step::index),
            ],
            _ => step.operands().map(|operand| Some(operand.index())).collect(),
        };
        let addresses = match step.op() {
            Op::Evaluate { subject } | Op::Check { subject } => write_subject(subject),
            _ => step.argument().into_iter().collect(),
        };
        let waits = step.waits_for().map(|(before, rule)| (before.index(), rule.name().into()));
        Row(step.op().name().into(), addresses, operands, waits.collect())
    })
}

/// `None` stands for a row that could not be parsed.
pub(crate) fn from_rows(
    rows: impl Iterator<Item = Option<Row>>,
    changes: &Changes,
    outputs: &[OutputChange],
) -> Result<Graph, Diagnostics> {
    let moves = changes.iter().filter(|(_, change)| change.addr.deposed.is_none());
    let moves = moves.filter_map(|(id, change)| Some((change.moved_from()?, id)));
    let mut reader = Reader {
        builder: Builder::default(),
        changes,
        moved: moves.collect(),
        earlier: Vec::new(),
    };
    for (index, row) in rows.enumerate() {
        if row.and_then(|row| reader.read(&row)).is_none() {
            return Err(
                verify::fault(index, "is malformed, or is about an object with no change").into()
            );
        }
    }
    reader.builder.finish(changes, outputs)
}

struct Reader<'a> {
    builder: Builder,
    changes: &'a Changes,
    /// The changes of the instances that move, by their old addresses.
    moved: Map<&'a InstanceAddr, ChangeRef>,
    /// The rows read so far, each with the change that it names.
    earlier: Vec<(OpId, Option<ChangeRef>)>,
}

impl Reader<'_> {
    fn read(&mut self, Row(name, addresses, operands, waits): &Row) -> Option<()> {
        let mut ids = Vec::new();
        let mut change = None;
        for operand in operands {
            let earlier = match operand {
                Some(row) => Some(*self.earlier.get(*row)?),
                None => None,
            };
            ids.push(earlier.map(|(id, _)| id));
            change = change.or(earlier.and_then(|(_, change)| change));
        }
        let op = self.op(name, addresses, &ids, change)?;
        match op {
            Op::Prior { change: own, .. } | Op::AlreadyDeposed { change: own, .. } => {
                change = Some(own)
            }
            Op::Desired { change: own, .. } => change = own,
            _ => {}
        }
        let id = self.builder.push(op);
        for (before, rule) in waits {
            self.builder.wait(id, self.earlier.get(*before)?.0, Rule::from_name(rule)?);
        }
        self.earlier.push((id, change));
        Some(())
    }

    /// `change` is that of the operands. Their kinds are left to the verifier.
    fn op(
        &self,
        name: &str,
        addresses: &[String],
        operands: &[Option<OpId>],
        change: Option<ChangeRef>,
    ) -> Option<Op> {
        fn at<T>(operands: &[Option<OpId>], position: usize) -> Option<ResultRef<T>> {
            Some(ResultRef::new((*operands.get(position)?)?))
        }
        let address = addresses.first().map_or("", String::as_str);
        Some(match name {
            "open_provider" => Op::OpenProvider { addr: address.parse().ok()? },
            "close_provider" => Op::CloseProvider { client: at(operands, 0)? },
            "prior" => {
                let addr: InstanceAddr = address.parse().ok()?;
                let moved = self.moved.get(&addr).copied();
                Op::Prior { change: moved.or_else(|| self.changes.find(&addr.object(None)))?, addr }
            }
            "already_deposed" => {
                let addr: ObjectAddr = address.parse().ok()?;
                let change = self.changes.find(&addr)?;
                Op::AlreadyDeposed { key: addr.deposed?, addr: addr.instance, change }
            }
            "change_addr" => Op::ChangeAddr { object: at(operands, 0)?, to: address.parse().ok()? },
            "desired" => {
                let addr: InstanceAddr = address.parse().ok()?;
                let change = match addr.mode() {
                    ResourceMode::Ephemeral => None,
                    _ => Some(self.changes.find(&addr.object(None))?),
                };
                Op::Desired { addr, change }
            }
            "final_plan" => Op::FinalPlan {
                client: at(operands, 0)?,
                desired: at(operands, 1),
                prior: at(operands, 2),
                change: change?,
            },
            "apply" => Op::Apply {
                client: at(operands, 0)?,
                plan: at(operands, 1)?,
                deposed: at(operands, 2),
            },
            "depose" => Op::Depose {
                object: at(operands, 0)?,
                key: self.changes.unused_deposed_key(change?),
            },
            "forget" => Op::Forget { object: at(operands, 0)? },
            "read_data" => Op::ReadData { client: at(operands, 0)?, desired: at(operands, 1)? },
            "open_ephemeral" => {
                Op::OpenEphemeral { client: at(operands, 0)?, desired: at(operands, 1)? }
            }
            "close_ephemeral" => Op::CloseEphemeral { lease: at(operands, 0)? },
            "evaluate" => Op::Evaluate { subject: read_subject(addresses)? },
            "check" => Op::Check { subject: read_subject(addresses)? },
            "wait" => Op::Wait,
            _ => return None,
        })
    }
}

fn write_subject(subject: &ValueAddr) -> Vec<String> {
    let (kind, name) = match subject.name() {
        ValueName::Variable(name) => ("var", name.to_string()),
        ValueName::Local(name) => ("local", name.to_string()),
        ValueName::Output(name) => ("output", name.to_string()),
        ValueName::Check(name) => ("check", name.to_string()),
        ValueName::CallForEach(name) => ("module", name.to_string()),
        ValueName::ResourceForEach(addr) => ("resource", addr.to_string()),
        ValueName::Instance(addr) => ("instance", addr.to_string()),
    };
    vec![subject.module().to_string(), kind.to_owned(), name]
}

fn read_subject(parts: &[String]) -> Option<ValueAddr> {
    let [module, kind, name] = parts else { return None };
    let name = match kind.as_str() {
        "var" => ValueName::Variable(name.as_str().into()),
        "local" => ValueName::Local(name.as_str().into()),
        "output" => ValueName::Output(name.as_str().into()),
        "check" => ValueName::Check(name.as_str().into()),
        "module" => ValueName::CallForEach(name.as_str().into()),
        "resource" => ValueName::ResourceForEach(name.parse().ok()?),
        "instance" => ValueName::Instance(name.parse().ok()?),
        _ => return None,
    };
    Some(ValueAddr::new(&module.parse::<ModuleAddr>().ok()?, name))
}

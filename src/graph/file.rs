//! A graph as a saved plan holds it: one row for each step, naming earlier rows by number.

use super::op::{OpId, ValueName};
use super::{Builder, Graph, Op, ResultRef, Rule, ValueAddr};
use crate::addr::{ModuleAddr, ObjectAddr};
use crate::diag::{Diagnostic, Diagnostics};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// The opcode's name, its addresses, its operands (null where one is absent), and its waiter.
#[derive(Serialize, Deserialize)]
pub(crate) struct Row(
    Cow<'static, str>,
    Vec<String>,
    Vec<Option<usize>>,
    Vec<(usize, Cow<'static, str>)>,
);

pub(crate) fn rows(graph: &Graph) -> impl Iterator<Item = Row> {
    graph.steps().map(|step| {
        let row = |id: Option<OpId>| Some(graph.find(id?)?.index());
        let operands = match step.op() {
            Op::FinalPlan { client, desired, prior } => {
                [Some(client.id()), desired.map(ResultRef::id), prior.map(ResultRef::id)]
                    .map(row)
                    .to_vec()
            }
            op => op.operands().map(Some).map(row).collect(),
        };
        let addresses = match step.op() {
            Op::Evaluate { subject } | Op::Check { subject } => write_subject(subject),
            _ => step.argument().into_iter().collect(),
        };
        let waits =
            step.waits_for().map(|(before, rule)| (before.index(), rule.name().into())).collect();
        Row(step.op().name().into(), addresses, operands, waits)
    })
}

pub(crate) fn from_rows(rows: Vec<Row>) -> Result<Graph, Diagnostics> {
    let mut builder = Builder::default();
    let mut ids = Vec::with_capacity(rows.len());
    for row in rows {
        let id = read_row(&row, &ids, &mut builder).ok_or_else(|| {
            Diagnostic::error("Invalid opcode graph")
                .with_detail(format!("Step %{} is malformed.", ids.len()))
        })?;
        ids.push(id);
    }
    builder.finish()
}

fn read_row(
    Row(name, addresses, operands, waits): &Row,
    earlier: &[OpId],
    builder: &mut Builder,
) -> Option<OpId> {
    fn at<T>(operands: &[Option<OpId>], index: usize) -> Option<ResultRef<T>> {
        operands.get(index).copied().flatten().map(ResultRef::new)
    }
    let resolve =
        |row: &Option<usize>| row.map_or(Some(None), |row| earlier.get(row).copied().map(Some));
    let ids = &operands.iter().map(resolve).collect::<Option<Vec<Option<OpId>>>>()?;
    let address = addresses.first().map_or("", String::as_str);
    let id = builder.push(match &**name {
        "open_provider" => Op::OpenProvider { addr: address.parse().ok()? },
        "close_provider" => Op::CloseProvider { client: at(ids, 0)? },
        "prior" => Op::Prior { addr: address.parse().ok()? },
        "already_deposed" => {
            let ObjectAddr { instance, deposed } = address.parse().ok()?;
            Op::AlreadyDeposed { addr: instance, key: deposed? }
        }
        "change_addr" => Op::ChangeAddr { object: at(ids, 0)?, to: address.parse().ok()? },
        "desired" => Op::Desired { addr: address.parse().ok()? },
        "final_plan" => {
            Op::FinalPlan { client: at(ids, 0)?, desired: at(ids, 1), prior: at(ids, 2) }
        }
        "apply" => Op::Apply { client: at(ids, 0)?, plan: at(ids, 1)?, deposed: at(ids, 2) },
        "depose" => Op::Depose { object: at(ids, 0)? },
        "forget" => Op::Forget { object: at(ids, 0)? },
        "read_data" => Op::ReadData { client: at(ids, 0)?, desired: at(ids, 1)? },
        "open_ephemeral" => Op::OpenEphemeral { client: at(ids, 0)?, desired: at(ids, 1)? },
        "close_ephemeral" => Op::CloseEphemeral { lease: at(ids, 0)? },
        "evaluate" => Op::Evaluate { subject: read_subject(addresses)? },
        "check" => Op::Check { subject: read_subject(addresses)? },
        "wait" => Op::Wait,
        _ => return None,
    });
    for (before, rule) in waits {
        builder.wait(id, *earlier.get(*before)?, Rule::from_name(rule)?);
    }
    Some(id)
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

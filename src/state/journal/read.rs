//! Reads a journal's entries from JSON.

use super::entry::{Base, Call, Entry, Record};
use super::heartbeat::{Heartbeat, Process};
use crate::addr::{DeposedKey, ObjectAddr};
use crate::state::pending::Unsettled;
use crate::state::tfstate::{ObjectReader, read_output};
use crate::state::{Mark, Object, Operation, Pending, PlanProgress};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::sync::Arc;

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawEntry<'a> {
    op: &'a str,
    address: String,
    deposed: Option<&'a str>,
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    name: String,
    output: Option<&'a RawValue>,
    progress: Option<&'a RawValue>,
    change: usize,
    state: String,
    lineage: String,
    until: i64,
    machine: Option<String>,
    process: u32,
    running: Vec<RawEntry<'a>>,
    pending: Vec<RawEntry<'a>>,
    unrecorded: Vec<RawEntry<'a>>,
}

#[derive(Default)]
pub(super) struct Decoder<'a>(ObjectReader<'a>);

impl<'a> Decoder<'a> {
    /// The entries of one frame.
    pub fn decode(&mut self, payload: &'a [u8]) -> Option<Vec<Entry>> {
        let entries: Vec<&RawValue> = serde_json::from_slice(payload).ok()?;
        entries.iter().map(|json| self.entry(&serde_json::from_str(json.get()).ok()?)).collect()
    }

    fn entry(&mut self, raw: &RawEntry<'a>) -> Option<Entry> {
        Some(match raw.op {
            "base" => Entry::Base(self.base(raw)?),
            "fold" => Entry::Checkpoint(self.base(raw)?),
            "alive" => Entry::Heartbeat(heartbeat(raw)),
            "unsettled" => Entry::Unsettled(self.unsettled(raw)?),
            _ => Entry::Record(self.record(raw)?),
        })
    }

    fn base(&mut self, raw: &RawEntry<'a>) -> Option<Box<Base>> {
        Some(Box::new(Base {
            digest: raw.state.clone(),
            lineage: raw.lineage.as_str().into(),
            unsettled: self.unsettled(raw)?,
            running: raw.running.iter().map(intent).collect::<Option<_>>()?,
        }))
    }

    fn unsettled(&mut self, raw: &RawEntry<'a>) -> Option<Arc<Unsettled>> {
        let mut unsettled = Unsettled::default();
        unsettled.add(raw.pending.iter().map(pending).collect::<Option<Vec<_>>>()?);
        for made in &raw.unrecorded {
            unsettled.unrecorded.push((made.address.parse().ok()?, self.object(made.object?)?));
        }
        Some(Arc::new(unsettled))
    }

    fn object(&mut self, json: &'a RawValue) -> Option<Arc<Object>> {
        self.0.standalone(json).ok().map(Arc::new)
    }

    fn record(&mut self, raw: &RawEntry<'a>) -> Option<Record> {
        Some(match raw.op {
            "outcome" => {
                let object = match raw.object {
                    Some(json) => Some(self.object(json)?),
                    None => None,
                };
                Record::Outcome { addr: raw.address.parse().ok()?, object }
            }
            "restore" => Record::NothingCreated {
                addr: raw.address.parse().ok()?,
                key: raw.deposed?.parse().ok()?,
            },
            "reinstate" => Record::CreateUnanswered {
                addr: raw.address.parse().ok()?,
                key: raw.deposed?.parse().ok()?,
            },
            "output" => Record::Output {
                name: raw.name.as_str().into(),
                value: raw.output.map(read_output).transpose().ok()?.map(|output| output.value),
            },
            "progress" => Record::Progress(match raw.progress {
                Some(json) => Some(Arc::new(PlanProgress::read(json.get(), None)?)),
                None => None,
            }),
            op if let Some((mark, _)) = Mark::NAMES.into_iter().find(|(_, name)| *name == op) => {
                Record::Mark { change: raw.change, mark }
            }
            _ => {
                let (addr, Call { operation, depose }) = intent(raw)?;
                Record::Intent { operation, addr, depose }
            }
        })
    }
}

fn heartbeat(raw: &RawEntry<'_>) -> Heartbeat {
    let process = raw.machine.clone().map(|machine| Process { machine, id: raw.process });
    Heartbeat { until: raw.until, process }
}

fn intent(raw: &RawEntry<'_>) -> Option<(ObjectAddr, Call)> {
    let Pending { operation, address } = pending(raw)?;
    let depose: Option<DeposedKey> = raw.deposed.map(str::parse).transpose().ok()?;
    Some((address, Call { operation, depose }))
}

fn pending(raw: &RawEntry<'_>) -> Option<Pending> {
    let operation = Operation::ALL.into_iter().find(|operation| operation.name() == raw.op)?;
    Some(Pending { operation, address: raw.address.parse().ok()? })
}

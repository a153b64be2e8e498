//! Journal entries as JSON. Objects and outputs have the form that they have in a state file.

use super::entry::{Base, Call, Entry, Record};
use super::heartbeat::{Heartbeat, Process};
use crate::addr::{DeposedKey, ObjectAddr};
use crate::state::pending::Unsettled;
use crate::state::tfstate::{ObjectReader, ObjectWriter, push_string, read_output, write_output};
use crate::state::{Object, Operation, Pending};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::fmt::{Display, Write};
use std::sync::Arc;

/// The payload of one frame.
pub(in crate::state) fn to_json(entries: &[Entry]) -> String {
    let mut out = String::new();
    let mut encoder =
        Encoder { out: &mut out, objects: ObjectWriter::default(), text: String::new() };
    encoder.list(entries, Encoder::entry);
    out
}

struct Encoder<'a> {
    out: &'a mut String,
    objects: ObjectWriter,
    text: String,
}

impl Encoder<'_> {
    /// `write` begins an element and adds its fields.
    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        self.out.push('[');
        for (index, item) in items.into_iter().enumerate() {
            self.out.push_str(if index == 0 { "{" } else { ",{" });
            write(self, item);
            self.out.push('}');
        }
        self.out.push(']');
    }

    fn begin(&mut self, op: &str) -> &mut Self {
        self.out.extend([r#""op":""#, op, "\""]);
        self
    }

    fn field(&mut self, name: &str) -> &mut Self {
        self.out.extend([",\"", name, "\":"]);
        self
    }

    fn string(&mut self, name: &str, value: &dyn Display) -> &mut Self {
        self.field(name).text.clear();
        _ = write!(self.text, "{value}");
        push_string(&self.text, self.out);
        self
    }

    fn entry(&mut self, entry: &Entry) {
        match entry {
            Entry::Base(base) => self.begin("base").base(base),
            Entry::Checkpoint(base) => self.begin("fold").base(base),
            Entry::Unsettled(unsettled) => self.begin("unsettled").unsettled(unsettled),
            Entry::Heartbeat(heartbeat) => self.begin("alive").heartbeat(heartbeat),
            Entry::Record(record) => self.record(record),
        }
    }

    fn heartbeat(&mut self, heartbeat: &Heartbeat) {
        _ = write!(self.field("until").out, "{}", heartbeat.until);
        if let Some(Process { machine, id }) = &heartbeat.process {
            self.string("machine", machine);
            _ = write!(self.field("process").out, "{id}");
        }
    }

    fn base(&mut self, base: &Base) {
        self.string("state", &base.digest).string("lineage", &base.lineage);
        self.field("running").list(&base.running, |this, (addr, call)| this.intent(addr, *call));
        self.unsettled(&base.unsettled);
    }

    fn unsettled(&mut self, unsettled: &Unsettled) {
        self.field("pending").list(unsettled.pending(), Self::pending);
        self.field("unrecorded").list(&unsettled.unrecorded, |this, (addr, object)| {
            this.record(&Record::Outcome { addr: addr.clone(), object: Some(object.clone()) });
        });
    }

    fn pending(&mut self, pending: &Pending) {
        self.begin(pending.operation.name()).string("address", &pending.address);
    }

    fn intent(&mut self, addr: &ObjectAddr, call: Call) {
        self.begin(call.operation.name()).string("address", addr);
        if let Some(key) = call.depose {
            self.string("deposed", &key);
        }
    }

    fn record(&mut self, record: &Record) {
        match record {
            Record::Intent { operation, addr, depose } => {
                self.intent(addr, Call { operation: *operation, depose: *depose });
            }
            Record::Outcome { addr, object } => {
                self.begin("outcome").string("address", addr);
                if let Some(object) = object {
                    self.field("object");
                    self.objects.standalone(object, self.out);
                }
            }
            Record::NothingCreated { addr, key } | Record::Restore { addr, key } => {
                self.begin("restore").string("address", addr).string("deposed", key);
            }
            Record::CreateUnanswered { addr, key } | Record::Reinstate { addr, key } => {
                self.begin("reinstate").string("address", addr).string("deposed", key);
            }
            Record::Output { name, value } => {
                self.begin("output").string("name", name);
                if let Some(value) = value {
                    write_output(value, self.field("output").out);
                }
            }
        }
    }
}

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

//! Journal entries as JSON. Objects and outputs have the form that they have in a state file.

use super::{Base, Entry, Record, frame};
use crate::addr::ObjectAddr;
use crate::state::pending::Unsettled;
use crate::state::tfstate::{ObjectReader, ObjectWriter, push_string, read_output, write_output};
use crate::state::{Operation, Pending};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::fmt::{Display, Write};
use std::sync::Arc;

/// One frame that holds all these entries.
pub(in crate::state) fn encode(entries: &[Entry]) -> Bytes {
    let frame = frame::seal(|out| {
        let mut encoder = Encoder { out, objects: ObjectWriter::default(), text: String::new() };
        encoder.list(entries, Encoder::entry);
    });
    frame.into()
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
            Entry::Fold(base) => self.begin("fold").base(base),
            Entry::Unsettled(unsettled) => self.begin("unsettled").unsettled(unsettled),
            Entry::Record(record) => self.record(record),
        }
    }

    fn base(&mut self, base: &Base) {
        self.string("state", &base.digest).string("lineage", &base.lineage);
        self.field("running").list(&base.running, Self::pending);
        self.unsettled(&base.unsettled);
    }

    fn unsettled(&mut self, unsettled: &Unsettled) {
        self.field("pending").list(&unsettled.pending, Self::pending);
        self.field("unrecorded").list(&unsettled.unrecorded, |this, (addr, object)| {
            this.record(&Record::Outcome { addr: addr.clone(), object: Some(object.clone()) });
        });
    }

    fn pending(&mut self, pending: &Pending) {
        self.begin(pending.operation.name()).string("address", &pending.address);
    }

    fn record(&mut self, record: &Record) {
        match record {
            Record::Intent { operation, addr, depose } => {
                self.begin(operation.name()).string("address", addr);
                if let Some(key) = depose {
                    self.string("deposed", key);
                }
            }
            Record::Outcome { addr, object } => {
                self.begin("outcome").string("address", addr);
                if let Some(object) = object {
                    self.field("object");
                    self.objects.standalone(object, self.out);
                }
            }
            Record::Restore { addr, key } => {
                self.begin("restore").string("address", addr).string("deposed", key);
            }
            Record::Reinstate { addr, key } => {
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
    running: Vec<RawEntry<'a>>,
    pending: Vec<RawEntry<'a>>,
    unrecorded: Vec<RawEntry<'a>>,
}

#[derive(Default)]
pub(super) struct Decoder<'a>(ObjectReader<'a>);

impl<'a> Decoder<'a> {
    /// The entries of one frame.
    pub fn decode(&mut self, payload: &'a str) -> Option<Vec<Entry>> {
        let entries: Vec<&RawValue> = serde_json::from_str(payload).ok()?;
        entries.iter().map(|json| self.entry(&serde_json::from_str(json.get()).ok()?)).collect()
    }

    fn entry(&mut self, raw: &RawEntry<'a>) -> Option<Entry> {
        Some(match raw.op {
            "base" => Entry::Base(self.base(raw)?),
            "fold" => Entry::Fold(self.base(raw)?),
            "unsettled" => Entry::Unsettled(self.unsettled(raw)?),
            _ => Entry::Record(self.record(raw)?),
        })
    }

    fn base(&mut self, raw: &RawEntry<'a>) -> Option<Box<Base>> {
        Some(Box::new(Base {
            digest: raw.state.clone(),
            lineage: raw.lineage.as_str().into(),
            unsettled: self.unsettled(raw)?,
            running: raw.running.iter().map(pending).collect::<Option<_>>()?,
        }))
    }

    fn unsettled(&mut self, raw: &RawEntry<'a>) -> Option<Arc<Unsettled>> {
        let mut made = |raw: &RawEntry<'a>| -> Option<(ObjectAddr, _)> {
            Some((raw.address.parse().ok()?, Arc::new(self.0.standalone(raw.object?).ok()?)))
        };
        Some(Arc::new(Unsettled {
            pending: raw.pending.iter().map(pending).collect::<Option<_>>()?,
            unrecorded: raw.unrecorded.iter().map(&mut made).collect::<Option<_>>()?,
        }))
    }

    fn record(&mut self, raw: &RawEntry<'a>) -> Option<Record> {
        let deposed = raw.deposed.map(str::parse).transpose().ok()?;
        Some(match raw.op {
            "outcome" => Record::Outcome {
                addr: raw.address.parse().ok()?,
                object: raw
                    .object
                    .map(|json| self.0.standalone(json))
                    .transpose()
                    .ok()?
                    .map(Arc::new),
            },
            "restore" => Record::Restore { addr: raw.address.parse().ok()?, key: deposed? },
            "reinstate" => Record::Reinstate { addr: raw.address.parse().ok()?, key: deposed? },
            "output" => Record::Output {
                name: raw.name.as_str().into(),
                value: raw.output.map(read_output).transpose().ok()?.map(|output| output.value),
            },
            _ => {
                let Pending { operation, address } = pending(raw)?;
                Record::Intent { operation, addr: address, depose: deposed }
            }
        })
    }
}

fn pending(raw: &RawEntry<'_>) -> Option<Pending> {
    let operation = Operation::ALL.into_iter().find(|operation| operation.name() == raw.op)?;
    Some(Pending { operation, address: raw.address.parse().ok()? })
}

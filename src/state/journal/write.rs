//! Writes a journal's entries as JSON. Objects and outputs have the form that they have in a state file.

use super::entry::{Base, Call, Entry, Record};
use super::heartbeat::Heartbeat;
use crate::addr::{DeposedKey, ObjectAddr};
use crate::json::{Escaping, Writer};
use crate::state::pending::Unsettled;
use crate::state::tfstate::{ObjectWriter, write_output};
use crate::state::{Mark, Object};
use std::fmt::Display;

/// Enough for a small object. Growing would copy the text.
const ROOM_PER_ENTRY: usize = 400;

/// The payload of one frame.
pub(in crate::state) fn to_json(entries: &[Entry]) -> String {
    let mut text = String::with_capacity(entries.len() * ROOM_PER_ENTRY);
    let mut objects = ObjectWriter::default();
    Writer::new(&mut text, Escaping::Go).array(entries, |json, entry| {
        json.object(|json| write_entry(entry, &mut objects, json));
    });
    text
}

fn write_entry(entry: &Entry, objects: &mut ObjectWriter, json: &mut Writer<'_>) {
    match entry {
        Entry::Base(base) => write_base("base", base, objects, json),
        Entry::Checkpoint(base) => write_base("fold", base, objects, json),
        Entry::Unsettled(unsettled) => {
            json.field("op").string("unsettled");
            write_unsettled(unsettled, objects, json);
        }
        Entry::Heartbeat(heartbeat) => write_heartbeat(heartbeat, json),
        Entry::Record(record) => write_record(record, objects, json),
    }
}

fn write_base(op: &str, base: &Base, objects: &mut ObjectWriter, json: &mut Writer<'_>) {
    json.field("op").string(op);
    json.field("state").string(&base.digest);
    json.field("lineage").string(&base.lineage);
    json.field("running").array(&base.running, |json, (addr, Call { operation, depose })| {
        json.object(|json| write_step(operation.name(), addr, *depose, json));
    });
    write_unsettled(&base.unsettled, objects, json);
}

fn write_unsettled(unsettled: &Unsettled, objects: &mut ObjectWriter, json: &mut Writer<'_>) {
    json.field("pending").array(unsettled.pending(), |json, call| {
        json.object(|json| write_step(call.operation.name(), &call.address, None, json));
    });
    json.field("unrecorded").array(&unsettled.unrecorded, |json, (addr, object)| {
        json.object(|json| write_outcome(addr, Some(object), objects, json));
    });
}

fn write_heartbeat(heartbeat: &Heartbeat, json: &mut Writer<'_>) {
    json.field("op").string("alive");
    json.field("until").literal(heartbeat.until);
    if let Some(process) = &heartbeat.process {
        json.field("machine").string(&process.machine);
        json.field("process").literal(process.id);
    }
}

fn write_record(record: &Record, objects: &mut ObjectWriter, json: &mut Writer<'_>) {
    match record {
        Record::Intent { operation, addr, depose } => {
            write_step(operation.name(), addr, *depose, json)
        }
        Record::Outcome { addr, object } => write_outcome(addr, object.as_deref(), objects, json),
        Record::NothingCreated { addr, key } => {
            write_step("restore", addr, Some(*key), json);
        }
        Record::CreateUnanswered { addr, key } => {
            write_step("reinstate", addr, Some(*key), json);
        }
        Record::Output { name, value } => {
            json.field("op").string("output");
            json.field("name").string(name);
            if let Some(value) = value {
                write_output(value, json.field("output"));
            }
        }
        Record::Progress(progress) => {
            json.field("op").string("progress");
            if let Some(progress) = progress {
                progress.write(None, json.field("progress"));
            }
        }
        Record::Mark { change, mark } => {
            let name = Mark::NAMES.iter().find(|(named, _)| named == mark);
            json.field("op").string(name.map_or("", |(_, name)| name));
            json.field("change").literal(change);
        }
    }
}

fn write_outcome(
    addr: &ObjectAddr,
    object: Option<&Object>,
    objects: &mut ObjectWriter,
    json: &mut Writer<'_>,
) {
    write_step("outcome", addr, None, json);
    if let Some(object) = object {
        objects.standalone(object, json.field("object"));
    }
}

fn write_step(op: &str, addr: impl Display, deposed: Option<DeposedKey>, json: &mut Writer<'_>) {
    json.field("op").string(op);
    json.field("address").string_of(addr);
    if let Some(key) = deposed {
        json.field("deposed").string_of(key);
    }
}

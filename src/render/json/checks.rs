//! The results of conditions, validations and `check` blocks.

use super::modules::{mode_name, write_key};
use crate::json::Writer;
use crate::state::{CheckResults, CheckableAddr, ObjectCheck};

/// The `checks` member, unless there are no results.
pub(super) fn write(json: &mut Writer<'_>, results: &CheckResults) {
    json.optional_array("checks", by_text(results.iter()), |json, (block, result)| {
        json.object(|json| {
            json.key("address").object(|json| write_block_address(json, block));
            json.key("status").string(result.status.name());
            json.optional_array("instances", by_text(&result.objects), write_object);
        });
    });
}

/// The format orders addresses as text.
fn by_text<'a, T>(
    entries: impl IntoIterator<Item = (&'a CheckableAddr, T)>,
) -> Vec<(&'a CheckableAddr, T)> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_by_cached_key(|(address, _)| address.to_string());
    entries
}

fn write_block_address(json: &mut Writer<'_>, block: &CheckableAddr) {
    let (kind, name) = match block {
        CheckableAddr::Resource(instance) => ("resource", instance.name()),
        CheckableAddr::Output(_, name) => ("output_value", &**name),
        CheckableAddr::Check(_, name) => ("check", &**name),
        CheckableAddr::Variable(_, name) => ("var", &**name),
    };
    json.key("kind").string(kind);
    json.key("name").string(name);
    if let CheckableAddr::Resource(instance) = block {
        json.key("mode").string(mode_name(instance.mode()));
        json.key("type").string(instance.type_name());
    }
    write_place(json, block);
}

fn write_object(json: &mut Writer<'_>, (address, check): (&CheckableAddr, &ObjectCheck)) {
    json.object(|json| {
        json.key("address").object(|json| {
            if let CheckableAddr::Resource(instance) = address {
                write_key(json, "instance_key", instance.key());
            }
            write_place(json, address);
        });
        json.key("status").string(check.status.name());
        let mut messages: Vec<&String> = check.failure_messages.iter().collect();
        messages.sort();
        json.optional_array("problems", messages, |json, message| {
            json.object(|json| json.key("message").string(message));
        });
    });
}

fn write_place(json: &mut Writer<'_>, address: &CheckableAddr) {
    json.optional_string("module", Some(&address.module().to_string()));
    json.key("to_display").string_of(address);
}

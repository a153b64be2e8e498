//! The tree of modules that planned values and states are both written as.

use super::values::{write_sensitivity, write_value};
use crate::addr::{InstanceAddr, InstanceKey, ProviderAddr, ResourceMode};
use crate::json::Writer;
use crate::value::Value;

/// What is written for each module instance.
pub(super) struct Tree<'a, T> {
    pub address: fn(&T) -> &InstanceAddr,
    /// Writes the `resources` member, given the module's own items.
    pub resources: &'a dyn Fn(&mut Writer<'_>, &[T]),
}

impl<T> Tree<'_, T> {
    /// The items must be in address order, which keeps each module together with those that it calls.
    pub fn write_root(&self, json: &mut Writer<'_>, items: &[T]) {
        json.key("root_module").object(|json| self.write_members(json, items, 0));
    }

    fn write_members(&self, json: &mut Writer<'_>, items: &[T], depth: usize) {
        let module = |item| (self.address)(item).module();
        let own_count = items.iter().take_while(|item| module(item).steps().len() == depth).count();
        let (own, nested) = items.split_at(own_count);
        (self.resources)(json, own);

        let mut children: Vec<(String, &[T])> = nested
            .chunk_by(|a, b| {
                let [a, b] = [a, b].map(|item| (self.address)(item).module().steps().get(depth));
                a == b
            })
            .map(|items| (module(&items[0]).prefix(depth + 1).to_string(), items))
            .collect();
        children.sort_by(|(a, _), (b, _)| a.cmp(b));
        json.optional_array("child_modules", children, |json, (address, items)| {
            json.object(|json| {
                json.key("address").string(&address);
                self.write_members(json, items, depth + 1);
            });
        });
    }
}

/// The members that say which instance an entry is about.
pub(super) fn write_instance(
    json: &mut Writer<'_>,
    address: &InstanceAddr,
    provider: &ProviderAddr,
) {
    json.key("address").string_of(address);
    json.key("mode").string(mode_name(address.mode()));
    json.key("type").string(address.type_name());
    json.key("name").string(address.name());
    write_key(json, "index", address.key());
    json.key("provider_name").string_of(provider.source());
}

/// A member that holds an instance's key, if it has one.
pub(super) fn write_key(json: &mut Writer<'_>, member: &str, key: &InstanceKey) {
    match key {
        InstanceKey::None => {}
        InstanceKey::Index(index) => json.key(member).literal(index),
        InstanceKey::Name(name) => json.key(member).string(name),
    }
}

/// The members that hold an object's attributes.
pub(super) fn write_attributes(json: &mut Writer<'_>, schema_version: u64, value: &Value) {
    json.key("schema_version").literal(schema_version);
    if value.entries().is_some_and(|entries| entries.iter().any(|(_, entry)| entry.is_known())) {
        write_value(json.key("values"), value);
    }
    write_sensitivity(json.key("sensitive_values"), value);
}

pub(super) fn mode_name(mode: ResourceMode) -> &'static str {
    match mode {
        ResourceMode::Managed => "managed",
        ResourceMode::Data => "data",
        ResourceMode::Ephemeral => "ephemeral",
    }
}

//! The tree of modules that planned values and states are both written as.

use super::writer::Json;
use crate::addr::{InstanceAddr, InstanceKey, ProviderAddr, ResourceMode};
use crate::value::Value;

/// What is written for each module instance.
pub(super) struct Tree<'a, T> {
    pub address: fn(&T) -> &InstanceAddr,
    /// Writes the `resources` member, given the module's own items.
    pub resources: &'a dyn Fn(&mut Json<'_>, &[T]),
}

impl<T> Tree<'_, T> {
    /// The items must be in address order, which keeps each module together with those that it calls.
    pub fn write_root(&self, json: &mut Json<'_>, items: &[T]) {
        json.key("root_module").object(|json| self.write_members(json, items, 0));
    }

    fn write_members(&self, json: &mut Json<'_>, items: &[T], depth: usize) {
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

impl Json<'_> {
    /// The members that say which instance an entry is about.
    pub fn instance(&mut self, address: &InstanceAddr, provider: &ProviderAddr) {
        self.key("address").string_of(address);
        self.key("mode").string(mode_name(address.mode()));
        self.key("type").string(address.type_name());
        self.key("name").string(address.name());
        match address.key() {
            InstanceKey::None => {}
            InstanceKey::Index(index) => self.key("index").literal(index),
            InstanceKey::Name(name) => self.key("index").string(name),
        }
        self.key("provider_name").string_of(provider.source());
    }

    /// The members that hold an object's attributes.
    pub fn attributes(&mut self, schema_version: u64, value: &Value) {
        self.key("schema_version").literal(schema_version);
        if value.entries().is_some_and(|entries| entries.iter().any(|(_, entry)| entry.is_known()))
        {
            self.key("values").value(value);
        }
        self.key("sensitive_values").sensitivity(value);
    }
}

pub(super) fn mode_name(mode: ResourceMode) -> &'static str {
    match mode {
        ResourceMode::Managed => "managed",
        ResourceMode::Data => "data",
        ResourceMode::Ephemeral => "ephemeral",
    }
}

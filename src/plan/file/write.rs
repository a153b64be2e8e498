//! A plan into rows.

use super::rows::{self, ACTIONS, Json, MODES, OPERATIONS, RESOURCE_MODES, name_of};
use crate::addr::{BlockAddr, OrderedMap, ProviderAddr};
use crate::graph;
use crate::plan::{Change, Parts};
use crate::runtime::Keys;
use crate::state::Dependencies;
use crate::value::{Marks, Path, PathStep, Type, Value};
use base64::Engine;
use serde_json::value::RawValue;
use std::hash::Hash;

fn json(write: impl FnOnce(&mut String)) -> Json {
    let mut text = String::new();
    write(&mut text);
    RawValue::from_string(text).unwrap_or_default()
}

fn value(value: &Value, ty: &Type) -> Json {
    json(|out| value.write_stored(ty, out))
}

fn position<T: Clone + Eq + Hash>(table: &mut OrderedMap<T, ()>, entry: &T) -> usize {
    table.get_index_of(entry).unwrap_or_else(|| table.insert_full(entry.clone(), ()).0)
}

#[derive(Default)]
struct Tables {
    providers: OrderedMap<ProviderAddr, ()>,
    blocks: OrderedMap<BlockAddr, ()>,
    /// By address: equal lists are already shared.
    lists: OrderedMap<*const BlockAddr, Vec<usize>>,
}

pub(super) fn rows(plan: &Parts) -> rows::File {
    let mut tables = Tables::default();
    let changes = plan.changes.iter().map(|change| tables.change(change)).collect();
    let drift = plan.drift.iter().map(|change| tables.change(change)).collect();
    let snapshot = plan.config.snapshot();
    let lasting =
        plan.variables.iter().filter(|(_, value)| !value.deep_marks().has(Marks::EPHEMERAL));
    rows::File {
        mode: name_of(MODES, plan.mode),
        workspace: plan.workspace.to_string(),
        timestamp: (plan.timestamp.as_second(), plan.timestamp.subsec_nanosecond()),
        partial: plan.is_partial,
        base: (plan.base.lineage.clone(), plan.base.serial, plan.base.fingerprint),
        module_dirs: snapshot.dirs.clone(),
        sources: snapshot
            .files
            .iter()
            .map(|(dir, files)| {
                (
                    dir.clone(),
                    files.iter().map(|file| (file.name.clone(), file.text.clone())).collect(),
                )
            })
            .collect(),
        variables: lasting
            .map(|(name, given)| (name.to_string(), value(given, &Type::Dynamic)))
            .collect(),
        ephemeral_inputs: plan.ephemeral_inputs.iter().map(ToString::to_string).collect(),
        prior_state: plan.prior.to_tfstate(),
        settled: plan
            .settled
            .iter()
            .map(|pending| (name_of(OPERATIONS, pending.operation), pending.address.to_string()))
            .collect(),
        schemas: plan
            .schemas
            .types
            .iter()
            .map(|((name, mode, source), schema)| {
                (
                    name.to_string(),
                    name_of(RESOURCE_MODES, *mode),
                    source.to_string(),
                    json(|out| schema.write_stored(out)),
                )
            })
            .collect(),
        provider_schemas: plan
            .schemas
            .providers
            .iter()
            .map(|(source, schema)| (source.to_string(), json(|out| schema.write_stored(out))))
            .collect(),
        providers: tables.providers.keys().map(ToString::to_string).collect(),
        blocks: tables.blocks.keys().map(ToString::to_string).collect(),
        dependency_lists: tables.lists.into_values().collect(),
        changes,
        drift,
        outputs: plan
            .outputs
            .iter()
            .map(|output| {
                (
                    output.name.to_string(),
                    name_of(ACTIONS, output.action),
                    value(&output.before, &Type::Dynamic),
                    value(&output.after, &Type::Dynamic),
                )
            })
            .collect(),
        calls: plan
            .layout
            .calls
            .iter()
            .map(|(module, name, of)| (module.to_string(), name.to_string(), keys(of)))
            .collect(),
        resources: plan
            .layout
            .resources
            .iter()
            .map(|(addr, of)| (addr.to_string(), keys(of)))
            .collect(),
        graph: graph::file::rows(&plan.graph).collect(),
        warnings: plan
            .warnings
            .iter()
            .map(|warning| {
                (
                    warning.summary().to_owned(),
                    warning.detail().to_owned(),
                    warning.subject().map(str::to_owned),
                )
            })
            .collect(),
    }
}

impl Tables {
    fn change(&mut self, change: &Change) -> rows::Change {
        rows::Change {
            address: change.addr.to_string(),
            action: name_of(ACTIONS, change.action),
            reason: change.reason.map(|reason| reason.name().to_owned()),
            before: value(&change.before, change.schema.ty()),
            after: value(&change.after, change.schema.ty()),
            provider: position(&mut self.providers, &change.provider),
            dependencies: self.list(&change.dependencies),
            create_first: change.create_first,
            validated: change.is_validated,
            details: change.details.as_ref().map(|details| {
                Box::new(rows::Details {
                    previous: details.previous.as_ref().map(ToString::to_string),
                    replace_paths: details.replace_paths.iter().map(path).collect(),
                    import_id: details.import_id.clone(),
                    delete_private: details
                        .delete_private
                        .as_ref()
                        .map(|bytes| base64::prelude::BASE64_STANDARD.encode(bytes)),
                    cause: details.cause.clone(),
                    create_first_from: details.create_first_from.as_ref().map(ToString::to_string),
                })
            }),
        }
    }

    fn list(&mut self, dependencies: &Dependencies) -> usize {
        let entry = self.lists.entry(dependencies.as_ptr());
        let index = entry.index();
        entry.or_insert_with(|| {
            dependencies.iter().map(|block| position(&mut self.blocks, block)).collect()
        });
        index
    }
}

fn path(path: &Path) -> Vec<rows::PathStep> {
    let steps = path.steps().iter().map(|step| match step {
        PathStep::Attribute(name) => rows::PathStep::Attribute(name.to_string()),
        PathStep::Key(key) => rows::PathStep::Key(key.to_string()),
        PathStep::Index(index) => rows::PathStep::Index(*index),
    });
    steps.collect()
}

fn keys(keys: &Keys) -> rows::Keys {
    match keys {
        Keys::One => rows::Keys::One,
        Keys::Disabled | Keys::Unknown => rows::Keys::Disabled,
        Keys::Count(count) => rows::Keys::Count(*count),
        Keys::Names(names) => rows::Keys::Names(names.iter().map(ToString::to_string).collect()),
    }
}

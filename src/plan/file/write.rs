//! A plan into rows.

use super::rows::{self, ACTIONS, Json, MODES, OPERATIONS, RESOURCE_MODES, name_of};
use crate::addr::{BlockAddr, Name, ProviderAddr};
use crate::changes::{Change, Deferred, Details, ImportKey, Keys, OutputChange};
use crate::collections::OrderedMap;
use crate::config::{Config, InMemory};
use crate::diag::{Diagnostic, Subject};
use crate::graph::{self, Graph};
use crate::plan::binding::StoreName;
use crate::plan::model::PlanData;
use crate::runtime::Schemas;
use crate::schema::Schema;
use crate::state::{Pending, State};
use crate::value::{Marks, Path, PathStep, Type, Value};
use base64::Engine;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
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

/// What changes refer to by position.
#[derive(Default)]
pub(super) struct Tables {
    providers: OrderedMap<ProviderAddr, ()>,
    blocks: OrderedMap<BlockAddr, ()>,
    /// By their place in memory: equal lists are already shared, and hashing each would be quadratic.
    lists: OrderedMap<*const BlockAddr, Vec<usize>>,
}

/// Makes each row only as it is written.
pub(super) struct ChangeRows<'a>(&'a [Change], &'a Tables);

impl Serialize for ChangeRows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|change| self.1.change(change)))
    }
}

pub(super) struct StepRows<'a>(&'a Graph);

impl Serialize for StepRows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(graph::file::rows(self.0))
    }
}

pub(super) struct StateText<'a>(&'a State);

impl Serialize for StateText<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&fmt::from_fn(|f| self.0.write_tfstate(|text| f.write_str(text))))
    }
}

pub(super) fn rows<'a>(
    plan: &'a PlanData,
    tables: &'a Tables,
) -> rows::File<'a, StateText<'a>, ChangeRows<'a>, StepRows<'a>> {
    let calls = plan.layout.calls.iter();
    let provider_schemas = plan.schemas.providers.iter();
    rows::File {
        mode: name_of(MODES, plan.mode),
        workspace: plan.workspace.to_string(),
        timestamp: (plan.timestamp.as_second(), plan.timestamp.subsec_nanosecond()),
        partial: plan.is_partial,
        base: (plan.binding.lineage.clone(), plan.binding.serial, plan.binding.fingerprint),
        module_dirs: plan.config.snapshot().dirs.clone(),
        sources: sources(&plan.config),
        variables: variables(&plan.variables),
        ephemeral_inputs: plan.ephemeral_inputs.iter().map(ToString::to_string).collect(),
        prior_state: StateText(&plan.prior),
        settled: plan.settled.iter().map(pending).collect(),
        schemas: resource_schemas(&plan.schemas),
        provider_schemas: provider_schemas
            .map(|(source, of)| (source.to_string(), schema(of)))
            .collect(),
        providers: tables.providers.keys().map(ToString::to_string).collect(),
        blocks: tables.blocks.keys().map(ToString::to_string).collect(),
        dependency_lists: tables.lists.values().cloned().collect(),
        changes: ChangeRows(plan.changes.all(), tables),
        drift: ChangeRows(&plan.drift, tables),
        outputs: plan.outputs.iter().map(output).collect(),
        calls: calls
            .map(|(module, name, of)| (module.to_string(), name.to_string(), keys(of)))
            .collect(),
        resources: plan
            .layout
            .resources
            .iter()
            .map(|(addr, of)| (addr.to_string(), keys(of)))
            .collect(),
        graph: StepRows(&plan.graph),
        warnings: plan.warnings.iter().map(warning).collect(),
        since_2: since_2(plan),
    }
}

/// A plan that was loaded from version 1 stays in it.
fn since_2(plan: &PlanData) -> Option<rows::Since2> {
    let store = match &plan.binding.store {
        StoreName::Known(name) => Some(name.clone()),
        StoreName::Nameless => None,
        StoreName::Unrecorded => return None,
    };
    let versions = plan.provider_versions.iter();
    let rollouts = plan.rollouts.iter();
    Some(rows::Since2 {
        id: plan.id.to_string(),
        deferred: plan.deferred.as_ref().map(|list| list.iter().map(deferred).collect()),
        rollouts: rollouts.map(|it| (it.address().to_string(), it.at_once())).collect(),
        module_packages: plan.config.snapshot().packages.clone(),
        memory: plan.config.snapshot().memory.as_ref().map(memory),
        pipelined: plan.is_pipelined,
        minimal_refresh: plan.is_minimally_refreshed,
        store,
        provider_versions: versions
            .map(|(source, version)| (source.to_string(), version.clone()))
            .collect(),
        variables_as_given: variables(&plan.variables_as_given),
        warning_codes: plan
            .warnings
            .iter()
            .map(|warning| warning.code().as_str().to_owned())
            .collect(),
    })
}

fn deferred(Deferred { subject, reason, expected }: &Deferred) -> rows::Deferred {
    let expected = expected.as_ref();
    rows::Deferred {
        subject: subject.to_string(),
        is_block: matches!(subject, Subject::Resource(_)),
        reason: reason.as_str().to_owned(),
        expected: expected.map(|(source, action)| (source.to_string(), name_of(ACTIONS, *action))),
    }
}

fn sources(config: &Config) -> BTreeMap<String, Vec<(String, Cow<'_, str>)>> {
    let mut sources = BTreeMap::new();
    for (dir, files) in &config.snapshot().files {
        sources.insert(
            dir.clone(),
            files.iter().map(|file| (file.name.clone(), Cow::from(&file.text))).collect(),
        );
    }
    sources
}

fn memory(memory: &InMemory) -> rows::Memory {
    let encode = |content| base64::prelude::BASE64_STANDARD.encode(content);
    let files = memory.files.iter().map(|(path, content)| (path.to_owned(), encode(content)));
    rows::Memory { root: memory.root.to_string_lossy().into_owned(), files: files.collect() }
}

fn variables(values: &BTreeMap<Name, Value>) -> BTreeMap<String, Json> {
    let lasting = values.iter().filter(|(_, value)| !value.deep_marks().has(Marks::EPHEMERAL));
    lasting.map(|(name, given)| (name.to_string(), value(given, &Type::Dynamic))).collect()
}

fn resource_schemas(schemas: &Schemas) -> Vec<(String, String, String, Json)> {
    let mut rows = Vec::new();
    for ((name, mode, source), of) in &schemas.types {
        rows.push((
            name.to_string(),
            name_of(RESOURCE_MODES, *mode),
            source.to_string(),
            schema(of),
        ));
    }
    rows
}

fn schema(schema: &Schema) -> Json {
    json(|out| schema.write_stored(out))
}

fn pending(pending: &Pending) -> (String, String) {
    (name_of(OPERATIONS, pending.operation), pending.address.to_string())
}

fn output(output: &OutputChange) -> (String, String, Json, Json) {
    let before = value(&output.before, &Type::Dynamic);
    let after = value(&output.after, &Type::Dynamic);
    (output.name.to_string(), name_of(ACTIONS, output.action), before, after)
}

fn warning(warning: &Diagnostic) -> (String, String, Option<String>) {
    (
        warning.summary().to_owned(),
        warning.detail().to_owned(),
        warning.subject().map(str::to_owned),
    )
}

fn details(details: &Details) -> Box<rows::Details> {
    let (import_id, import_identity) = match &details.import_key {
        None => (None, None),
        Some(ImportKey::Id(id)) => (Some(id.clone()), None),
        Some(ImportKey::Identity(identity)) => (None, Some(value(identity, &Type::Dynamic))),
    };
    let private = details.delete_private.as_ref();
    Box::new(rows::Details {
        previous: details.previous.as_ref().map(ToString::to_string),
        replace_paths: details.replace_paths.iter().map(path).collect(),
        import_id,
        import_identity,
        delete_private: private.map(|bytes| base64::prelude::BASE64_STANDARD.encode(bytes)),
        cause: details.cause.clone(),
        create_first_from: details.create_first_from.as_ref().map(ToString::to_string),
        kept_under: details.kept_under.map(|key| key.to_string()),
        write_only: details.write_only.iter().map(ToString::to_string).collect(),
    })
}

impl Tables {
    pub fn of(plan: &PlanData) -> Self {
        let mut tables = Self::default();
        for change in plan.changes.all().iter().chain(&plan.drift) {
            position(&mut tables.providers, change.provider());
            tables.lists.entry(change.dependencies().as_ptr()).or_insert_with(|| {
                change
                    .dependencies()
                    .iter()
                    .map(|block| position(&mut tables.blocks, block))
                    .collect()
            });
        }
        tables
    }

    fn change(&self, change: &Change) -> rows::Change {
        rows::Change {
            address: change.addr.to_string(),
            action: name_of(ACTIONS, change.action),
            reason: change.reason.map(|reason| reason.name().to_owned()),
            before: value(change.before(), change.schema().ty()),
            after: value(&change.after, change.schema().ty()),
            provider: self.providers.get_index_of(change.provider()).unwrap_or_default(),
            dependencies: self
                .lists
                .get_index_of(&change.dependencies().as_ptr())
                .unwrap_or_default(),
            create_first: change.create_first,
            validated: change.is_validated,
            details: change.details.as_deref().map(details),
        }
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
        Keys::Disabled => rows::Keys::Disabled,
        Keys::Count(count) => rows::Keys::Count(*count),
        Keys::Names(names) => rows::Keys::Names(names.iter().map(ToString::to_string).collect()),
    }
}

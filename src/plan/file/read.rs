//! Rows into a plan. The checksum guards against accidents only, so nothing here trusts the rows.

use super::envelope::damaged;
use super::rows::{self, ACTIONS, Json, MODES, OPERATIONS, RESOURCE_MODES, named};
use crate::addr::{BlockAddr, Name, ObjectAddr, ProviderAddr, ResourceMode};
use crate::changes::{
    Change, Changes, Common, Deferred, Details, ImportKey, Keys, Layout, OutputChange, Reason,
    Rollout,
};
use crate::config::{Config, Files, InMemory, Snapshot};
use crate::diag::{Code, DeferralReason, Diagnostic, Diagnostics, Source, Subject};
use crate::graph;
use crate::limits::Limits;
use crate::plan::binding::{StateBinding, StoreName};
use crate::plan::model::{Plan, PlanData};
use crate::runtime::{Schemas, decode};
use crate::schema::Schema;
use crate::state::{Dependencies, Pending, State};
use crate::value::{PathStep, Type, Value};
use base64::Engine;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

type Loaded<T> = Result<T, Diagnostic>;

/// A plan of version 1 has no id, so its `checksum` stands for one.
pub(super) fn plan(mut file: rows::Stored<'_>, checksum: &str) -> Result<Plan, Diagnostics> {
    let prior = State::from_tfstate(std::mem::take(&mut file.prior_state).as_bytes())?;
    let tables = Tables::read(&file)?;
    let changes = changes(file.changes, &tables, &prior)?;
    let outputs: Vec<OutputChange> = each(file.outputs, output)?;
    let steps = file.graph.into_iter().map(|row| serde_json::from_str(row.get()).ok());
    let graph = graph::file::from_rows(steps, &changes, &outputs)?;

    let store = match &file.since_2 {
        Some(since_2) => since_2.store.clone().map_or(StoreName::Nameless, StoreName::Known),
        None => StoreName::Unrecorded,
    };
    let since_2 =
        file.since_2.unwrap_or_else(|| rows::Since2 { id: checksum.into(), ..Default::default() });
    let rollouts = each(since_2.rollouts, |(address, at_once)| {
        Ok(Rollout::new(parse(&address)?, at_once, changes.all()))
    })?;
    let snapshot = Snapshot {
        dirs: file.module_dirs,
        files: BTreeMap::new(),
        packages: since_2.module_packages,
        memory: since_2.memory.map(memory).transpose()?,
    };
    let (lineage, serial, fingerprint) = file.base;
    let (seconds, nanoseconds) = file.timestamp;
    Ok(Plan(Arc::new(PlanData {
        id: since_2.id.into(),
        deferred: since_2.deferred.map(|rows| each(rows, deferred)).transpose()?,
        rollouts,
        mode: need(named(MODES, &file.mode), "mode")?,
        config: config(snapshot, file.sources)?,
        analysis: None,
        variables: variables(&file.variables)?,
        variables_as_given: variables(&since_2.variables_as_given)?,
        ephemeral_inputs: file.ephemeral_inputs.into_iter().map(Name::from).collect(),
        workspace: file.workspace.into(),
        timestamp: need(jiff::Timestamp::new(seconds, nanoseconds).ok(), "timestamp")?,
        is_partial: file.partial,
        is_pipelined: since_2.pipelined,
        is_minimally_refreshed: since_2.minimal_refresh,
        binding: StateBinding { lineage, serial, fingerprint, store },
        provider_versions: each(since_2.provider_versions, |(source, version)| {
            Ok((parse(&source)?, version))
        })?,
        prior,
        settled: each(file.settled, pending)?,
        changes,
        drift: each(file.drift, |row| tables.change(row))?,
        outputs,
        layout: Layout {
            calls: each(file.calls, |(module, name, of)| {
                Ok((parse(&module)?, Name::from(name), keys(of)?))
            })?,
            resources: each(file.resources, |(addr, of)| Ok((parse(&addr)?, keys(of)?)))?,
        },
        schemas: tables.schemas,
        graph,
        warnings: warnings(file.warnings, &since_2.warning_codes),
    })))
}

fn config(
    mut snapshot: Snapshot,
    sources: BTreeMap<String, Vec<(String, Cow<'_, str>)>>,
) -> Result<Config, Diagnostics> {
    for (dir, files) in sources {
        snapshot
            .files
            .insert(dir, files.into_iter().map(|(name, text)| Source::new(name, text)).collect());
    }
    // It was loaded once, under whatever limits its host had.
    let limits = Limits { file_size: u64::MAX, module_depth: usize::MAX, ..Limits::default() };
    Config::from_snapshot(snapshot, &limits)
}

fn memory(row: rows::Memory) -> Loaded<InMemory> {
    let mut files = Files::new();
    for (path, text) in row.files {
        let content = need(base64::prelude::BASE64_STANDARD.decode(text).ok(), "file")?;
        need(files.insert(&path, content).ok(), "file path")?;
    }
    Ok(InMemory { files, root: row.root.into() })
}

/// Gives each change its stored object.
fn changes(rows: Vec<&RawValue>, tables: &Tables, prior: &State) -> Loaded<Changes> {
    let mut changes: Vec<Change> = Vec::with_capacity(rows.len());
    for row in rows {
        let mut change = tables.change(row)?;
        if let Some(last) = changes.last() {
            change.share_with(last);
        }
        if change.addr.instance().mode() == ResourceMode::Managed {
            change.object = prior.get(&change.addr).cloned();
        }
        change.check()?;
        if !is_of_its_object(&change) {
            return Err(damaged(format!(
                "The change of {} is not that of its object",
                change.addr
            )));
        }
        changes.push(change);
    }
    changes.sort_unstable_by(|a, b| a.addr.cmp(&b.addr));
    if !changes.is_sorted_by(|a, b| a.addr < b.addr) {
        return Err(damaged("It has two changes of one object"));
    }
    Ok(Changes::from_sorted(changes))
}

/// A change that starts from another object's value would update or delete that one. Only ids are
/// compared, since other values need not read back from a state just as a provider gave them.
fn is_of_its_object(change: &Change) -> bool {
    let id = |value: &Value| value.get("id").and_then(Value::as_name).cloned();
    match &change.object {
        Some(object) if change.action.makes() || change.action.deletes() => {
            decode(object, change.schema()).is_ok_and(|stored| id(&stored) == id(change.before()))
        }
        _ => true,
    }
}

fn output((name, action, before, after): (String, String, Json, Json)) -> Loaded<OutputChange> {
    Ok(OutputChange {
        name: name.into(),
        action: need(named(ACTIONS, &action), "action")?,
        before: value(&before, &Type::Dynamic)?,
        after: value(&after, &Type::Dynamic)?,
    })
}

fn deferred(row: rows::Deferred) -> Loaded<Deferred> {
    let expected = match row.expected {
        Some((source, action)) => Some((parse(&source)?, need(named(ACTIONS, &action), "action")?)),
        None => None,
    };
    let subject = if row.is_block {
        Subject::Resource(parse(&row.subject)?)
    } else {
        Subject::from_text(&row.subject)
    };
    Ok(Deferred {
        subject,
        reason: need(named(&DeferralReason::NAMES, &row.reason), "reason")?,
        expected,
    })
}

fn variables(rows: &BTreeMap<String, Json>) -> Loaded<BTreeMap<Name, Value>> {
    each(rows, |(name, json)| Ok((Name::from(name.as_str()), value(json, &Type::Dynamic)?)))
}

fn pending((operation, address): (String, String)) -> Loaded<Pending> {
    Ok(Pending {
        operation: need(named(OPERATIONS, &operation), "operation")?,
        address: parse(&address)?,
    })
}

fn warnings(rows: Vec<(String, String, Option<String>)>, codes: &[String]) -> Diagnostics {
    let mut warnings = Diagnostics::new();
    for (index, (summary, detail, subject)) in rows.into_iter().enumerate() {
        let code = codes.get(index).map_or(Code::Other, |name| Code::named(name));
        let warning = code.warning(summary).with_detail(detail);
        warnings.push(match subject {
            Some(subject) => warning.about(&Subject::from_text(&subject)),
            None => warning,
        });
    }
    warnings
}

/// What changes refer to by position or by type.
struct Tables {
    schemas: Schemas,
    providers: Vec<ProviderAddr>,
    lists: Vec<Dependencies>,
}

impl Tables {
    fn read(file: &rows::Stored<'_>) -> Loaded<Self> {
        let mut schemas = Schemas::default();
        for (name, mode, source, json) in &file.schemas {
            let mode = need(named(RESOURCE_MODES, mode), "mode")?;
            schemas.types.insert((Name::from(name.as_str()), mode, parse(source)?), schema(json)?);
        }
        for (source, json) in &file.provider_schemas {
            schemas.providers.insert(parse(source)?, schema(json)?);
        }
        let blocks: Vec<BlockAddr> = each(&file.blocks, |text| parse(text))?;
        let lists = each(&file.dependency_lists, |positions| {
            let mut list: Vec<BlockAddr> =
                each(positions, |at| need(blocks.get(*at).cloned(), "dependency"))?;
            list.sort();
            Ok(list.into())
        })?;
        Ok(Self { schemas, providers: each(&file.providers, |text| parse(text))?, lists })
    }

    fn change(&self, row: &RawValue) -> Loaded<Change> {
        let row: rows::Change = need(serde_json::from_str(row.get()).ok(), "change")?;
        let addr: ObjectAddr = parse(&row.address)?;
        let provider = need(self.providers.get(row.provider), "provider")?;
        let schema = self.schemas.get(provider.source(), addr.instance().resource().name());
        let schema = need(schema, "resource type")?;
        let before = value(&row.before, schema.ty())?;
        Ok(Change {
            addr,
            action: need(named(ACTIONS, &row.action), "action")?,
            reason: row
                .reason
                .map(|reason| need(named(&Reason::NAMES, &reason), "reason"))
                .transpose()?,
            before: if before.is_null() { None } else { Some(Box::new(before)) },
            after: value(&row.after, schema.ty())?,
            common: Arc::new(Common {
                provider: provider.clone(),
                schema: Arc::clone(schema),
                dependencies: Arc::clone(need(
                    self.lists.get(row.dependencies),
                    "dependency list",
                )?),
            }),
            object: None,
            create_first: row.create_first,
            is_validated: row.validated,
            details: row.details.map(|row| details(*row).map(Arc::new)).transpose()?,
        })
    }
}

fn details(row: rows::Details) -> Loaded<Details> {
    let step = |step: rows::PathStep| match step {
        rows::PathStep::Attribute(name) => PathStep::Attribute(name.into()),
        rows::PathStep::Key(key) => PathStep::Key(key.into()),
        rows::PathStep::Index(index) => PathStep::Index(index),
    };
    let bytes = |text: String| {
        need(base64::prelude::BASE64_STANDARD.decode(text).ok().map(Arc::from), "private value")
    };
    Ok(Details {
        previous: row.previous.as_deref().map(parse).transpose()?,
        replace_paths: row
            .replace_paths
            .into_iter()
            .map(|path| path.into_iter().map(step).collect())
            .collect(),
        import_key: match row.import_identity {
            Some(identity) => Some(ImportKey::Identity(value(&identity, &Type::Dynamic)?)),
            None => row.import_id.map(ImportKey::Id),
        },
        delete_private: row.delete_private.map(bytes).transpose()?,
        cause: row.cause,
        create_first_from: row.create_first_from.as_deref().map(parse).transpose()?,
        kept_under: row.kept_under.as_deref().map(parse).transpose()?,
        write_only: row.write_only.into_iter().map(Name::from).collect(),
    })
}

fn keys(row: rows::Keys) -> Loaded<Keys> {
    match row {
        rows::Keys::One => Ok(Keys::One),
        rows::Keys::Disabled => Ok(Keys::Disabled),
        rows::Keys::Count(count) => Ok(Keys::Count(count)),
        rows::Keys::Names(names) if names.is_sorted_by(|a, b| a < b) => {
            Ok(Keys::Names(names.into_iter().map(Name::from).collect()))
        }
        rows::Keys::Names(_) => Err(invalid("set of keys")),
    }
}

fn invalid(what: impl std::fmt::Display) -> Diagnostic {
    damaged(format!("It has an invalid {what}"))
}

fn need<T>(found: Option<T>, what: &str) -> Loaded<T> {
    found.ok_or_else(|| invalid(what))
}

fn parse<T: std::str::FromStr>(text: &str) -> Loaded<T> {
    need(text.parse().ok(), "address")
}

fn each<A, B, C: FromIterator<B>>(
    rows: impl IntoIterator<Item = A>,
    read: impl FnMut(A) -> Loaded<B>,
) -> Loaded<C> {
    rows.into_iter().map(read).collect()
}

fn value(json: &Json, ty: &Type) -> Loaded<Value> {
    need(Value::parse_stored(json.get(), ty).ok(), "value")
}

fn schema(json: &Json) -> Loaded<Arc<Schema>> {
    need(Schema::parse_stored(json.get()).ok().map(Arc::new), "schema")
}

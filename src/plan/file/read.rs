//! Rows into a plan. The checksum guards against accidents only, so nothing here trusts the rows.

use super::damaged;
use super::rows::{self, ACTIONS, Json, MODES, OPERATIONS, RESOURCE_MODES, named};
use crate::addr::{BlockAddr, Name, ObjectAddr, ProviderAddr};
use crate::config::{Config, Snapshot};
use crate::diag::{Diagnostic, Diagnostics, Source};
use crate::graph;
use crate::limits::Limits;
use crate::plan::change::Details;
use crate::plan::{Base, Change, Layout, OutputChange, Parts, Plan, Reason, lower};
use crate::runtime::{Keys, Schemas};
use crate::schema::Schema;
use crate::state::{Dependencies, Pending, State};
use crate::value::{PathStep, Type, Value};
use base64::Engine;
use std::sync::Arc;

type Read<T> = Result<T, Diagnostic>;

fn need<T>(found: Option<T>, what: &str) -> Read<T> {
    found.ok_or_else(|| damaged(format!("It has an invalid {what}")))
}

fn parse<T: std::str::FromStr>(text: &str) -> Read<T> {
    need(text.parse().ok(), "address")
}

fn each<A, B, C: FromIterator<B>>(
    rows: impl IntoIterator<Item = A>,
    read: impl FnMut(A) -> Read<B>,
) -> Read<C> {
    rows.into_iter().map(read).collect()
}

fn value(json: &Json, ty: &Type) -> Read<Value> {
    need(Value::parse_stored(json.get(), ty).ok(), "value")
}

fn schema(json: &Json) -> Read<Arc<Schema>> {
    need(Schema::parse_stored(json.get()).ok().map(Arc::new), "schema")
}

struct Tables {
    schemas: Schemas,
    providers: Vec<ProviderAddr>,
    lists: Vec<Dependencies>,
}

pub(super) fn plan(file: rows::File) -> Result<Plan, Diagnostics> {
    let files = file.sources.into_iter().map(|(dir, files)| {
        (dir, files.into_iter().map(|(name, text)| Source::new(name, text)).collect())
    });
    let snapshot = Snapshot { dirs: file.module_dirs, files: files.collect() };
    let blocks: Vec<BlockAddr> = each(&file.blocks, |text| parse(text))?;
    let tables = Tables {
        schemas: Schemas {
            types: each(&file.schemas, |(name, mode, source, json)| {
                Ok((
                    (
                        Name::from(name.as_str()),
                        need(named(RESOURCE_MODES, mode), "mode")?,
                        parse(source)?,
                    ),
                    schema(json)?,
                ))
            })?,
            providers: each(&file.provider_schemas, |(source, json)| {
                Ok((parse(source)?, schema(json)?))
            })?,
        },
        providers: each(&file.providers, |text| parse(text))?,
        lists: each(file.dependency_lists, |list| {
            let mut list: Vec<BlockAddr> =
                each(list, |block| need(blocks.get(block).cloned(), "dependency"))?;
            list.sort();
            Ok(list.into())
        })?,
    };
    let mut changes: Vec<Change> = each(file.changes, |row| tables.change(row))?;
    changes.iter().try_for_each(lower::check)?;
    changes.sort_by(|a, b| a.addr.cmp(&b.addr));

    let (lineage, serial, fingerprint) = file.base;
    Ok(Plan(Arc::new(Parts {
        mode: need(named(MODES, &file.mode), "mode")?,
        config: Config::from_snapshot(
            snapshot,
            &Limits { file_size: u64::MAX, module_depth: usize::MAX, ..Limits::default() },
        )?,
        variables: each(&file.variables, |(name, json)| {
            Ok((Name::from(name.as_str()), value(json, &Type::Dynamic)?))
        })?,
        ephemeral_inputs: file.ephemeral_inputs.into_iter().map(Name::from).collect(),
        workspace: file.workspace.into(),
        timestamp: need(
            jiff::Timestamp::new(file.timestamp.0, file.timestamp.1).ok(),
            "timestamp",
        )?,
        is_partial: file.partial,
        base: Base { lineage, serial, fingerprint },
        prior: State::from_tfstate(file.prior_state.as_bytes())?,
        settled: each(&file.settled, |(operation, addr)| {
            Ok(Pending {
                operation: need(named(OPERATIONS, operation), "operation")?,
                address: parse(addr)?,
            })
        })?,
        changes,
        drift: each(file.drift, |row| tables.change(row))?,
        outputs: each(file.outputs, |(name, action, before, after)| {
            let (before, after) = (value(&before, &Type::Dynamic)?, value(&after, &Type::Dynamic)?);
            Ok(OutputChange {
                name: name.into(),
                action: need(named(ACTIONS, &action), "action")?,
                before,
                after,
            })
        })?,
        layout: Layout {
            calls: each(file.calls, |(module, name, of)| {
                Ok((parse(&module)?, Name::from(name), keys(of)?))
            })?,
            resources: each(file.resources, |(addr, of)| Ok((parse(&addr)?, keys(of)?)))?,
        },
        schemas: tables.schemas,
        graph: graph::file::from_rows(file.graph)?,
        warnings: file
            .warnings
            .into_iter()
            .map(|(summary, detail, subject)| {
                subject
                    .iter()
                    .fold(Diagnostic::warning(summary).with_detail(detail), |warning, subject| {
                        warning.about(subject)
                    })
            })
            .collect(),
    })))
}

impl Tables {
    fn change(&self, row: rows::Change) -> Read<Change> {
        let (addr, provider): (ObjectAddr, _) =
            (parse(&row.address)?, need(self.providers.get(row.provider), "provider")?);
        let schema = need(
            self.schemas.get(provider.source(), addr.instance().resource().name()),
            "resource type",
        )?;
        Ok(Change {
            addr,
            action: need(named(ACTIONS, &row.action), "action")?,
            reason: row
                .reason
                .map(|reason| need(named(&Reason::NAMES, &reason), "reason"))
                .transpose()?,
            before: value(&row.before, schema.ty())?,
            after: value(&row.after, schema.ty())?,
            provider: provider.clone(),
            schema: Arc::clone(schema),
            dependencies: Arc::clone(need(self.lists.get(row.dependencies), "dependency list")?),
            create_first: row.create_first,
            is_validated: row.validated,
            details: row.details.map(|row| details(*row).map(Arc::new)).transpose()?,
        })
    }
}

fn details(row: rows::Details) -> Read<Details> {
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
            .map(|steps| steps.into_iter().map(step).collect())
            .collect(),
        import_id: row.import_id,
        delete_private: row.delete_private.map(bytes).transpose()?,
        cause: row.cause,
        create_first_from: row.create_first_from.as_deref().map(parse).transpose()?,
    })
}

fn keys(row: rows::Keys) -> Read<Keys> {
    Ok(match row {
        rows::Keys::One => Keys::One,
        rows::Keys::Disabled => Keys::Disabled,
        rows::Keys::Count(count) => Keys::Count(count),
        rows::Keys::Names(names) => need(
            names
                .is_sorted_by(|a, b| a < b)
                .then(|| Keys::Names(names.into_iter().map(Name::from).collect())),
            "set of keys",
        )?,
    })
}

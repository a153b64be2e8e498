//! The provider calls about one instance that planning and applying both make.

use super::{Activity, Client, Instance, Run, locate, redact};
use crate::addr::ResourceMode;
use crate::diag::{Diagnostic, Diagnostics};
use crate::provider::{ConfigRequest, PlanRequest, RemoteObject};
use crate::schema::{Ignored, Schema, Violation};
use crate::value::{Marks, Path, PathStep, Value};
use std::sync::Arc;

/// Errors for the ways in which a provider broke its word.
pub(crate) fn broken_word(
    client: &Client,
    summary: &str,
    violations: impl IntoIterator<Item = Violation>,
) -> Diagnostics {
    let blame = |violation: Violation| {
        format!("{violation}.\nThis is a fault in the provider {}.", client.addr.source())
    };
    violations
        .into_iter()
        .map(|violation| Diagnostic::error(summary).with_detail(blame(violation)))
        .collect()
}

/// An object that a change starts from.
pub(crate) struct Existing {
    pub remote: RemoteObject,
    /// The same value, marked.
    pub value: Value,
}

impl Existing {
    pub fn none(schema: &Schema) -> Self {
        let value = Value::null(schema.ty().clone());
        Self { remote: value.clone().into(), value }
    }
}

/// What a provider would make of a configuration.
pub(crate) struct Proposal {
    pub remote: RemoteObject,
    /// The same value, marked.
    pub value: Value,
    /// The attributes that force a replacement.
    pub replace: Vec<Path>,
}

impl Run {
    pub fn locator<'a>(
        &'a self,
        instance: &'a Instance,
        value: &'a Value,
    ) -> impl Fn(Diagnostic) -> Diagnostic + 'a {
        locate(Some(&self.catalog.resource(instance.block).body), &instance.addr, value)
    }

    /// An instance's configuration, once its preconditions hold.
    pub async fn desired(&self, instance: &Instance) -> Result<Value, Diagnostics> {
        self.check_preconditions(instance).await?;
        let (kind, body) =
            (&self.catalog.block(instance.block).kind, &self.catalog.resource(instance.block).body);
        let config = self.evaluate_body(&self.place(instance), body, &kind.schema).await;
        let config =
            config.map_err(|errors| errors.map(|error| error.about_instead(&instance.addr)))?;
        if kind.mode == ResourceMode::Ephemeral || !config.deep_marks().has(Marks::EPHEMERAL) {
            return Ok(config);
        }
        let stored = config
            .marked_paths(Marks::EPHEMERAL)
            .into_iter()
            .filter(|path| !kind.schema.is_write_only(path));
        let errors = stored.map(|path| {
            let name = if let Some(PathStep::Attribute(name)) = path.steps().first() { name } else { "" };
            let detail = format!("The argument {name:?} is stored in the state. Only write-only arguments take ephemeral values.");
            let error = Diagnostic::error("Ephemeral value used in non-ephemeral context").with_detail(detail);
            self.locator(instance, &config)(error.with_attribute(name))
        });
        let errors: Diagnostics = errors.collect();
        errors.or_ok(config)
    }

    pub fn config_request(&self, instance: &Instance, config: &Value) -> ConfigRequest {
        ConfigRequest {
            resource: Arc::clone(&self.catalog.block(instance.block).kind),
            config: config.unmarked(),
        }
    }

    pub async fn validate(
        &self,
        client: &Client,
        instance: &Instance,
        config: &Value,
    ) -> Result<(), Diagnostics> {
        let request = self.config_request(instance, config);
        let reply = self
            .call(client, "validate", &instance.addr, |provider| provider.validate(request))
            .await;
        self.accept(reply, self.locator(instance, config))
    }

    /// Asks the provider to plan, and holds the answer to the rules of the protocol.
    pub async fn propose(
        &self,
        client: &Client,
        instance: &Instance,
        config: &Value,
        prior: &Existing,
    ) -> Result<Proposal, Diagnostics> {
        let kind = &self.catalog.block(instance.block).kind;
        let locate = |diagnostic| self.locator(instance, config)(redact(diagnostic, &prior.value));
        let (schema, before) = (&kind.schema, &prior.remote.value);
        let ignored = if before.is_null() {
            &Ignored::Nothing
        } else {
            &self.catalog.resource(instance.block).lifecycle().ignore_changes
        };
        // An ignored argument keeps its stored value, and with it its stored sensitivity.
        let effective = schema.ignore_changes(&prior.value, config, ignored);
        let seen = effective.unmarked();
        let proposed = schema.proposed_new(before, &seen);
        let request = PlanRequest {
            resource: Arc::clone(kind),
            prior: prior.remote.clone(),
            proposed,
            config: seen.clone(),
        };
        let reply =
            self.call(client, "plan", &instance.addr, |provider| provider.plan(request)).await;
        let planned = self.accept(reply, locate)?;

        let mut remote = planned.object;
        let invalid = |violations: Vec<Violation>| {
            broken_word(client, "Provider produced invalid plan", violations).map(locate)
        };
        schema.check_type(&remote.value).map_err(|violation| invalid(vec![violation]))?;
        if remote.value.is_null() || !remote.value.is_known() {
            return Err(invalid(vec![Violation::new("it planned no object")]));
        } else if remote.legacy {
            remote.value = schema.ignore_planned_changes(before, &remote.value, ignored);
        } else {
            let mut violations = schema.check_plan(before, &seen, &remote.value);
            let keeps_secret = schema.without_write_only(&remote.value) != remote.value;
            violations.extend(
                keeps_secret.then(|| Violation::new("it planned to store a write-only value")),
            );
            invalid(violations).or_ok(())?;
        }
        remote.value = schema.without_write_only(&remote.value);
        let replace = forcing_paths(schema, before, &remote.value, planned.replace)
            .map_err(|violation| invalid(vec![violation]))?;
        Ok(Proposal { value: mark_like(schema, &remote.value, &effective), remote, replace })
    }

    /// Validates and reads a data source.
    pub async fn read_data(
        &self,
        client: &Client,
        instance: &Instance,
        config: &Value,
    ) -> Result<Value, Diagnostics> {
        let address = instance.addr.object(None);
        let end = self.begin(&address, Activity::Read);
        let result = async {
            self.validate(client, instance, config).await?;
            let request = self.config_request(instance, config);
            let reply = self
                .call(client, "read_data", &instance.addr, |provider| provider.read_data(request))
                .await;
            let value = self.accept(reply, self.locator(instance, config))?;
            self.check_result(client, instance, config, &value)
        };
        let result = result.await;
        end(result.as_ref().ok());
        result
    }

    /// Checks and marks what a data source or an ephemeral resource gave.
    pub(super) fn check_result(
        &self,
        client: &Client,
        instance: &Instance,
        config: &Value,
        value: &Value,
    ) -> Result<Value, Diagnostics> {
        let schema = &self.catalog.block(instance.block).kind.schema;
        let is_incomplete = value.is_null() || !value.is_wholly_known();
        let violation = schema
            .check_type(value)
            .err()
            .or(is_incomplete.then(|| Violation::new("its result is null or not wholly known")));
        let errors = broken_word(client, "Provider produced invalid object", violation)
            .map(self.locator(instance, config));
        errors.or_ok(()).map(|()| mark_like(schema, value, config))
    }
}

/// `value`, sensitive wherever `model` or the schema is.
pub(crate) fn mark_like(schema: &Schema, value: &Value, model: &Value) -> Value {
    schema.mark_sensitive(&value.marked_at(&model.marked_paths(Marks::SENSITIVE), Marks::SENSITIVE))
}

/// Providers name attributes that would force a replacement, whether or not they changed.
fn forcing_paths(
    schema: &Schema,
    before: &Value,
    after: &Value,
    named: Vec<Path>,
) -> Result<Vec<Path>, Violation> {
    let mut forcing = Vec::new();
    for path in named.into_iter().filter(|_| !before.is_null()) {
        let is_same = match (before.at(&path), after.at(&path)) {
            (Some(before), Some(after)) => before.equals(after) == Some(true),
            (Some(only), None) => only.is_null() && !leads_into_unknown(after, &path),
            (None, Some(only)) => only.is_null(),
            (None, None) if leads_into_unknown(after, &path) => false,
            (None, None) => {
                return Err(Violation::new(
                    "it requires a replacement because of an attribute that does not exist",
                ));
            }
        };
        if !is_same || schema.is_write_only(&path) {
            forcing.push(path);
        }
    }
    forcing.sort();
    forcing.dedup();
    forcing.shrink_to_fit();
    Ok(forcing)
}

fn leads_into_unknown(value: &Value, path: &Path) -> bool {
    let prefixes = (0..path.steps().len())
        .map(|length| path.steps()[..length].iter().cloned().collect::<Path>());
    prefixes.filter_map(|prefix| value.at(&prefix)).any(|reached| !reached.is_known())
}

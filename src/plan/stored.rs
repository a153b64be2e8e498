//! Objects from the state: grouping them by block, upgrading them and refreshing them.

use super::planner::Planner;
use super::{Action, Change, Mode};
use crate::addr::{BlockAddr, Map, ObjectAddr, ProviderConfigAddr, ProviderSource, ResourceMode};
use crate::config::Config;
use crate::diag::{Diagnostic, Diagnostics};
use crate::provider::{MoveRequest, ReadRequest, RemoteObject, ResourceType, UpgradeRequest};
use crate::runtime::{
    Activity, BlockId, Catalog, Client, Existing, ProviderId, broken_word, encode, locate,
};
use crate::schema::Violation;
use crate::state::{Object, State};
use crate::value::{Marks, Path, Type, Value};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The managed objects of one block, or of one that is gone, that one provider configuration serves.
pub(super) struct Group {
    pub block: Option<BlockId>,
    /// `None` if the configuration no longer has it.
    pub provider: Option<ProviderId>,
    pub objects: Vec<(ObjectAddr, Arc<Object>)>,
}

pub(super) fn group(catalog: &Catalog, state: &State) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut positions: Map<(BlockAddr, Option<ProviderId>), usize> = Map::default();
    let mut previous: Option<(&ObjectAddr, &Arc<Object>, usize)> = None;
    for (addr, object) in
        state.shared_objects().filter(|(addr, _)| addr.instance().mode() == ResourceMode::Managed)
    {
        let resource = addr.instance().resource();
        let alike = previous.filter(|(other, stored, _)| {
            other.instance().resource() == resource && stored.provider == object.provider
        });
        let position = alike.map_or_else(
            || {
                let block = catalog.find_block(resource);
                let configured = block.map(|block| catalog.block(block).binding.provider);
                let provider =
                    configured.or_else(|| catalog.find_provider(object.provider.config()));
                *positions.entry((resource.block(), provider)).or_insert_with(|| {
                    groups.push(Group { block, provider, objects: Vec::with_capacity(1) });
                    groups.len() - 1
                })
            },
            |(.., position)| position,
        );
        groups[position].objects.push((addr.clone(), Arc::clone(object)));
        previous = Some((addr, object, position));
    }
    groups
}

/// The providers of a state's managed objects.
pub(crate) fn providers_of(state: &State) -> BTreeSet<ProviderSource> {
    let mut sources = BTreeSet::new();
    for (addr, object) in state.objects() {
        if addr.instance().mode() == ResourceMode::Managed
            && !sources.contains(object.provider.source())
        {
            sources.insert(object.provider.source().clone());
        }
    }
    sources
}

/// As in OpenTofu, a provider that Terraform recorded under its own registry is the one of the same name
/// under ours, unless the configuration asks for Terraform's.
pub(super) fn adopt_providers(config: &Config, state: &mut State) {
    let required = config.required_providers();
    let is_foreign = |source: &ProviderSource| {
        source.host() == ProviderSource::TERRAFORM_HOST && !required.contains_key(source)
    };
    for (addr, object) in
        state.clone().objects().filter(|(_, object)| is_foreign(object.provider.source()))
    {
        let (source, config) =
            (object.provider.source().under_default_host(), object.provider.config().clone());
        let provider =
            ProviderConfigAddr { source, ..config }.instance(object.provider.key().clone());
        state.set(addr.clone(), Some(Arc::new(Object { provider, ..object.clone() })));
    }
}

/// One object, and how to reach it.
pub(super) struct Subject<'a> {
    pub addr: &'a ObjectAddr,
    pub block: Option<BlockId>,
    pub client: &'a Client,
    pub kind: &'a Arc<ResourceType>,
}

/// An object as it is now, in all its forms.
pub(super) struct Refreshed {
    pub existing: Existing,
    pub object: Arc<Object>,
}

impl Subject<'_> {
    /// A change that does nothing, to fill in.
    pub fn change(&self, before: Value, after: Value) -> Change {
        Change {
            addr: self.addr.clone(),
            action: Action::NoOp,
            reason: None,
            before,
            after,
            provider: self.client.addr.clone(),
            schema: Arc::clone(&self.kind.schema),
            dependencies: Arc::default(),
            create_first: false,
            is_validated: false,
            details: None,
        }
    }

    pub fn null(&self) -> Value {
        Value::null(self.kind.schema.ty().clone())
    }
}

impl Planner {
    /// Looks only among the block's objects, which is far quicker than among all.
    pub fn stored_object(&self, block: BlockId, addr: &ObjectAddr) -> Option<&Arc<Object>> {
        let objects = &self.groups[self.groups_by_block[block.0 as usize]? as usize].objects;
        Some(&objects[objects.binary_search_by(|(stored, _)| stored.cmp(addr)).ok()?].1)
    }

    pub fn locator<'a>(
        &'a self,
        subject: &'a Subject<'_>,
        value: &'a Value,
    ) -> impl Fn(Diagnostic) -> Diagnostic + 'a {
        locate(
            subject.block.map(|block| &self.run.catalog.resource(block).body),
            subject.addr,
            value,
        )
    }

    /// The object as it now is, unless it is gone, and how that differs from what was stored.
    pub async fn refresh(
        &self,
        subject: &Subject<'_>,
        stored: &Arc<Object>,
    ) -> Result<(Option<Refreshed>, Option<Box<Change>>), Diagnostics> {
        let (before, is_as_stored) = self.upgrade(subject, stored).await?;
        let now = if self.options.skip_refresh {
            Some(Existing { remote: before.remote.clone(), value: before.value.clone() })
        } else {
            self.read(subject, &before, Activity::Refresh).await?
        };
        let has_drifted = now.as_ref().is_none_or(|now| now.remote.value != before.remote.value);
        let origin = self.origins.get(subject.addr.instance());
        let drift = (has_drifted || (origin.is_some() && self.options.mode == Mode::RefreshOnly))
            .then(|| {
                let mut drift = subject.change(
                    before.value.clone(),
                    now.as_ref().map_or_else(|| subject.null(), |now| now.value.clone()),
                );
                drift.action = match now {
                    None => Action::Delete,
                    Some(_) if has_drifted => Action::Update,
                    Some(_) => Action::NoOp,
                };
                drift.details_mut().previous = origin.cloned();
                Box::new(drift)
            });
        let Some(existing) = now else { return Ok((None, drift)) };

        let is_same = is_as_stored
            && !has_drifted
            && (&stored.provider, &stored.private, &stored.identity)
                == (&subject.client.addr, &existing.remote.private, &existing.remote.identity)
            && *stored.sensitive_paths == *existing.value.marked_paths(Marks::SENSITIVE);
        let object = if is_same {
            Arc::clone(stored)
        } else {
            Arc::new(Object {
                tainted: stored.tainted,
                create_before_destroy: stored.create_before_destroy,
                dependencies: Arc::clone(&stored.dependencies),
                extra: stored.extra.clone(),
                ..self.store(subject, &existing)?
            })
        };
        Ok((Some(Refreshed { existing, object }), drift))
    }

    pub fn store(&self, subject: &Subject<'_>, existing: &Existing) -> Result<Object, Diagnostics> {
        encode(&subject.client.addr, &subject.kind.schema, &existing.remote, &existing.value)
            .map_err(|error| self.invalid(subject, error))
    }

    /// The stored object under today's schema, and whether its stored form is already that.
    async fn upgrade(
        &self,
        subject: &Subject<'_>,
        stored: &Object,
    ) -> Result<(Existing, bool), Diagnostics> {
        let Subject { client, kind, addr, .. } = *subject;
        let (schema, nothing) = (&kind.schema, Value::null(Type::Dynamic));
        let mut remote = RemoteObject {
            value: nothing.clone(),
            private: stored.private.clone(),
            identity: stored.identity.clone(),
            legacy: false,
        };
        let origin =
            self.origins.get(addr.instance()).filter(|origin| origin.type_name() != &*kind.name);
        let decoded = self.decode_current(subject, stored).filter(|_| origin.is_none());
        let is_as_stored = decoded.is_some();
        let locate = |diagnostic| {
            let attributes = stored.attributes().unwrap_or_else(|_| nothing.clone());
            self.locator(subject, &attributes)(diagnostic)
        };
        if let Some(value) = decoded {
            remote.value = value;
        } else if let Some(origin) = origin {
            let request = MoveRequest {
                resource: Arc::clone(kind),
                from_provider: stored.provider.source().clone(),
                from_type: origin.type_name().into(),
                version: stored.schema_version,
                json: Arc::clone(&stored.attributes),
                private: stored.private.clone(),
            };
            let reply = Box::pin(
                self.run.call(client, "move", addr, |provider| provider.move_object(request)),
            )
            .await;
            remote = self.run.accept(reply, locate)?;
        } else if stored.schema_version > schema.version {
            let detail = format!(
                "It was stored with schema version {}, but the provider has only {}.",
                stored.schema_version, schema.version
            );
            let error = Diagnostic::error("Resource instance managed by newer provider version")
                .with_detail(detail);
            return Err(locate(error).into());
        } else {
            let is_current = stored.schema_version == schema.version;
            let json = if is_current {
                schema.strip_removed(&stored.attributes).into()
            } else {
                Arc::clone(&stored.attributes)
            };
            let request =
                UpgradeRequest { resource: Arc::clone(kind), version: stored.schema_version, json };
            let reply = Box::pin(
                self.run.call(client, "upgrade", addr, |provider| provider.upgrade(request)),
            )
            .await;
            remote.value = self.run.accept(reply, locate)?;
        }
        let existing = self.settle(subject, remote, &stored.sensitive_paths)?;
        Ok((
            existing.ok_or_else(|| {
                self.invalid(subject, Violation::new("it made nothing of the stored object"))
            })?,
            is_as_stored,
        ))
    }

    /// An object that today's schema would write in just the same way has nothing to upgrade. Values of no
    /// fixed type are the exception: providers use the call to retype them.
    fn decode_current(&self, subject: &Subject<'_>, stored: &Object) -> Option<Value> {
        let schema = &subject.kind.schema;
        let value = Value::parse_json(&stored.attributes, schema.ty())
            .ok()
            .filter(|_| stored.schema_version == schema.version)?;
        if subject.client.addr.source().is_builtin() {
            return Some(value);
        }
        let mut rewritten = String::with_capacity(stored.attributes.len());
        schema.normalize_blocks(&value).write_json(schema.ty(), &mut rewritten).ok()?;
        (rewritten == *stored.attributes && !schema.ty().has_dynamic()).then_some(value)
    }

    /// `None` if the object is gone.
    pub async fn read(
        &self,
        subject: &Subject<'_>,
        prior: &Existing,
        activity: Activity,
    ) -> Result<Option<Existing>, Diagnostics> {
        let end = self.run.begin(subject.addr, activity);
        let request =
            ReadRequest { resource: Arc::clone(subject.kind), prior: prior.remote.clone() };
        let reply = self
            .run
            .call(subject.client, "read", subject.addr, |provider| provider.read(request))
            .await;
        let read = self.run.accept(reply, self.locator(subject, &prior.value));
        end(read.is_ok().then_some(&prior.value));
        self.settle(subject, read?, &prior.value.marked_paths(Marks::SENSITIVE))
    }

    /// Checks, tidies and marks an object that a provider gave.
    pub fn settle(
        &self,
        subject: &Subject<'_>,
        mut remote: RemoteObject,
        sensitive: &[Path],
    ) -> Result<Option<Existing>, Diagnostics> {
        let schema = &subject.kind.schema;
        if remote.value.is_null() {
            return Ok(None);
        }
        schema.check_type(&remote.value).map_err(|violation| self.invalid(subject, violation))?;
        remote.value = schema.without_write_only(&schema.normalize_blocks(&remote.value));
        if !remote.value.is_wholly_known() {
            return Err(
                self.invalid(subject, Violation::new("an existing object has an unknown value"))
            );
        }
        let value = schema.mark_sensitive(&remote.value.marked_at(sensitive, Marks::SENSITIVE));
        Ok(Some(Existing { remote, value }))
    }

    pub fn invalid(&self, subject: &Subject<'_>, violation: Violation) -> Diagnostics {
        broken_word(subject.client, "Provider produced invalid object", [violation])
            .map(self.locator(subject, &subject.null()))
    }
}

//! Visiting one declaration: evaluating it, and finding the work that its instances and objects need.

use super::Mode;
use super::leftover::Leftover;
use super::planner::{Planned, Planner};
use super::references::{Kind, NodeIndex};
use crate::addr::{InstanceKey, Map, Name, ResourceMode};
use crate::config::Repetition;
use crate::diag::Diagnostics;
use crate::runtime::{BlockId, Client, Instance, Keys, ProviderId, Scope, decode};
use crate::value::Value;
use futures::future::join_all;
use std::sync::Arc;

/// A provider's work on one object.
pub(super) enum Work {
    Instance(Instance, Arc<Client>),
    Leftover(Box<Leftover>),
}

impl Work {
    pub fn client(&self) -> &Client {
        match self {
            Self::Instance(_, client) => client,
            Self::Leftover(leftover) => &leftover.client,
        }
    }

    pub fn block(&self) -> Option<BlockId> {
        match self {
            Self::Instance(instance, _) => Some(instance.block),
            Self::Leftover(leftover) => leftover.block,
        }
    }
}

impl Planner {
    pub async fn perform(&self, work: &Work) -> Result<Planned, Diagnostics> {
        match work {
            Work::Instance(instance, client) if instance.addr.mode() == ResourceMode::Managed => {
                self.plan_managed(instance, client).await
            }
            Work::Instance(instance, client) => Box::pin(self.plan_read(instance, client)).await,
            Work::Leftover(leftover) => self.plan_leftover(leftover).await,
        }
    }

    /// Evaluates a declaration in every instance of its module.
    pub async fn visit(&self, node: NodeIndex) -> Result<Vec<Work>, Diagnostics> {
        let (run, node) = (&self.run, &self.references.nodes[node]);
        let (mut work, mut errors) = (Vec::new(), Diagnostics::new());
        for scope in &run.scopes(node.module) {
            let visited = match node.kind {
                Kind::Variable(index) => run.evaluate_variable(scope, index).await,
                Kind::Local(index) => run.evaluate_local(scope, index).await,
                Kind::Output(index) => run.evaluate_output(scope, index).await,
                Kind::Check(index) => run.check_block(scope, index).await,
                Kind::Resource(block) => self.expand_resource(scope, block, &mut work).await,
                Kind::CallStart(index) => {
                    let expansion = run
                        .expand(scope, &run.catalog.module(node.module).calls[index].repetition)
                        .await;
                    expansion.and_then(|expansion| {
                        Ok(run.set_call(scope, index, expansion).map(drop)?)
                    })
                }
                Kind::CallEnd(_) => break,
                Kind::Provider(provider) => Box::pin(self.open_providers(provider)).await,
            };
            errors.extend(visited.err().unwrap_or_default());
        }
        if let Kind::Resource(block) = node.kind
            && self.options.mode == Mode::Normal
            && errors.is_empty()
        {
            if self.imports_by_block.contains_key(&block) {
                Box::pin(self.resolve_imports(block)).await?;
            }
            work.extend(
                self.groups_by_block[block.0 as usize]
                    .map_or(Ok(Vec::new()), |group| self.sweep(group as usize))?,
            );
        }
        errors.or_ok(work)
    }

    async fn open_providers(&self, provider: ProviderId) -> Result<(), Diagnostics> {
        let expansion = self.run.expand_provider(provider).await?;
        let opening = (0..expansion.keys.len())
            .map(|position| self.run.open_provider(provider, &expansion, position));
        let errors: Diagnostics =
            join_all(opening).await.into_iter().filter_map(Result::err).flatten().collect();
        self.provider_keys.insert(provider, expansion.keys);
        errors.or_ok(())
    }

    async fn expand_resource(
        &self,
        scope: &Arc<Scope>,
        block: BlockId,
        work: &mut Vec<Work>,
    ) -> Result<(), Diagnostics> {
        let (run, kind) = (&self.run, &self.run.catalog.block(block).kind);
        if kind.mode == ResourceMode::Managed && self.options.mode != Mode::Normal {
            return Box::pin(self.expand_from_state(scope, block)).await;
        } else if self.options.mode == Mode::Destroy && !self.is_essential(block) {
            return Ok(());
        }
        let resource = run.catalog.resource(block);
        let instances =
            run.set_instances(scope, block, run.expand(scope, &resource.repetition).await?)?;
        let mut shared: Option<Arc<Client>> = None;
        for (position, key) in instances.keys().iter().enumerate() {
            let instance = Instance {
                scope: Arc::clone(scope),
                block,
                addr: instances.addr.instance(key),
                position,
            };
            if !self.wants(Some(block), &instance.addr) {
                let stored = self
                    .stored
                    .get(&instance.addr.object(None))
                    .and_then(|object| decode(object, &kind.schema).ok());
                stored.into_iter().for_each(|value| run.set_value(&instance, value));
                continue;
            }
            let client = match shared.take().filter(|_| resource.provider.key.is_none()) {
                Some(client) => client,
                None => run.client_for(&instance).await?,
            };
            work.push(Work::Instance(instance, Arc::clone(shared.insert(client))));
        }
        Ok(())
    }

    /// When nothing is made, a resource's instances are its stored objects. A refresh also counts, as
    /// unknown, those that are configured and do not exist yet.
    async fn expand_from_state(
        &self,
        scope: &Arc<Scope>,
        block: BlockId,
    ) -> Result<(), Diagnostics> {
        let (run, repetition) = (&self.run, &self.run.catalog.resource(block).repetition);
        let addr = run.catalog.block(block).addr.within(&scope.addr);
        let stored: Map<InstanceKey, Value> = self
            .values
            .remove(&addr)
            .map(|(_, values)| values)
            .unwrap_or_default()
            .into_iter()
            .collect();
        let configured = match self.options.mode {
            Mode::RefreshOnly => run.expand(scope, repetition).await.ok(),
            _ if self.is_essential(block) => None,
            _ => Some(run.expand(scope, repetition).await?),
        };
        let instances = run.set_instances(
            scope,
            block,
            configured.unwrap_or_else(|| keys_of(repetition, &stored).into()),
        )?;
        for (position, key) in instances.keys().iter().enumerate() {
            let Some(value) = stored.get(&key) else { continue };
            instances.values.set(position, value.clone());
            if self.options.mode == Mode::RefreshOnly {
                let instance = Instance {
                    scope: Arc::clone(scope),
                    block,
                    addr: addr.instance(key),
                    position,
                };
                let failures = run
                    .check_preconditions(&instance)
                    .await
                    .err()
                    .into_iter()
                    .chain(run.check_postconditions(&instance, value).await.err());
                failures.flatten().for_each(|failure| run.warn(failure));
            }
        }
        Ok(())
    }

    /// The work for the objects of a group that are not planned as instances.
    pub fn sweep(&self, group: usize) -> Result<Vec<Work>, Diagnostics> {
        let group = &self.groups[group];
        let is_normal = self.options.mode == Mode::Normal;
        let is_read = !is_normal && group.block.is_some_and(|block| self.is_included(block));
        let objects = group.objects.iter().filter(|(addr, _)| {
            let is_instance = is_normal
                && addr.deposed.is_none()
                && group
                    .block
                    .and_then(|block| self.run.find_instance_of(block, addr.instance()))
                    .is_some();
            !is_instance
                && ((is_read && self.options.mode == Mode::Destroy)
                    || self.wants(group.block, addr.instance()))
        });
        objects
            .map(|(addr, object)| Ok(Work::Leftover(Box::new(self.leftover(group, addr, object)?))))
            .collect()
    }
}

fn keys_of(repetition: &Repetition, stored: &Map<InstanceKey, Value>) -> Keys {
    match repetition {
        Repetition::Enabled(_) if stored.is_empty() => Keys::Disabled,
        Repetition::Once | Repetition::Enabled(_) => Keys::One,
        Repetition::Count(_) => {
            let counts = stored.keys().filter_map(|key| {
                if let InstanceKey::Index(index) = key {
                    usize::try_from(*index).ok()
                } else {
                    None
                }
            });
            Keys::Count(counts.max().map_or(0, |last| last.saturating_add(1)))
        }
        Repetition::ForEach(_) => {
            let mut names: Vec<Name> = stored
                .keys()
                .filter_map(|key| {
                    if let InstanceKey::Name(name) = key { Some(name.clone()) } else { None }
                })
                .collect();
            names.sort_unstable();
            Keys::Names(names.into())
        }
    }
}

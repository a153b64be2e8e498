//! What one block's plan asks about others' changes: `replace_triggered_by`, and whether to put off a read.

use super::planner::Planner;
use super::{Action, Change};
use crate::addr::{InstanceAddr, InstanceKey, ResourceAddr};
use crate::config::{Step, Trigger};
use crate::diag::{Diagnostic, Diagnostics};
use crate::runtime::{BlockId, Instance, Keys, SHARDS, key_of};
use crate::value::{Path, PathStep, Value};
use dashmap::DashMap;

/// The changes planned so far for the blocks that are watched.
pub(super) struct Watch {
    /// Those with any change, and whether one is an update or a replacement.
    resources: DashMap<ResourceAddr, bool>,
    blocks: DashMap<BlockId, ()>,
    /// The values before and after each update or replacement.
    updates: DashMap<InstanceAddr, (Value, Value)>,
}

impl Default for Watch {
    fn default() -> Self {
        Self {
            resources: DashMap::with_shard_amount(SHARDS),
            blocks: DashMap::with_shard_amount(SHARDS),
            updates: DashMap::with_shard_amount(SHARDS),
        }
    }
}

impl Watch {
    pub fn note(&self, block: BlockId, change: &Change) {
        if change.action == Action::NoOp {
            return;
        }
        let (addr, is_update) = (
            change.addr.instance(),
            change.action == Action::Update || change.action.is_replacement(),
        );
        self.blocks.insert(block, ());
        *self.resources.entry(addr.resource().clone()).or_default() |= is_update;
        if is_update {
            self.updates.insert(addr.clone(), (change.before.unmarked(), change.after.unmarked()));
        }
    }
}

impl Planner {
    /// A block whose pending change puts this data source or ephemeral resource off until the apply.
    pub fn pending_dependency(&self, instance: &Instance) -> Option<BlockId> {
        self.facts.of(instance.block).deferred_by.iter().copied().find(|id| {
            let block = self.run.catalog.block(*id);
            if block.module == instance.scope.module {
                self.watch.resources.contains_key(&block.addr.within(&instance.scope.addr))
            } else {
                self.watch.blocks.contains_key(id)
            }
        })
    }

    /// The text of the first entry of `replace_triggered_by` that fires.
    pub async fn fired_trigger(&self, instance: &Instance) -> Result<Option<String>, Diagnostics> {
        for trigger in &self.run.catalog.resource(instance.block).lifecycle().replace_triggered_by {
            if Box::pin(self.fires(instance, trigger)).await? {
                return Ok(Some(trigger.span.text().to_owned()));
            }
        }
        Ok(None)
    }

    async fn fires(&self, instance: &Instance, trigger: &Trigger) -> Result<bool, Diagnostics> {
        let index = self
            .run
            .catalog
            .module(instance.scope.module)
            .resources
            .get_index_of(&trigger.resource);
        let Some(instances) = index.and_then(|index| instance.scope.resources[index].get()) else {
            return Ok(false);
        };
        let invalid = |why: &str| {
            Diagnostic::error("Invalid replace_triggered_by")
                .with_detail(why)
                .at(&trigger.span)
                .about(&instance.addr)
        };
        let place = self.run.place(instance);

        let (key, rest) = match (trigger.steps.split_first(), instances.keys()) {
            (None, _) | (_, Keys::Disabled) => {
                return Ok(self
                    .watch
                    .resources
                    .get(&instances.addr)
                    .is_some_and(|is_updated| *is_updated));
            }
            (Some(_), Keys::One) => (InstanceKey::None, &trigger.steps[..]),
            (Some((Step::Index(key), rest)), keys) => (
                keys.select(&self.run.evaluate(&place, key).await?)
                    .ok_or_else(|| invalid("The resource has no such instance."))?,
                rest,
            ),
            (Some(_), _) => {
                return Err(
                    invalid("The resource has count or for_each, so name an instance.").into()
                );
            }
        };
        let mut path = Path::default();
        for step in rest {
            path = path.join(match step {
                Step::Attribute(name) => PathStep::Attribute(name.clone()),
                Step::Index(key) => match key_of(&self.run.evaluate(&place, key).await?) {
                    Some(InstanceKey::Name(name)) => PathStep::Key(name),
                    Some(InstanceKey::Index(index)) => {
                        PathStep::Index(usize::try_from(index).unwrap_or(usize::MAX))
                    }
                    _ => {
                        return Err(
                            invalid("An index must be a known string or whole number.").into()
                        );
                    }
                },
                Step::Splat(_) => return Err(invalid("A splat cannot be used here.").into()),
            });
        }
        let schema = index.map(|index| {
            &self
                .run
                .catalog
                .block(self.run.catalog.block_id(instance.scope.module, index))
                .kind
                .schema
        });
        schema.map_or(Ok(()), |schema| schema.check_path(&path)).map_err(|why| invalid(&why))?;
        let update = self.watch.updates.get(&instances.addr.instance(key));
        Ok(update.is_some_and(|update| rest.is_empty() || update.0.at(&path) != update.1.at(&path)))
    }
}

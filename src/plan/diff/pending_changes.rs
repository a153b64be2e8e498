//! What one block's plan asks about others' changes: `replace_triggered_by`, and whether to put off a read.

use crate::addr::{InstanceAddr, InstanceKey, ResourceAddr};
use crate::analysis::{Analysis, BlockId};
use crate::changes::{Action, Change, Keys, key_of};
use crate::collections::{Map, Set};
use crate::config::{Step, Trigger};
use crate::diag::{Code, Diagnostics};
use crate::ids::IdVec;
use crate::plan::earlier::EarlierRounds;
use crate::runtime::Instance;
use crate::runtime::evaluate::{Context, Pass};
use crate::value::{Path, PathStep, Value};
use std::sync::OnceLock;

/// Each block's are noted once, at the end of its step, and read by steps that waited for that.
pub(super) struct PendingChanges(IdVec<BlockId, OnceLock<Box<BlockChanges>>>);

#[derive(Default)]
struct BlockChanges {
    changed: Set<ResourceAddr>,
    /// Those with an update or a replacement, in this round or an earlier one.
    updated: Set<ResourceAddr>,
    /// The values before and after each update or replacement.
    updates: Map<InstanceAddr, (Value, Value)>,
}

impl PendingChanges {
    pub fn new(analysis: &Analysis) -> Self {
        Self(analysis.catalog.blocks.ids().map(|_| OnceLock::new()).collect())
    }

    pub fn note<'a>(
        &self,
        block: BlockId,
        changes: impl Iterator<Item = &'a Change>,
        earlier: &'a EarlierRounds,
    ) {
        let mut noted = BlockChanges::default();
        for change in changes {
            let addr = change.addr.instance();
            if change.action != Action::NoOp {
                noted.changed.insert(addr.resource().clone());
            }
            // A trigger that was deferred still fires on what an earlier round did.
            let made = earlier.change_of(&change.addr).unwrap_or(change);
            if made.action == Action::Update || made.action.is_replacement() {
                noted.updated.insert(addr.resource().clone());
                noted
                    .updates
                    .insert(addr.clone(), (made.before().unmarked(), made.after.unmarked()));
            }
        }
        self.0[block].get_or_init(|| Box::new(noted));
    }

    /// A block whose change puts this data source or ephemeral resource off until the apply.
    pub fn awaited_by(&self, analysis: &Analysis, instance: &Instance) -> Option<BlockId> {
        analysis.dependencies.of_block[instance.block].put_off_by.iter().copied().find(|id| {
            let block = &analysis.catalog.blocks[*id];
            self.0[*id].get().is_some_and(|changes| {
                if block.module == instance.scope.module {
                    changes.changed.contains(&block.addr.within(&instance.scope.addr))
                } else {
                    !changes.changed.is_empty()
                }
            })
        })
    }

    /// The text of the first entry of `replace_triggered_by` that fires.
    pub fn fired_trigger(
        &self,
        pass: &Pass<'_>,
        instance: &Instance,
    ) -> Result<Option<String>, Diagnostics> {
        for trigger in &pass.catalog().resource(instance.block).lifecycle().replace_triggered_by {
            if self.fires(pass, instance, trigger)? {
                return Ok(Some(trigger.span.text().to_owned()));
            }
        }
        Ok(None)
    }

    fn fires(
        &self,
        pass: &Pass<'_>,
        instance: &Instance,
        trigger: &Trigger,
    ) -> Result<bool, Diagnostics> {
        let catalog = pass.catalog();
        let Some(block) = catalog.block_named(instance.scope.module, &trigger.resource) else {
            return Ok(false);
        };
        let Some(watched) = pass.namespace.values.instances(&instance.scope, block) else {
            return Ok(false);
        };
        let changes = self.0[block].get();
        let invalid = |why: &str| {
            let error = Code::InvalidConfig.error("Invalid replace_triggered_by");
            error.with_detail(why).at(&trigger.span).about(&instance.addr)
        };
        let context = Context::of_instance(catalog, instance);

        let (key, steps) = match (trigger.steps.split_first(), &watched.expansion.keys) {
            (None, _) | (_, Keys::Disabled) => {
                return Ok(changes.is_some_and(|changes| changes.updated.contains(&watched.addr)));
            }
            (Some(_), Keys::One) => (InstanceKey::None, &trigger.steps[..]),
            (Some((Step::Index(key), rest)), keys) => {
                let key = keys.select(&pass.expr(&context, key)?);
                (key.ok_or_else(|| invalid("The resource has no such instance."))?, rest)
            }
            (Some(_), _) => {
                return Err(
                    invalid("The resource has count or for_each, so name an instance.").into()
                );
            }
        };
        let mut path = Path::default();
        for step in steps {
            path = path.join(match step {
                Step::Attribute(name) => PathStep::Attribute(name.clone()),
                Step::Index(key) => match key_of(&pass.expr(&context, key)?) {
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
        catalog.blocks[block].kind.schema.check_path(&path).map_err(|why| invalid(&why))?;
        let update = changes.and_then(|changes| changes.updates.get(&watched.addr.instance(key)));
        Ok(update
            .is_some_and(|(before, after)| steps.is_empty() || before.at(&path) != after.at(&path)))
    }
}

//! Planning a stored object that no instance wants: an orphan, a deposed object, or any in a destroy.

use super::dependencies::union;
use super::moves::removal;
use super::planner::{Item, Planned, Planner};
use super::stored::{Group, Refreshed, Subject};
use super::{Action, Change, Mode, Reason};
use crate::addr::{InstanceAddr, InstanceKey, ObjectAddr};
use crate::config::Repetition;
use crate::diag::{Diagnostic, Diagnostics};
use crate::provider::{PlanRequest, Private, ResourceType};
use crate::runtime::{BlockId, Client, Existing};
use crate::schema::Violation;
use crate::state::Object;
use std::sync::Arc;

pub(super) struct Leftover {
    pub addr: ObjectAddr,
    pub object: Arc<Object>,
    pub block: Option<BlockId>,
    pub client: Arc<Client>,
    pub kind: Arc<ResourceType>,
}

/// Whether a key is of the kind that a block gives its instances.
pub(super) fn fits(repetition: &Repetition, key: &InstanceKey) -> bool {
    matches!(
        (repetition, key),
        (Repetition::Once | Repetition::Enabled(_), InstanceKey::None)
            | (Repetition::Count(_), InstanceKey::Index(_))
            | (Repetition::ForEach(_), InstanceKey::Name(_))
    )
}

impl Planner {
    /// The provider's instance cannot be worked out for an object without an instance, so it is the stored one.
    pub fn leftover(
        &self,
        group: &Group,
        addr: &ObjectAddr,
        object: &Arc<Object>,
    ) -> Result<Leftover, Diagnostic> {
        let catalog = &self.run.catalog;
        let has_keys = group.provider.is_some_and(|provider| self.run.provider_has_keys(provider));
        let provider = group.provider.filter(|provider| {
            !has_keys || catalog.provider(*provider).0 == object.provider.config()
        });
        let provider = provider.ok_or_else(|| {
            let detail = format!(
                "This object belongs to {}. Put that configuration back until the object is gone.",
                object.provider
            );
            Diagnostic::error("Provider configuration not present").with_detail(detail).about(addr)
        })?;
        let key = if has_keys || group.block.is_none() {
            object.provider.key().clone()
        } else {
            InstanceKey::None
        };
        let client = self
            .run
            .client(&catalog.provider(provider).0.instance(key))
            .map_err(|error| error.about(addr))?;
        let kind = match group.block {
            Some(block) => Arc::clone(&catalog.block(block).kind),
            None => Arc::new(
                catalog
                    .resource_type(provider, addr.instance().resource().name())
                    .map_err(|error| error.about(addr))?,
            ),
        };
        Ok(Leftover {
            addr: addr.clone(),
            object: Arc::clone(object),
            block: group.block,
            client,
            kind,
        })
    }

    pub async fn plan_leftover(&self, leftover: &Leftover) -> Result<Planned, Diagnostics> {
        let Leftover { addr, block, client, kind, .. } = leftover;
        let subject = Subject { addr, block: *block, client, kind };
        let (refreshed, drift) = self.refresh(&subject, &leftover.object).await?;
        let mut planned = Planned { drift, ..Planned::default() };
        let Some(Refreshed { existing, mut object }) = refreshed else {
            return Ok(planned.storing(addr, Some(&leftover.object), None));
        };
        // Without expanding the block, a key of the right kind is all that tells its instance from an orphan.
        let is_configured = |block: &BlockId| {
            self.options.mode != Mode::Normal
                && addr.deposed.is_none()
                && fits(&self.run.catalog.resource(*block).repetition, addr.instance().key())
        };
        if let Some(block) = block.filter(is_configured) {
            object = self.with_configured_order(object, block, true);
            if !object.tainted || self.options.mode == Mode::RefreshOnly || self.is_essential(block)
            {
                self.keep_value(block, addr.instance(), &existing.value);
            }
        }
        if self.options.mode != Mode::RefreshOnly && self.wants(*block, addr.instance()) {
            let mut change = self.plan_removal(&subject, &existing).await?;
            change.create_first = object.create_before_destroy || addr.deposed.is_some();
            let (order, stored) =
                (Arc::clone(&object.dependencies), Arc::clone(&leftover.object.dependencies));
            planned.item = Some(Item { change, slot: None, order, stored });
        }
        Ok(planned.storing(addr, Some(&leftover.object), Some(object)))
    }

    /// The object with its block's flag and, after a refresh, with its block's dependencies as well as its own.
    pub fn with_configured_order(
        &self,
        mut object: Arc<Object>,
        block: BlockId,
        was_stored: bool,
    ) -> Arc<Object> {
        let facts = self.facts.of(block);
        let dependencies = union(
            &object.dependencies,
            if self.options.skip_refresh || !was_stored {
                &object.dependencies
            } else {
                &facts.dependencies
            },
        );
        if object.create_before_destroy != facts.create_first.is_some()
            || dependencies.len() != object.dependencies.len()
        {
            let object = Arc::make_mut(&mut object);
            (object.create_before_destroy, object.dependencies) =
                (facts.create_first.is_some(), dependencies);
        }
        object
    }

    async fn plan_removal(
        &self,
        subject: &Subject<'_>,
        existing: &Existing,
    ) -> Result<Change, Diagnostics> {
        let (addr, catalog) = (subject.addr.instance(), &self.run.catalog);
        let is_kept = subject.block.is_none()
            && removal(&catalog.config, addr.resource())
                .is_some_and(|(_, removed)| !removed.destroy);
        let forgets = is_kept && self.options.mode == Mode::Normal
            || subject.block.is_some_and(|block| catalog.resource(block).lifecycle().forget);
        if is_kept && !forgets {
            let detail = "A removed block with destroy = false covers it, but a destroy deletes all that the state holds. Apply first to forget it.";
            self.run.warn(
                Diagnostic::warning("Object will be deleted")
                    .with_detail(detail)
                    .about(subject.addr),
            );
        }
        let mut change = subject.change(existing.value.clone(), subject.null());
        change.action = if forgets { Action::Forget } else { Action::Delete };
        change.reason = (self.options.mode == Mode::Normal && subject.addr.deposed.is_none())
            .then(|| self.why_unwanted(subject.block, addr));
        self.finish_change(subject, existing, &mut change).await?;
        Ok(change)
    }

    /// What every change of an existing object needs: its move, `prevent_destroy`, and the plan of a delete.
    pub async fn finish_change(
        &self,
        subject: &Subject<'_>,
        existing: &Existing,
        change: &mut Change,
    ) -> Result<(), Diagnostics> {
        if let Some(origin) = self.origins.get(subject.addr.instance()) {
            change.details_mut().previous = Some(origin.clone());
        }
        if !change.action.deletes() {
            return Ok(());
        }
        let is_protected = subject
            .block
            .is_some_and(|block| self.run.catalog.resource(block).lifecycle().prevent_destroy);
        if is_protected && subject.addr.deposed.is_none() {
            let detail = "Its block has prevent_destroy, but the plan would delete it. Drop that setting, or leave it out of the plan.";
            return Err(self.locator(subject, &existing.value)(
                Diagnostic::error("Instance cannot be destroyed").with_detail(detail),
            )
            .into());
        }
        let is_asked = change.action == Action::Delete && subject.client.schema.plans_deletes;
        let private = if is_asked {
            Box::pin(self.plan_delete(subject, existing)).await?
        } else {
            existing.remote.private.clone()
        };
        if private.is_some() {
            change.details_mut().delete_private = private;
        }
        Ok(())
    }

    async fn plan_delete(
        &self,
        subject: &Subject<'_>,
        existing: &Existing,
    ) -> Result<Private, Diagnostics> {
        let request = PlanRequest {
            resource: Arc::clone(subject.kind),
            prior: existing.remote.clone(),
            proposed: subject.null(),
            config: subject.null(),
        };
        let reply = self
            .run
            .call(subject.client, "plan", subject.addr, |provider| provider.plan(request))
            .await;
        let planned = self.run.accept(reply, self.locator(subject, &existing.value))?.object;
        if planned.value.is_null() {
            Ok(planned.private)
        } else {
            Err(self.invalid(
                subject,
                Violation::new("it planned an object where a delete was asked for"),
            ))
        }
    }

    fn why_unwanted(&self, block: Option<BlockId>, addr: &InstanceAddr) -> Reason {
        let Some(repetition) = block.map(|block| &self.run.catalog.resource(block).repetition)
        else {
            return if self.origins.contains_key(addr) {
                Reason::NoMoveTarget
            } else {
                Reason::NoBlock
            };
        };
        match repetition {
            _ if self.run.find_scope(addr.module()).is_none() => Reason::NoModule,
            Repetition::Count(_) if fits(repetition, addr.key()) => Reason::CountIndex,
            Repetition::ForEach(_) if fits(repetition, addr.key()) => Reason::EachKey,
            Repetition::Enabled(_) if fits(repetition, addr.key()) => Reason::Disabled,
            _ => Reason::WrongRepetition,
        }
    }
}

//! Planning one instance of a `resource` block.

use super::planner::{Item, Planned, Planner, Slot};
use super::stored::{Refreshed, Subject};
use super::{Action, Change, Reason};
use crate::diag::Diagnostics;
use crate::provider::RemoteObject;
use crate::runtime::{Client, Existing, Instance, mark_like};
use crate::value::{Marks, Value};
use std::sync::Arc;

impl Planner {
    pub async fn plan_managed(
        &self,
        instance: &Instance,
        client: &Client,
    ) -> Result<Planned, Diagnostics> {
        let (addr, facts) = (instance.addr.object(None), self.facts.of(instance.block));
        let subject = Subject {
            addr: &addr,
            block: Some(instance.block),
            client,
            kind: &self.run.catalog.block(instance.block).kind,
        };
        let stored = self.stored_object(instance.block, &addr);
        let import_id =
            self.imports.get(&instance.addr).filter(|_| stored.is_none()).map(|id| id.clone());
        let (mut prior, drift) = match (stored, &import_id) {
            (Some(stored), _) => self.refresh(&subject, stored).await?,
            (None, Some(id)) => (Some(Box::pin(self.import(&subject, id)).await?), None),
            (None, None) => (None, None),
        };

        let config = self.run.desired(instance).await?;
        self.run.validate(client, instance, &config).await?;
        if let Some(imported) = prior.as_mut().filter(|_| import_id.is_some()) {
            // An import cannot know what the configuration calls sensitive, and that alone is no change.
            imported.existing.value =
                mark_like(&subject.kind.schema, &imported.existing.value, &config);
            imported.object = Arc::new(self.store(&subject, &imported.existing)?);
        }
        let mut change = self.choose_action(instance, &subject, &config, prior.as_ref()).await?;
        // Sharing the stored list, where it is the same, lets the configured one be freed.
        let same = stored
            .map(|object| &object.dependencies)
            .filter(|stored| **stored == facts.dependencies);
        change.dependencies = Arc::clone(same.unwrap_or(&facts.dependencies));
        change.create_first = facts.create_first.is_some();
        change.is_validated =
            config.is_wholly_known() && !config.deep_marks().has(Marks::EPHEMERAL);
        if let Some(from) = facts
            .create_first
            .filter(|from| *from != instance.block && change.action == Action::CreateThenDelete)
        {
            change.details_mut().create_first_from =
                Some(self.run.catalog.block(from).addr.clone());
        }
        let is_imported = import_id.is_some();
        if is_imported {
            change.details_mut().import_id = import_id;
        }
        if let Some(prior) = &prior {
            self.finish_change(&subject, &prior.existing, &mut change).await?;
        }
        self.run.set_value(instance, change.after.clone());
        self.run.check_postconditions(instance, &change.after).await?;

        let mut object = prior
            .map(|prior| self.with_configured_order(prior.object, instance.block, !is_imported));
        if let Some(object) = object.as_mut().filter(|object| {
            change.action == Action::NoOp
                && !Arc::ptr_eq(&object.dependencies, &change.dependencies)
        }) {
            Arc::make_mut(object).dependencies = Arc::clone(&change.dependencies);
        }
        let order =
            Arc::clone(object.as_ref().map_or(&facts.dependencies, |object| &object.dependencies));
        let item = Item {
            change,
            slot: Some(Slot::of(instance)),
            order,
            stored: stored.map(|object| Arc::clone(&object.dependencies)).unwrap_or_default(),
        };
        Ok(Planned { item: Some(item), drift, object: None }.storing(&addr, stored, object))
    }

    async fn choose_action(
        &self,
        instance: &Instance,
        subject: &Subject<'_>,
        config: &Value,
        prior: Option<&Refreshed>,
    ) -> Result<Change, Diagnostics> {
        let (run, mut nothing) = (&self.run, Existing::none(&subject.kind.schema));
        let trigger = self.fired_trigger(instance).await?;
        let mut change = subject.change(
            prior.map_or_else(|| subject.null(), |prior| prior.existing.value.clone()),
            subject.null(),
        );
        change.reason = prior.map(|_| Reason::Tainted);

        if let Some(Refreshed { existing, .. }) = prior.filter(|prior| !prior.object.tainted) {
            let update = run.propose(subject.client, instance, config, existing).await?;
            let is_requested = self.options.replace.contains(&instance.addr);
            if trigger.is_none() && !is_requested && update.replace.is_empty() {
                let is_same = update.remote.value.equals(&existing.remote.value) == Some(true)
                    && update.value.marked_paths(Marks::SENSITIVE)
                        == existing.value.marked_paths(Marks::SENSITIVE);
                // Sharing one value halves what a large unchanged stack holds in memory.
                let (action, after) = if is_same {
                    (Action::NoOp, existing.value.clone())
                } else {
                    (Action::Update, update.value)
                };
                return Ok(Change { action, after, reason: None, ..change });
            }
            change.reason =
                Some(if is_requested { Reason::Requested } else { Reason::CannotUpdate });
            change.details_mut().replace_paths = update.replace;
            nothing.remote = RemoteObject { private: update.remote.private, ..nothing.remote };
        }

        change.after = run.propose(subject.client, instance, config, &nothing).await?.value;
        change.action = match prior {
            None => Action::Create,
            Some(_) if run.catalog.resource(instance.block).lifecycle().forget => {
                Action::ForgetThenCreate
            }
            Some(_) if self.facts.of(instance.block).create_first.is_some() => {
                Action::CreateThenDelete
            }
            Some(_) => Action::DeleteThenCreate,
        };
        if trigger.is_some() {
            change.reason = Some(Reason::Triggered);
            change.details_mut().cause = trigger;
        }
        Ok(change)
    }
}

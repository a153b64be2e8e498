//! Planning one instance of a `data` or `ephemeral` block: now, or during the apply.

use super::planner::{Item, Planned, Planner, Slot};
use super::stored::Subject;
use super::{Action, Mode, Reason};
use crate::addr::ResourceMode;
use crate::diag::Diagnostics;
use crate::runtime::{Client, Existing, Instance, decode, mark_like};
use crate::value::{Marks, Value};
use std::sync::Arc;

impl Planner {
    pub async fn plan_read(
        &self,
        instance: &Instance,
        client: &Arc<Client>,
    ) -> Result<Planned, Diagnostics> {
        let (run, addr) = (&self.run, instance.addr.object(None));
        let subject = Subject {
            addr: &addr,
            block: Some(instance.block),
            client,
            kind: &run.catalog.block(instance.block).kind,
        };
        let (schema, stored) = (&subject.kind.schema, self.stored.get(&addr));
        let config = run.desired(instance).await?;
        let unread = || mark_like(schema, &schema.planned_unread(&config.unmarked()), &config);

        let mut change = subject.change(subject.null(), subject.null());
        let pending = self.pending_dependency(instance);
        change.reason = if config.is_wholly_known() {
            pending.map(|_| Reason::DependencyPending)
        } else {
            Some(Reason::ConfigUnknown)
        };
        let mut object = None;
        if subject.kind.mode == ResourceMode::Ephemeral {
            match change.reason {
                Some(_) => run.set_value(instance, unread().marked(Marks::EPHEMERAL)),
                None => drop(run.open_lease(client, instance, &config).await?),
            }
        } else if change.reason.is_some() && self.options.mode != Mode::Normal {
            // There will be no better time to read it, so the last reading stands.
            let last = stored.and_then(|object| decode(object, schema).ok());
            run.set_value(instance, last.unwrap_or_else(unread));
            return Ok(Planned::default());
        } else {
            let is_in_check = run.catalog.resource(instance.block).check.is_some();
            let value = match change.reason {
                Some(_) => run.validate(client, instance, &config).await.map(|()| unread())?,
                None => match run.read_data(client, instance, &config).await {
                    Ok(value) => {
                        let existing = Existing { remote: value.unmarked().into(), value };
                        object = Some(Arc::new(self.store(&subject, &existing)?));
                        existing.value
                    }
                    Err(errors) if is_in_check => {
                        errors.into_iter().for_each(|error| run.warn(error));
                        unread()
                    }
                    Err(errors) => return Err(errors),
                },
            };
            change.reason = change
                .reason
                .or((is_in_check && self.options.mode == Mode::Normal).then_some(Reason::InCheck));
            self.settle_read(instance, &value).await?;
            change.action = if change.reason.is_some() { Action::Read } else { Action::NoOp };
            change.after = value;
            change.details_mut().cause =
                pending.map(|block| run.catalog.block(block).addr.to_string());
        }
        let order = Arc::clone(&self.facts.of(instance.block).dependencies);
        let item = Item { change, slot: Some(Slot::of(instance)), order, stored: Arc::default() };
        Ok(Planned { item: Some(item), ..Planned::default() }.storing(&addr, stored, object))
    }

    async fn settle_read(&self, instance: &Instance, value: &Value) -> Result<(), Diagnostics> {
        self.run.set_value(instance, value.clone());
        self.run.check_postconditions(instance, value).await
    }
}

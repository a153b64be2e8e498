//! The host's say in a change: approval before it, and the audit after it.

use super::applying::Applying;
use super::shortfall::Shortfall;
use crate::addr::ObjectAddr;
use crate::changes::ChangeRef;
use crate::diag::{Code, Diagnostics};
use crate::runtime::{Activity, Decision, Effect, Hooks, Intent, public_id};
use crate::value::Value;

/// One change on its way past the hooks.
pub(super) struct Gate<'a> {
    applying: &'a Applying,
    hooks: &'a Hooks,
    change: ChangeRef,
    intent: Intent,
}

impl<'a> Gate<'a> {
    /// `None` if the engine has no hooks. An absent value is null.
    pub fn of(
        applying: &'a Applying,
        change: ChangeRef,
        address: &ObjectAddr,
        activity: Activity,
        before: Option<&Value>,
        after: Option<&Value>,
    ) -> Option<Box<Self>> {
        let hooks = &applying.runtime.services.settings.hooks;
        if hooks.is_empty() {
            return None;
        }
        let planned = applying.change(change);
        let null = || Value::null(planned.schema().ty().clone());
        let intent = Intent {
            address: address.clone(),
            activity,
            change: planned.clone(),
            before: before.cloned().unwrap_or_else(null),
            after: after.cloned().unwrap_or_else(null),
        };
        Some(Box::new(Self { applying, hooks, change, intent }))
    }

    pub async fn approve(&self) -> Result<(), Shortfall> {
        // Nobody should be asked about a change that cannot start.
        self.applying.rollouts.check(self.change)?;
        let stop = &self.applying.runtime.services.stop;
        match stop.unless_requested(self.hooks.before(&self.intent)).await {
            Some(Decision::Go) if !stop.is_requested() => Ok(()),
            Some(Decision::Go) | None => Err(Shortfall::Stopped),
            Some(Decision::Skip) => Err(Shortfall::Declined),
            Some(Decision::Fail(error)) => Err(error.about(&self.intent.address).into()),
        }
    }

    /// Tells the hooks of the object's new value, or of what went wrong. Gives their errors.
    pub async fn audit(&self, result: Result<&Value, Diagnostics>) -> Diagnostics {
        let effect = match result {
            Ok(value) if value.is_null() => Effect {
                object: None,
                id: public_id(&self.intent.before),
                errors: Diagnostics::new(),
            },
            Ok(value) => Effect {
                object: Some(value.clone()),
                id: public_id(value),
                errors: Diagnostics::new(),
            },
            Err(errors) => Effect { object: None, id: None, errors },
        };
        // A hook that is ready has its say even after an abort.
        let errors = tokio::select! {
            biased;
            errors = self.hooks.after(&self.intent, &effect) => errors,
            () = self.applying.runtime.services.stop.aborted() => {
                Code::Stopped.error("Aborted while a hook looked at a change").into()
            }
        };
        errors.map(|error| error.about(&self.intent.address))
    }
}

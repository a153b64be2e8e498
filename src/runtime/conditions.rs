//! Validations, preconditions, postconditions and `check` blocks.

use super::{Instance, Place, Run, Scope};
use crate::config::Condition;
use crate::diag::{Diagnostic, Diagnostics};
use crate::value::{Type, Value};

impl Run {
    /// A condition that is not known yet passes: the apply checks it again.
    pub(super) async fn check(
        &self,
        place: &Place<'_>,
        conditions: &[Condition],
        summary: &str,
    ) -> Result<(), Diagnostics> {
        let mut errors = Diagnostics::new();
        for condition in conditions {
            errors.extend(
                Box::pin(self.check_one(place, condition, summary)).await.err().unwrap_or_default(),
            );
        }
        if self.is_lenient {
            errors = self.keep_warnings(errors.map(Diagnostic::into_warning));
        }
        errors.or_ok(())
    }

    async fn check_one(
        &self,
        place: &Place<'_>,
        condition: &Condition,
        summary: &str,
    ) -> Result<(), Diagnostics> {
        let span = &condition.condition.span;
        let result = self.evaluate(place, &condition.condition).await?;
        let holds =
            result.convert(&Type::Bool).ok().filter(|holds| !holds.is_null()).ok_or_else(|| {
                Diagnostic::error("Invalid condition result")
                    .with_detail("A condition must be true or false.")
                    .at(span)
            })?;
        if self.is_validating() {
            return self.evaluate(place, &condition.error_message).await.map(drop);
        }
        if holds.as_bool() != Some(false) {
            return Ok(());
        }
        let message =
            self.evaluate(place, &condition.error_message).await?.convert(&Type::String).ok();
        let detail = match &message {
            Some(message) if !message.marks().is_empty() => {
                "The message is withheld, because it holds a sensitive or ephemeral value."
            }
            message => message
                .as_ref()
                .and_then(Value::as_str)
                .map_or("The condition does not hold.", str::trim),
        };
        Err(Diagnostic::error(summary).with_detail(detail).at(span).into())
    }

    pub async fn check_preconditions(&self, instance: &Instance) -> Result<(), Diagnostics> {
        let conditions = &self.catalog.resource(instance.block).lifecycle().preconditions;
        let checked =
            self.check(&self.place(instance), conditions, "Resource precondition failed").await;
        checked.map_err(|errors| errors.map(|error| error.about(&instance.addr)))
    }

    pub async fn check_postconditions(
        &self,
        instance: &Instance,
        value: &Value,
    ) -> Result<(), Diagnostics> {
        let conditions = &self.catalog.resource(instance.block).lifecycle().postconditions;
        let checked = self
            .check(
                &self.place(instance).with_self(value),
                conditions,
                "Resource postcondition failed",
            )
            .await;
        checked.map_err(|errors| errors.map(|error| error.about(&instance.addr)))
    }

    /// Once it is valid, a `check` block can only warn.
    pub async fn check_block(&self, scope: &Scope, index: usize) -> Result<(), Diagnostics> {
        let asserts = &self.catalog.module(scope.module).checks[index].asserts;
        let checked = self.check(&Place::of(scope), asserts, "Check block assertion failed").await;
        if self.is_validating() {
            return checked;
        }
        for failure in checked.err().unwrap_or_default() {
            self.warn(if scope.addr.is_root() { failure } else { failure.about(&scope.addr) });
        }
        Ok(())
    }
}

//! The values that arguments have when they are not set.

use super::layout::Member;
use super::{Attribute, Schema};
use crate::diag::{Code, Diagnostic};
use crate::value::{Value, ValueError};

impl Schema {
    /// Gives each argument that is null its default, at every depth. One that is unknown stays so.
    pub(crate) fn with_defaults(&self, config: &Value) -> Value {
        let fill = |member: &Member, value: &Value| {
            if value.is_null() {
                member.attribute.default_value().map(Value::unmarked)
            } else {
                None
            }
        };
        self.edit_deep(config, |layout| layout.has_defaults, fill).unwrap_or_else(|| config.clone())
    }

    pub(crate) fn has_defaults(&self) -> bool {
        self.layout().has_defaults
    }

    /// Refuses the first default, at any depth, that cannot be used. The builder had no way to.
    pub(crate) fn check_defaults(&self) -> Result<(), Diagnostic> {
        if !self.has_defaults() {
            return Ok(());
        }
        for member in &self.layout().members {
            if let Some((_, schema)) = member.nested() {
                schema.check_defaults()?;
            }
            let fault = match member.attribute.default.as_deref() {
                Some(Err(error)) => error.to_string(),
                Some(Ok(_)) if member.attribute.write_only => {
                    "a write-only attribute can have none".into()
                }
                _ => continue,
            };
            let error = Code::ProviderContract.error("Provider has an invalid schema");
            return Err(
                error.with_detail(format!("The default of {:?} is wrong: {fault}.", member.name))
            );
        }
        Ok(())
    }
}

impl Attribute {
    /// A default as a value of this attribute's type, with the defaults of any attributes inside it.
    pub(super) fn resolve_default(&self, given: &Value) -> Result<Value, ValueError> {
        if given.is_null() || !given.is_wholly_known() {
            return Err(ValueError::new("it must be known, and not null"));
        }
        let value = self.complete(given)?;
        let Some((nesting, schema)) = &self.nested else { return Ok(value) };
        let filled =
            super::walk::edit_objects(*nesting, &value, |it| Some(schema.with_defaults(it)));
        Ok(filled.unwrap_or(value))
    }
}

//! Required arguments that are set to null. The language lets them through, and each provider refuses them.

use super::Schema;
use super::walk::objects;
use crate::diag::Diagnostic;
use crate::value::Value;

impl Schema {
    /// Refuses the first required attribute, at any depth, that is null in this configuration.
    pub(crate) fn check_required(&self, config: &Value) -> Result<(), Diagnostic> {
        self.layout().members.iter().try_for_each(|member| {
            let Some((_, value)) = member.find(config) else { return Ok(()) };
            let name = &*member.name;
            let checked = match member.nested() {
                _ if member.attribute.required && value.is_null() => {
                    Err(Diagnostic::error("Missing required argument")
                        .with_detail(format!("The argument {name:?} is required, but is null.")))
                }
                Some((nesting, schema)) => {
                    objects(nesting, value).iter().try_for_each(|object| schema.check_required(object))
                }
                None => Ok(()),
            };
            checked.map_err(|error| error.with_attribute(name))
        })
    }
}

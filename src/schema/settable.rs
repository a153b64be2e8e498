//! What a configuration must set and may not set. The language lets a null or a computed attribute through,
//! and leaves it to each provider to refuse them.

use super::Schema;
use super::layout::Member;
use super::walk::objects;
use crate::diag::{Code, Diagnostic};
use crate::value::Value;

impl Schema {
    /// Refuses the first attribute, at any depth, that is required but null, or only computed but set.
    pub(crate) fn check_config(&self, config: &Value) -> Result<(), Diagnostic> {
        self.layout().members.iter().try_for_each(|member| match member.find(config) {
            Some((_, value)) => {
                check(member, value).map_err(|error| error.with_attribute(&*member.name))
            }
            None => Ok(()),
        })
    }
}

fn check(member: &Member, value: &Value) -> Result<(), Diagnostic> {
    let Member { name, attribute, .. } = member;
    if attribute.required && value.is_null() {
        let detail = format!("The argument {name:?} is required, but is null.");
        return Err(Code::InvalidConfig.error("Missing required argument").with_detail(detail));
    }
    // An unknown value may yet be null.
    if attribute.computed && !attribute.optional && value.is_known() && !value.is_null() {
        let detail = format!("The provider decides {name:?}, so it cannot be set.");
        return Err(Code::InvalidConfig
            .error("Value for unconfigurable attribute")
            .with_detail(detail));
    }
    let Some((nesting, schema)) = member.nested() else { return Ok(()) };
    objects(nesting, value).iter().try_for_each(|object| schema.check_config(object))
}

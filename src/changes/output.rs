//! What a plan will do to one root output.

use super::action::Action;
use crate::addr::Name;
use crate::diff::Diff;
use crate::value::Value;

/// The planned change of one root output.
#[derive(Clone, Debug)]
pub struct OutputChange {
    pub(crate) name: Name,
    pub(crate) action: Action,
    pub(crate) before: Value,
    pub(crate) after: Value,
}

impl OutputChange {
    /// The output's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `NoOp`, `Create`, `Update` or `Delete`.
    pub fn action(&self) -> Action {
        self.action
    }

    /// The stored value, or null. A sensitive output is marked as a whole.
    pub fn before(&self) -> &Value {
        &self.before
    }

    /// The planned value, or null. A sensitive output is marked as a whole.
    pub fn after(&self) -> &Value {
        &self.after
    }

    /// What differs, as the plan's text shows it, and so with no secret. Each path starts with the
    /// output's name.
    pub fn diff(&self) -> Diff {
        if self.action == Action::NoOp {
            return Diff::default();
        }
        Diff::of_output(&self.name, &self.before, &self.after)
    }
}

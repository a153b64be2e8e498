//! What to plan.

use super::targets::Targets;
use crate::addr::{InstanceAddr, ResourceMode, Target};
use crate::changes::Mode;
use crate::config::Variables;
use crate::diag::{Code, Diagnostic};
use crate::exec::Stop;
use crate::runtime::EventSender;
use crate::value::Value;

/// The options of one plan. The default refreshes everything and plans the whole configuration.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PlanOptions {
    pub(crate) mode: Mode,
    pub(crate) variables: Variables,
    pub(crate) skip_refresh: bool,
    pub(super) targets: Targets,
    pub(crate) replace: Vec<InstanceAddr>,
    pub(crate) stop: Stop,
    pub(crate) events: Option<EventSender>,
}

impl PlanOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what the plan aims at.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Sets one variable of the root module.
    pub fn variable(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.variables.set(name, value);
        self
    }

    /// Sets all the variables of the root module, in place of any set before.
    pub fn variables(self, variables: Variables) -> Self {
        Self { variables, ..self }
    }

    /// Whether to read each object before planning its change. On by default.
    pub fn refresh(self, refresh: bool) -> Self {
        Self { skip_refresh: !refresh, ..self }
    }

    /// Plans only the targets and what they depend on; in a destroy, the targets and what depends on them.
    pub fn target(mut self, target: Target) -> Self {
        self.targets.included.push(target);
        self
    }

    /// Leaves this out with all that depends on it; in a destroy, with all that it depends on.
    pub fn exclude(mut self, excluded: Target) -> Self {
        self.targets.excluded.push(excluded);
        self
    }

    /// Replaces this instance even if nothing calls for it.
    pub fn replace(mut self, address: InstanceAddr) -> Self {
        self.replace.push(address);
        self
    }

    /// Lets this handle stop the planning.
    pub fn stop(self, stop: Stop) -> Self {
        Self { stop, ..self }
    }

    /// Reports progress to this channel.
    pub fn events(self, events: EventSender) -> Self {
        Self { events: Some(events), ..self }
    }

    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        let why = if !self.targets.included.is_empty() && !self.targets.excluded.is_empty() {
            "Targets and exclusions cannot be used together."
        } else if !self.replace.is_empty() && self.mode != Mode::Normal {
            "Only a normal plan can replace instances."
        } else if self.replace.iter().any(|addr| addr.mode() != ResourceMode::Managed) {
            "Only managed resources can be replaced."
        } else if self.skip_refresh && self.mode == Mode::RefreshOnly {
            "A refresh-only plan cannot skip the refresh."
        } else {
            return Ok(());
        };
        Err(Code::InvalidOption.error("Incompatible plan options").with_detail(why))
    }
}

//! What to plan.

use super::earlier::EarlierRounds;
use super::stored::Refresh;
use super::targets::Targets;
use crate::addr::{InstanceAddr, ResourceMode, Target};
use crate::changes::Mode;
use crate::config::Variables;
use crate::diag::{Code, Diagnostic};
use crate::exec::Stop;
use crate::runtime::EventSender;
use crate::value::Value;
use std::sync::Arc;

/// The options of one plan. The default refreshes everything and plans the whole configuration.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PlanOptions {
    pub(crate) mode: Mode,
    pub(crate) variables: Variables,
    pub(crate) skip_refresh: bool,
    pub(super) minimal_refresh: bool,
    pub(super) pipeline: bool,
    pub(super) targets: Targets,
    pub(crate) replace: Vec<InstanceAddr>,
    pub(crate) allow_deferral: bool,
    pub(super) rolling: Vec<(Target, usize)>,
    /// Set if this is one of the rounds of a run.
    pub(crate) earlier: Option<Arc<EarlierRounds>>,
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

    /// Whether to read only the objects that would change. Each instance is planned against what is stored,
    /// and unless that is no change, it is read and planned again. Drift elsewhere goes unseen.
    ///
    /// An object is read anyway if its schema has been upgraded, or if a crash left a change of it pending.
    /// Any other that is only to be deleted is not read.
    pub fn minimal_refresh(self, minimal_refresh: bool) -> Self {
        Self { minimal_refresh, ..self }
    }

    /// Whether a reference such as `a[count.index]` or `module.m[each.key].id` waits for just the instances
    /// that it reads, instead of all. A key that is not known while planning, a splat and `depends_on` still
    /// mean all, and deletes keep their order.
    ///
    /// It is off by default, since a module may rely on the longer wait without saying so.
    pub fn pipeline(self, pipeline: bool) -> Self {
        Self { pipeline, ..self }
    }

    /// Plans only the targets and what they depend on; in a destroy, the targets and what depends on them.
    pub fn target(mut self, target: Target) -> Self {
        self.targets.included.insert(target);
        self
    }

    /// Leaves this out with all that depends on it; in a destroy, with all that it depends on.
    pub fn exclude(mut self, excluded: Target) -> Self {
        self.targets.excluded.insert(excluded);
        self
    }

    /// Replaces this instance even if nothing calls for it.
    pub fn replace(mut self, address: InstanceAddr) -> Self {
        self.replace.push(address);
        self
    }

    /// Whether to leave what cannot be planned yet to a later round, instead of failing. That is a block
    /// whose instances, import or provider configuration are unknown, what a provider defers, and all that
    /// refers to those. It has no effect on a destroy or a refresh, which use only what is stored.
    ///
    /// See [`Plan::deferred`](crate::Plan::deferred) and
    /// [`Session::apply_in_rounds`](crate::Session::apply_in_rounds).
    pub fn allow_deferral(self, allow_deferral: bool) -> Self {
        Self { allow_deferral, ..self }
    }

    /// Changes the instances of a resource block or of a module call in key order, at most `at_once` at a
    /// time. Each has ended when its provisioners and postconditions have passed, and after a failure no
    /// further one starts. The plan fails if its dependencies do not allow that order.
    pub fn rolling(mut self, address: Target, at_once: usize) -> Self {
        self.rolling.push((address, at_once));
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

    pub(super) fn refreshing(&self) -> Refresh {
        if self.skip_refresh {
            Refresh::Skip
        } else if self.minimal_refresh {
            Refresh::Minimal
        } else {
            Refresh::Read
        }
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
        } else if self.minimal_refresh && (self.skip_refresh || self.mode == Mode::RefreshOnly) {
            "A minimal refresh cannot go with skipping the refresh, or with a refresh-only plan."
        } else if !self.rolling.is_empty() && self.mode == Mode::RefreshOnly {
            "A refresh-only plan changes no object, so nothing can roll."
        } else {
            return super::rolling::check(&self.rolling);
        };
        Err(Code::InvalidOption.error("Incompatible plan options").with_detail(why))
    }
}

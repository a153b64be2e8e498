//! A finished plan.

use super::binding::StateBinding;
use crate::addr::{Name, ProviderSource};
use crate::analysis::Analysis;
use crate::changes::{
    Action, Change, ChangeRef, Changes, Deferred, Layout, Mode, OutputChange, Reason, Rollout,
};
use crate::config::Config;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::graph::Graph;
use crate::runtime::Schemas;
use crate::state::{Pending, PlanProgress, State};
use crate::value::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The changes to make and the graph that makes them, with all that the apply needs: the configuration,
/// the variables and the refreshed state. Cheap to clone.
///
/// `Display` gives the plan in the usual notation, with sensitive values hidden.
#[derive(Clone)]
pub struct Plan(pub(crate) Arc<PlanData>);

pub(crate) struct PlanData {
    pub id: Name,
    pub mode: Mode,
    pub config: Config,
    /// A saved plan has none, and its apply analyses the configuration again.
    pub analysis: Option<Arc<Analysis>>,
    /// Of the root module, converted and marked. A saved plan has no ephemeral ones.
    pub variables: BTreeMap<Name, Value>,
    /// Those that were given a value and are not ephemeral, before conversion.
    pub variables_as_given: BTreeMap<Name, Value>,
    /// The ephemeral variables that were given a value, and so must be given one again.
    pub ephemeral_inputs: Vec<Name>,
    pub workspace: Name,
    pub timestamp: jiff::Timestamp,
    /// Whether targets or exclusions left something out.
    pub is_partial: bool,
    pub is_pipelined: bool,
    /// Whether only the objects that would change were read.
    pub is_minimally_refreshed: bool,
    pub(super) binding: StateBinding,
    pub provider_versions: BTreeMap<ProviderSource, String>,
    /// Refreshed, with moves and imports made, and with what planning found of each condition.
    pub prior: State,
    /// The pending operations that the refresh, or an import, has accounted for.
    pub settled: Vec<Pending>,
    pub changes: Changes,
    /// In address order: `Update` and `Delete` for what the refresh found; in a refresh-only plan also
    /// `NoOp` for a move.
    pub drift: Vec<Change>,
    pub outputs: Vec<OutputChange>,
    /// `None` unless deferral was allowed.
    pub deferred: Option<Vec<Deferred>>,
    pub rollouts: Vec<Rollout>,
    pub layout: Layout,
    pub schemas: Schemas,
    pub graph: Graph,
    pub warnings: Diagnostics,
}

impl Plan {
    /// Tells this plan from every other. Saving and loading keep it.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// What it aims at.
    pub fn mode(&self) -> Mode {
        self.0.mode
    }

    /// The change of every object in address order, with [`Action::NoOp`] for those that stay as they are.
    pub fn changes(&self) -> &[Change] {
        self.0.changes.all()
    }

    /// The change that one of its [steps](crate::graph::Step::change) helps to make.
    pub fn change(&self, change: ChangeRef) -> Option<&Change> {
        self.changes().get(change.index())
    }

    /// What the refresh found to have been changed or deleted since the last apply.
    pub fn drift(&self) -> &[Change] {
        &self.0.drift
    }

    /// The change of every root output, by name.
    pub fn output_changes(&self) -> &[OutputChange] {
        &self.0.outputs
    }

    /// What it leaves to a later round. If there is any, applying it does not complete the configuration.
    pub fn deferred(&self) -> &[Deferred] {
        self.0.deferred.as_deref().unwrap_or_default()
    }

    /// The blocks and calls whose instances change a few at a time.
    pub fn rollouts(&self) -> &[Rollout] {
        &self.0.rollouts
    }

    /// Whether its instances wait [only for those that they read](crate::PlanOptions::pipeline).
    pub fn is_pipelined(&self) -> bool {
        self.0.is_pipelined
    }

    /// Whether [only the objects that would change](crate::PlanOptions::minimal_refresh) were read, so that
    /// others may have drifted.
    pub fn is_minimally_refreshed(&self) -> bool {
        self.0.is_minimally_refreshed
    }

    /// The opcodes that an apply runs.
    pub fn graph(&self) -> &Graph {
        &self.0.graph
    }

    /// The configuration that it was made from.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// The workspace that it was made in.
    pub fn workspace(&self) -> &str {
        &self.0.workspace
    }

    /// The state after the refresh, the moves and the imports.
    pub fn prior_state(&self) -> &State {
        &self.0.prior
    }

    /// What planning warned of.
    pub fn warnings(&self) -> &Diagnostics {
        &self.0.warnings
    }

    /// Whether it changes, moves or imports any object, or changes an output; or, if it is refresh-only,
    /// found any drift.
    pub fn has_changes(&self) -> bool {
        let is_change = |change: &Change| {
            let acts = change.action != Action::NoOp && change.reason != Some(Reason::InCheck);
            acts || change.moved_from().is_some() || change.is_import()
        };
        self.changes().iter().any(is_change)
            || self.output_changes().iter().any(|output| output.action != Action::NoOp)
            || (self.mode() == Mode::RefreshOnly && !self.drift().is_empty())
    }

    /// How far an apply of this plan has got, if nothing else has changed the state since.
    pub(crate) fn progress_in<'a>(&self, state: &'a State) -> Option<&'a Arc<PlanProgress>> {
        state.progress.as_ref().filter(|progress| progress.plan == self.0.id)
    }

    /// A plan holds only for the state that it was made from, or to resume, for what its own apply has
    /// made of that. `store` is the identity of this state's.
    pub(crate) fn check_fresh(
        &self,
        workspace: &str,
        state: &State,
        store: Option<String>,
        may_resume: bool,
    ) -> Result<(), Diagnostic> {
        if self.workspace() != workspace {
            let detail =
                format!("It was made in {:?}, and this is {workspace:?}.", self.workspace());
            return Err(Code::StalePlan
                .error("The plan is for another workspace")
                .with_detail(detail));
        }
        let found = StateBinding::of(state, store);
        self.0.binding.check_store(&found)?;
        let detail = match self.progress_in(state) {
            None => return self.0.binding.check_state(&found),
            Some(_) if may_resume => return Ok(()),
            Some(progress) if progress.is_finished() => "It has been applied already.",
            Some(_) => "An apply of it was begun, and did not finish. Resume that, or plan again.",
        };
        Err(Code::StalePlan.error("The plan is stale").with_detail(detail))
    }
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Plan")
            .field("mode", &self.mode())
            .field("graph", self.graph())
            .finish_non_exhaustive()
    }
}

//! A finished plan.

use super::binding::StateBinding;
use crate::addr::{Name, ProviderSource};
use crate::analysis::Analysis;
use crate::changes::{Action, Change, Changes, Layout, Mode, OutputChange, Reason};
use crate::config::Config;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::graph::Graph;
use crate::runtime::Schemas;
use crate::state::{Pending, State};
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
    pub layout: Layout,
    pub schemas: Schemas,
    pub graph: Graph,
    pub warnings: Diagnostics,
}

impl Plan {
    /// What it aims at.
    pub fn mode(&self) -> Mode {
        self.0.mode
    }

    /// The change of every object in address order, with [`Action::NoOp`] for those that stay as they are.
    pub fn changes(&self) -> &[Change] {
        self.0.changes.all()
    }

    /// What the refresh found to have been changed or deleted since the last apply.
    pub fn drift(&self) -> &[Change] {
        &self.0.drift
    }

    /// The change of every root output, by name.
    pub fn output_changes(&self) -> &[OutputChange] {
        &self.0.outputs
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

    /// A plan holds only for the state that it was made from. `store` is the identity of this one's.
    pub(crate) fn check_fresh(
        &self,
        workspace: &str,
        state: &State,
        store: Option<String>,
    ) -> Result<(), Diagnostic> {
        if self.workspace() != workspace {
            let detail =
                format!("It was made in {:?}, and this is {workspace:?}.", self.workspace());
            return Err(Code::StalePlan
                .error("The plan is for another workspace")
                .with_detail(detail));
        }
        self.0.binding.check(&StateBinding::of(state, store))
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

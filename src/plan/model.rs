//! A finished plan.

use super::{Action, Change, OutputChange};
use crate::addr::{ModuleAddr, Name, ResourceAddr};
use crate::config::Config;
use crate::diag::Diagnostics;
use crate::graph::Graph;
use crate::runtime::{Keys, Schemas};
use crate::state::{Pending, State};
use crate::value::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What a plan aims at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Making the objects match the configuration.
    #[default]
    Normal,
    /// Deleting every object.
    Destroy,
    /// Making the state match the objects, and changing none of them.
    RefreshOnly,
}

/// The changes to make and the graph that makes them, with all that the apply needs: the configuration,
/// the variables and the refreshed state. Cheap to clone.
///
/// `Display` gives the plan in the usual notation, with sensitive values hidden.
#[derive(Clone)]
pub struct Plan(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub mode: Mode,
    pub config: Config,
    /// Of the root module, converted and marked. A saved plan has no ephemeral ones.
    pub variables: BTreeMap<Name, Value>,
    /// The ephemeral variables that were given a value, and so must be given one again.
    pub ephemeral_inputs: Vec<Name>,
    pub workspace: Name,
    pub timestamp: jiff::Timestamp,
    /// Whether targets or exclusions left something out.
    pub is_partial: bool,
    pub base: Base,
    /// Refreshed, with moves and imports made.
    pub prior: State,
    /// The pending operations that the refresh, or an import, has accounted for.
    pub settled: Vec<Pending>,
    /// In address order; every planned instance has one.
    pub changes: Vec<Change>,
    /// In address order: `Update` and `Delete` for what the refresh found; in a refresh-only plan also
    /// `NoOp` for a move.
    pub drift: Vec<Change>,
    pub outputs: Vec<OutputChange>,
    pub layout: Layout,
    pub schemas: Schemas,
    pub graph: Graph,
    pub warnings: Diagnostics,
}

/// The stored state that a plan was made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Base {
    pub lineage: String,
    pub serial: u64,
    pub fingerprint: u64,
}

impl Base {
    pub fn of(state: &State) -> Self {
        // A call with no known outcome changes nothing else, yet the plan that made it must not run again.
        let pending: String = state.pending().map(|pending| format!("{pending}\n")).collect();
        let fingerprint = state.fingerprint() ^ u64::from(crc32fast::hash(pending.as_bytes()));
        Self { lineage: state.lineage().to_owned(), serial: state.serial(), fingerprint }
    }
}

/// The instances that each module call and resource was found to have. A call follows its caller.
#[derive(Default)]
pub(crate) struct Layout {
    pub calls: Vec<(ModuleAddr, Name, Keys)>,
    pub resources: Vec<(ResourceAddr, Keys)>,
}

impl Plan {
    /// What it aims at.
    pub fn mode(&self) -> Mode {
        self.0.mode
    }

    /// The change of every object in address order, with [`Action::NoOp`] for those that stay as they are.
    pub fn changes(&self) -> &[Change] {
        &self.0.changes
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
            let acts =
                change.action != Action::NoOp && change.reason != Some(super::Reason::InCheck);
            acts || change.moved_from().is_some() || change.import_id().is_some()
        };
        self.changes().iter().any(is_change)
            || self.output_changes().iter().any(|output| output.action != Action::NoOp)
            || (self.mode() == Mode::RefreshOnly && !self.drift().is_empty())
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

//! The state that a plan was made from, and holds for.

use crate::diag::{Code, Diagnostic};
use crate::state::State;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StateBinding {
    pub lineage: String,
    pub serial: u64,
    pub fingerprint: u64,
    pub store: StoreName,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum StoreName {
    Known(String),
    /// The store has no identity, as one in memory has not.
    Nameless,
    /// Format 1 of saved plans does not say.
    Unrecorded,
}

impl StateBinding {
    pub fn of(state: &State, store: Option<String>) -> Self {
        // A call with no known outcome changes nothing else, yet the plan that made it must not run again.
        let pending: String = state.pending().map(|pending| format!("{pending}\n")).collect();
        Self {
            lineage: state.lineage().to_owned(),
            serial: state.serial(),
            fingerprint: state.fingerprint() ^ u64::from(crc32fast::hash(pending.as_bytes())),
            store: store.map_or(StoreName::Nameless, StoreName::Known),
        }
    }

    /// Whether a plan with this binding is for the store and the lineage that were found.
    pub fn check_store(&self, found: &Self) -> Result<(), Diagnostic> {
        let is_first = self.lineage.is_empty();
        // A first plan has no lineage to tell its state by, so only its store can.
        let is_other_store = match (&self.store, &found.store) {
            (StoreName::Known(planned), StoreName::Known(found)) => planned != found,
            (StoreName::Unrecorded, _) => false,
            (planned, found) => is_first && planned != found,
        };
        if is_other_store {
            let detail = format!("It was made for {}, and this is {}.", self.store, found.store);
            return refuse("The plan is for a different state", detail);
        }
        if !is_first && self.lineage != found.lineage {
            let detail = format!(
                "It was made from the lineage {:?}, and this is {:?}.",
                self.lineage, found.lineage
            );
            return refuse("The plan is for a different state", detail);
        }
        Ok(())
    }

    /// Whether that state is still as it was.
    pub fn check_state(&self, found: &Self) -> Result<(), Diagnostic> {
        if (self.serial, self.fingerprint) != (found.serial, found.fingerprint) {
            let detail = format!(
                "The state has changed since it was made, from serial {} to {}. Plan again.",
                self.serial, found.serial
            );
            return refuse("The plan is stale", detail);
        }
        Ok(())
    }
}

fn refuse(summary: &str, detail: String) -> Result<(), Diagnostic> {
    Err(Code::StalePlan.error(summary).with_detail(detail))
}

impl std::fmt::Display for StoreName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Known(name) => write!(f, "the state in {name}"),
            Self::Nameless | Self::Unrecorded => f.write_str("a state whose store has no name"),
        }
    }
}

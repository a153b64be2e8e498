//! The ways in which the cloud can be told to misbehave.

use crate::diag::{Code, Diagnostic};

/// What goes wrong with calls about one name. A "change" is a create, an update or a delete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// A create fails with no effect.
    Create,
    /// An update fails with no effect.
    Update,
    /// A delete fails with no effect.
    Delete,
    /// A refresh or a lookup fails.
    Read,
    /// Planning a create or an update fails.
    Plan,
    /// Opening a token fails.
    Open,
    /// A create or an update takes effect, and gives the object with an error.
    Partial,
    /// The plan for a `sim_object` has another `value` than the configured one.
    Waver,
    /// A `sim_object` ends up with another `value` than the planned one.
    Lie,
    /// A change takes effect, but its reply says that the outcome is unknown.
    Lost,
    /// A change panics before it takes effect.
    Panic,
    /// A change waits until the provider is aborted or shut down, and then fails with no effect.
    Hang,
}

/// The faults injected for one name.
#[derive(Clone, Copy, Default)]
pub(super) struct Faults(u32);

impl Faults {
    pub fn add(&mut self, fault: Fault) {
        self.0 |= 1 << fault as u32;
    }

    pub fn has(self, fault: Fault) -> bool {
        self.0 & (1 << fault as u32) != 0
    }

    /// Fails if this fault is among them.
    pub fn refuse(self, fault: Fault, name: &str) -> Result<(), Diagnostic> {
        if !self.has(fault) {
            return Ok(());
        }
        let kind = format!("{fault:?}").to_lowercase();
        Err(Code::Provider.error(format!("injected {kind} fault on {name}")))
    }
}

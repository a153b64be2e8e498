//! Plans: the changes that would make the objects match a configuration.

mod change;
mod model;
mod options;

pub use change::{Action, Change, OutputChange, Reason};
pub(crate) use model::{Base, Layout, Parts};
pub use model::{Mode, Plan};
pub use options::PlanOptions;

impl Plan {
    /// The saved form.
    pub fn to_bytes(&self) -> Vec<u8> { todo!() }
    /// Writes the saved form to a file that only its owner can read.
    pub fn save(&self, _path: impl AsRef<std::path::Path>) -> Result<(), crate::diag::Diagnostics> { todo!() }
    /// Reads and verifies a saved plan.
    pub fn from_bytes(_bytes: &[u8]) -> Result<Self, crate::diag::Diagnostics> { todo!() }
    /// Whether these bytes begin as a saved plan does, ours or OpenTofu's.
    pub fn is_saved_plan(_bytes: &[u8]) -> bool { todo!() }
}

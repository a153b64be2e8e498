//! What the steps of one apply share.

use crate::changes::{Change, ChangeRef};
use crate::plan::Plan;
use crate::runtime::Runtime;
use crate::state::Ledger;

pub(super) struct Applying {
    pub runtime: Runtime,
    pub plan: Plan,
    pub ledger: Ledger,
}

impl Applying {
    pub fn change(&self, change: ChangeRef) -> &Change {
        &self.plan.0.changes[change]
    }
}

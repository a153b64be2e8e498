//! The counts that end a plan.

use crate::addr::ResourceMode;
use crate::apply::{Report, Status};
use crate::plan::{Action, Plan};
use crate::runtime::Activity;
use std::fmt;

/// How many objects a plan adds, changes, deletes, imports and forgets. A replacement counts twice.
///
/// `Display` gives, for example, "1 to add, 0 to change, 2 to destroy".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Objects to create.
    pub add: usize,
    /// Objects to update in place.
    pub change: usize,
    /// Objects to delete.
    pub destroy: usize,
    /// Existing objects to take into the state.
    pub import: usize,
    /// Objects to drop from the state and leave alive.
    pub forget: usize,
}

impl Plan {
    /// Counts its changes.
    pub fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        for change in self
            .changes()
            .iter()
            .filter(|change| change.addr.instance().mode() == ResourceMode::Managed)
        {
            summary.add += usize::from(change.action.creates());
            summary.change += usize::from(change.action == Action::Update);
            summary.destroy += usize::from(change.action.deletes() && !change.keeps_deposed());
            summary.import += usize::from(change.is_import());
            summary.forget +=
                usize::from(matches!(change.action, Action::Forget | Action::ForgetThenCreate));
        }
        summary
    }
}

impl Report {
    /// Counts what has succeeded, without what an earlier apply of the plan did.
    pub fn summary(&self) -> Summary {
        let mut summary = Summary { import: self.imported, ..Summary::default() };
        for (_, activity, _) in
            self.outcomes.statuses().filter(|(.., status)| **status == Status::Succeeded)
        {
            match activity {
                Activity::Create => summary.add += 1,
                Activity::Update => summary.change += 1,
                Activity::Delete => summary.destroy += 1,
                Activity::Forget => summary.forget += 1,
                _ => {}
            }
        }
        summary
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.import > 0 {
            write!(f, "{} to import, ", self.import)?;
        }
        write!(f, "{} to add, {} to change, {} to destroy", self.add, self.change, self.destroy)?;
        if self.forget > 0 {
            write!(f, ", {} to forget", self.forget)?;
        }
        Ok(())
    }
}

//! Plans, states and reports as text, JSON and HTML.
//!
//! Most of this is methods: [`Plan::write_text`], [`Plan::write_json`], [`Plan::explain`] and
//! [`Report::write_timeline`]. Text hides sensitive values and escapes control characters. JSON follows
//! OpenTofu's formats, which hold sensitive values in the clear.
//!
//! [`Plan::write_text`]: crate::Plan::write_text
//! [`Plan::write_json`]: crate::Plan::write_json
//! [`Plan::explain`]: crate::Plan::explain
//! [`Report::write_timeline`]: crate::Report::write_timeline

mod diff;
mod json;
mod sink;
mod snippet;
mod summary;
mod text;
mod timeline;

pub use json::outputs_json;
pub use snippet::Snippet;
pub use summary::Summary;
pub use text::{revealed_value_text, value_text};

use crate::plan::Change;
use crate::runtime::Schemas;
use crate::state::State;

/// A state with the schemas that are needed to show it.
pub struct StateView {
    pub(crate) state: State,
    pub(crate) schemas: Schemas,
}

impl std::fmt::Debug for StateView {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("StateView").finish_non_exhaustive()
    }
}

/// Whether text is coloured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// No escape sequences.
    #[default]
    Plain,
    /// ANSI colours, for a terminal.
    Color,
}

fn is_empty(state: &State) -> bool {
    state.objects().next().is_none() && state.outputs().next().is_none()
}

/// Changes in the order that plans list them in: by depth of module, and then by address.
fn listed<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<&'a Change> {
    let mut changes: Vec<&Change> = changes.collect();
    changes.sort_by_key(|change| change.addr.instance().module().steps().len());
    changes
}

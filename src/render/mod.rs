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

mod dependencies;
mod json;
mod relevance;
mod requirements;
mod sink;
mod snippet;
mod summary;
mod text;
mod timeline;
mod view;

pub use dependencies::dependencies_dot;
pub use json::{outputs_json, schemas_json};
pub use requirements::requirements_text;
pub use snippet::Snippet;
pub use summary::Summary;
pub use text::{revealed_value_text, type_text, value_text};
pub use view::StateView;

use crate::plan::Change;
use view::{is_empty, stored_value};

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

/// Changes in the order that plans list them in: by depth of module, and then by address.
fn listed<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<&'a Change> {
    let mut changes: Vec<&Change> = changes.collect();
    changes.sort_by_key(|change| change.addr.instance().module().steps().len());
    changes
}

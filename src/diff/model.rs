//! A diff as a list of attributes, and its text.

use crate::value::{Path, Value};
use std::fmt;

/// The attributes that differ between the two sides of a change, from
/// [`Change::diff`](crate::plan::Change::diff) or [`OutputChange::diff`](crate::plan::OutputChange::diff).
///
/// No form of it holds a sensitive or ephemeral value. `Display` gives a line for each attribute, with
/// control characters escaped. `Serialize` gives this form, which may gain fields and kinds:
///
/// ```json
/// {"version": 1, "attributes": [{
///   "path": "rule[0].port",
///   "steps": ["rule", 0, "port"],
///   "edit": "change",
///   "before": {"kind": "shown", "value": 80},
///   "after": {"kind": "unknown"},
///   "forces_replacement": false
/// }]}
/// ```
///
/// `edit` and `kind` are the variants of [`Edit`] and [`Side`] in snake case, and `value` is as
/// [`Value::to_redacted_json`] gives it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    pub(super) attributes: Vec<AttributeDiff>,
}

/// What happens at one place in an object or an output.
///
/// Collections and blocks are taken apart, so that each element that differs has an entry of its own.
/// A string is never taken apart, even if it holds JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AttributeDiff {
    pub(super) path: Path,
    pub(super) edit: Edit,
    pub(super) before: Side,
    pub(super) after: Side,
    pub(super) forces_replacement: bool,
}

/// What is done to an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Edit {
    /// Nothing. A diff lists such an attribute only if the provider says that it forces a replacement.
    Keep,
    /// It was absent.
    Add,
    /// It will be absent.
    Remove,
    /// It gets another value, or begins or ceases to be sensitive.
    Change,
}

/// An attribute before or after a change, as far as it may be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Side {
    /// There is none. An attribute of a schema also counts as absent if it is null or, as providers on the
    /// old SDK store it, an empty string.
    Absent,
    /// A string, a number, a bool or null.
    ///
    /// It is a tuple or an object only where there are no differing elements to list: it is empty, it is
    /// kept, or the other side is unknown or of another kind. Secrets in it are then sensitive nulls.
    Shown(Value),
    /// It is sensitive or ephemeral, on this side or the other.
    Sensitive,
    /// It is known only after the apply.
    Unknown,
    /// It is sent to the provider, if it is set, and never kept.
    WriteOnly,
}

impl Diff {
    /// In the order of the plan's text: attributes by name, and then blocks by name.
    pub fn attributes(&self) -> &[AttributeDiff] {
        &self.attributes
    }

    /// Whether it lists nothing, as for an object that is only moved, imported or forgotten.
    pub fn is_empty(&self) -> bool {
        self.attributes.is_empty()
    }
}

impl AttributeDiff {
    /// Where it is. The path ends at the first sensitive value on the way, so it holds no secret key.
    ///
    /// An element of a list or a set has its position after the change, or before if it is removed. So a
    /// removal and an addition may have the same path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What is done to it.
    pub fn edit(&self) -> Edit {
        self.edit
    }

    /// What it is.
    pub fn before(&self) -> &Side {
        &self.before
    }

    /// What it will be.
    pub fn after(&self) -> &Side {
        &self.after
    }

    /// Whether it, or something that it is part of, cannot be changed in place.
    pub fn forces_replacement(&self) -> bool {
        self.forces_replacement
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for attribute in &self.attributes {
            writeln!(f, "{attribute}")?;
        }
        Ok(())
    }
}

/// One line, such as `~ rule[0].port = 80 -> 443`.
impl fmt::Display for AttributeDiff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, edit, before, after, forces_replacement } = self;
        f.write_str(match edit {
            Edit::Keep => "  ",
            Edit::Add => "+ ",
            Edit::Remove => "- ",
            Edit::Change => "~ ",
        })?;
        // The path is empty if the whole object is hidden.
        if !path.steps().is_empty() {
            write!(f, "{path} = ")?;
        }
        match edit {
            Edit::Remove => write!(f, "{before}")?,
            Edit::Change if before != after => write!(f, "{before} -> {after}")?,
            _ => write!(f, "{after}")?,
        }
        if *forces_replacement {
            f.write_str(" # forces replacement")?;
        }
        Ok(())
    }
}

/// The value on one line, or the words that a plan's text has in its place.
impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("null"),
            Self::Shown(value) => write!(f, "{value}"),
            Self::Sensitive => f.write_str("(sensitive value)"),
            Self::Unknown => f.write_str("(known after apply)"),
            Self::WriteOnly => f.write_str("(write-only attribute)"),
        }
    }
}

//! Module instances, and the keys that tell instances apart.

use super::{Escaped, Name, is_visible};
use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::sync::Arc;

/// What tells one instance of a block from the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum InstanceKey {
    /// The only instance of a block with neither `count` nor `for_each`.
    #[default]
    None,
    /// A `count` index.
    Index(u64),
    /// A `for_each` key.
    Name(Arc<str>),
}

impl InstanceKey {
    pub(crate) fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::None => return Ok(()),
            Self::Index(index) => {
                f.write_char('[')?;
                f.write_str(itoa::Buffer::new().format(*index))?;
                return f.write_char(']');
            }
            Self::Name(name) => name,
        };
        f.write_str("[\"")?;
        for (at, c) in name.char_indices() {
            match c {
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                '"' | '\\' => write!(f, "\\{c}")?,
                '$' | '%' if name[at + 1..].starts_with('{') => write!(f, "{c}{c}")?,
                _ if !is_visible(c) => write!(f, "{}", Escaped(c))?,
                _ => f.write_char(c)?,
            }
        }
        f.write_str("\"]")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ModuleStep {
    pub call: Name,
    pub key: InstanceKey,
}

/// One instance of a module, such as `module.network["east"]`. The default is the root module.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct ModuleAddr(Option<Arc<[ModuleStep]>>);

impl ModuleAddr {
    pub(crate) const ROOT: Self = Self(None);
    /// How deeply modules may call modules, whatever the limits say.
    pub(crate) const MOST_DEPTH: usize = 128;

    /// Whether this is the root module, which prints as the empty string.
    pub fn is_root(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn steps(&self) -> &[ModuleStep] {
        self.0.as_deref().unwrap_or_default()
    }

    pub(crate) fn from_steps(steps: impl IntoIterator<Item = ModuleStep>) -> Self {
        let steps: Vec<ModuleStep> = steps.into_iter().collect();
        if steps.is_empty() { Self::ROOT } else { Self(Some(steps.into())) }
    }

    pub(crate) fn child(&self, call: Name, key: InstanceKey) -> Self {
        Self::from_steps(self.steps().iter().cloned().chain([ModuleStep { call, key }]))
    }

    /// The enclosing instance that is `depth` calls below the root.
    pub(crate) fn prefix(&self, depth: usize) -> Self {
        if depth >= self.steps().len() {
            self.clone()
        } else {
            Self::from_steps(self.steps()[..depth].iter().cloned())
        }
    }

    pub(crate) fn has_keys(&self) -> bool {
        self.steps().iter().any(|step| !step.key.is_none())
    }

    /// The path of module calls alone.
    pub(crate) fn without_keys(&self) -> Self {
        if !self.has_keys() {
            return self.clone();
        }
        let unkeyed =
            |step: &ModuleStep| ModuleStep { call: step.call.clone(), key: InstanceKey::None };
        Self::from_steps(self.steps().iter().map(unkeyed))
    }

    /// Writes the address and the dot that joins it to what it contains.
    pub(crate) fn write_prefix(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() { Ok(()) } else { write!(f, "{self}.") }
    }
}

impl Ord for ModuleAddr {
    fn cmp(&self, other: &Self) -> Ordering {
        let ours = self.steps();
        let theirs = other.steps();
        if std::ptr::eq(ours, theirs) { Ordering::Equal } else { ours.cmp(theirs) }
    }
}

impl PartialOrd for ModuleAddr {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for ModuleAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.steps().iter().enumerate() {
            write!(f, "{}module.{}{}", if index == 0 { "" } else { "." }, step.call, step.key)?;
        }
        Ok(())
    }
}

debug_as_display!(ModuleAddr);

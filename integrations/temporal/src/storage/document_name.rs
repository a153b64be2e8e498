//! What Temporal's history has in place of a document.

use crate::Name;
use serde::{Deserialize, Serialize};
use std::fmt;
use uuid::Uuid;

/// Written as `FLEET.STACK.KIND.UUID`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct DocumentName {
    pub fleet: Name,
    pub stack: Name,
    pub kind: Kind,
    id: Uuid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// From a client: a `Bundle` as it was submitted, or an `Answer`.
    Input,
    /// A `Bundle` with its modules and its lock file.
    Prepared,
    /// A `SavedPlan`.
    Plan,
    /// Text for a person: a diff, or errors.
    Report,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Input, Self::Prepared, Self::Plan, Self::Report];

    fn as_str(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Prepared => "prepared",
            Self::Plan => "plan",
            Self::Report => "report",
        }
    }
}

impl DocumentName {
    /// A name that was never used before. It is random, so a workflow must not make one.
    pub fn fresh(fleet: &Name, stack: &Name, kind: Kind) -> Self {
        Self { fleet: fleet.clone(), stack: stack.clone(), kind, id: Uuid::new_v4() }
    }

    fn parse(text: &str) -> Option<Self> {
        let parts: Vec<&str> = text.split('.').collect();
        let [fleet, stack, kind, id] = parts[..] else { return None };
        Some(Self {
            fleet: fleet.parse().ok()?,
            stack: stack.parse().ok()?,
            kind: Kind::ALL.into_iter().find(|known| known.as_str() == kind)?,
            id: id.parse().ok()?,
        })
    }
}

impl fmt::Display for DocumentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}.{}", self.fleet, self.stack, self.kind.as_str(), self.id)
    }
}

impl From<DocumentName> for String {
    fn from(name: DocumentName) -> Self {
        name.to_string()
    }
}

impl TryFrom<String> for DocumentName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("{text:?} is not a document's name"))
    }
}

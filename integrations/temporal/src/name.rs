//! The names of fleets and stacks.

use crate::Error;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

const LONGEST: usize = 80;

/// The name of a fleet or a stack: 1 to 80 ASCII letters, digits, hyphens and underscores.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    /// The name as it was given.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        // Names become parts of paths, queries and commands, where none of these needs quoting.
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        if is_plain && (1..=LONGEST).contains(&text.len()) && !text.starts_with('-') {
            return Ok(Self(text));
        }
        Err(Error::Invalid(format!(
            "{text:?} is not a valid name. Use 1 to {LONGEST} ASCII letters, digits, hyphens and \
             underscores, and do not start with a hyphen."
        )))
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

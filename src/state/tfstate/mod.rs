//! Version 4 of the tfstate format, which OpenTofu and opgraph take turns on.

mod checks;
mod json;
mod read;
mod read_object;
mod write;

pub(super) use json::push_string;
pub(super) use read::{parse, read_output};
pub(super) use read_object::ObjectReader;
pub(super) use write::{ObjectWriter, write_output};

use super::State;
use crate::diag::Diagnostic;

impl State {
    /// Reads the content of a state file. An empty file is an empty state.
    ///
    /// Fields that this crate does not know are kept, and written out again.
    pub fn from_tfstate(bytes: &[u8]) -> Result<Self, Diagnostic> {
        parse(bytes, "The state file")
    }

    /// The content of a state file, sensitive values included. Pending operations are not part of it.
    pub fn to_tfstate(&self) -> String {
        write::write_state(self)
    }
}

//! Version 4 of the tfstate format, which OpenTofu and opgraph take turns on.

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
use std::io::Write;
use std::sync::Arc;

impl State {
    /// Reads the content of a state file. An empty file is an empty state.
    ///
    /// Fields that this crate does not know are kept, and written out again.
    pub fn from_tfstate(bytes: &[u8]) -> Result<Self, Diagnostic> {
        parse(bytes, "The state file")
    }

    /// The content of a state file, sensitive values included. Pending operations are not part of it.
    pub fn to_tfstate(&self) -> String {
        let mut text = String::new();
        write::write_state(self, |piece| text.push_str(piece));
        text
    }

    /// The same, as a store takes it. A large state is measured first, and then written in place.
    pub(super) fn to_shared_tfstate(&self) -> Arc<[u8]> {
        if self.objects().len() < 50_000 {
            return self.to_tfstate().as_bytes().into();
        }
        let mut length = 0;
        write::write_state(self, |piece| length += piece.len());
        let mut bytes: Arc<[u8]> = std::iter::repeat_n(0, length).collect();
        let mut rest = Arc::make_mut(&mut bytes);
        write::write_state(self, |piece| _ = rest.write(piece.as_bytes()));
        bytes
    }
}

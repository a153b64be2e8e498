//! Version 4 of the tfstate format, which OpenTofu and opgraph take turns on.

mod checks;
mod json;
mod read;
mod read_object;
mod write;

pub(super) use read::{parse, read_output};
pub(super) use read_object::ObjectReader;
pub(super) use write::{ObjectWriter, write_output};

use super::State;
use crate::diag::{Code, Diagnostic};
use crate::json::{Escaping, Writer};

impl State {
    /// Reads the content of a state file. An empty file is an empty state.
    ///
    /// Fields that this crate does not know are kept, and written out again.
    pub fn from_tfstate(bytes: &[u8]) -> Result<Self, Diagnostic> {
        parse(bytes, "The state file")
    }

    /// The content of a state file, sensitive values included. Pending operations are not part of it.
    pub fn to_tfstate(&self) -> String {
        write::state_text(self)
    }

    /// The same text, in pieces.
    pub(crate) fn write_tfstate<E>(
        &self,
        mut take: impl FnMut(&str) -> Result<(), E>,
    ) -> Result<(), E> {
        Writer::in_pieces(&mut take, Escaping::Go, |json| write::write_state(self, json))?;
        take("\n")
    }

    /// A state with flatmap attributes can be looked at, but no run may take them for ordinary ones.
    pub(super) fn check_upgraded(&self) -> Result<(), Diagnostic> {
        let Some((addr, _)) =
            self.objects().find(|(_, object)| object.attachments.extra.is_flatmap())
        else {
            return Ok(());
        };
        Err(Code::Unsupported.error("The state is too old to be changed").with_detail(format!(
            "{addr} has its attributes in the flatmap form of Terraform 0.11. A refresh with OpenTofu \
             upgrades them."
        )))
    }
}

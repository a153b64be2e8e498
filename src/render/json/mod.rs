//! Plans, states, outputs and schemas in the JSON forms that OpenTofu prints.

mod checks;
mod configuration;
mod expressions;
mod mentions;
mod modules;
mod plan;
mod providers;
mod rounds;
mod schemas;
mod state;
mod values;

pub use schemas::schemas_json;

use super::StateView;
use crate::json::{Escaping, Writer};
use crate::plan::Plan;
use crate::state::State;
use std::io;

impl Plan {
    /// Writes the plan as one line in the format of `tofu show -json`.
    /// That format holds sensitive values in the clear, and says where they are.
    pub fn write_json(&self, out: &mut dyn io::Write) -> io::Result<()> {
        write_line(out, |json| plan::write(json, self))
    }
}

impl StateView {
    /// Writes the state as one line in the format of `tofu show -json`. That format holds
    /// sensitive values in the clear, and says where they are. An object that no schema fits has
    /// `values_omitted`, with the reason, in place of its values.
    pub fn write_json(&self, out: &mut dyn io::Write) -> io::Result<()> {
        write_line(out, |json| {
            json.object(|json| {
                state::write_members(json, &self.state, &self.schemas);
                checks::write(json, self.state.check_results());
            });
        })
    }
}

/// The state's outputs as `output -json` prints them, sensitive values included, with no final line feed.
pub fn outputs_json(state: &State) -> String {
    let mut text = String::new();
    Writer::new(&mut text, Escaping::Printable).indented().object(|json| {
        for (name, value) in state.outputs() {
            json.key(name).object(|json| state::write_output(json, state, name, value));
        }
    });
    text
}

fn write_line(out: &mut dyn io::Write, write: impl FnOnce(&mut Writer<'_>)) -> io::Result<()> {
    Writer::stream(out, Escaping::Printable, write)?;
    out.write_all(b"\n")
}

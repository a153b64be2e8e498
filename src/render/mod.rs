//! Plans, states and reports as text, JSON and HTML.
#![allow(unused_variables, missing_docs)]

use crate::addr::InstanceAddr;
use crate::apply::Report;
use crate::plan::Plan;
use crate::runtime::Schemas;
use crate::state::State;
use std::{fmt, io};

/// A state with the schemas that are needed to show it.
pub struct StateView {
    pub(crate) state: State,
    pub(crate) schemas: Schemas,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style { #[default] Plain, Color }

impl StateView {
    /// As `show` prints it, with the outputs.
    pub fn text(&self) -> String { todo!() }
    /// As `state show` prints it.
    pub fn instance_text(&self, address: &InstanceAddr) -> Option<String> { todo!() }
    pub fn write_json(&self, out: &mut dyn io::Write) -> io::Result<()> { todo!() }
}

impl Plan {
    /// Drift, changes, the summary line and output changes; not the warnings.
    pub fn write_text(&self, out: &mut dyn io::Write, style: Style) -> io::Result<()> { todo!() }
    pub fn write_json(&self, out: &mut dyn io::Write) -> io::Result<()> { todo!() }
    pub fn explain(&self, address: &InstanceAddr) -> Option<String> { todo!() }
    pub fn summary(&self) -> Summary { todo!() }
}

/// How many objects a plan adds, changes, deletes, imports and forgets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary { pub add: usize, pub change: usize, pub destroy: usize, pub import: usize, pub forget: usize }

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { todo!() }
}

impl Report {
    pub fn write_timeline(&self, out: &mut dyn io::Write) -> io::Result<()> { todo!() }
}

/// A value as `output` prints it, over several lines. What is marked sensitive is hidden unless `reveal`.
pub fn value_text(value: &crate::value::Value, reveal: bool) -> String { todo!() }

/// The state's outputs as `output -json` prints them, sensitive values included.
pub fn outputs_json(state: &State) -> String { todo!() }

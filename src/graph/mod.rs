//! The opcode graph that a plan is lowered to. It can be read, but not built, from outside.
//!
//! Operands are typed, so they cannot be miswired. This compiles:
//!
//! ```
//! use opgraph::graph::{Op, ResultRef, yields};
//! fn apply(_: ResultRef<yields::FinalPlan>) {}
//! fn wire(op: &Op) {
//!     if let Op::Apply { plan, .. } = op { apply(*plan) }
//! }
//! ```
//!
//! and this, which would apply a configuration that was never planned, does not:
//!
//! ```compile_fail,E0308
//! use opgraph::graph::{Op, ResultRef, yields};
//! fn apply(_: ResultRef<yields::FinalPlan>) {}
//! fn wire(op: &Op) {
//!     if let Op::ReadData { desired, .. } = op { apply(*desired) }
//! }
//! ```

mod builder;
pub(crate) mod file;
mod op;
#[cfg(test)]
pub(crate) mod parse;
mod rule;
mod step;
#[cfg(test)]
mod tests;
mod text;
mod value_addr;
mod verify;

pub use crate::changes::ChangeRef;
pub(crate) use builder::{Builder, Numbering, Vertex};
pub(crate) use op::OpId;
pub use op::{Op, ResultRef, yields};
pub use rule::Rule;
pub use step::{Graph, Step};
pub use value_addr::ValueAddr;
pub(crate) use value_addr::ValueName;
pub(crate) use verify::{Expectations, verify_against_config};

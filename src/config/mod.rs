//! Configurations: modules, resources and expressions, loaded from files or built in Rust.

mod ast;
mod model;
mod reference;
pub(crate) mod syntax;
mod tree;

pub(crate) use ast::*;
pub(crate) use model::*;
pub(crate) use reference::*;
pub use tree::Config;
pub(crate) use tree::{ModuleId, ModuleNode, Snapshot};

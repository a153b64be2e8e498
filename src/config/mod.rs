//! Configurations: modules, resources and expressions, loaded from files or built in Rust.

mod ast;
#[cfg(feature = "hcl")]
mod files;
mod model;
mod reference;
pub(crate) mod syntax;
mod tree;
mod variables;

pub(crate) use ast::*;
pub(crate) use model::*;
pub(crate) use reference::*;
pub use tree::Config;
pub(crate) use tree::{ModuleId, ModuleNode, Snapshot};
pub(crate) use variables::Input;
pub use variables::Variables;

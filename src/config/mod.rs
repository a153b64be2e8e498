//! Configurations: modules, resources and expressions, loaded from files or built in Rust.

mod assemble;

pub mod build;
mod decode;
mod early;
#[cfg(feature = "hcl")]
mod files;
#[cfg(feature = "hcl")]
pub(crate) mod installed;
mod links;
#[cfg(feature = "hcl")]
mod load;
mod model;
mod tree;
#[cfg(feature = "hcl")]
mod variable_files;
mod variables;

pub(crate) use crate::syntax::{
    self, Argument, Block, Body, Expr, ExprKind, For, LocalProvider, Mention, Reference, Route,
    Step, TypeExpr,
};
pub(crate) use early::Early;
#[cfg(feature = "hcl")]
pub use load::LoadOptions;
#[cfg(feature = "download")]
pub(crate) use load::Packages;
pub(crate) use model::*;
pub use tree::{Config, DeclaredVariable};
pub(crate) use tree::{ModuleId, ModuleNode, Snapshot};
pub(crate) use variables::Input;
pub use variables::Variables;

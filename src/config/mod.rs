//! Configurations: modules, resources and expressions, loaded from files or built in Rust.

mod assemble;

pub mod build;
pub(crate) mod constant;
mod decode;
#[cfg(feature = "hcl")]
mod files;
#[cfg(feature = "hcl")]
mod installed;
mod links;
#[cfg(feature = "hcl")]
mod load;
mod model;
mod tree;
mod variables;

pub(crate) use crate::syntax::{
    self, Argument, BinaryOp, Block, Body, Expr, ExprKind, For, LocalProvider, Mention, Reference,
    Route, Step, TypeExpr, UnaryOp,
};
#[cfg(feature = "hcl")]
pub use load::LoadOptions;
pub(crate) use model::*;
pub use tree::{Config, DeclaredVariable};
pub(crate) use tree::{ModuleId, ModuleNode, Snapshot};
pub(crate) use variables::Input;
pub use variables::Variables;

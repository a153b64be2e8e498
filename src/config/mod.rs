//! Configurations: modules, resources and expressions, loaded from files or built in Rust.

mod access;
mod assemble;

pub mod build;
mod confined;
mod declared;
mod decode;
mod early;
#[cfg(feature = "hcl")]
mod files;
#[cfg(feature = "hcl")]
pub(crate) mod installed;
mod links;
#[cfg(feature = "hcl")]
mod load;
#[cfg(feature = "hcl")]
mod load_options;
mod model;
mod tree;
#[cfg(feature = "hcl")]
mod variable_files;
mod variables;

pub use crate::files::Files;
pub(crate) use crate::syntax::{
    self, Argument, Block, Body, ComputedKey, Expr, ExprKind, For, LocalProvider, Mention,
    Reference, Route, Step, TypeExpr,
};
pub(crate) use access::{Access, InMemory};
pub use declared::DeclaredVariable;
pub(crate) use early::Early;
#[cfg(feature = "download")]
pub(crate) use load::Packages;
#[cfg(feature = "hcl")]
pub use load_options::LoadOptions;
pub(crate) use model::*;
pub use tree::Config;
pub(crate) use tree::{ModuleId, ModuleNode, Snapshot};
pub(crate) use variables::Input;
pub use variables::Variables;

//! Configurations written in Rust.
//!
//! The builder writes HCL and loads it like any file, so it can say whatever a file can, and errors quote
//! the line at fault. Rust strings, numbers and [`Value`](crate::value::Value)s are always literals; only
//! [`expr`] and [`template`] are read as code. Mistakes are collected and reported by [`Builder::build`].
//!
//! ```
//! use opgraph::config::Config;
//! use opgraph::config::build::{Resource, Variable, expr, template};
//!
//! let config = Config::builder()
//!     .variable(Variable::new("replicas").default(3))
//!     .resource(
//!         Resource::new("terraform_data", "web")
//!             .count(expr("var.replicas"))
//!             .set("input", template("web-${count.index}"))
//!             .create_before_destroy(),
//!     )
//!     .output("ids", expr("terraform_data.web[*].id"))
//!     .build()?;
//! # Ok::<(), opgraph::diag::Diagnostics>(())
//! ```

mod block;
mod expression;
mod literal;
mod shorthand;

pub use block::Block;
pub use expression::{Expr, expr, list, object, template};
pub use shorthand::{ModuleCall, Resource, Variable};

use super::{Config, Snapshot};
use crate::diag::{Diagnostics, Source};
use crate::limits::Limits;

/// One module under construction: the root, or the module of a [`ModuleCall`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    text: String,
    children: Vec<(String, Builder)>,
    errors: Diagnostics,
}

impl Config {
    /// Starts a module written in Rust. See [`build`](crate::config::build).
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Builder {
    /// Adds any top-level block, such as `provider`, `terraform`, `moved`, `import` or `check`.
    pub fn block(mut self, block: Block) -> Self {
        block.write(0, &mut self.text, &mut self.errors);
        self
    }

    /// Adds an input variable.
    pub fn variable(self, variable: Variable) -> Self {
        self.block(variable.into_block())
    }

    /// Adds a local value.
    pub fn local(self, name: &str, value: impl Into<Expr>) -> Self {
        self.block(Block::new("locals").set(name, value))
    }

    /// Adds a resource, a data source or an ephemeral resource.
    pub fn resource(self, resource: Resource) -> Self {
        self.block(resource.0)
    }

    /// Adds a call of another module.
    pub fn module(mut self, call: ModuleCall) -> Self {
        self.children.extend(call.built);
        self.block(call.block)
    }

    /// Adds an output.
    pub fn output(self, name: &str, value: impl Into<Expr>) -> Self {
        self.block(Block::new("output").label(name).set("value", value))
    }

    /// Adds an output whose value is hidden in plans and logs.
    pub fn sensitive_output(self, name: &str, value: impl Into<Expr>) -> Self {
        self.block(Block::new("output").label(name).set("value", value).set("sensitive", true))
    }

    /// Checks the configuration, with this as its root module. Touches no files.
    pub fn build(self) -> Result<Config, Diagnostics> {
        Config::from_snapshot(self.into_snapshot()?, &Limits::default())
    }

    /// The same for a configuration that calls modules on disk, whose paths are relative to `dir`.
    /// Configuration files in `dir` itself are not read.
    #[cfg(feature = "hcl")]
    pub fn build_in(
        self,
        dir: impl AsRef<std::path::Path>,
        options: &super::LoadOptions,
    ) -> Result<Config, Diagnostics> {
        options.load(dir.as_ref(), self.into_snapshot()?)
    }

    fn into_snapshot(self) -> Result<Snapshot, Diagnostics> {
        let mut snapshot = Snapshot::default();
        let mut errors = Diagnostics::new();
        let mut pending = vec![(None::<String>, self)];
        while let Some((key, module)) = pending.pop() {
            let (folder, file, prefix) = match &key {
                None => (Snapshot::ROOT.to_owned(), "built.tf".to_owned(), String::new()),
                Some(key) => {
                    (Snapshot::built_folder(key), format!("{key}/built.tf"), format!("{key}."))
                }
            };
            snapshot.files.insert(folder.clone(), vec![Source::new(file, module.text)]);
            snapshot.dirs.insert(key.unwrap_or_default(), folder);
            errors.extend(module.errors);
            pending.extend(
                module
                    .children
                    .into_iter()
                    .map(|(name, child)| (Some(format!("{prefix}{name}")), child)),
            );
        }
        errors.or_ok(snapshot)
    }
}

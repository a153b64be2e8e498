//! The most common blocks, with methods for their meta-arguments.

use super::literal::{self, Types};
use super::{Block, Builder, Expr, expr, list};

fn references<'a>(addresses: impl IntoIterator<Item = &'a str>) -> Expr {
    list(addresses.into_iter().map(expr))
}

fn condition(kind: &str, condition: &str, error_message: impl Into<Expr>) -> Block {
    Block::new(kind).set("condition", expr(condition)).set("error_message", error_message)
}

/// A `resource`, `data` or `ephemeral` block.
#[derive(Clone, Debug)]
#[must_use]
pub struct Resource(pub(super) Block);

impl Resource {
    /// A managed resource.
    pub fn new(type_name: &str, name: &str) -> Self {
        Self(Block::new("resource").label(type_name).label(name))
    }

    /// A data source.
    pub fn data(type_name: &str, name: &str) -> Self {
        Self(Block::new("data").label(type_name).label(name))
    }

    /// An ephemeral resource.
    pub fn ephemeral(type_name: &str, name: &str) -> Self {
        Self(Block::new("ephemeral").label(type_name).label(name))
    }

    /// Sets an argument, replacing any earlier setting of it.
    pub fn set(self, name: &str, value: impl Into<Expr>) -> Self {
        Self(self.0.set(name, value))
    }

    /// Adds a nested block, such as one of the provider's, a `dynamic` block or a `provisioner`.
    pub fn block(self, block: Block) -> Self {
        Self(self.0.block(block))
    }

    /// Makes this many instances.
    pub fn count(self, count: impl Into<Expr>) -> Self {
        self.set("count", count)
    }

    /// Makes an instance for each element of a map or a set of strings.
    pub fn for_each(self, collection: impl Into<Expr>) -> Self {
        self.set("for_each", collection)
    }

    /// Makes the one instance only if this is true.
    pub fn enabled(self, enabled: impl Into<Expr>) -> Self {
        self.lifecycle("enabled", enabled)
    }

    /// Picks the provider configuration, such as `aws.east`.
    pub fn provider(self, provider: &str) -> Self {
        self.set("provider", expr(provider))
    }

    /// Waits for these resources or module calls, besides what the arguments refer to.
    pub fn depends_on<'a>(self, addresses: impl IntoIterator<Item = &'a str>) -> Self {
        self.set("depends_on", references(addresses))
    }

    /// Creates a replacement before deleting the object that it replaces.
    pub fn create_before_destroy(self) -> Self {
        self.lifecycle("create_before_destroy", true)
    }

    /// Refuses any plan that would delete an instance.
    pub fn prevent_destroy(self) -> Self {
        self.lifecycle("prevent_destroy", true)
    }

    /// Plans no update for changes to these attributes, such as `tags["Owner"]`.
    pub fn ignore_changes<'a>(self, attributes: impl IntoIterator<Item = &'a str>) -> Self {
        self.lifecycle("ignore_changes", references(attributes))
    }

    /// Replaces the instances when one of these resources or attributes changes.
    pub fn replace_triggered_by<'a>(self, addresses: impl IntoIterator<Item = &'a str>) -> Self {
        self.lifecycle("replace_triggered_by", references(addresses))
    }

    /// Sets any argument of the `lifecycle` block, as in `lifecycle("ignore_changes", expr("all"))`.
    pub fn lifecycle(self, name: &str, value: impl Into<Expr>) -> Self {
        Self(self.0.in_lifecycle(|lifecycle| lifecycle.set(name, value)))
    }

    /// Adds an expression that must be true before an instance is planned or changed.
    pub fn precondition(self, code: &str, error_message: impl Into<Expr>) -> Self {
        Self(self.0.in_lifecycle(|lifecycle| {
            lifecycle.block(condition("precondition", code, error_message))
        }))
    }

    /// Adds an expression that must be true afterwards. It may refer to `self`.
    pub fn postcondition(self, code: &str, error_message: impl Into<Expr>) -> Self {
        Self(self.0.in_lifecycle(|lifecycle| {
            lifecycle.block(condition("postcondition", code, error_message))
        }))
    }
}

/// A `variable` block.
#[derive(Clone, Debug)]
#[must_use]
pub struct Variable {
    block: Block,
    default: Option<Expr>,
}

impl Variable {
    /// A required variable of any type.
    pub fn new(name: &str) -> Self {
        Self { block: Block::new("variable").label(name), default: None }
    }

    /// Declares its type, such as `list(string)`.
    pub fn ty(self, constraint: &str) -> Self {
        self.set("type", expr(constraint))
    }

    /// Makes it optional. If no type is declared and the default is a [`Value`](crate::value::Value) with a
    /// list, set, map or typed null in it, the variable gets that value's type.
    pub fn default(self, value: impl Into<Expr>) -> Self {
        Self { default: Some(value.into()), ..self }
    }

    /// Hides its value, and what is computed from that, in output.
    pub fn sensitive(self) -> Self {
        self.set("sensitive", true)
    }

    /// Adds an expression that must be true of its value.
    pub fn validation(self, code: &str, error_message: impl Into<Expr>) -> Self {
        Self { block: self.block.block(condition("validation", code, error_message)), ..self }
    }

    /// Sets any other argument, such as `description`, `nullable` or `ephemeral`.
    pub fn set(self, name: &str, value: impl Into<Expr>) -> Self {
        Self { block: self.block.set(name, value), ..self }
    }

    /// A default may not call functions, so only the declared type can keep its type.
    pub(super) fn into_block(self) -> Block {
        let Self { mut block, default: Some(default) } = self else { return self.block };
        let Some(value) = default.as_literal() else { return block.set("default", default) };
        let plain = literal::text(value, Types::Dropped);
        if !block.has("type") && plain != literal::text(value, Types::Kept) {
            block = block.set("type", expr(&literal::constraint(&value.ty())));
        }
        block.set("default", Expr::code(plain.map_err(Into::into)))
    }
}

/// A `module` block.
#[derive(Clone, Debug)]
#[must_use]
pub struct ModuleCall {
    pub(super) block: Block,
    pub(super) built: Option<(String, Builder)>,
}

impl ModuleCall {
    /// A call of a module that is built in Rust too. Its `path.module` is the root module's.
    pub fn new(name: &str, module: Builder) -> Self {
        Self { built: Some((name.into(), module)), ..Self::from_source(name, &format!("./{name}")) }
    }

    /// A call of a module on disk, such as `./network`. The configuration must be built with `build_in`.
    pub fn from_source(name: &str, source: &str) -> Self {
        Self { block: Block::new("module").label(name).set("source", source), built: None }
    }

    /// Sets one of the module's variables, or a meta-argument such as `providers` or `version`.
    pub fn set(self, name: &str, value: impl Into<Expr>) -> Self {
        Self { block: self.block.set(name, value), ..self }
    }

    /// Makes this many instances.
    pub fn count(self, count: impl Into<Expr>) -> Self {
        self.set("count", count)
    }

    /// Makes an instance for each element of a map or a set of strings.
    pub fn for_each(self, collection: impl Into<Expr>) -> Self {
        self.set("for_each", collection)
    }

    /// Makes the one instance only if this is true.
    pub fn enabled(self, enabled: impl Into<Expr>) -> Self {
        Self {
            block: self.block.in_lifecycle(|lifecycle| lifecycle.set("enabled", enabled)),
            ..self
        }
    }

    /// Makes everything in the module wait for these resources or module calls.
    pub fn depends_on<'a>(self, addresses: impl IntoIterator<Item = &'a str>) -> Self {
        self.set("depends_on", references(addresses))
    }
}

//! One module's declarations, checked for shape but not evaluated.

use super::{Argument, Body, Expr, LocalProvider, Mention, TypeExpr};
use crate::addr::{BlockAddr, Name, ProviderSource, ResourceName, Target};
use crate::collections::OrderedMap;
use crate::diag::Span;
use crate::schema::Ignored;

#[derive(Debug, Default)]
pub(crate) struct Module {
    pub variables: OrderedMap<Name, Variable>,
    pub locals: OrderedMap<Name, Expr>,
    pub outputs: OrderedMap<Name, Output>,
    /// Of every mode, the data sources of `check` blocks included.
    pub resources: OrderedMap<ResourceName, Resource>,
    pub calls: OrderedMap<Name, ModuleCall>,
    pub providers: OrderedMap<LocalProvider, ProviderBlock>,
    /// By local name; has an entry for every local name that the module uses, declared or implied.
    pub required_providers: OrderedMap<Name, RequiredProvider>,
    /// By local name.
    pub provider_metas: OrderedMap<Name, Body>,
    pub checks: OrderedMap<Name, Check>,
    pub moved: Vec<Moved>,
    pub removed: Vec<Removed>,
    pub imports: Vec<Import>,
    pub backend: Option<Backend>,
    /// As they were written: that of the ordinary files, and then those of override files.
    pub encryption: Vec<Body>,
}

#[derive(Debug)]
pub(crate) struct Variable {
    /// `None` if no type is written.
    pub constraint: Option<TypeExpr>,
    /// Has no references or calls.
    pub default: Option<Expr>,
    pub description: Option<String>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub nullable: bool,
    /// As written. With `false`, it may not be used while loading.
    pub is_const: Option<bool>,
    pub deprecated: Option<String>,
    pub validations: Vec<Condition>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Condition {
    pub condition: Expr,
    pub error_message: Expr,
}

#[derive(Debug)]
pub(crate) struct Output {
    /// Includes the conversion to its `type`.
    pub value: Expr,
    pub description: Option<String>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub deprecated: Option<String>,
    pub depends_on: Vec<Mention>,
    pub preconditions: Vec<Condition>,
    pub span: Span,
}

/// How many instances a block has.
#[derive(Debug, Default)]
pub(crate) enum Repetition {
    #[default]
    Once,
    Count(Box<Expr>),
    ForEach(Box<Expr>),
    Enabled(Box<Expr>),
}

/// A provider configuration, with the key that picks an instance if it has `for_each`.
#[derive(Debug)]
pub(crate) struct ProviderChoice {
    pub provider: LocalProvider,
    pub key: Option<Box<Expr>>,
}

#[derive(Debug)]
pub(crate) struct Resource {
    /// Without the meta-arguments. Its span is the block's header.
    pub body: Body,
    pub repetition: Repetition,
    /// As written, or as the type's name implies.
    pub provider: ProviderChoice,
    pub depends_on: Vec<Mention>,
    /// `None` if the block has no lifecycle settings or provisioners, as most have not.
    pub lifecycle: Option<Box<Lifecycle>>,
    /// The `check` block that holds this data source.
    pub check: Option<Name>,
}

#[derive(Debug, Default)]
pub(crate) struct Lifecycle {
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    /// A `prevent_destroy` that has to be evaluated in its module. It refers to no `count`, `each` or `self`.
    pub prevent_destroy_if: Option<Expr>,
    /// Written `destroy = false`: forget the object instead of deleting it.
    pub forget: bool,
    pub ignore_changes: Ignored,
    pub replace_triggered_by: Vec<Trigger>,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
    pub provisioners: Vec<Provisioner>,
    /// Never evaluated, but what it refers to comes first.
    pub connection: Option<Body>,
}

impl Lifecycle {
    pub fn may_prevent_destroy(&self) -> bool {
        self.prevent_destroy || self.prevent_destroy_if.is_some()
    }

    pub fn has_conditions(&self) -> bool {
        !self.preconditions.is_empty() || !self.postconditions.is_empty()
    }
}

impl Resource {
    pub fn lifecycle(&self) -> &Lifecycle {
        static PLAIN: Lifecycle = Lifecycle {
            create_before_destroy: false,
            prevent_destroy: false,
            prevent_destroy_if: None,
            forget: false,
            ignore_changes: Ignored::Nothing,
            replace_triggered_by: Vec::new(),
            preconditions: Vec::new(),
            postconditions: Vec::new(),
            provisioners: Vec::new(),
            connection: None,
        };
        self.lifecycle.as_deref().unwrap_or(&PLAIN)
    }
}

/// One entry of `replace_triggered_by`.
#[derive(Debug)]
pub(crate) struct Trigger {
    pub resource: ResourceName,
    /// Attribute and index steps only. Indexes refer to nothing but `count.index` and `each`.
    pub steps: Vec<super::Step>,
    pub span: Span,
}

/// A `local-exec` provisioner; other kinds are refused while loading.
#[derive(Debug)]
pub(crate) struct Provisioner {
    /// Without `when` and `on_failure`. At destroy it refers only to `self`, `count.index`, `each.key`,
    /// `path` and `terraform`.
    pub body: Body,
    /// Never evaluated, but at create what it refers to comes first.
    pub connection: Option<Body>,
    pub at_destroy: bool,
    pub continue_on_failure: bool,
}

#[derive(Debug)]
pub(crate) struct ModuleCall {
    /// As written: the text of the expression, if it is computed.
    pub source: String,
    pub version: Option<String>,
    pub source_expr: Expr,
    #[cfg_attr(not(feature = "hcl"), allow(dead_code, reason = "only the folder loader needs it"))]
    pub version_expr: Option<Expr>,
    /// The child declares each of them, and none that it requires is missing.
    pub arguments: Vec<Argument>,
    pub repetition: Repetition,
    /// The child's name for each, and the caller's. The child need not use that name, and any block
    /// that it has for it is empty.
    pub providers: Vec<(LocalProvider, ProviderChoice)>,
    pub depends_on: Vec<Mention>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct ProviderBlock {
    /// Without `alias`, `version` and `for_each`.
    pub body: Body,
    /// `Once` or `ForEach`.
    pub repetition: Repetition,
}

#[derive(Debug)]
pub(crate) struct RequiredProvider {
    pub source: ProviderSource,
    /// From `required_providers` and from `provider` blocks.
    pub constraints: Vec<String>,
    pub configuration_aliases: Vec<Name>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Check {
    pub asserts: Vec<Condition>,
    pub span: Span,
}

/// Both ends are relative to the module, and both are resources or both modules.
#[derive(Debug)]
pub(crate) struct Moved {
    pub from: Target,
    pub to: Target,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Removed {
    /// Relative to the module, and without keys.
    pub from: Target,
    pub destroy: bool,
    pub provisioners: Vec<Provisioner>,
    pub span: Span,
}

/// How an import names the existing object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ImportBy {
    Id,
    /// An object of the attributes in the resource type's identity schema.
    Identity,
}

#[derive(Debug)]
pub(crate) struct Import {
    /// The block that `to` names, relative to the module.
    pub block: BlockAddr,
    /// The key, if any, after each module call in `to`, and last the resource's own.
    pub keys: Vec<Option<Expr>>,
    /// The `id` or the `identity`, as `by` says.
    pub id: Expr,
    pub by: ImportBy,
    /// `Once` or `ForEach`.
    pub repetition: Repetition,
    pub provider: Option<LocalProvider>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Backend {
    pub kind: Name,
    pub body: Body,
}

//! What a name in an expression refers to.
#![allow(unused_variables)]

use super::{Body, Expr, LocalProvider, Step};
use crate::addr::{InstanceKey, Name, ResourceName};
use crate::diag::{Diagnostic, Diagnostics, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reference {
    Variable(Name),
    Local(Name),
    /// `key` is set if a literal index follows; that step is not consumed.
    Resource {
        name: ResourceName,
        key: InstanceKey,
    },
    /// `output` says which attribute the next steps go on to take, if any; those steps are not consumed.
    Module {
        call: Name,
        output: Option<(Route, Name)>,
    },
    CountIndex,
    EachKey,
    EachValue,
    SelfObject,
    PathModule,
    PathRoot,
    PathCwd,
    Workspace,
    Applying,
    /// A call of a provider's function. Only `references` gives this.
    ProviderFunction(LocalProvider),
}

/// What stands between a module call and the attribute taken from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// `module.m.out`
    Direct,
    /// `module.m[0].out`
    LiteralKey,
    /// `module.m[each.key].out`
    ComputedKey,
    /// `module.m[*].out`
    Splat,
}

impl Reference {
    /// The reference that a name and its first steps make, and how many steps that took.
    pub fn parse(root: &Name, steps: &[Step], span: &Span) -> Result<(Self, usize), Diagnostic> {
        todo!()
    }
}

/// One reference, where it is written.
#[derive(Clone, Debug)]
pub(crate) struct Mention {
    pub reference: Reference,
    /// For a resource, the attribute that is taken from its instance, after any index or splat.
    pub attribute: Option<Name>,
    /// For a resource, whether an index or splat follows it.
    pub indexed: bool,
    pub span: Span,
}

impl Expr {
    /// Adds every reference, also in arms that are not taken. Names bound by `for` are not references.
    pub fn references(&self, found: &mut Vec<Mention>, errors: &mut Diagnostics) {
        todo!()
    }
}

impl Body {
    /// The same for a whole body. The iterators of `dynamic` blocks are not references.
    pub fn references(&self, found: &mut Vec<Mention>, errors: &mut Diagnostics) {
        todo!()
    }
}

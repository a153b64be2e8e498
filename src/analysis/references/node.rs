//! One declaration of a configuration, and what it needs.

use crate::addr::InstanceKey;
use crate::analysis::catalog::{BlockId, Catalog};
use crate::analysis::providers::ProviderId;
use crate::config::{ComputedKey, ModuleId};
use crate::diag::Span;
use crate::ids::{Id, IdVec, id_type};

id_type! {
    /// A declaration, whatever its instances.
    pub(crate) struct NodeId;
}

/// For each node, whether it is a member.
pub(crate) type NodeSet = IdVec<NodeId, bool>;

/// The numbers are positions among a module's blocks of that kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Declaration {
    Variable(usize),
    Local(usize),
    Output(usize),
    Resource(BlockId),
    /// A module call's `count`, `for_each` and `depends_on`, which all inside it waits for.
    CallStart(usize),
    /// A module call as a whole, which waits for all inside it.
    CallEnd(usize),
    Check(usize),
    Provider(ProviderId),
}

impl Declaration {
    /// Those of a module but for its providers, in the order of their nodes.
    pub(super) fn all_in(catalog: &Catalog, id: ModuleId) -> impl Iterator<Item = Self> {
        let module = catalog.module(id);
        let resource = move |position| Self::Resource(catalog.block_at(id, position));
        (0..module.variables.len())
            .map(Self::Variable)
            .chain((0..module.locals.len()).map(Self::Local))
            .chain((0..module.outputs.len()).map(Self::Output))
            .chain((0..module.resources.len()).map(resource))
            .chain((0..module.calls.len()).map(Self::CallStart))
            .chain((0..module.calls.len()).map(Self::CallEnd))
            .chain((0..module.checks.len()).map(Self::Check))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NeedKind {
    /// An expression reads it.
    Value,
    DependsOn,
    /// It is the module call around the node.
    Enclosing,
    /// It is inside the call whose end the node is, and is not an output.
    Member,
    /// It is the resource's provider.
    Provider,
    /// An expression calls one of its functions.
    Function,
    /// Only a plan reads it: an `import` block of the resource does, or its `prevent_destroy`.
    Planning,
}

pub(crate) struct Need {
    pub node: NodeId,
    pub kind: NeedKind,
    /// Whether the need is for a value or an open lease, and not only for an order.
    pub is_evaluated: bool,
    /// The one instance that a literal index names.
    pub key: InstanceKey,
    /// What a pipelined plan evaluates, to wait for just the instances that are read.
    pub computed_key: Option<Box<ComputedKey>>,
    /// The one output that a reference to a whole call goes on to take.
    pub narrower: Option<NodeId>,
    pub(super) span: Option<Span>,
}

impl Need {
    pub(super) fn on(node: NodeId, kind: NeedKind) -> Self {
        let is_evaluated =
            matches!(kind, NeedKind::Value | NeedKind::Enclosing | NeedKind::Function);
        let key = InstanceKey::None;
        Self { node, kind, is_evaluated, key, computed_key: None, narrower: None, span: None }
    }
}

pub(crate) struct Node {
    pub module: ModuleId,
    pub declaration: Declaration,
    pub needs: Box<[Need]>,
}

impl Node {
    pub fn block(&self) -> Option<BlockId> {
        match self.declaration {
            Declaration::Resource(block) => Some(block),
            _ => None,
        }
    }
}

/// Finds a declaration's node by arithmetic. Nodes are numbered module by module, and providers last.
pub(super) struct NodeIndex {
    modules: IdVec<ModuleId, FirstNodes>,
    blocks: IdVec<BlockId, NodeId>,
    first_provider: usize,
}

/// Where a module's nodes of each kind begin.
struct FirstNodes {
    variables: usize,
    locals: usize,
    outputs: usize,
    call_starts: usize,
    call_ends: usize,
    checks: usize,
}

impl NodeIndex {
    pub fn new(catalog: &Catalog) -> Self {
        let mut next = 0;
        let mut take = |count: usize| {
            next += count;
            next - count
        };
        let mut modules = IdVec::default();
        let mut blocks = IdVec::default();
        for node in catalog.config.modules() {
            let module = &node.module;
            let variables = take(module.variables.len());
            let locals = take(module.locals.len());
            let outputs = take(module.outputs.len());
            for _ in &module.resources {
                blocks.push(NodeId::new(take(1)));
            }
            let call_starts = take(module.calls.len());
            let call_ends = take(module.calls.len());
            let checks = take(module.checks.len());
            modules.push(FirstNodes { variables, locals, outputs, call_starts, call_ends, checks });
        }
        Self { modules, blocks, first_provider: next }
    }

    /// The module matters only for a declaration that is given by its position.
    pub fn find(&self, module: ModuleId, declaration: Declaration) -> NodeId {
        let first = &self.modules[module];
        NodeId::new(match declaration {
            Declaration::Variable(position) => first.variables + position,
            Declaration::Local(position) => first.locals + position,
            Declaration::Output(position) => first.outputs + position,
            Declaration::Resource(block) => return self.blocks[block],
            Declaration::CallStart(position) => first.call_starts + position,
            Declaration::CallEnd(position) => first.call_ends + position,
            Declaration::Check(position) => first.checks + position,
            Declaration::Provider(provider) => self.first_provider + provider.index(),
        })
    }
}

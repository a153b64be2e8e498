//! What refers to what in a configuration: one node for each declaration, whatever its instances.

mod cycles;
mod finder;

use crate::addr::{InstanceAddr, InstanceKey, Name, ResourceMode, Set};
use crate::config::ModuleId;
use crate::diag::{Diagnostics, Span};
use crate::runtime::{BlockId, Catalog, ProviderId};
use finder::Finder;

/// A position in [`References::nodes`].
pub(super) type NodeIndex = usize;

/// A declaration. The numbers are positions within its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Why {
    Value,
    DependsOn,
    /// The module call around the node.
    Enclosing,
    /// Something inside the call, other than an output.
    Member,
    Provider,
    Function,
    /// A value that an `import` block of the resource uses while planning.
    Import,
}

pub(super) struct Need {
    pub node: NodeIndex,
    pub why: Why,
    /// The one instance that a literal index names.
    pub key: InstanceKey,
    /// The one output that a reference to a whole call goes on to take.
    pub narrower: Option<u32>,
    pub span: Option<Span>,
}

impl Need {
    fn on(node: NodeIndex, why: Why) -> Self {
        Self { node, why, key: InstanceKey::None, narrower: None, span: None }
    }
}

pub(super) struct Node {
    pub module: ModuleId,
    pub kind: Kind,
    pub needs: Box<[Need]>,
}

pub(super) struct References {
    pub nodes: Vec<Node>,
    /// Each node comes after all that it needs.
    pub order: Vec<NodeIndex>,
    index: Index,
}

/// Where each module's nodes of each kind start.
struct Index {
    modules: Vec<[NodeIndex; 8]>,
    providers: NodeIndex,
}

impl Index {
    fn new(catalog: &Catalog) -> Self {
        let mut next = 0;
        let modules = catalog.config.modules().iter().map(|node| {
            let (m, calls) = (&node.module, node.module.calls.len());
            [
                m.variables.len(),
                m.locals.len(),
                m.outputs.len(),
                m.resources.len(),
                calls,
                calls,
                m.checks.len(),
                0,
            ]
            .map(|count| {
                next += count;
                next - count
            })
        });
        Self { modules: modules.collect(), providers: next }
    }

    fn of(&self, catalog: &Catalog, module: ModuleId, kind: Kind) -> NodeIndex {
        let starts = &self.modules[module.0];
        match kind {
            Kind::Variable(index) => starts[0] + index,
            Kind::Local(index) => starts[1] + index,
            Kind::Output(index) => starts[2] + index,
            Kind::Resource(block) => starts[3] + catalog.block(block).index,
            Kind::CallStart(index) => starts[4] + index,
            Kind::CallEnd(index) => starts[5] + index,
            Kind::Check(index) => starts[6] + index,
            Kind::Provider(provider) => self.providers + provider.0,
        }
    }
}

fn kinds(catalog: &Catalog, id: ModuleId) -> impl Iterator<Item = Kind> {
    let module = catalog.module(id);
    (0..module.variables.len())
        .map(Kind::Variable)
        .chain((0..module.locals.len()).map(Kind::Local))
        .chain((0..module.outputs.len()).map(Kind::Output))
        .chain(
            (0..module.resources.len())
                .map(move |index| Kind::Resource(catalog.block_id(id, index))),
        )
        .chain((0..module.calls.len()).map(Kind::CallStart))
        .chain((0..module.calls.len()).map(Kind::CallEnd))
        .chain((0..module.checks.len()).map(Kind::Check))
}

impl References {
    /// Also gives the warnings.
    pub fn new(catalog: &Catalog) -> Result<(Self, Diagnostics), Diagnostics> {
        let index = Index::new(catalog);
        let declared = (0..index.modules.len())
            .map(ModuleId)
            .flat_map(|id| kinds(catalog, id).map(move |kind| (id, kind)));
        let providers = catalog
            .providers
            .values()
            .enumerate()
            .map(|(id, config)| (config.module, Kind::Provider(ProviderId(id))));
        let mut finder = Finder::new(catalog, &index);
        let mut nodes: Vec<Node> =
            declared.chain(providers).map(|(module, kind)| finder.node(module, kind)).collect();
        finder.add_imports(&mut nodes);

        let mut found = finder.found;
        let order = cycles::sort(&mut nodes, catalog).map_err(|cycles| found.extend(cycles));
        match order {
            Ok(order) if !found.has_errors() => Ok((Self { nodes, order, index }, found)),
            _ => Err(found),
        }
    }

    pub fn find(&self, catalog: &Catalog, module: ModuleId, kind: Kind) -> NodeIndex {
        self.index.of(catalog, module, kind)
    }

    pub fn of_block(&self, catalog: &Catalog, block: BlockId) -> NodeIndex {
        self.find(catalog, catalog.block(block).module, Kind::Resource(block))
    }

    pub fn of_provider(&self, provider: ProviderId) -> NodeIndex {
        self.index.providers + provider.0
    }

    pub fn block(&self, node: NodeIndex) -> Option<BlockId> {
        if let Kind::Resource(block) = self.nodes[node].kind { Some(block) } else { None }
    }

    /// Whether the need is for a value or an open lease, and not only for an order.
    pub fn is_evaluated(&self, catalog: &Catalog, need: &Need) -> bool {
        match need.why {
            Why::Value | Why::Enclosing | Why::Function => true,
            Why::DependsOn => self
                .block(need.node)
                .is_some_and(|block| catalog.block(block).kind.mode == ResourceMode::Ephemeral),
            Why::Member | Why::Provider | Why::Import => false,
        }
    }

    /// What a node needs, directly or not, from outside its module and the modules that that calls.
    pub fn needs_outside(&self, catalog: &Catalog, node: NodeIndex) -> Vec<&Need> {
        let path = |node: NodeIndex| catalog.config.module(self.nodes[node].module).path.steps();
        let (mut outside, mut unvisited, mut seen) = (Vec::new(), vec![node], Set::default());
        while let Some(inner) = unvisited.pop() {
            for need in self.nodes[inner]
                .needs
                .iter()
                .filter(|need| need.why != Why::Import && seen.insert((need.node, &need.key)))
            {
                if path(need.node).starts_with(path(node)) {
                    unvisited.push(need.node)
                } else {
                    outside.push(need)
                }
            }
        }
        outside
    }

    /// Marks what the marked nodes need, directly or not, by the needs that `follows` accepts.
    pub fn spread(&self, marked: &mut [bool], follows: impl Fn(NodeIndex, &Need) -> bool) {
        for &node in self.order.iter().rev() {
            if marked[node] {
                self.nodes[node]
                    .needs
                    .iter()
                    .filter(|need| follows(node, need))
                    .for_each(|need| marked[need.node] = true);
            }
        }
    }

    /// For each node, whether it needs, directly or not, one that is a source.
    pub fn downstream_of(&self, is_source: impl Fn(NodeIndex) -> bool) -> Vec<bool> {
        let mut reached = vec![false; self.nodes.len()];
        for &node in &self.order {
            reached[node] = self.nodes[node]
                .needs
                .iter()
                .any(|need| reached[need.node] || is_source(need.node));
        }
        reached
    }
}

/// The root outputs that refer, directly or not, to the block of any of these instances.
pub(crate) fn outputs_resting_on<'a>(
    catalog: &Catalog,
    instances: impl Iterator<Item = &'a InstanceAddr>,
) -> Vec<Name> {
    let Ok((references, _)) = References::new(catalog) else { return Vec::new() };
    let blocks: Set<BlockId> =
        instances.filter_map(|addr| catalog.find_block(addr.resource())).collect();
    let resting = references
        .downstream_of(|node| references.block(node).is_some_and(|block| blocks.contains(&block)));
    let outputs = catalog.config.root().outputs.keys().enumerate();
    outputs
        .filter(|(index, _)| {
            resting[references.find(catalog, ModuleId::ROOT, Kind::Output(*index))]
        })
        .map(|(_, name)| name.clone())
        .collect()
}

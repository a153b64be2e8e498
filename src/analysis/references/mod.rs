//! What refers to what in a configuration: one node for each declaration, whatever its instances.

mod cycles;
mod finder;
mod lookup;
mod node;

pub(crate) use lookup::reaches_output;
pub(crate) use node::{Declaration, Need, NeedKind, NodeId, NodeSet};

use super::catalog::{BlockId, Catalog};
use super::providers::ProviderId;
use crate::addr::InstanceKey;
use crate::collections::{Map, Set};
use crate::config::ModuleId;
use crate::diag::Diagnostics;
use crate::ids::IdVec;
use node::{Node, NodeIndex};

pub(crate) struct References {
    pub nodes: IdVec<NodeId, Node>,
    /// Each node comes after all that it needs.
    pub order: Vec<NodeId>,
    /// The provider blocks that nothing uses, which are never evaluated.
    pub unused_providers: Set<ProviderId>,
    /// Whether any expression names each block, apart from `self`.
    pub is_read: IdVec<BlockId, bool>,
    /// The instances of its own block that a block's provisioners name.
    siblings: Map<BlockId, Vec<InstanceKey>>,
    index: NodeIndex,
}

impl References {
    /// Adds its errors and warnings to `found`. A cycle gives `None`.
    pub(super) fn new(catalog: &Catalog, found: &mut Diagnostics) -> Option<Self> {
        let index = NodeIndex::new(catalog);
        let finder::Found { mut nodes, unused_providers, siblings } =
            finder::find(catalog, &index, found);
        let mut is_read = IdVec::filled(false, catalog.blocks.len());
        let needs = nodes.values().iter().flat_map(|node| &node.needs);
        let read = needs
            .filter(|need| need.is_evaluated || need.kind == NeedKind::Planning)
            .filter_map(|need| nodes[need.node].block());
        for block in read.chain(siblings.keys().copied()) {
            is_read[block] = true;
        }
        match cycles::sort(&mut nodes, catalog) {
            Ok(order) => Some(Self { nodes, order, unused_providers, is_read, siblings, index }),
            Err(cycles) => {
                found.extend(cycles);
                None
            }
        }
    }

    pub fn find(&self, module: ModuleId, declaration: Declaration) -> NodeId {
        self.index.find(module, declaration)
    }

    pub fn of_block(&self, block: BlockId) -> NodeId {
        self.find(ModuleId::ROOT, Declaration::Resource(block))
    }

    pub fn of_provider(&self, provider: ProviderId) -> NodeId {
        self.find(ModuleId::ROOT, Declaration::Provider(provider))
    }

    pub fn of_root_output(&self, position: usize) -> NodeId {
        self.find(ModuleId::ROOT, Declaration::Output(position))
    }

    pub fn block(&self, node: NodeId) -> Option<BlockId> {
        self.nodes[node].block()
    }

    /// Its address, for people.
    pub fn name(&self, catalog: &Catalog, node: NodeId) -> String {
        cycles::name(&self.nodes[node], catalog)
    }

    pub fn named_siblings(&self, block: BlockId) -> &[InstanceKey] {
        self.siblings.get(&block).map_or(&[], Vec::as_slice)
    }

    /// The nodes that `is_member` accepts.
    pub fn set_of(&self, is_member: impl Fn(NodeId) -> bool) -> NodeSet {
        self.nodes.ids().map(is_member).collect()
    }

    /// Adds what the members need, directly or not, by the needs that `follows` accepts.
    pub fn add_upstream(&self, set: &mut NodeSet, follows: impl Fn(NodeId, &Need) -> bool) {
        for &node in self.order.iter().rev() {
            if !set[node] {
                continue;
            }
            for need in self.nodes[node].needs.iter().filter(|need| follows(node, need)) {
                set[need.node] = true;
            }
        }
    }

    /// The nodes that need, directly or not, a block that `is_source` accepts.
    pub fn downstream_of(&self, is_source: impl Fn(BlockId) -> bool) -> NodeSet {
        let mut reached = self.set_of(|_| false);
        for &node in &self.order {
            reached[node] = self.nodes[node]
                .needs
                .iter()
                .any(|need| reached[need.node] || self.block(need.node).is_some_and(&is_source));
        }
        reached
    }

    /// What a node needs, directly or not, from outside its module and the modules which that calls.
    pub fn needs_outside(&self, catalog: &Catalog, node: NodeId) -> Vec<&Need> {
        let path = |node: NodeId| catalog.config.module(self.nodes[node].module).path.steps();
        let mut outside = Vec::new();
        let mut unvisited = vec![node];
        let mut seen = Set::default();
        while let Some(inner) = unvisited.pop() {
            for need in &self.nodes[inner].needs {
                if need.kind == NeedKind::Planning || !seen.insert((need.node, &need.key)) {
                    continue;
                }
                if path(need.node).starts_with(path(node)) {
                    unvisited.push(need.node);
                } else {
                    outside.push(need);
                }
            }
        }
        outside
    }
}

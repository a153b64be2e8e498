//! Putting declarations in order, or saying why they have none.

use super::node::{Declaration, Node, NodeId};
use crate::analysis::catalog::Catalog;
use crate::collections::Set;
use crate::diag::{Code, Diagnostic, Diagnostics, Span};
use crate::digraph::Digraph;
use crate::ids::IdVec;

const MOST_CYCLES_SHOWN: usize = 20;
const LONGEST_PATH_SHOWN: usize = 50;

type Nodes = IdVec<NodeId, Node>;

fn edges(nodes: &Nodes) -> impl Iterator<Item = (NodeId, NodeId)> {
    nodes.iter().flat_map(|(id, node)| node.needs.iter().map(move |need| (id, need.node)))
}

pub(super) fn sort(nodes: &mut Nodes, catalog: &Catalog) -> Result<Vec<NodeId>, Diagnostics> {
    let graph = Digraph::new(nodes.len(), edges(nodes));
    if let Ok(order) = graph.post_order(nodes.ids()) {
        return Ok(order);
    }
    // Where only waiting for a whole call closes a cycle, the output that is named is enough.
    let components = graph.components();
    for id in nodes.ids() {
        for need in &mut nodes[id].needs {
            if components[need.node] == components[id] {
                need.node = need.narrower.take().unwrap_or(need.node);
            }
        }
    }
    let graph = Digraph::new(nodes.len(), edges(nodes));
    graph.post_order(nodes.ids()).map_err(|_| describe_all(&graph, nodes, catalog))
}

/// One cycle from each component that has any.
fn describe_all(graph: &Digraph<NodeId>, nodes: &Nodes, catalog: &Catalog) -> Diagnostics {
    let components = graph.components();
    let inner_edges =
        edges(nodes).filter(|(node, needed)| components[*node] == components[*needed]);
    let inside = Digraph::new(nodes.len(), inner_edges);
    let mut reported = Set::default();
    let mut errors = Diagnostics::new();
    for start in nodes.ids().filter(|node| !inside.edges(*node).is_empty()) {
        if errors.len() < MOST_CYCLES_SHOWN
            && reported.insert(components[start])
            && let Err(cycle) = inside.post_order(std::iter::once(start))
        {
            errors.push(describe(&cycle, nodes, catalog));
        }
    }
    errors
}

fn describe(cycle: &[NodeId], nodes: &Nodes, catalog: &Catalog) -> Diagnostic {
    let links = || cycle.iter().copied().zip(cycle.iter().copied().cycle().skip(1));
    let span_of = |(from, to): (NodeId, NodeId)| -> Option<&Span> {
        let needs = nodes[from].needs.iter().filter(|need| need.node == to);
        needs.filter_map(|need| need.span.as_ref()).next()
    };
    let mut detail = String::from("Nothing here can come first:");
    for link in links().take(LONGEST_PATH_SHOWN) {
        let from = name(&nodes[link.0], catalog);
        let to = name(&nodes[link.1], catalog);
        detail += &match span_of(link) {
            Some(span) => {
                let text = span.text().lines().next().unwrap_or_default();
                format!("\n  {from} refers to {to} ({span}: {text})")
            }
            None => format!("\n  {from} waits for {to}"),
        };
    }
    if cycle.len() > LONGEST_PATH_SHOWN {
        detail += &format!("\n  and {} more", cycle.len() - LONGEST_PATH_SHOWN);
    }
    let error = Code::Cycle.error("Cycle of references").with_detail(detail);
    match links().find_map(span_of) {
        Some(span) => error.at(span),
        None => error,
    }
}

pub(super) fn name(node: &Node, catalog: &Catalog) -> String {
    let module = catalog.module(node.module);
    let local = match node.declaration {
        Declaration::Variable(at) => format!("var.{}", module.variables.keys()[at]),
        Declaration::Local(at) => format!("local.{}", module.locals.keys()[at]),
        Declaration::Output(at) => format!("output.{}", module.outputs.keys()[at]),
        Declaration::CallStart(at) => format!("module.{} (its start)", module.calls.keys()[at]),
        Declaration::CallEnd(at) => format!("module.{}", module.calls.keys()[at]),
        Declaration::Check(at) => format!("check.{}", module.checks.keys()[at]),
        Declaration::Resource(block) => return catalog.blocks[block].addr.to_string(),
        Declaration::Provider(provider) => return catalog.provider(provider).addr.to_string(),
    };
    let path = &catalog.config.module(node.module).path;
    if path.is_root() { local } else { format!("{path}.{local}") }
}

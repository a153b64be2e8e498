//! Putting declarations in order, or saying why they have none.

use super::{Kind, Node, NodeIndex};
use crate::addr::Set;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::graph::digraph::Digraph;
use crate::runtime::Catalog;

const LONGEST_PATH_SHOWN: usize = 50;

fn digraph(nodes: &[Node], keep: impl Fn(NodeIndex, NodeIndex) -> bool) -> Digraph {
    Digraph::new(nodes.len(), || {
        let edges = nodes
            .iter()
            .enumerate()
            .flat_map(|(index, node)| node.needs.iter().map(move |need| (index, need.node)));
        edges.filter(|(node, needed)| keep(*node, *needed))
    })
}

pub(super) fn sort(nodes: &mut [Node], catalog: &Catalog) -> Result<Vec<NodeIndex>, Diagnostics> {
    let graph = digraph(nodes, |_, _| true);
    if let Ok(order) = graph.post_order(0..nodes.len()) {
        return Ok(order);
    }
    // Where only waiting for a whole call closes a cycle, the output that is named is enough.
    let components = graph.components();
    for (index, node) in nodes.iter_mut().enumerate() {
        for need in node.needs.iter_mut().filter(|need| components[need.node] == components[index])
        {
            need.node = need.narrower.take().map_or(need.node, |output| output as usize);
        }
    }
    let graph = digraph(nodes, |_, _| true);
    graph.post_order(0..nodes.len()).map_err(|_| {
        let components = graph.components();
        let inside = digraph(nodes, |node, needed| components[node] == components[needed]);
        let mut reported = Set::default();
        let starts = (0..nodes.len()).filter(|node| {
            inside.targets(*node).next().is_some() && reported.insert(components[*node])
        });
        let cycles =
            starts.take(20).filter_map(|start| inside.post_order(std::iter::once(start)).err());
        cycles.map(|cycle| describe(&cycle, nodes, catalog)).collect()
    })
}

fn describe(cycle: &[NodeIndex], nodes: &[Node], catalog: &Catalog) -> Diagnostic {
    let links = cycle.iter().zip(cycle.iter().cycle().skip(1)).map(|(from, to)| {
        let span = nodes[*from]
            .needs
            .iter()
            .filter(|need| need.node == *to)
            .find_map(|need| need.span.as_ref());
        (&nodes[*from], &nodes[*to], span)
    });
    let mut lines: Vec<String> = links
        .clone()
        .take(LONGEST_PATH_SHOWN)
        .map(|(from, to, span)| {
            let (from, to) = (name(from, catalog), name(to, catalog));
            match span {
                Some(span) => format!(
                    "  {from} refers to {to} ({span}: {})",
                    span.text().lines().next().unwrap_or_default()
                ),
                None => format!("  {from} waits for {to}"),
            }
        })
        .collect();
    if cycle.len() > LONGEST_PATH_SHOWN {
        lines.push(format!("  and {} more", cycle.len() - LONGEST_PATH_SHOWN));
    }
    let error = Code::Cycle
        .error("Cycle of references")
        .with_detail(format!("Nothing here can come first:\n{}", lines.join("\n")));
    links.filter_map(|(.., span)| span).take(1).fold(error, Diagnostic::at)
}

fn name(node: &Node, catalog: &Catalog) -> String {
    let (module, path) = (catalog.module(node.module), &catalog.config.module(node.module).path);
    let local = match node.kind {
        Kind::Variable(index) => format!("var.{}", module.variables.keys()[index]),
        Kind::Local(index) => format!("local.{}", module.locals.keys()[index]),
        Kind::Output(index) => format!("output.{}", module.outputs.keys()[index]),
        Kind::CallStart(index) => format!("module.{} (its start)", module.calls.keys()[index]),
        Kind::CallEnd(index) => format!("module.{}", module.calls.keys()[index]),
        Kind::Check(index) => format!("check.{}", module.checks.keys()[index]),
        Kind::Resource(block) => return catalog.block(block).addr.to_string(),
        Kind::Provider(provider) => return catalog.provider(provider).0.to_string(),
    };
    if path.is_root() { local } else { format!("{path}.{local}") }
}

//! What a configuration's resources depend on, in Graphviz's language.

use crate::addr::Target;
use crate::collections::{Map, Set};
use std::cmp::Reverse;

/// Draws what [`Engine::dependencies`](crate::Engine::dependencies) gives: a node for each block, and an
/// edge to each block that it depends on, unless other edges imply that.
pub fn dependencies_dot(blocks: &[(Target, Vec<Target>)]) -> String {
    let lists: Map<&Target, &[Target]> =
        blocks.iter().map(|(block, dependencies)| (block, &dependencies[..])).collect();
    let mut dot = String::from("digraph {\n  rankdir = \"RL\";\n  node [shape = box];\n");
    for (block, _) in blocks {
        dot += &format!("  {};\n", quoted(block));
    }
    for (block, dependencies) in blocks {
        let implied = implied(dependencies, &lists);
        for dependency in dependencies.iter().filter(|dependency| !implied.contains(dependency)) {
            dot += &format!("  {} -> {};\n", quoted(block), quoted(dependency));
        }
    }
    dot + "}\n"
}

/// The blocks that these depend on in their turn.
fn implied<'a>(dependencies: &[Target], lists: &Map<&Target, &'a [Target]>) -> Set<&'a Target> {
    let mut longest_first = Vec::new();
    for dependency in dependencies {
        longest_first.push((dependency, lists.get(dependency).copied().unwrap_or_default()));
    }
    longest_first.sort_by_key(|(_, list)| Reverse(list.len()));
    let mut implied = Set::default();
    for (dependency, list) in longest_first {
        // Its list is part of one that has been added. Reading it again would make a chain cubic.
        if !implied.contains(dependency) {
            implied.extend(list);
        }
    }
    implied
}

fn quoted(block: &Target) -> String {
    format!("\"{}\"", block.to_string().replace('\\', "\\\\").replace('"', "\\\""))
}

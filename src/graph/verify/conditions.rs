//! A graph against the configuration's conditions: a whole, normal plan checks every one of them.

use super::fault::invalid;
use super::writers::{Occurrence, Writers};
use crate::addr::ResourceMode;
use crate::analysis::{Analysis, Declaration};
use crate::changes::InstanceTree;
use crate::collections::Map;
use crate::diag::Diagnostic;
use crate::graph::op::Op;
use crate::graph::step::Graph;

pub(super) fn check(
    graph: &Graph,
    analysis: &Analysis,
    tree: &InstanceTree<'_>,
    writers: &Writers<'_>,
) -> Result<(), Diagnostic> {
    let Analysis { catalog, references, .. } = analysis;
    let has_conditions = references.set_of(|id| {
        let module = catalog.module(references.nodes[id].module);
        match references.nodes[id].declaration {
            Declaration::Variable(at) => !module.variables[at].validations.is_empty(),
            Declaration::Output(at) => !module.outputs[at].preconditions.is_empty(),
            Declaration::Check(_) => true,
            Declaration::Resource(block) => {
                catalog.resource(block).lifecycle().has_conditions()
                    && catalog.mode(block) != ResourceMode::Ephemeral
            }
            _ => false,
        }
    });
    let mut checks: Map<Occurrence, usize> = Map::default();
    for step in graph.steps() {
        let Some(site) = writers.sites[step.id()].filter(|site| has_conditions[site.node]) else {
            continue;
        };
        // For a resource, an `Evaluate` is only that of its `for_each`.
        if references.block(site.node).is_none() || !matches!(step.op(), Op::Evaluate { .. }) {
            *checks.entry(site).or_default() += 1;
        }
    }
    for (id, node) in references.nodes.iter().filter(|(id, _)| has_conditions[*id]) {
        for &instance in tree.instances_of(node.module) {
            let resource =
                node.block().map(|it| tree[instance].resources[catalog.blocks[it].position]);
            let expected = resource.map_or(1, |found| found.map_or(0, |(_, keys)| keys.len()));
            if checks.get(&Occurrence { node: id, instance }).copied().unwrap_or(0) < expected {
                let name = references.name(catalog, id);
                return Err(invalid(format!("It lacks a step to check the conditions of {name}.")));
            }
        }
    }
    Ok(())
}

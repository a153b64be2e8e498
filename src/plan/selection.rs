//! Which declarations a plan evaluates, and which objects it looks at: targets, exclusions and pruning.

use super::dependencies::{Facts, union};
use super::references::{Kind, References, Why};
use super::stored::Group;
use super::{Mode, PlanOptions};
use crate::addr::{
    BlockAddr, InstanceAddr, Map, ModuleAddr, ResourceAddr, ResourceMode, Set, Target,
};
use crate::config::ModuleId;
use crate::runtime::{BlockId, Catalog};
use crate::state::State;

pub(super) struct Selection {
    /// By node: whether it is evaluated.
    pub included: Vec<bool>,
    /// By node: whether its failure fails the plan. A destroy or a refresh depends only on its providers.
    pub essential: Vec<bool>,
    /// The instances that a partial destroy deletes.
    doomed: Option<Set<InstanceAddr>>,
}

pub(super) struct Survey<'a> {
    pub catalog: &'a Catalog,
    pub references: &'a References,
    pub facts: &'a Facts,
    pub groups: &'a [Group],
    pub options: &'a PlanOptions,
    pub stored: &'a State,
}

impl PlanOptions {
    pub(super) fn is_partial(&self) -> bool {
        !self.targets.is_empty() || !self.excludes.is_empty()
    }

    /// Whether the targets and exclusions themselves take in an instance.
    pub(super) fn selects(&self, addr: &InstanceAddr) -> bool {
        let contains = |target: &Target| target.contains(addr);
        (self.targets.is_empty() || self.targets.iter().any(contains))
            && !self.excludes.iter().any(contains)
    }
}

impl Selection {
    pub fn new(survey: &Survey<'_>) -> Self {
        let Survey { catalog, references, groups, options, .. } = *survey;
        let is_destroy = options.mode == Mode::Destroy;
        let mut selection = Self {
            included: if is_destroy {
                vec![false; references.nodes.len()]
            } else {
                survey.wanted_nodes()
            },
            essential: vec![options.mode == Mode::Normal; references.nodes.len()],
            doomed: (is_destroy && options.is_partial()).then(|| survey.doomed()),
        };
        let active = groups.iter().filter(|group| {
            group
                .objects
                .iter()
                .any(|(addr, _)| selection.wants(survey, group.block, addr.instance()))
        });
        let providers: Vec<usize> = active
            .filter_map(|group| group.provider)
            .map(|provider| references.of_provider(provider))
            .collect();
        for node in providers {
            (selection.included[node], selection.essential[node]) = (true, true);
        }

        // When nothing is made, a managed resource's value comes from the state, whatever its block refers to.
        let stored: Set<BlockId> = groups
            .iter()
            .filter(|_| options.mode != Mode::Normal)
            .filter_map(|group| group.block)
            .collect();
        references.spread(&mut selection.essential, |node, need| {
            match references
                .block(node)
                .filter(|block| catalog.block(*block).kind.mode == ResourceMode::Managed)
            {
                Some(block) => {
                    need.why == Why::Enclosing
                        || (need.why == Why::Provider && stored.contains(&block))
                }
                None => need.why == Why::Provider || references.is_evaluated(catalog, need),
            }
        });
        if is_destroy {
            selection.included = survey.unstored_outputs();
            references.spread(&mut selection.included, |_, need| {
                need.why != Why::Function && references.is_evaluated(catalog, need)
            });
            selection
                .included
                .iter_mut()
                .zip(&selection.essential)
                .for_each(|(included, essential)| *included |= essential);
        } else {
            references.spread(&mut selection.included, |_, _| true)
        }
        selection
    }

    /// Whether the plan may change, or in a refresh read, an instance of this block.
    pub fn wants(&self, survey: &Survey<'_>, block: Option<BlockId>, addr: &InstanceAddr) -> bool {
        let Survey { catalog, references, options, .. } = *survey;
        if !options.is_partial() {
            return true;
        }
        match (&self.doomed, block) {
            (Some(doomed), _) if addr.mode() == ResourceMode::Managed => doomed.contains(addr),
            (_, None) => options.selects(addr),
            (_, Some(block)) => {
                let is_named =
                    options.targets.iter().any(|target| target.touches(&catalog.block(block).addr));
                let is_dependency = !options.targets.is_empty() && !is_named;
                self.included[references.of_block(catalog, block)]
                    && (is_dependency || options.selects(addr))
            }
        }
    }
}

/// The instances of a block that lie in one module instance.
type Reach = (BlockAddr, ModuleAddr);

impl Survey<'_> {
    /// A destroy's refresh also finds the outputs that the state lacks, as far as the objects alone tell them.
    fn unstored_outputs(&self) -> Vec<bool> {
        let mut wanted = vec![false; self.references.nodes.len()];
        let refreshes_all =
            !self.options.skip_refresh && !self.options.is_partial() && !self.groups.is_empty();
        for (index, name) in self.catalog.config.root().outputs.keys().enumerate() {
            let node = self.references.find(self.catalog, ModuleId::ROOT, Kind::Output(index));
            wanted[node] = refreshes_all && self.stored.output(name).is_none();
        }
        wanted
    }

    fn wanted_nodes(&self) -> Vec<bool> {
        let Self { catalog, references, options, .. } = *self;
        let nodes = &references.nodes;
        if !options.is_partial() {
            return nodes.iter().map(|node| !matches!(node.kind, Kind::Provider(_))).collect();
        }
        let touched = |targets: &[Target], node: usize, counts: fn(&Target) -> bool| {
            references.block(node).is_some_and(|block| {
                targets
                    .iter()
                    .any(|target| counts(target) && target.touches(&catalog.block(block).addr))
            })
        };
        let after_excluded =
            references.downstream_of(|node| touched(&options.excludes, node, |_| true));
        let is_root = |node: usize| {
            if options.targets.is_empty() {
                let is_whole =
                    |target: &Target| !target.module.has_keys() && target.last_key().is_none();
                references.block(node).is_some()
                    && !after_excluded[node]
                    && !touched(&options.excludes, node, is_whole)
            } else {
                touched(&options.targets, node, |_| true)
            }
        };
        let mut wanted: Vec<bool> = (0..nodes.len()).map(is_root).collect();
        references.spread(&mut wanted, |_, _| true);

        // A root output is planned if it rests on some resources, and all of those are.
        let on_resources = references.downstream_of(|node| references.block(node).is_some());
        let on_unwanted =
            references.downstream_of(|node| references.block(node).is_some() && !wanted[node]);
        for index in 0..catalog.config.root().outputs.len() {
            let node = references.find(catalog, ModuleId::ROOT, Kind::Output(index));
            wanted[node] = on_resources[node] && !on_unwanted[node];
        }
        wanted
    }

    /// The targets and all that depends on them; or everything but the exclusions and what those depend on.
    fn doomed(&self) -> Set<InstanceAddr> {
        let is_targeted = !self.options.targets.is_empty();
        let objects: Vec<(&InstanceAddr, Vec<Reach>, Vec<Reach>)> = self
            .groups
            .iter()
            .flat_map(|group| {
                group.objects.iter().map(move |(addr, object)| {
                    let configured = group
                        .block
                        .filter(|_| !self.options.skip_refresh)
                        .map(|block| &self.facts.of(block).dependencies);
                    let dependencies =
                        union(&object.dependencies, configured.unwrap_or(&object.dependencies));
                    let module = addr.instance().module();
                    let uses = dependencies.iter().map(|block| {
                        (block.clone(), module.prefix(self.facts.shared_depth(module, block)))
                    });
                    let is = reaches_of(addr.instance().resource());
                    if is_targeted {
                        (addr.instance(), uses.collect(), is)
                    } else {
                        (addr.instance(), is, uses.collect())
                    }
                })
            })
            .collect();

        // Each object is drawn in through any of its first list, and then draws in others through its second.
        let mut drawn_by: Map<&Reach, Vec<usize>> = Map::default();
        for (index, (_, hooks, _)) in objects.iter().enumerate() {
            hooks.iter().for_each(|hook| drawn_by.entry(hook).or_default().push(index));
        }
        let mut is_drawn: Vec<bool> =
            objects.iter().map(|(addr, ..)| self.options.selects(addr) == is_targeted).collect();
        let mut frontier: Vec<usize> =
            (0..objects.len()).filter(|index| is_drawn[*index]).collect();
        while let Some(index) = frontier.pop() {
            let drawn =
                objects[index].2.iter().filter_map(|reach| drawn_by.remove(reach)).flatten();
            frontier.extend(drawn.filter(|other| !std::mem::replace(&mut is_drawn[*other], true)));
        }
        objects
            .iter()
            .zip(is_drawn)
            .filter(|(_, is_drawn)| *is_drawn == is_targeted)
            .map(|((addr, ..), _)| (*addr).clone())
            .collect()
    }
}

fn reaches_of(resource: &ResourceAddr) -> Vec<Reach> {
    let (block, module) = (resource.block(), resource.module());
    (0..=module.steps().len()).map(|depth| (block.clone(), module.prefix(depth))).collect()
}

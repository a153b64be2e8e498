//! Going through the expressions of each declaration, to find what it needs.

use super::lookup::Site;
use super::node::{Declaration, Need, NeedKind, Node, NodeId, NodeIndex};
use crate::addr::InstanceKey;
use crate::analysis::catalog::{BlockId, Catalog, ImportSite};
use crate::analysis::providers::ProviderId;
use crate::collections::{Map, Set};
use crate::config::{Condition, Expr, Mention, ModuleId, Reference, Repetition, Step};
use crate::diag::{Code, Diagnostics};
use crate::ids::IdVec;

pub(super) struct Found {
    pub nodes: IdVec<NodeId, Node>,
    pub unused_providers: Set<ProviderId>,
    pub siblings: Map<BlockId, Vec<InstanceKey>>,
}

/// Adds its errors and warnings to `diagnostics`.
pub(super) fn find(catalog: &Catalog, index: &NodeIndex, diagnostics: &mut Diagnostics) -> Found {
    let mut finder = Finder {
        catalog,
        index,
        mentions: Vec::new(),
        needs: Vec::new(),
        siblings: Map::default(),
        found: Diagnostics::new(),
    };
    let mut nodes: IdVec<NodeId, Node> = IdVec::default();
    for module in (0..catalog.config.modules().len()).map(ModuleId) {
        for declaration in Declaration::all_in(catalog, module) {
            nodes.push(finder.node(module, declaration));
        }
    }
    for site in catalog.imports() {
        finder.add_import(site, &mut nodes);
    }
    diagnostics.extend(std::mem::take(&mut finder.found));

    let mut faults = Vec::new();
    for (id, provider) in catalog.providers.all.iter() {
        let node = nodes.push(finder.node(provider.module, Declaration::Provider(id)));
        faults.push((id, node, std::mem::take(&mut finder.found)));
    }
    // As in OpenTofu, a mistake in a provider block that nothing uses stops nothing.
    let needs = nodes.values().iter().flat_map(|node| &node.needs);
    let called: Set<NodeId> =
        needs.filter(|need| need.kind == NeedKind::Function).map(|need| need.node).collect();
    let mut unused_providers = Set::default();
    for (id, node, found) in faults {
        if catalog.provider(id).serves_resources || called.contains(&node) {
            diagnostics.extend(found);
        } else {
            unused_providers.insert(id);
        }
    }
    Found { nodes, unused_providers, siblings: finder.siblings }
}

struct Finder<'a> {
    catalog: &'a Catalog,
    index: &'a NodeIndex,
    /// Gathered, and not yet turned into needs.
    mentions: Vec<Mention>,
    /// Of the node at hand.
    needs: Vec<Need>,
    siblings: Map<BlockId, Vec<InstanceKey>>,
    found: Diagnostics,
}

impl<'a> Finder<'a> {
    fn site(&self, module: ModuleId, declaration: Declaration) -> Site<'a> {
        Site { catalog: self.catalog, index: self.index, module, declaration }
    }

    fn node(&mut self, id: ModuleId, declaration: Declaration) -> Node {
        let site = self.site(id, declaration);
        let module = self.catalog.module(id);
        if let Some((parent, call)) = self.catalog.config.module(id).parent {
            let start = self.index.find(parent, Declaration::CallStart(call));
            self.needs.push(Need::on(start, NeedKind::Enclosing));
        }
        match declaration {
            Declaration::Variable(position) => self.variable(id, position),
            Declaration::Local(position) => self.expr(&module.locals[position]),
            Declaration::Output(position) => {
                let output = &module.outputs[position];
                self.depends_on(site, &output.depends_on);
                self.expr(&output.value);
                self.conditions(&output.preconditions);
            }
            Declaration::Resource(block) => self.resource(site, block),
            Declaration::CallStart(position) => {
                let call = &module.calls[position];
                self.depends_on(site, &call.depends_on);
                self.repetition(&call.repetition);
                for key in call.providers.iter().filter_map(|(_, choice)| choice.key.as_ref()) {
                    self.expr(key);
                }
            }
            Declaration::CallEnd(position) => self.members(site, position),
            Declaration::Check(position) => self.conditions(&module.checks[position].asserts),
            Declaration::Provider(provider) => {
                if let Some(block) = self.catalog.provider(provider).block(&self.catalog.config) {
                    self.repetition(&block.repetition);
                    block.body.references(&mut self.mentions, &mut self.found);
                }
            }
        }
        // Only these have a step for each instance, in which the keys mean what they do in the text.
        if !matches!(
            declaration,
            Declaration::Resource(_) | Declaration::Local(_) | Declaration::Output(_)
        ) {
            self.drop_computed_keys(0);
        }
        self.resolve(site, NeedKind::Value);
        Node { module: id, declaration, needs: self.needs.drain(..).collect() }
    }

    fn variable(&mut self, module: ModuleId, position: usize) {
        let variables = &self.catalog.module(module).variables;
        let name = &variables.keys()[position];
        let variable = &variables[position];
        if let Some((parent, call)) = self.catalog.config.module(module).parent {
            let arguments = &self.catalog.module(parent).calls[call].arguments;
            if let Some(argument) = arguments.iter().find(|argument| argument.name == *name) {
                if let Some(message) = &variable.deprecated {
                    let warning =
                        Code::Deprecated.warning(format!("Variable {name:?} is deprecated"));
                    self.found.push(warning.with_detail(message).at(&argument.name_span));
                }
                self.expr(&argument.expr);
                self.resolve(self.site(parent, Declaration::CallStart(call)), NeedKind::Value);
            }
        }
        self.conditions(&variable.validations);
        let itself = Reference::Variable(name.clone());
        self.mentions.retain(|mention| mention.reference != itself);
    }

    fn resource(&mut self, site: Site<'_>, block: BlockId) {
        let resource = self.catalog.resource(block);
        let lifecycle = resource.lifecycle();
        let provider = self.catalog.blocks[block].binding.provider;
        self.needs.push(site.need(Declaration::Provider(provider), NeedKind::Provider));
        self.depends_on(site, &resource.depends_on);
        if let Some(guard) = &lifecycle.prevent_destroy_if {
            self.expr(guard);
            self.resolve(site, NeedKind::Planning);
        }
        self.provisioners(block);
        self.repetition(&resource.repetition);
        if let Some(key) = &resource.provider.key {
            self.expr(key);
        }
        resource.body.references(&mut self.mentions, &mut self.found);
        self.conditions(&lifecycle.preconditions);
        self.conditions(&lifecycle.postconditions);
        for trigger in &lifecycle.replace_triggered_by {
            let key = trigger.steps.first().and_then(Step::as_instance_key).unwrap_or_default();
            let reference = Reference::Resource { name: trigger.resource.clone(), key };
            self.mentions.push(Mention { indexed: true, ..Mention::of(reference, &trigger.span) });
        }
    }

    /// A provisioner may name single instances of its own block. That orders instances and not
    /// blocks, so it is no need.
    fn provisioners(&mut self, block: BlockId) {
        let resource = self.catalog.resource(block);
        for provisioner in &resource.lifecycle().provisioners {
            if !provisioner.at_destroy {
                for body in provisioner.connection.iter().chain([&provisioner.body]) {
                    body.references(&mut self.mentions, &mut self.found);
                }
            }
        }
        if let Some(connection) = &resource.lifecycle().connection {
            connection.references(&mut self.mentions, &mut self.found);
        }
        let own_name = self.catalog.blocks[block].addr.name();
        let is_single = matches!(resource.repetition, Repetition::Once | Repetition::Enabled(_));
        for mention in std::mem::take(&mut self.mentions) {
            match &mention.reference {
                Reference::Resource { name, .. } if name == own_name && is_single => {}
                Reference::Resource { name, key } if name == own_name && !key.is_none() => {
                    let siblings = self.siblings.entry(block).or_default();
                    if !siblings.contains(key) {
                        siblings.push(key.clone());
                    }
                }
                _ => self.mentions.push(mention),
            }
        }
    }

    fn members(&mut self, site: Site<'_>, call: usize) {
        let child = self.catalog.config.module(site.module).children[call];
        self.needs.push(site.need(Declaration::CallStart(call), NeedKind::Value));
        for member in Declaration::all_in(self.catalog, child) {
            let kind = match member {
                Declaration::CallStart(_) => continue,
                // Checks run last, so nothing may wait for them.
                Declaration::Check(_) => continue,
                Declaration::Resource(block) if self.catalog.resource(block).check.is_some() => {
                    continue;
                }
                Declaration::Output(_) => NeedKind::Value,
                _ => NeedKind::Member,
            };
            self.needs.push(Need::on(self.index.find(child, member), kind));
        }
    }

    fn add_import(&mut self, site: ImportSite, nodes: &mut IdVec<NodeId, Node>) {
        let import = self.catalog.import(site);
        self.repetition(&import.repetition);
        for expr in import.keys.iter().flatten().chain([&import.id]) {
            self.expr(expr);
        }
        let declaration = Declaration::Resource(site.target);
        self.resolve(self.site(site.module, declaration), NeedKind::Planning);
        let node =
            &mut nodes[self.index.find(self.catalog.blocks[site.target].module, declaration)];
        node.needs =
            std::mem::take(&mut node.needs).into_iter().chain(self.needs.drain(..)).collect();
    }

    fn expr(&mut self, expr: &Expr) {
        expr.references(&mut self.mentions, &mut self.found);
    }

    fn conditions(&mut self, conditions: &[Condition]) {
        for condition in conditions {
            self.expr(&condition.condition);
            self.expr(&condition.error_message);
        }
    }

    fn repetition(&mut self, repetition: &Repetition) {
        match repetition {
            Repetition::Once => {}
            Repetition::Count(expr) | Repetition::ForEach(expr) | Repetition::Enabled(expr) => {
                let first = self.mentions.len();
                self.expr(expr);
                // It is evaluated for the block, before any instance.
                self.drop_computed_keys(first);
            }
        }
    }

    /// Makes the mentions from this one on stand for all the instances of what they name.
    fn drop_computed_keys(&mut self, first: usize) {
        for mention in &mut self.mentions[first..] {
            mention.computed_key = None;
        }
    }

    fn depends_on(&mut self, site: Site<'_>, mentions: &[Mention]) {
        self.mentions.extend_from_slice(mentions);
        self.resolve(site, NeedKind::DependsOn);
    }

    /// Turns the mentions gathered so far into needs.
    fn resolve(&mut self, site: Site<'_>, kind: NeedKind) {
        if kind != NeedKind::Value {
            self.drop_computed_keys(0);
        }
        for mut mention in self.mentions.drain(..) {
            // A `dynamic` block may expand to nothing. If it does not, evaluation finds the mistake.
            if mention.in_dynamic {
                mention.attribute = None;
            }
            match site.lookup(&mention, kind, &mut self.found) {
                Ok(need) => self.needs.extend(need),
                Err(error) if !mention.in_dynamic => self.found.push(error.at(&mention.span)),
                Err(_) => {}
            }
        }
    }
}

//! Finding what each declaration needs, and refusing references to what does not exist.

use super::{Index, Kind, Need, Node, Why, kinds};
use crate::addr::{Name, OrderedMap};
use crate::config::{
    Condition, Expr, ExprKind, Mention, ModuleId, Reference, Repetition, Route, Step,
};
use crate::diag::{Diagnostic, Diagnostics, Span, did_you_mean};
use crate::runtime::{BlockId, Catalog, key_of, reaches_output};

pub(super) struct Finder<'a> {
    catalog: &'a Catalog,
    index: &'a Index,
    mentions: Vec<Mention>,
    needs: Vec<Need>,
    pub found: Diagnostics,
}

/// Where references are being resolved.
#[derive(Clone, Copy)]
struct Site {
    module: ModuleId,
    kind: Kind,
}

impl<'a> Finder<'a> {
    pub fn new(catalog: &'a Catalog, index: &'a Index) -> Self {
        Self { catalog, index, mentions: Vec::new(), needs: Vec::new(), found: Diagnostics::new() }
    }

    pub fn node(&mut self, id: ModuleId, kind: Kind) -> Node {
        let (catalog, site) = (self.catalog, Site { module: id, kind });
        let (module, caller) = (catalog.module(id), catalog.config.module(id).parent);
        if let Some((parent, call)) = caller {
            self.need(parent, Kind::CallStart(call), Why::Enclosing);
        }
        match kind {
            Kind::Variable(index) => self.variable(site, index),
            Kind::Local(index) => self.expr(&module.locals[index]),
            Kind::Output(index) => {
                let output = &module.outputs[index];
                self.depends_on(site, &output.depends_on);
                self.expr(&output.value);
                self.conditions(&output.preconditions);
            }
            Kind::Resource(block) => self.resource(site, block),
            Kind::CallStart(index) => {
                let call = &module.calls[index];
                self.depends_on(site, &call.depends_on);
                self.repetition(&call.repetition);
                call.providers
                    .iter()
                    .filter_map(|(_, choice)| choice.key.as_ref())
                    .for_each(|key| self.expr(key));
            }
            Kind::CallEnd(index) => self.members(id, index),
            Kind::Check(index) => self.conditions(&module.checks[index].asserts),
            Kind::Provider(provider) => {
                if let Some(block) = catalog.provider_block(provider) {
                    self.repetition(&block.repetition);
                    block.body.references(&mut self.mentions, &mut self.found);
                }
            }
        }
        self.resolve(site, Why::Value);
        Node { module: id, kind, needs: self.needs.drain(..).collect() }
    }

    fn variable(&mut self, site: Site, index: usize) {
        let variables = &self.catalog.module(site.module).variables;
        let (name, variable) = (&variables.keys()[index], &variables[index]);
        if let Some((parent, call)) = self.catalog.config.module(site.module).parent
            && let Some(argument) = self.catalog.module(parent).calls[call]
                .arguments
                .iter()
                .find(|given| given.name == *name)
        {
            self.deprecated(
                &format!("Variable {name:?}"),
                variable.deprecated.as_ref(),
                &argument.name_span,
            );
            self.expr(&argument.expr);
            self.resolve(Site { module: parent, kind: Kind::CallStart(call) }, Why::Value);
        }
        self.conditions(&variable.validations);
        self.mentions.retain(
            |mention| !matches!(&mention.reference, Reference::Variable(other) if other == name),
        );
    }

    fn resource(&mut self, site: Site, block: BlockId) {
        let catalog = self.catalog;
        let (resource, own_name) = (catalog.resource(block), catalog.block(block).addr.name());
        let lifecycle = resource.lifecycle();
        self.need(
            site.module,
            Kind::Provider(catalog.block(block).binding.provider),
            Why::Provider,
        );
        self.depends_on(site, &resource.depends_on);

        // A provisioner may name its own instance, which exists by the time it runs.
        for provisioner in
            lifecycle.provisioners.iter().filter(|provisioner| !provisioner.at_destroy)
        {
            provisioner.body.references(&mut self.mentions, &mut self.found);
        }
        let is_single = matches!(resource.repetition, Repetition::Once | Repetition::Enabled(_));
        self.mentions.retain(|mention| {
            !matches!(&mention.reference, Reference::Resource { name, key } if name == own_name && (is_single || !key.is_none()))
        });

        self.repetition(&resource.repetition);
        resource.provider.key.iter().for_each(|key| self.expr(key));
        resource.body.references(&mut self.mentions, &mut self.found);
        self.conditions(&lifecycle.preconditions);
        self.conditions(&lifecycle.postconditions);
        for trigger in &lifecycle.replace_triggered_by {
            let key = match trigger.steps.first() {
                Some(Step::Index(Expr { kind: ExprKind::Literal(key), .. })) => key_of(key),
                _ => None,
            };
            let reference = Reference::Resource {
                name: trigger.resource.clone(),
                key: key.unwrap_or_default(),
            };
            self.mentions.push(Mention {
                in_dynamic: false,
                reference,
                attribute: None,
                indexed: true,
                span: trigger.span.clone(),
            });
        }
    }

    fn members(&mut self, id: ModuleId, call: usize) {
        let (catalog, child) = (self.catalog, self.catalog.config.module(id).children[call]);
        self.need(id, Kind::CallStart(call), Why::Value);
        for kind in kinds(catalog, child) {
            match kind {
                // Rule 11: nothing waits for a check.
                Kind::Check(_) | Kind::CallStart(_) => {}
                Kind::Resource(block) if catalog.resource(block).check.is_some() => {}
                Kind::Output(_) => self.need(child, kind, Why::Value),
                _ => self.need(child, kind, Why::Member),
            }
        }
    }

    pub fn add_imports(&mut self, nodes: &mut [Node]) {
        for import in &self.catalog.config.root().imports {
            let Some(block) = self.catalog.find_block(&import.block.within(import.block.module()))
            else {
                let detail = format!(
                    "The configuration has no block for {}. Write one; it cannot be generated.",
                    import.block
                );
                self.found.push(
                    Diagnostic::error("Import block target does not exist")
                        .with_detail(detail)
                        .at(&import.span),
                );
                continue;
            };
            self.repetition(&import.repetition);
            import.keys.iter().flatten().chain([&import.id]).for_each(|expr| self.expr(expr));
            self.resolve(Site { module: ModuleId::ROOT, kind: Kind::Resource(block) }, Why::Import);
            let node = &mut nodes[self.index.of(
                self.catalog,
                self.catalog.block(block).module,
                Kind::Resource(block),
            )];
            node.needs =
                std::mem::take(&mut node.needs).into_iter().chain(self.needs.drain(..)).collect();
        }
    }

    fn need(&mut self, module: ModuleId, kind: Kind, why: Why) {
        self.needs.push(Need::on(self.index.of(self.catalog, module, kind), why));
    }

    fn expr(&mut self, expr: &Expr) {
        expr.references(&mut self.mentions, &mut self.found);
    }

    fn conditions(&mut self, conditions: &[Condition]) {
        conditions
            .iter()
            .flat_map(|condition| [&condition.condition, &condition.error_message])
            .for_each(|expr| self.expr(expr));
    }

    fn repetition(&mut self, repetition: &Repetition) {
        if let Repetition::Count(expr) | Repetition::ForEach(expr) | Repetition::Enabled(expr) =
            repetition
        {
            self.expr(expr);
        }
    }

    fn depends_on(&mut self, site: Site, mentions: &[Mention]) {
        self.mentions.extend_from_slice(mentions);
        self.resolve(site, Why::DependsOn);
    }

    fn deprecated(&mut self, what: &str, message: Option<&String>, span: &Span) {
        self.found.extend(message.map(|message| {
            Diagnostic::warning(format!("{what} is deprecated")).with_detail(message).at(span)
        }));
    }

    /// Turns the mentions gathered so far into needs.
    fn resolve(&mut self, site: Site, why: Why) {
        let mut mentions = std::mem::take(&mut self.mentions);
        for mention in mentions.drain(..) {
            match self.lookup(site, &mention, why) {
                Ok(need) => {
                    self.needs.extend(need.map(|need| Need { span: Some(mention.span), ..need }))
                }
                Err(error) => self.found.push(error.at(&mention.span)),
            }
        }
        self.mentions = mentions;
    }

    fn lookup(
        &mut self,
        site: Site,
        mention: &Mention,
        why: Why,
    ) -> Result<Option<Need>, Diagnostic> {
        let (catalog, index, module) = (self.catalog, self.index, self.catalog.module(site.module));
        let on = |kind: Kind| Need::on(index.of(catalog, site.module, kind), why);
        Ok(Some(match &mention.reference {
            Reference::Variable(name) => {
                on(Kind::Variable(position("variable", name, &module.variables)?))
            }
            Reference::Local(name) => {
                on(Kind::Local(position("local value", name, &module.locals)?))
            }
            Reference::Resource { name, key } => {
                let block = module
                    .resources
                    .get_index_of(name)
                    .map(|index| catalog.block_id(site.module, index))
                    .ok_or_else(|| {
                        // Suggestions cost a pass over the module, so only the first few errors get one.
                        let worth_it = if self.found.len() < 20 { usize::MAX } else { 0 };
                        let declared: Vec<String> = module
                            .resources
                            .keys()
                            .take(worth_it)
                            .map(ToString::to_string)
                            .collect();
                        undeclared(
                            "resource",
                            &name.to_string(),
                            declared.iter().map(String::as_str),
                        )
                    })?;
                check_resource_use(catalog, site, block, mention)?;
                Need { key: key.clone(), ..on(Kind::Resource(block)) }
            }
            Reference::Module { call, output } => {
                let call = position("module", call, &module.calls)?;
                let child = catalog.config.module(site.module).children[call];
                let named = output
                    .as_ref()
                    .filter(|(route, _)| reaches_output(&module.calls[call].repetition, *route));
                let named = named.and_then(|(route, name)| {
                    Some((route, catalog.module(child).outputs.get_full(name)?))
                });
                let Some((route, (position, name, output))) = named else {
                    return Ok(Some(on(Kind::CallEnd(call))));
                };
                self.deprecated(
                    &format!("Output {name:?}"),
                    output.deprecated.as_ref(),
                    &mention.span,
                );
                let output = index.of(catalog, child, Kind::Output(position));
                match route {
                    Route::Direct | Route::LiteralKey => Need::on(output, why),
                    Route::ComputedKey | Route::Splat => {
                        Need { narrower: Some(output as u32), ..on(Kind::CallEnd(call)) }
                    }
                }
            }
            Reference::ProviderFunction(local) => Need {
                why: Why::Function,
                ..on(Kind::Provider(catalog.bind(site.module, local)?.provider))
            },
            _ => return Ok(None),
        }))
    }
}

fn position<T>(
    what: &str,
    name: &str,
    declared: &OrderedMap<Name, T>,
) -> Result<usize, Diagnostic> {
    declared
        .get_index_of(name)
        .ok_or_else(|| undeclared(what, name, declared.keys().take(10_000).map(|name| &**name)))
}

fn undeclared<'a>(what: &str, name: &str, declared: impl Iterator<Item = &'a str>) -> Diagnostic {
    Diagnostic::error(format!("Reference to undeclared {what}"))
        .with_detail(format!("This module has no {what} {name:?}.{}", did_you_mean(name, declared)))
}

/// Checks what evaluation would let pass in an arm that is not taken, or inside `try`.
fn check_resource_use(
    catalog: &Catalog,
    site: Site,
    id: BlockId,
    mention: &Mention,
) -> Result<(), Diagnostic> {
    let (block, resource) = (catalog.block(id), catalog.resource(id));
    let name = block.addr.name();
    if let Some(check) = &resource.check
        && !matches!(site.kind, Kind::Check(index) if catalog.module(site.module).checks.keys()[index] == *check)
    {
        let detail =
            format!("{name} belongs to the check block {check:?}, and only that can refer to it.");
        return Err(Diagnostic::error("Reference to scoped resource").with_detail(detail));
    }
    let Some(attribute) = &mention.attribute else { return Ok(()) };
    let schema = &block.kind.schema;
    match resource.repetition {
        Repetition::Count(_) | Repetition::ForEach(_) if !mention.indexed => {
            Err(Diagnostic::error("Missing resource instance key").with_detail(format!(
                "{name} has count or for_each, so name an instance, as in {name}[key].{attribute}."
            )))
        }
        Repetition::Once | Repetition::Enabled(_) if mention.indexed => Ok(()),
        _ if schema.attributes.contains_key(attribute) || schema.blocks.contains_key(attribute) => {
            Ok(())
        }
        _ => {
            let suggestion = did_you_mean(
                attribute,
                schema.attributes.keys().chain(schema.blocks.keys()).map(|name| &**name),
            );
            Err(Diagnostic::error("Unsupported attribute")
                .with_detail(format!("{name} has no attribute {attribute:?}.{suggestion}")))
        }
    }
}

//! From one reference to the node that it needs, refusing references to what does not exist.

use super::node::{Declaration, Need, NeedKind, NodeIndex};
use crate::addr::{InstanceKey, Name, ResourceMode, ResourceName};
use crate::analysis::catalog::{BlockId, Catalog};
use crate::collections::OrderedMap;
use crate::config::{Mention, ModuleId, Reference, Repetition, Route};
use crate::diag::{Code, Diagnostic, Diagnostics, MOST_SUGGESTIONS, did_you_mean};

/// Whether the attribute that follows a module call by this route is an output, and not a key.
pub(crate) fn reaches_output(repetition: &Repetition, route: Route) -> bool {
    match repetition {
        Repetition::Once | Repetition::Enabled(_) => matches!(route, Route::Direct | Route::Splat),
        Repetition::Count(_) => route != Route::Direct,
        Repetition::ForEach(_) => matches!(route, Route::LiteralKey | Route::ComputedKey),
    }
}

/// The place in which references are written.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub catalog: &'a Catalog,
    pub index: &'a NodeIndex,
    pub module: ModuleId,
    pub declaration: Declaration,
}

impl Site<'_> {
    /// `None` for a name that needs nothing, such as `count.index`. Warnings go to `found`.
    pub fn lookup(
        self,
        mention: &Mention,
        kind: NeedKind,
        found: &mut Diagnostics,
    ) -> Result<Option<Need>, Diagnostic> {
        let module = self.catalog.module(self.module);
        let need = match &mention.reference {
            Reference::Variable(name) => {
                let position = position("variable", name, &module.variables, found)?;
                self.need(Declaration::Variable(position), kind)
            }
            Reference::Local(name) => {
                let position = position("local value", name, &module.locals, found)?;
                self.need(Declaration::Local(position), kind)
            }
            Reference::Resource { name, key } => {
                let block = self.block(name, found)?;
                self.check_scope(block)?;
                check_attribute(self.catalog, block, key, mention)?;
                let mut need = self.need(Declaration::Resource(block), kind);
                // An ephemeral resource in `depends_on` has to be open.
                need.is_evaluated |=
                    kind == NeedKind::DependsOn && name.mode == ResourceMode::Ephemeral;
                Need { key: key.clone(), computed_key: mention.computed_key.clone(), ..need }
            }
            Reference::Module { call, output } => {
                let call = position("module", call, &module.calls, found)?;
                self.call(call, output.as_ref(), kind, mention, found)
            }
            Reference::ProviderFunction(local) => {
                let binding =
                    self.catalog.providers.bind(&self.catalog.config, self.module, local)?;
                self.need(Declaration::Provider(binding.provider), NeedKind::Function)
            }
            _ => return Ok(None),
        };
        Ok(Some(Need { span: Some(mention.span.clone()), ..need }))
    }

    pub fn need(self, declaration: Declaration, kind: NeedKind) -> Need {
        Need::on(self.index.find(self.module, declaration), kind)
    }

    fn block(self, name: &ResourceName, found: &Diagnostics) -> Result<BlockId, Diagnostic> {
        self.catalog.block_named(self.module, name).ok_or_else(|| {
            let declared = self.catalog.module(self.module).resources.keys();
            undeclared("resource", &name.to_string(), declared.map(ToString::to_string), found)
        })
    }

    fn call(
        self,
        call: usize,
        named: Option<&(Route, Name)>,
        kind: NeedKind,
        mention: &Mention,
        found: &mut Diagnostics,
    ) -> Need {
        let whole = self.need(Declaration::CallEnd(call), kind);
        let Some((route, name)) = named else { return whole };
        let repetition = &self.catalog.module(self.module).calls[call].repetition;
        // `depends_on` reads no value, so it can name an output without naming an instance.
        if kind != NeedKind::DependsOn && !reaches_output(repetition, *route) {
            return whole;
        }
        let child = self.catalog.config.module(self.module).children[call];
        let Some((position, _, output)) = self.catalog.module(child).outputs.get_full(name) else {
            return whole;
        };
        if let Some(message) = &output.deprecated {
            let warning = Code::Deprecated.warning(format!("Output {name:?} is deprecated"));
            found.push(warning.with_detail(message).at(&mention.span));
        }
        let output = self.index.find(child, Declaration::Output(position));
        match route {
            Route::Direct | Route::LiteralKey => Need::on(output, kind),
            Route::ComputedKey | Route::Splat => {
                Need { narrower: Some(output), computed_key: mention.computed_key.clone(), ..whole }
            }
        }
    }

    fn check_scope(self, block: BlockId) -> Result<(), Diagnostic> {
        let Some(check) = &self.catalog.resource(block).check else { return Ok(()) };
        let position = self.catalog.module(self.module).checks.get_index_of(check);
        if position.map(Declaration::Check) == Some(self.declaration) {
            return Ok(());
        }
        let name = self.catalog.blocks[block].addr.name();
        Err(Code::InvalidReference.error("Reference to scoped resource").with_detail(format!(
            "{name} belongs to the check block {check:?}, and only that can refer to it."
        )))
    }
}

fn position<T>(
    what: &str,
    name: &str,
    declared: &OrderedMap<Name, T>,
    found: &Diagnostics,
) -> Result<usize, Diagnostic> {
    let names = declared.keys().map(ToString::to_string);
    declared.get_index_of(name).ok_or_else(|| undeclared(what, name, names, found))
}

fn undeclared(
    what: &str,
    name: &str,
    declared: impl Iterator<Item = String>,
    found: &Diagnostics,
) -> Diagnostic {
    let declared: Vec<String> =
        if found.len() < MOST_SUGGESTIONS { declared.collect() } else { Vec::new() };
    let suggestion = did_you_mean(name, declared.iter().map(String::as_str));
    Code::InvalidReference
        .error(format!("Reference to undeclared {what}"))
        .with_detail(format!("This module has no {what} {name:?}.{suggestion}"))
}

/// Refuses what evaluation would let pass in an arm that is not taken, or inside `try`. As in
/// OpenTofu, what follows a splat or a computed index is left to evaluation.
fn check_attribute(
    catalog: &Catalog,
    block: BlockId,
    key: &InstanceKey,
    mention: &Mention,
) -> Result<(), Diagnostic> {
    let Some(attribute) = &mention.attribute else { return Ok(()) };
    let name = catalog.blocks[block].addr.name();
    let is_repeated =
        matches!(catalog.resource(block).repetition, Repetition::Count(_) | Repetition::ForEach(_));
    if is_repeated && !mention.indexed {
        return Err(Code::InvalidReference.error("Missing resource instance key").with_detail(
            format!(
                "{name} has count or for_each, so name an instance, as in {name}[key].{attribute}."
            ),
        ));
    }
    let is_on_one_instance = !mention.indexed || (is_repeated && !key.is_none());
    let schema = &catalog.blocks[block].kind.schema;
    let is_declared =
        schema.attributes.contains_key(attribute) || schema.blocks.contains_key(attribute);
    if is_declared || !is_on_one_instance {
        return Ok(());
    }
    let declared = schema.attributes.keys().chain(schema.blocks.keys()).map(|name| &**name);
    let suggestion = did_you_mean(attribute, declared);
    Err(Code::InvalidReference
        .error("Unsupported attribute")
        .with_detail(format!("{name} has no attribute {attribute:?}.{suggestion}")))
}

//! `provider` and `required_providers` blocks, and the uses of the names that they declare.

use super::Decoder;
use super::addresses::keyword_as_name;
use super::conditions::mentions;
use super::fields::take;
use crate::addr::{Name, ProviderSource, ResourceMode};
use crate::collections::{Map, OrderedMap};
use crate::config::{
    Argument, Block, Body, Expr, ExprKind, LocalProvider, ProviderBlock, ProviderChoice,
    Repetition, RequiredProvider, Step, syntax,
};
use crate::diag::{Diagnostic, Span, did_you_mean};
use crate::version;

fn implied(name: &str, span: &Span) -> RequiredProvider {
    RequiredProvider {
        source: ProviderSource::implied(name),
        constraints: Vec::new(),
        configuration_aliases: Vec::new(),
        span: span.clone(),
    }
}

fn is_provider_name(name: &str) -> bool {
    name.split('-').all(|part| {
        !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase())
    })
}

impl Decoder<'_> {
    pub(super) fn check_provider_name(&mut self, name: &str, span: &Span) {
        if !is_provider_name(name) {
            let detail = format!(
                "{name:?} must be lower-case letters and digits, with single dashes between them."
            );
            self.error(span, "Invalid provider local name", detail);
        }
    }

    pub(super) fn use_provider(&mut self, name: &Name, span: &Span) -> &mut RequiredProvider {
        self.module.required_providers.entry(name.clone()).or_insert_with(|| implied(name, span))
    }

    pub(super) fn provider(&mut self, Block { labels, mut body, .. }: Block) {
        let name = labels[0].clone();
        let span = body.span.clone();
        self.check_provider_name(&name, &span);
        let alias =
            take(&mut body, "alias").and_then(|expr| self.text(&expr, "alias")).map(Name::from);
        if let Some(alias) = &alias {
            self.check_name(alias, "provider alias", &span);
        }
        let constraint = take(&mut body, "version").and_then(|expr| {
            self.deprecated(
                &expr.span,
                "Version constraints in provider blocks are deprecated",
                "Move it to required_providers.",
            );
            self.version_constraint(&expr)
        });
        self.use_provider(&name, &span).constraints.extend(constraint);
        let for_each = self.expr(&mut body, "for_each");
        if for_each.is_some() && alias.is_none() {
            self.error(
                &span,
                "Alias required when using \"for_each\"",
                "A default provider has one instance.",
            );
        }
        for reserved in ["count", "depends_on", "source"] {
            if let Some(expr) = take(&mut body, reserved) {
                let detail = format!("A provider block may not set \"{reserved}\".");
                self.error(&expr.span, "Reserved argument name", detail);
            }
        }
        self.refuse_reserved_blocks(&mut body, &[("lifecycle", 0), ("locals", 0)]);
        let repetition = for_each.map_or(Repetition::Once, |expr| Repetition::ForEach(expr.into()));
        let local = LocalProvider { name, alias };
        let block = ProviderBlock { body: self.remainder(body), repetition };
        if let Some(earlier) = self.module.providers.insert(local.clone(), block) {
            self.duplicate("provider configuration", &local, earlier.body.span, &span);
        }
    }

    pub(super) fn version_constraint(&mut self, expr: &Expr) -> Option<String> {
        if self.closed_value(expr)?.is_null() {
            return None;
        }
        let constraint = self.text(expr, "version")?;
        let invalid =
            |why| Diagnostic::error("Invalid version constraint").with_detail(why).at(&expr.span);
        self.noted(version::meets(version::COMPATIBLE_WITH, &constraint).map_err(invalid))
            .map(|_| constraint)
    }

    /// A later entry replaces an earlier one, which is what override files need.
    pub(super) fn required_providers(&mut self, body: Body) {
        for Argument { name, name_span, expr } in self.only_arguments(body) {
            self.check_provider_name(&name, &name_span);
            let mut required = implied(&name, &name_span);
            match expr.kind {
                ExprKind::Object(entries) => {
                    for entry in entries {
                        self.requirement(&name, entry, &mut required);
                    }
                }
                _ => required.constraints.extend(self.version_constraint(&expr)),
            }
            self.module.required_providers.insert(name, required);
        }
    }

    fn requirement(
        &mut self,
        name: &Name,
        (key, mut value): (Expr, Expr),
        required: &mut RequiredProvider,
    ) {
        match key.as_text().unwrap_or_default() {
            "version" => {
                required.constraints = self.version_constraint(&value).into_iter().collect()
            }
            "source" => {
                required.source =
                    self.provider_source(&value).unwrap_or_else(|| required.source.clone())
            }
            "configuration_aliases" => {
                if value.is_json() {
                    self.noted(syntax::json::read_expressions(&mut value, self.limits));
                }
                for item in
                    self.list(Some(value), "configuration_aliases").into_iter().map(keyword_as_name)
                {
                    match &item.kind {
                        ExprKind::Named { root, steps } if root == name && steps.len() < 2 => {
                            required
                                .configuration_aliases
                                .extend(steps.iter().filter_map(Step::as_attribute).cloned());
                        }
                        _ => self.error(
                            &item.span,
                            "Invalid configuration alias",
                            format!("Write {name}.ALIAS."),
                        ),
                    }
                }
            }
            other => {
                let detail = format!(
                    "An entry has only source, version and configuration_aliases; settings go in a provider block.{}",
                    did_you_mean(other, ["source", "version", "configuration_aliases"])
                );
                self.error(&key.span, "Invalid required_providers entry", detail);
            }
        }
    }

    fn provider_source(&mut self, expr: &Expr) -> Option<ProviderSource> {
        let text = self.text(expr, "source")?;
        let source =
            self.noted(text.parse::<ProviderSource>().map_err(|error| error.at(&expr.span)))?;
        let detail = match source.name() {
            name if name.starts_with("terraform-") => {
                "A provider's name has no \"terraform-\" or \"terraform-provider-\" prefix."
            }
            name if !is_provider_name(name) => {
                "A provider's name has only letters, digits and single dashes."
            }
            _ => return Some(source),
        };
        self.error(&expr.span, "Invalid provider source", detail);
        None
    }

    /// Gives every local name in use an entry, and warns of providers that go by two names.
    pub(super) fn complete_required_providers(&mut self) {
        let module = &mut self.module;
        let of_resources = module.resources.values().map(|r| (&r.provider.provider, &r.body.span));
        let of_calls = module
            .calls
            .values()
            .flat_map(|c| c.providers.iter().map(|(_, p)| (&p.provider, &c.span)));
        let of_imports =
            module.imports.iter().filter_map(|i| Some((i.provider.as_ref()?, &i.span)));
        for (LocalProvider { name, .. }, span) in of_resources.chain(of_calls).chain(of_imports) {
            if !module.required_providers.contains_key(name) {
                module.required_providers.insert(name.clone(), implied(name, span));
            }
        }
        module.provider_metas.retain(|name, _| module.required_providers.contains_key(name));
        let mut names = Map::default();
        for (name, RequiredProvider { source, span, .. }) in &module.required_providers {
            if let Some(other) = names.insert(source, name) {
                let detail = format!(
                    "{source} goes by both {other:?} and {name:?} in this module. Use one name."
                );
                self.diagnostics.push(
                    Diagnostic::warning("Duplicate required provider").with_detail(detail).at(span),
                );
            }
        }
    }

    pub(super) fn check_provider_keys(&mut self) {
        let module = &self.module;
        let of_resources = module.resources.iter().map(|(name, resource)| {
            let is_stored = name.mode == ResourceMode::Managed;
            (&resource.provider, is_stored.then_some(&resource.repetition), &resource.body.span)
        });
        let of_calls = module.calls.values().flat_map(|call| {
            call.providers.iter().map(|(_, choice)| (choice, Some(&call.repetition), &call.span))
        });
        for (choice, repetition, span) in of_resources.chain(of_calls) {
            self.diagnostics.extend(
                key_problem(&module.providers, choice, repetition).map(|found| found.at(span)),
            );
        }
    }
}

fn key_problem(
    blocks: &OrderedMap<LocalProvider, ProviderBlock>,
    ProviderChoice { provider, key }: &ProviderChoice,
    user: Option<&Repetition>,
) -> Option<Diagnostic> {
    provider.alias.as_ref()?;
    let invalid = |detail| Some(Diagnostic::error("Invalid provider instance").with_detail(detail));
    let squeezed = |expr: &Expr| expr.span.text().split_whitespace().collect::<String>();
    match (blocks.get(provider).map(|block| &block.repetition), key, user) {
        (Some(Repetition::ForEach(_)), None, _) => {
            invalid(format!("{provider} uses for_each, so one instance must be picked, as in {provider}[KEY]."))
        }
        (Some(Repetition::ForEach(theirs)), Some(_), Some(Repetition::ForEach(ours)))
            if squeezed(theirs) == squeezed(ours) && !mentions(ours).0.is_empty() =>
        {
            Some(Diagnostic::warning("Provider and its user have the same for_each").with_detail(
                "Removing an element would remove the provider instance that is needed to destroy its objects.",
            ))
        }
        (Some(Repetition::ForEach(_)), Some(_), _) | (_, None, _) => None,
        (_, Some(_), _) => invalid(format!("A key needs a provider block for {provider} with for_each in this module.")),
    }
}

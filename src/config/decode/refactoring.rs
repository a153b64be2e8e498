//! `moved`, `removed` and `import` blocks.

use super::Decoder;
use super::addresses::Address;
use crate::addr::{ResourceAddr, ResourceMode, Target};
use crate::config::{Body, Expr, Import, ImportBy, Moved, Provisioner, Removed, Repetition};

fn mode(target: &Target) -> Option<ResourceMode> {
    target.resource.as_ref().map(|(name, _)| name.mode)
}

impl Decoder<'_> {
    fn target(&mut self, body: &mut Body, name: &str) -> Option<Target> {
        let expr = self.syntax(body, name)?;
        let target = Address::read(&expr).and_then(|address| address.target());
        if target.is_none() {
            let detail =
                "A resource or module is expected, without quotes and with literal keys only.";
            self.error(&expr.span, format!("Invalid \"{name}\" address"), detail);
        }
        target
    }

    pub(super) fn moved(&mut self, mut body: Body) {
        self.require(&body, &["from", "to"]);
        let ends = (self.target(&mut body, "from"), self.target(&mut body, "to"));
        self.refuse_rest(&body, &["from", "to"], &[]);
        let (Some(from), Some(to)) = ends else { return };
        let detail = match (mode(&from), mode(&to)) {
            (Some(ResourceMode::Ephemeral), _) | (_, Some(ResourceMode::Ephemeral)) => {
                "An ephemeral resource is not stored, so it cannot be moved."
            }
            (from, to) if from != to => {
                "Both ends must be modules, or both resources of the same mode."
            }
            _ => return self.module.moved.push(Moved { from, to, span: body.span }),
        };
        self.error(&body.span, "Invalid \"moved\" addresses", detail);
    }

    pub(super) fn removed(&mut self, mut body: Body) {
        self.require(&body, &["from"]);
        let from = self.target(&mut body, "from");
        let destroy = self.single_block(&mut body, "lifecycle").and_then(|mut lifecycle| {
            let destroy = self.flag(&mut lifecycle, "destroy");
            self.refuse_rest(&lifecycle, &["destroy"], &[]);
            destroy
        });
        let provisioners = self.provisioners(&mut body);
        self.refuse_rest(&body, &["from"], &["lifecycle", "provisioner"]);
        let Some(from) = from else { return };
        if let Some(detail) = removal_problem(&from, &provisioners) {
            return self.error(&body.span, "Invalid \"removed\" block", detail);
        }
        if destroy.is_none() {
            let detail = "The objects are forgotten, not destroyed. Set lifecycle { destroy = false } to say so.";
            self.warn(&body.span, "Missing lifecycle in a removed block", detail);
        } else if destroy == Some(false) && !provisioners.is_empty() {
            self.warn(
                &body.span,
                "Provisioners will not run",
                "The objects are forgotten, not destroyed.",
            );
        }
        self.module.removed.push(Removed {
            from,
            destroy: destroy == Some(true),
            provisioners,
            span: body.span,
        });
    }

    fn import_id(&mut self, body: &mut Body) -> Option<(ImportBy, Expr)> {
        match (self.expr(body, "id"), self.expr(body, "identity")) {
            (Some(id), None) => Some((ImportBy::Id, id)),
            (None, Some(identity)) => Some((ImportBy::Identity, identity)),
            (Some(_), Some(identity)) => {
                self.error(
                    &identity.span,
                    "Invalid import block",
                    "It may set \"id\" or \"identity\", but not both.",
                );
                None
            }
            (None, None) => {
                self.require(body, &["id"]);
                None
            }
        }
    }

    pub(super) fn import(&mut self, mut body: Body) {
        self.require(&body, &["to"]);
        let to = self.syntax(&mut body, "to");
        let id = self.import_id(&mut body);
        let for_each = self.expr(&mut body, "for_each");
        let provider =
            self.syntax(&mut body, "provider").and_then(|expr| self.provider_choice(expr));
        self.refuse_rest(&body, &["to", "id", "identity", "for_each", "provider"], &[]);
        let Some(to) = to else { return };
        let Some((by, id)) = id else { return };
        let managed = |address: Address| {
            Some((
                address.resource.clone().filter(|name| name.mode == ResourceMode::Managed)?,
                address,
            ))
        };
        let Some((name, address)) = Address::read(&to).and_then(managed) else {
            let detail = "It names an instance of a managed resource, without quotes. Only its keys may be computed.";
            return self.error(&to.span, "Invalid import address", detail);
        };
        if let Some(target) =
            address.target().filter(|target| !self.imported.insert(target.clone()))
        {
            self.error(
                &to.span,
                "Duplicate import",
                format!("Another import block already names {target}."),
            );
        }
        self.module.imports.push(Import {
            block: ResourceAddr::new(address.module_without_keys(), name).block(),
            keys: address.keys,
            id,
            by,
            repetition: for_each.map_or(Repetition::Once, |expr| Repetition::ForEach(expr.into())),
            provider: provider.map(|choice| choice.provider),
            span: body.span,
        });
    }
}

fn removal_problem(from: &Target, provisioners: &[Provisioner]) -> Option<&'static str> {
    Some(match mode(from) {
        _ if from.module.has_keys() || !from.last_key().is_none() => {
            "It applies to all instances, so its address has no keys."
        }
        Some(ResourceMode::Data | ResourceMode::Ephemeral) => {
            "Data sources and ephemeral resources need none: just delete their blocks."
        }
        None if !provisioners.is_empty() => "Provisioners are allowed only if it names a resource.",
        _ if provisioners.iter().any(|provisioner| !provisioner.at_destroy) => {
            "Its provisioners must have when = destroy."
        }
        _ => return None,
    })
}

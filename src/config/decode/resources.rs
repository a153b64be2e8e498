//! `resource`, `data` and `ephemeral` blocks.

use super::Decoder;
use super::conditions::mentions;
use super::fields::take;
use crate::addr::{Name, ResourceMode, ResourceName};
use crate::config::{
    Block, Body, Expr, ExprKind, Lifecycle, LocalProvider, Mention, ProviderChoice, Provisioner,
    Reference, Repetition, Resource, Step, Trigger,
};
use crate::diag::Span;
use crate::schema::Ignored;
use crate::value::{Path, PathStep};

const MANAGED_LIFECYCLE: [&str; 6] = [
    "enabled",
    "create_before_destroy",
    "prevent_destroy",
    "destroy",
    "ignore_changes",
    "replace_triggered_by",
];

impl Decoder<'_> {
    pub(super) fn resource(
        &mut self,
        Block { labels, mut body, .. }: Block,
        mode: ResourceMode,
        check: Option<Name>,
    ) {
        let name = ResourceName { mode, type_name: labels[0].clone(), name: labels[1].clone() };
        self.check_name(&name.type_name, "resource type", &body.span);
        self.check_name(&name.name, "resource name", &body.span);
        let mut settings = self.single_block(&mut body, "lifecycle");
        let repetition = self.repetition(&mut body, settings.as_mut());
        if check.is_some() && (settings.is_some() || !matches!(repetition, Repetition::Once)) {
            let detail =
                "A data block inside a check block may have no count, for_each or lifecycle.";
            self.error(&body.span, "Invalid data block in a check", detail);
        }
        let provider =
            self.syntax(&mut body, "provider").and_then(|expr| self.provider_choice(expr));
        let provider =
            provider.unwrap_or_else(|| self.implied_provider(&name.type_name, &body.span));
        let depends_on = self.depends_on(&mut body);
        let mut lifecycle = settings.map(|settings| Box::new(self.lifecycle(settings, &name)));
        if mode == ResourceMode::Ephemeral {
            self.refuse_reserved_blocks(&mut body, &[("connection", 0), ("provisioner", 1)]);
        } else if mode == ResourceMode::Managed {
            if let Some(connection) = self.connection(&mut body) {
                lifecycle.get_or_insert_default().connection = Some(connection);
            }
            for provisioner in self.provisioners(&mut body) {
                lifecycle.get_or_insert_default().provisioners.push(provisioner);
            }
        }
        self.refuse_reserved_blocks(&mut body, &[("locals", 0)]);
        if &*name.type_name == "terraform_data" {
            for store in self.blocks(&mut body, "store", 0) {
                self.unsupported(
                    &store.body.span,
                    "The \"store\" block is not supported",
                    "Use \"input\".",
                );
            }
        }
        let body = self.remainder(body);
        let resource = Resource { body, repetition, provider, depends_on, lifecycle, check };
        if let (index, Some(earlier)) = self.module.resources.insert_full(name.clone(), resource) {
            let span = self.module.resources[index].body.span.clone();
            self.duplicate("resource", &name, earlier.body.span, &span);
        }
    }

    fn implied_provider(&mut self, type_name: &str, span: &Span) -> ProviderChoice {
        let prefix = type_name.split('_').next().unwrap_or_default();
        let name = match self.module.required_providers.get_key_value(prefix) {
            Some((name, _)) => name.clone(),
            None => {
                let name = Name::from(prefix);
                self.check_provider_name(&prefix.to_lowercase(), span);
                self.use_provider(&name, span);
                name
            }
        };
        ProviderChoice { provider: LocalProvider { name, alias: None }, key: None }
    }

    fn lifecycle(&mut self, mut body: Body, resource: &ResourceName) -> Lifecycle {
        let mut lifecycle = Lifecycle {
            preconditions: self.conditions(&mut body, "precondition"),
            postconditions: self.conditions(&mut body, "postcondition"),
            ..Lifecycle::default()
        };
        self.refuse_own_name(&lifecycle, resource);
        if resource.mode == ResourceMode::Managed {
            lifecycle.create_before_destroy =
                self.flag(&mut body, "create_before_destroy") == Some(true);
            self.prevent_destroy(&mut body, &mut lifecycle);
            self.refuse_actions(&mut body, "action_trigger", 0);
            lifecycle.forget = self.flag(&mut body, "destroy") == Some(false);
            lifecycle.ignore_changes = self.ignore_changes(&mut body);
            let triggers = self.syntax(&mut body, "replace_triggered_by");
            let triggers = self.list(triggers, "replace_triggered_by").into_iter();
            lifecycle.replace_triggered_by =
                triggers.filter_map(|expr| self.trigger(expr)).collect();
        } else {
            for argument in body.arguments.extract_if(.., |a| MANAGED_LIFECYCLE.contains(&&*a.name))
            {
                let detail = format!("{:?} is only for \"resource\" blocks.", argument.name);
                self.error(&argument.name_span, "Invalid lifecycle argument", detail);
            }
        }
        self.refuse_rest(&body, &MANAGED_LIFECYCLE, &["precondition", "postcondition"]);
        lifecycle
    }

    fn prevent_destroy(&mut self, body: &mut Body, lifecycle: &mut Lifecycle) {
        let Some(expr) = self.expr(body, "prevent_destroy") else { return };
        if expr.check_closed().is_ok() {
            lifecycle.prevent_destroy = self.truth(&expr, "prevent_destroy") == Some(true);
            return;
        }
        for Mention { reference, span, .. } in mentions(&expr).0 {
            use Reference::{CountIndex, EachKey, EachValue, SelfObject};
            if matches!(reference, CountIndex | EachKey | EachValue | SelfObject) {
                let detail = "It also guards instances that are no longer declared, so it cannot differ between them.";
                self.error(&span, "Invalid reference in prevent_destroy", detail);
            }
        }
        lifecycle.prevent_destroy_if = Some(expr);
    }

    fn refuse_own_name(&mut self, lifecycle: &Lifecycle, resource: &ResourceName) {
        let conditions = lifecycle.preconditions.iter().chain(&lifecycle.postconditions);
        for mention in
            conditions.flat_map(|c| [&c.condition, &c.error_message]).flat_map(|e| mentions(e).0)
        {
            if matches!(&mention.reference, Reference::Resource { name, .. } if name == resource) {
                let detail = format!(
                    "{resource} may not refer to itself. A postcondition can use \"self\"."
                );
                self.error(&mention.span, "Invalid reference in a condition", detail);
            }
        }
    }

    fn ignore_changes(&mut self, body: &mut Body) -> Ignored {
        let star = |argument: &Expr| match &argument.kind {
            ExprKind::Tuple(items) => items.iter().any(|item| item.as_text() == Some("*")),
            _ => false,
        };
        if body.argument("ignore_changes").is_some_and(|argument| star(&argument.expr))
            && let Some(list) = take(body, "ignore_changes")
        {
            self.error(
                &list.span,
                "Invalid ignore_changes wildcard",
                "Write ignore_changes = all.",
            );
        }
        let list = self.syntax(body, "ignore_changes");
        if list.as_ref().and_then(Expr::as_keyword).as_deref() == Some("all") {
            return Ignored::All;
        }
        let items = self.list(list, "ignore_changes").into_iter();
        let paths: Vec<Path> = items.filter_map(|item| self.ignored_path(item)).collect();
        if paths.is_empty() { Ignored::Nothing } else { Ignored::Paths(paths) }
    }

    fn ignored_path(&mut self, item: Expr) -> Option<Path> {
        let item = self.unquoted(item);
        let step = |step: &Step| match step {
            Step::Attribute(name) => Some(PathStep::Attribute(name.clone())),
            Step::Index(key) => match key.as_literal()?.as_name() {
                Some(key) => Some(PathStep::Key(key.clone())),
                None => usize::try_from(key.as_literal()?.as_i64()?).ok().map(PathStep::Index),
            },
            Step::Splat(_) => None,
        };
        let path = match &item.kind {
            ExprKind::Named { root, steps } => {
                std::iter::once(Some(PathStep::Attribute(root.clone())))
                    .chain(steps.iter().map(step))
                    .collect()
            }
            _ => None,
        };
        if path.is_none() {
            let detail = "Each entry is an attribute of this resource, with literal indexes only.";
            self.error(&item.span, "Invalid ignore_changes entry", detail);
        }
        path
    }

    fn trigger(&mut self, expr: Expr) -> Option<Trigger> {
        let is_own_key = |mention: &Mention| {
            matches!(mention.reference, Reference::CountIndex | Reference::EachKey)
        };
        let is_allowed = |step: &Step| match step {
            Step::Attribute(_) => true,
            Step::Index(key) => {
                matches!(mentions(key), (found, false) if found.iter().all(is_own_key))
            }
            Step::Splat(_) => false,
        };
        if let ExprKind::Named { root, steps } = &expr.kind
            && let (Reference::Resource { name, .. }, taken) =
                self.noted(Reference::parse(root, steps, &expr.span))?
            && name.mode == ResourceMode::Managed
            && steps.iter().all(is_allowed)
        {
            return Some(Trigger {
                resource: name,
                steps: steps[taken..].to_vec(),
                span: expr.span,
            });
        }
        let detail = "Each entry names a managed resource, an instance of one, or an attribute of that. \
            Its indexes may refer only to count.index and each.key.";
        self.error(&expr.span, "Invalid replace_triggered_by expression", detail);
        None
    }

    fn connection(&mut self, body: &mut Body) -> Option<Body> {
        let mut connection = self.single_block(body, "connection")?;
        let detail =
            "Only remote provisioners would use it, so it is neither checked nor evaluated.";
        self.warn(&connection.span, "The connection block has no effect", detail);
        self.read_all_templates(&mut connection);
        Some(connection)
    }

    pub(super) fn provisioners(&mut self, body: &mut Body) -> Vec<Provisioner> {
        self.blocks(body, "provisioner", 1)
            .into_iter()
            .filter_map(|block| self.provisioner(block))
            .collect()
    }

    fn provisioner(&mut self, Block { labels, mut body, .. }: Block) -> Option<Provisioner> {
        if &*labels[0] != "local-exec" {
            let summary = format!("The {:?} provisioner is not supported", labels[0]);
            self.unsupported(&body.span, summary, "The only provisioner is \"local-exec\".");
            return None;
        }
        let at_destroy = self.is_second_keyword(&mut body, "when", ["create", "destroy"]);
        let continue_on_failure =
            self.is_second_keyword(&mut body, "on_failure", ["fail", "continue"]);
        let connection = self.connection(&mut body);
        self.refuse_reserved_blocks(&mut body, &[("lifecycle", 0)]);
        let body = self.remainder(body);
        if at_destroy {
            self.check_destroy_references(&body);
        }
        Some(Provisioner { body, connection, at_destroy, continue_on_failure })
    }

    fn is_second_keyword(
        &mut self,
        body: &mut Body,
        name: &str,
        [first, second]: [&str; 2],
    ) -> bool {
        let Some(expr) = self.syntax(body, name).map(|expr| self.unquoted(expr)) else {
            return false;
        };
        let keyword = expr.as_keyword().unwrap_or_default();
        if *keyword != *first && *keyword != *second {
            self.error(
                &expr.span,
                format!("Invalid \"{name}\" keyword"),
                format!("It is {first} or {second}."),
            );
        }
        *keyword == *second
    }

    fn check_destroy_references(&mut self, body: &Body) {
        use Reference::{EachValue, Local, Module, Resource, Variable};
        let mut found = Vec::new();
        body.references(&mut found, &mut self.diagnostics);
        for Mention { reference, span, .. } in found {
            if matches!(
                reference,
                Variable(_) | Local(_) | Resource { .. } | Module { .. } | EachValue
            ) {
                let detail = "Other objects may be gone by the time it runs, so it may refer only to self, \
                    count.index, each.key, path and terraform.";
                self.error(&span, "Invalid reference from destroy provisioner", detail);
            }
        }
    }
}

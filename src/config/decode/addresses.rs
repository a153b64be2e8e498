//! Arguments that name things instead of computing values.

use super::Decoder;
use crate::addr::{InstanceKey, ModuleAddr, ModuleStep, Name, ResourceMode, ResourceName, Target};
use crate::config::{
    Body, Expr, ExprKind, LocalProvider, Mention, ProviderChoice, Reference, Step,
};
use crate::limits::Limits;
use crate::syntax::json;
use crate::value::{Value, View};

/// A module or resource as written, whose keys may be any expression.
pub(super) struct Address {
    pub calls: Vec<Name>,
    pub resource: Option<ResourceName>,
    /// One for each call, and one for the resource.
    pub keys: Vec<Option<Expr>>,
}

impl Address {
    pub fn read(expr: &Expr) -> Option<Self> {
        let ExprKind::Named { root, steps } = &expr.kind else { return None };
        let root = Step::Attribute(root.clone());
        let mut steps = std::iter::once(&root).chain(steps).peekable();
        let mut address = Self { calls: Vec::new(), resource: None, keys: Vec::new() };
        while address.resource.is_none() && steps.peek().is_some() {
            let mut name = || steps.next()?.as_attribute().cloned();
            let first = name()?;
            let mut prefixed =
                |mode| Some(ResourceName { mode, type_name: name()?, name: name()? });
            match &*first {
                "data" => address.resource = Some(prefixed(ResourceMode::Data)?),
                "ephemeral" => address.resource = Some(prefixed(ResourceMode::Ephemeral)?),
                "module" => address.calls.push(name()?),
                _ => {
                    let mode = ResourceMode::Managed;
                    address.resource = Some(ResourceName { mode, type_name: first, name: name()? });
                }
            }
            address.keys.push(match steps.next_if(|step| matches!(step, Step::Index(_))) {
                Some(Step::Index(key)) => Some(key.clone()),
                _ => None,
            });
        }
        if steps.next().is_some() || address.calls.len() > Limits::MOST_MODULE_DEPTH {
            return None;
        }
        Some(address)
    }

    /// `None` unless every key is literal.
    pub fn target(&self) -> Option<Target> {
        let key = |key: &Option<Expr>| {
            key.as_ref().map_or(Some(InstanceKey::None), Expr::as_instance_key)
        };
        let mut keys = self.keys.iter().map(key).collect::<Option<Vec<_>>>()?;
        let resource = self.resource.clone().and_then(|name| Some((name, keys.pop()?)));
        let steps =
            self.calls.iter().zip(keys).map(|(call, key)| ModuleStep { call: call.clone(), key });
        Some(Target { module: ModuleAddr::from_steps(steps), resource })
    }

    pub fn module_without_keys(&self) -> ModuleAddr {
        let step = |call: &Name| ModuleStep { call: call.clone(), key: InstanceKey::None };
        ModuleAddr::from_steps(self.calls.iter().map(step))
    }
}

/// Where a name is expected, `null`, `true` and `false` are names too: there is a provider called `null`.
pub(super) fn keyword_as_name(expr: Expr) -> Expr {
    let (base, steps) = match &expr.kind {
        ExprKind::Traversal { base, steps } => (&**base, &steps[..]),
        _ => (&expr, &[][..]),
    };
    let root = match base.as_literal().map(Value::view) {
        Some(View::Null) => "null".into(),
        Some(View::Bool(truth)) => truth.to_string().into(),
        _ => return expr,
    };
    Expr { kind: ExprKind::Named { root, steps: steps.into() }, span: expr.span }
}

impl Decoder<'_> {
    /// Accepts, with a warning, a reference or keyword in the quotes that old configurations put round them.
    pub(super) fn unquoted(&mut self, mut expr: Expr) -> Expr {
        if expr.as_text().is_some() && json::read_expressions(&mut expr, self.limits).is_ok() {
            self.deprecated(
                &expr.span,
                "Quoted references and keywords are deprecated",
                "Remove the quotes.",
            );
        }
        keyword_as_name(expr)
    }

    pub(super) fn depends_on(&mut self, body: &mut Body) -> Vec<Mention> {
        let list = self.syntax(body, "depends_on");
        self.list(list, "depends_on").into_iter().filter_map(|item| self.dependency(item)).collect()
    }

    fn dependency(&mut self, item: Expr) -> Option<Mention> {
        let item = self.unquoted(item);
        if let ExprKind::Named { root, steps } = &item.kind {
            let (mention, taken) = self.noted(Mention::parse(root, steps, &item.span))?;
            let rest = &steps[taken..];
            let after_key =
                &rest[usize::from(rest.first().and_then(Step::as_instance_key).is_some())..];
            let is_whole = match mention.reference {
                Reference::Resource { .. } => after_key.is_empty(),
                Reference::Module { .. } => matches!(after_key, [] | [Step::Attribute(_)]),
                _ => rest.is_empty(),
            };
            if is_whole {
                return Some(mention);
            }
        }
        let detail = "Each entry names a whole object, such as a resource or a module call. \
            It may have a literal index, but no attributes and nothing computed.";
        self.error(&item.span, "Invalid depends_on reference", detail);
        None
    }

    /// `NAME`, `NAME.ALIAS` or `NAME.ALIAS[KEY]`.
    pub(super) fn provider_choice(&mut self, expr: Expr) -> Option<ProviderChoice> {
        let Expr { kind, span } = self.unquoted(expr);
        if let ExprKind::Named { root: name, steps } = kind {
            let choice = match &steps[..] {
                [] => Some((None, None)),
                [Step::Attribute(alias)] => Some((Some(alias.clone()), None)),
                [Step::Attribute(alias), Step::Index(key)] => {
                    Some((Some(alias.clone()), Some(key.clone().into())))
                }
                _ => None,
            };
            if let Some((alias, key)) = choice {
                self.check_provider_name(&name, &span);
                return Some(ProviderChoice { provider: LocalProvider { name, alias }, key });
            }
        }
        let detail = "A provider configuration is written NAME, NAME.ALIAS or NAME.ALIAS[KEY].";
        self.error(&span, "Invalid provider configuration reference", detail);
        None
    }
}

//! What an expression refers to, spelled as the JSON form of a configuration lists it.

use crate::addr::{InstanceKey, Name};
use crate::config::{Body, Expr, ExprKind, For, Mention, Reference, Route, Step};
use crate::value::View;

#[derive(Default)]
pub(super) struct Mentions {
    /// Each reference, followed by its shorter forms down to the thing that it names.
    pub references: Vec<String>,
    has_calls: bool,
    bound: Vec<Name>,
}

impl Mentions {
    /// Whether what was visited has a value with no scope and no functions.
    pub fn is_constant(&self) -> bool {
        self.references.is_empty() && !self.has_calls
    }

    pub fn visit_body(&mut self, body: &Body) {
        self.visit_all(body.arguments.iter().map(|argument| &argument.expr));
        for block in &body.blocks {
            self.visit_body(&block.body);
        }
    }

    fn visit_all<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        for expr in exprs {
            self.visit(expr);
        }
    }

    pub fn visit(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Template(parts) | ExprKind::Tuple(parts) => self.visit_all(parts.iter()),
            ExprKind::Wrapped(inner) | ExprKind::Join(inner) | ExprKind::Unary(_, inner) => {
                self.visit(inner)
            }
            ExprKind::Named { root, steps } => {
                if !self.bound.contains(root) {
                    self.add(root, steps);
                }
                self.visit_steps(steps);
            }
            ExprKind::Traversal { base, steps } => {
                self.visit(base);
                self.visit_steps(steps);
            }
            ExprKind::Call(call) => {
                self.has_calls = true;
                self.visit_all(&call.arguments);
            }
            ExprKind::Convert(value, _) => {
                self.has_calls = true;
                self.visit(value);
            }
            ExprKind::Binary { first, rest } => {
                self.visit(first);
                self.visit_all(rest.iter().map(|(_, operand)| operand));
            }
            ExprKind::Conditional(parts) => self.visit_all(parts.iter()),
            ExprKind::Object(entries) => {
                self.visit_all(entries.iter().flat_map(|(key, value)| [key, value]));
            }
            ExprKind::For(each) => self.visit_for(each),
        }
    }

    fn visit_for(&mut self, each: &For) {
        self.visit(&each.collection);
        let outer = self.bound.len();
        self.bound.extend(each.names().cloned());
        self.visit_all(each.key.iter().chain([&each.value]).chain(&each.condition));
        self.bound.truncate(outer);
    }

    fn visit_steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Attribute(_) => {}
                Step::Index(key) => self.visit(key),
                Step::Splat(steps) => self.visit_steps(steps),
            }
        }
    }

    fn add(&mut self, root: &str, steps: &[Step]) {
        let mut parts: Vec<String> =
            [root.to_owned()].into_iter().chain(steps.iter().map_while(fixed)).collect();
        if let ("resource", [_, type_name, _, ..]) = (root, &mut parts[..]) {
            type_name.remove(0);
            parts.remove(0);
        }
        let shortest = match (root, steps) {
            ("self", _) => 1,
            ("data" | "ephemeral", _) => 3,
            ("module", [_, Step::Index(_), Step::Attribute(_), ..]) => 3,
            _ => 2,
        };
        let lengths = (shortest.min(parts.len())..=parts.len()).rev();
        self.references.extend(lengths.map(|length| parts[..length].concat()));
    }
}

/// The step's text, unless it depends on a value.
fn fixed(step: &Step) -> Option<String> {
    match step {
        Step::Attribute(name) => Some(format!(".{name}")),
        Step::Index(Expr { kind: ExprKind::Literal(key), .. }) => match key.view() {
            View::String(name) => Some(InstanceKey::Name(name.into()).to_string()),
            View::Number(index) => Some(format!("[{index}]")),
            _ => None,
        },
        Step::Index(_) | Step::Splat(_) => None,
    }
}

/// The thing that an entry of `depends_on` names.
pub(super) fn subject(mention: &Mention) -> String {
    match &mention.reference {
        Reference::Resource { name, key } => format!("{name}{key}"),
        Reference::Variable(name) => format!("var.{name}"),
        Reference::Local(name) => format!("local.{name}"),
        Reference::Module { call, output: Some((Route::Direct, name)) } => {
            format!("module.{call}.{name}")
        }
        Reference::Module { call, .. } if !mention.span.text().starts_with("module.") => {
            format!("module.{call}")
        }
        _ => mention.span.text().to_owned(),
    }
}

//! Bodies and expressions as they were written. The parser bounds their depth, so recursion is safe.

use super::TypeExpr;
use crate::addr::Name;
use crate::diag::{Code, Diagnostic, Span};
use crate::value::Value;

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum ExprKind {
    /// A number, a bool, null, or a string with no interpolation.
    Literal(Value),
    /// Parts joined into a string. `%{ if }` is a `Conditional` of two templates.
    Template(Box<[Expr]>),
    /// `"${x}"` alone, or `(x)`: the inner value, unconverted.
    Wrapped(Box<Expr>),
    /// `%{ for }`: the strings of a `For` tuple, joined.
    Join(Box<Expr>),
    /// A name and the steps after it, such as `var.a[0]` or plain `x`.
    Named {
        root: Name,
        steps: Box<[Step]>,
    },
    /// Steps after anything but a name.
    Traversal {
        base: Box<Expr>,
        steps: Box<[Step]>,
    },
    Call(Box<Call>),
    /// `convert(VALUE, TYPE)`, whose second argument is no expression.
    Convert(Box<Expr>, Box<TypeExpr>),
    Unary(UnaryOp, Box<Expr>),
    /// Left-associative operators of one precedence, kept flat so that a long chain is not deep.
    Binary {
        first: Box<Expr>,
        rest: Box<[(BinaryOp, Expr)]>,
    },
    /// Each condition with its result, and then the result if none holds. It is kept flat so that
    /// `a ? x : b ? y : z` is not deep.
    Conditional(Box<[Expr]>),
    Tuple(Box<[Expr]>),
    /// A key written as a bare name is already a string `Literal`, whose span is that name.
    Object(Box<[(Expr, Expr)]>),
    For(Box<For>),
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Attribute(Name),
    /// `[key]`, or the legacy `.0`.
    Index(Expr),
    /// `[*]` or `.*`, with the steps that apply to each element.
    Splat(Box<[Step]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    /// Without any `core::` prefix.
    pub name: Name,
    /// Set for `provider::NAME::function` and `provider::NAME::ALIAS::function`.
    pub provider: Option<LocalProvider>,
    pub arguments: Box<[Expr]>,
    /// Whether the last argument is followed by `...`.
    pub expand_last: bool,
}

/// A provider configuration as its module names it, such as `aws.east`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LocalProvider {
    pub name: Name,
    pub alias: Option<Name>,
}

#[derive(Clone, Debug)]
pub(crate) struct For {
    pub key_name: Option<Name>,
    pub value_name: Name,
    pub collection: Expr,
    /// Set if the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    /// Whether the value is followed by `...`.
    pub group: bool,
    pub condition: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnaryOp {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub arguments: Vec<Argument>,
    /// Includes `dynamic` blocks, unexpanded.
    pub blocks: Vec<Block>,
    /// JSON cannot tell blocks from arguments: all are arguments, until a schema says otherwise.
    pub is_json: bool,
    /// The block's header.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub name: Name,
    pub name_span: Span,
    pub expr: Expr,
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub kind: Name,
    pub labels: Vec<Name>,
    pub body: Body,
}

impl Body {
    pub fn empty(span: Span) -> Self {
        Self { arguments: Vec::new(), blocks: Vec::new(), is_json: false, span }
    }

    pub fn argument(&self, name: &str) -> Option<&Argument> {
        self.arguments.iter().find(|argument| &*argument.name == name)
    }
}

impl Argument {
    /// The blocks, each with this many labels, that an argument of a JSON body stands for.
    pub fn as_json_blocks(&self, labels: usize) -> Result<Vec<Block>, Diagnostic> {
        super::json::blocks(self.clone(), labels)
    }

    /// The error for an argument that was set before.
    pub fn repeats(&self, earlier: &Argument) -> Diagnostic {
        Code::Syntax
            .error("Duplicate argument")
            .with_detail(format!(
                "The argument {:?} is already set at {}.",
                self.name, earlier.name_span
            ))
            .at(&self.name_span)
    }
}

impl Expr {
    /// The name, if this is a bare name, or in JSON a string that holds one.
    pub fn as_keyword(&self) -> Option<Name> {
        match &self.kind {
            ExprKind::Named { root, steps } if steps.is_empty() => Some(root.clone()),
            ExprKind::Literal(value) if self.is_json() => {
                value.as_name().filter(|name| super::is_identifier(name)).cloned()
            }
            _ => None,
        }
    }

    /// Whether it stands in a JSON file. Overrides can mix both syntaxes in one body.
    pub fn is_json(&self) -> bool {
        self.span.source().name.ends_with(".json")
    }

    pub fn as_literal(&self) -> Option<&Value> {
        match &self.kind {
            ExprKind::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// The text, if this is a literal string.
    pub fn as_text(&self) -> Option<&str> {
        self.as_literal()?.as_str()
    }

    /// Refuses an object key such as `a.b`, which could be meant as a reference or as text.
    pub fn check_as_key(&self) -> Result<(), Diagnostic> {
        let is_fixed = |step: &Step| match step {
            Step::Attribute(_) => true,
            Step::Index(key) => key.as_literal().is_some(),
            Step::Splat(_) => false,
        };
        match &self.kind {
            ExprKind::Named { steps, .. } if !steps.is_empty() && steps.iter().all(is_fixed) => {
                Err(Code::Syntax.error("Ambiguous attribute key")
                    .with_detail(
                        "Put the key in parentheses to make it a reference, or in quotes to make it text.",
                    )
                    .at(&self.span))
            }
            _ => Ok(()),
        }
    }

    /// Refuses references and calls, for a value that must stand on its own.
    pub fn check_closed(&self) -> Result<(), Diagnostic> {
        let mut first = None;
        self.for_each_open(&mut |open| first = first.or(Some(open)));
        let Some(open) = first else { return Ok(()) };
        let summary = match open.kind {
            ExprKind::Named { .. } => "References are not allowed here",
            _ => "Function calls are not allowed here",
        };
        let detail = "This value is fixed before anything is evaluated.";
        Err(Code::InvalidConfig.error(summary).with_detail(detail).at(&open.span))
    }

    /// Calls `visit` with each call, and each name that no `for` inside this expression binds.
    pub fn for_each_open<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        self.visit_open(&mut Vec::new(), visit);
    }

    fn visit_open<'a>(&'a self, bound: &mut Vec<&'a Name>, visit: &mut dyn FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Named { root, .. } if !bound.contains(&root) => visit(self),
            ExprKind::Call(_) | ExprKind::Convert(..) => visit(self),
            ExprKind::For(each) => {
                each.collection.visit_open(bound, visit);
                let outer = bound.len();
                bound.extend(each.names());
                for part in each.per_element() {
                    part.visit_open(bound, visit);
                }
                return bound.truncate(outer);
            }
            _ => {}
        }
        self.for_each_child(&mut |child| child.visit_open(bound, visit));
    }

    /// Calls `visit` with each expression directly inside this one, in the order written.
    pub fn for_each_child<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Template(items) | ExprKind::Tuple(items) => items.iter().for_each(visit),
            ExprKind::Wrapped(inner)
            | ExprKind::Join(inner)
            | ExprKind::Unary(_, inner)
            | ExprKind::Convert(inner, _) => visit(inner),
            ExprKind::Named { steps, .. } => Step::for_each_key(steps, visit),
            ExprKind::Traversal { base, steps } => {
                visit(base);
                Step::for_each_key(steps, visit);
            }
            ExprKind::Call(call) => call.arguments.iter().for_each(visit),
            ExprKind::Binary { first, rest } => {
                visit(first);
                for (_, operand) in rest.iter() {
                    visit(operand);
                }
            }
            ExprKind::Conditional(parts) => parts.iter().for_each(visit),
            ExprKind::Object(entries) => {
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(visit)
            }
            ExprKind::For(each) => {
                visit(&each.collection);
                each.per_element().for_each(visit);
            }
        }
    }
}

impl Step {
    /// Calls `visit` with the key of each index, also inside splats.
    pub fn for_each_key<'a>(steps: &'a [Step], visit: &mut dyn FnMut(&'a Expr)) {
        for step in steps {
            match step {
                Step::Attribute(_) => {}
                Step::Index(key) => visit(key),
                Step::Splat(each) => Self::for_each_key(each, visit),
            }
        }
    }
}

impl For {
    /// The names that it binds.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.key_name.iter().chain([&self.value_name])
    }

    /// The expressions in which the element's names are bound.
    pub fn per_element(&self) -> impl Iterator<Item = &Expr> {
        self.key.iter().chain([&self.value]).chain(&self.condition)
    }
}

impl std::fmt::Display for LocalProvider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)?;
        self.alias.as_ref().map_or(Ok(()), |alias| write!(f, ".{alias}"))
    }
}

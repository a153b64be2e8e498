//! Bodies and expressions as they were written. The parser bounds their depth, so recursion is safe.

use crate::addr::Name;
use crate::diag::{Diagnostic, Span};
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
    Unary(UnaryOp, Box<Expr>),
    /// Left-associative operators of one precedence, kept flat so that a long chain is not deep.
    Binary {
        first: Box<Expr>,
        rest: Box<[(BinaryOp, Expr)]>,
    },
    /// The condition, and the results if true and if false.
    Conditional(Box<[Expr; 3]>),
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
    pub fn argument(&self, name: &str) -> Option<&Argument> {
        self.arguments.iter().find(|argument| &*argument.name == name)
    }
}

impl Argument {
    /// The blocks, each with this many labels, that an argument of a JSON body stands for.
    pub fn as_json_blocks(&self, _labels: usize) -> Result<Vec<Block>, Diagnostic> {
        todo!()
    }
}

impl Expr {
    /// The name, if this is a bare name, or in JSON a string that holds one.
    pub fn as_keyword(&self) -> Option<Name> {
        todo!()
    }
}

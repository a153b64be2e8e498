//! Type constraints, which are written as expressions.

use super::{Expr, ExprKind, is_identifier};
use crate::addr::Name;
use crate::collections::Set;
use crate::diag::{Code, Diagnostic, did_you_mean};
use crate::value::Type;

/// A type constraint whose defaults are still expressions; `eval` makes a `Constraint` of it.
#[derive(Clone, Debug)]
pub(crate) enum TypeExpr {
    /// A primitive type, or `any`.
    Exact(Type),
    List(Box<TypeExpr>),
    Set(Box<TypeExpr>),
    Map(Box<TypeExpr>),
    Tuple(Vec<TypeExpr>),
    Object(Vec<AttributeTypeExpr>),
}

#[derive(Clone, Debug)]
pub(crate) struct AttributeTypeExpr {
    pub name: Name,
    pub ty: TypeExpr,
    pub optional: bool,
    /// Has no references or calls.
    pub default: Option<Expr>,
}

const KEYWORDS: [&str; 9] =
    ["string", "number", "bool", "any", "list", "set", "map", "tuple", "object"];

fn invalid(expr: &Expr, detail: impl Into<String>) -> Diagnostic {
    Code::InvalidConfig.error("Invalid type specification").with_detail(detail).at(&expr.span)
}

/// The name and arguments of a type written as a call, or the name alone.
fn constructor(expr: &Expr) -> Option<(&str, Option<&[Expr]>)> {
    match &expr.kind {
        ExprKind::Named { root, steps } if steps.is_empty() => Some((root, None)),
        ExprKind::Call(call) if call.provider.is_none() => {
            Some((&call.name, Some(&call.arguments)))
        }
        _ => None,
    }
}

impl TypeExpr {
    /// The type of the values that have been converted to it.
    pub fn ty(&self) -> Type {
        match self {
            Self::Exact(ty) => ty.clone(),
            Self::List(element) => Type::list(element.ty()),
            Self::Set(element) => Type::set(element.ty()),
            Self::Map(element) => Type::map(element.ty()),
            Self::Tuple(elements) => Type::tuple(elements.iter().map(Self::ty)),
            Self::Object(attributes) => {
                Type::object(attributes.iter().map(|it| (it.name.clone(), it.ty.ty())))
            }
        }
    }

    /// The type of a variable, where a bare `list` or `map` holds anything.
    pub fn of_variable(expr: &Expr) -> Result<Self, Diagnostic> {
        let any = || Box::new(Self::Exact(Type::Dynamic));
        match constructor(expr) {
            Some(("list", None)) => Ok(Self::List(any())),
            Some(("map", None)) => Ok(Self::Map(any())),
            _ => Self::read(expr),
        }
    }

    pub fn read(expr: &Expr) -> Result<Self, Diagnostic> {
        let Some((name, arguments)) = constructor(expr) else {
            let detail = "A type is written without quotes, as in string or list(number).";
            return Err(invalid(expr, detail));
        };
        Ok(match (name, arguments) {
            ("string", None) => Self::Exact(Type::String),
            ("number", None) => Self::Exact(Type::Number),
            ("bool", None) => Self::Exact(Type::Bool),
            ("any", None) => Self::Exact(Type::Dynamic),
            ("list", Some([element])) => Self::List(Self::read(element)?.into()),
            ("set", Some([element])) => Self::Set(Self::read(element)?.into()),
            ("map", Some([element])) => Self::Map(Self::read(element)?.into()),
            ("tuple", Some([Expr { kind: ExprKind::Tuple(elements), .. }])) => {
                Self::Tuple(elements.iter().map(Self::read).collect::<Result<_, _>>()?)
            }
            ("object", Some([Expr { kind: ExprKind::Object(entries), .. }])) => {
                Self::Object(attributes(entries)?)
            }
            _ => return Err(invalid(expr, advice(name))),
        })
    }
}

fn attributes(entries: &[(Expr, Expr)]) -> Result<Vec<AttributeTypeExpr>, Diagnostic> {
    let mut seen = Set::default();
    let mut attributes = Vec::with_capacity(entries.len());
    for (key, value) in entries {
        let is_bare = key.is_json() || is_identifier(key.span.text());
        let name = match key.as_text() {
            Some(name) if is_bare && is_identifier(name) => name,
            _ => return Err(invalid(key, "An object type's attributes have bare names.")),
        };
        if !seen.insert(name) {
            return Err(invalid(key, format!("The attribute {name:?} is declared twice.")));
        }
        let (ty, optional, default) = match constructor(value) {
            Some(("optional", Some([ty]))) => (ty, true, None),
            Some(("optional", Some([ty, default]))) => (ty, true, Some(default.clone())),
            _ => (value, false, None),
        };
        if let Some(default) = &default {
            default.check_closed()?;
        }
        let ty = TypeExpr::read(ty)?;
        attributes.push(AttributeTypeExpr { name: name.into(), ty, optional, default });
    }
    Ok(attributes)
}

fn advice(name: &str) -> String {
    match name {
        "string" | "number" | "bool" | "any" => format!("The type {name} takes no arguments."),
        "list" | "set" | "map" => format!("Give the type of the elements, as in {name}(string)."),
        "tuple" => {
            "Give the types of the elements in brackets, as in tuple([string, number]).".into()
        }
        "object" => "Give the attributes in braces, as in object({ name = string }).".into(),
        "optional" => {
            "Only an object's attribute may be optional(TYPE) or optional(TYPE, DEFAULT).".into()
        }
        _ => format!("There is no type called {name:?}.{}", did_you_mean(name, KEYWORDS)),
    }
}

//! Type constraints.

use super::Decoder;
use crate::addr::Set;
use crate::config::syntax::is_identifier;
use crate::config::{AttributeTypeExpr, Expr, ExprKind, TypeExpr};
use crate::diag::{Diagnostic, did_you_mean};
use crate::value::Type;

const KEYWORDS: [&str; 9] =
    ["string", "number", "bool", "any", "list", "set", "map", "tuple", "object"];

fn invalid(expr: &Expr, detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error("Invalid type specification").with_detail(detail).at(&expr.span)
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

impl Decoder<'_> {
    pub(super) fn variable_type(&mut self, expr: &Expr) -> Option<TypeExpr> {
        let any = || Box::new(TypeExpr::Exact(Type::Dynamic));
        let ty = match constructor(expr) {
            Some(("list", None)) => Ok(TypeExpr::List(any())),
            Some(("map", None)) => Ok(TypeExpr::Map(any())),
            _ => self.type_expr(expr),
        };
        self.noted(ty)
    }

    fn type_expr(&mut self, expr: &Expr) -> Result<TypeExpr, Diagnostic> {
        let Some((name, arguments)) = constructor(expr) else {
            return Err(invalid(
                expr,
                "A type is written without quotes, as in string or list(number).",
            ));
        };
        Ok(match (name, arguments) {
            ("string", None) => TypeExpr::Exact(Type::String),
            ("number", None) => TypeExpr::Exact(Type::Number),
            ("bool", None) => TypeExpr::Exact(Type::Bool),
            ("any", None) => TypeExpr::Exact(Type::Dynamic),
            ("list", Some([element])) => TypeExpr::List(self.type_expr(element)?.into()),
            ("set", Some([element])) => TypeExpr::Set(self.type_expr(element)?.into()),
            ("map", Some([element])) => TypeExpr::Map(self.type_expr(element)?.into()),
            ("tuple", Some([Expr { kind: ExprKind::Tuple(elements), .. }])) => TypeExpr::Tuple(
                elements.iter().map(|element| self.type_expr(element)).collect::<Result<_, _>>()?,
            ),
            ("object", Some([Expr { kind: ExprKind::Object(entries), .. }])) => {
                self.object_type(entries)?
            }
            _ => return Err(invalid(expr, advice(name))),
        })
    }

    fn object_type(&mut self, entries: &[(Expr, Expr)]) -> Result<TypeExpr, Diagnostic> {
        let mut seen = Set::default();
        let mut attributes = Vec::with_capacity(entries.len());
        for (key, value) in entries {
            let is_bare = key.is_json() || is_identifier(key.span.text());
            let name = key
                .as_literal()
                .and_then(|key| key.as_name())
                .filter(|name| is_bare && is_identifier(name));
            let name =
                name.ok_or_else(|| invalid(key, "An object type's attributes have bare names."))?;
            if !seen.insert(name) {
                return Err(invalid(key, format!("The attribute {name:?} is declared twice.")));
            }
            let (ty, optional, default) = match constructor(value) {
                Some(("optional", Some([ty]))) => (ty, true, None),
                Some(("optional", Some([ty, default]))) => (ty, true, Some(default.clone())),
                _ => (value, false, None),
            };
            default.iter().for_each(|default| self.check_closed(default));
            attributes.push(AttributeTypeExpr {
                name: name.clone(),
                ty: self.type_expr(ty)?,
                optional,
                default,
            });
        }
        Ok(TypeExpr::Object(attributes))
    }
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

//! `variable`, `locals` and `output` blocks.

use super::Decoder;
use super::conditions::mentions;
use super::fields::take;
use crate::addr::Name;
use crate::config::{
    Argument, Block, Body, Condition, Expr, ExprKind, Output, Reference, TypeExpr, Variable,
};
use crate::value::Value;

/// A `module` block gives these names meanings of its own.
const RESERVED_VARIABLES: [&str; 10] = [
    "source",
    "version",
    "count",
    "for_each",
    "depends_on",
    "providers",
    "provider",
    "lifecycle",
    "locals",
    "_",
];

impl Decoder<'_> {
    pub(super) fn variable(&mut self, Block { labels, mut body, .. }: Block) {
        let name = &labels[0];
        self.check_name(name, "variable name", &body.span);
        if RESERVED_VARIABLES.contains(&&**name) {
            let detail = format!(
                "{name:?} is reserved, because it has a meaning of its own in module blocks."
            );
            self.error(&body.span, "Invalid variable name", detail);
        }
        let variable = Variable {
            constraint: self
                .syntax(&mut body, "type")
                .and_then(|expr| self.noted(TypeExpr::of_variable(&expr))),
            default: self.default(&mut body),
            description: self.description(&mut body),
            sensitive: self.flag(&mut body, "sensitive") == Some(true),
            ephemeral: self.flag(&mut body, "ephemeral") == Some(true),
            nullable: self.flag(&mut body, "nullable") != Some(false),
            is_const: self.flag(&mut body, "const"),
            deprecated: self.deprecation(&mut body),
            validations: self.validations(&mut body, name),
            span: body.span.clone(),
        };
        let arguments = [
            "type",
            "default",
            "description",
            "sensitive",
            "ephemeral",
            "nullable",
            "const",
            "deprecated",
        ];
        self.refuse_rest(&body, &arguments, &["validation"]);
        if let Some(default) = &variable.default
            && !variable.nullable
            && default.as_literal().is_some_and(Value::is_null)
        {
            self.error(
                &default.span,
                "Invalid default value for variable",
                "It is null, but nullable is false.",
            );
        }
        if let Some(earlier) = self.module.variables.insert(name.clone(), variable) {
            self.duplicate("variable", name, earlier.span, &body.span);
        }
    }

    fn default(&mut self, body: &mut Body) -> Option<Expr> {
        let default = take(body, "default")?;
        self.check_closed(&default);
        Some(default)
    }

    fn description(&mut self, body: &mut Body) -> Option<String> {
        self.text(&take(body, "description")?, "description")
    }

    fn deprecation(&mut self, body: &mut Body) -> Option<String> {
        let expr = take(body, "deprecated")?;
        let message = self.text(&expr, "deprecated")?;
        if message.trim().is_empty() {
            self.error(
                &expr.span,
                "Empty \"deprecated\" message",
                "It should say what to use instead.",
            );
        }
        Some(message)
    }

    /// Reports references and calls in an expression that must stand on its own.
    pub(super) fn check_closed(&mut self, expr: &Expr) {
        self.noted(expr.check_closed());
    }

    fn validations(&mut self, body: &mut Body, name: &Name) -> Vec<Condition> {
        let validations = self.conditions(body, "validation");
        let own = Reference::Variable(name.clone());
        for Condition { condition, .. } in &validations {
            if !mentions(condition).0.iter().any(|mention| mention.reference == own) {
                let detail =
                    format!("The condition must refer to var.{name}, the value that it tests.");
                self.error(&condition.span, "Invalid variable validation condition", detail);
            }
        }
        validations
    }

    pub(super) fn locals(&mut self, body: Body) {
        for Argument { name, name_span, mut expr } in self.only_arguments(body) {
            self.check_name(&name, "local value name", &name_span);
            self.read_templates(&mut expr);
            if let Some(earlier) = self.module.locals.insert(name.clone(), expr) {
                self.duplicate("local value", &name, earlier.span, &name_span);
            }
        }
    }

    pub(super) fn output(&mut self, Block { labels, mut body, .. }: Block) {
        let name = &labels[0];
        self.check_name(name, "output name", &body.span);
        self.require(&body, &["value"]);
        let value = self.expr(&mut body, "value");
        let ty =
            self.syntax(&mut body, "type").and_then(|ty| self.noted(TypeExpr::of_variable(&ty)));
        let description = self.description(&mut body);
        let sensitive = self.flag(&mut body, "sensitive") == Some(true);
        let ephemeral = self.flag(&mut body, "ephemeral") == Some(true);
        let deprecated = self.deprecation(&mut body);
        let depends_on = self.depends_on(&mut body);
        let preconditions = self.conditions(&mut body, "precondition");
        for block in self.blocks(&mut body, "postcondition", 0) {
            self.error(
                &block.body.span,
                "Postconditions are not allowed",
                "An output has only preconditions.",
            );
        }
        let arguments =
            ["value", "type", "description", "sensitive", "ephemeral", "deprecated", "depends_on"];
        self.refuse_rest(&body, &arguments, &["precondition"]);
        if ephemeral && self.is_root {
            let detail =
                "The root module's outputs are stored in the state, so they cannot be ephemeral.";
            self.error(&body.span, "Ephemeral output in the root module", detail);
        }
        let Some(mut value) = value else { return };
        if let Some(ty) = ty {
            let span = value.span.clone();
            value = Expr { kind: ExprKind::Convert(value.into(), ty.into()), span };
        }
        let span = body.span.clone();
        let output = Output {
            value,
            description,
            sensitive,
            ephemeral,
            deprecated,
            depends_on,
            preconditions,
            span,
        };
        if let Some(earlier) = self.module.outputs.insert(name.clone(), output) {
            self.duplicate("output", name, earlier.span, &body.span);
        }
    }
}

//! String templates, and templates that functions read from elsewhere.

use super::budget::BYTES_PER_STEP;
use super::walk::Walk;
use crate::diag::Span;
use crate::syntax::is_identifier;
use crate::syntax::{Expr, ExprKind};
use crate::value::{Marks, Refinement, Type, Value, View};
use std::fmt::Write;

/// The most that is remembered of how an unknown string starts.
const MAX_PREFIX: usize = 128;

/// How many times `Limits::nesting` the expressions of templates that render each other may nest in all.
const TEMPLATE_NESTING: usize = 3;

/// A string being put together. Once a part is unknown, the text so far is its prefix.
#[derive(Default)]
struct Text {
    text: String,
    marks: Marks,
    is_unknown: bool,
}

impl Text {
    fn into_value(self) -> Value {
        let value = if self.is_unknown {
            let prefix = &self.text[..self.text.floor_char_boundary(MAX_PREFIX)];
            Value::refined(Type::String, Refinement::starting_with(prefix))
        } else {
            self.text.into()
        };
        value.marked(self.marks)
    }
}

impl Walk<'_> {
    pub(super) fn template(&mut self, parts: &[Expr], span: &Span) -> Value {
        let mut text = Text::default();
        for part in parts {
            let value = self.value(part);
            self.append(&value, &part.span, &mut text);
            self.check_string(text.text.len(), span);
        }
        self.spend(text.text.len() / BYTES_PER_STEP, span);
        text.into_value()
    }

    pub(super) fn join(&mut self, tuple: &Expr) -> Value {
        let parts = self.value(tuple);
        let mut text =
            Text { marks: parts.marks(), is_unknown: !parts.is_known(), ..Text::default() };
        self.repeat(parts.children().iter(), |walk, part| {
            walk.append(part, &tuple.span, &mut text);
            walk.check_string(text.text.len(), &tuple.span);
        });
        self.spend(text.text.len() / BYTES_PER_STEP, &tuple.span);
        text.into_value()
    }

    fn append(&mut self, value: &Value, span: &Span, text: &mut Text) {
        text.marks |= value.marks();
        match value.view() {
            View::Unknown => text.is_unknown = true,
            View::String(_) | View::Number(_) | View::Bool(_) if text.is_unknown => {}
            View::String(part) => text.text.push_str(part),
            View::Number(number) => _ = write!(text.text, "{number}"),
            View::Bool(flag) => _ = write!(text.text, "{flag}"),
            _ => {
                text.is_unknown = true;
                self.fail(span, "Invalid template interpolation value", || {
                    let found = if value.is_null() { "null".into() } else { value.ty().with_article() };
                    format!("Only a string, number or bool can be part of a string, and this is {found}.")
                });
            }
        }
    }

    pub(super) fn render(&mut self, template: &Expr, variables: &Value) -> Value {
        if self.depth > self.evaluator.env.limits.nesting() * TEMPLATE_NESTING {
            let detail = "The limit on the depth of recursion was reached. Does a template render itself without end?";
            return self.halt(&template.span, "Templates are nested too deeply", detail.into());
        }
        self.variables = Some(variables.clone());
        self.hidden = variables.marks();
        let names = variables.entries().map_or(&[][..], |entries| entries.keys());
        if let Some(name) = names.iter().find(|name| !is_identifier(name)) {
            let shown = Value::from(name.clone()).marked(self.hidden);
            self.fail(&template.span, "Invalid template variable name", || {
                format!("The name {shown} must start with a letter and hold only letters, digits, _ and -.")
            });
        }
        // A missing variable is an error even in a loop that has no rounds this time.
        template.for_each_open(&mut |open| {
            if let ExprKind::Named { root, .. } = &open.kind
                && let Err(error) = self.variable(variables, root)
            {
                self.fail_firmly(error, &open.span);
            }
        });
        self.value(template).marked(variables.marks())
    }
}

//! The values of arguments. Each piece of code is parsed alone, so it cannot reach beyond its argument.

use super::literal::{self, Types, quoted};
use crate::diag::{Diagnostics, Source};
use crate::limits::Limits;
use crate::syntax;
use crate::value::Value;

type Text = Result<String, Diagnostics>;

/// The value of an argument: a literal, made from anything that a [`Value`] can be made from, or code,
/// made by [`expr`] or [`template`].
#[derive(Clone, Debug)]
pub struct Expr(Form);

#[derive(Clone, Debug)]
enum Form {
    Literal(Value),
    /// Exactly one expression when it is followed by a line break.
    Code(Text),
}

impl<T: Into<Value>> From<T> for Expr {
    fn from(value: T) -> Self {
        Self(Form::Literal(value.into()))
    }
}

impl Expr {
    pub(super) fn code(text: Text) -> Self {
        Self(Form::Code(text))
    }

    pub(super) fn as_literal(&self) -> Option<&Value> {
        match &self.0 {
            Form::Literal(value) => Some(value),
            Form::Code(_) => None,
        }
    }

    pub(super) fn into_text(self) -> Text {
        match self.0 {
            Form::Literal(value) => Ok(literal::text(&value, Types::Kept)?),
            Form::Code(text) => text,
        }
    }

    /// Text after which a comma may follow at once, even if it ends in a heredoc.
    fn into_item(self) -> Text {
        self.into_text().map(|text| if text.contains('\n') { format!("({text}\n)") } else { text })
    }
}

/// An HCL expression, such as `aws_subnet.private[*].id` or `var.size * 2`.
pub fn expr(code: &str) -> Expr {
    let parsed = syntax::parse_expression(&Source::new("<expr>", code), &Limits::default());
    Expr::code(parsed.map(|parsed| match parsed.span.text() {
        text if fits_an_argument(text) => text.to_owned(),
        text => format!("({text}\n)"),
    }))
}

/// Whether the expression keeps its meaning without parentheses, which types and references cannot have.
fn fits_an_argument(code: &str) -> bool {
    !code.contains('\n')
        || syntax::parse_body(&Source::new("", format!("x = {code}")), &Limits::default())
            .is_ok_and(|body| {
                body.argument("x").is_some_and(|argument| argument.expr.span.text() == code)
            })
}

/// A string with `${ }` and `%{ }` sequences, such as `web-${count.index}`. Outside those, quotes,
/// backslashes and line breaks are ordinary text.
pub fn template(text: &str) -> Expr {
    Expr::code(syntax::quote_template(&Source::new("<template>", text), &Limits::default()))
}

/// `[a, b]`, whose items may be literals or code.
pub fn list<T: Into<Expr>>(items: impl IntoIterator<Item = T>) -> Expr {
    let items: Result<Vec<_>, _> = items.into_iter().map(|item| item.into().into_item()).collect();
    Expr::code(items.map(|items| format!("[{}]", items.join(", "))))
}

/// `{ key = value }`, whose keys are literal and whose values may be literals or code.
pub fn object<K: AsRef<str>, V: Into<Expr>>(entries: impl IntoIterator<Item = (K, V)>) -> Expr {
    let entry = |(key, value): (K, V)| {
        Ok(format!("{} = {}", quoted(key.as_ref()), value.into().into_item()?))
    };
    let entries: Result<Vec<_>, Diagnostics> = entries.into_iter().map(entry).collect();
    Expr::code(entries.map(|entries| format!("{{{}}}", entries.join(", "))))
}

//! A block of the CLI configuration.

use crate::diag::{Diagnostic, Span};
use crate::install::literal::{self, invalid};
use crate::syntax::{Expr, ExprKind};
use crate::value::Type;

/// The entries of one object. Names may repeat, as those of blocks do.
#[derive(Clone, Copy)]
pub(in crate::install) struct Table<'a> {
    entries: &'a [(Expr, Expr)],
    pub span: &'a Span,
}

impl<'a> Table<'a> {
    /// The blocks that a value stands for: one object, or in JSON a list of them.
    pub fn all_in(value: &'a Expr) -> Result<Vec<Self>, Diagnostic> {
        let objects = match &value.kind {
            ExprKind::Tuple(elements) => elements,
            _ => std::slice::from_ref(value),
        };
        let table = |object: &'a Expr| match &object.kind {
            ExprKind::Object(entries) => Ok(Self { entries, span: &object.span }),
            _ => Err(invalid(&object.span, "A block is required here.")),
        };
        objects.iter().map(table).collect()
    }

    /// Each entry's name and value.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, &'a Expr)> {
        self.entries.iter().map(|(name, value)| (literal::string(name).unwrap_or_default(), value))
    }

    /// The blocks of one kind.
    pub fn blocks(self, kind: &str) -> Result<Vec<Self>, Diagnostic> {
        let mut blocks = Vec::new();
        for (_, value) in self.entries().filter(|(name, _)| name.eq_ignore_ascii_case(kind)) {
            blocks.extend(Self::all_in(value)?);
        }
        Ok(blocks)
    }

    /// The last value of a setting.
    pub fn get(self, setting: &str) -> Option<&'a Expr> {
        let (_, value) =
            self.entries().filter(|(name, _)| name.eq_ignore_ascii_case(setting)).last()?;
        Some(value)
    }

    pub fn required(self, setting: &str) -> Result<&'a Expr, Diagnostic> {
        let missing = || invalid(self.span, format!("The argument {setting:?} is required."));
        self.get(setting).ok_or_else(missing)
    }

    pub fn string(self, setting: &str) -> Result<Option<&'a str>, Diagnostic> {
        self.get(setting).map(literal::string).transpose()
    }

    /// The elements of a list that may be left out.
    pub fn list(self, setting: &str) -> Result<&'a [Expr], Diagnostic> {
        literal::list(self.get(setting))
    }

    pub fn number(self, setting: &str) -> Result<Option<u32>, Diagnostic> {
        let Some(expr) = self.get(setting) else { return Ok(None) };
        let number = literal::converted(expr, &Type::Number).and_then(|value| value.as_i64());
        let number = number.and_then(|number| number.try_into().ok());
        number.map(Some).ok_or_else(|| invalid(&expr.span, "This must be a whole number."))
    }

    pub fn flag(self, setting: &str) -> Result<Option<bool>, Diagnostic> {
        let Some(expr) = self.get(setting) else { return Ok(None) };
        let flag = literal::converted(expr, &Type::Bool).and_then(|value| value.as_bool());
        flag.map(Some).ok_or_else(|| invalid(&expr.span, "This must be true or false."))
    }
}

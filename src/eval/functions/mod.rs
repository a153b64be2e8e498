//! The table of built-in functions. It handles conversion, null, unknown and marks once for all of them.

mod args;
mod assume;
mod attempt;
mod base64;
mod cache;
mod call;
mod callee;
mod choose;
mod cidr;
mod conversion;
mod csv;
mod custom;
mod decimal;
mod files;
mod format;
mod graphemes;
mod json;
mod lists;
mod maps;
mod moment;
mod numbers;
mod paths;
mod search;
mod sets;
mod strings;
mod table;
mod templates;
mod tfvars;
mod time;

#[cfg(feature = "functions")]
mod charsets;
#[cfg(feature = "functions")]
mod crypto;
#[cfg(feature = "functions")]
mod fileset;
#[cfg(feature = "functions")]
mod gzip;
#[cfg(feature = "functions")]
mod regex;
#[cfg(feature = "functions")]
mod rsa;
#[cfg(feature = "functions")]
mod url;
#[cfg(feature = "functions")]
mod yaml;

#[cfg(all(test, feature = "functions"))]
mod tests;

use super::{Evaluator, Failure};
use crate::diag::Diagnostic;
use crate::value::{Type, Value};
pub(crate) use cache::Caches;
pub use custom::Function;
pub(crate) use tfvars::decode_tfvars;

/// A parameter's type, in a form that a `const` table can hold.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Any,
    Bool,
    Number,
    String,
    List(&'static Kind),
    Set(&'static Kind),
    Map(&'static Kind),
}

impl Kind {
    fn ty(self) -> Type {
        match self {
            Self::Any => Type::Dynamic,
            Self::Bool => Type::Bool,
            Self::Number => Type::Number,
            Self::String => Type::String,
            Self::List(element) => Type::list(element.ty()),
            Self::Set(element) => Type::set(element.ty()),
            Self::Map(element) => Type::map(element.ty()),
        }
    }
}

/// By default an argument is converted to its kind; null is an error; an unknown gives an unknown result
/// with no call; and marks at any depth are taken off and put on the result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Param {
    pub name: &'static str,
    pub kind: Kind,
    pub allow_null: bool,
    pub allow_unknown: bool,
    pub allow_marked: bool,
    /// An unknown at any depth gives an unknown result.
    pub wholly_known: bool,
}

pub(crate) const fn param(name: &'static str, kind: Kind) -> Param {
    Param {
        name,
        kind,
        allow_null: false,
        allow_unknown: false,
        allow_marked: false,
        wholly_known: false,
    }
}

impl Param {
    pub const fn nullable(self) -> Self {
        Self { allow_null: true, ..self }
    }
    pub const fn unknown(self) -> Self {
        Self { allow_unknown: true, ..self }
    }
    pub const fn marked(self) -> Self {
        Self { allow_marked: true, ..self }
    }
    pub const fn wholly_known(self) -> Self {
        Self { wholly_known: true, ..self }
    }
}

/// The type of the unknown that stands for a result.
#[derive(Clone, Copy)]
pub(crate) enum Returns {
    Fixed(Kind),
    /// From the arguments, any of which may be unknown.
    Computed(fn(&[Value]) -> Result<Type, Problem>),
}

/// Why a call failed. If an argument is sensitive the table withholds the message, which may quote it.
#[derive(Debug)]
pub(crate) enum Problem {
    Argument(usize, String),
    Call(String),
    /// From a nested evaluation.
    Nested(Failure),
    /// By a confinement. It quotes no argument, and ends the evaluation.
    Refused(Diagnostic),
}

pub(crate) type Run = fn(&Evaluator<'_>, &[Value]) -> Result<Value, Problem>;

#[derive(Clone, Copy)]
pub(crate) struct Builtin {
    pub name: &'static str,
    pub params: &'static [Param],
    pub variadic: Option<Param>,
    pub returns: Returns,
    pub run: Run,
    /// Unknown until the apply.
    pub impure: bool,
    /// Otherwise an unknown result is known not to be null.
    pub may_return_null: bool,
}

pub(crate) const fn builtin(
    name: &'static str,
    params: &'static [Param],
    returns: Returns,
    run: Run,
) -> Builtin {
    Builtin { name, params, variadic: None, returns, run, impure: false, may_return_null: false }
}

impl Builtin {
    /// Whether two calls with the same arguments may differ. `templatefile` is not among these, because the
    /// calls inside its template are.
    pub fn may_vary(&self) -> bool {
        self.impure || self.name.starts_with("file")
    }

    fn reads_files(&self) -> bool {
        self.name.starts_with("file") || self.name == "templatefile"
    }

    /// Whether its work does not grow with its arguments, so that loops may call it on large collections.
    fn only_picks(&self) -> bool {
        matches!(self.name, "element" | "length" | "lookup")
    }

    pub const fn variadic(self, rest: Param) -> Self {
        Self { variadic: Some(rest), ..self }
    }
    pub const fn impure(self) -> Self {
        Self { impure: true, ..self }
    }
    pub const fn may_return_null(self) -> Self {
        Self { may_return_null: true, ..self }
    }
}

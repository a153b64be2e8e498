//! The kinds of function, and what each asks of its arguments.

use super::{Builtin, Function};
use crate::schema::Signature;
use crate::syntax::LocalProvider;
use crate::value::{Type, Value};

pub(super) enum Callee<'a> {
    Builtin(&'static Builtin),
    Registered(&'a Function),
    Provider(&'a LocalProvider, Box<Signature>),
}

/// What one argument must be.
pub(super) struct Slot<'a> {
    pub name: &'a str,
    pub ty: Type,
    pub allow_null: bool,
    pub allow_marked: bool,
    /// Whether an argument is known enough to make the call.
    pub is_ready: fn(&Value) -> bool,
}

impl Callee<'_> {
    /// How many arguments it needs, and whether it takes more.
    pub fn arity(&self) -> (usize, bool) {
        let of = |signature: &Signature| (signature.parameters.len(), signature.variadic.is_some());
        match self {
            Self::Builtin(builtin) => (builtin.params.len(), builtin.variadic.is_some()),
            Self::Registered(function) => of(&function.signature),
            Self::Provider(_, signature) => of(signature),
        }
    }

    /// The steps that it takes to read or to make these values.
    pub fn cost(&self, values: &[Value]) -> usize {
        let only_picks = matches!(self, Self::Builtin(builtin) if builtin.only_picks());
        // Even `length` has to read all of a string.
        let handled = values.iter().filter(|value| !only_picks || value.as_str().is_some());
        handled.fold(0, |steps, value| steps.saturating_add(value.weight()))
    }

    pub fn slot(&self, position: usize) -> Option<Slot<'_>> {
        let signature = match self {
            Self::Registered(function) => &*function.signature,
            Self::Provider(_, signature) => signature,
            Self::Builtin(builtin) => {
                let param = builtin.params.get(position).or(builtin.variadic.as_ref())?;
                let is_ready = match (param.wholly_known, param.allow_unknown) {
                    (true, _) => Value::is_wholly_known,
                    (_, true) => |_: &Value| true,
                    _ => Value::is_known,
                };
                let allow_null = param.allow_null;
                let allow_marked = param.allow_marked;
                return Some(Slot {
                    name: param.name,
                    ty: param.kind.ty(),
                    allow_null,
                    allow_marked,
                    is_ready,
                });
            }
        };
        let parameter = signature.parameters.get(position).or(signature.variadic.as_ref())?;
        let is_ready =
            if parameter.allow_unknown { |_: &Value| true } else { Value::is_wholly_known };
        let ty = parameter.ty.clone();
        let allow_null = parameter.allow_null;
        Some(Slot { name: &parameter.name, ty, allow_null, allow_marked: false, is_ready })
    }
}

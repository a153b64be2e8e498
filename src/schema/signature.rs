//! The types of a function's arguments and result.

use crate::addr::Name;
use crate::value::Type;
use std::sync::Arc;

/// A parameter of a function.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: Name,
    pub ty: Type,
    pub allow_null: bool,
    pub allow_unknown: bool,
    pub description: Arc<str>,
}

/// What a provider's or an embedder's function takes and gives.
///
/// Arguments are converted to their parameters' types. While any is unknown the function is not called,
/// and its result is unknown.
#[derive(Clone, Debug)]
pub struct Signature {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) variadic: Option<Parameter>,
    pub(crate) returns: Type,
    pub(crate) summary: Arc<str>,
    pub(crate) description: Arc<str>,
}

impl Signature {
    /// A function of no arguments that gives a value of this type.
    pub fn returning(returns: Type) -> Self {
        Self {
            parameters: Vec::new(),
            variadic: None,
            returns,
            summary: Arc::default(),
            description: Arc::default(),
        }
    }

    /// Adds a parameter that refuses null.
    #[must_use]
    pub fn parameter(mut self, name: &str, ty: Type) -> Self {
        self.parameters.push(not_null(name, ty));
        self
    }

    /// Adds a parameter that accepts null.
    #[must_use]
    pub fn nullable_parameter(mut self, name: &str, ty: Type) -> Self {
        self.parameters.push(Parameter { allow_null: true, ..not_null(name, ty) });
        self
    }

    /// Accepts any number of further arguments of this type, none of them null.
    #[must_use]
    pub fn variadic(mut self, name: &str, ty: Type) -> Self {
        self.variadic = Some(not_null(name, ty));
        self
    }

    /// Says what it does, in plain text, to editors and generators of documentation.
    #[must_use]
    pub fn described(self, text: &str) -> Self {
        Self { description: text.into(), ..self }
    }
}

fn not_null(name: &str, ty: Type) -> Parameter {
    Parameter {
        name: name.into(),
        ty,
        allow_null: false,
        allow_unknown: false,
        description: Arc::default(),
    }
}

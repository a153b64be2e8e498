//! One attribute of a block: its type, and who may set it.

use super::{Description, Nesting, Schema};
use crate::value::{AttributeConstraint, Constraint, Type, Value, ValueError};
use std::sync::Arc;

/// An argument that the configuration sets, or a result that the provider computes.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// For a nested attribute, the type that its nesting implies.
    pub(crate) ty: Type,
    /// Protocol 6's nested attributes; that schema has no blocks.
    pub(crate) nested: Option<(Nesting, Arc<Schema>)>,
    pub(crate) required: bool,
    pub(crate) optional: bool,
    pub(crate) computed: bool,
    pub(crate) sensitive: bool,
    pub(crate) write_only: bool,
    pub(crate) deprecated: bool,
    pub(crate) description: Description,
    /// Only for providers written in Rust: a change replaces the object.
    pub(crate) forces_replacement: bool,
    /// Only for providers written in Rust. An error is kept until there is a call to report it in.
    pub(crate) default: Option<Arc<Result<Value, ValueError>>>,
}

impl Attribute {
    /// An argument that must be set.
    pub fn required(ty: Type) -> Self {
        Self::optional(ty).into_required()
    }

    /// An argument that is null unless it is set.
    pub fn optional(ty: Type) -> Self {
        Self {
            ty,
            nested: None,
            required: false,
            optional: true,
            computed: false,
            sensitive: false,
            write_only: false,
            deprecated: false,
            description: Description::default(),
            forces_replacement: false,
            default: None,
        }
    }

    /// A result that only the provider sets.
    pub fn computed(ty: Type) -> Self {
        Self { computed: true, optional: false, ..Self::optional(ty) }
    }

    /// An optional argument that holds one object or a collection of them, whose own attributes may
    /// be optional, computed, sensitive and so on. Any blocks in `schema` are left out.
    pub fn nested(nesting: Nesting, mut schema: Schema) -> Self {
        schema.blocks.clear();
        schema.layout.take();
        let ty = nesting.around(schema.ty().clone());
        Self { nested: Some((nesting, Arc::new(schema))), ..Self::optional(ty) }
    }

    /// Makes it an argument that must be set.
    #[must_use]
    pub fn into_required(self) -> Self {
        Self { required: true, optional: false, computed: false, default: None, ..self }
    }

    /// Makes it an optional argument whose value the provider chooses when it is not set.
    #[must_use]
    pub fn or_computed(self) -> Self {
        Self { required: false, optional: true, computed: true, ..self }
    }

    /// Makes it an optional argument to which a [`SimpleProvider`](crate::provider::SimpleProvider) gives
    /// this value whenever it is not set. Engines see it as optional and computed.
    ///
    /// The value is converted to the attribute's type, and one that is sensitive makes the attribute so. If it
    /// does not fit, is null or unknown, or the attribute is write-only, every block with this schema is refused.
    #[must_use]
    pub fn or_default(self, value: impl Into<Value>) -> Self {
        let value = value.into();
        Self {
            default: Some(Arc::new(self.resolve_default(&value))),
            sensitive: self.sensitive || value.is_sensitive(),
            ..self.or_computed()
        }
    }

    /// Says what it is for, in plain text, to editors and generators of documentation.
    #[must_use]
    pub fn described(self, text: &str) -> Self {
        Self { description: Description::plain(text), ..self }
    }

    /// Hides its value in plans and messages. The state still holds it.
    #[must_use]
    pub fn sensitive(self) -> Self {
        Self { sensitive: true, ..self }
    }

    /// Passes its value to the provider and stores it nowhere, so that it may be ephemeral.
    #[must_use]
    pub fn write_only(self) -> Self {
        Self { write_only: true, ..self }
    }

    /// Makes a [`SimpleProvider`](crate::provider::SimpleProvider) replace the object when this changes.
    #[must_use]
    pub fn forces_replacement(self) -> Self {
        Self { forces_replacement: true, ..self }
    }

    /// Converts a configured value; attributes that a nested attribute may omit become null.
    pub(crate) fn convert(&self, value: &Value) -> Result<Value, ValueError> {
        if self.nested.is_none() || value.ty() == self.ty {
            value.convert(&self.ty)
        } else {
            self.constraint().apply(value)
        }
    }

    fn constraint(&self) -> Constraint {
        let Some((nesting, schema)) = &self.nested else { return constraint_of(&self.ty) };
        let attributes = schema.attributes.iter().map(|(name, attribute)| {
            let optional = attribute.optional || attribute.computed;
            (
                name.clone(),
                AttributeConstraint { constraint: attribute.constraint(), optional, default: None },
            )
        });
        let object = Constraint::Object(attributes.collect());
        match nesting {
            Nesting::Single | Nesting::Group => object,
            Nesting::List => Constraint::List(Box::new(object)),
            Nesting::Set => Constraint::Set(Box::new(object)),
            Nesting::Map => Constraint::Map(Box::new(object)),
        }
    }
}

fn constraint_of(ty: &Type) -> Constraint {
    let required =
        |ty| AttributeConstraint { constraint: constraint_of(ty), optional: false, default: None };
    match ty {
        Type::List(element) => Constraint::List(Box::new(constraint_of(element))),
        Type::Set(element) => Constraint::Set(Box::new(constraint_of(element))),
        Type::Map(element) => Constraint::Map(Box::new(constraint_of(element))),
        Type::Tuple(elements) => Constraint::Tuple(elements.iter().map(constraint_of).collect()),
        Type::Object(object) => Constraint::Object(
            object.iter().map(|(name, ty)| (name.into(), required(ty))).collect(),
        ),
        _ => Constraint::Exact(ty.clone()),
    }
}

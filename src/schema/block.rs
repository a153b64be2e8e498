//! Schemas of blocks, and the types that they imply.

use super::layout::Layout;
use super::{Attribute, Description};
use crate::addr::Name;
use crate::value::{Type, Value};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

/// The attributes and nested blocks of a resource, a provider configuration or a nested block.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub(crate) version: u64,
    pub(crate) attributes: BTreeMap<Name, Attribute>,
    pub(crate) blocks: BTreeMap<Name, NestedBlock>,
    /// Worked out on first use, so whatever changes the fields above must reset it.
    pub(crate) layout: OnceLock<Layout>,
    pub(crate) description: Description,
    pub(crate) deprecated: bool,
}

/// How many objects a nested block or attribute holds, and how they are told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nesting {
    /// One object, or null.
    Single,
    /// One object. A block that is not written counts as an empty one.
    Group,
    /// Any number, in order.
    List,
    /// Any number, with no order and no duplicates.
    Set,
    /// Any number, each under a key. A block's key is its label.
    Map,
}

/// One kind of block in a [`Schema`].
#[derive(Clone, Debug)]
pub struct NestedBlock {
    pub(crate) nesting: Nesting,
    pub(crate) schema: Arc<Schema>,
    pub(crate) min_items: usize,
    /// Zero means no limit.
    pub(crate) max_items: usize,
}

impl Schema {
    /// A schema with nothing in it, at version 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the version that is stored with each object. Raise it when stored objects need upgrading.
    #[must_use]
    pub fn version(mut self, version: u64) -> Self {
        self.version = version;
        self
    }

    /// Says what it is for, in plain text, to editors and generators of documentation.
    #[must_use]
    pub fn described(self, text: &str) -> Self {
        Self { description: Description::plain(text), ..self }
    }

    /// Adds an attribute, in place of anything else of that name.
    #[must_use]
    pub fn attribute(mut self, name: &str, attribute: Attribute) -> Self {
        self.layout.take();
        self.blocks.remove(name);
        self.attributes.insert(name.into(), attribute);
        self
    }

    /// Adds a kind of nested block, in place of anything else of that name.
    #[must_use]
    pub fn block(self, name: &str, nesting: Nesting, schema: Schema) -> Self {
        self.counted_block(name, nesting, schema, 0..=usize::MAX)
    }

    /// Like [`block`](Self::block), with bounds on how many are written. An upper bound of 0 or
    /// `usize::MAX` means that there is none.
    #[must_use]
    pub fn counted_block(
        mut self,
        name: &str,
        nesting: Nesting,
        schema: Schema,
        count: RangeInclusive<usize>,
    ) -> Self {
        let (min_items, most) = count.into_inner();
        let max_items = if most == usize::MAX { 0 } else { most };
        self.layout.take();
        self.attributes.remove(name);
        self.blocks.insert(
            name.into(),
            NestedBlock { nesting, schema: Arc::new(schema), min_items, max_items },
        );
        self
    }

    /// The object type of its values.
    pub fn ty(&self) -> &Type {
        &self.layout().ty
    }

    /// The value of no object.
    pub(crate) fn null(&self) -> &Value {
        &self.layout().null
    }

    /// The value of an empty body: attributes are null, and collections of blocks are empty.
    pub fn empty_value(&self) -> Value {
        self.layout().empty.clone()
    }

    pub(super) fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| Layout::of(self))
    }
}

impl Nesting {
    /// The type that holds objects of type `object` in this way.
    pub(crate) fn around(self, object: Type) -> Type {
        match self {
            Self::Single | Self::Group => object,
            Self::List => Type::list(object),
            Self::Set => Type::set(object),
            Self::Map => Type::map(object),
        }
    }

    pub(super) fn is_single(self) -> bool {
        matches!(self, Self::Single | Self::Group)
    }
}

impl NestedBlock {
    /// Blocks that may differ in type make a tuple or an object, so their type depends on the value.
    pub(crate) fn ty(&self) -> Type {
        match self.nesting {
            Nesting::List | Nesting::Map if self.schema.layout().has_dynamic => Type::Dynamic,
            nesting => nesting.around(self.schema.ty().clone()),
        }
    }

    /// Its value when no block is written.
    pub(crate) fn empty_value(&self) -> Value {
        let element = self.schema.ty().clone();
        let varies = self.schema.layout().has_dynamic;
        match self.nesting {
            Nesting::Single => Value::null(element),
            Nesting::Group => self.schema.empty_value(),
            Nesting::List if varies => Value::tuple([]),
            Nesting::List => Value::list(element, Vec::new()),
            Nesting::Set => Value::set(element, Vec::new()),
            Nesting::Map if varies => Value::object::<Name>([]),
            Nesting::Map => Value::map::<Name>(element, []),
        }
    }
}

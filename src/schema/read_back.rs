//! Reading a schema, whether it was built in Rust or a plugin gave it.

use super::{Attribute, NestedBlock, Nesting, ProviderSchema, Schema, Signature};
use crate::addr::ResourceMode;
use crate::diag::Diagnostic;
use crate::value::{Type, Value};
use std::ops::RangeInclusive;
use std::sync::Arc;

impl ProviderSchema {
    /// The schema of its `provider` block.
    pub fn config_schema(&self) -> &Schema {
        &self.config
    }

    /// The schema of its `provider_meta` block, if it takes one.
    pub fn meta_schema(&self) -> Option<&Schema> {
        self.meta.as_deref()
    }

    /// The schema of one of its types, or `None` if it has no such type. A plugin's types are decoded on first
    /// use, so this fails if the plugin describes this one wrongly.
    pub fn type_schema(
        &self,
        mode: ResourceMode,
        type_name: &str,
    ) -> Result<Option<Arc<Schema>>, Diagnostic> {
        self.get(mode, type_name)
    }

    /// Its functions, in name order.
    pub fn functions(&self) -> impl Iterator<Item = (&str, &Signature)> {
        self.functions.iter().map(|(name, signature)| (&**name, signature))
    }
}

impl Schema {
    /// The version that is stored with each object.
    pub fn current_version(&self) -> u64 {
        self.version
    }

    /// Its attributes, in name order.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, &Attribute)> {
        self.attributes.iter().map(|(name, attribute)| (&**name, attribute))
    }

    /// Its kinds of nested block, in name order.
    pub fn blocks(&self) -> impl Iterator<Item = (&str, &NestedBlock)> {
        self.blocks.iter().map(|(name, block)| (&**name, block))
    }

    /// What it is for, or nothing. A plugin's may be Markdown.
    pub fn description(&self) -> &str {
        &self.description.text
    }

    /// Whether its plugin advises against using it.
    pub fn is_deprecated(&self) -> bool {
        self.deprecated
    }
}

impl NestedBlock {
    /// How its blocks are told apart.
    pub fn nesting(&self) -> Nesting {
        self.nesting
    }

    /// What each block holds.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// How many may be written, as far as the nesting allows. It ends at `usize::MAX` if there is no bound.
    pub fn count(&self) -> RangeInclusive<usize> {
        self.min_items..=if self.max_items == 0 { usize::MAX } else { self.max_items }
    }
}

impl Attribute {
    /// The type of its values.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// How a [nested](Self::nested) attribute holds its objects, and their schema.
    pub fn nested_schema(&self) -> Option<(Nesting, &Schema)> {
        self.nested.as_ref().map(|(nesting, schema)| (*nesting, &**schema))
    }

    /// Whether it must be set.
    pub fn is_required(&self) -> bool {
        self.required
    }

    /// Whether it may be set or left out.
    pub fn is_optional(&self) -> bool {
        self.optional
    }

    /// Whether the provider gives it a value when it is not set.
    pub fn is_computed(&self) -> bool {
        self.computed
    }

    /// Whether its value is hidden in plans and messages.
    pub fn is_sensitive(&self) -> bool {
        self.sensitive
    }

    /// Whether its value is never stored.
    pub fn is_write_only(&self) -> bool {
        self.write_only
    }

    /// Whether its plugin advises against using it.
    pub fn is_deprecated(&self) -> bool {
        self.deprecated
    }

    /// Whether it was built with [`forces_replacement`](Self::forces_replacement). A plugin's schema never says.
    pub fn is_forcing_replacement(&self) -> bool {
        self.forces_replacement
    }

    /// What [`or_default`](Self::or_default) gave it, if that fits. A plugin's schema never says.
    pub fn default_value(&self) -> Option<&Value> {
        self.default.as_deref()?.as_ref().ok()
    }

    /// What it is for, or nothing. A plugin's may be Markdown.
    pub fn description(&self) -> &str {
        &self.description.text
    }
}

impl Signature {
    /// The name and type of each parameter, without a variadic one.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, &Type)> {
        self.parameters.iter().map(|parameter| (&*parameter.name, &parameter.ty))
    }

    /// The name and type of the parameter that takes any further arguments.
    pub fn variadic_parameter(&self) -> Option<(&str, &Type)> {
        self.variadic.as_ref().map(|parameter| (&*parameter.name, &parameter.ty))
    }

    /// The type of its result.
    pub fn return_type(&self) -> &Type {
        &self.returns
    }

    /// What it does, or nothing. A plugin's may be Markdown.
    pub fn description(&self) -> &str {
        &self.description
    }
}

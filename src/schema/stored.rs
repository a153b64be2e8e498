//! The form in which saved plans hold a schema.

use super::{Attribute, NestedBlock, Nesting, Schema};
use crate::value::{Type, ValueError};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::sync::Arc;

const FORMAT: u32 = 1;

const NESTINGS: [(&str, Nesting); 5] = [
    ("single", Nesting::Single),
    ("group", Nesting::Group),
    ("list", Nesting::List),
    ("set", Nesting::Set),
    ("map", Nesting::Map),
];

#[derive(Serialize, Deserialize)]
struct StoredSchema {
    format: u32,
    version: u64,
    members: Members,
}

type Members = BTreeMap<String, StoredMember>;

/// A plain attribute has a `type`. A nested one has a `nesting`, and a block has a `count` as well.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StoredMember {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    ty: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nesting: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<(usize, usize)>,
    #[serde(skip_serializing_if = "Members::is_empty")]
    members: Members,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Flag {
    Required,
    Optional,
    Computed,
    Sensitive,
    WriteOnly,
    Deprecated,
    ForcesReplacement,
}

impl Schema {
    /// Our own stable JSON form, for saved plans.
    pub(crate) fn write_stored(&self, out: &mut String) {
        let stored =
            StoredSchema { format: FORMAT, version: self.version, members: store_members(self) };
        // Only a key that is not a string could make this fail.
        out.push_str(&serde_json::to_string(&stored).unwrap_or_default());
    }

    pub(crate) fn parse_stored(text: &str) -> Result<Self, ValueError> {
        let stored: StoredSchema = serde_json::from_str(text).map_err(damaged)?;
        if stored.format != FORMAT {
            return Err(ValueError::new(format!(
                "the schema is in format {}, not {FORMAT}",
                stored.format
            )));
        }
        Ok(load_members(stored.members)?.version(stored.version))
    }
}

fn damaged(cause: impl std::fmt::Display) -> ValueError {
    ValueError::new(format!("the stored schema is damaged: {cause}"))
}

fn store_members(schema: &Schema) -> Members {
    let blocks = schema.blocks.iter().map(|(name, block)| {
        let count = Some((block.min_items, block.max_items));
        (name.to_string(), StoredMember { count, ..store_nested(block.nesting, &block.schema) })
    });
    blocks
        .chain(schema.attributes.iter().map(|(name, it)| (name.to_string(), store_attribute(it))))
        .collect()
}

fn store_nested(nesting: Nesting, schema: &Schema) -> StoredMember {
    let nesting = NESTINGS.iter().find(|(_, it)| *it == nesting).map(|(name, _)| name.to_string());
    StoredMember { nesting, members: store_members(schema), ..StoredMember::default() }
}

fn store_attribute(attribute: &Attribute) -> StoredMember {
    let flags = [
        (attribute.required, Flag::Required),
        (attribute.optional, Flag::Optional),
        (attribute.computed, Flag::Computed),
        (attribute.sensitive, Flag::Sensitive),
        (attribute.write_only, Flag::WriteOnly),
        (attribute.deprecated, Flag::Deprecated),
        (attribute.forces_replacement, Flag::ForcesReplacement),
    ];
    let flags = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect();
    if let Some((nesting, schema)) = &attribute.nested {
        return StoredMember { flags, ..store_nested(*nesting, schema) };
    }
    let mut ty = String::new();
    attribute.ty.write_json(&mut ty);
    StoredMember { flags, ty: RawValue::from_string(ty).ok(), ..StoredMember::default() }
}

fn load_members(members: Members) -> Result<Schema, ValueError> {
    let mut schema = Schema::new();
    for (name, member) in members {
        let nesting = NESTINGS.iter().find(|(it, _)| Some(*it) == member.nesting.as_deref());
        let attribute = match (member.ty, nesting, member.count) {
            (Some(ty), None, None) => Attribute::optional(Type::parse_json(ty.get())?),
            (None, Some(&(_, nesting)), None) => {
                Attribute::nested(nesting, load_members(member.members)?)
            }
            (None, Some(&(_, nesting)), Some((min_items, max_items))) => {
                let inner = Arc::new(load_members(member.members)?);
                schema.blocks.insert(
                    name.into(),
                    NestedBlock { nesting, schema: inner, min_items, max_items },
                );
                continue;
            }
            _ => return Err(damaged(format!("{name:?} is neither an attribute nor a block"))),
        };
        schema.attributes.insert(name.into(), with_flags(attribute, &member.flags));
    }
    Ok(schema)
}

fn with_flags(attribute: Attribute, flags: &[Flag]) -> Attribute {
    Attribute {
        required: flags.contains(&Flag::Required),
        optional: flags.contains(&Flag::Optional),
        computed: flags.contains(&Flag::Computed),
        sensitive: flags.contains(&Flag::Sensitive),
        write_only: flags.contains(&Flag::WriteOnly),
        deprecated: flags.contains(&Flag::Deprecated),
        forces_replacement: flags.contains(&Flag::ForcesReplacement),
        ..attribute
    }
}

//! Schemas and function signatures, to and from their messages.

use super::convert::{type_from_wire, type_to_wire};
use super::{Protocol, wire};
use crate::addr::Name;
use crate::schema::{Attribute, Description, NestedBlock, Nesting, Parameter, Schema, Signature};
use crate::value::Type;
use bytes::Bytes;
use prost::Message;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) type Error = Box<dyn std::error::Error + Send + Sync>;

/// How deeply blocks and nested attributes may nest.
const MAX_DEPTH: usize = 64;

/// The kinds of description.
const PLAIN: i32 = 0;
const MARKDOWN: i32 = 1;

const NESTINGS: [(i32, Nesting); 5] = [
    (1, Nesting::Single),
    (2, Nesting::List),
    (3, Nesting::Set),
    (4, Nesting::Map),
    (5, Nesting::Group),
];

fn nesting_from_wire(code: i32) -> Result<Nesting, Error> {
    let found = NESTINGS.iter().find(|(known, _)| *known == code);
    Ok(found.ok_or_else(|| format!("{code} is not a kind of nesting"))?.1)
}

fn nesting_to_wire(nesting: Nesting) -> i32 {
    NESTINGS.iter().find(|(_, known)| *known == nesting).map_or(0, |(code, _)| *code)
}

/// A stray byte in text for people is no reason to refuse a provider.
fn text_from_wire(text: &[u8]) -> Arc<str> {
    String::from_utf8_lossy(text).into()
}

fn text_to_wire(text: &str) -> Bytes {
    Bytes::copy_from_slice(text.as_bytes())
}

fn description_from_wire(text: &[u8], kind: i32) -> Description {
    Description { text: text_from_wire(text), is_markdown: kind == MARKDOWN }
}

fn kind_to_wire(description: &Description) -> i32 {
    if description.is_markdown { MARKDOWN } else { PLAIN }
}

pub(super) fn schema_from_wire(schema: wire::Schema, protocol: Protocol) -> Result<Schema, Error> {
    let mut decoded = block_from_wire(schema.block.unwrap_or_default(), protocol, 0)?;
    decoded.version = schema.version.try_into().map_err(|_| "its version is negative")?;
    Ok(decoded)
}

fn block_from_wire(block: wire::Block, protocol: Protocol, depth: usize) -> Result<Schema, Error> {
    if depth > MAX_DEPTH {
        return Err(format!("it nests more than {MAX_DEPTH} levels deep").into());
    }
    let mut schema = Schema::new();
    schema.description = description_from_wire(&block.description, block.description_kind);
    schema.deprecated = block.deprecated;
    for bytes in block.attributes {
        let (name, attribute) = attribute_from_wire(bytes, protocol, depth)?;
        schema.attributes.insert(name, attribute);
    }
    for nested in block.blocks {
        if schema.attributes.contains_key(&*nested.name) {
            return Err(format!("{:?} is both an attribute and a block", nested.name).into());
        }
        let block = NestedBlock {
            nesting: nesting_from_wire(nested.nesting)?,
            schema: Arc::new(block_from_wire(
                nested.block.unwrap_or_default(),
                protocol,
                depth + 1,
            )?),
            min_items: nested.min_items.try_into().unwrap_or(0),
            max_items: nested.max_items.try_into().unwrap_or(0),
        };
        schema.blocks.insert(nested.name.into(), block);
    }
    Ok(schema)
}

fn attribute_from_wire(
    bytes: Bytes,
    protocol: Protocol,
    depth: usize,
) -> Result<(Name, Attribute), Error> {
    let common = wire::Attribute::decode(bytes.clone())?;
    let wire::AttributeIn6 { nested, write_only } = match protocol {
        Protocol::V5 => wire::AttributeIn6 {
            nested: None,
            write_only: wire::AttributeIn5::decode(bytes)?.write_only,
        },
        Protocol::V6 => wire::AttributeIn6::decode(bytes)?,
    };
    let mut attribute = match nested {
        Some(nested) => nested_from_wire(nested, protocol, depth)?,
        None => Attribute::optional(
            type_from_wire(&common.ty)
                .map_err(|error| format!("the type of {:?}: {error}", common.name))?,
        ),
    };
    attribute.required = common.required;
    attribute.optional = common.optional;
    attribute.computed = common.computed;
    attribute.sensitive = common.sensitive;
    attribute.deprecated = common.deprecated;
    attribute.description = description_from_wire(&common.description, common.description_kind);
    attribute.write_only = write_only;
    Ok((common.name.into(), attribute))
}

fn nested_from_wire(
    nested: wire::NestedAttributes,
    protocol: Protocol,
    depth: usize,
) -> Result<Attribute, Error> {
    let nesting = nesting_from_wire(nested.nesting)?;
    let block = wire::Block { attributes: nested.attributes, ..wire::Block::default() };
    Ok(Attribute::nested(nesting, block_from_wire(block, protocol, depth + 1)?))
}

pub(super) fn schema_to_wire(schema: &Schema, protocol: Protocol) -> Result<wire::Schema, Error> {
    Ok(wire::Schema {
        version: schema.version.try_into()?,
        block: Some(block_to_wire(schema, protocol)?),
    })
}

fn block_to_wire(schema: &Schema, protocol: Protocol) -> Result<wire::Block, Error> {
    let mut block = wire::Block {
        description: text_to_wire(&schema.description.text),
        description_kind: kind_to_wire(&schema.description),
        deprecated: schema.deprecated,
        ..wire::Block::default()
    };
    for (name, attribute) in &schema.attributes {
        block.attributes.push(attribute_to_wire(name, attribute, protocol)?);
    }
    for (name, nested) in &schema.blocks {
        block.blocks.push(wire::NestedBlock {
            name: name.to_string(),
            block: Some(block_to_wire(&nested.schema, protocol)?),
            nesting: nesting_to_wire(nested.nesting),
            min_items: nested.min_items.try_into()?,
            max_items: nested.max_items.try_into()?,
        });
    }
    Ok(block)
}

fn attribute_to_wire(
    name: &str,
    attribute: &Attribute,
    protocol: Protocol,
) -> Result<Bytes, Error> {
    let common = wire::Attribute {
        name: name.to_owned(),
        ty: if attribute.nested.is_none() { type_to_wire(&attribute.ty) } else { Bytes::new() },
        required: attribute.required,
        optional: attribute.optional,
        computed: attribute.computed,
        sensitive: attribute.sensitive,
        deprecated: attribute.deprecated,
        description: text_to_wire(&attribute.description.text),
        description_kind: kind_to_wire(&attribute.description),
    };
    let nested = match &attribute.nested {
        Some((nesting, schema)) => Some(wire::NestedAttributes {
            attributes: block_to_wire(schema, protocol)?.attributes,
            nesting: nesting_to_wire(if *nesting == Nesting::Group {
                Nesting::Single
            } else {
                *nesting
            }),
        }),
        None => None,
    };
    let mut bytes = common.encode_to_vec();
    let write_only = attribute.write_only;
    match (protocol, nested) {
        (Protocol::V5, None) => wire::AttributeIn5 { write_only }.encode(&mut bytes)?,
        (Protocol::V5, Some(_)) => {
            return Err(format!("the nested attribute {name:?} needs protocol 6").into());
        }
        (Protocol::V6, nested) => wire::AttributeIn6 { nested, write_only }.encode(&mut bytes)?,
    }
    Ok(bytes.into())
}

pub(super) fn functions_from_wire(
    entries: Vec<wire::Entry>,
) -> Result<BTreeMap<Name, Signature>, Error> {
    let function = |entry: wire::Entry| match signature_from_wire(entry.message) {
        Ok(signature) => Ok((entry.name.into(), signature)),
        Err(error) => Err(format!("the function {:?}: {error}", entry.name).into()),
    };
    entries.into_iter().map(function).collect()
}

fn signature_from_wire(bytes: Bytes) -> Result<Signature, Error> {
    let function = wire::Function::decode(bytes)?;
    let parameter = |parameter: wire::Parameter| -> Result<Parameter, Error> {
        Ok(Parameter {
            name: parameter.name.into(),
            ty: type_from_wire(&parameter.ty)?,
            allow_null: parameter.allow_null,
            allow_unknown: parameter.allow_unknown,
            description: text_from_wire(&parameter.description),
        })
    };
    Ok(Signature {
        parameters: function.parameters.into_iter().map(parameter).collect::<Result<_, _>>()?,
        variadic: function.variadic.map(parameter).transpose()?,
        returns: type_from_wire(&function.returns.unwrap_or_default().ty)?,
        summary: text_from_wire(&function.summary),
        description: text_from_wire(&function.description),
    })
}

pub(super) fn functions_to_wire(functions: &BTreeMap<Name, Signature>) -> Vec<wire::Entry> {
    let parameter = |parameter: &Parameter| wire::Parameter {
        name: parameter.name.to_string(),
        ty: type_to_wire(&parameter.ty),
        allow_null: parameter.allow_null,
        allow_unknown: parameter.allow_unknown,
        description: text_to_wire(&parameter.description),
    };
    let entry = |(name, signature): (&Name, &Signature)| {
        let function = wire::Function {
            parameters: signature.parameters.iter().map(parameter).collect(),
            variadic: signature.variadic.as_ref().map(parameter),
            returns: Some(wire::Returns { ty: type_to_wire(&signature.returns) }),
            summary: text_to_wire(&signature.summary),
            description: text_to_wire(&signature.description),
        };
        wire::Entry { name: name.to_string(), message: function.encode_to_vec().into() }
    };
    functions.iter().map(entry).collect()
}

/// The version of an identity's schema, and the type of its values.
pub(super) fn identity_from_wire(bytes: Bytes) -> Result<(u64, Type), Error> {
    let schema = wire::IdentitySchema::decode(bytes)?;
    let attributes = schema.attributes.into_iter().map(|it| Ok((it.name, type_from_wire(&it.ty)?)));
    Ok((schema.version.try_into()?, Type::object(attributes.collect::<Result<Vec<_>, Error>>()?)))
}

/// The types of a function's arguments, in order; endless if it is variadic.
pub(super) fn parameter_types(signature: &Signature) -> impl Iterator<Item = &Type> {
    signature
        .parameters
        .iter()
        .chain(signature.variadic.iter().cycle())
        .map(|parameter| &parameter.ty)
}

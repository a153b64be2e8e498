//! Providers' schemas, as `tofu providers schema -json` prints them.

use crate::addr::{ProviderSource, ResourceMode};
use crate::diag::Diagnostic;
use crate::json::{Escaping, Writer};
use crate::schema::{
    Attribute, Description, NestedBlock, Nesting, Parameter, ProviderSchema, Schema, Signature,
};
use std::collections::BTreeMap;
use std::sync::Arc;

const MODES: [(ResourceMode, &str); 3] = [
    (ResourceMode::Managed, "resource_schemas"),
    (ResourceMode::Data, "data_source_schemas"),
    (ResourceMode::Ephemeral, "ephemeral_resource_schemas"),
];

/// What [`Engine::schemas`](crate::Engine::schemas) gives, as one line in the format of
/// `tofu providers schema -json`, with no final line feed. It fails if a plugin describes a type wrongly.
pub fn schemas_json(
    schemas: &BTreeMap<ProviderSource, Arc<ProviderSchema>>,
) -> Result<String, Diagnostic> {
    let mut text = String::new();
    Writer::new(&mut text, Escaping::Printable).object(|json| -> Result<(), Diagnostic> {
        json.key("format_version").string("1.0");
        if schemas.is_empty() {
            return Ok(());
        }
        json.key("provider_schemas").object(|json| {
            for (source, provider) in schemas {
                json.key(&source.to_string())
                    .object(|json| write_provider(json, source, provider))?;
            }
            Ok(())
        })
    })?;
    Ok(text)
}

fn write_provider(
    json: &mut Writer<'_>,
    source: &ProviderSource,
    provider: &ProviderSchema,
) -> Result<(), Diagnostic> {
    json.key("provider");
    if source.is_builtin() {
        // OpenTofu gives its own provider no block, not even an empty one.
        json.object(|json| json.key("version").literal(0));
    } else {
        write_schema(json, &provider.config);
    }
    for (mode, key) in MODES {
        let mut types = Vec::new();
        for name in provider.type_names(mode) {
            types.extend(provider.get(mode, name)?.map(|schema| (name, schema)));
        }
        json.optional_map(key, types, |json, schema| write_schema(json, &schema));
    }
    let functions = provider.functions.iter().map(|(name, signature)| (&**name, signature));
    json.optional_map("functions", functions, write_function);
    Ok(())
}

fn write_schema(json: &mut Writer<'_>, schema: &Schema) {
    json.object(|json| {
        json.key("version").literal(schema.version);
        write_block(json.key("block"), schema);
    });
}

/// The depth of a plugin's schema is bounded, so this may recurse.
fn write_block(json: &mut Writer<'_>, schema: &Schema) {
    json.object(|json| {
        write_attributes(json, schema);
        let blocks = schema.blocks.iter().map(|(name, block)| (&**name, block));
        json.optional_map("block_types", blocks, write_nested_block);
        write_description(json, &schema.description);
        json.flag("deprecated", schema.deprecated);
    });
}

fn write_nested_block(json: &mut Writer<'_>, block: &NestedBlock) {
    json.object(|json| {
        json.key("nesting_mode").string(nesting_name(block.nesting));
        write_block(json.key("block"), &block.schema);
        for (key, bound) in [("min_items", block.min_items), ("max_items", block.max_items)] {
            if bound > 0 {
                json.key(key).literal(bound);
            }
        }
    });
}

fn write_attributes(json: &mut Writer<'_>, schema: &Schema) {
    let attributes = schema.attributes.iter().map(|(name, attribute)| (&**name, attribute));
    json.optional_map("attributes", attributes, write_attribute);
}

fn write_attribute(json: &mut Writer<'_>, attribute: &Attribute) {
    json.object(|json| {
        match &attribute.nested {
            None => attribute.ty.write_to(json.key("type")),
            Some((nesting, schema)) => json.key("nested_type").object(|json| {
                write_attributes(json, schema);
                json.key("nesting_mode").string(nesting_name(*nesting));
            }),
        }
        write_description(json, &attribute.description);
        json.flag("deprecated", attribute.deprecated);
        json.flag("required", attribute.required);
        json.flag("optional", attribute.optional);
        json.flag("computed", attribute.computed);
        json.flag("sensitive", attribute.sensitive);
        json.flag("write_only", attribute.write_only);
    });
}

fn write_description(json: &mut Writer<'_>, description: &Description) {
    json.optional_string("description", Some(&description.text));
    json.key("description_kind").string(if description.is_markdown { "markdown" } else { "plain" });
}

fn write_function(json: &mut Writer<'_>, signature: &Signature) {
    json.object(|json| {
        json.key("description").string(&signature.description);
        json.key("summary").string(&signature.summary);
        signature.returns.write_to(json.key("return_type"));
        json.optional_array("parameters", &signature.parameters, write_parameter);
        if let Some(variadic) = &signature.variadic {
            write_parameter(json.key("variadic_parameter"), variadic);
        }
    });
}

fn write_parameter(json: &mut Writer<'_>, parameter: &Parameter) {
    json.object(|json| {
        json.key("name").string(&parameter.name);
        json.key("description").string(&parameter.description);
        parameter.ty.write_to(json.key("type"));
        json.flag("is_nullable", parameter.allow_null);
    });
}

fn nesting_name(nesting: Nesting) -> &'static str {
    match nesting {
        Nesting::Single => "single",
        Nesting::Group => "group",
        Nesting::List => "list",
        Nesting::Set => "set",
        Nesting::Map => "map",
    }
}

//! The configuration that a plan was made from.

use super::expressions::Expressions;
use super::mentions::subject;
use super::modules::mode_name;
use super::providers::{self, Providers};
use super::values::write_value;
use crate::addr::{ResourceMode, ResourceName};
use crate::config::{
    Config, Mention, ModuleCall, ModuleId, ModuleNode, Output, Resource, TypeExpr, Variable,
};
use crate::json::Writer;
use crate::runtime::Schemas;
use crate::value::{Type, Value};

pub(super) struct Configuration<'a> {
    config: &'a Config,
    schemas: &'a Schemas,
    providers: Providers<'a>,
    expressions: Expressions,
}

impl<'a> Configuration<'a> {
    pub fn new(config: &'a Config, schemas: &'a Schemas) -> Self {
        Self {
            config,
            schemas,
            providers: Providers::of(config),
            expressions: Expressions::default(),
        }
    }

    pub fn write(&self, json: &mut Writer<'_>) {
        json.object(|json| {
            self.providers.write(json, &self.expressions, self.schemas);
            self.write_module(json.key("root_module"), ModuleId::ROOT);
        });
    }

    fn write_module(&self, json: &mut Writer<'_>, id: ModuleId) {
        let node = self.config.module(id);
        let module = &*node.module;
        let mut resources: Vec<_> = module.resources.iter().collect();
        resources.sort_by_cached_key(|(name, _)| {
            (name.mode != ResourceMode::Managed, name.mode, name.to_string())
        });
        let outputs = module.outputs.iter().map(|(name, output)| (&**name, output));
        let calls = module
            .calls
            .iter()
            .zip(&node.children)
            .map(|((name, call), id)| (&**name, (call, *id)));
        let variables = module.variables.iter().map(|(name, variable)| (&**name, variable));
        json.object(|json| {
            json.optional_map("outputs", outputs, |json, output| self.write_output(json, output));
            json.optional_array("resources", resources, |json, (name, resource)| {
                self.write_resource(json, node, name, resource);
            });
            json.optional_map("module_calls", calls, |json, (call, id)| {
                self.write_call(json, call, id)
            });
            json.optional_map("variables", variables, |json, variable| {
                self.write_variable(json, variable)
            });
        });
    }

    fn write_output(&self, json: &mut Writer<'_>, output: &Output) {
        json.object(|json| {
            json.flag("sensitive", output.sensitive);
            json.flag("ephemeral", output.ephemeral);
            json.optional_string("deprecated", output.deprecated.as_deref());
            self.expressions.write_expr(json.key("expression"), &output.value);
            write_depends_on(json, &output.depends_on);
            json.optional_string("description", output.description.as_deref());
        });
    }

    fn write_resource(
        &self,
        json: &mut Writer<'_>,
        node: &ModuleNode,
        name: &ResourceName,
        resource: &Resource,
    ) {
        let provider = &resource.provider.provider;
        let schema =
            self.schemas.get(&providers::source(node, provider), name).map(|schema| &**schema);
        json.object(|json| {
            json.key("address").string_of(name);
            json.key("mode").string(mode_name(name.mode));
            json.key("type").string(&name.type_name);
            json.key("name").string(&name.name);
            json.key("provider_config_key").string(&self.providers.resolve(node, provider));
            json.optional_array(
                "provisioners",
                &resource.lifecycle().provisioners,
                |json, provisioner| {
                    json.object(|json| {
                        json.key("type").string("local-exec");
                        self.expressions.write_arguments(json, &provisioner.body.arguments);
                    });
                },
            );
            self.expressions.write_body(json, &resource.body, schema);
            json.key("schema_version").literal(schema.map_or(0, |schema| schema.version));
            self.expressions.write_repetition(json, &resource.repetition);
            write_depends_on(json, &resource.depends_on);
        });
    }

    fn write_call(&self, json: &mut Writer<'_>, call: &ModuleCall, child: ModuleId) {
        json.object(|json| {
            json.key("source").string(&call.source);
            self.expressions.write_arguments(json, &call.arguments);
            self.expressions.write_repetition(json, &call.repetition);
            self.write_module(json.key("module"), child);
            json.optional_string("version_constraint", call.version.as_deref());
            write_depends_on(json, &call.depends_on);
        });
    }

    fn write_variable(&self, json: &mut Writer<'_>, variable: &Variable) {
        json.object(|json| {
            match &variable.constraint {
                None | Some(TypeExpr::Exact(Type::Dynamic)) => {}
                Some(ty) => write_constraint(json.key("type"), ty),
            }
            if let Some(default) = self.default_of(variable) {
                write_value(json.key("default"), &default);
            }
            json.optional_string("description", variable.description.as_deref());
            json.flag("required", variable.default.is_none());
            json.flag("sensitive", variable.sensitive);
            json.flag("ephemeral", variable.ephemeral);
            json.optional_string("deprecated", variable.deprecated.as_deref());
        });
    }

    fn default_of(&self, variable: &Variable) -> Option<Value> {
        let evaluator = self.expressions.evaluator();
        let written = evaluator.expr(variable.default.as_ref()?).ok()?;
        let converted = |ty| evaluator.constraint(ty).ok()?.apply(&written).ok();
        variable.constraint.as_ref().and_then(converted).or(Some(written))
    }
}

fn write_depends_on(json: &mut Writer<'_>, mentions: &[Mention]) {
    json.optional_array("depends_on", mentions, |json, mention| json.string(&subject(mention)));
}

fn write_constraint(json: &mut Writer<'_>, ty: &TypeExpr) {
    match ty {
        TypeExpr::Exact(ty) => ty.write_to(json),
        TypeExpr::List(element) => write_kind(json, "list", |json| write_constraint(json, element)),
        TypeExpr::Set(element) => write_kind(json, "set", |json| write_constraint(json, element)),
        TypeExpr::Map(element) => write_kind(json, "map", |json| write_constraint(json, element)),
        TypeExpr::Tuple(elements) => {
            write_kind(json, "tuple", |json| json.array(elements, write_constraint))
        }
        TypeExpr::Object(attributes) => write_kind(json, "object", |json| {
            let mut attributes: Vec<_> = attributes.iter().collect();
            attributes.sort_by_key(|attribute| &attribute.name);
            json.object(|json| {
                for attribute in &attributes {
                    write_constraint(json.key(&attribute.name), &attribute.ty);
                }
            });
            attributes.retain(|attribute| attribute.optional);
            if !attributes.is_empty() {
                json.array(attributes, |json, attribute| json.string(&attribute.name));
            }
        }),
    }
}

/// An array of the name of a kind of type, and whatever `parameters` writes.
fn write_kind(json: &mut Writer<'_>, kind: &str, parameters: impl FnOnce(&mut Writer<'_>)) {
    json.sequence(|json| {
        json.string(kind);
        parameters(json);
    });
}

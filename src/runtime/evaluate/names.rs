//! What each name in an expression stands for.

use super::context::{Context, Each, This};
use super::namespace::Namespace;
use crate::addr::{Name, ResourceMode, ResourceName};
use crate::analysis::{BlockId, Catalog, ProviderId, reaches_output};
use crate::changes::Keys;
use crate::config::{LocalProvider, Reference, Repetition, Route};
use crate::diag::{Code, Diagnostic};
use crate::eval::{Evaluated, Failure, Phase, Replay};
use crate::ids::Id;
use crate::provider::FunctionRequest;
use crate::runtime::providers::Question;
use crate::runtime::values::{Call, Instances};
use crate::schema::Signature;
use crate::value::{Marks, Type, Value};
use std::cell::RefCell;
use std::ops::Range;
use std::sync::OnceLock;

pub(super) struct Names<'a> {
    pub namespace: &'a Namespace,
    pub context: &'a Context<'a>,
    pub questions: &'a RefCell<Vec<Question>>,
    pub replay: &'a Replay,
    pub is_stopped: &'a dyn Fn() -> bool,
}

impl Names<'_> {
    fn catalog(&self) -> &Catalog {
        &self.namespace.analysis.catalog
    }

    fn variable(&self, name: &Name) -> Result<Value, Diagnostic> {
        let scope = self.context.scope;
        let position = self.catalog().module(scope.module).variables.get_index_of(name);
        let position = position.ok_or_else(|| undeclared(&format_args!("var.{name}")))?;
        match self.context.this {
            Some(This::Variable(own, value)) if own == position => Ok(value.clone()),
            _ => Ok(or_unknown(scope.variables[position].read()?)),
        }
    }

    fn local(&self, name: &Name) -> Result<Value, Diagnostic> {
        let scope = self.context.scope;
        let position = self.catalog().module(scope.module).locals.get_index_of(name);
        let position = position.ok_or_else(|| undeclared(&format_args!("local.{name}")))?;
        Ok(or_unknown(scope.locals[position].read()?))
    }

    fn resource(&self, name: &ResourceName) -> Result<Value, Diagnostic> {
        let catalog = self.catalog();
        let scope = self.context.scope;
        let block = catalog.block_named(scope.module, name).ok_or_else(|| undeclared(name))?;
        let marks =
            if name.mode == ResourceMode::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
        let is_plain = matches!(catalog.resource(block).repetition, Repetition::Once);
        let instances = match scope.resources[catalog.blocks[block].position].read()? {
            Some(instances) if is_plain || !self.namespace.is_validating() => instances,
            _ => return Ok(Value::unknown(Type::Dynamic).marked(marks)),
        };
        let unknown =
            || Value::unknown(catalog.blocks[block].kind.schema.ty().clone()).marked(marks);
        if let Some((position, value)) = self.own_instance(block) {
            // A provisioner gets here only for a single instance, or with a key that does not exist.
            let own =
                |index: usize| Some(if index == position { value.clone() } else { unknown() });
            return Ok(whole_resource(
                instances,
                (0..instances.values().len()).map(own).collect(),
                unknown,
            ));
        }
        cached(&instances.whole, || {
            let values = instances.values().iter().map(|slot| Ok(slot.read()?.cloned()));
            Ok(whole_resource(instances, values.collect::<Result<_, Diagnostic>>()?, unknown))
        })
    }

    fn resource_instance(&self, name: &ResourceName, key: &Value) -> Option<Value> {
        let block = self.catalog().block_named(self.context.scope.module, name)?;
        let instances = self.namespace.values.instances(self.context.scope, block)?;
        let keys = &instances.expansion.keys;
        let position = keys.position(&keys.select(key)?)?;
        match self.own_instance(block) {
            Some((own, value)) if own == position => Some(value.clone()),
            _ => instances.values()[position].ready().cloned(),
        }
    }

    /// One instance of a module call, with only this output.
    fn call_instance(&self, name: &Name, key: &Value, output: &Name) -> Option<Value> {
        let scope = self.context.scope;
        let position = self.catalog().module(scope.module).calls.get_index_of(name)?;
        let call = scope.calls[position].ready()?;
        let keys = &call.expansion.keys;
        let child = call.children.get(keys.position(&keys.select(key)?)?)?;
        let position = self.catalog().module(child.module).outputs.get_index_of(output)?;
        Some(Value::object([(output.clone(), child.outputs[position].ready()?.clone())]))
    }

    fn own_instance(&self, block: BlockId) -> Option<(usize, &Value)> {
        match self.context.this? {
            This::Instance(instance, value) if instance.block == block => {
                Some((instance.position, value))
            }
            _ => None,
        }
    }

    fn module_call(&self, name: &Name, named: Option<&(Route, Name)>) -> Result<Value, Diagnostic> {
        let node = self.catalog().config.module(self.context.scope.module);
        let (position, _, block) = node
            .module
            .calls
            .get_full(name)
            .ok_or_else(|| undeclared(&format_args!("module.{name}")))?;
        let outputs = &self.catalog().module(node.children[position]).outputs;
        let call = match self.context.scope.calls[position].read()? {
            Some(call) if !self.namespace.is_validating() => call,
            _ => {
                let instance =
                    Type::object(outputs.keys().map(|name| (name.clone(), Type::Dynamic)));
                return Ok(Value::unknown(match block.repetition {
                    Repetition::Once | Repetition::Enabled(_) => instance,
                    Repetition::Count(_) => Type::list(instance),
                    Repetition::ForEach(_) => Type::map(instance),
                }));
            }
        };
        let name_of = |output: usize| outputs.keys()[output].clone();
        // Only the output that is named is sure to be final.
        if let Some((route, output)) = named
            && reaches_output(&block.repetition, *route)
            && let Some(output) = outputs.get_index_of(output)
        {
            return cached(&call.narrowed[output], || {
                whole_call(call, output..output + 1, name_of)
            });
        }
        cached(&call.whole, || whole_call(call, 0..outputs.len(), name_of))
    }

    fn bind(&self, local: &LocalProvider) -> Result<ProviderId, Diagnostic> {
        let catalog = self.catalog();
        Ok(catalog.providers.bind(&catalog.config, self.context.scope.module, local)?.provider)
    }

    /// Notes the question, so that the evaluation is run again with its answer.
    fn suspend<T>(&self, question: Question) -> Evaluated<T> {
        self.questions.borrow_mut().push(question);
        Err(Failure::Suspended)
    }
}

impl crate::eval::Scope for Names<'_> {
    fn resolve(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        let Namespace { settings, env, .. } = self.namespace;
        let Context { scope, each, this } = self.context;
        match (reference, each) {
            (Reference::Variable(name), _) => self.variable(name),
            (Reference::Local(name), _) => self.local(name),
            (Reference::Resource { name, .. }, _) => self.resource(name),
            (Reference::Module { call, output }, _) => self.module_call(call, output.as_ref()),
            (Reference::CountIndex, Each::Index(value))
            | (Reference::EachKey, Each::Entry(value, _))
            | (Reference::EachValue, Each::Entry(_, Some(value))) => Ok(value.clone()),
            (Reference::CountIndex, _) => {
                Err(misplaced("count.index", "the arguments of a block that has count"))
            }
            (Reference::EachKey, _) => {
                Err(misplaced("each.key", "the arguments of a block that has for_each"))
            }
            (Reference::EachValue, _) => {
                Err(misplaced("each.value", "the arguments of a block that has for_each"))
            }
            (Reference::SelfObject, _) => match this {
                Some(This::Instance(_, value) | This::Object(value)) => Ok((*value).clone()),
                _ => Err(misplaced("self", "provisioners and postconditions")),
            },
            (Reference::PathModule, _) => {
                Ok(self.catalog().config.module(scope.module).dir.as_str().into())
            }
            (Reference::PathRoot, _) => Ok(".".into()),
            (Reference::PathCwd, _) => Ok(settings.cwd().into()),
            (Reference::Workspace, _) => Ok(settings.workspace.clone().into()),
            (Reference::Applying, _) => {
                Ok(Value::from(env.phase == Phase::Apply).marked(Marks::EPHEMERAL))
            }
            (Reference::ProviderFunction(local), _) => Ok(self.bind(local)?.index().into()),
        }
    }

    /// For an instance that is not ready, the evaluator goes on to read the whole.
    fn instance(&self, of: &Reference, key: &Value) -> Option<Value> {
        match of {
            Reference::Resource { name, .. } => self.resource_instance(name, key),
            Reference::Module { call, output: Some((_, output)) } => {
                self.call_instance(call, key, output)
            }
            _ => None,
        }
    }

    fn signature(&self, provider: &LocalProvider, function: &Name) -> Evaluated<Option<Signature>> {
        let provider = self.bind(provider)?;
        let listed = self.catalog().provider(provider).schema.functions.get(function);
        let (None, Some(functions)) = (listed, &self.namespace.functions) else {
            return Ok(listed.cloned());
        };
        match functions.signature(provider, function) {
            Some(answer) => Ok(Some(answer?)),
            None => self.suspend(Question::Signature(provider, function.clone())),
        }
    }

    fn call(&self, local: &LocalProvider, function: &Name, arguments: Vec<Value>) -> Evaluated {
        let (signature, functions) =
            match (self.signature(local, function)?, &self.namespace.functions) {
                (Some(signature), Some(functions)) => (signature, functions),
                (Some(signature), None) => return Ok(Value::unknown(signature.returns)),
                (None, _) => return Ok(Value::unknown(Type::Dynamic)),
            };
        let provider = self.bind(local)?;
        if let Some(answer) = functions.result(provider, function, &arguments) {
            return Ok(answer?);
        }
        let request = FunctionRequest { name: function.clone(), arguments, signature };
        self.suspend(Question::Result(provider, Box::new(request)))
    }

    fn is_stopped(&self) -> bool {
        (self.is_stopped)()
    }

    fn replay(&self) -> Option<&Replay> {
        Some(self.replay)
    }
}

/// Builds a value once for all its readers. An error, as from a slot that is pending, is not kept.
fn cached(
    cache: &OnceLock<Value>,
    build: impl FnOnce() -> Result<Value, Diagnostic>,
) -> Result<Value, Diagnostic> {
    if let Some(value) = cache.get() {
        return Ok(value.clone());
    }
    let value = build()?;
    Ok(cache.get_or_init(|| value).clone())
}

/// As in OpenTofu, an instance that a target leaves out and that does not exist is no part of it,
/// unless a later index needs its place.
fn whole_resource(
    instances: &Instances,
    mut values: Vec<Option<Value>>,
    unknown: impl Fn() -> Value,
) -> Value {
    match &instances.expansion.keys {
        Keys::Disabled => Value::null(Type::Dynamic),
        Keys::One => values.pop().flatten().unwrap_or_else(unknown),
        Keys::Count(_) => {
            while values.pop_if(|last| last.is_none()).is_some() {}
            Value::tuple(values.into_iter().map(|value| value.unwrap_or_else(&unknown)))
        }
        Keys::Names(names) => Value::object(
            names.iter().zip(values).filter_map(|(name, value)| Some((name.clone(), value?))),
        ),
    }
}

/// A module call with just these outputs in each instance.
fn whole_call(
    call: &Call,
    outputs: Range<usize>,
    name_of: impl Fn(usize) -> Name,
) -> Result<Value, Diagnostic> {
    let mut instances = Vec::with_capacity(call.children.len());
    for child in &call.children {
        let mut entries = Vec::with_capacity(outputs.len());
        for output in outputs.clone() {
            entries.push((name_of(output), or_unknown(child.outputs[output].read()?)));
        }
        instances.push(Value::object(entries));
    }
    Ok(match &call.expansion.keys {
        Keys::One | Keys::Disabled => instances.pop().unwrap_or_else(|| Value::null(Type::Dynamic)),
        Keys::Count(_) => Value::tuple(instances),
        Keys::Names(names) => Value::object(names.iter().cloned().zip(instances)),
    })
}

fn or_unknown(value: Option<&Value>) -> Value {
    value.cloned().unwrap_or_else(|| Value::unknown(Type::Dynamic))
}

fn undeclared(name: &dyn std::fmt::Display) -> Diagnostic {
    Code::InvalidReference
        .error("Reference to something that is not declared")
        .with_detail(format!("This module has no {name}."))
}

fn misplaced(name: &str, only_in: &str) -> Diagnostic {
    Code::InvalidReference
        .error(format!("Invalid reference to {name}"))
        .with_detail(format!("It can be used only in {only_in}."))
}

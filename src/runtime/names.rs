//! Evaluating expressions: what each name stands for in a place.

use super::functions::Question;
use super::{Each, Keys, Place, Run};
use crate::addr::{InstanceKey, Name, ResourceMode, ResourceName};
use crate::config::{Body, Expr, LocalProvider, Module, Reference, Repetition, Route};
use crate::diag::{Diagnostic, Diagnostics};
use crate::eval::{Evaluated, Evaluator, Failure, Phase};
use crate::schema::{Schema, Signature};
use crate::value::{Marks, Type, Value};
use std::cell::Cell;

/// The result of an evaluation that cannot have asked a provider anything.
pub(crate) fn settle<T>(result: Evaluated<T>) -> Result<T, Diagnostics> {
    result.map_err(|failure| match failure {
        Failure::Errors(errors) => errors,
        Failure::Suspended => Diagnostic::error("Provider functions are not allowed here").into(),
    })
}

/// Whether the attribute that follows a module call by this route is an output, and not a key.
pub(crate) fn reaches_output(repetition: &Repetition, route: Route) -> bool {
    match repetition {
        Repetition::Once | Repetition::Enabled(_) => matches!(route, Route::Direct | Route::Splat),
        Repetition::Count(_) => route != Route::Direct,
        Repetition::ForEach(_) => matches!(route, Route::LiteralKey | Route::ComputedKey),
    }
}

impl Run {
    pub async fn evaluate(&self, place: &Place<'_>, expr: &Expr) -> Result<Value, Diagnostics> {
        self.evaluate_with(place, |evaluator| evaluator.expr(expr)).await
    }

    pub async fn evaluate_body(
        &self,
        place: &Place<'_>,
        body: &Body,
        schema: &Schema,
    ) -> Result<Value, Diagnostics> {
        self.evaluate_with(place, |evaluator| evaluator.body(body, schema)).await
    }

    /// Evaluation never waits. When it needs a provider's function it stops, and starts again with the answer.
    async fn evaluate_with(
        &self,
        place: &Place<'_>,
        attempt: impl Fn(Evaluator<'_>) -> Evaluated,
    ) -> Result<Value, Diagnostics> {
        loop {
            let question = {
                let names = Names { run: self, place, question: Cell::new(None) };
                match (attempt(Evaluator { env: &self.env, scope: &names }), names.question.take())
                {
                    (Err(Failure::Suspended), Some(question)) => question,
                    (result, _) => {
                        return settle(result).map_err(|errors| name_the_module(errors, place));
                    }
                }
            };
            Box::pin(self.ask(question)).await;
        }
    }
}

fn name_the_module(errors: Diagnostics, place: &Place<'_>) -> Diagnostics {
    let module = &place.scope.addr;
    if module.is_root() { errors } else { errors.map(|error| error.about(module)) }
}

struct Names<'a> {
    run: &'a Run,
    place: &'a Place<'a>,
    question: Cell<Option<Question>>,
}

impl Names<'_> {
    fn module(&self) -> &Module {
        self.run.catalog.module(self.place.scope.module)
    }

    fn resource(&self, name: &ResourceName) -> Option<Value> {
        let index = self.module().resources.get_index_of(name)?;
        let marks =
            if name.mode == ResourceMode::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
        let instances = self.place.scope.resources[index]
            .get()
            .filter(|instances| *instances.keys() != Keys::Unknown);
        Some(instances.map_or_else(
            || Value::unknown(Type::Dynamic).marked(marks),
            |instances| instances.read_all(),
        ))
    }

    fn call(&self, name: &Name, named: Option<&(Route, Name)>) -> Option<Value> {
        let node = self.run.catalog.config.module(self.place.scope.module);
        let (index, _, block) = node.module.calls.get_full(name)?;
        let outputs = &self.run.catalog.module(node.children[index]).outputs;
        let Some(call) = self.place.scope.calls[index].get().filter(|_| !self.run.is_validating())
        else {
            let instance = Type::object(outputs.keys().map(|name| (name.clone(), Type::Dynamic)));
            return Some(Value::unknown(match block.repetition {
                Repetition::Once | Repetition::Enabled(_) => instance,
                Repetition::Count(_) => Type::list(instance),
                Repetition::ForEach(_) => Type::map(instance),
            }));
        };
        let with_outputs = |chosen: std::ops::Range<usize>| {
            call.expansion.keys.collect(call.children.iter().map(|child| {
                Value::object(
                    chosen
                        .clone()
                        .map(|output| (outputs.keys()[output].clone(), child.outputs.read(output))),
                )
            }))
        };
        let named = named.filter(|(route, _)| reaches_output(&block.repetition, *route));
        let Some(output) = named.and_then(|(_, output)| outputs.get_index_of(output)) else {
            return Some(call.whole.get_or_init(|| with_outputs(0..outputs.len())).clone());
        };
        if call.narrowed.get(output).is_none() {
            call.narrowed.set(output, with_outputs(output..output + 1));
        }
        Some(call.narrowed.read(output))
    }

    fn answer<T>(&self, recall: Result<Evaluated<T>, Question>) -> Evaluated<T> {
        recall.unwrap_or_else(|question| {
            self.question.set(Some(question));
            Err(Failure::Suspended)
        })
    }
}

impl crate::eval::Scope for Names<'_> {
    fn resolve(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        let Place { scope, each, this } = self.place;
        let misplaced = |name: &str, only: &str| {
            Err(Diagnostic::error(format!("Invalid reference to {name}"))
                .with_detail(format!("It can be used only {only}.")))
        };
        let value = match (reference, each) {
            (Reference::Variable(name), _) => {
                self.module().variables.get_index_of(name).map(|index| scope.variables.read(index))
            }
            (Reference::Local(name), _) => {
                self.module().locals.get_index_of(name).map(|index| scope.locals.read(index))
            }
            (Reference::Resource { name, .. }, _) => self.resource(name),
            (Reference::Module { call, output }, _) => self.call(call, output.as_ref()),
            (Reference::CountIndex, Each::Index(value))
            | (Reference::EachKey, Each::Entry(value, _))
            | (Reference::EachValue, Each::Entry(_, Some(value))) => Some(value.clone()),
            (Reference::CountIndex, _) => {
                return misplaced("count.index", "in the arguments of a block that has count");
            }
            (Reference::EachKey, _) => {
                return misplaced("each.key", "in the arguments of a block that has for_each");
            }
            (Reference::EachValue, _) => {
                return misplaced("each.value", "in the arguments of a block that has for_each");
            }
            (Reference::SelfObject, _) if this.is_none() => {
                return misplaced("self", "in provisioners and postconditions");
            }
            (Reference::SelfObject, _) => this.cloned(),
            (Reference::PathModule, _) => {
                Some(self.run.catalog.config.module(scope.module).dir.as_str().into())
            }
            (Reference::PathRoot, _) => Some(".".into()),
            (Reference::PathCwd, _) => Some(self.run.settings.cwd().into()),
            (Reference::Workspace, _) => Some(self.run.settings.workspace.clone().into()),
            (Reference::Applying, _) => {
                Some(Value::from(self.run.env.phase == Phase::Apply).marked(Marks::EPHEMERAL))
            }
            (Reference::ProviderFunction(_), _) => None,
        };
        value.ok_or_else(|| Diagnostic::error("Reference to something that is not declared"))
    }

    fn instance(&self, name: &ResourceName, key: &InstanceKey) -> Option<Value> {
        let instances =
            self.place.scope.resources[self.module().resources.get_index_of(name)?].get()?;
        Some(instances.read(instances.keys().position(key)?))
    }

    fn signature(&self, provider: &LocalProvider, function: &Name) -> Evaluated<Option<Signature>> {
        let provider = self.run.catalog.bind(self.place.scope.module, provider)?.provider;
        self.answer(self.run.recall_signature(provider, function))
    }

    fn call(&self, provider: &LocalProvider, function: &Name, arguments: Vec<Value>) -> Evaluated {
        let provider = self.run.catalog.bind(self.place.scope.module, provider)?.provider;
        self.answer(self.run.recall_result(provider, function, arguments))
    }
}

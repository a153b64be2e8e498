//! One validation, plan or apply: everything that its concurrent steps share.

use super::functions::Answers;
use super::scope::{Call, Slots};
use super::{
    Activity, BlockId, Catalog, Client, Each, Event, EventSender, Expansion, Instance, Instances,
    Keys,
};
use super::{OpenLease, Place, Providers, SHARDS, Scope, Settings, lock};
use crate::addr::{InstanceAddr, ModuleAddr, Name, ObjectAddr, ProviderAddr, ResourceMode, Set};
use crate::config::{ModuleId, Repetition};
use crate::diag::{Diagnostic, Diagnostics};
use crate::eval::{Environment, Phase};
use crate::exec::Stop;
use crate::value::{Marks, Type, Value};
use dashmap::DashMap;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use tokio::time::Instant;

pub(crate) struct Run {
    pub settings: Arc<Settings>,
    pub providers: Arc<Providers>,
    pub catalog: Arc<Catalog>,
    pub env: Environment,
    /// The root module's variables.
    pub inputs: BTreeMap<Name, Value>,
    /// Whether a failed condition is only a warning, as when nothing is being made.
    pub is_lenient: bool,
    pub stop: Stop,
    pub events: Option<EventSender>,
    pub root: Arc<Scope>,
    /// By module.
    scopes: Vec<Mutex<Vec<Arc<Scope>>>>,
    instance_count: AtomicUsize,
    pub(super) clients: DashMap<ProviderAddr, Arc<Client>>,
    pub(super) leases: Mutex<Vec<Arc<OpenLease>>>,
    pub(super) answers: Answers,
    warnings: Mutex<Diagnostics>,
}

impl Run {
    pub fn new(
        settings: &Arc<Settings>,
        providers: &Arc<Providers>,
        catalog: Arc<Catalog>,
        env: Environment,
    ) -> Self {
        let root = Arc::new(Scope::new(ModuleAddr::ROOT, ModuleId::ROOT, catalog.config.root()));
        let scopes: Vec<Mutex<Vec<Arc<Scope>>>> =
            catalog.config.modules().iter().map(|_| Mutex::default()).collect();
        lock(&scopes[ModuleId::ROOT.0]).push(Arc::clone(&root));
        Self {
            settings: Arc::clone(settings),
            providers: Arc::clone(providers),
            catalog,
            env,
            inputs: BTreeMap::new(),
            is_lenient: false,
            stop: Stop::new(),
            events: None,
            root,
            scopes,
            instance_count: AtomicUsize::new(0),
            clients: DashMap::with_shard_amount(SHARDS),
            leases: Mutex::default(),
            answers: Answers::default(),
            warnings: Mutex::default(),
        }
    }

    pub fn is_validating(&self) -> bool {
        self.env.phase == Phase::Validate
    }

    /// The instances that a module has so far.
    pub fn scopes(&self, module: ModuleId) -> Vec<Arc<Scope>> {
        lock(&self.scopes[module.0]).clone()
    }

    pub fn find_scope(&self, addr: &ModuleAddr) -> Option<&Arc<Scope>> {
        addr.steps().iter().try_fold(&self.root, |scope, step| {
            let call = scope.calls
                [self.catalog.module(scope.module).calls.get_index_of(&step.call)?]
            .get()?;
            call.children.get(call.expansion.keys.position(&step.key)?)
        })
    }

    /// A module instance outside the tree, with no values.
    pub fn detached_scope(&self, module: ModuleId, addr: &ModuleAddr) -> Scope {
        Scope::new(addr.clone(), module, self.catalog.module(module))
    }

    pub fn find_instance(&self, addr: &InstanceAddr) -> Option<Instance> {
        let scope = self.find_scope(addr.module())?;
        let index =
            self.catalog.module(scope.module).resources.get_index_of(addr.resource().name())?;
        self.instance_at(scope, index, addr)
    }

    /// The same, without the search for a block that is known.
    pub fn find_instance_of(&self, block: BlockId, addr: &InstanceAddr) -> Option<Instance> {
        self.instance_at(self.find_scope(addr.module())?, self.catalog.block(block).index, addr)
    }

    fn instance_at(
        &self,
        scope: &Arc<Scope>,
        index: usize,
        addr: &InstanceAddr,
    ) -> Option<Instance> {
        let position = scope.resources[index].get()?.keys().position(addr.key())?;
        let block = self.catalog.block_id(scope.module, index);
        Some(Instance { scope: Arc::clone(scope), block, addr: addr.clone(), position })
    }

    pub fn instances<'a>(&self, scope: &'a Scope, block: BlockId) -> Option<&'a Instances> {
        scope.resources[self.catalog.block(block).index].get()
    }

    /// Gives a module call its instances.
    pub fn set_call<'a>(
        &self,
        scope: &'a Arc<Scope>,
        index: usize,
        expansion: Expansion,
    ) -> Result<&'a Call, Diagnostic> {
        let node = self.catalog.config.module(scope.module);
        let (name, id) = (&node.module.calls.keys()[index], node.children[index]);
        let module = self.catalog.module(id);
        self.count_instances(&expansion.keys)
            .map_err(|error| error.at(&node.module.calls[index].span))?;
        Ok(scope.calls[index].get_or_init(|| {
            let mut siblings = lock(&self.scopes[id.0]);
            let children = expansion.keys.iter().enumerate().map(|(position, key)| {
                let child = Scope::new(scope.addr.child(name.clone(), key), id, module);
                let child = Arc::new(Scope {
                    ordinal: siblings.len(),
                    position,
                    parent: Arc::downgrade(scope),
                    ..child
                });
                siblings.push(Arc::clone(&child));
                child
            });
            let children = children.collect();
            Call {
                expansion,
                children,
                whole: OnceLock::new(),
                narrowed: Slots::new(module.outputs.len()),
            }
        }))
    }

    /// Gives a resource its instances.
    pub fn set_instances<'a>(
        &self,
        scope: &'a Scope,
        id: BlockId,
        expansion: Expansion,
    ) -> Result<&'a Instances, Diagnostic> {
        let block = self.catalog.block(id);
        self.count_instances(&expansion.keys)
            .map_err(|error| error.at(&self.catalog.resource(id).body.span))?;
        let marks =
            if block.kind.mode == ResourceMode::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
        Ok(scope.resources[block.index].get_or_init(|| Instances {
            addr: block.addr.within(&scope.addr),
            values: Slots::new(expansion.keys.len()),
            expansion,
            unknown: Value::unknown(block.kind.schema.ty().clone()).marked(marks),
            whole: OnceLock::new(),
        }))
    }

    pub fn set_value(&self, instance: &Instance, value: Value) {
        if let Some(instances) = self.instances(&instance.scope, instance.block) {
            instances.values.set(instance.position, value);
        }
    }

    fn count_instances(&self, keys: &Keys) -> Result<(), Diagnostic> {
        let limit = self.env.limits.instances;
        if keys.len() <= limit
            && self.instance_count.fetch_add(keys.len(), Ordering::Relaxed) + keys.len() <= limit
        {
            return Ok(());
        }
        Err(Diagnostic::error("Too many instances").with_detail(format!(
            "With the {} that count or for_each asks for here, there are more than the limit of {limit}.",
            keys.len()
        )))
    }

    /// Where an instance's arguments are evaluated.
    pub fn place<'a>(&self, instance: &'a Instance) -> Place<'a> {
        let repetition = &self.catalog.resource(instance.block).repetition;
        let instances = self.instances(&instance.scope, instance.block);
        let each = instances.map_or(Each::None, |instances| {
            each(&instances.expansion, instance.position, repetition)
        });
        Place { scope: &instance.scope, each, this: None }
    }

    /// The caller's scope and the call's `each`, where the arguments of a module instance are evaluated.
    pub fn caller(&self, scope: &Scope) -> Option<(Arc<Scope>, Each)> {
        let (module, index) = self.catalog.config.module(scope.module).parent?;
        let parent = scope.parent()?;
        let repetition = &self.catalog.module(module).calls[index].repetition;
        let each = each(&parent.calls[index].get()?.expansion, scope.position, repetition);
        Some((parent, each))
    }

    pub fn warn(&self, warning: Diagnostic) {
        lock(&self.warnings).push(warning.into_warning());
    }

    /// Adds the warnings among these to the run's, and gives back the errors.
    pub fn keep_warnings(&self, diagnostics: Diagnostics) -> Diagnostics {
        let (errors, warnings): (Diagnostics, Diagnostics) =
            diagnostics.into_iter().partition(Diagnostic::is_error);
        warnings.into_iter().for_each(|warning| self.warn(warning));
        errors
    }

    /// The warnings so far and then these errors, each said once, in the order of the source.
    pub fn conclude(&self, errors: Diagnostics) -> Diagnostics {
        let mut all: Vec<Diagnostic> =
            std::mem::take(&mut *lock(&self.warnings)).into_iter().chain(errors).collect();
        #[expect(
            clippy::mutable_key_type,
            reason = "a source caches its line starts, which the hash ignores"
        )]
        let mut seen = Set::default();
        all.retain(|diagnostic| seen.insert(diagnostic.clone()));
        all.sort_by_cached_key(|d| {
            (d.is_error(), d.span().map(|span| (span.source().name.clone(), span.range().start)))
        });
        all.into_iter().collect()
    }

    pub fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(events) = &self.events {
            events.send(event());
        }
    }

    /// Announces an activity. The function that it gives announces the end, with the object if all went well.
    pub fn begin<'a>(
        &'a self,
        address: &'a ObjectAddr,
        activity: Activity,
    ) -> impl FnOnce(Option<&Value>) + 'a {
        self.emit(|| Event::Started { address: address.clone(), activity });
        let began = self.events.is_some().then(Instant::now);
        move |object| {
            self.emit(|| {
                let id = object
                    .filter(|object| object.marks().is_empty())
                    .and_then(|object| object.get("id"));
                let id = id.filter(|id| id.marks().is_empty()).and_then(Value::as_name).cloned();
                let elapsed = began.map(|began| began.elapsed()).unwrap_or_default();
                Event::Finished {
                    address: address.clone(),
                    activity,
                    succeeded: object.is_some(),
                    elapsed,
                    id,
                }
            });
        }
    }
}

pub(super) fn each(expansion: &Expansion, position: usize, repetition: &Repetition) -> Each {
    match (&expansion.keys, repetition) {
        (Keys::Count(_), _) => Each::Index(position.into()),
        (Keys::Names(names), _) => Each::Entry(
            names[position].clone().into(),
            expansion.each_values.get().map(|values| values[position].clone()),
        ),
        (Keys::Unknown, Repetition::Count(_)) => Each::Index(Value::unknown(Type::Number)),
        (Keys::Unknown, Repetition::ForEach(_)) => {
            Each::Entry(Value::unknown(Type::String), Some(Value::unknown(Type::Dynamic)))
        }
        _ => Each::None,
    }
}

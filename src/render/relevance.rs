//! The attributes of resources that a plan's changes may stem from.
//!
//! The search starts at the arguments of each changed instance and output, and follows references
//! through locals, variables, module outputs and the arguments of other resources. If `b` changes and has
//! `input = local.x`, with `x = a.tags.env`, then `a`'s `tags.env` is relevant, and so is whatever `a`'s
//! `tags` argument refers to.

use crate::addr::{InstanceAddr, InstanceKey, ModuleAddr, Name, ResourceAddr, ResourceName};
use crate::collections::Set;
use crate::config::{Config, Module, ModuleId, Repetition};
use crate::plan::{Action, Mode, Plan};
use crate::syntax::{Body, Expr, ExprKind, Reference, Step};
use std::collections::BTreeSet;

/// An instance, and a path of names and indexes into it. An empty path means all of it.
pub(super) type RelevantAttribute = (InstanceAddr, Vec<InstanceKey>);

pub(super) fn relevant_attributes(plan: &Plan) -> BTreeSet<RelevantAttribute> {
    let mut search = Search {
        config: plan.config(),
        seen: Set::default(),
        queue: Vec::new(),
        found: BTreeSet::new(),
    };
    for change in plan.changes().iter().filter(|change| change.action() != Action::NoOp) {
        let resource = change.address().instance().resource();
        search.add(resource.module(), Origin::Arguments(resource.name().clone(), None));
    }
    for output in plan.output_changes().iter().filter(|output| output.action() != Action::NoOp) {
        search.add(&ModuleAddr::ROOT, Origin::Output(output.name().into()));
    }
    // The outputs of child modules are not stored, so each counts as changed.
    if plan.mode() == Mode::Normal {
        for change in plan.changes().iter().filter(|change| change.action() != Action::Delete) {
            let module = change.address().instance().module();
            for depth in 1..=module.steps().len() {
                search.add(&module.prefix(depth), Origin::AllOutputs);
            }
        }
    }
    while let Some((module, origin)) = search.queue.pop() {
        search.follow(&module, &origin);
    }
    search.found
}

/// Where in a module a value comes from.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin {
    /// One argument or kind of block of a resource, or all of them.
    Arguments(ResourceName, Option<Name>),
    Repetition(ResourceName),
    Local(Name),
    Variable(Name),
    Output(Name),
    AllOutputs,
}

struct Search<'a> {
    config: &'a Config,
    seen: Set<(ModuleAddr, Origin)>,
    queue: Vec<(ModuleAddr, Origin)>,
    found: BTreeSet<RelevantAttribute>,
}

impl<'a> Search<'a> {
    fn add(&mut self, module: &ModuleAddr, origin: Origin) {
        if self.seen.insert((module.clone(), origin.clone())) {
            self.queue.push((module.clone(), origin));
        }
    }

    fn module(&self, addr: &ModuleAddr) -> Option<&'a Module> {
        let mut node = self.config.module(ModuleId::ROOT);
        for step in addr.steps() {
            let call = node.module.calls.get_index_of(&step.call)?;
            node = self.config.module(node.children[call]);
        }
        Some(&node.module)
    }

    fn declares(&self, module: &ModuleAddr, name: &ResourceName) -> bool {
        self.module(module).is_some_and(|module| module.resources.contains_key(name))
    }

    /// Queues what the origin's expressions refer to. `None` if the configuration does not have it.
    fn follow(&mut self, addr: &ModuleAddr, origin: &Origin) -> Option<()> {
        let module = self.module(addr)?;
        match origin {
            Origin::Arguments(name, only) => {
                self.body(addr, name, &module.resources.get(name)?.body, only.as_deref());
            }
            Origin::Repetition(name) => match &module.resources.get(name)?.repetition {
                Repetition::Count(expr) | Repetition::ForEach(expr) => self.expr(addr, None, expr),
                _ => {}
            },
            Origin::Local(name) => self.expr(addr, None, module.locals.get(name)?),
            Origin::Output(name) => self.expr(addr, None, &module.outputs.get(name)?.value),
            Origin::AllOutputs => {
                for name in module.outputs.keys() {
                    self.add(addr, Origin::Output(name.clone()));
                }
            }
            Origin::Variable(name) => {
                let (step, outer) = addr.steps().split_last()?;
                let caller = addr.prefix(outer.len());
                let arguments = &self.module(&caller)?.calls.get(&step.call)?.arguments;
                let argument = arguments.iter().find(|argument| argument.name == *name)?;
                self.expr(&caller, None, &argument.expr);
            }
        }
        Some(())
    }

    fn body(&mut self, module: &ModuleAddr, owner: &ResourceName, body: &Body, only: Option<&str>) {
        let is_wanted = |name: &str| only.is_none_or(|only| only == name);
        for argument in body.arguments.iter().filter(|argument| is_wanted(&argument.name)) {
            self.expr(module, Some(owner), &argument.expr);
        }
        for block in &body.blocks {
            let kind = match (&*block.kind, block.labels.first()) {
                ("dynamic", Some(kind)) => kind,
                _ => &block.kind,
            };
            if is_wanted(kind) {
                self.body(module, owner, &block.body, None);
            }
        }
    }

    /// `owner` is the resource whose `count` or `each` the expression may use.
    fn expr(&mut self, module: &ModuleAddr, owner: Option<&ResourceName>, expr: &Expr) {
        if let ExprKind::Named { root, steps } = &expr.kind
            && let Ok((reference, taken)) = Reference::parse(root, steps, &expr.span)
        {
            let path: Vec<InstanceKey> = steps[taken..].iter().map_while(fixed_step).collect();
            let is_indexed = matches!(steps.get(taken), Some(Step::Index(_)));
            let (key, path) = match path.split_first() {
                Some((key, rest)) if is_indexed => (key.clone(), rest),
                _ => (InstanceKey::None, &path[..]),
            };
            self.reference(module, owner, reference, key, path);
        }
        expr.for_each_child(&mut |child| self.expr(module, owner, child));
    }

    fn reference(
        &mut self,
        module: &ModuleAddr,
        owner: Option<&ResourceName>,
        reference: Reference,
        key: InstanceKey,
        path: &[InstanceKey],
    ) {
        let attribute = match path.first() {
            Some(InstanceKey::Name(name)) => Some(name.clone()),
            _ => None,
        };
        match reference {
            Reference::Variable(name) => self.add(module, Origin::Variable(name)),
            Reference::Local(name) => self.add(module, Origin::Local(name)),
            Reference::Module { call, .. } => {
                let origin = attribute.map_or(Origin::AllOutputs, Origin::Output);
                self.add(&module.child(call, key), origin);
            }
            Reference::CountIndex | Reference::EachKey | Reference::EachValue => {
                if let Some(owner) = owner {
                    self.add(module, Origin::Repetition(owner.clone()));
                }
            }
            // The iterator of a `for` or a `dynamic` block is spelled like a resource.
            Reference::Resource { name, .. } if self.declares(module, &name) => {
                let instance = ResourceAddr::new(module.clone(), name.clone()).instance(key);
                self.found.insert((instance, path.to_vec()));
                self.add(module, Origin::Arguments(name, attribute));
            }
            _ => {}
        }
    }
}

/// The step's name or index, unless it depends on a value.
fn fixed_step(step: &Step) -> Option<InstanceKey> {
    match step.as_attribute() {
        Some(name) => Some(InstanceKey::Name(name.clone())),
        None => step.as_instance_key(),
    }
}

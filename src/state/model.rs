//! The state in memory.

use super::objects::Objects;
use super::pending::Unsettled;
use super::{CheckResults, Extra, Object, Pending, PlanProgress};
use crate::addr::{DeposedKey, InstanceAddr, Name, ObjectAddr, ResourceAddr};
use crate::collections::Map;
use crate::value::Value;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// Objects, root outputs and pending operations. Cloning takes constant time.
#[derive(Clone, Default)]
pub struct State {
    pub(super) serial: u64,
    pub(super) lineage: Name,
    pub(super) objects: Objects,
    pub(super) outputs: Arc<BTreeMap<Name, Value>>,
    pub(super) annotations: Annotations,
    pub(super) unsettled: Arc<Unsettled>,
    /// The pending calls that another run is still making, in order.
    pub(super) running: Arc<[Pending]>,
    pub(crate) progress: Option<Arc<PlanProgress>>,
    pub(super) extras: Arc<Extras>,
}

/// What an apply notes beside objects and outputs. The next apply finds it all again, so it goes in the
/// state file but not in the journal.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Annotations {
    pub checks: Arc<CheckResults>,
    /// The `deprecated` message of each root output that has one.
    pub deprecations: Arc<BTreeMap<Name, String>>,
}

/// The parts of a state file, above its objects, that we pass on unread.
#[derive(Default)]
pub(super) struct Extras {
    pub file: Extra,
    pub resources: Map<ResourceAddr, Extra>,
    pub outputs: Map<Name, Extra>,
}

impl State {
    /// The empty state that a new workspace begins with.
    pub(crate) fn of_new_workspace() -> Self {
        Self { serial: 1, lineage: uuid::Uuid::new_v4().to_string().into(), ..Self::default() }
    }

    /// Rises with each stored change. Zero, with an empty lineage, if nothing was ever stored.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// Names the history that this state belongs to.
    pub fn lineage(&self) -> &str {
        &self.lineage
    }

    /// Whether it has neither objects nor outputs.
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.outputs.is_empty()
    }

    /// Every object, current or deposed, in address order.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = (&ObjectAddr, &Object)> {
        self.objects.iter().map(|(addr, object)| (addr, &**object))
    }

    /// The current object of an instance.
    pub fn object(&self, addr: &InstanceAddr) -> Option<&Object> {
        self.get(&addr.object(None)).map(|object| &**object)
    }

    /// The root module's outputs, in name order. A sensitive output's value is marked as a whole.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.outputs.iter().map(|(name, value)| (&**name, value))
    }

    /// One output of the root module.
    pub fn output(&self, name: &str) -> Option<&Value> {
        self.outputs.get(name)
    }

    /// Why an output of the root module should no longer be used, if it is deprecated.
    pub fn output_deprecation(&self, name: &str) -> Option<&str> {
        self.annotations.deprecations.get(name).map(String::as_str)
    }

    /// The calls whose outcome is unknown, in address order. Each is either
    /// [`running`](Self::running) or [`orphaned`](Self::orphaned).
    pub fn pending(&self) -> impl Iterator<Item = &Pending> {
        self.unsettled.pending().iter()
    }

    /// The pending calls that another run was still waiting for when this state was read. Whoever holds
    /// the lock sees none.
    ///
    /// A run that has died on another machine counts as alive until its heartbeat is overdue.
    pub fn running(&self) -> impl Iterator<Item = &Pending> {
        self.running.iter()
    }

    /// The pending calls whose run has ended, so that their outcome will never be recorded.
    pub fn orphaned(&self) -> impl Iterator<Item = &Pending> {
        self.unsettled.pending().chunk_by(|a, b| a == b).flat_map(|equal| {
            let is_running = self.running.binary_search(&equal[0]).is_ok();
            &equal[usize::from(is_running)..]
        })
    }

    /// Objects that an interrupted run made, and that were not recovered because another tool had changed
    /// the state since. Each is a pending create too, and goes when that is cleared.
    pub fn unrecorded(&self) -> impl Iterator<Item = (&ObjectAddr, &Object)> {
        self.unsettled.unrecorded.iter().map(|(addr, object)| (addr, &**object))
    }

    pub(crate) fn check_results(&self) -> &CheckResults {
        &self.annotations.checks
    }

    pub(crate) fn set_check_results(&mut self, results: CheckResults) {
        self.annotations.checks = Arc::new(results);
    }

    /// Does nothing if the state has no such output.
    pub(crate) fn set_output_deprecation(&mut self, name: &Name, message: Option<&str>) {
        if self.output_deprecation(name) == message || self.output(name).is_none() {
            return;
        }
        let deprecations = Arc::make_mut(&mut self.annotations.deprecations);
        match message {
            Some(message) => deprecations.insert(name.clone(), message.to_owned()),
            None => deprecations.remove(name),
        };
    }

    pub(crate) fn shared_objects(
        &self,
    ) -> impl ExactSizeIterator<Item = (&ObjectAddr, &Arc<Object>)> {
        self.objects.iter()
    }

    pub(crate) fn get(&self, addr: &ObjectAddr) -> Option<&Arc<Object>> {
        self.objects.get(addr)
    }

    /// Those of an instance's deposed objects, in order.
    pub(crate) fn deposed_keys(&self, addr: &InstanceAddr) -> impl Iterator<Item = DeposedKey> {
        let own =
            self.objects.keys_from(&addr.object(None)).take_while(move |it| it.instance == *addr);
        own.filter_map(|addr| addr.deposed)
    }

    /// The same lineage, serial, outputs and pending operations, with just these objects, in any order.
    pub(crate) fn with_objects(&self, objects: Vec<(ObjectAddr, Arc<Object>)>) -> Self {
        Self { objects: objects.into_iter().collect(), ..self.clone() }
    }

    /// The same, with the pending operations of `other`. A state read from tfstate text has none.
    pub(crate) fn with_pending_of(&self, other: &Self) -> Self {
        Self { unsettled: other.unsettled.clone(), running: other.running.clone(), ..self.clone() }
    }

    /// The same, with the pending operations of `other` beside its own. Those that both have count once.
    pub(crate) fn with_added_pending_of(mut self, other: &Self) -> Self {
        self.edit_unsettled(|unsettled| unsettled.merge(&other.unsettled));
        self
    }

    pub(crate) fn set(&mut self, addr: ObjectAddr, object: Option<Arc<Object>>) {
        let objects = self.objects.edit();
        match object {
            Some(object) => objects.insert(addr, object),
            None => drop(objects.remove(&addr)),
        }
    }

    pub(super) fn take(&mut self, addr: &ObjectAddr) -> Option<Arc<Object>> {
        self.objects.edit().remove(addr)
    }

    pub(crate) fn set_output(&mut self, name: Name, value: Option<Value>) {
        if value.is_none() {
            self.set_output_deprecation(&name, None);
        }
        let outputs = Arc::make_mut(&mut self.outputs);
        match value {
            Some(value) => outputs.insert(name, as_stored(value)),
            None => outputs.remove(&name),
        };
    }

    /// Forgets the selected pending calls. Of several equal creates only one goes.
    pub(crate) fn settle_pending(&mut self, is_settled: impl FnMut(&Pending) -> bool) {
        self.edit_unsettled(|unsettled| unsettled.settle(is_settled));
    }

    pub(super) fn edit_unsettled(&mut self, change: impl FnOnce(&mut Unsettled)) {
        change(Arc::make_mut(&mut self.unsettled));
        let pending = self.unsettled.pending();
        let still_pending = self.running.iter().filter(|call| pending.binary_search(call).is_ok());
        self.running = still_pending.cloned().collect();
    }

    /// Whether the two have the same objects and outputs.
    pub(crate) fn same_objects(&self, other: &Self) -> bool {
        self.outputs == other.outputs && self.objects == other.objects
    }

    /// Whether the two would be the same file, apart from its serial.
    pub(crate) fn same_content(&self, other: &Self) -> bool {
        self.annotations == other.annotations
            && self.progress == other.progress
            && self.same_objects(other)
    }
}

/// An output as it will read back, so that storing the same value again is no change.
fn as_stored(value: Value) -> Value {
    let plain = value.unmarked().unknowns_as_null();
    if value.is_sensitive() { plain.sensitive() } else { plain }
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("State")
            .field("lineage", &self.lineage)
            .field("serial", &self.serial)
            .field("objects", &*self.objects)
            .field("outputs", &self.outputs)
            .field("pending", &self.unsettled.pending())
            .finish()
    }
}

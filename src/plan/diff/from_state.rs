//! What the goals that make nothing have in common: a resource's value is that of its stored objects.

use super::declarations::expand_resource;
use super::fan_out::fan_out;
use super::findings::{Findings, Planned};
use super::orphan::{Orphan, fits};
use super::planning::Planning;
use super::read::{Later, plan_reads};
use super::refresh::{Refreshed, add_configured_order};
use crate::addr::{InstanceAddr, InstanceKey, Name, ResourceAddr};
use crate::analysis::BlockId;
use crate::changes::Keys;
use crate::collections::Map;
use crate::config::Repetition;
use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::lock;
use crate::plan::stored::Group;
use crate::runtime::{Expansion, Instance, Runtime, Scope};
use crate::value::Value;
use futures::{StreamExt, stream};
use std::sync::{Arc, Mutex};

/// The values of stored objects, from their group's step to their block's.
#[derive(Default)]
pub(super) struct StoredValues(Mutex<Map<ResourceAddr, Map<InstanceKey, Value>>>);

impl StoredValues {
    pub fn keep(&self, addr: &InstanceAddr, value: Value) {
        lock(&self.0).entry(addr.resource().clone()).or_default().insert(addr.key().clone(), value);
    }

    /// Gives a resource the configured instances, or with `None` those that are stored. One that has no
    /// object is unknown. Returns the others.
    pub fn publish(
        &self,
        runtime: &Runtime,
        scope: &Arc<Scope>,
        block: BlockId,
        configured: Option<Expansion>,
    ) -> Result<Vec<(Instance, Value)>, Diagnostic> {
        let catalog = runtime.catalog();
        let addr = catalog.blocks[block].addr.within(&scope.addr);
        let mut stored = lock(&self.0).remove(&addr).unwrap_or_default();
        let expansion = configured
            .unwrap_or_else(|| keys_of(&catalog.resource(block).repetition, &stored).into());
        runtime.values().expand_resource(scope, block, expansion)?;

        let unknown = Value::unknown(catalog.blocks[block].kind.schema.ty().clone());
        let mut existing = Vec::new();
        for instance in runtime.values().instances_in(scope, block) {
            let value = stored.remove(instance.addr.key());
            runtime
                .values()
                .publish(&instance, Some(value.clone().unwrap_or_else(|| unknown.clone())));
            existing.extend(value.map(|value| (instance, value)));
        }
        Ok(existing)
    }
}

fn keys_of(repetition: &Repetition, stored: &Map<InstanceKey, Value>) -> Keys {
    let mut count = 0;
    let mut names: Vec<Name> = Vec::new();
    for key in stored.keys() {
        match key {
            InstanceKey::None => {}
            InstanceKey::Index(index) => count = count.max(index.saturating_add(1)),
            InstanceKey::Name(name) => names.push(name.clone()),
        }
    }
    names.sort_unstable();
    match repetition {
        Repetition::Enabled(_) if stored.is_empty() => Keys::Disabled,
        Repetition::Once | Repetition::Enabled(_) => Keys::One,
        Repetition::Count(_) => Keys::Count(usize::try_from(count).unwrap_or(usize::MAX)),
        Repetition::ForEach(_) => Keys::Names(names.into()),
    }
}

/// Plans each object of a group that `is_wanted` accepts.
pub(super) async fn plan_objects<F>(
    planning: &Planning,
    group: &Group,
    is_wanted: impl Fn(&InstanceAddr) -> bool,
    plan: impl Fn(Orphan) -> F,
) -> Findings
where
    F: Future<Output = Result<Planned, Diagnostics>> + Send + 'static,
{
    let mut orphans = Vec::new();
    for (addr, object) in &group.objects {
        if is_wanted(addr.instance()) {
            match Orphan::new(planning, group, addr, object) {
                Ok(orphan) => orphans.push(orphan),
                Err(error) => return Findings::failed(error),
            }
        }
    }
    let mut findings = Findings::default();
    let work = stream::iter(orphans).map(plan).map(Box::pin);
    fan_out(&planning.runtime.services, work, |planned| findings.add(planned)).await;
    findings
}

/// If an object is one of its block's instances, gives it the block's order and returns the block.
/// Without expanding the block, a key of the right kind is all that tells it from an orphan.
pub(super) fn adopt(
    planning: &Planning,
    orphan: &Orphan,
    refreshed: &mut Refreshed,
) -> Option<BlockId> {
    let block = orphan.block?;
    let analysis = &planning.runtime.analysis;
    if orphan.addr.deposed.is_some()
        || !fits(&analysis.catalog.resource(block).repetition, orphan.addr.instance().key())
    {
        return None;
    }
    add_configured_order(
        &mut refreshed.object,
        &analysis.dependencies.of_block[block],
        planning.refresh,
    );
    Some(block)
}

/// Reads the instances of a data source, or opens those of an ephemeral resource.
pub(super) async fn read_block(planning: &Planning, block: BlockId) -> Findings {
    if let Err(errors) = expand_resource(&planning.runtime, block).await {
        return Findings::failed(errors);
    }
    let work = plan_reads(planning, block, |_| Later::Never);
    let mut findings = Findings::default();
    fan_out(&planning.runtime.services, work, |planned| findings.add(planned)).await;
    findings
}

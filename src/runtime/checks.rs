//! What a run has found of each object's conditions, which the state keeps as `check_results`.

use super::values::{Scope, Values};
use crate::addr::{InstanceAddr, InstanceKey, ModuleAddr, ResourceMode};
use crate::analysis::{Analysis, Catalog, Declaration, NodeSet};
use crate::collections::Map;
use crate::config::ModuleId;
use crate::exec::lock;
use crate::state::{CheckResult, CheckResults, CheckStatus, CheckableAddr, ObjectCheck};
use std::sync::Mutex;

/// The result of some of one object's conditions.
pub(super) struct CheckNote {
    pub addr: CheckableAddr,
    pub check: ObjectCheck,
    /// Whether the object has no conditions that come later, as postconditions do after preconditions.
    pub is_last: bool,
}

#[derive(Default)]
pub(crate) struct CheckLog(Mutex<Map<CheckableAddr, CheckNote>>);

impl CheckLog {
    pub(super) fn add(&self, mut note: CheckNote) {
        let mut notes = lock(&self.0);
        if let Some(CheckNote { check: mut earlier, .. }) = notes.remove(&note.addr) {
            earlier.status = earlier.status.max(note.check.status);
            earlier.failure_messages.append(&mut note.check.failure_messages);
            note.check = earlier;
        }
        notes.insert(note.addr.clone(), note);
    }

    /// Notes that an earlier run found all of an instance's conditions to hold.
    pub fn add_passed(&self, addr: InstanceAddr) {
        let check = ObjectCheck { status: CheckStatus::Pass, failure_messages: Vec::new() };
        self.add(CheckNote { addr: CheckableAddr::Resource(addr), check, is_last: true });
    }

    /// The result of every block that has conditions. Those outside `evaluated` are unknown.
    pub fn results(
        &self,
        analysis: &Analysis,
        values: &Values,
        evaluated: &NodeSet,
    ) -> CheckResults {
        let catalog = &analysis.catalog;
        let mut results = CheckResults::default();
        for (id, node) in analysis.references.nodes.iter() {
            let path = &catalog.config.module(node.module).path;
            let Some(block) = checkable(catalog, node.module, node.declaration, path) else {
                continue;
            };
            let mut result = CheckResult::unknown();
            if evaluated[id] {
                let scopes = values.scopes(node.module);
                let objects = scopes
                    .iter()
                    .flat_map(|scope| objects(catalog, values, scope, node.declaration));
                result = CheckResult::of(objects.map(|addr| {
                    let unknown =
                        ObjectCheck { status: CheckStatus::Unknown, failure_messages: Vec::new() };
                    let check = self.get(&addr).unwrap_or(unknown);
                    (addr, check)
                }));
            }
            results.set(block, result);
        }
        results
    }

    /// A plan's results, with what its apply has found since.
    pub fn update(&self, planned: &CheckResults) -> CheckResults {
        let mut results = planned.clone();
        for (block, result) in planned.iter().filter(|(_, result)| !result.objects.is_empty()) {
            let objects = result.objects.iter().map(|(addr, planned)| {
                (addr.clone(), self.get(addr).unwrap_or_else(|| planned.clone()))
            });
            results.set(block.clone(), CheckResult::of(objects));
        }
        results
    }

    fn get(&self, addr: &CheckableAddr) -> Option<ObjectCheck> {
        let notes = lock(&self.0);
        let note = notes.get(addr)?;
        let mut check = note.check.clone();
        if !note.is_last {
            check.status = check.status.max(CheckStatus::Unknown);
        }
        Some(check)
    }
}

/// The address of a declaration in one module instance, if it has conditions whose results are stored.
fn checkable(
    catalog: &Catalog,
    id: ModuleId,
    declaration: Declaration,
    addr: &ModuleAddr,
) -> Option<CheckableAddr> {
    let module = catalog.module(id);
    match declaration {
        Declaration::Variable(at) if !module.variables[at].validations.is_empty() => {
            Some(CheckableAddr::Variable(addr.clone(), module.variables.keys()[at].clone()))
        }
        Declaration::Output(at) if !module.outputs[at].preconditions.is_empty() => {
            Some(CheckableAddr::Output(addr.clone(), module.outputs.keys()[at].clone()))
        }
        Declaration::Check(at) => {
            Some(CheckableAddr::Check(addr.clone(), module.checks.keys()[at].clone()))
        }
        Declaration::Resource(block)
            if catalog.resource(block).lifecycle().has_conditions()
                && catalog.mode(block) != ResourceMode::Ephemeral =>
        {
            Some(CheckableAddr::Resource(
                catalog.blocks[block].addr.within(addr).instance(InstanceKey::None),
            ))
        }
        _ => None,
    }
}

fn objects(
    catalog: &Catalog,
    values: &Values,
    scope: &Scope,
    declaration: Declaration,
) -> Vec<CheckableAddr> {
    let Declaration::Resource(block) = declaration else {
        return checkable(catalog, scope.module, declaration, &scope.addr).into_iter().collect();
    };
    let Some(instances) = values.instances(scope, block) else { return Vec::new() };
    instances
        .expansion
        .keys
        .iter()
        .map(|key| CheckableAddr::Resource(instances.addr.instance(key)))
        .collect()
}

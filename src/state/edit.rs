//! Changes that a person makes to a state by hand. One that fails changes nothing.

use super::{Object, Operation, Pending, State};
use crate::addr::{
    BlockAddr, InstanceAddr, ModuleAddr, ObjectAddr, ResourceAddr, ResourceMode, Target,
};
use crate::collections::{Map, Set};
use crate::diag::{Code, Diagnostic};
use std::sync::Arc;

impl State {
    /// Marks an instance's object so that the next plan replaces it.
    pub fn taint(&mut self, addr: &InstanceAddr) -> Result<(), Diagnostic> {
        self.set_tainted(addr, true)
    }

    /// Removes the mark that [`taint`](Self::taint) or a failed creation left.
    pub fn untaint(&mut self, addr: &InstanceAddr) -> Result<(), Diagnostic> {
        if self.object(addr).is_some_and(|object| !object.tainted) {
            return Err(Code::InvalidStateEdit
                .error("Resource instance is not tainted")
                .with_detail(format!("{addr} is not tainted, so there is nothing to undo.")));
        }
        self.set_tainted(addr, false)
    }

    fn set_tainted(&mut self, addr: &InstanceAddr, tainted: bool) -> Result<(), Diagnostic> {
        if addr.mode() != ResourceMode::Managed {
            return Err(Code::InvalidStateEdit.error("Not a managed resource").with_detail(
                format!("Only managed resources can be tainted, and {addr} is not one."),
            ));
        }
        let object = self.object(addr).ok_or_else(|| {
            Code::InvalidStateEdit
                .error("No such resource instance")
                .with_detail(format!("The state has no current object at {addr}."))
        })?;
        self.set(addr.object(None), Some(Arc::new(Object { tainted, ..object.clone() })));
        Ok(())
    }

    /// Forgets the selected instances, with their deposed objects, and returns them. Nothing is destroyed.
    pub fn remove(&mut self, target: &Target) -> Result<Vec<InstanceAddr>, Diagnostic> {
        let removed = self.instances(|addr| target.contains(addr));
        if removed.is_empty() {
            return Err(no_match(target));
        }
        let kept = self.objects.iter().filter(|(addr, _)| !target.contains(&addr.instance));
        self.objects = kept.map(|(addr, object)| (addr.clone(), Arc::clone(object))).collect();
        let is_about_removed = |call: &Pending| {
            call.operation != Operation::Create && target.contains(&call.address.instance)
        };
        self.edit_unsettled(|unsettled| unsettled.clear(is_about_removed));
        Ok(removed)
    }

    /// Forgets the pending operations at an address, and returns them.
    pub fn clear_pending(&mut self, addr: &ObjectAddr) -> Result<Vec<Pending>, Diagnostic> {
        let cleared: Vec<Pending> =
            self.pending().filter(|p| p.address == *addr).cloned().collect();
        if cleared.is_empty() {
            return Err(Code::InvalidStateEdit
                .error("No such pending operation")
                .with_detail(format!("Nothing is pending at {addr}.")));
        }
        self.edit_unsettled(|unsettled| unsettled.clear(|call| call.address == *addr));
        Ok(cleared)
    }

    /// Gives a module instance, a resource or a resource instance a new address, as `state mv` does, and
    /// returns the old and new address of each instance that moved.
    ///
    /// As in OpenTofu, an object that depended on what moved loses its stored dependencies until the next
    /// apply or refresh takes them from the configuration again.
    pub fn rename(
        &mut self,
        from: &Target,
        to: &Target,
    ) -> Result<Vec<(InstanceAddr, InstanceAddr)>, Diagnostic> {
        let moves = match (instance_of(from), instance_of(to)) {
            (None, None) => self.module_moves(&from.module, &to.module)?,
            (Some(from), Some(to)) => self.resource_moves(&from, &to)?,
            _ => {
                return Err(cannot_move(
                    from,
                    to,
                    "a module moves to a module, and a resource to a resource",
                ));
            }
        };
        if moves.is_empty() {
            return Err(no_match(from));
        }
        self.readdress(&moves.iter().map(|(old, new)| (old, new)).collect());
        self.forget_dependencies_on(|block| {
            from.touches(block) && (from.resource.is_some() || !from.module.has_keys())
        });
        Ok(moves)
    }

    fn instances(&self, selected: impl Fn(&InstanceAddr) -> bool) -> Vec<InstanceAddr> {
        let all = self.objects.keys().map(ObjectAddr::instance);
        let mut instances: Vec<InstanceAddr> = all.filter(|addr| selected(addr)).cloned().collect();
        instances.dedup();
        instances
    }

    fn module_moves(&self, from: &ModuleAddr, to: &ModuleAddr) -> Result<Moves, Diagnostic> {
        let renamed = |addr: InstanceAddr| {
            let below = addr.module().steps().iter().skip(from.steps().len());
            let module = ModuleAddr::from_steps(to.steps().iter().chain(below).cloned());
            let new = ResourceAddr::new(module, addr.resource().name().clone())
                .instance(addr.key().clone());
            (addr, new)
        };
        let inside = self.instances(|addr| addr.module().steps().starts_with(from.steps()));
        let moves: Moves = inside.into_iter().map(renamed).collect();
        let occupied: Set<&ModuleAddr> =
            self.objects.keys().map(|addr| addr.instance.module()).collect();
        match moves.iter().find(|(_, new)| occupied.contains(new.module())) {
            Some((_, new)) => {
                Err(cannot_move(from, to, &format!("the state already has {}", new.module())))
            }
            None => Ok(moves),
        }
    }

    fn resource_moves(&self, from: &InstanceAddr, to: &InstanceAddr) -> Result<Moves, Diagnostic> {
        if (from.mode(), from.type_name()) != (to.mode(), to.type_name()) {
            return Err(cannot_move(from, to, "the resource types do not match"));
        }
        let exact = self.instances(|addr| addr == from);
        let is_whole = exact.is_empty() && from.key().is_none();
        let sources = if is_whole {
            self.instances(|addr| addr.resource() == from.resource())
        } else {
            exact
        };
        if sources.is_empty() {
            return Ok(Vec::new());
        }
        if is_whole && !to.key().is_none() {
            return Err(cannot_move(from, to, "a whole resource moves only to a whole resource"));
        }
        let is_in_the_way = |addr: &InstanceAddr| {
            if is_whole { addr.resource() == to.resource() } else { addr == to }
        };
        if self.objects.keys().any(|addr| is_in_the_way(&addr.instance)) {
            return Err(cannot_move(from, to, "the state already has a resource at that address"));
        }
        let destination = |source: InstanceAddr| {
            let key = if is_whole { source.key() } else { to.key() };
            let new = to.resource().instance(key.clone());
            (source, new)
        };
        Ok(sources.into_iter().map(destination).collect())
    }

    fn readdress(&mut self, moves: &Map<&InstanceAddr, &InstanceAddr>) {
        let moved = |addr: &ObjectAddr| {
            moves.get(&addr.instance).map_or(addr.clone(), |new| new.object(addr.deposed))
        };
        *self = self.with_objects(
            self.objects.iter().map(|(addr, object)| (moved(addr), object.clone())).collect(),
        );
        self.edit_unsettled(|unsettled| unsettled.follow_moves(moved));
    }

    fn forget_dependencies_on(&mut self, has_moved: impl Fn(&BlockAddr) -> bool) {
        for (addr, object) in self.objects.clone().iter() {
            if addr.deposed.is_none() && object.dependencies.iter().any(&has_moved) {
                let object = Object { dependencies: Arc::default(), ..Object::clone(object) };
                self.set(addr.clone(), Some(Arc::new(object)));
            }
        }
    }

    /// Whether `pushed` may take this state's place, as `state push` decides.
    pub(crate) fn check_push(&self, pushed: &Self) -> Result<(), Diagnostic> {
        if self.is_empty() || self.lineage.is_empty() || pushed.lineage.is_empty() {
            return Ok(());
        }
        let ours = self.serial;
        let theirs = pushed.serial;
        let reason = if self.lineage != pushed.lineage {
            format!(
                "Its lineage is {:?}, and the stored state's is {:?}.",
                pushed.lineage, self.lineage
            )
        } else if theirs < ours {
            format!("Its serial is {theirs}, and the stored state is newer, with serial {ours}.")
        } else if theirs == ours && !self.same_content(pushed) {
            format!("It differs from the stored state, which has the same serial, {ours}.")
        } else {
            return Ok(());
        };
        Err(Code::InvalidStateEdit.error("Cannot push this state").with_detail(reason))
    }
}

type Moves = Vec<(InstanceAddr, InstanceAddr)>;

fn instance_of(target: &Target) -> Option<InstanceAddr> {
    let (name, key) = target.resource.clone()?;
    Some(ResourceAddr::new(target.module.clone(), name).instance(key))
}

fn no_match(target: &Target) -> Diagnostic {
    Code::InvalidStateEdit
        .error("No matching objects")
        .with_detail(format!("{target} matches nothing in the state."))
}

fn cannot_move(
    from: &dyn std::fmt::Display,
    to: &dyn std::fmt::Display,
    reason: &str,
) -> Diagnostic {
    Code::InvalidStateEdit
        .error("Invalid move")
        .with_detail(format!("Cannot move {from} to {to}: {reason}."))
}

//! The opcodes of one change.

use crate::addr::ResourceMode;
use crate::diag::Diagnostic;
use crate::graph::yields::{Client, Object};
use crate::graph::{Builder, OpId, ResultRef, Rule};
use crate::plan::{Action, Change};

/// The places where other steps attach to a change.
#[derive(Clone, Copy, Default)]
pub(super) struct Subgraph {
    pub make: Option<Make>,
    pub delete: Option<OpId>,
}

#[derive(Clone, Copy)]
pub(super) struct Make {
    /// Waits for what the configuration refers to.
    pub desired: OpId,
    /// The first step with an effect, which waits for deletes.
    pub gate: OpId,
    /// Gives the instance its value.
    pub end: OpId,
}

/// Lowers a change that acts. `follows_make` says whether its configuration waits for another change.
pub(super) fn lower(
    builder: &mut Builder,
    change: &Change,
    client: ResultRef<Client>,
    follows_make: bool,
) -> Result<Subgraph, Diagnostic> {
    check(change)?;
    if change.action == Action::Delete {
        let prior = prior(builder, change);
        let plan = builder.final_plan(client, None, Some(prior));
        return Ok(Subgraph { make: None, delete: Some(builder.apply(client, plan, None).id()) });
    }
    let desired = builder.desired(change.addr.instance().clone());
    let simple = |end: OpId| Subgraph {
        make: Some(Make { desired: desired.id(), gate: end, end }),
        delete: None,
    };
    let prior = (!change.before.is_null()).then(|| prior(builder, change));
    let replaced = prior.filter(|_| change.action.is_replacement());
    let plan = match change.addr.instance().mode() {
        ResourceMode::Data => return Ok(simple(builder.read_data(client, desired))),
        ResourceMode::Ephemeral => return Ok(simple(builder.open_ephemeral(client, desired).id())),
        ResourceMode::Managed => {
            builder.final_plan(client, Some(desired), prior.filter(|_| replaced.is_none()))
        }
    };
    let Some(old) = replaced else { return Ok(simple(builder.apply(client, plan, None).id())) };

    if change.action == Action::ForgetThenCreate {
        let (forget, create) = (builder.forget(old), builder.apply(client, plan, None).id());
        builder.wait(forget, plan.id(), Rule::PlannedFirst);
        builder.wait(create, forget, Rule::Replacement);
        return Ok(simple(create));
    }
    let delete_plan = builder.final_plan(client, None, Some(old));
    if change.action == Action::DeleteThenCreate {
        let (delete, create) =
            (builder.apply(client, delete_plan, None).id(), builder.apply(client, plan, None).id());
        // Otherwise the create's plan may need a change that itself has to wait for this delete.
        if !follows_make {
            builder.wait(delete, plan.id(), Rule::PlannedFirst);
        }
        builder.wait(create, delete, Rule::Replacement);
        return Ok(Subgraph { delete: Some(delete), ..simple(create) });
    }
    let deposed = builder.depose(old);
    builder.wait(deposed.id(), plan.id(), Rule::PlannedFirst);
    builder.wait(deposed.id(), delete_plan.id(), Rule::PlannedFirst);
    let create = builder.apply(client, plan, Some(deposed)).id();
    let delete = builder.apply(client, delete_plan, Some(deposed)).id();
    builder.wait(delete, create, Rule::Replacement);
    Ok(Subgraph {
        make: Some(Make { desired: desired.id(), gate: deposed.id(), end: create }),
        delete: Some(delete),
    })
}

/// Lowers a forget, or a move with no other change. Neither needs a provider.
pub(super) fn lower_bookkeeping(builder: &mut Builder, change: &Change) -> Result<(), Diagnostic> {
    check(change)?;
    if change.action == Action::Forget {
        let object = prior(builder, change);
        builder.forget(object);
    } else if change.moved_from().is_some() {
        prior(builder, change);
    }
    Ok(())
}

fn prior(builder: &mut Builder, change: &Change) -> ResultRef<Object> {
    let addr = change.addr.instance().clone();
    match (change.addr.deposed, change.moved_from()) {
        (Some(key), _) => builder.already_deposed(addr, key),
        (None, None) => builder.prior(addr),
        (None, Some(previous)) => {
            let object = builder.prior(previous.clone());
            builder.change_addr(object, addr)
        }
    }
}

/// Refuses a change that makes no sense, whether the planner or a file gave it.
pub(in crate::plan) fn check(change: &Change) -> Result<(), Diagnostic> {
    let (has_before, has_after) = (!change.before.is_null(), !change.after.is_null());
    let is_managed = change.addr.instance().mode() == ResourceMode::Managed;
    let fault = match change.action {
        Action::Delete | Action::Forget if !has_before || has_after => {
            "needs an object before, and none after"
        }
        Action::Delete | Action::Forget if is_managed => return Ok(()),
        _ if change.addr.deposed.is_some() => "is not something to do to a deposed object",
        Action::NoOp => return Ok(()),
        action if (action == Action::Read) == is_managed => "does not suit this kind of resource",
        Action::Create | Action::Read if has_before || !has_after => {
            "needs no object before, and one after"
        }
        Action::Create | Action::Read => return Ok(()),
        _ if !has_before || !has_after => "needs an object both before and after",
        _ => return Ok(()),
    };
    Err(Diagnostic::error("Invalid change")
        .with_detail(format!("{:?} {fault}.", change.action))
        .about(&change.addr))
}

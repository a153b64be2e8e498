//! `prevent_destroy`, which refuses a plan that would delete one of a block's objects.

use super::diff::{Findings, Planning};
use crate::addr::InstanceAddr;
use crate::analysis::BlockId;
use crate::config::Expr;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::runtime::evaluate::{Context, Pass};
use crate::value::Type;

/// A deposed object has been given up already, so nothing guards it.
pub(super) async fn check(planning: &Planning, findings: &Findings) -> Result<(), Diagnostics> {
    let catalog = planning.runtime.catalog();
    let mut guarded: Vec<(InstanceAddr, BlockId)> = Vec::new();
    for change in &findings.changes {
        if change.action.deletes()
            && change.addr.deposed.is_none()
            && let Some(block) = catalog.find_block(change.addr.instance().resource())
            && catalog.resource(block).lifecycle().may_prevent_destroy()
        {
            guarded.push((change.addr.instance().clone(), block));
        }
    }
    if guarded.is_empty() {
        return Ok(());
    }
    guarded.sort();
    let checking = move |pass: &Pass<'_>| {
        let refusals = guarded.iter().filter_map(|(addr, block)| allow(pass, addr, *block).err());
        refusals.flatten().collect::<Diagnostics>().or_ok(())
    };
    planning.runtime.evaluations.run(checking).await
}

fn allow(pass: &Pass<'_>, addr: &InstanceAddr, block: BlockId) -> Result<(), Diagnostics> {
    let resource = pass.catalog().resource(block);
    if let Some(guard) = &resource.lifecycle().prevent_destroy_if
        && !is_set(pass, addr, guard)?
    {
        return Ok(());
    }
    let error = Code::DestroyPrevented.error("Instance cannot be destroyed").with_detail(
        "Its block has prevent_destroy, but the plan would delete it. Drop that setting, or leave \
         it out of the plan.",
    );
    Err(error.at(&resource.body.span).about(addr).into())
}

fn is_set(pass: &Pass<'_>, addr: &InstanceAddr, guard: &Expr) -> Result<bool, Diagnostics> {
    let invalid = |why: &str| -> Diagnostic {
        let error = Code::Evaluation.error("Invalid value for prevent_destroy");
        error.with_detail(why).at(&guard.span).about(addr)
    };
    let Some(scope) = pass.namespace.values.find_scope(addr.module()) else {
        let why = "The plan would delete this object, and its module instance is gone, so there is \
                   nothing to evaluate this in. Write false here until the object is gone.";
        return Err(invalid(why).into());
    };
    let value = pass.expr(&Context::of(scope), guard)?;
    if value.is_sensitive() {
        return Err(invalid("It is sensitive, and refusing the plan would disclose it.").into());
    }
    let truth = value.convert(&Type::Bool).ok().and_then(|value| value.as_bool());
    Ok(truth.ok_or_else(|| invalid("It must be true or false, and known while planning."))?)
}

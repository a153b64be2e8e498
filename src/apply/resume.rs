//! Picking up a change that an earlier apply of the plan left half way.
//!
//! | It left | Then |
//! |---|---|
//! | An update or a delete with no answer | The object is read, and the call is made if it is still needed |
//! | A tainted object from its own create | That is deleted, and made again |
//! | An object whose postconditions had not passed | That is read, and they are checked again |

use super::applying::Applying;
use super::earlier::not_as_left;
use super::final_plan::{FinalPlan, Prior};
use super::forget::forget;
use super::object;
use super::outcome_list::Outcome;
use super::shortfall::Shortfall;
use crate::addr::ObjectAddr;
use crate::changes::ChangeRef;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::exec::{Place, lock};
use crate::runtime::{Activity, Client, Event, Instance, Status};
use crate::state::{Made, Mark};
use std::sync::Arc;

/// The object that an earlier apply left at a change's address.
pub(super) fn current(applying: &Applying, id: ChangeRef) -> Result<Arc<Prior>, Diagnostic> {
    let change = applying.change(id);
    let object = applying.earlier.object(&change.addr).ok_or_else(|| not_as_left(&change.addr))?;
    Prior::stored(&change.addr, object, change.schema())
}

/// Gives up the tainted object that an earlier apply's create left, as a plan would.
pub(super) async fn discard_tainted(
    applying: &Applying,
    provider: &Client,
    change: ChangeRef,
    instance: &Instance,
    place: &mut Place,
) -> Result<(), Shortfall> {
    let tainted = current(applying, change)?;
    let resource = applying.runtime.catalog().resource(instance.block);
    if resource.lifecycle().forget {
        place.permit.vacate();
        forget(applying, change, &tainted, Mark::Made(Made::Not)).await?;
        conclude(applying, &tainted.addr, Activity::Forget);
        let regaining = applying.runtime.services.stop.unless_requested(place.permit.regain());
        return regaining.await.ok_or(Shortfall::Stopped);
    }
    if resource.lifecycle().may_prevent_destroy() {
        let error = Code::DestroyPrevented.error("Instance cannot be destroyed").with_detail(
            "Its create left it tainted, and its block has prevent_destroy. Plan again.",
        );
        return Err(error.at(&resource.body.span).about(&tainted.addr).into());
    }
    let plan = FinalPlan::discard(applying, change, tainted);
    object::apply(applying, provider, plan, None, place).await?;
    conclude(applying, &applying.change(change).addr, Activity::Delete);
    Ok(())
}

/// No step stands for a discard, so it reports itself. One that fails is its create's failure.
fn conclude(applying: &Applying, addr: &ObjectAddr, activity: Activity) {
    applying.runtime.reporter().emit(|| Event::Concluded {
        address: addr.clone(),
        activity,
        status: Status::Succeeded,
        diagnostics: Diagnostics::new(),
    });
    lock(&applying.discards).push(Outcome {
        address: addr.clone(),
        activity,
        status: Status::Succeeded,
        diagnostics: Diagnostics::new(),
        timing: None,
        retries: Box::default(),
        round: 1,
    });
}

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
use super::object;
use super::results::Shortfall;
use crate::changes::ChangeRef;
use crate::diag::{Code, Diagnostic};
use crate::exec::Place;
use crate::runtime::{Client, Instance};
use crate::state::{Made, Mark, Record};
use std::sync::Arc;

/// The object that an earlier apply left at a change's address.
pub(super) fn current(applying: &Applying, id: ChangeRef) -> Result<Arc<Prior>, Diagnostic> {
    let change = applying.change(id);
    let object = applying.earlier.object(&change.addr).ok_or_else(|| not_as_left(&change.addr))?;
    Prior::stored(&change.addr, object, &change.schema)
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
        let record = Record::Outcome { addr: tainted.addr.clone(), object: None };
        applying.record(record, change, Some(Mark::Made(Made::Not)));
        return Ok(());
    }
    if resource.lifecycle().may_prevent_destroy() {
        let error = Code::DestroyPrevented.error("Instance cannot be destroyed").with_detail(
            "Its create left it tainted, and its block has prevent_destroy. Plan again.",
        );
        return Err(error.at(&resource.body.span).about(&tainted.addr).into());
    }
    let plan = FinalPlan::discard(applying, change, tainted);
    object::apply(applying, provider, plan, None, place).await.map(drop)
}

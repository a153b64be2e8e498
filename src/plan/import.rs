//! Importing one object outside any plan. Only what its provider needs can fail that.

use super::diff::{Planning, RefreshOnly, import_object, walk};
use super::request::{Prepared, Request};
use super::selection::Selection;
use super::stored::{Refresh, StoredObjects};
use super::targets::Targets;
use super::validate::Coverage;
use crate::addr::{InstanceAddr, ResourceMode};
use crate::analysis::Origins;
use crate::diag::{Code, Diagnostic, Diagnostics, Severity};
use crate::runtime::{ObjectClient, Runtime, evaluate};
use crate::state::Object;
use std::sync::Arc;

/// Gives the object and the warnings, or the errors with the warnings.
pub(crate) async fn import(
    request: Request,
    addr: &InstanceAddr,
    id: &str,
) -> Result<(Arc<Object>, Diagnostics), Diagnostics> {
    let reporter = &request.services.reporter;
    let importing = async {
        let planning = Arc::new(prepare(&request, addr).await?);
        planning.runtime.run_and_close(walk_and_import(&planning, addr, id)).await
    };
    match importing.await {
        Ok(object) => Ok((object, reporter.conclude(Diagnostics::new()))),
        Err(errors) => Err(reporter.conclude(errors)),
    }
}

async fn prepare(request: &Request, addr: &InstanceAddr) -> Result<Planning, Diagnostics> {
    if addr.mode() != ResourceMode::Managed {
        return Err(refusal(
            "Invalid import address",
            format!("{addr} is not a managed resource."),
        )
        .into());
    }
    if request.state.object(addr).is_some() {
        let detail = format!("{addr} already has an object. Remove it from the state first.");
        return Err(refusal("Resource already managed", detail).into());
    }
    let Prepared { analysis, env, inputs, state, .. } =
        request.prepare(Coverage::Everything).await?;
    let block = analysis.catalog.find_block(addr.resource()).ok_or_else(|| no_instance(addr))?;

    // Moves are left to the next plan.
    let stored = StoredObjects::new(&analysis.catalog, state, Origins::new());
    let mut targets = Targets::default();
    targets.included.insert(addr.clone().into());
    let mut selection = Selection::refresh_only(&analysis, &stored, targets);
    let provider = analysis.references.of_provider(analysis.catalog.blocks[block].binding.provider);
    selection.require(&analysis, &stored, provider);
    let runtime =
        Runtime::new(request.services.clone(), analysis, env, inputs.values, Severity::Warning);
    Ok(Planning { runtime, selection, stored, refresh: Refresh::Skip, earlier: Arc::default() })
}

async fn walk_and_import(
    planning: &Arc<Planning>,
    addr: &InstanceAddr,
    id: &str,
) -> Result<Arc<Object>, Diagnostics> {
    let runtime = &planning.runtime;
    walk(RefreshOnly::new(Arc::clone(planning))).await?;
    let instance = runtime.values().find_instance(addr).ok_or_else(|| no_instance(addr))?;
    let choosing = instance.clone();
    let key = runtime.evaluations.run(move |pass| evaluate::provider_key(pass, &choosing)).await?;
    let provider = planning.client_for(&instance, key)?;
    let mut permit = planning.admit(&provider, addr).await?;
    let addr = addr.object(None);
    let client = ObjectClient::of_block(runtime.catalog(), instance.block, &provider, &addr);
    import_object(client, &mut permit, id).await
}

fn no_instance(addr: &InstanceAddr) -> Diagnostic {
    refusal(
        "Import target does not exist",
        format!("The configuration has no instance {addr}. Write its block first."),
    )
}

fn refusal(summary: &str, detail: String) -> Diagnostic {
    Code::InvalidImport.error(summary).with_detail(detail)
}

//! What a plan requires of the moves that it makes.

use super::targets::Targets;
use crate::addr::{ModuleAddr, ModuleStep, Target};
use crate::analysis::Origins;
use crate::changes::Keys;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::runtime::{Runtime, Scope};

/// Every move is recorded, so a partial plan must look at both ends of each.
pub(super) fn check_targeted(origins: &Origins, targets: &Targets) -> Result<(), Diagnostic> {
    let ends = origins.iter().flat_map(|(to, from)| [from, to]);
    let left_out: String =
        ends.filter(|end| !targets.selects(end)).map(|end| format!("\n  {end}")).collect();
    if left_out.is_empty() {
        return Ok(());
    }
    Err(Code::MoveNotTargeted.error("Moved resource instances excluded by targeting").with_detail(
        format!("Both ends of a move must be in the plan, and these are not:{left_out}"),
    ))
}

/// After the walk: nothing may move away from an address that the configuration still has.
pub(super) fn check_vacated(runtime: &Runtime) -> Diagnostics {
    let mut errors = Diagnostics::new();
    for statement in runtime.analysis.moves.statements() {
        let from = &statement.from;
        let has_it =
            |keys: &Keys| statement.keeps_keys() || keys.position(from.last_key()).is_some();
        let scopes = runtime.values().scopes(statement.module);
        if scopes.iter().filter_map(|scope| keys_at(runtime, scope, from)).any(has_it) {
            let detail = format!(
                "The configuration still declares {from}. Rename it to {}, or drop the move.",
                statement.to
            );
            errors.push(
                Code::InvalidMove
                    .error("Moved object still exists")
                    .with_detail(detail)
                    .at(&statement.span),
            );
        }
    }
    errors
}

/// The keys of the resource or the call that an address names from a module instance.
fn keys_at<'a>(runtime: &'a Runtime, scope: &Scope, target: &Target) -> Option<&'a Keys> {
    let mut steps: Vec<ModuleStep> =
        scope.addr.steps().iter().chain(target.module.steps()).cloned().collect();
    let Some((name, _)) = &target.resource else {
        let call = steps.pop()?.call;
        let caller = runtime.values().find_scope(&ModuleAddr::from_steps(steps))?;
        let position = runtime.catalog().module(caller.module).calls.get_index_of(&call)?;
        return Some(&caller.calls[position].ready()?.expansion.keys);
    };
    let home = runtime.values().find_scope(&ModuleAddr::from_steps(steps))?;
    let block = runtime.catalog().block_named(home.module, name)?;
    Some(&runtime.values().instances(home, block)?.expansion.keys)
}

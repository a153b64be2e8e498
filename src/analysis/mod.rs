//! What follows from a configuration and its providers' schemas alone. It does no I/O, and one
//! [`Analysis`] serves validation, the plan and the apply.

mod catalog;
mod dependencies;
#[cfg(test)]
pub(crate) mod fixture;
mod moves;
mod providers;
mod references;
mod removed;
mod variables;

pub(crate) use catalog::{BlockId, Catalog, ImportSite};
pub(crate) use dependencies::{BlockDependencies, Dependent, union};
pub(crate) use moves::{Moves, Origins};
pub(crate) use providers::{ProviderId, ProviderSchemas, not_declared};
pub(crate) use references::{
    Declaration, Need, NeedKind, NodeId, NodeSet, References, reaches_output,
};
pub(crate) use removed::removed_block;
pub(crate) use variables::declared_marks;

use crate::addr::ProviderConfigAddr;
use crate::config::Config;
use crate::diag::Diagnostics;
use crate::eval::Environment;
use std::collections::BTreeSet;

pub(crate) struct Analysis {
    pub catalog: Catalog,
    pub references: References,
    pub dependencies: BlockDependencies,
    pub moves: Moves,
    pub warnings: Diagnostics,
}

/// `stored` names the providers of the objects in the state, which the configuration may have dropped.
pub(crate) fn analyse(
    config: &Config,
    schemas: ProviderSchemas,
    stored: &BTreeSet<ProviderConfigAddr>,
    env: &Environment,
) -> Result<Analysis, Diagnostics> {
    let catalog = Catalog::new(config, schemas, stored, env)?;
    let mut found = config.warnings().clone();
    let references = References::new(&catalog, &mut found);
    let moves = Moves::new(config, &mut found);
    found.extend(removed::still_declared(config));
    match references {
        Some(references) if !found.has_errors() => {
            let dependencies = BlockDependencies::new(&catalog, &references);
            Ok(Analysis { catalog, references, dependencies, moves, warnings: found })
        }
        _ => Err(found),
    }
}

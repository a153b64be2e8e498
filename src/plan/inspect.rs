//! Questions about a configuration that need no plan.

use super::diff::{Inspect, Planning, walk};
use super::request::{Prepared, Request};
use super::selection::Selection;
use super::stored::{Refresh, StoredObjects, adopt_providers, providers_of};
use super::validate::Coverage;
use crate::addr::{BlockAddr, InstanceKey, Target};
use crate::analysis::{BlockId, Origins, ProviderSchemas, analyse};
use crate::config::Config;
use crate::diag::{Diagnostics, Severity, Source};
use crate::eval::Phase;
use crate::runtime::evaluate::Context;
use crate::runtime::{Runtime, Services};
use crate::state::State;
use crate::syntax;
use crate::value::Value;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The value of an expression in the root module, as the state stands.
pub(crate) async fn evaluate(request: Request, expression: &str) -> Result<Value, Diagnostics> {
    let limits = &request.services.settings.input_limits;
    let expr = syntax::parse_expression(&Source::new("<expression>", expression), limits)?;
    let Prepared { analysis, mut env, inputs, state, .. } =
        request.prepare(Coverage::Everything).await?;
    // No later run will give `timestamp()` or `uuid()` its value.
    env.phase = Phase::Apply;
    let planning = Arc::new(Planning {
        selection: Selection::values_only(&analysis),
        stored: StoredObjects::new(&analysis.catalog, state, Origins::new()),
        runtime: Runtime::new(request.services, analysis, env, inputs.values, Severity::Warning),
        refresh: Refresh::Skip,
        earlier: Arc::default(),
    });
    let runtime = &planning.runtime;
    let evaluating = async {
        walk(Inspect::new(Arc::clone(&planning))).await?;
        runtime
            .evaluations
            .run(move |pass| pass.expr(&Context::of(&pass.namespace.values.root), &expr))
            .await
    };
    runtime.run_and_close(evaluating).await
}

/// Those of the providers that a configuration or a state names.
pub(crate) async fn schemas(
    services: &Services,
    config: &Config,
    mut state: State,
) -> Result<ProviderSchemas, Diagnostics> {
    adopt_providers(config, &mut state);
    let stored = providers_of(&state);
    let required = config.required_providers();
    let mut schemas = services.schemas(config, &stored).await?;
    schemas.retain(|source, _| {
        required.contains_key(source) || stored.iter().any(|addr| addr.source == *source)
    });
    Ok(schemas)
}

/// Each resource block, with all the blocks that it depends on, directly or not.
pub(crate) async fn dependencies(
    services: &Services,
    config: &Config,
) -> Result<Vec<(Target, Vec<Target>)>, Diagnostics> {
    let schemas = services.schemas(config, &BTreeSet::new()).await?;
    let env = services.settings.environment(Phase::Validate, jiff::Timestamp::default());
    let config = config.clone();
    let analysing = move || {
        let analysis = analyse(&config, schemas, &BTreeSet::new(), &env)?;
        let target = |block: &BlockAddr| Target {
            module: block.module().clone(),
            resource: Some((block.name().clone(), InstanceKey::None)),
        };
        let mut blocks: Vec<BlockId> = analysis.catalog.blocks.ids().collect();
        blocks.sort_by_key(|block| &analysis.catalog.blocks[*block].addr);
        let entry = |block: BlockId| {
            let dependencies = &analysis.dependencies.of_block[block].dependencies;
            (
                target(&analysis.catalog.blocks[block].addr),
                dependencies.iter().map(target).collect(),
            )
        };
        Ok(blocks.into_iter().map(entry).collect())
    };
    services.workers.run(analysing).await
}

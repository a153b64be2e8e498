//! Questions about a configuration that need no plan.

use super::diff::{Inspect, Planning, walk};
use super::request::{Prepared, Request};
use super::selection::Selection;
use super::stored::{Refresh, StoredObjects, adopt_providers, providers_of};
use super::validate::Coverage;
use crate::addr::{BlockAddr, InstanceKey, Target};
use crate::analysis::{Analysis, BlockId, Declaration, NodeId, Origins, ProviderSchemas, analyse};
use crate::config::{Config, Expr, ModuleId, Reference};
use crate::diag::{Diagnostics, Severity, Source};
use crate::eval::Phase;
use crate::exec::lock;
use crate::runtime::evaluate::Context;
use crate::runtime::{Runtime, Services};
use crate::state::State;
use crate::syntax;
use crate::value::Value;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// The value of an expression in the root module, as the state stands.
pub(crate) async fn evaluate(request: Request, expression: &str) -> Result<Value, Diagnostics> {
    let limits = &request.services.settings.input_limits;
    let expr = syntax::parse_expression(&Source::new("<expression>", expression), limits)?;
    let Prepared { analysis, mut env, mut inputs, state, .. } =
        request.prepare(Coverage::Everything).await?;
    let names = analysis.catalog.config.root().variables.keys();
    for (name, ty) in names.zip(&analysis.catalog.variables[ModuleId::ROOT]) {
        inputs.values.entry(name.clone()).or_insert_with(|| ty.unknown());
    }
    // No later run will give `timestamp()` or `uuid()` its value.
    env.phase = Phase::Apply;
    let planning = Arc::new(Planning {
        selection: read_by(&analysis, &expr),
        stored: StoredObjects::new(&analysis.catalog, state, Origins::new()),
        runtime: Runtime::new(request.services, analysis, env, inputs.values, Severity::Warning),
        refresh: Refresh::Skip,
        earlier: Arc::default(),
    });
    let runtime = &planning.runtime;
    let evaluating = async {
        let failures = Arc::new(Mutex::new(Diagnostics::new()));
        walk(Inspect::new(Arc::clone(&planning), Arc::clone(&failures))).await?;
        let value = runtime
            .evaluations
            .run(move |pass| pass.expr(&Context::of(&pass.namespace.values.root), &expr))
            .await?;
        if value.is_wholly_known() {
            return Ok(value);
        }
        // A declaration that failed is unknown too, and must not pass for one that an apply will tell.
        let failures = std::mem::take(&mut *lock(&failures));
        failures.or_ok(value)
    };
    runtime.run_and_close(evaluating).await
}

/// The declarations that an expression reads, directly or not.
fn read_by(analysis: &Analysis, expr: &Expr) -> Selection {
    let references = &analysis.references;
    let mut mentions = Vec::new();
    // Evaluation reports the references that are wrong.
    expr.references(&mut mentions, &mut Diagnostics::new());
    let mut read = references.set_of(|_| false);
    for node in mentions.iter().filter_map(|mention| root_node(analysis, &mention.reference)) {
        read[node] = true;
    }
    references.add_upstream(&mut read, |_, need| need.is_evaluated);
    let mut selection = Selection::values_only(analysis);
    selection.included = references.set_of(|node| read[node] && selection.included[node]);
    selection
}

fn root_node(analysis: &Analysis, reference: &Reference) -> Option<NodeId> {
    let root = analysis.catalog.module(ModuleId::ROOT);
    let declaration = match reference {
        Reference::Variable(name) => Declaration::Variable(root.variables.get_index_of(name)?),
        Reference::Local(name) => Declaration::Local(root.locals.get_index_of(name)?),
        Reference::Module { call, .. } => Declaration::CallEnd(root.calls.get_index_of(call)?),
        Reference::Resource { name, .. } => {
            Declaration::Resource(analysis.catalog.block_named(ModuleId::ROOT, name)?)
        }
        _ => return None,
    };
    Some(analysis.references.find(ModuleId::ROOT, declaration))
}

/// Those of the providers that a configuration or a state names.
pub(crate) async fn schemas(
    services: &Services,
    config: &Config,
    mut state: State,
) -> Result<ProviderSchemas, Diagnostics> {
    adopt_providers(config, &mut state);
    let stored = providers_of(&state);
    // Unlike `Config::required_providers`, this has the built-in provider if a module uses it.
    let required = config.modules().iter().flat_map(|node| node.module.required_providers.values());
    let mut named: BTreeSet<_> = required.map(|entry| &entry.source).collect();
    named.extend(stored.iter().map(|addr| &addr.source));
    let mut schemas = services.schemas(config, &stored).await?;
    schemas.retain(|source, _| named.contains(source));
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

//! Checking every block once, with unknown inputs, so that mistakes show even where there are no instances.

use super::census::Census;
use super::diff::fan_out;
use crate::addr::{InstanceKey, Name, ObjectAddr};
use crate::analysis::{Analysis, BlockId, Declaration, ProviderId, analyse};
use crate::changes::Keys;
use crate::collections::Map;
use crate::config::{Config, ModuleId, Repetition};
use crate::diag::{Code, Diagnostics};
use crate::eval::{Environment, Phase, Replay};
use crate::provider::local_exec;
use crate::runtime::evaluate::{self, Context, Namespace, Pass, This};
use crate::runtime::{Client, Instance, ObjectClient, Scope, Services};
use crate::schema::Ignored;
use crate::value::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The whole of `validate`: gives the warnings, or the errors with them.
pub(crate) async fn validate(
    services: &Services,
    config: &Config,
) -> Result<Diagnostics, Diagnostics> {
    let schemas = services.schemas(config, &BTreeSet::new()).await?;
    let evaluating = {
        let services = services.clone();
        let config = config.clone();
        move || {
            let env = services.settings.environment(Phase::Validate, jiff::Timestamp::default());
            let analysis = Arc::new(analyse(&config, schemas, &BTreeSet::new(), &env)?);
            let namespace = Namespace::for_validation(&analysis, &services.settings, &env);
            let checked = evaluate_all(&namespace, &services, Coverage::Everything);
            Ok::<_, Diagnostics>((analysis, checked))
        }
    };
    let (analysis, Checked { configs, mut errors, .. }) = services.workers.run(evaluating).await?;
    services.reporter.warn(analysis.warnings.clone());
    errors.extend(ask_providers(services, &analysis, configs).await);
    let found = services.reporter.conclude(errors);
    if found.has_errors() { Err(found) } else { Ok(found) }
}

/// Which blocks to check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coverage {
    Everything,
    /// A whole, normal plan is sure to evaluate the root module's plain resources, so they are left to it.
    BeyondPlan,
    /// Only as much as the census needs.
    Counts,
}

/// The check before a plan, which asks providers nothing.
pub(super) fn check_declarations(
    analysis: &Arc<Analysis>,
    services: &Services,
    env: &Environment,
    inputs: &BTreeMap<Name, Value>,
    coverage: Coverage,
) -> Result<(), Diagnostics> {
    let namespace = || Namespace::for_validation(analysis, &services.settings, env);
    let Checked { errors, mut census, .. } = evaluate_all(&namespace(), services, coverage);
    // A plan that is not whole may leave out just those blocks that have too many instances.
    if coverage == Coverage::Everything {
        return errors.or_ok(());
    }
    if !errors.is_empty() {
        // There will be no plan after all, so this is the one chance to report every mistake.
        return Err(evaluate_all(&namespace(), services, Coverage::Everything).errors);
    }
    if census.refusal.is_none() && census.may_multiply() {
        // Any errors that the inputs bring out are left to the plan, which knows the instances.
        let namespace = namespace().with_inputs(inputs.clone());
        census = evaluate_all(&namespace, services, Coverage::Counts).census;
    }
    census.refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
}

/// A block's arguments, to show to its provider.
enum BlockConfig {
    Provider(ProviderId, Value),
    Resource(BlockId, ObjectAddr, Value),
}

#[derive(Default)]
struct Checked {
    configs: Vec<BlockConfig>,
    errors: Diagnostics,
    census: Census,
}

/// Every module call and every resource gets one instance, which stands for any.
fn evaluate_all(namespace: &Namespace, services: &Services, coverage: Coverage) -> Checked {
    let analysis = &namespace.analysis;
    let replay = Replay::default();
    let is_stopped = || services.stop.is_requested();
    let pass = Pass::new(namespace, &replay, &is_stopped);
    let mut checked = Checked::default();
    for node in analysis.references.order.iter().map(|node| &analysis.references.nodes[*node]) {
        let Some(scope) = namespace.values.scopes(node.module).pop() else { continue };
        let result = match node.declaration {
            Declaration::Resource(block) => {
                check_resource(&pass, &scope, block, coverage, &mut checked)
            }
            Declaration::CallStart(call) => check_call(&pass, &scope, call, &mut checked.census),
            // No count can read these here.
            Declaration::Provider(_) | Declaration::Output(_) | Declaration::Check(_)
                if coverage == Coverage::Counts =>
            {
                Ok(())
            }
            Declaration::Provider(provider) => check_provider(&pass, provider, &mut checked),
            declaration => {
                let value = evaluate::declaration(&pass, &scope, declaration);
                scope.publish(declaration, value.clone().ok().flatten());
                value.map(drop)
            }
        };
        checked.errors.extend(result.err().unwrap_or_default());
        if checked.errors.last().is_some_and(|last| matches!(last.code(), Code::Stopped)) {
            break;
        }
    }
    checked
}

fn check_call(
    pass: &Pass<'_>,
    scope: &Arc<Scope>,
    call: usize,
    census: &mut Census,
) -> Result<(), Diagnostics> {
    let expanded = pass.namespace.values.expand_call(scope, call, Keys::One.into());
    scope.calls[call].omit();
    expanded?;
    let node = pass.catalog().config.module(scope.module);
    let declared = &node.module.calls[call];
    let instances = evaluate::expand(pass, scope, &declared.repetition, None)?;
    let copies = census.add(&pass.namespace.values, scope.module, &instances, &declared.span);
    census.set_copies(node.children[call], &declared.repetition, copies);
    Ok(())
}

fn check_provider(
    pass: &Pass<'_>,
    id: ProviderId,
    checked: &mut Checked,
) -> Result<(), Diagnostics> {
    let Some(block) = pass.catalog().provider(id).block(&pass.catalog().config) else {
        return Ok(());
    };
    if pass.namespace.analysis.references.unused_providers.contains(&id) {
        return Ok(());
    }
    evaluate::provider_expansion(pass, id)?;
    // An empty block may be a placeholder for a configuration that a caller passes in.
    if !block.body.arguments.is_empty() || !block.body.blocks.is_empty() {
        let config = evaluate::provider_config(pass, id, &Keys::One.into(), 0)?;
        checked.configs.extend(config.map(|config| BlockConfig::Provider(id, config)));
    }
    Ok(())
}

fn check_resource(
    pass: &Pass<'_>,
    scope: &Arc<Scope>,
    block: BlockId,
    coverage: Coverage,
    checked: &mut Checked,
) -> Result<(), Diagnostics> {
    let catalog = pass.catalog();
    let values = &pass.namespace.values;
    let expanded = values.expand_resource(scope, block, Keys::One.into());
    scope.resources[catalog.blocks[block].position].omit();
    expanded?;
    let addr = catalog.blocks[block].addr.within(&scope.addr).instance(InstanceKey::None);
    let instance = Instance { scope: Arc::clone(scope), block, addr, position: 0 };
    values.publish(&instance, None);

    let resource = catalog.resource(block);
    let is_plain = matches!(resource.repetition, Repetition::Once) && resource.lifecycle.is_none();
    if coverage != Coverage::Everything && is_plain && scope.module == ModuleId::ROOT {
        return Ok(());
    }
    let expanded = evaluate::expand(pass, scope, &resource.repetition, Some(catalog.mode(block)));
    if let Ok(instances) = &expanded {
        checked.census.add(values, scope.module, instances, &resource.body.span);
    }
    if coverage == Coverage::Counts {
        return Ok(());
    }
    let mut errors = expanded.err().unwrap_or_default();
    match evaluate::desired(pass, &instance) {
        Ok(config) => {
            checked.configs.push(BlockConfig::Resource(block, instance.addr.object(None), config))
        }
        Err(found) => errors.extend(found),
    }
    errors.extend(check_lifecycle(pass, &instance));
    errors.or_ok(())
}

fn check_lifecycle(pass: &Pass<'_>, instance: &Instance) -> Diagnostics {
    let catalog = pass.catalog();
    let resource = catalog.resource(instance.block);
    let schema = &catalog.blocks[instance.block].kind.schema;
    let object = Value::unknown(schema.ty().clone());
    let mut errors = evaluate::postconditions(pass, instance, &object).err().unwrap_or_default();
    for provisioner in &resource.lifecycle().provisioners {
        let context =
            Context::of_instance(catalog, instance).with(This::Instance(instance, &object));
        errors.extend(
            pass.body(&context, &provisioner.body, &local_exec::schema()).err().unwrap_or_default(),
        );
    }
    if let Ignored::Paths(paths) = &resource.lifecycle().ignore_changes {
        for why in paths.iter().filter_map(|path| schema.check_path(path).err()) {
            errors.push(
                Code::InvalidConfig
                    .error("Invalid ignore_changes")
                    .with_detail(why)
                    .at(&resource.body.span),
            );
        }
    }
    errors
}

/// One unconfigured process of each provider validates all its blocks.
async fn ask_providers(
    services: &Services,
    analysis: &Arc<Analysis>,
    configs: Vec<BlockConfig>,
) -> Diagnostics {
    let catalog = &analysis.catalog;
    let clients = services.new_clients(analysis);
    let mut by_source = Map::default();
    let mut calls = Vec::new();
    for config in configs {
        let provider = match &config {
            BlockConfig::Provider(provider, _) => *provider,
            BlockConfig::Resource(block, ..) => catalog.blocks[*block].binding.provider,
        };
        let first = *by_source.entry(&catalog.provider(provider).addr.source).or_insert(provider);
        match clients.any_instance(first).await {
            Ok(client) => calls.push(Box::pin(ask(Arc::clone(analysis), client, config))),
            Err(error) => {
                clients.release_all().await;
                return error.into();
            }
        }
    }
    let mut errors = Diagnostics::new();
    fan_out(services, futures::stream::iter(calls), |answer| {
        errors.extend(answer.err().unwrap_or_default())
    })
    .await;
    clients.release_all().await;
    errors
}

async fn ask(
    analysis: Arc<Analysis>,
    client: Arc<Client>,
    config: BlockConfig,
) -> Result<(), Diagnostics> {
    let catalog = &analysis.catalog;
    match config {
        BlockConfig::Provider(id, config) => {
            let provider = catalog.provider(id);
            let body = provider.block(&catalog.config).map(|block| &block.body);
            let validated = client.validate_config(&client.admit(None).await?, &config, body).await;
            validated.map_err(|errors| errors.map(|error| error.about_instead(&provider.addr)))
        }
        BlockConfig::Resource(block, addr, config) => {
            let object = ObjectClient::of_block(catalog, block, &client, &addr);
            object.validate(&client.admit(Some(&object.kind.name)).await?, &config).await
        }
    }
}

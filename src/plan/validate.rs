//! Checking every block once, with unknown inputs, so that mistakes show even where there are no instances.

use super::moves::Moves;
use super::references::{Kind, Node, References};
use crate::addr::{InstanceKey, ProviderAddr, ProviderConfigAddr};
use crate::config::{Config, ModuleId, Repetition};
use crate::diag::{Diagnostic, Diagnostics};
use crate::eval::{Environment, Phase};
use crate::exec::Stop;
use crate::runtime::{
    BlockId, Catalog, Instance, Keys, ProviderId, Providers, Run, Scope, Settings,
};
use crate::schema::Ignored;
use crate::value::Value;
use futures::StreamExt;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The whole of `validate`: gives the warnings, or the errors with them.
pub(crate) async fn validate(
    settings: &Arc<Settings>,
    providers: &Arc<Providers>,
    config: &Config,
) -> Result<Diagnostics, Diagnostics> {
    let env = settings.environment(Phase::Validate, jiff::Timestamp::default());
    let catalog =
        Arc::new(Catalog::new(config, BTreeSet::new(), providers, &env, &Stop::new()).await?);
    let (references, warnings) = References::new(&catalog)?;
    let mut errors = Moves::new(&catalog).err().unwrap_or_default();

    let run = Run::new(settings, providers, catalog, env);
    config.warnings().iter().cloned().chain(warnings).for_each(|warning| run.warn(warning));
    let mut checker = Checker { run: &run, skip_certain: false, configs: Some(Vec::new()) };
    errors.extend(checker.check_all(&references).await);
    errors.extend(ask_providers(&run, checker.configs.unwrap_or_default()).await);
    run.release_providers();
    let found = run.conclude(errors);
    if found.has_errors() { Err(found) } else { Ok(found) }
}

/// The check before a plan, which asks providers nothing. If the plan is sure to evaluate every plain
/// block of the root module, those are left to it.
pub(super) async fn check_before_plan(
    planning: &Run,
    references: &References,
    plans_all: bool,
) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::new();
    // On a failure the first pass is repeated in full, so that all mistakes are reported together.
    for skip_certain in [plans_all, false] {
        let env = Environment { phase: Phase::Validate, ..planning.env.clone() };
        let run =
            Run::new(&planning.settings, &planning.providers, Arc::clone(&planning.catalog), env);
        errors = Checker { run: &run, skip_certain, configs: None }.check_all(references).await;
        if errors.is_empty() || !skip_certain {
            break;
        }
    }
    errors.or_ok(())
}

enum Evaluated {
    Provider(ProviderId, Value),
    Resource(Instance, Value),
}

struct Checker<'a> {
    run: &'a Run,
    skip_certain: bool,
    /// The configurations to show to providers afterwards, if they are to be asked.
    configs: Option<Vec<Evaluated>>,
}

impl Checker<'_> {
    async fn check_all(&mut self, references: &References) -> Diagnostics {
        let mut errors = Diagnostics::new();
        for node in references.order.iter().map(|node| &references.nodes[*node]) {
            if let Some(scope) = self.run.scopes(node.module).first() {
                errors.extend(self.check(node, scope).await.err().unwrap_or_default());
            }
        }
        errors
    }

    async fn check(&mut self, node: &Node, scope: &Arc<Scope>) -> Result<(), Diagnostics> {
        let run = self.run;
        match node.kind {
            Kind::Variable(index) => run.evaluate_variable(scope, index).await,
            Kind::Local(index) => run.evaluate_local(scope, index).await,
            Kind::Output(index) => run.evaluate_output(scope, index).await,
            Kind::Check(index) => run.check_block(scope, index).await,
            Kind::Resource(block) => self.check_resource(scope, block).await,
            Kind::CallStart(index) => {
                run.set_call(scope, index, Keys::Unknown.into())?;
                run.expand(scope, &run.catalog.module(node.module).calls[index].repetition)
                    .await
                    .map(drop)
            }
            Kind::CallEnd(_) => Ok(()),
            Kind::Provider(id) => {
                let expansion = run.expand_provider(id).await?;
                // An empty block may be a placeholder for a configuration that a caller passes in.
                let block = run.catalog.provider_block(id);
                if block.is_some_and(|block| {
                    !block.body.arguments.is_empty() || !block.body.blocks.is_empty()
                }) {
                    let config = run.provider_config(id, &expansion, 0).await?;
                    self.configs.iter_mut().for_each(|configs| {
                        configs.extend(config.clone().map(|config| Evaluated::Provider(id, config)))
                    });
                }
                Ok(())
            }
        }
    }

    async fn check_resource(
        &mut self,
        scope: &Arc<Scope>,
        block: BlockId,
    ) -> Result<(), Diagnostics> {
        let (run, resource) = (self.run, self.run.catalog.resource(block));
        let (schema, lifecycle) = (&run.catalog.block(block).kind.schema, resource.lifecycle());
        let is_plain = matches!(resource.repetition, Repetition::Once);
        let instances = run.set_instances(
            scope,
            block,
            if is_plain { Keys::One } else { Keys::Unknown }.into(),
        )?;
        if self.skip_certain
            && is_plain
            && scope.module == ModuleId::ROOT
            && resource.lifecycle.is_none()
        {
            return Ok(());
        }
        let instance = Instance {
            scope: Arc::clone(scope),
            block,
            addr: instances.addr.instance(InstanceKey::None),
            position: 0,
        };
        let mut errors = run.expand(scope, &resource.repetition).await.err().unwrap_or_default();
        match run.desired(&instance).await {
            Ok(config) => self.configs.iter_mut().for_each(|configs| {
                configs.push(Evaluated::Resource(instance.clone(), config.clone()))
            }),
            Err(found) => errors.extend(found),
        }
        let this = Value::unknown(schema.ty().clone());
        errors.extend(run.check_postconditions(&instance, &this).await.err().unwrap_or_default());
        for provisioner in &lifecycle.provisioners {
            errors.extend(
                run.provisioner_config(&run.place(&instance).with_self(&this), provisioner)
                    .await
                    .err()
                    .unwrap_or_default(),
            );
        }
        if let Ignored::Paths(paths) = &lifecycle.ignore_changes {
            let invalid = |why: String| {
                Diagnostic::error("Invalid ignore_changes").with_detail(why).at(&resource.body.span)
            };
            errors
                .extend(paths.iter().filter_map(|path| schema.check_path(path).err()).map(invalid));
        }
        errors.or_ok(())
    }
}

/// One unconfigured process of each provider validates all its blocks.
async fn ask_providers(run: &Run, configs: Vec<Evaluated>) -> Diagnostics {
    let addr_of = |evaluated: &Evaluated| {
        let provider = match evaluated {
            Evaluated::Provider(provider, _) => *provider,
            Evaluated::Resource(instance, _) => run.catalog.block(instance.block).binding.provider,
        };
        let source = run.catalog.provider(provider).0.source.clone();
        ProviderConfigAddr::default_for(source).instance(InstanceKey::None)
    };
    let addrs: BTreeSet<ProviderAddr> = configs.iter().map(addr_of).collect();
    let started =
        futures::future::join_all(addrs.iter().map(|addr| run.start_provider(addr, None))).await;
    let failures: Diagnostics = started.into_iter().filter_map(Result::err).collect();
    if !failures.is_empty() {
        return failures;
    }
    let answers = futures::stream::iter(configs).map(|evaluated| async move {
        let client = run.client(&addr_of(&evaluated))?;
        match &evaluated {
            Evaluated::Provider(provider, config) => {
                run.validate_provider(*provider, &client, config).await
            }
            Evaluated::Resource(instance, config) => run.validate(&client, instance, config).await,
        }
    });
    let answers: Vec<Result<(), Diagnostics>> =
        answers.buffered(run.settings.parallelism).collect().await;
    answers.into_iter().filter_map(Result::err).flatten().collect()
}

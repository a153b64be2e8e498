//! Opening and closing the provider configurations of a run, and picking an instance's.

use super::providers::shut_down;
use super::{
    Client, Expansion, Instance, Keys, Place, ProviderId, Run, client::contained, locate, run::each,
};
use crate::addr::{InstanceKey, ProviderAddr};
use crate::config::{Expr, Repetition};
use crate::diag::{Diagnostic, Diagnostics};
use crate::value::{Type, Value};
use futures::future::join_all;
use std::sync::Arc;

impl Run {
    pub async fn expand_provider(&self, id: ProviderId) -> Result<Expansion, Diagnostics> {
        let scopes = self.scopes(self.catalog.provider(id).1.module);
        match self.catalog.provider_block(id).zip(scopes.first()) {
            Some((block, scope)) => self.expand(scope, &block.repetition).await,
            None => Ok(Keys::One.into()),
        }
    }

    /// `None` for a provider that is not to be configured.
    pub async fn provider_config(
        &self,
        id: ProviderId,
        expansion: &Expansion,
        position: usize,
    ) -> Result<Option<Value>, Diagnostics> {
        let (addr, config) = self.catalog.provider(id);
        let schema = &config.schema.config;
        if let Some((block, scope)) =
            self.catalog.provider_block(id).zip(self.scopes(config.module).first())
        {
            let place =
                Place { scope, each: each(expansion, position, &block.repetition), this: None };
            return self.evaluate_body(&place, &block.body, schema).await.map(Some);
        }
        match schema.attributes.iter().find(|(_, attribute)| attribute.required) {
            _ if !config.serves_resources => Ok(None),
            Some((name, _)) => Err(Diagnostic::error("Missing provider configuration")
                .with_detail(format!(
                    "{addr} needs a provider block, because its argument {name:?} is required."
                ))
                .into()),
            None => Ok(Some(schema.empty_value())),
        }
    }

    pub async fn open_provider(
        &self,
        id: ProviderId,
        expansion: &Expansion,
        position: usize,
    ) -> Result<Arc<Client>, Diagnostics> {
        let addr = self.catalog.provider(id).0.instance(expansion.keys.key(position));
        let config = self.provider_config(id, expansion, position).await?;
        let unmarked = config.as_ref().map(Value::unmarked);
        if let Some(client) = self.providers.reuse(&addr, unmarked.as_ref()).await {
            self.clients.insert(addr, Arc::clone(&client));
            return Ok(client);
        }
        let client = self.start_provider(&addr, unmarked.clone()).await?;
        let Some((config, unmarked)) = config.zip(unmarked) else { return Ok(client) };
        let configured = async {
            self.validate_provider(id, &client, &config).await?;
            let reply = self
                .call(&client, "configure", &addr, |provider| provider.configure(unmarked))
                .await;
            self.accept(
                reply,
                locate(self.catalog.provider_block(id).map(|block| &block.body), &addr, &config),
            )
        };
        if let Err(errors) = configured.await {
            self.close_provider(&addr).await;
            return Err(errors);
        }
        Ok(client)
    }

    /// Starts a provider, which the run then owns, without configuring it.
    pub async fn start_provider(
        &self,
        addr: &ProviderAddr,
        config: Option<Value>,
    ) -> Result<Arc<Client>, Diagnostic> {
        let client = tokio::select! {
            biased;
            client = self.providers.fresh(addr, config) => Arc::new(client?),
            why = self.patience_ends() => return Err(Diagnostic::error(format!("Provider {} {why} while starting", addr.source()))),
        };
        self.clients.insert(addr.clone(), Arc::clone(&client));
        Ok(client)
    }

    pub async fn validate_provider(
        &self,
        id: ProviderId,
        client: &Client,
        config: &Value,
    ) -> Result<(), Diagnostics> {
        let (addr, _) = self.catalog.provider(id);
        let reply = self
            .call(client, "validate_provider", addr, |provider| {
                provider.validate_provider(config.unmarked())
            })
            .await;
        self.accept(
            reply,
            locate(self.catalog.provider_block(id).map(|block| &block.body), addr, config),
        )
    }

    pub fn client(&self, addr: &ProviderAddr) -> Result<Arc<Client>, Diagnostic> {
        self.clients.get(addr).map(|client| Arc::clone(&client)).ok_or_else(|| {
            Diagnostic::error("Provider instance not present").with_detail(format!(
                "The configuration has no {addr}. A provider instance must stay until its objects are gone: \
                 remove those first, and the instance in a later run."
            ))
        })
    }

    pub async fn close_provider(&self, addr: &ProviderAddr) {
        if let Some((_, client)) = self.clients.remove(addr) {
            shut_down(&*client.provider).await;
        }
    }

    /// Hands the open providers back to the pool, for a later run or for it to end.
    pub fn release_providers(&self) {
        self.clients.iter().for_each(|client| self.providers.keep(Arc::clone(&client)));
        self.clients.clear();
    }

    /// Runs `work`, and passes on to the providers any request to abort that comes meanwhile.
    pub async fn relaying_abort<T>(&self, work: impl Future<Output = T>) -> T {
        let relay = async {
            self.stop.aborted().await;
            let clients: Vec<Arc<Client>> =
                self.clients.iter().map(|client| Arc::clone(&client)).collect();
            join_all(clients.iter().map(|client| contained(|| client.provider.abort()))).await;
            std::future::pending().await
        };
        tokio::select! {
            biased;
            output = work => output,
            never = relay => never,
        }
    }

    /// The provider instance that the configuration gives a resource instance.
    pub async fn client_for(&self, instance: &Instance) -> Result<Arc<Client>, Diagnostics> {
        let (binding, resource) =
            (self.catalog.block(instance.block).binding, self.catalog.resource(instance.block));
        let mut key = InstanceKey::None;
        if let Some(expr) = &resource.provider.key {
            key = Box::pin(self.provider_key(&self.place(instance), expr)).await?;
        } else if let Some((module, entry)) = binding.keyed_by_call
            && let Some((parent, each)) =
                instance.scope.enclosing(module).and_then(|scope| self.caller(&scope))
            && let Some((caller, call)) = self.catalog.config.module(module).parent
            && let Some(expr) = &self.catalog.module(caller).calls[call].providers[entry].1.key
        {
            key = Box::pin(self.provider_key(&Place { scope: &parent, each, this: None }, expr))
                .await?;
        }
        let addr = self.catalog.provider(binding.provider).0.instance(key);
        Ok(self
            .client(&addr)
            .map_err(|error| error.at(&resource.body.span).about(&instance.addr))?)
    }

    async fn provider_key(
        &self,
        place: &Place<'_>,
        expr: &Expr,
    ) -> Result<InstanceKey, Diagnostics> {
        let key = self
            .evaluate(place, expr)
            .await?
            .convert(&Type::String)
            .ok()
            .filter(|key| key.marks().is_empty());
        key.as_ref().and_then(Value::as_name).map(|name| InstanceKey::Name(name.clone())).ok_or_else(|| {
            let detail =
                "The key must be a string that is known while planning, and neither sensitive nor ephemeral.";
            Diagnostic::error("Invalid provider instance key").with_detail(detail).at(&expr.span).into()
        })
    }

    pub fn provider_has_keys(&self, id: ProviderId) -> bool {
        self.catalog
            .provider_block(id)
            .is_some_and(|block| !matches!(block.repetition, Repetition::Once))
    }
}

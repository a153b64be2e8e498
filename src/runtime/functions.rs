//! Providers' functions. Each call is made once in a run, and its answer remembered.

use super::{Client, ProviderId, Run, SHARDS};
use crate::addr::{InstanceKey, Name};
use crate::diag::{Diagnostic, Diagnostics, did_you_mean};
use crate::eval::{Evaluated, Failure};
use crate::provider::FunctionRequest;
use crate::schema::Signature;
use crate::value::Value;
use dashmap::DashMap;
use std::sync::Arc;
use tokio::sync::Mutex;

pub(super) enum Question {
    Signature(ProviderId, Name),
    Result(ProviderId, Name, Vec<Value>, Box<Signature>),
}

type Answer<T> = Result<T, Diagnostics>;

pub(super) struct Answers {
    signatures: DashMap<(ProviderId, Name), Answer<Signature>>,
    results: DashMap<(ProviderId, Name, Vec<Value>), Answer<Value>>,
    /// Held while a provider is started just for its functions.
    starting: Mutex<()>,
}

impl Default for Answers {
    fn default() -> Self {
        Self {
            signatures: DashMap::with_shard_amount(SHARDS),
            results: DashMap::with_shard_amount(SHARDS),
            starting: Mutex::new(()),
        }
    }
}

impl Run {
    pub(super) fn recall_signature(
        &self,
        provider: ProviderId,
        name: &Name,
    ) -> Result<Evaluated<Option<Signature>>, Question> {
        let listed = self.catalog.provider(provider).1.schema.functions.get(name);
        if listed.is_some() || self.is_validating() {
            return Ok(Ok(listed.cloned()));
        }
        let answer = self.answers.signatures.get(&(provider, name.clone()));
        let answer = answer.ok_or_else(|| Question::Signature(provider, name.clone()))?;
        Ok(answer.clone().map(Some).map_err(Failure::Errors))
    }

    pub(super) fn recall_result(
        &self,
        provider: ProviderId,
        name: &Name,
        arguments: Vec<Value>,
    ) -> Result<Evaluated, Question> {
        let signature = match self.recall_signature(provider, name)? {
            Ok(Some(signature)) if !self.is_validating() => signature,
            Ok(signature) => {
                return Ok(Ok(Value::unknown(
                    signature.map_or(crate::value::Type::Dynamic, |s| s.returns),
                )));
            }
            Err(failure) => return Ok(Err(failure)),
        };
        let key = (provider, name.clone(), arguments);
        match self.answers.results.get(&key) {
            Some(answer) => Ok(answer.clone().map_err(Failure::Errors)),
            None => Err(Question::Result(key.0, key.1, key.2, Box::new(signature))),
        }
    }

    pub(super) async fn ask(&self, question: Question) {
        match question {
            Question::Signature(provider, name) => {
                let answer = self.ask_signature(provider, &name).await;
                self.answers.signatures.insert((provider, name), answer);
            }
            Question::Result(provider, name, arguments, signature) => {
                let request = FunctionRequest {
                    name: name.clone(),
                    arguments: arguments.clone(),
                    signature: *signature,
                };
                let answer = self.ask_result(provider, request).await;
                self.answers.results.insert((provider, name, arguments), answer);
            }
        }
    }

    async fn ask_signature(&self, provider: ProviderId, name: &Name) -> Answer<Signature> {
        let client = self.any_client(provider).await?;
        let reply = self
            .call(&client, "signature", name, |provider| provider.unlisted_function(name.clone()))
            .await;
        self.accept(reply, |diagnostic| diagnostic)?.ok_or_else(|| {
            let suggestion = did_you_mean(name, client.schema.functions.keys().map(|name| &**name));
            let detail = format!(
                "The provider {} has no function {name:?}.{suggestion}",
                client.addr.source()
            );
            Diagnostic::error("Call to unknown function").with_detail(detail).into()
        })
    }

    async fn ask_result(&self, provider: ProviderId, request: FunctionRequest) -> Answer<Value> {
        let (client, name) = (self.any_client(provider).await?, request.name.clone());
        let reply = self
            .call(&client, "call_function", &name, |provider| provider.call_function(request))
            .await;
        self.accept(reply, |diagnostic| diagnostic)
    }

    /// Functions are pure, so any instance of the provider's configuration will do. If none is open, as for
    /// a provisioner that runs at a delete, one is started and left unconfigured.
    async fn any_client(&self, provider: ProviderId) -> Result<Arc<Client>, Diagnostic> {
        let (addr, _) = self.catalog.provider(provider);
        let _turn = self.answers.starting.lock().await;
        let instances = self.clients.iter().filter(|client| client.addr.config() == addr);
        match instances.map(|client| Arc::clone(&client)).min_by(|a, b| a.addr.cmp(&b.addr)) {
            Some(client) => Ok(client),
            // No configured instance has an index for its key.
            None => self.start_provider(&addr.instance(InstanceKey::Index(0)), None).await,
        }
    }
}

//! Providers' functions. They are pure, so each distinct call is made once in a run.

use super::clients::{Clients, SHARDS};
use crate::addr::Name;
use crate::analysis::ProviderId;
use crate::diag::{Code, Diagnostics, did_you_mean};
use crate::provider::FunctionRequest;
use crate::schema::Signature;
use crate::value::Value;
use dashmap::DashMap;
use futures::StreamExt;
use std::hash::Hash;
use std::sync::Arc;
use tokio::sync::OnceCell;

/// How many of one evaluation's questions wait for the limits at a time.
const QUESTIONS_AT_ONCE: usize = 64;

/// What an evaluation has to learn from a provider before it can go on.
pub(in crate::runtime) enum Question {
    /// Of a function that the provider's schema does not list.
    Signature(ProviderId, Name),
    Result(ProviderId, Box<FunctionRequest>),
}

type Answer<T> = Result<T, Diagnostics>;

/// Whoever asks what is already being asked waits for that answer.
struct Answers<K, T>(DashMap<K, Arc<OnceCell<Answer<T>>>>);

impl<K: Eq + Hash, T: Clone> Answers<K, T> {
    fn new() -> Self {
        Self(DashMap::with_shard_amount(SHARDS))
    }

    fn get(&self, question: &K) -> Option<Answer<T>> {
        self.0.get(question)?.get().cloned()
    }

    async fn fill(&self, question: K, asking: impl Future<Output = Answer<T>>) {
        let cell = Arc::clone(&self.0.entry(question).or_default());
        cell.get_or_init(|| asking).await;
    }
}

pub(in crate::runtime) struct Functions {
    clients: Arc<Clients>,
    signatures: Answers<(ProviderId, Name), Signature>,
    results: Answers<(ProviderId, Name, Vec<Value>), Value>,
}

impl Functions {
    pub fn new(clients: Arc<Clients>) -> Self {
        Self { clients, signatures: Answers::new(), results: Answers::new() }
    }

    /// `None` until it has been asked.
    pub fn signature(&self, provider: ProviderId, name: &Name) -> Option<Answer<Signature>> {
        self.signatures.get(&(provider, name.clone()))
    }

    /// `None` until it has been asked.
    pub fn result(
        &self,
        provider: ProviderId,
        name: &Name,
        arguments: &[Value],
    ) -> Option<Answer<Value>> {
        self.results.get(&(provider, name.clone(), arguments.to_vec()))
    }

    pub async fn ask(&self, questions: Vec<Question>) {
        let questions = futures::stream::iter(questions);
        questions.for_each_concurrent(QUESTIONS_AT_ONCE, |question| self.ask_one(question)).await;
    }

    async fn ask_one(&self, question: Question) {
        match question {
            Question::Signature(provider, name) => {
                self.signatures
                    .fill((provider, name.clone()), self.ask_signature(provider, name))
                    .await;
            }
            Question::Result(provider, request) => {
                let key = (provider, request.name.clone(), request.arguments.clone());
                self.results.fill(key, self.call(provider, *request)).await;
            }
        }
    }

    async fn ask_signature(&self, provider: ProviderId, name: Name) -> Answer<Signature> {
        let _in_use = self.clients.closing.read().await;
        let client = self.clients.any_instance(provider).await?;
        let permit = client.admit(None).await?;
        let reply =
            client.call(&permit, "signature", &name, |it| it.unlisted_function(name.clone())).await;
        client.accept(reply, |diagnostic| diagnostic)?.ok_or_else(|| {
            let suggestion =
                did_you_mean(&name, client.schema.functions.keys().map(|name| &**name));
            let source = client.addr.source();
            let detail = format!("The provider {source} has no function {name:?}.{suggestion}");
            Code::InvalidReference.error("Call to unknown function").with_detail(detail).into()
        })
    }

    async fn call(&self, provider: ProviderId, request: FunctionRequest) -> Answer<Value> {
        let _in_use = self.clients.closing.read().await;
        let client = self.clients.any_instance(provider).await?;
        let permit = client.admit(None).await?;
        let name = request.name.clone();
        let reply =
            client.call(&permit, "call_function", &name, |it| it.call_function(request)).await;
        client.accept(reply, |diagnostic| diagnostic)
    }
}

//! What each provider call does to the cloud.

use super::connection::Connection;
use super::fault::Faults;
use super::types::{self, milliseconds, text};
use super::world::World;
use super::{Fault, LogEntry, Operation};
use crate::addr::Name;
use crate::diag::{Code, Diagnostic};
use crate::provider::reply::ready;
use crate::provider::traits::unsupported;
use crate::provider::{
    ApplyRequest, Call, ConfigRequest, FunctionRequest, IdentityImportRequest, ImportRequest,
    Lease, LeaseRequest, Opened, PlanRequest, PlannedObject, Provider, ReadRequest, RemoteObject,
    Reply, UpgradeRequest,
};
use crate::schema::ProviderSchema;
use crate::value::Value;
use futures::future::BoxFuture;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use tokio::time::Instant;

impl Provider for Connection {
    fn schema(&self) -> Call<'_, Arc<ProviderSchema>> {
        ready(Reply::ok(self.cloud.schema.clone()))
    }

    fn configure(&self, config: Value) -> Call<'_, ()> {
        let stored = self
            .config
            .set(config)
            .map_err(|_| Code::Provider.error("the provider is already configured"));
        ready(self.begin(Operation::Configure, None, None).end(|_, _| stored))
    }

    fn validate(&self, request: ConfigRequest) -> Call<'_, ()> {
        let call = self.begin_about(Operation::Validate, &request.config);
        ready(call.end(|_, _| request.resource.schema.check_config(&request.config)))
    }

    fn upgrade(&self, request: UpgradeRequest) -> Call<'_, Value> {
        let decoded = request.decode();
        let call = match &decoded {
            Ok(object) => self.begin_about(Operation::Upgrade, object),
            Err(_) => self.begin(Operation::Upgrade, None, None),
        };
        ready(call.end(|_, _| decoded))
    }

    fn import(&self, request: ImportRequest) -> Call<'_, RemoteObject> {
        let stub = request.resource.schema.empty_value().with("id", request.id);
        ready(self.begin_about(Operation::Import, &stub).end(|_, _| Ok(stub.into())))
    }

    /// An object's identity is its `name`.
    fn import_by_identity(&self, request: IdentityImportRequest) -> Call<'_, RemoteObject> {
        let call = self.begin_about(Operation::Import, &request.identity);
        ready(call.end(|world, entry| {
            entry.id = world.newest(&entry.name).map(|object| object.id.clone());
            let schema = &request.resource.schema;
            let stub = match &entry.id {
                Some(id) => schema.empty_value().with("id", id.clone()),
                None => Value::null(schema.ty().clone()),
            };
            Ok(stub.into())
        }))
    }

    fn read(&self, request: ReadRequest) -> Call<'_, RemoteObject> {
        Box::pin(async move {
            let call = self.begin_about(Operation::Read, &request.prior.value);
            let faults = call.faults;
            let resource = &request.resource;
            let found = call.end_later(|world, entry| {
                faults.refuse(Fault::Read, &entry.name)?;
                let found = entry.id.as_ref().and_then(|id| world.objects.get(id));
                Ok(found
                    .filter(|object| object.type_name == resource.name)
                    .map(|object| object.attributes.clone()))
            });
            Reply::from(found.await).map(|found| {
                found.unwrap_or_else(|| Value::null(resource.schema.ty().clone())).into()
            })
        })
    }

    fn plan(&self, request: PlanRequest) -> Call<'_, PlannedObject> {
        if request.proposed.is_null() {
            let call = self.begin_about(Operation::Plan, &request.prior.value);
            return ready(call.end(|_, _| Ok(request.proposed.into())));
        }
        let call = self.begin_about(Operation::Plan, &request.proposed);
        let faults = call.faults;
        let mut planned = types::plan(&request);
        if faults.has(Fault::Waver) && &*request.resource.name == types::OBJECT {
            planned.object.value = planned.object.value.with("value", types::SURPRISE);
        }
        ready(call.end(|_, entry| faults.refuse(Fault::Plan, &entry.name).map(|()| planned)))
    }

    fn apply(&self, request: ApplyRequest) -> Call<'_, RemoteObject> {
        Box::pin(async move { self.change(&request).await.map(Into::into) })
    }

    fn read_data(&self, request: ConfigRequest) -> Call<'_, Value> {
        Box::pin(async move {
            let call = self.begin_about(Operation::Lookup, &request.config);
            let faults = call.faults;
            let found = call.end_later(|world, entry| {
                faults.refuse(Fault::Read, &entry.name)?;
                entry.id = world.newest(&entry.name).map(|object| object.id.clone());
                entry.id.clone().ok_or_else(|| {
                    Code::Provider.error(format!("no object is named {}", entry.name))
                })
            });
            Reply::from(found.await).map(|id| request.config.with("id", id))
        })
    }

    fn open(&self, request: ConfigRequest) -> Call<'_, Opened> {
        Box::pin(async move {
            let call = self.begin_about(Operation::Open, &request.config);
            let faults = call.faults;
            let opened = call.end_later(|world, LogEntry { name, .. }| {
                faults.refuse(Fault::Open, name)?;
                world.tokens.entry(name.clone()).or_default().count += 1;
                let lease = extend_lease(world, name, milliseconds(&request.config, "renew_ms"))?;
                Ok(Opened { value: request.config.with("token", format!("token:{name}")), lease })
            });
            opened.await.into()
        })
    }

    fn renew(&self, request: LeaseRequest) -> Call<'_, Lease> {
        let (name, period) = lease_terms(&request);
        ready(
            self.begin(Operation::Renew, Some(&name), None)
                .end(|world, _| extend_lease(world, &name, period)),
        )
    }

    fn close(&self, request: LeaseRequest) -> Call<'_, ()> {
        let (name, _) = lease_terms(&request);
        ready(self.begin(Operation::Close, Some(&name), None).end(|world, _| {
            let token = world.tokens.get_mut(&name).ok_or_else(|| not_open(&name))?;
            token.count -= 1;
            if token.count == 0 {
                world.tokens.remove(&name);
            }
            Ok(())
        }))
    }

    fn call_function(&self, request: FunctionRequest) -> Call<'_, Value> {
        let result = match (&*request.name, request.arguments.first().and_then(Value::as_str)) {
            ("echo", Some(text)) => Ok(types::echo(text)),
            (name, _) => Err(unsupported(format_args!("the function {name} with these arguments"))),
        };
        ready(self.begin(Operation::Function, Some(&request.name), None).end(|_, _| result))
    }

    fn abort(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { self.interrupt() })
    }

    fn shut_down(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { self.close_down() })
    }
}

impl Connection {
    async fn change(&self, request: &ApplyRequest) -> Reply<Value> {
        let prior = &request.prior;
        let planned = &request.planned.value;
        let (operation, subject) = match (prior.is_null(), planned.is_null()) {
            (true, _) => (Operation::Create, planned),
            (_, true) => (Operation::Delete, prior),
            _ => (Operation::Update, planned),
        };
        let mut call = self.begin(operation, text(subject, "name"), text(prior, "id"));
        let faults = call.faults;
        let name = call.entry.name.clone();
        assert!(!faults.has(Fault::Panic), "injected panic on {name}");
        call.latency = if faults.has(Fault::Hang) {
            Duration::MAX
        } else {
            call.latency.saturating_add(milliseconds(subject, "delay_ms").unwrap_or_default())
        };
        match call.end_later(|world, entry| self.take_effect(world, entry, request, faults)).await {
            Err(refusal) => Reply::failed(refusal),
            Ok(_) if faults.has(Fault::Lost) => {
                Reply::lost(Code::Provider.error(format!("the reply about {name} was lost")))
            }
            Ok(object) if faults.has(Fault::Partial) && !object.is_null() => {
                Reply::partial(object, Code::Provider.error(format!("{name} is only half made")))
            }
            Ok(object) => Reply::ok(object),
        }
    }

    fn take_effect(
        &self,
        world: &mut World,
        entry: &mut LogEntry,
        request: &ApplyRequest,
        faults: Faults,
    ) -> Result<Value, Diagnostic> {
        let name = &entry.name;
        let planned = &request.planned.value;
        let id = entry.id.as_deref().unwrap_or_default();
        world.check_token(self.setting("token"), name)?;
        world.check_token(text(&request.config, "secret_wo"), name)?;
        if entry.operation == Operation::Delete {
            faults.refuse(Fault::Delete, name)?;
            world.check_unused(id)?;
            world.remove(id);
            return Ok(planned.clone());
        }
        faults.refuse(
            if entry.operation == Operation::Create { Fault::Create } else { Fault::Update },
            name,
        )?;
        world.check_uses(name, &request.prior, planned)?;
        let mut attributes = types::complete(&request.resource.name, planned);
        if faults.has(Fault::Lie) && &*request.resource.name == types::OBJECT {
            attributes = attributes.with("value", types::SURPRISE);
        }
        let object = match entry.operation {
            Operation::Create => {
                world.check_name(name, planned)?;
                world.insert(request.resource.name.clone(), entry.zone.clone(), &attributes)
            }
            _ => world
                .replace(id, attributes)
                .ok_or_else(|| Code::Provider.error(format!("{id} does not exist")))?,
        };
        entry.id = Some(object.id);
        Ok(object.attributes)
    }
}

fn not_open(name: &str) -> Diagnostic {
    Code::Provider.error(format!("the token {name} is not open"))
}

/// A lease asks to be renewed after its period, and lapses after four.
fn extend_lease(
    world: &mut World,
    name: &str,
    period: Option<Duration>,
) -> Result<Lease, Diagnostic> {
    let token = world.tokens.get_mut(name).ok_or_else(|| not_open(name))?;
    token.lapses_at = period.map(|period| Instant::now() + 4 * period);
    let terms = format!(
        "{}:{name}",
        period.map_or_else(String::new, |period| period.as_millis().to_string())
    );
    Ok(Lease {
        private: Some(terms.as_bytes().into()),
        renew_at: period.map(|period| SystemTime::now() + period),
    })
}

/// The name and period that `extend_lease` wrote.
fn lease_terms(request: &LeaseRequest) -> (Name, Option<Duration>) {
    let terms = String::from_utf8_lossy(request.private.as_deref().unwrap_or_default());
    let (period, name) = terms.split_once(':').unwrap_or_default();
    (name.into(), period.parse::<u32>().ok().map(|count| Duration::from_millis(count.into())))
}

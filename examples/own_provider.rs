//! A provider of one's own: a schema with create, read, update and delete, here for the records of a
//! make-believe DNS service. The engine works out the plans, the order and the drift.
//!
//! Run it with `cargo run --example own_provider`. It needs none of the crate's features.

use opgraph::config::build::{self, expr};
use opgraph::plan::Mode;
use opgraph::provider::{Failure, Resource, SimpleProvider};
use opgraph::schema::{Attribute, Schema};
use opgraph::{ApplyOptions, Config, Engine, Error, PlanOptions, Type, Value};
use std::collections::BTreeMap;
use std::sync::Arc;
use tokio::sync::Mutex;

/// Stands in for a remote service: the target of each full name.
type Zone = Arc<Mutex<BTreeMap<String, String>>>;

struct Record(Zone);

fn text(object: &Value, attribute: &str) -> String {
    object.get(attribute).and_then(Value::as_str).unwrap_or_default().to_owned()
}

impl Resource for Record {
    fn schema(&self) -> Schema {
        Schema::new()
            .attribute("name", Attribute::required(Type::String).forces_replacement())
            .attribute("target", Attribute::required(Type::String))
            .attribute("id", Attribute::computed(Type::String))
    }

    async fn create(&self, _: &(), planned: Value) -> Result<Value, Failure> {
        let (mut zone, id) =
            (self.0.lock().await, format!("{}.example.com", text(&planned, "name")));
        if zone.contains_key(&id) {
            return Err(Failure::new(format!("The name {id} is taken")));
        }
        zone.insert(id.clone(), text(&planned, "target"));
        Ok(planned.with("id", id))
    }

    async fn read(&self, _: &(), prior: Value) -> Result<Option<Value>, Failure> {
        let zone = self.0.lock().await;
        Ok(zone.get(&text(&prior, "id")).map(|target| prior.with("target", target.as_str())))
    }

    async fn update(&self, _: &(), prior: Value, planned: Value) -> Result<Value, Failure> {
        self.0.lock().await.insert(text(&prior, "id"), text(&planned, "target"));
        Ok(planned)
    }

    async fn delete(&self, _: &(), prior: Value) -> Result<(), Failure> {
        self.0.lock().await.remove(&text(&prior, "id"));
        Ok(())
    }
}

async fn reconcile(engine: &Engine, config: &Config, mode: Mode) -> Result<(), Error> {
    let plan = engine.plan(config, PlanOptions::new().mode(mode)).await?;
    println!("{plan}");
    engine.apply(&plan, ApplyOptions::new()).await.map(drop)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let zone = Zone::default();
    let engine = Engine::new()
        .provider("dns", SimpleProvider::new().resource("dns_record", Record(zone.clone())));
    let record = |name| build::Resource::new("dns_record", name).set("name", name);
    let config = Config::builder()
        .resource(record("web").set("target", "192.0.2.10"))
        .resource(record("www").set("target", expr("dns_record.web.id")))
        .build()?;

    reconcile(&engine, &config, Mode::Normal).await?;
    assert_eq!(zone.lock().await["www.example.com"], "web.example.com");

    // The next plan finds this change, and undoes it.
    zone.lock().await.insert("web.example.com".into(), "192.0.2.99".into());
    reconcile(&engine, &config, Mode::Normal).await?;
    assert_eq!(zone.lock().await["web.example.com"], "192.0.2.10");

    reconcile(&engine, &config, Mode::Destroy).await?;
    assert!(zone.lock().await.is_empty());
    Ok(())
}

use super::*;
use crate::schema::{Attribute, Schema, Signature};
use crate::value::{Path, Type};
use std::sync::Mutex;

/// One stored object, and the region that the provider was configured with.
struct Client {
    region: Value,
    stored: Mutex<Option<Value>>,
}

/// Its `size` says how a change goes wrong.
struct Disk;

impl Resource<Client> for Disk {
    fn schema(&self) -> Schema {
        Schema::new()
            .attribute("id", Attribute::computed(Type::String))
            .attribute("kind", Attribute::optional(Type::String).forces_replacement())
            .attribute("size", Attribute::optional(Type::String))
            .attribute("key", Attribute::optional(Type::String).write_only())
            .attribute("seen", Attribute::computed(Type::list(Type::String)))
            .attribute("unused", Attribute::computed(Type::Bool))
    }

    fn plan(&self, _: &Value, planned: Value) -> Result<Value, Failure> {
        Ok(planned.with("seen", Value::unknown(Type::Dynamic)))
    }

    async fn create(&self, client: &Client, planned: Value) -> Result<Value, Failure> {
        let seen =
            Value::tuple(planned.get("key").cloned().into_iter().chain([client.region.clone()]));
        let computed = Value::object([("id", "d1".into()), ("seen", seen)]);
        match planned.get("size").and_then(Value::as_str) {
            Some("half") => return Err(Failure::new("half made").leaving(computed)),
            Some("lost") => return Err(Failure::new("timed out").outcome_unknown()),
            Some("misfit") => return Ok(computed.with("seen", true)),
            size => size.unwrap_or("0").parse::<u8>()?,
        };
        *client.stored.lock().unwrap() =
            Some(planned.with("id", "d1").with("seen", Value::tuple([])));
        Ok(computed)
    }

    async fn read(&self, client: &Client, _: Value) -> Result<Option<Value>, Failure> {
        Ok(client.stored.lock().unwrap().clone())
    }

    async fn update(&self, client: &Client, _: Value, planned: Value) -> Result<Value, Failure> {
        self.create(client, planned).await
    }

    async fn delete(&self, client: &Client, _: Value) -> Result<(), Failure> {
        client.stored.lock().unwrap().take();
        Ok(())
    }
}

struct Region;

impl DataSource<Client> for Region {
    fn schema(&self) -> Schema {
        Schema::new().attribute("name", Attribute::computed(Type::String))
    }

    async fn read(&self, client: &Client, config: Value) -> Result<Value, Failure> {
        Ok(config.with("name", client.region.clone()))
    }
}

async fn start(region: &str) -> Driver {
    let config = Schema::new().attribute("region", Attribute::required(Type::String));
    let connect = |config: Value| async move {
        Ok(Client { region: config.get("region").cloned().unwrap(), stored: Mutex::default() })
    };
    let count = Signature::returning(Type::String).variadic("values", Type::Dynamic);
    let provider = SimpleProvider::configured(config, connect)
        .resource("disk", Disk)
        .data_source("region", Region)
        .function("count", count, |arguments| Ok(arguments.len().into()));
    Driver::start(&provider, json!({"region": region}), "disk").await
}

#[tokio::test]
async fn the_lifecycle_follows_from_the_schema() {
    let disk = start("west").await;
    let planned = disk.plan(&disk.none(), json!({"key": "k"})).await.object.value;
    assert_eq!(planned, disk.value(json!({"id": "?", "seen": "?", "unused": "?"})));
    let created = disk.create(json!({"key": "k"})).await;
    assert_eq!(created, disk.value(json!({"id": "d1", "seen": ["k", "west"]})));
    assert_eq!(disk.plan(&created, json!({"key": "other"})).await.object.value, created);

    let update = disk.plan(&created, json!({"size": "1"})).await;
    assert_eq!(
        update.object.value,
        disk.value(json!({"id": "d1", "size": "1", "seen": "?", "unused": "?"}))
    );
    assert_eq!(update.replace, []);
    assert_eq!(
        disk.plan(&created, json!({"kind": "ssd"})).await.replace,
        [Path::attribute("kind")]
    );

    let updated = disk.apply(&created, json!({"size": "1", "key": "k"})).await;
    assert_eq!(disk.import("d1").await, disk.value(json!({"id": "d1", "size": "1", "seen": []})));
    assert!(disk.apply(&updated, json!(null)).await.is_null());
    assert!(ok(disk.read(&updated).await).is_null());
}

#[tokio::test]
async fn a_failure_says_what_it_left() {
    let disk = start("west").await;
    let field =
        |reply: &Reply<Value>, name| reply.value().and_then(|object| object.get(name)).cloned();
    let failed = disk.try_create(json!({"size": "x"})).await;
    assert_eq!(
        (error(&failed), failed.value(), failed.is_lost()),
        ("invalid digit found in string", None, false)
    );
    assert!(disk.try_create(json!({"size": "lost"})).await.is_lost());
    for (size, summary) in [("half", "half made"), ("misfit", "The provider gave an invalid disk")]
    {
        let reply = disk.try_create(json!({"size": size})).await;
        assert_eq!((error(&reply), field(&reply, "id")), (summary, Some("d1".into())));
        assert!(reply.value().is_some_and(Value::is_wholly_known));
    }
    let half_updated =
        disk.try_apply(&disk.create(json!({"size": "1"})).await, json!({"size": "half"})).await;
    assert_eq!(field(&half_updated, "size"), Some("1".into()));
}

#[tokio::test]
async fn data_sources_and_functions_are_served_and_the_rest_refused() {
    let region = start("west").await.of("region");
    assert_eq!(
        ok(region.provider.read_data(region.block(json!({}))).await),
        region.value(json!({"name": "west"}))
    );
    assert_eq!(ok(region.call("count", json!(true)).await), "1".into());
    let opened = region.provider.open(region.block(json!({}))).await;
    assert_eq!(error(&opened), "The provider does not support the ephemeral resource region");
}

#[tokio::test]
async fn an_unknown_configuration_can_plan_but_not_read() {
    let disk = start("?").await;
    let planned = disk.plan(&disk.none(), json!({})).await.object.value;
    assert_eq!(error(&disk.read(&planned).await), "The provider is not configured");
}

#[tokio::test]
async fn debug_shows_no_value() {
    let shown = format!("{:?}", start("west").await.block(json!({"key": "hunter2"})));
    assert!(shown.contains("disk") && !shown.contains("hunter2"), "{shown}");
}

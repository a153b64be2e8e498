//! A provider that uses all that a simple one is offered.

use opgraph::diag::{Diagnostic, Diagnostics};
use opgraph::provider::{
    self, DataSource, Failure, Harness, ImportRequest, PlanRequest, ProviderFactory, Resource,
    SimpleProvider, StartRequest, UpgradeRequest,
};
use opgraph::schema::{Attribute, Nesting, Schema, Signature};
use opgraph::{Type, Value};
use serde_json::json;

/// The client.
pub struct Account {
    region: String,
    owner: String,
}

#[derive(serde::Deserialize)]
struct Fields {
    id: Option<String>,
    name: String,
    size: u32,
}

/// Its `size` says how a change goes wrong.
struct Disk;

impl Resource<Account> for Disk {
    fn schema(&self) -> Schema {
        let mount = Schema::new()
            .attribute("path", Attribute::required(Type::String))
            .attribute("mode", Attribute::optional(Type::String).or_default("rw"));
        let backup =
            Schema::new().attribute("days", Attribute::optional(Type::Number).or_default(7));
        Schema::new()
            .described("A disk.")
            .version(1)
            .attribute("id", Attribute::computed(Type::String))
            .attribute("name", Attribute::required(Type::String).forces_replacement())
            .attribute(
                "size",
                Attribute::optional(Type::Number).or_default(10).described("In GiB."),
            )
            .attribute("is_sized", Attribute::computed(Type::Bool))
            .attribute("backup", Attribute::nested(Nesting::Single, backup).or_default(json!({})))
            .counted_block("mount", Nesting::Set, mount.described("Where it appears."), 0..=4)
    }

    fn validate(&self, config: &Value) -> Result<(), Failure> {
        if config.get("size") == Some(&1.into()) {
            provider::warn(Diagnostic::warning("That is tiny").with_attribute("size"));
        }
        Ok(())
    }

    fn plan_with(&self, request: &PlanRequest, planned: Value) -> Result<Value, Failure> {
        match request.config.get("size") {
            Some(size) if *size == 66.into() => Ok(planned.with("size", 67)),
            Some(size) if size.is_known() => Ok(planned.with("is_sized", !size.is_null())),
            _ => Ok(planned.with("is_sized", Value::unknown(Type::Bool))),
        }
    }

    async fn create(&self, account: &Account, planned: Value) -> Result<Value, Failure> {
        let Fields { id, name, size } = planned.unknowns_as_null().deserialize()?;
        let Account { region, owner } = account;
        let disk = planned.with("id", id.unwrap_or(format!("{owner}/{region}/{name}")));
        tokio::task::yield_now().await;
        if size < 10 {
            provider::warn(Diagnostic::error(format!("{name} is nearly full")));
        }
        match size {
            2 => Err(Failure::new("Half made").leaving(disk)),
            3 => Err(Failure::new("Timed out").outcome_unknown()),
            99 => Ok(disk.with("size", 100)),
            _ => Ok(disk),
        }
    }

    async fn read(&self, _: &Account, prior: Value) -> Result<Option<Value>, Failure> {
        Ok(if prior.get("name") == Some(&"gone".into()) { None } else { Some(prior) })
    }

    async fn update(&self, account: &Account, _: Value, planned: Value) -> Result<Value, Failure> {
        self.create(account, planned).await
    }

    async fn delete(&self, _: &Account, _: Value) -> Result<(), Failure> {
        provider::warn(Diagnostic::warning("Its backups are kept"));
        Ok(())
    }

    fn upgrade(&self, request: &UpgradeRequest) -> Result<Value, Failure> {
        if request.version > 0 {
            return Ok(request.decode()?);
        }
        let stored: serde_json::Value = serde_json::from_str(&request.json)?;
        Ok(json!({ "name": stored["label"] }).into())
    }

    async fn import_with(
        &self,
        account: &Account,
        request: &ImportRequest,
    ) -> Result<Value, Failure> {
        let id = format!("{}/{}/{}", account.owner, account.region, request.id);
        Ok(json!({ "id": id, "name": request.id }).into())
    }
}

struct Image;

impl DataSource<Account> for Image {
    fn schema(&self) -> Schema {
        Schema::new().attribute("tag", Attribute::optional(Type::String).or_default("latest"))
    }

    async fn read(&self, _: &Account, config: Value) -> Result<Value, Failure> {
        Ok(config)
    }
}

pub fn acme() -> SimpleProvider<Account> {
    let settings =
        Schema::new().attribute("region", Attribute::optional(Type::String).or_default("west"));
    let connect = |settings: Value, start: StartRequest| async move {
        let owner = start.var("ACME_OWNER").ok_or_else(|| Failure::new("ACME_OWNER is not set"))?;
        let region = settings.get("region").and_then(Value::as_str).unwrap().to_owned();
        if region == "old" {
            provider::warn(Diagnostic::warning("This region is closing"));
        }
        Ok(Account { region, owner: owner.to_string_lossy().into() })
    };
    let double =
        Signature::returning(Type::Number).parameter("n", Type::Number).described("Twice n.");
    SimpleProvider::configured_with(settings, connect)
        .resource("acme_disk", Disk)
        .data_source("acme_image", Image)
        .function("double", double, |arguments| Ok((2 * arguments[0].as_i64().unwrap()).into()))
}

pub fn request() -> StartRequest {
    StartRequest::new(".", [("ACME_OWNER", "ada")])
}

pub async fn start(factory: &dyn ProviderFactory) -> Harness {
    Harness::start(factory, request(), json!({})).await.into_result().unwrap()
}

/// A line for each.
pub fn lines(diagnostics: &Diagnostics) -> String {
    let line = |it: &Diagnostic| format!("{:?}: {}. {}", it.severity(), it.summary(), it.detail());
    diagnostics.iter().map(|it| line(it).trim_end().to_owned() + "\n").collect()
}

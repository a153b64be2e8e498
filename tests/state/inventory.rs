//! States that are made from a list of objects.

use expect_test::expect;
use opgraph::provider::sim::Cloud;
use opgraph::state::{Inventory, InventoryObject, State};
use opgraph::value::{Path, PathStep};
use opgraph::{ApplyOptions, Config, Engine, PlanOptions, Type, Value};
use serde_json::json;

const CONFIG: &str = r#"
    provider "sim" { alias = "other" }
    resource "sim_object" "db" {
      name  = "db"
      value = sensitive("hunter2")
    }
    resource "sim_object" "web" {
      provider = sim.other
      count    = 1
      name     = "web"
      value    = "1"
    }
    resource "terraform_data" "any" { triggers_replace = { a = [1], b = sensitive("hunter3") } }
    output "name" { value = "db" }
    output "secret" {
      value     = "hunter4"
      sensitive = true
    }"#;

async fn build(engine: &Engine, inventory: Inventory) -> Result<State, String> {
    let config = Config::parse(CONFIG).unwrap();
    let schemas = engine.schemas(&config, &State::default()).await.unwrap();
    let built = inventory.build(&schemas);
    built.map_err(|errors| errors.iter().map(|error| format!("{}\n", error.detail())).collect())
}

#[tokio::test]
async fn an_inventory_that_matches_gives_no_changes() {
    let cloud = Cloud::new();
    let engine = Engine::new().provider("sim", cloud.clone());
    let db = json!({ "id": cloud.create("db", "hunter2") });
    let web = json!({ "id": cloud.create("web", "1"), "name": "web", "value": 1 });
    let any = json!({ "id": "a", "triggers_replace": { "a": [1], "b": "hunter3" } });
    let inventory = Inventory::new()
        .object(InventoryObject::new("sim_object.db", db).sensitive(Path::attribute("value")))
        .object(
            InventoryObject::new("sim_object.web[0]", web)
                .provider(r#"provider["hashicorp/sim"].other"#)
                .depends_on("sim_object.db"),
        )
        .object(
            InventoryObject::new("terraform_data.any", any)
                .sensitive(Path::attribute("triggers_replace").join(PathStep::Key("b".into()))),
        )
        .output("name", "db")
        .output("secret", Value::from("hunter4").sensitive());
    assert!(!format!("{inventory:?}").contains("hunter"));
    let state = build(&engine, inventory).await.unwrap();
    let web = state.object(&"sim_object.web[0]".parse().unwrap()).unwrap();
    assert_eq!(web.dependencies().next().unwrap().to_string(), "sim_object.db");
    assert!(web.provider().to_string().ends_with(".other"));

    let mut session = engine.lock("adopt").await.unwrap();
    session.push(state).await.unwrap();
    let another = build(&engine, Inventory::new()).await.unwrap();
    assert!(session.push(another).await.is_err());
    session.close().await.unwrap();

    let plan = engine.plan(&Config::parse(CONFIG).unwrap(), PlanOptions::new()).await.unwrap();
    assert!(!plan.has_changes(), "{plan}");
    let shown = engine.view(plan.prior_state()).await.unwrap().to_string();
    assert_eq!(shown.matches("(sensitive value)").count(), 3, "{shown}");

    let emptied = Config::parse("provider \"sim\" { alias = \"other\" }").unwrap();
    let plan = engine.plan(&emptied, PlanOptions::new()).await.unwrap();
    assert!(plan.explain(&"sim_object.db".parse().unwrap()).unwrap().contains("sim_object.web[0]"));
    engine.apply(&plan, ApplyOptions::new()).await.unwrap();
    assert!(cloud.objects().is_empty());
}

#[tokio::test]
async fn every_mistake_is_reported_and_none_quotes_a_secret() {
    let empty = |address: &str| InventoryObject::new(address, json!({}));
    let secret = Value::from(json!({ "hunter2": 1 })).sensitive();
    let deep = (0..1100).fold(Value::from(1), |inner, _| Value::tuple([inner]));
    let objects = [
        empty("sim_object"),
        empty("ephemeral.sim_token.a"),
        empty("sim_object.twice"),
        empty("sim_object.twice"),
        empty("aws_instance.a"),
        empty("sim_object.b").provider("not a provider"),
        empty("sim_object.c").provider("acme/cloud"),
        empty("terraform_data.d").provider("sim"),
        empty("sim_object.e").schema_version(99),
        empty("sim_object.f").sensitive(Path::attribute("valu")),
        empty("sim_object.g").depends_on("sim_object.absent"),
        empty("sim_object.h[0]").depends_on("sim_object.h[1]"),
        empty("sim_object.i").depends_on("module.a"),
        InventoryObject::new("sim_object.j", "text"),
        InventoryObject::new("sim_object.k", json!({ "nam": "k" })),
        InventoryObject::new("sim_object.l", json!({ "uses": [[]] })),
        InventoryObject::new("sim_object.m", json!({ "secret_wo": "hunter2" })),
        InventoryObject::new("sim_object.n", secret),
        InventoryObject::new("sim_object.o", Value::object([("id", Value::unknown(Type::String))])),
    ];
    let inventory = objects.into_iter().fold(Inventory::new(), Inventory::object);
    let inventory = inventory.output("a b", 1).output("c", 1).output("c", 2).output("deep", deep);
    let engine = Engine::new().provider("sim", Cloud::new());
    expect![[r#"
        Cannot store "sim_object": it is not the address of a resource instance.
        Cannot store "ephemeral.sim_token.a": an ephemeral resource is never stored.
        Cannot store "sim_object.twice": it is listed twice.
        Cannot store "aws_instance.a": none of the schemas that were given has the type aws_instance.
        Cannot store "sim_object.b": "not a provider" names no provider.
        Cannot store "sim_object.c": no schema was given for registry.opentofu.org/acme/cloud.
        Cannot store "terraform_data.d": registry.opentofu.org/hashicorp/sim has no type terraform_data.
        Cannot store "sim_object.e": it has schema version 99, but the provider has only 0.
        Cannot store "sim_object.f": the sensitive path valu leads to nothing.
        Cannot store "sim_object.g": its dependency sim_object.absent is not in the inventory.
        Cannot store "sim_object.h[0]": it depends on its own resource.
        Cannot store "sim_object.i": its dependency "module.a" is not the address of a resource.
        Cannot store "sim_object.j": its attributes must be an object.
        Cannot store "sim_object.k": the schema has no attribute "nam".
        Cannot store "sim_object.l": uses[0]: a string is required, not a tuple.
        Cannot store "sim_object.m": it has a value for a write-only attribute, which is never stored.
        Cannot store "sim_object.n": a sensitive value does not fit the schema.
        Cannot store "sim_object.o": id: the value is not known yet.
        Cannot store "a b": its name is not an identifier.
        Cannot store "c": it is listed twice.
        Cannot store "deep": it nests more than 256 levels deep.
    "#]].assert_eq(&build(&engine, inventory).await.unwrap_err());
}

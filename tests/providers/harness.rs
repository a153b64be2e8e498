//! A provider with no engine.

use crate::support::{acme, lines, request, start};
use expect_test::expect;
use opgraph::provider::sim::Cloud;
use opgraph::provider::{Harness, RemoteObject, StartRequest};
use opgraph::{Type, Value};
use serde_json::json;

const DISK: &str = "acme_disk";

#[tokio::test]
async fn an_object_goes_through_its_whole_life() {
    let acme = start(&acme()).await;
    let config = json!({ "name": "a", "mount": [{ "path": "/" }] });
    let disk = acme.apply(DISK, None, &config).await.into_result().unwrap();
    expect![[r#"{ backup = { days = 7 }, id = "ada/west/a", is_sized = false, mount = [{ mode = "rw", path = "/" }], name = "a", size = 10 }"#]].assert_eq(&disk.value.to_string());
    let plan = acme.plan(DISK, Some(&disk), &config).await.into_result().unwrap();
    assert_eq!(plan.object.value, disk.value);

    let unknown = Value::from(&config).with("name", Value::unknown(Type::String));
    let plan = acme.plan(DISK, Some(&disk), unknown).await.into_result().unwrap();
    assert_eq!(plan.replace[0].to_string(), "name");

    let replaced = acme.apply(DISK, Some(&disk), json!({ "name": "b", "size": 1 })).await;
    assert_eq!(replaced.value().unwrap().value.get("id"), Some(&"ada/west/b".into()));
    expect![[r#"
        Warning: That is tiny.
        Warning: Its backups are kept.
        Warning: b is nearly full.
    "#]]
    .assert_eq(&lines(replaced.diagnostics()));

    let imported = acme.import(DISK, "c").await.into_result().unwrap().unwrap();
    assert_eq!(imported.value.get("id"), Some(&"ada/west/c".into()));
    let gone = RemoteObject::from(Value::from(json!({ "name": "gone" })));
    assert!(acme.read(DISK, &gone).await.into_result().unwrap().is_none());
    let upgraded = acme.upgrade(DISK, 1, &disk.value.to_json_string()).await;
    assert_eq!(upgraded.into_result().unwrap(), disk.value);
    acme.delete(DISK, &disk).await.into_result().unwrap();

    let image = acme.read_data("acme_image", json!({})).await.into_result().unwrap();
    assert_eq!(image.to_string(), r#"{ tag = "latest" }"#);
    assert_eq!(acme.call_function("double", &["2".into()]).await.value(), Some(&4.into()));
}

#[tokio::test]
async fn a_full_provider_is_driven_in_the_same_way() {
    let cloud = Cloud::new();
    let sim = start(&cloud).await;
    let config = |value| json!({ "name": "web", "value": value });
    let made = sim.apply("sim_object", None, config("1")).await.into_result().unwrap();
    let updated = sim.apply("sim_object", Some(&made), config("2")).await.into_result().unwrap();
    assert_eq!(updated.value.get("echo"), Some(&"echo:2".into()));
    sim.delete("sim_object", &updated).await.into_result().unwrap();
    sim.shut_down().await;
    assert_eq!((cloud.objects().len(), cloud.running_providers()), (0, 0));
}

#[tokio::test]
async fn failures_and_broken_promises_are_in_the_reply() {
    let acme = start(&acme()).await;
    let mut said = String::new();
    for size in [2, 3, 66, 99] {
        let reply = acme.apply(DISK, None, json!({ "name": "a", "size": size })).await;
        said += &format!("object: {}, lost: {}\n", reply.value().is_some(), reply.is_lost());
        said += &lines(&reply.into_result().unwrap_err());
    }
    expect![[r#"
        object: true, lost: false
        Error: Half made.
        Warning: a is nearly full.
        object: false, lost: true
        Error: Timed out.
        Warning: a is nearly full.
        object: false, lost: false
        Error: Provider produced invalid plan. size: the planned value is not the configured one
        object: true, lost: false
        Error: Provider produced inconsistent result. size: it was planned as 99, but is 100
    "#]]
    .assert_eq(&said);
}

#[tokio::test]
async fn what_no_engine_would_send_is_refused() {
    let provider = acme();
    let acme = start(&provider).await;
    let configs = [
        json!({}).into(),
        json!(null).into(),
        json!({ "name": "a", "id": "b" }).into(),
        json!({ "name": "a", "sise": 1 }).into(),
        json!({ "name": "a", "mount": { "path": "/" } }).into(),
        json!({ "name": "a", "mount": [{ "path": [] }] }).into(),
        Value::object([("name", Value::unknown(Type::String))]),
    ];
    let mut said = String::new();
    for config in configs {
        said += &lines(acme.apply(DISK, None, config).await.diagnostics());
    }
    said += &lines(acme.apply("acme_image", None, json!({})).await.diagnostics());
    for arguments in [&[][..], &["x".into()], &[Value::null(Type::Number)]] {
        said += &lines(acme.call_function("double", arguments).await.diagnostics());
    }
    said += &lines(Harness::start(&provider, request(), json!({ "zone": 1 })).await.diagnostics());
    let bare = StartRequest::new(".", [("A", "b")]);
    said += &lines(Harness::start(&provider, bare, json!({})).await.diagnostics());
    expect![[r#"
        Error: Missing required argument. The argument "name" is required, but is null.
        Error: Invalid input for the provider. It was refused: an object is required.
        Error: Value for unconfigurable attribute. The provider decides "id", so it cannot be set.
        Error: Invalid input for the provider. It was refused: the schema has no attribute "sise".
        Error: Invalid input for the provider. It was refused: mount: a list of objects is required.
        Error: Invalid input for the provider. It was refused: mount[0].path: a string is required, not a tuple.
        Error: Invalid input for the provider. It was refused: only a plan may have unknown arguments.
        Error: The provider does not support the resource type acme_image.
        Error: Invalid input for the provider. It was refused: double does not take 0 arguments.
        Error: Invalid input for the provider. It was refused: the argument "n": a number is required.
        Error: Invalid input for the provider. It was refused: the argument "n": it must not be null.
        Error: Invalid input for the provider. It was refused: the schema has no attribute "zone".
        Error: ACME_OWNER is not set.
    "#]].assert_eq(&said);
}

//! The `http` backend.

use crate::mock::{Answer, HttpState, Mock};
use crate::servers::SECRET;
use crate::support::*;
use opgraph::Engine;
use opgraph::provider::sim::Cloud;
use opgraph::state::{State, Store, check_store};
use serde_json::{Value as Json, json};

#[tokio::test]
async fn one_document_keeps_the_contract_with_or_without_a_lock() {
    let server = HttpState::start();
    check_store(|| store("http", &HttpState::settings(&server), "default")).await.unwrap();
    let server = HttpState::start();
    let unlocked = json!({"address": server.url()});
    check_store(|| store("http", &unlocked, "default")).await.unwrap();
    says(
        try_backend("http", &unlocked, &[]).unwrap().store("other").err().unwrap(),
        "only the default",
    );
}

#[tokio::test]
async fn every_write_is_a_whole_state_with_a_higher_serial_and_names_the_running_call() {
    let server = HttpState::start();
    let store = store("http", &HttpState::settings(&server), "default");
    let config = "resource \"sim_object\" \"a\" { name = \"a\" }\nresource \"sim_object\" \"b\" { name = sim_object.a.id }";
    apply(&Engine::new().store(store).provider("sim", Cloud::new()), config).await.unwrap();

    let mut writes = server.take_requests();
    writes.retain(|request| request.method == "POST");
    assert!(writes.iter().all(|write| write.parameter("ID").is_some()));
    let serials: Vec<u64> =
        writes.iter().map(|write| write.json()["serial"].as_u64().unwrap()).collect();
    assert!(serials.is_sorted_by(|a, b| a < b), "{serials:?}");
    assert!(!writes.last().unwrap().text().contains("opgraph_journal"));

    // Another machine finds this after a crash, on a server that lays the JSON out anew.
    let during_b = writes.iter().find(|write| write.text().contains("sim_object.b")).unwrap();
    assert_eq!(State::from_tfstate(&during_b.body).unwrap().objects().len(), 1);
    let pretty = format!("{:#}", during_b.json());
    let later = Mock::start(move |_| Answer::new(200, pretty.clone()));
    let engine = Engine::new().store(crate::support::store(
        "http",
        &json!({"address": later.url()}),
        "default",
    ));
    let (state, warnings) = engine.state().await.unwrap();
    assert_eq!(
        state.pending().map(ToString::to_string).collect::<Vec<_>>(),
        ["create sim_object.b"]
    );
    assert!(warnings.is_empty() && !state.to_tfstate().contains("opgraph_journal"));
}

#[tokio::test]
async fn a_session_never_writes_over_a_document_that_it_has_not_seen() {
    let server = HttpState::start();
    let store = store("http", &json!({"address": server.url()}), "default");
    let mut sessions = [store.open(None).await.unwrap(), store.open(None).await.unwrap()];
    for session in &mut sessions {
        session.load().await.unwrap();
    }
    let state = |serial: u64| Some(bytes(&json!({"serial": serial}).to_string()));
    sessions[0].checkpoint(state(1), bytes("")).await.unwrap();
    says(sessions[1].checkpoint(state(2), bytes("")).await.unwrap_err(), "taken the state over");
}

#[tokio::test]
async fn credentials_reach_the_server_and_nobody_else() {
    let elsewhere = Mock::start(|_| Answer::new(200, "{}"));
    let moved = elsewhere.url();
    let server = Mock::start(move |request| match request.header("authorization") {
        "Basic dTpw" => Answer::new(302, "").with("location", &moved),
        _ => Answer::new(401, ""),
    });
    let load = async |settings: Json, env: &[(&str, &str)]| {
        try_backend("http", &settings, env).unwrap().store("default").unwrap().load().await
    };
    let env =
        [("TF_HTTP_ADDRESS", &*server.url()), ("TF_HTTP_USERNAME", "u"), ("TF_HTTP_PASSWORD", "p")];
    assert_eq!(load(json!({"headers": {"X-Token": SECRET}}), &env).await.unwrap().state, b"{}");
    assert_eq!(server.take_requests()[0].header("x-token"), SECRET);
    let redirected = &elsewhere.take_requests()[0];
    assert_eq!([redirected.header("authorization"), redirected.header("x-token")], ["", ""]);
    load(json!({"address": server.url().replace("//", "//u:p@")}), &[]).await.unwrap();

    let secret = json!({"address": format!("{}/?token={SECRET}", server.url().replace("//", &format!("//u:{SECRET}@")))});
    let store = store("http", &secret, "default");
    says(
        format!("{} {:?} {}", store.location(), store.identity(), store.load().await.unwrap_err()),
        "401",
    );
    let both =
        json!({"address": server.url(), "username": "u", "headers": {"Authorization": SECRET}});
    says(try_backend("http", &both, &[]).unwrap_err(), "beside a username");
}

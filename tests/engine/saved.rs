//! Saved plans, and the other stored format of a run: expected durations.

use crate::support::{Stack, TICK, assert_mentions, destroy};
use opgraph::apply::Durations;
use opgraph::provider::sim::Fault;
use opgraph::state::{FileStore, MemoryStore};
use opgraph::{Activity, ErrorKind, Plan, PlanOptions};
use serde_json::{Value as Json, json};
use std::time::Duration;

const BEFORE: &str = "
    object replaced {}
    object swapped {}
    object updated { uses = [@swapped.id] }
    object gone { uses = [@replaced.id] }
    object old {}
    object forgotten {}";

/// One of each kind of change.
const AFTER: &str = r#"
    variable "rev" {}
    token t {}
    object replaced { rev = var.rev; secret_wo = ephemeral.sim_token.t.token }
    object swapped { rev = var.rev; lifecycle { create_before_destroy = true } }
    object updated { uses = [@swapped.id] }
    object new { name = "old" }
    moved { from = @old; to = @new }
    removed { from = @forgotten; lifecycle { destroy = false } }
    lookup late { name = @replaced.name }
    module "m" { source = "./m"; for_each = { x = data.sim_lookup.late.id }; given = each.value }
    output "id" { value = module.m["x"].id }
    check "made" {
      assert { condition = @swapped.id != ""; error_message = "Not so." }
    }
    --- m
    variable "given" {}
    object inner { count = 1; value = var.given }
    output "id" { value = @inner[0].id }"#;

async fn planned() -> (Stack, Plan) {
    let stack = Stack::of(BEFORE).await;
    let plan = stack.plan_with(AFTER, PlanOptions::new().variable("rev", "2")).await;
    (stack, plan)
}

/// The cloud and the state that a plan of `AFTER` starts from.
fn stack_for(plan: &Plan) -> Stack {
    let stack = Stack::new().with(|engine| engine.store(MemoryStore::from(plan.prior_state())));
    for name in ["replaced", "swapped", "updated", "gone", "old", "forgotten"] {
        stack.cloud.create(name, "");
    }
    stack
}

fn body(plan: &Plan) -> Json {
    serde_json::from_slice(plan.to_bytes().splitn(3, |byte| *byte == b'\n').nth(2).unwrap())
        .unwrap()
}

fn sealed(body: &Json) -> Vec<u8> {
    let body = body.to_string();
    format!("opgraph plan 2\n{} {:08x}\n{body}", body.len(), crc32fast::hash(body.as_bytes()))
        .into()
}

#[tokio::test(start_paused = true)]
async fn a_plan_of_version_1_loads_and_applies() {
    let plan = Plan::from_bytes(include_bytes!("../fixtures/plan-v1.txt")).unwrap();
    let state =
        opgraph::state::State::from_tfstate(include_bytes!("../fixtures/plan-v1.tfstate")).unwrap();
    let stack = stack_for(&plan).with(|engine| engine.store(MemoryStore::from(&state)));
    let report = stack.run(&plan).await.unwrap();
    assert_eq!(stack.alive(), "forgotten#1 inner0#1 old#1 replaced#2 swapped#2 updated#1");
    assert_eq!(stack.attribute("inner0#1", "value"), "replaced#2");
    assert_eq!(report.state().output("id"), Some(&"inner0#1".into()));
}

#[tokio::test(start_paused = true)]
async fn saving_changes_nothing() {
    let (_, plan) = planned().await;
    let loaded = Plan::from_bytes(&plan.to_bytes()).unwrap();
    assert_eq!((loaded.to_bytes(), loaded.to_string()), (plan.to_bytes(), plan.to_string()));
}

#[tokio::test(start_paused = true)]
async fn a_plan_holds_only_for_its_own_state_and_workspace() {
    let (stack, plan) = planned().await;
    let elsewhere =
        Stack { engine: stack.engine.clone().workspace("other"), cloud: stack.cloud.clone() };
    assert_mentions(elsewhere.run(&plan).await.unwrap_err(), &["another workspace"]);
    stack.run(&plan).await.unwrap();
    for (other, why) in [
        (stack, "stale"),
        (Stack::of(BEFORE).await, "different state"),
        (Stack::new(), "different state"),
    ] {
        other.cloud.take_log();
        let error = other.run(&plan).await.unwrap_err();
        assert_eq!((error.kind(), other.cloud.log().len()), (ErrorKind::StalePlan, 0));
        assert_mentions(error, &[why]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_is_stale_once_one_of_its_creates_is_pending() {
    for before in ["", "object kept {}"] {
        let stack = Stack::of(before).await;
        let plan = stack.plan(&format!("{before}\nobject a {{}}")).await;
        stack.cloud.inject(Fault::Lost, "a");
        stack.run(&plan).await.unwrap_err();
        stack.cloud.clear_faults();
        assert_eq!(
            stack.run(&plan).await.err().map(|error| error.kind()),
            Some(ErrorKind::StalePlan),
            "{before}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn damaged_and_foreign_files_are_refused() {
    let bytes = planned().await.1.to_bytes();
    for at in (0..40).chain((40..bytes.len()).step_by(97)) {
        assert!(Plan::from_bytes(&bytes[..at]).is_err(), "cut at {at}");
        let mut flipped = bytes.clone();
        flipped[at] ^= 1;
        assert!(Plan::from_bytes(&flipped).is_err(), "flipped at {at}");
    }
    let refusal = |bytes: &[u8]| Plan::from_bytes(bytes).unwrap_err();
    assert_mentions(refusal(&bytes[..bytes.len() - 1]), &["truncated"]);
    assert_mentions(refusal(b"opgraph plan 99\n0 0\n"), &["version 99"]);
    assert_mentions(refusal(b"PK\x03\x04"), &["OpenTofu"]);
    assert_mentions(refusal(b"{}"), &["not a plan"]);
}

#[tokio::test(start_paused = true)]
async fn a_miswired_graph_is_refused_though_its_checksum_is_right() {
    let original = body(&planned().await.1);
    assert!(Plan::from_bytes(&sealed(&original)).is_ok());
    let rows = original["graph"].as_array().unwrap();
    let first = |name: &str| rows.iter().position(|row| row[0] == name).unwrap();
    let apply = first("apply");
    for (place, value, why) in [
        (format!("/graph/{apply}/2/1"), json!(first("open_provider")), "wrong kind"),
        (format!("/graph/{apply}/2/1"), json!(apply), "malformed"),
        (format!("/graph/{apply}/3"), json!([[rows.len() - 1, "reference"]]), "malformed"),
        (format!("/graph/{apply}/0"), json!("explode"), "malformed"),
        (
            format!("/graph/{}", first("close_ephemeral")),
            json!(["wait", [], [], []]),
            "closed exactly once",
        ),
        (format!("/graph/{}", first("close_provider")), rows[apply].clone(), "second time"),
    ] {
        let mut body = original.clone();
        *body.pointer_mut(&place).unwrap() = value;
        assert_mentions(
            Plan::from_bytes(&sealed(&body)).unwrap_err(),
            &["Invalid opcode graph", why],
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_emptied_graph_a_dropped_wait_and_a_swapped_change_are_refused_before_any_change() {
    let (stack, plan) = planned().await;
    let original = body(&plan);
    let position = |list: &str, text: &str| {
        let mut rows = original[list].as_array().unwrap().iter();
        rows.position(|row| row.to_string().contains(text)).unwrap()
    };
    let output = position("graph", r#"["","output","id"]"#);
    let gone = position("changes", r#""address":"sim_object.gone""#);
    let forgotten = position("changes", r#""address":"sim_object.forgotten""#);

    let mut emptied = original.clone();
    emptied["graph"] = json!([]);
    let mut unordered = original.clone();
    unordered["graph"][output][3] = json!([]);
    let mut other_actions = original.clone();
    other_actions["changes"][gone]["action"] = json!("forget");
    other_actions["changes"][forgotten]["action"] = json!("delete");
    let mut other_object = original.clone();
    other_object["changes"][gone]["before"] = original["changes"][forgotten]["before"].clone();

    let state = stack.state().await.to_tfstate();
    for (body, why) in [
        (emptied, "lacks the steps"),
        (unordered, "does not wait for all that it refers to"),
        (other_actions, "is not what the object's change calls for"),
        (other_object, "is not that of its object"),
    ] {
        let refusal = match Plan::from_bytes(&sealed(&body)) {
            Ok(plan) => stack.run(&plan).await.unwrap_err().to_string(),
            Err(errors) => errors.to_string(),
        };
        assert_mentions(refusal, &[why]);
        assert_eq!(stack.waves(), "");
        assert_eq!(stack.state().await.to_tfstate(), state);
    }
}

#[tokio::test(start_paused = true)]
async fn a_first_plan_is_used_once_though_a_destroy_empties_the_state_again() {
    let stack = Stack::new();
    let plan = stack.plan("object a {}").await;
    stack.run(&plan).await.unwrap();
    stack.apply_with("object a {}", destroy()).await;
    assert_eq!(stack.run(&plan).await.unwrap_err().kind(), ErrorKind::StalePlan);
    assert_eq!(stack.alive(), "");
}

#[tokio::test(start_paused = true)]
async fn a_first_plan_holds_only_for_its_own_store() {
    let dir = tempfile::tempdir().unwrap();
    let stack_in = |name| Stack::new().with(|it| it.store(FileStore::new(dir.path().join(name))));
    let plan = stack_in("staging.tfstate").plan("object a {}").await;
    let refusal = stack_in("production.tfstate").run(&plan).await.unwrap_err();
    assert_mentions(refusal, &["different state", "staging.tfstate"]);
    stack_in("staging.tfstate").run(&plan).await.unwrap();
}

/// The JSON pointer of every value below this one.
fn places(json: &Json, here: &str, found: &mut Vec<String>) {
    let children: Vec<(String, &Json)> = match json {
        Json::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        Json::Object(members) => {
            members.iter().map(|(name, item)| (name.replace('/', "~1"), item)).collect()
        }
        _ => Vec::new(),
    };
    for (step, child) in children {
        found.push(format!("{here}/{step}"));
        places(child, &format!("{here}/{step}"), found);
    }
}

#[tokio::test(start_paused = true)]
async fn a_mutated_plan_is_refused_or_runs_without_a_panic() {
    let (stack, plan) = planned().await;
    let (original, state) = (body(&plan), stack.state().await);
    let mut all = Vec::new();
    places(&original, "", &mut all);
    all.retain(|place| !place.contains("schemas/"));
    let shape = |place: &str| place.replace(|c: char| c.is_ascii_digit(), "");
    let (seeds, mut applied) =
        (std::env::var("OPGRAPH_STRESS_SEEDS").map_or(300, |it| it.parse().unwrap()), 0);
    for seed in 0..seeds {
        let (mut rng, mut body) = (fastrand::Rng::with_seed(seed), original.clone());
        let place = rng.choice(&all).unwrap();
        let alike: Vec<&String> = all.iter().filter(|other| shape(other) == shape(place)).collect();
        match (body.pointer_mut(place).unwrap(), rng.u8(..4)) {
            (value @ Json::Number(_), 0..=2) => {
                *value = json!(rng.choice([0, 1, 2, 7, 20, u64::MAX]).unwrap())
            }
            (Json::Bool(value), _) => *value ^= true,
            (Json::Array(items), 0) if !items.is_empty() => {
                drop(items.remove(rng.usize(..items.len())))
            }
            (Json::Array(items), 1) => items.extend(items.first().cloned()),
            (value, _) => *value = original.pointer(rng.choice(alike).unwrap()).unwrap().clone(),
        }
        let Ok(mutant) = Plan::from_bytes(&sealed(&body)) else { continue };
        let stack = stack_for(&plan).with(|engine| engine.store(MemoryStore::from(&state)));
        let result = tokio::time::timeout(Duration::from_secs(600), stack.run(&mutant)).await;
        let text = format!(
            "{mutant}{}{:?}",
            mutant.graph(),
            result.as_ref().map(|result| result.as_ref().err())
        );
        assert!(result.is_ok() && !text.contains("panicked"), "seed {seed}, at {place}:\n{text}");
        applied += u64::from(!stack.waves().is_empty());
    }
    assert!(applied > seeds / 20 && applied < seeds, "{applied} of {seeds} mutants ran");
}

#[test]
fn durations_of_version_1_load() {
    let (text, mut expected) = (include_str!("../fixtures/durations-v1.json"), Durations::new());
    expected.set("sim_object", Activity::Create, Duration::from_millis(1500));
    expected.set("sim_object", Activity::Delete, Duration::from_micros(250));
    expected.set("sim_lookup", Activity::Read, Duration::from_secs(2));
    assert_eq!(Durations::from_json(text).unwrap(), expected);
    assert_eq!(expected.to_json(), text.trim());
    assert_mentions(
        Durations::from_json(&text.replace("\"version\":1", "\"version\":2")).unwrap_err(),
        &["version 2"],
    );
}

#[tokio::test(start_paused = true)]
async fn durations_are_learned_from_a_report() {
    let (stack, mut learned, mut expected) = (Stack::new(), Durations::new(), Durations::new());
    learned.learn(
        &stack
            .run(&stack.plan("object a { count = 2; delay_ms = count.index * 20 }").await)
            .await
            .unwrap(),
    );
    expected.set("sim_object", Activity::Create, 2 * TICK);
    assert_eq!(learned, expected);
}

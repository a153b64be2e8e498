use super::*;
use crate::provider::sim::{Cloud, Fault, Operation, Phase};
use expect_test::expect;
use futures::FutureExt;
use std::time::Duration;

async fn start() -> (Cloud, Driver) {
    let cloud = Cloud::new();
    let driver = Driver::start(&cloud, json!({"zone": "east"}), "sim_object").await;
    (cloud, driver)
}

fn ids(cloud: &Cloud) -> Vec<String> {
    cloud.objects().iter().map(|object| object.id.to_string()).collect()
}

fn changes(cloud: &Cloud) -> String {
    let log = cloud.log().into_iter().filter(|entry| entry.operation.is_change());
    log.map(|it| {
        format!(
            "{:?} {:?} {:?} {} {:?} {:?}\n",
            it.at, it.operation, it.phase, it.name, it.id, it.zone
        )
    })
    .collect()
}

/// There is no runtime here, so a timer would panic and a yield would give `None`.
#[test]
fn without_latency_the_whole_lifecycle_never_waits() {
    let lifecycle = async {
        let (cloud, sim) = start().await;
        let created = sim.create(json!({"name": "a", "value": "1"})).await;
        assert_eq!(
            created,
            sim.value(json!({"name": "a", "value": "1", "id": "a#1", "echo": "echo:1"}))
        );
        assert_eq!(
            sim.plan(&created, json!({"name": "a", "value": "1", "secret_wo": "s"}))
                .await
                .object
                .value,
            created
        );
        assert_eq!(sim.plan(&created, json!({"name": "b", "rev": "2"})).await.replace.len(), 2);
        let updated = sim.apply(&created, json!({"name": "a", "value": "2"})).await;
        assert_eq!(
            (updated.get("echo"), &sim.import("a#1").await),
            (Some(&"echo:2".into()), &updated)
        );
        sim.create(json!({"name": "a"})).await;
        sim.apply(&updated, json!(null)).await;
        assert_eq!((ids(&cloud), cloud.running_providers()), (vec!["a#2".into()], 1));
        assert_eq!(ok(sim.call("echo", json!("x")).await), "echo:x".into());
        sim.provider.shut_down().await;
        assert_eq!(
            (error(&sim.read(&updated).await), cloud.running_providers()),
            ("the provider has been shut down", 0)
        );
    };
    assert_eq!(lifecycle.now_or_never(), Some(()));
}

#[tokio::test]
async fn a_firewall_computes_values_inside_its_blocks() {
    let firewall = start().await.1.of("sim_firewall");
    let config = |peers| json!({"name": "f", "rule": [{"port": 1}, {"port": 2, "protocol": "udp"}], "peer": peers});
    let created = firewall.create(config(json!([{"address": "a"}]))).await;
    assert_eq!(
        firewall.plan(&created, config(json!([{"address": "a"}]))).await.object.value,
        created
    );
    let updated =
        firewall.apply(&created, config(json!([{"address": "a"}, {"address": "b"}]))).await;
    let expected = json!({
        "name": "f",
        "id": "f#1",
        "rule": [{"port": 1, "protocol": "tcp"}, {"port": 2, "protocol": "udp"}],
        "peer": [{"address": "a", "link": "link:a"}, {"address": "b", "link": "link:b"}],
    });
    assert_eq!(updated, firewall.value(expected));
}

#[tokio::test]
async fn clashes_absent_ids_and_objects_in_use_are_refused() {
    let (cloud, sim) = start().await;
    cloud.set_refuse_in_use(true);
    let used = sim.create(json!({"name": "a", "unique": true})).await;
    assert_eq!(
        error(&sim.try_create(json!({"name": "a", "unique": true})).await),
        "the name a is taken by a#1"
    );
    assert_eq!(
        error(&sim.try_create(json!({"name": "b", "uses": ["a#2"]})).await),
        "b uses a#2, which does not exist"
    );
    let user = sim.create(json!({"name": "b", "uses": ["a#1", "a#1"]})).await;
    assert_eq!(error(&sim.try_apply(&used, json!(null)).await), "a#1 is still in use");
    sim.apply(&user, json!({"name": "b"})).await;
    sim.apply(&used, json!(null)).await;
    assert_eq!(error(&sim.try_apply(&used, json!({"name": "a"})).await), "a#1 does not exist");
    sim.create(json!({"name": "a", "unique": true})).await;
    assert_eq!(ids(&cloud), ["a#2", "b#1"]);
}

#[tokio::test]
async fn drift_shows_in_reads_and_lookups() {
    let (cloud, sim) = start().await;
    let created = sim.create(json!({"name": "a"})).await;
    let lookup = sim.of("sim_lookup");
    let look = || lookup.provider.read_data(lookup.block(json!({"name": "a"})));
    assert!(cloud.update("a", "drifted") && !cloud.update("b", ""));
    assert_eq!(ok(sim.read(&created).await).get("echo"), Some(&"echo:drifted".into()));
    assert_eq!(cloud.create("a", ""), "a#2");
    assert_eq!(ok(look().await).get("id"), Some(&"a#2".into()));
    assert!(cloud.delete("a") && cloud.delete("a") && !cloud.delete("a"));
    assert!(ok(sim.read(&created).await).is_null());
    assert_eq!(error(&look().await), "no object is named a");
}

#[tokio::test]
async fn faults_do_what_their_names_say() {
    let (cloud, sim) = start().await;
    use Fault::{Create, Delete, Lie, Lost, Open, Partial, Plan, Read, Update, Waver};
    for fault in [Create, Update, Delete, Read, Plan, Open, Partial, Waver, Lie, Lost] {
        cloud.inject(fault, &format!("{fault:?}").to_lowercase());
    }
    let named = |name| json!({"name": name});
    let token = sim.of("sim_token");
    assert_eq!(error(&sim.try_create(named("create")).await), "injected create fault on create");
    assert!(
        error(&sim.try_apply(&sim.create(named("update")).await, named("update")).await)
            .contains("update")
    );
    assert!(
        error(&sim.try_apply(&sim.create(named("delete")).await, json!(null)).await)
            .contains("delete")
    );
    assert!(error(&sim.read(&sim.create(named("read")).await).await).contains("read"));
    assert!(error(&sim.try_plan(&sim.none(), named("plan")).await).contains("plan"));
    assert!(error(&token.provider.open(token.block(named("open"))).await).contains("open"));
    let partial = sim.try_create(named("partial")).await;
    assert!(partial.value().is_some() && partial.diagnostics().has_errors());
    let surprise = Some(Value::from("not what was planned"));
    assert_eq!(
        ok(sim.try_plan(&sim.none(), named("waver")).await).object.value.get("value"),
        surprise.as_ref()
    );
    assert_eq!(ok(sim.try_create(named("lie")).await).get("value"), surprise.as_ref());
    assert!(sim.try_create(named("lost")).await.is_lost());
    cloud.clear_faults();
    sim.create(named("create")).await;
    assert_eq!(
        ids(&cloud),
        ["create#1", "delete#1", "lie#1", "lost#1", "partial#1", "read#1", "update#1"]
    );
}

#[tokio::test(start_paused = true)]
async fn panics_hangs_and_dropped_calls_have_no_effect() {
    let (cloud, sim) = start().await;
    cloud.inject(Fault::Panic, "p");
    cloud.inject(Fault::Hang, "h");
    assert!(
        std::panic::AssertUnwindSafe(sim.try_create(json!({"name": "p"})))
            .catch_unwind()
            .await
            .is_err()
    );
    assert!(
        tokio::time::timeout(Duration::from_secs(1), sim.try_create(json!({"name": "h"})))
            .await
            .is_err()
    );
    let abort = tokio::time::sleep(Duration::from_secs(60)).then(|()| sim.provider.abort());
    let (hung, ()) = tokio::join!(sim.try_create(json!({"name": "h"})), abort);
    assert_eq!((error(&hung), ids(&cloud)), ("the call about h was aborted", vec![]));
    expect![[r#"
        0ns Create Started p None Some("east")
        0ns Create Abandoned p None Some("east")
        0ns Create Started h None Some("east")
        1s Create Abandoned h None Some("east")
        1s Create Started h None Some("east")
        61s Create Refused h None Some("east")
    "#]]
    .assert_eq(&changes(&cloud));
}

#[tokio::test(start_paused = true)]
async fn the_log_shows_latency_and_overlap() {
    let (cloud, sim) = start().await;
    cloud.set_latency(Duration::from_millis(10));
    let (slow, _) = tokio::join!(
        sim.create(json!({"name": "a", "delay_ms": 5})),
        sim.create(json!({"name": "b"}))
    );
    sim.apply(&slow, json!(null)).await;
    expect![[r#"
        0ns Create Started a None Some("east")
        0ns Create Started b None Some("east")
        10ms Create Done b Some("b#1") Some("east")
        15ms Create Done a Some("a#1") Some("east")
        15ms Delete Started a Some("a#1") Some("east")
        30ms Delete Done a Some("a#1") Some("east")
    "#]]
    .assert_eq(&changes(&cloud));
    assert_eq!(cloud.peak_concurrency(), 2);
    assert_eq!(cloud.take_log().first().map(|entry| entry.operation), Some(Operation::Configure));
    cloud.set_logging(false);
    sim.create(json!({"name": "c"})).await;
    assert_eq!((cloud.log().len(), cloud.peak_concurrency()), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn jitter_follows_from_its_seed() {
    let ends = async |seed| {
        let (cloud, sim) = start().await;
        cloud.set_jitter(seed, Duration::from_millis(100));
        futures::future::join_all((0..8).map(|n| sim.create(json!({"name": n.to_string()})))).await;
        let done = cloud
            .log()
            .into_iter()
            .filter(|it| it.operation.is_change() && it.phase == Phase::Done);
        done.map(|entry| (entry.name, entry.at)).collect::<Vec<_>>()
    };
    let first = ends(1).await;
    assert_eq!(first, ends(1).await);
    assert_ne!(first, ends(2).await);
    assert!(first.iter().all(|(_, at)| *at <= Duration::from_millis(100)));
}

#[tokio::test(start_paused = true)]
async fn a_token_works_only_while_it_is_open_and_renewed() {
    let (cloud, sim) = start().await;
    let (token, secret) =
        (sim.of("sim_token"), json!({"name": "a", "secret_wo": "token:t:1", "delay_ms": 30}));
    let opened = ok(token.provider.open(token.block(json!({"name": "t:1", "renew_ms": 10}))).await);
    let lease =
        || LeaseRequest { resource: token.resource.clone(), private: opened.lease.private.clone() };
    assert_eq!(
        (opened.value.get("token"), cloud.open_tokens()),
        (Some(&"token:t:1".into()), vec!["t:1".into()])
    );
    sim.create(secret.clone()).await;
    assert!(ok(token.provider.renew(lease()).await).renew_at.is_some());
    sim.create(secret.clone()).await;
    assert_eq!(error(&sim.try_create(secret).await), "a came with a token that has lapsed");
    ok(token.provider.close(lease()).await);
    assert_eq!(
        (error(&token.provider.close(lease()).await), cloud.open_tokens()),
        ("the token t:1 is not open", vec![])
    );
    let locked_out = Driver::start(&cloud, json!({"token": "token:t:1"}), "sim_object").await;
    assert_eq!(
        error(&locked_out.try_create(json!({"name": "b"})).await),
        "b came with a token that is closed"
    );
}

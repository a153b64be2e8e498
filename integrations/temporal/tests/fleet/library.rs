//! A worker and a client in one program.

use crate::site::{CHAIN, KEY, Site};
use opgraph::state::Backend;
use opgraph::{Engine, Value};
use opgraph_temporal::{Error, Fleet, Name, Phase, Storage, Submission, Worker};
use serde_json::json;

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn a_host_runs_its_own_provider_with_a_folder_for_storage() {
    let site = Site::start();
    site.write_stack("chain", CHAIN);
    let dir = site.dir.path();
    std::fs::remove_dir_all(dir.join("mirror/registry.opentofu.org")).unwrap();
    let fleet_with = |key: &str| {
        let settings = Value::from(json!({"workspace_dir": "documents"}));
        let storage = Storage::new(Backend::new("local", &settings, dir, &site.env).unwrap(), key);
        Fleet::new(site.client.clone(), "hosted".parse().unwrap(), storage.unwrap())
    };
    let fleet = fleet_with(KEY);
    let stranger = fleet_with(&KEY.replace('0', "f"));
    let stack: Name = "web".parse().unwrap();
    let submission = Submission::folder(dir.join("chain")).workspace("web");

    let client = async {
        stranger.submit(&stack, submission.clone()).await.unwrap();
        let status = fleet.wait(&stack).await.unwrap();
        assert!(status.problem.unwrap().contains("was written with another key"));

        fleet.submit(&stack, submission.clone()).await.unwrap();
        let status = fleet.wait(&stack).await.unwrap();
        assert!(fleet.report(&status).await.unwrap().unwrap().contains("3 to add"));
        assert!(matches!(stranger.report(&status).await, Err(Error::Storage(_))));
        assert!(matches!(site.fleet.status(&stack).await, Err(Error::NoSuchStack(_))));
        fleet.approve(&stack, &status.plan.unwrap().id).await.unwrap();
        assert_eq!(fleet.wait(&stack).await.unwrap().phase, Phase::Applied);
        fleet.forget(&stack).await.unwrap();
    };
    let worker = Worker::new(&fleet, Engine::new(), dir.join("work"))
        .env(&site.env)
        .provider("record".parse().unwrap(), site.cloud.provider());
    site.runtime.block_on(worker.run(client)).unwrap();

    assert_eq!(site.cloud.names(), ["web.a", "web.b", "web.c"]);
    assert!(site.cloud.processes().is_empty());
    assert_eq!(std::fs::read_dir(dir.join("documents")).unwrap().count(), 0);
}

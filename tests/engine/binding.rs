//! A plan applies only with the store and the providers that it was made with.

use crate::proxy::Proxy;
use crate::support::{Stack, assert_mentions};
use opgraph::ErrorKind;
use opgraph::state::FileStore;

#[tokio::test]
async fn a_first_plan_is_refused_by_another_empty_store() {
    let dir = tempfile::tempdir().unwrap();
    let stack_at = |name: &str| {
        Stack::new().with(|engine| engine.store(FileStore::new(dir.path().join(name))))
    };
    let plan = stack_at("one.tfstate").plan("object a {}").await;
    let other = stack_at("two.tfstate");
    assert_eq!(other.run(&plan).await.unwrap_err().kind(), ErrorKind::StalePlan);
    assert_eq!(other.alive(), "");
    stack_at("one.tfstate").run(&plan).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_plan_is_refused_with_another_version_of_its_provider() {
    let stack_with = |version| {
        let stack = Stack::new();
        let proxy = Proxy::new(&stack.cloud).with_version(version);
        stack.with(|engine| engine.provider("sim", proxy))
    };
    let plan = stack_with("1.0.0").plan("object a {}").await;
    let other = stack_with("2.0.0");
    assert_mentions(other.run(&plan).await.unwrap_err(), &["1.0.0", "2.0.0"]);
    assert_eq!(other.alive(), "");
    stack_with("1.0.0").run(&plan).await.unwrap();
}

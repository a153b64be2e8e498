//! The final plans of `terraform_data`, which stand as approved only if nothing has changed.

use crate::support::{Stack, assert_mentions};

#[tokio::test]
async fn a_create_whose_configuration_has_changed_since_the_plan_fails_alone() {
    let dir = tempfile::tempdir().unwrap();
    let stack = Stack::new().with(|engine| engine.base_dir(dir.path()).parallelism(1));
    let text = r#"resource "terraform_data" "a" {
        count = 30
        input = count.index == 7 ? file("text") : "same"
    }"#;
    std::fs::write(dir.path().join("text"), "planned").unwrap();
    let plan = stack.plan(text).await;
    std::fs::write(dir.path().join("text"), "changed").unwrap();
    let error = stack.run(&plan).await.unwrap_err();
    assert_eq!(error.report().unwrap().state().objects().len(), 29);
    assert_mentions(error, &["inconsistent final plan", "terraform_data.a[7]"]);
}

#[tokio::test]
async fn a_create_that_stands_is_stored_with_its_marks() {
    let stack = Stack::new();
    let text = r#"resource "terraform_data" "a" { input = sensitive("secret") }"#;
    let report = stack.run(&stack.plan(text).await).await.unwrap();
    let object = report.state().object(&"terraform_data.a".parse().unwrap()).unwrap();
    assert!(object.attributes().unwrap().get("input").unwrap().is_sensitive());
    assert!(!stack.plan(text).await.has_changes());
}

//! The flags for rounds, resuming, retries and rolling changes.

use crate::folder::{Folder, assert_has};

const UNKNOWN_COUNT: &str = r#"
resource "terraform_data" "a" {}
resource "terraform_data" "b" { count = length(terraform_data.a.id) > 0 ? 2 : 0 }
"#;

/// The second instance fails until the file `healthy` exists.
const SERVERS: &str = r#"
resource "terraform_data" "web" {
  count = 3
  provisioner "local-exec" { command = "test ${count.index} != 1 -o -e healthy" }
}
"#;

#[test]
fn an_unknown_count_names_the_flag_which_then_asks_for_each_round() {
    let folder = Folder::new(UNKNOWN_COUNT);
    folder.refuses("apply -auto-approve", "-allow-deferral");
    let declined = folder.answer("apply -allow-deferral", "yes\nno\n");
    assert_eq!((declined.status, &*folder.ok("state list")), (Some(1), "terraform_data.a\n"));
    assert_has(&declined.out, "Round 2");
}

#[test]
fn a_saved_round_says_in_json_what_it_defers() {
    let folder = Folder::new(UNKNOWN_COUNT);
    folder.ok("plan -allow-deferral -out=saved");
    let plan: serde_json::Value = serde_json::from_str(&folder.ok("show -json saved")).unwrap();
    assert_eq!(plan["complete"], false);
    assert_eq!(plan["deferred_changes"][0]["reason"], "instance_count_unknown");
}

#[test]
fn a_rolling_plan_that_fails_is_resumed() {
    let folder = Folder::new(SERVERS);
    folder.ok("plan -rolling=terraform_data.web=1 -out=saved");
    folder.refuses("apply saved", "1 done, 1 failed, 1 not started");
    folder.refuses("apply saved", "-resume");
    folder.write("healthy", "");
    assert_has(&folder.ok("apply -resume saved"), "1 done before, 2 left");
    assert_has(&folder.ok("apply -resume saved"), "0 added, 0 changed, 0 destroyed");
    folder.ok("plan -detailed-exitcode");
}

#[test]
fn bad_values_are_refused_before_any_change() {
    let folder = Folder::new(SERVERS);
    folder.refuses("apply -auto-approve -rolling=terraform_data.wbe=1", "terraform_data.wbe");
    folder.refuses("apply -auto-approve -rolling=terraform_data.web", "rolling");
    folder.refuses("apply -auto-approve '-retry=(unclosed'", "unclosed");
    assert!(!folder.has("terraform.tfstate"));
}

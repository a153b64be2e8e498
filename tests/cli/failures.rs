//! What a failed apply says of what it did and left out.

use crate::folder::{Folder, assert_has};
use expect_test::expect;

#[track_caller]
fn from<'a>(text: &'a str, start: &str) -> &'a str {
    assert_has(text, start);
    &text[text.find(start).unwrap()..]
}

#[test]
fn fail_fast_starts_nothing_after_a_failure() {
    let folder = Folder::new(
        r#"
        resource "terraform_data" "bad" {
          count = 3
          provisioner "local-exec" { command = "exit 3" }
        }
        "#,
    );
    folder.refuses(
        "apply -auto-approve -parallelism=1 -fail-fast",
        "0 done, 1 failed, 2 not started",
    );
}

#[test]
fn a_failure_is_reported_with_what_it_held_up_and_still_gets_a_timeline() {
    let folder = Folder::new(
        r#"
        resource "terraform_data" "bad" {
          provisioner "local-exec" { command = "exit 3" }
        }
        resource "terraform_data" "user" {
          count = 12
          input = terraform_data.bad.id
        }
        resource "terraform_data" "apart" {}
        "#,
    );
    let said = folder.refuses("apply -auto-approve -timeline=run.html", "Failed:");
    let mut last_words: Vec<&str> = from(&said, "Failed:").lines().collect();
    assert_eq!(last_words.extract_if(.., |line| line.contains("terraform_data.user[")).count(), 10);
    expect![[r#"
        Failed:
          create terraform_data.bad

        Skipped because terraform_data.bad failed:
          and 2 more

        Apply incomplete: 1 done, 1 failed, 12 not started."#]]
    .assert_eq(&last_words.join("\n"));
    assert_has(&folder.read("run.html"), "terraform_data.apart");
}

#[test]
fn a_value_that_fails_counts_as_a_failure() {
    let folder = Folder::new(
        r#"
        resource "terraform_data" "a" {}
        locals { number = tonumber(terraform_data.a.id) }
        resource "terraform_data" "b" { input = local.number }
        "#,
    );
    expect![[r#"
        Failed:
          local.number

        Skipped because local.number failed:
          create terraform_data.b

        Apply incomplete: 1 done, 1 failed, 1 not started.
    "#]]
    .assert_eq(from(&folder.refuses("apply -auto-approve", "tonumber"), "Failed:"));
}

/// Nothing waits for the records of `terraform_data`, so this needs a plugin, which is this test run again.
#[cfg(feature = "sim")]
#[tokio::test]
async fn a_change_that_cannot_be_recorded_is_not_said_to_have_failed() {
    use crate::folder::{PROGRAM, Ran};
    use opgraph::provider::plugin::{ServeOptions, serve};
    use opgraph::provider::sim::Cloud;
    use std::os::unix::fs::PermissionsExt;

    if std::env::var_os("SERVE_SIM").is_some() {
        let handshake = std::fs::File::options().write(true).open("/dev/fd/3").unwrap();
        return serve(&Cloud::new(), ServeOptions::new(std::env::vars_os()), handshake)
            .await
            .unwrap();
    }
    let folder = Folder::new(
        r#"
        resource "sim_object" "large" {
          name  = "large"
          value = join(",", range(1000))
        }
        resource "sim_object" "user" { name = sim_object.large.id }
        "#,
    );
    let (plugin, this) = ("bin/terraform-provider-sim", std::env::current_exe().unwrap());
    folder.write(
        plugin,
        &format!("#!/bin/sh\nSERVE_SIM=1 exec {this:?} cannot_be_recorded 3>&1 >/dev/null\n"),
    );
    std::fs::set_permissions(folder.path(plugin), PermissionsExt::from_mode(0o755)).unwrap();
    folder.write(
        ".tofurc",
        "provider_installation {\ndev_overrides {\n\"hashicorp/sim\" = \"bin\"\n}\n}\n",
    );

    // Files may grow to hold the first intent, but not its outcome.
    let script = format!("trap '' XFSZ; ulimit -f 4; exec '{PROGRAM}' apply -auto-approve");
    let ran = Ran::from(folder.program("sh").args(["-c", &script]).output().unwrap());
    assert!(ran.status == Some(1) && !ran.err.contains("Skipped"), "{}", ran.err);
    let last_words = "Not started because the state could not be written:\n  create sim_object.user\n\n\
                      Apply incomplete: 1 done, 0 failed, 1 not started.";
    assert_has(&ran.err, last_words);
}

#[test]
fn an_error_in_a_secret_value_repeats_none_of_it() {
    let mut folder = Folder::new("variable \"t\" {\n type = list(any)\n sensitive = true\n}");
    for value in ["[hunter2]", "[hunter2.x]", "[hunter2(1)]", "[{ a = 1 }.hunter2]", "<<hunter2\nx"]
    {
        folder.set_env("TF_VAR_t", value);
        let error = folder.refuses("plan", "var.t");
        assert!(!error.contains("hunter2"), "{error}");
    }
    folder.write("terraform.tfvars", "t = [hunter2]");
    assert!(!folder.refuses("plan", "terraform.tfvars:1").contains("hunter2"));
}

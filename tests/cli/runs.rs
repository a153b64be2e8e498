//! Plans and applies, as people see them.

use crate::folder::{Folder, PAIR, assert_has};
use std::os::unix::fs::PermissionsExt;

#[test]
fn a_stack_is_created_replaced_and_destroyed() {
    let folder = Folder::new(PAIR);
    folder.ok("init");
    assert_has(&folder.ok("validate"), "valid");
    assert_eq!(folder.run("plan -detailed-exitcode").status, Some(2));
    let said = folder.ok("apply -auto-approve");
    assert_has(&said, "terraform_data.a: Creating...\nterraform_data.a: Creation complete after ");
    assert!(said.ends_with(
        "Apply complete! Resources: 2 added, 0 changed, 0 destroyed.\n\nOutputs:\n\nv = \"1\"\n"
    ));
    folder.ok("plan -detailed-exitcode");
    let said = folder.ok("apply -auto-approve -concise -var v=2");
    assert!(
        said.contains("2 added, 0 changed, 2 destroyed.") && !said.contains("Creating"),
        "{said}"
    );
    std::fs::remove_file(folder.path("main.tf")).unwrap();
    folder.refuses("apply -auto-approve", "No configuration files");
    assert_has(&folder.ok("destroy -auto-approve"), "Destroy complete! Resources: 2 destroyed.");
    assert_eq!(folder.ok("state list"), "");
}

#[test]
fn a_large_plan_is_printed_whole_before_the_first_line_of_its_apply() {
    let folder = Folder::new(r#"resource "terraform_data" "a" { count = 10000 }"#);
    let said = folder.ok("apply -auto-approve");
    let (plan, apply) = said.split_once("Plan: 10000 to add").unwrap();
    assert_eq!(plan.matches("will be created").count(), 10_000);
    assert_eq!(apply.matches("Creating...").count(), 10_000);
}

#[test]
fn only_yes_approves() {
    let folder = Folder::new(PAIR);
    folder.refuses("apply", "ended without an answer");
    for (arguments, input) in [("apply", "y\n"), ("apply", "\n"), ("apply -input=false", "yes\n")] {
        assert_eq!(folder.answer(arguments, input).status, Some(1));
    }
    assert_eq!(folder.ok("state list"), "");
    assert_eq!(folder.answer("apply", "yes\r\n").status, Some(0));
    assert_eq!(folder.ok("state list"), "terraform_data.a\nterraform_data.b\n");
    // With nothing to approve, nothing is asked.
    folder.ok("apply -input=false");
}

#[test]
fn a_saved_plan_is_private_and_applies_once_whatever_the_files_say() {
    let folder = Folder::new(PAIR);
    folder.write("terraform.tfvars", "v = \"overridden\"");
    folder.ok("plan -var v=saved -out=saved");
    folder.refuses("apply -var v=other saved", "var.v");
    assert_eq!(folder.path("saved").metadata().unwrap().permissions().mode() & 0o077, 0);
    folder.write("main.tf", "no longer a configuration");
    assert_has(&folder.ok("show saved"), "2 to add");
    folder.refuses("apply -target=terraform_data.a saved", "cannot be changed");
    folder.refuses("apply -destroy saved", "cannot be changed");
    folder.ok("apply saved");
    assert_eq!(folder.ok("output -raw v"), "saved");
    folder.refuses("apply saved", "plan");
}

#[test]
fn a_saved_plan_needs_its_ephemeral_variables_again() {
    let folder = Folder::new(
        "variable \"token\" { ephemeral = true }\nresource \"terraform_data\" \"a\" {}",
    );
    folder.ok("plan -var token=one -out=saved");
    folder.refuses("apply saved", "token");
    folder.ok("apply -var token=two saved");
}

#[test]
fn a_saved_plan_is_drawn_and_explained() {
    let folder = Folder::applied(PAIR);
    folder.ok("plan -var v=2 -out=saved");
    assert!(folder.ok("graph -plan=saved").starts_with("digraph {"));
    assert_has(&folder.ok("graph -plan saved -format=listing"), "; create terraform_data.b");
    assert_has(&folder.ok("explain -plan=saved terraform_data.b"), "terraform_data.a");
    folder.refuses("explain -plan=saved terraform_data.c", "no instance terraform_data.c");
}

#[test]
fn targets_and_exclusions_come_from_flags_and_files() {
    let folder = Folder::new(PAIR);
    folder.write("list", "\u{feff}# the base\r\n\r\n  terraform_data.a\r\n");
    assert_has(&folder.ok("plan -target-file=list"), "1 to add");
    assert_has(&folder.ok("plan -exclude terraform_data.b"), "1 to add");
    assert!(!folder.ok("plan -exclude-file=list").contains("will be created"));
    folder.write("list", "terraform_data.a\nnot an address\n");
    folder.refuses("plan -target-file=list", "list line 2");
    folder.ok("apply -auto-approve");
    assert_has(&folder.ok("plan -replace=terraform_data.b"), "1 to add, 0 to change, 1 to destroy");
}

#[test]
fn a_limit_keeps_calls_apart_and_a_misspelt_one_is_pointed_out() {
    let folder = Folder::new(
        r#"
        resource "terraform_data" "alone" {
          count = 4
          provisioner "local-exec" { command = "mkdir turn && sleep 0.1 && rmdir turn" }
        }
        "#,
    );
    assert_has(
        &folder.run("plan -limit=terraform_dta=1").err,
        "The limit on terraform_dta applies to no change",
    );
    folder.write(".terraform/environment", "default");
    assert_eq!(folder.run("apply -auto-approve -limit=terraform_data=1").err, "");
    assert_has(&folder.read(".terraform/opgraph/durations.json"), "terraform_data");
}

#[test]
fn text_cannot_drive_the_terminal_and_secrets_show_only_when_asked_for() {
    let mut folder = Folder::new(
        r#"
        variable "text" {}
        resource "terraform_data" "a" {
          for_each = toset([var.text])
          provisioner "local-exec" { command = "printf '\\033[2Jprinted\\n'" }
        }
        output "text" { value = var.text }
        output "secret" {
          value     = "hunter2"
          sensitive = true
        }
        "#,
    );
    folder.set_env("TF_VAR_text", "\x1b]0;title\x07\u{9b}marker");
    for arguments in
        ["apply -auto-approve", "show", "output", "state list", "destroy -auto-approve"]
    {
        let said = folder.ok(arguments);
        assert_has(&said, "marker");
        assert!(
            !said.contains(['\x1b', '\x07', '\u{9b}']) && !said.contains("hunter2"),
            "{arguments}:\n{said}"
        );
    }
    assert_has(&folder.ok("apply -auto-approve"), "(local-exec): \\u001b[2Jprinted");
    assert_eq!(folder.ok("output secret"), "\"hunter2\"\n");
    assert_has(&folder.ok("output -show-sensitive"), "secret = \"hunter2\"");
    assert_eq!(folder.ok("output -raw text"), "\x1b]0;title\x07\u{9b}marker");
}

#[test]
fn a_plan_or_a_timeline_is_not_written_over_a_state() {
    let folder = Folder::new(PAIR);
    folder.refuses("apply -auto-approve -timeline=missing/page.html", "Cannot write");
    assert!(!folder.has("terraform.tfstate"));
    folder.refuses("apply -auto-approve -timeline=terraform.tfstate", "objects would be lost");
    folder.refuses("plan -out=terraform.tfstate", "objects would be lost");
    folder.refuses("plan -out=terraform.tfstate.journal", "objects would be lost");
    assert_eq!(folder.ok("state list"), "terraform_data.a\nterraform_data.b\n");
    for _ in 0..2 {
        folder.ok("plan -out=saved");
    }
}

#[test]
fn a_cli_configuration_that_is_named_and_missing_draws_a_warning() {
    let mut folder = Folder::new(PAIR);
    folder.set_env("TF_CLI_CONFIG_FILE", "typo.tfrc");
    let ran = folder.run("init");
    assert_eq!(ran.status, Some(0));
    assert_has(&(ran.out + &ran.err), "typo.tfrc");
}

//! Which state a command uses.

use crate::folder::{Folder, PAIR, assert_has};
use std::os::unix::fs::PermissionsExt;

const RECORD: &str = ".terraform/opgraph-backend.json";
const BOTH: &str = "terraform_data.a\nterraform_data.b\n";

fn set_backend(folder: &Folder, kind: &str, settings: &str) {
    folder.write(
        "backend.tf",
        &format!("terraform {{\n  backend \"{kind}\" {{\n{settings}\n}}\n}}\n"),
    );
}

#[test]
fn an_unknown_backend_is_refused_by_every_command() {
    let folder = Folder::applied(PAIR);
    set_backend(&folder, "nonesuch", "");
    for command in [
        "init",
        "init -reconfigure",
        "plan",
        "destroy -auto-approve",
        "show",
        "output",
        "state pull",
    ] {
        folder.refuses(command, "nonesuch");
    }
    for command in
        ["state rm terraform_data.a", "taint terraform_data.a", "workspace list", "import a.b c"]
    {
        folder.refuses(command, "nonesuch");
    }
    folder.ok("init -backend=false");
}

#[test]
fn backend_config_is_remembered_in_private() {
    let folder = Folder::new(PAIR);
    set_backend(&folder, "local", "");
    folder.refuses("plan", "not initialized");
    folder.write("first.tfbackend", "path = \"first.tfstate\"");
    folder.ok("init -backend-config=first.tfbackend -backend-config path=elsewhere.tfstate");
    assert_eq!(folder.read(RECORD), include_str!("../fixtures/backend-record-1.json"));
    assert_eq!(folder.path(RECORD).metadata().unwrap().permissions().mode() & 0o077, 0);
    folder.ok("init");
    folder.ok("plan -out=saved");
    folder.ok("apply saved");
    assert!(folder.has("elsewhere.tfstate") && !folder.has("terraform.tfstate"));

    folder.write(RECORD, r#"{"version": 2}"#);
    folder.refuses("state list", "version 2");
    folder.ok("init -reconfigure -backend-config=path=elsewhere.tfstate");
    assert_eq!(folder.ok("state list"), BOTH);
}

#[test]
fn a_state_is_never_left_behind_unasked() {
    let folder = Folder::applied(PAIR);
    set_backend(&folder, "local", "path = \"one.tfstate\"");
    folder.refuses("init", "opgraph init -migrate-state");
    folder.ok("init -reconfigure");
    folder.ok("state push terraform.tfstate");

    set_backend(&folder, "local", "path = \"two.tfstate\"");
    folder.refuses("plan", "has changed");
    folder.refuses("init", "one.tfstate");
    folder.write("moved.tfstate", &folder.ok("state pull"));
    folder.ok("init -reconfigure");
    folder.ok("state push moved.tfstate");
    folder.ok("plan -detailed-exitcode");

    // Other settings for the same state need no move.
    set_backend(&folder, "local", "path = \"two.tfstate\"\nworkspace_dir = \"spaces\"");
    folder.ok("init");
    std::fs::remove_file(folder.path("backend.tf")).unwrap();
    folder.refuses("state list", "has changed");
}

#[test]
fn init_copies_every_workspace_when_asked() {
    let folder = Folder::applied(PAIR);
    folder.ok("workspace new empty");
    folder.ok("workspace new second");
    folder.ok("apply -auto-approve");
    set_backend(&folder, "local", "path = \"new.tfstate\"\nworkspace_dir = \"new\"");
    folder.refuses("init -migrate-state -input=false", "-force-copy");
    folder.refuses("init -migrate-state -reconfigure", "reconfigure");
    folder.refuses("plan", "not initialized");

    assert_eq!(folder.answer("init -migrate-state", "yes\n").status, Some(0));
    assert_eq!(folder.ok("workspace list"), "  default\n  empty\n* second\n");
    assert_eq!(folder.ok("state list"), BOTH);
    assert_eq!(folder.read("new.tfstate"), folder.read("terraform.tfstate"));

    // Back again, over the older states that were left there.
    folder.ok("state rm terraform_data.b");
    std::fs::remove_file(folder.path("backend.tf")).unwrap();
    folder.ok("init -force-copy");
    assert_eq!(folder.ok("state list"), "terraform_data.a\n");
}

#[test]
fn encryption_covers_the_files_that_commands_write_and_read() {
    let mut folder = Folder::new("resource \"terraform_data\" \"a\" { input = upper(\"hush\") }");
    let block = r#"
        variable "passphrase" { sensitive = true }
        terraform {
          encryption {
            key_provider "pbkdf2" "k" {
              passphrase = var.passphrase
              iterations = 200000
            }
            method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
            state { method = method.aes_gcm.m }
            plan { method = method.aes_gcm.m }
          }
        }"#;
    folder.write("encryption.tf", block);
    folder.set_env("TF_VAR_passphrase", "a passphrase for tests only");
    folder.ok("plan -out=saved");
    assert_has(&folder.ok("show saved"), "HUSH");
    folder.ok("apply saved");
    assert!(!(folder.read("saved") + &folder.read("terraform.tfstate")).contains("HUSH"));
    assert_has(&folder.ok("state pull"), "HUSH");
    folder.refuses("plan -out=terraform.tfstate", "It is a state");
    folder.ok("workspace new -state=terraform.tfstate copy");
    assert_has(&folder.read("terraform.tfstate.d/copy/terraform.tfstate"), "encrypted_data");

    folder.set_env("TF_VAR_passphrase", "another passphrase altogether");
    folder.refuses("state list", "the key is wrong");
}

#[test]
fn what_tofu_init_remembered_holds_while_the_block_is_unchanged() {
    let folder = Folder::new(PAIR);
    set_backend(&folder, "local", "path = \"x.tfstate\"");
    // The hash is the one that OpenTofu 1.11.5 gives this block.
    let remembered = |path: &str| {
        let config = serde_json::json!({"path": path, "workspace_dir": null});
        let backend =
            serde_json::json!({"type": "local", "config": config, "hash": 2326359980_u32});
        folder.write(
            ".terraform/terraform.tfstate",
            &serde_json::json!({"version": 3, "backend": backend}).to_string(),
        );
    };
    remembered("given.tfstate");
    folder.ok("apply -auto-approve");
    assert!(folder.has("given.tfstate") && !folder.has("x.tfstate"));

    // Of the two tools, the one that ran init last decides.
    folder.ok("init -reconfigure");
    assert_eq!(folder.ok("state list"), "");
    remembered("./given.tfstate");
    assert_eq!(folder.ok("state list"), BOTH);

    set_backend(&folder, "local", "path = \"edited.tfstate\"");
    folder.refuses("state list", "has changed");
}

#[test]
fn a_backend_may_refer_to_variables() {
    let folder = Folder::new(PAIR);
    set_backend(&folder, "local", "path = \"${var.v}.tfstate\"");
    folder.ok("init -var v=blue");
    folder.refuses("plan", "has changed");
    folder.ok("plan -var v=blue -out=saved");
    folder.ok("apply saved");
    assert_has(&folder.read("blue.tfstate"), "terraform_data");
    assert_eq!(folder.ok("state list -var v=blue"), BOTH);
}

#[test]
fn the_data_folder_and_the_state_file_can_be_named() {
    let mut folder = Folder::new(PAIR);
    folder.ok("apply -auto-approve -state=own.tfstate");
    assert_eq!(folder.ok("state list") + &folder.ok("state list -state own.tfstate"), BOTH);
    folder.set_env("TF_DATA_DIR", "data");
    folder.ok("workspace new other");
    assert!(folder.has("data/environment") && !folder.has(".terraform"));
}

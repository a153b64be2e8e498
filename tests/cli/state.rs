//! Reading and editing the state.

use crate::folder::{Folder, PAIR, assert_has};

#[test]
fn instances_are_listed_shown_moved_and_removed() {
    let folder = Folder::applied(PAIR);
    let id = folder.json("state pull")["resources"][1]["instances"][0]["attributes"]["id"].clone();
    assert_eq!(folder.ok(&format!("state list -id={id}")), "terraform_data.b\n");
    assert_has(&folder.ok("state show terraform_data.b"), &id.to_string());
    folder.refuses("state show terraform_data.c", "no instance");
    folder.refuses("state list module.absent", "module.absent");

    assert_eq!(folder.ok("state rm -dry-run terraform_data.a"), "Would remove terraform_data.a\n");
    folder.ok("state mv terraform_data.b module.m.terraform_data.b");
    assert_eq!(folder.ok("state list module.m"), "module.m.terraform_data.b\n");
    folder.refuses("state rm terraform_data.a terraform_data.absent", "terraform_data.absent");
    folder.ok("state rm module.m module.m.terraform_data.b");
    assert_eq!(folder.ok("state list"), "terraform_data.a\n");
}

#[test]
fn a_tainted_instance_is_replaced() {
    let folder = Folder::applied(PAIR);
    folder.ok("taint terraform_data.b");
    assert_has(&folder.ok("plan"), "1 to add, 0 to change, 1 to destroy");
    folder.ok("untaint terraform_data.b");
    folder.ok("plan -detailed-exitcode");
    folder.refuses("taint terraform_data.c", "terraform_data.c");
    folder.ok("taint -allow-missing terraform_data.c");
}

#[test]
fn an_object_is_imported() {
    let folder = Folder::new(PAIR);
    folder.ok("import terraform_data.a some-id");
    assert_eq!(folder.ok("state list -id=some-id"), "terraform_data.a\n");
    folder.refuses("import terraform_data.a other-id", "terraform_data.a");
    folder.refuses("import terraform_data.c some-id", "terraform_data.c");
}

#[test]
fn a_push_is_checked_against_the_stored_state() {
    let (ours, theirs) = (Folder::applied(PAIR), Folder::applied(PAIR));
    ours.write("theirs", &theirs.ok("state pull"));
    ours.refuses("state push theirs", "lineage");
    ours.refuses("state push main.tf", "Cannot read main.tf");
    ours.refuses("show main.tf", "Cannot read main.tf");
    ours.refuses("state push -force -", "is empty");
    assert_eq!(ours.answer("state push -force -", &ours.read("theirs")).status, Some(0));
    assert_eq!(ours.json("state pull")["resources"], theirs.json("state pull")["resources"]);
}

#[test]
fn the_state_can_be_read_while_the_configuration_is_broken() {
    let folder = Folder::new(PAIR);
    folder.write("backend.tf", "terraform {\n  backend \"local\" { path = \"own.tfstate\" }\n}\n");
    folder.ok("init");
    folder.ok("apply -auto-approve");
    folder.write("main.tf", "resource \"terraform_data\" {{{");
    folder.write("more.tf", "module \"cloud\" { source = \"./absent\" }");
    folder.write("terraform.tfvars", "= broken");
    assert_eq!(folder.ok("output -raw v"), "1");
    assert_has(&folder.ok("show"), "terraform_data.b");
    folder.write("backend.tf", "terraform {\n  backend \"local\" {");
    folder.refuses("state list", "backend.tf");
}

#[test]
fn outputs_that_cannot_be_given_are_errors() {
    let folder = Folder::applied("output \"list\" { value = [1] }");
    folder.refuses("output absent", "\"absent\" not found");
    folder.refuses("output -raw list", "Use -json");
    folder.refuses("output -raw", "NAME");
}

#[test]
fn workspaces_keep_states_apart() {
    let mut folder = Folder::applied(
        "output \"in\" { value = terraform.workspace }\nresource \"terraform_data\" \"a\" {}",
    );
    folder.refuses("workspace select staging", "doesn't exist");
    folder.refuses("workspace new ../up", "Invalid workspace name");
    folder.ok("workspace new staging");
    assert_eq!(folder.ok("workspace list"), "  default\n* staging\n");
    folder.ok("plan -out=saved");
    folder.refuses("workspace delete staging", "is selected");

    folder.ok("workspace select default");
    folder.ok("apply saved");
    assert_eq!(folder.ok("output -raw in"), "default");
    folder.refuses("workspace delete staging", "not empty");

    folder.set_env("TF_WORKSPACE", "staging");
    assert_eq!(folder.ok("workspace show") + &folder.ok("output -raw in"), "staging\nstaging");
    folder.refuses("workspace select default", "TF_WORKSPACE");
    folder.set_env("TF_WORKSPACE", "");
    folder.ok("workspace delete -force staging");
    folder.ok("workspace new -state=terraform.tfstate copy");
    assert_eq!(folder.ok("state list"), "terraform_data.a\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_pull_to_a_full_disk_fails() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let ran: crate::folder::Ran =
        Folder::applied(PAIR).command("state pull").stdout(full).output().unwrap().into();
    assert_eq!(ran.status, Some(1));
    assert_has(&ran.err, "Cannot write to standard output");
}

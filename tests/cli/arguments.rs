//! The command line and the environment.

use crate::folder::{Folder, PAIR, assert_has};

const ECHO: &str = "variable \"v\" {}\noutput \"v\" { value = var.v }\n";

#[track_caller]
fn value_with(folder: &Folder, flags: &str) -> String {
    folder.ok(&format!("apply -auto-approve {flags}"));
    folder.ok("output -raw v")
}

#[test]
fn flags_take_one_dash_or_two_and_a_value_either_way() {
    let folder = Folder::new(ECHO);
    for (index, flag) in ["-var v=", "-var=v=", "--var v=", "--var=v="].iter().enumerate() {
        assert_eq!(value_with(&folder, &format!("{flag}-a=b{index}")), format!("-a=b{index}"));
    }
}

#[test]
fn the_last_of_a_repeated_flag_wins() {
    let folder = Folder::new(PAIR);
    assert_eq!(folder.run("plan -detailed-exitcode -parallelism=1 -parallelism 2").status, Some(2));
    folder.ok("plan -detailed-exitcode -detailed-exitcode=false -lock=false -lock -refresh=0");
    folder.refuses("apply -auto-approve=false", "Cannot ask for approval");
}

#[test]
fn variables_follow_opentofus_precedence() {
    let mut folder = Folder::new(ECHO);
    folder.refuses("plan", "\"v\"");
    folder.set_env("TF_VAR_v", "environment");
    assert_eq!(value_with(&folder, ""), "environment");
    folder.write("terraform.tfvars", "v = \"default\"");
    assert_eq!(value_with(&folder, ""), "default");
    folder.write("a.auto.tfvars.json", r#"{"v": "auto"}"#);
    assert_eq!(value_with(&folder, ""), "auto");
    folder.write("named", "v = \"file\"");
    assert_eq!(value_with(&folder, "-var v=flag -var-file named"), "file");
    assert_eq!(value_with(&folder, "-var-file=named -var v=flag"), "flag");
}

#[test]
fn the_environment_adds_arguments_that_typed_ones_override() {
    let mut folder = Folder::new(ECHO);
    folder.set_env("TF_CLI_ARGS", "-no-color");
    folder.set_env("TF_CLI_ARGS_apply", "-var 'v=two words'");
    assert_eq!(value_with(&folder, ""), "two words");
    assert_eq!(value_with(&folder, "-var v=typed"), "typed");
    folder.set_env("TF_CLI_ARGS_state_list", "'");
    folder.refuses("state list", "TF_CLI_ARGS_state_list");
}

#[test]
fn relative_paths_start_in_the_folder_of_chdir() {
    let folder = Folder::new("not a configuration");
    folder.write("inner/main.tf", &format!("{ECHO}output \"cwd\" {{ value = path.cwd }}"));
    folder.write("inner/given.tfvars", "v = \"inner\"");
    folder.ok("-chdir=inner plan -var-file=given.tfvars -out=saved");
    folder.ok("-chdir inner apply saved");
    assert!(folder.has("inner/saved") && folder.has("inner/terraform.tfstate"));
    assert_eq!(
        folder.path("").canonicalize().unwrap().to_str(),
        Some(&*folder.ok("-chdir=inner output -raw cwd"))
    );
    folder.refuses("-chdir=nowhere plan", "nowhere");
    folder.refuses("-chdir=main.tf plan", "main.tf");
    folder.refuses("plan -chdir=inner", "before the command");
}

#[test]
fn usage_errors_exit_with_one_and_name_the_cause() {
    let folder = Folder::new(PAIR);
    for (arguments, cause) in [
        ("", "Name a command"),
        ("plna", "'plan'"),
        ("fmt", "\"fmt\" is not supported"),
        (
            "plan -detailed-exitcode -generate-config-out=x.tf",
            "does not support -generate-config-out",
        ),
        ("plan -lok=false", "'-lock'"),
        ("plan -lock=maybe", "true or false"),
        ("plan -lock-timeout=5", "a duration has a unit"),
        ("plan -parallelism=0", "-parallelism"),
        ("plan -limit=aws", "aws=4"),
        ("plan -target='a b'", "not a valid address"),
        ("plan -target=a.b -exclude=a.c", "cannot be used with"),
        ("plan -refresh-only -refresh=false", "needs the refresh"),
        ("plan -var-file=absent.tfvars", "absent.tfvars"),
        ("plan -out", "a value is required"),
        ("destroy saved", "`opgraph apply`"),
    ] {
        folder.refuses(arguments, cause);
    }
    assert!(!folder.refuses("plan -var hunter2", "NAME=VALUE").contains("hunter2"));
}

#[test]
fn help_and_completions_are_printed() {
    let folder = Folder::new("");
    assert_has(&folder.ok("-help"), "Examples:");
    assert_has(&folder.ok("apply --help"), " -lock-timeout=<DURATION>");
    assert_has(&folder.ok("help state mv"), " -dry-run");
    assert_has(&folder.ok("completions bash"), "auto-approve");
    assert_eq!(folder.ok("-version"), folder.ok("version"));
}

#[test]
fn logs_go_to_standard_error_only_when_asked_for() {
    let mut folder = Folder::new(PAIR);
    assert_eq!(folder.run("plan").err, "");
    folder.set_env("TF_LOG", "debug");
    assert_has(&folder.run("plan").err, "provider_call");
    folder.set_env("OPGRAPH_LOG", "off");
    assert_eq!(folder.run("plan").err, "");
}

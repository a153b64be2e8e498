//! What the command says to wrong settings and arguments.

use crate::servers::{FAKE_AWS, SECRET, free_port};
use crate::site::{CHAIN, KEY, Site};
use std::process::Command;

#[test]
fn wrong_settings_are_named_and_never_quoted() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().to_str().unwrap();
    let closed = format!("127.0.0.1:{}", free_port());
    let http = format!(r#"{{"http": {{"address": "http://{closed}"}}}}"#);
    let http_refusal = if cfg!(feature = "http") { "only one workspace" } else { "cannot be used" };
    for (line, storage, key, expected) in [
        ("list", SECRET, KEY, "OPGRAPH_FLEET_STORAGE must be"),
        ("list", r#"{"consul": {}}"#, KEY, "consul"),
        ("list", &http, KEY, http_refusal),
        ("list", folder, SECRET, "64 hexadecimal digits"),
        ("list", folder, "00ff", "64 hexadecimal digits"),
        ("list", folder, KEY, "Cannot reach Temporal at 127.0.0.1"),
        ("show a/b", folder, KEY, "not a valid name"),
        ("--fleet a'b list", folder, KEY, "not a valid name"),
        ("resolve web a.b", folder, KEY, "--absent"),
        ("worker --stacks 0", folder, KEY, "--stacks"),
    ] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_opgraph-temporal"));
        command.args(line.split(' ')).env_clear().envs(FAKE_AWS).env("HOME", folder);
        command.env("TEMPORAL_ADDRESS", &closed).env("OPGRAPH_FLEET_STORAGE", storage);
        let output = command.env("OPGRAPH_FLEET_KEY", key).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(matches!(output.status.code(), Some(1 | 2)), "{line}: {said}");
        assert!(said.contains(expected) && !said.contains(SECRET), "{line}: {said}");
    }
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn a_wrong_submission_is_refused_before_anything_starts() {
    let site = Site::start();
    site.write_stack("chain", CHAIN);
    site.write_stack("dangling", CHAIN);
    std::os::unix::fs::symlink("nowhere", site.dir.path().join("dangling/link")).unwrap();
    for (arguments, expected) in [
        ("missing", "Cannot copy \"missing\""),
        ("dangling", "Cannot copy \"dangling/link\""),
        ("chain --dir ../chain", "within the source"),
        ("chain --dir nowhere", "has no folder \"nowhere\""),
        ("chain --var novalue", "Each --var must be NAME=VALUE"),
        ("chain --var-file missing.tfvars", "Cannot read \"missing.tfvars\""),
        ("chain --heartbeat-timeout 1s", "at least 3 s"),
        ("chain --drift-every 0s", "at least 1 s"),
        ("chain --drift-every 1000years", "too long"),
        ("chain --drift-every 1h --destroy", "cannot be checked for drift"),
        ("chain --after web", "circle: web after web"),
    ] {
        site.fails(&format!("submit web {arguments}"), expected);
    }
    assert_eq!(site.succeeds("list"), "The fleet has no stacks.\n");
    site.submit("web", "chain", "");
    site.fails("wait web --timeout 1s", "The time is up. web: queued");
    site.postgres.halt();
    site.fails("submit app chain", "The fleet's storage cannot be used");
}

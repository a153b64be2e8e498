//! What the stacks of one worker have in common, and what they are kept from.

use crate::servers::run;
use crate::site::{CHAIN, Site};
use opgraph_temporal::Phase;
use std::fs;
use std::process::Command;
use std::time::Duration;

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn one_limit_bounds_the_calls_of_all_stacks() {
    let site = Site::start();
    let _worker = site.worker("one", "--calls 2");
    site.write_stack("chain", CHAIN);
    let stacks = ["x", "y", "z"];
    for stack in stacks {
        site.cloud.close_gate(&format!("{stack}.a"));
        site.submit(stack, "chain", "");
        site.reaches(stack, Phase::AwaitingApproval);
    }
    for stack in stacks {
        site.approve(stack);
    }
    crate::servers::eventually("two creates run", || site.cloud.live().len() >= 2);
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!(site.cloud.live().len(), 2);
    for stack in stacks {
        site.cloud.open_gate(&format!("{stack}.a"));
    }
    for stack in stacks {
        site.reaches(stack, Phase::Applied);
    }
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn a_stack_gets_a_provider_that_was_started_after_another() {
    let site = Site::start();
    let _worker = site.worker("one", "--stacks 1");
    site.write_stack("chain", CHAIN);
    site.submit("x", "chain", "");
    site.reaches("x", Phase::AwaitingApproval);
    site.submit("y", "chain", "");
    site.reaches("y", Phase::AwaitingApproval);
    crate::servers::eventually("a third one waits", || site.cloud.processes().len() >= 3);
    let started = site.cloud.processes();

    site.approve("x");
    site.reaches("x", Phase::Applied);
    assert_eq!(site.cloud.makers().intersection(&started).count(), 1);
}

#[test]
#[ignore = "needs temporal, PostgreSQL and python3"]
fn a_package_is_unpacked_once_for_all_stacks() {
    let site = Site::start();
    let platform = opgraph::install::platform();
    let packages = site.dir.path().join("mirror/registry.opentofu.org/hashicorp/record");
    let zip = packages.join(format!("terraform-provider-record_1.0.0_{platform}.zip"));
    let mut command = Command::new("python3");
    command.current_dir(packages.join("1.0.0").join(&platform));
    run(command.args(["-m", "zipfile", "-c"]).arg(&zip).arg("terraform-provider-record"));
    fs::remove_dir_all(packages.join("1.0.0")).unwrap();

    let _worker = site.worker("one", "");
    site.write_stack("stacks/x", CHAIN);
    site.write_stack("stacks/y", CHAIN);
    let keep_lock_file = r#"
        resource "terraform_data" "copy" {
          provisioner "local-exec" { command = "cp .terraform.lock.hcl $HOME/stacks/y/; env >$HOME/env" }
        }"#;
    site.write("stacks/x/copy.tf", keep_lock_file);
    site.submit("x", "stacks", "--dir x --auto-approve");
    site.reaches("x", Phase::Applied);
    let env = fs::read_to_string(site.dir.path().join("env")).unwrap();
    assert!(
        env.contains("PG_CONN_STR") && !env.contains("OPGRAPH_FLEET") && !env.contains("TEMPORAL_")
    );

    // The second stack gets a folder of its own, and only the cache has the package now.
    fs::remove_file(zip).unwrap();
    site.submit("y", "stacks", "--dir y --auto-approve");
    site.reaches("y", Phase::Applied);
    assert_eq!(site.cloud.live().len(), 6);
    let left = run(Command::new("find").arg(site.dir.path().join("one")).args(["-name", "*.tf"]));
    assert_eq!(left, "");
}

//! The example worker. It is compiled into this program, since `cargo test --test` builds no examples.

#[path = "../../examples/fleet_worker.rs"]
mod example;

use crate::cloud::{STACK_SIZE, address_of};
use crate::faults::check_nothing_is_lost;
use crate::site::Site;
use std::process::ExitCode;

const STACKS: usize = 6;
const THIS_TEST: &str =
    "--ignored --nocapture --exact worker::a_worker_carries_on_from_a_dead_ones_journal";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_worker_carries_on_from_a_dead_ones_journal() {
    // A variable of the worker's own could be set in the tester's shell.
    if std::env::var_os("RUN_AS_FLEET_WORKER").is_some() {
        return assert_eq!(example::main(), ExitCode::SUCCESS);
    }
    let site = Site::on_postgres();
    let stacks: Vec<_> = (0..STACKS).map(|_| site.initialized_folder()).collect();
    let workplace = stacks[0]
        .with_env("RUN_AS_FLEET_WORKER", "1")
        .with_env("FLEET_STACKS", site.folders().to_str().unwrap())
        .with_env("PG_CONN_STR", site.backend().1["conn_str"].as_str().unwrap());
    let start = || workplace.start(&std::env::current_exe().unwrap(), THIS_TEST);

    site.cloud.close_gate("middle");
    let mut first = start();
    first.until("every stack is half made", |_| {
        site.cloud.live().len() == STACKS * (STACK_SIZE - 1)
    });
    let mut second = start();
    second.until("it finds them locked", |second| {
        second.output().matches("waiting for").count() == STACKS
    });
    first.kill();
    site.cloud.open_gate("middle");

    // It keeps the four objects that each journal recorded, and names the four creates that were cut off.
    let output = second.succeeds();
    assert_eq!(output.matches("up to date after 5 changes").count(), STACKS, "{output}");
    assert_eq!(
        output.matches("outcome unknown: create folder_object.middle").count(),
        STACKS * 4,
        "{output}"
    );
    assert_eq!(
        site.cloud.live().iter().filter(|id| address_of(id).contains("base")).count(),
        STACKS * 4
    );
    for stack in &stacks {
        let name = stack.dir.file_name().unwrap().to_str().unwrap();
        let stack = stack.in_workspace(name);
        assert_eq!(check_nothing_is_lost(&site, &stack, name).0.len(), 4);
        stack.opgraph("plan -detailed-exitcode").succeeds();
    }
}

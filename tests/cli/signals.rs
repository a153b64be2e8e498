//! Signals, locks and readers that go away.

use crate::folder::{Folder, PAIR, Ran, assert_has, until};
use rustix::process::{Pid, Signal, kill_process};
use std::fs::File;
use std::process::{Child, Stdio};

/// The first create lasts for as long as the file `hold` exists.
const HELD: &str = r#"
resource "terraform_data" "slow" {
  provisioner "local-exec" { command = "touch started; while [ -e hold ]; do sleep 0.01; done" }
}
resource "terraform_data" "next" { input = terraform_data.slow.id }
"#;

/// Starts a command whose standard error goes to a file.
fn start(folder: &Folder, arguments: &str, log: &str) -> Child {
    folder.command(arguments).stderr(File::create(folder.path(log)).unwrap()).spawn().unwrap()
}

fn start_held() -> (Folder, Child) {
    let folder = Folder::new(HELD);
    folder.write("hold", "");
    let child = start(&folder, "apply -auto-approve", "log");
    until(|| folder.has("started"));
    (folder, child)
}

fn release(folder: &Folder) {
    std::fs::remove_file(folder.path("hold")).unwrap();
}

fn send(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

fn status(mut child: Child) -> Option<i32> {
    until(|| child.try_wait().unwrap().is_some());
    child.wait().unwrap().code()
}

#[test]
fn the_first_signal_lets_running_calls_end_and_starts_no_more() {
    for signal in [Signal::INT, Signal::TERM] {
        let (folder, child) = start_held();
        send(&child, signal);
        until(|| folder.read("log").contains("Stopping"));
        release(&folder);
        assert_eq!(status(child), Some(1));
        assert_has(&folder.read("log"), "the run was stopped:\n  create terraform_data.next\n");
        assert_has(&folder.ok("plan"), "1 to add, 0 to change, 0 to destroy");
    }
}

#[test]
fn the_second_signal_cuts_calls_short() {
    let (folder, child) = start_held();
    send(&child, Signal::INT);
    until(|| folder.read("log").contains("Stopping"));
    send(&child, Signal::INT);
    assert_eq!(status(child), Some(1));
    assert_has(&(folder.ok("state list") + &folder.ok("state pending")), "terraform_data.slow");
}

#[test]
fn a_held_lock_is_refused_or_waited_for_until_a_signal() {
    let (folder, holder) = start_held();
    folder.refuses("plan", "lock");
    folder.refuses("plan -lock-timeout=100ms", "lock");
    let [impatient, patient] = ["impatient", "patient"].map(|log| {
        let child = start(&folder, "plan -detailed-exitcode -lock-timeout=1h", log);
        until(|| folder.read(log).contains("Waiting for"));
        child
    });
    send(&impatient, Signal::TERM);
    assert_eq!(status(impatient), Some(1));
    release(&folder);
    assert_eq!((status(holder), status(patient)), (Some(0), Some(0)));
}

#[test]
fn a_signal_at_the_question_changes_nothing_and_unlocks() {
    let folder = Folder::new(PAIR);
    let said = File::create(folder.path("said")).unwrap();
    let mut child = folder.command("apply").stdin(Stdio::piped()).stdout(said).spawn().unwrap();
    let _input = child.stdin.take();
    until(|| folder.read("said").contains("Enter a value"));
    send(&child, Signal::INT);
    assert_eq!(status(child), Some(1));
    assert!(!folder.has(".terraform.tfstate.lock.info"));
    assert_has(&folder.ok("plan"), "2 to add");
}

#[test]
fn closed_output_does_not_end_an_apply() {
    let folder = Folder::new(PAIR);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut apply = folder.command("apply -auto-approve");
    assert_eq!(
        apply.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().code(),
        Some(0)
    );
    folder.ok("plan -detailed-exitcode");
}

#[test]
fn stalled_output_holds_up_neither_the_apply_nor_the_lock() {
    let folder = Folder::new("resource \"terraform_data\" \"a\" { count = 1000 }");
    let child = folder.command("apply -auto-approve").spawn().unwrap();
    until(|| folder.run("state list").out.lines().count() == 1000);
    folder.ok("plan -detailed-exitcode -lock-timeout=2m");
    let ran: Ran = child.wait_with_output().unwrap().into();
    assert!(ran.out.len() > 128 << 10, "the output fits in a pipe");
    assert_has(&ran.out, "1000 added");
}

#[test]
fn a_killed_run_leaves_its_object_in_the_state_or_pending() {
    let (folder, mut child) = start_held();
    child.kill().unwrap();
    child.wait().unwrap();
    release(&folder);
    match folder.ok("state pending").as_str() {
        "" => assert_eq!(folder.ok("state list"), "terraform_data.slow\n"),
        pending => {
            assert_eq!(pending, "create terraform_data.slow\n");
            assert_has(&folder.run("plan").err, "terraform_data.slow");
            folder.ok("state pending -clear terraform_data.slow");
        }
    }
    assert_eq!(folder.ok("state pending"), "");
    folder.refuses("state pending -clear terraform_data.slow", "Nothing is pending");
}

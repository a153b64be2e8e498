//! The programs that a run starts: their terminal, their signals and their end.

use crate::folder::{Folder, assert_has, until};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

fn provisioned(arguments: &str) -> Folder {
    Folder::new(&format!(
        "resource \"terraform_data\" \"a\" {{\n provisioner \"local-exec\" {{\n{arguments}\n}}\n}}"
    ))
}

/// A command whose grandchild writes its id to the file `id`, and lasts while `hold` exists.
fn held() -> Folder {
    let folder = provisioned("command = \"sh script; touch ended\"");
    folder.write("script", "echo $$ >new; mv new id; while [ -e hold ]; do sleep 0.05; done");
    folder.write("hold", "");
    folder
}

/// An apply in a session of its own, which has no terminal.
fn apply(folder: &Folder) -> Command {
    let mut command = folder.command("apply -auto-approve");
    command.stderr(File::create(folder.path("log")).unwrap());
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    command
}

/// An apply whose output is a terminal, and the keyboard of that. What it shows goes to the file `screen`.
fn apply_on_terminal(folder: &Folder) -> (Child, File) {
    let keyboard = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
    grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
    let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
    let name = ptsname(&keyboard, Vec::new()).unwrap();
    let terminal = rustix::fs::open(name, flags, rustix::fs::Mode::empty()).unwrap();
    let mut command = apply(folder);
    command.env("TERM", "xterm").stdout(terminal.try_clone().unwrap());
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(move || Ok(rustix::process::ioctl_tiocsctty(&terminal)?)) };
    let mut shown = keyboard.try_clone().unwrap();
    let mut screen = File::create(folder.path("screen")).unwrap();
    std::thread::spawn(move || std::io::copy(&mut shown, &mut screen));
    (command.spawn().unwrap(), keyboard)
}

fn status(mut child: Child) -> Option<i32> {
    until(|| child.try_wait().unwrap().is_some());
    child.wait().unwrap().code()
}

fn await_end_of_script(folder: &Folder) {
    let stat = format!("/proc/{}/stat", folder.read("id").trim());
    until(|| std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z ")));
    assert!(!folder.has("ended"));
}

#[test]
fn a_command_can_ask_on_the_terminal() {
    let folder = provisioned("command = \"printf Code: >/dev/tty; head -n 1 /dev/tty >answer\"");
    let (child, mut keyboard) = apply_on_terminal(&folder);
    until(|| folder.has("answer"));
    keyboard.write_all(b"123456\n").unwrap();
    assert_eq!(status(child), Some(0));
    assert_eq!(folder.read("answer"), "123456\n");
}

#[test]
fn ctrl_c_lets_a_command_end() {
    let folder = held();
    let (child, mut keyboard) = apply_on_terminal(&folder);
    until(|| folder.has("id"));
    keyboard.write_all(b"\x03").unwrap();
    until(|| folder.read("log").contains("Stopping"));
    std::fs::remove_file(folder.path("hold")).unwrap();
    assert_eq!(status(child), Some(1));
    assert!(folder.has("ended"));
    folder.ok("plan -detailed-exitcode");
}

#[test]
fn a_second_ctrl_c_ends_a_command_and_its_children() {
    let folder = held();
    let (child, mut keyboard) = apply_on_terminal(&folder);
    until(|| folder.has("id"));
    keyboard.write_all(b"\x03").unwrap();
    until(|| folder.read("log").contains("Stopping"));
    keyboard.write_all(b"\x03").unwrap();
    assert_eq!(status(child), Some(1));
    await_end_of_script(&folder);
}

#[test]
fn a_command_and_its_children_die_with_their_run() {
    for kill in [kill_process, kill_process_group] {
        let folder = held();
        let child = apply(&folder).spawn().unwrap();
        until(|| folder.has("id"));
        kill(Pid::from_child(&child), Signal::KILL).unwrap();
        assert_eq!(status(child), None);
        await_end_of_script(&folder);
    }
}

#[test]
fn a_daemon_that_a_command_leaves_outlives_the_run() {
    let folder =
        provisioned("command = \"(while [ -e hold ]; do sleep 0.05; done; touch late) &\"");
    folder.write("hold", "");
    assert_eq!(status(apply(&folder).spawn().unwrap()), Some(0));
    std::fs::remove_file(folder.path("hold")).unwrap();
    until(|| folder.has("late"));
}

#[test]
fn the_interpreter_is_found_on_the_engines_path() {
    let block = |interpreter: &str| {
        provisioned(&format!(
            "interpreter = [\"{interpreter}\", \"-c\"]\nenvironment = {{ PATH = \"/nowhere\" }}\n\
             command = \"echo 1; echo $PATH >&2; echo 3\""
        ))
    };
    let said = block("sh").ok("apply -auto-approve").replace("terraform_data.a (local-exec): ", "");
    assert_has(&said, "\n1\n/nowhere\n3\n");
    block("no-such-shell").refuses("apply -auto-approve", "its interpreter is not on the PATH");
}

#[test]
fn a_low_limit_on_open_files_is_raised() {
    let folder = provisioned("command = \"ulimit -Sn >limit\"");
    let script = format!("ulimit -Sn 64; exec '{}' apply -auto-approve", crate::folder::PROGRAM);
    assert!(folder.program("sh").args(["-c", &script]).output().unwrap().status.success());
    assert!(folder.read("limit").trim().parse::<u64>().unwrap() >= 1024);
}

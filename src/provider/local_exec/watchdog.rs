//! Ends a command when the engine dies.
//!
//! A killed engine runs no code, and the parent-death signal would reach only the command's shell. So a
//! second shell waits on a pipe from the engine, and ends the command if the pipe closes unannounced.

use crate::provider::child::Group;
use std::process::Stdio;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

/// The command joins this shell's group.
const END_GROUP: &str = "read -r _ || kill -s KILL 0";

/// The command is in the engine's group, so this shell is told its id and looks for its descendants.
const END_FAMILY: &str = r#"
end() { kill -s STOP "$1"; for child in $(pgrep -P "$1"); do end "$child"; done; kill -s KILL "$1"; }
read -r id && { read -r _ || end "$id"; }"#;

/// Dropping it ends the command.
pub(super) struct Watchdog {
    shell: Child,
    group: Group,
}

impl Watchdog {
    /// `None` on a system that has no shell.
    pub fn start(group: Group) -> Option<Self> {
        let script = match group {
            Group::Separate => END_GROUP,
            Group::Shared => END_FAMILY,
        };
        let shell = Command::new("/bin/sh")
            .args(["-c", script])
            .env_clear()
            .env("PATH", super::DEFAULT_PATH)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        Some(Self { shell: shell.ok()?, group })
    }

    /// The leader of the group that the command is to join, if it is to have a separate one.
    pub fn leader(&self) -> Option<u32> {
        match self.group {
            Group::Separate => self.shell.id(),
            Group::Shared => None,
        }
    }

    pub async fn watch(&mut self, command: u32) {
        if self.group == Group::Shared {
            self.tell(&format!("{command}\n")).await;
        }
    }

    /// The command is over. What it left running, such as a daemon, is meant to stay.
    pub async fn release(mut self) {
        self.tell("\n").await;
        _ = self.shell.wait().await;
    }

    async fn tell(&mut self, line: &str) {
        if let Some(pipe) = &mut self.shell.stdin {
            // A command that signals its own group ends the shell too.
            _ = pipe.write_all(line.as_bytes()).await;
        }
    }
}

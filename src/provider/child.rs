//! How the programs that a run starts relate to its terminal, and how they are ended.

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::os::unix::process::CommandExt;
use std::process::Command;

/// The process group that a child runs in. Either way, Ctrl-C is for the engine, which lets running
/// calls end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Group {
    /// One apart from the engine's, which no signal to the engine's group reaches.
    Separate,
    /// The engine's own. Only that group may read the terminal, as ssh, sudo and MFA helpers do.
    Shared,
}

impl Group {
    /// Shared if this process has a terminal.
    pub fn for_this_process() -> Self {
        if std::fs::File::open("/dev/tty").is_ok() { Self::Shared } else { Self::Separate }
    }

    /// Makes the command start in such a group.
    pub fn assign(self, command: &mut Command) {
        match self {
            Self::Separate => command.process_group(0),
            // SAFETY: the closure makes only calls that are safe between a fork and an exec.
            Self::Shared => unsafe {
                command.pre_exec(|| {
                    libc::signal(libc::SIGINT, libc::SIG_IGN);
                    libc::signal(libc::SIGHUP, libc::SIG_IGN);
                    Ok(())
                })
            },
        };
    }

    /// Ends a child and all that it started. It must not have been reaped, or its id could be another's.
    pub fn kill(self, child: u32) {
        let Some(child) = Pid::from_raw(child.cast_signed()) else { return };
        if self == Self::Separate {
            _ = kill_process_group(child, Signal::KILL);
            // It may have left its group.
            _ = kill_process(child, Signal::KILL);
            return;
        }
        let mut family = Vec::new();
        let mut generation = vec![child];
        while !generation.is_empty() {
            // A stopped process starts no others, and reaps none.
            for process in &generation {
                _ = kill_process(*process, Signal::STOP);
            }
            let children = children_of(&generation);
            family.append(&mut generation);
            generation = children;
        }
        for process in family.into_iter().rev() {
            _ = kill_process(process, Signal::KILL);
        }
    }
}

/// Finds none on a system without `/proc`.
fn children_of(parents: &[Pid]) -> Vec<Pid> {
    let pid = |text: &str| Pid::from_raw(text.parse().ok()?);
    let child = |entry: std::fs::DirEntry| {
        let process = pid(entry.file_name().to_str()?)?;
        let status = std::fs::read(entry.path().join("stat")).ok()?;
        let status = String::from_utf8_lossy(&status);
        // The fields are the id, the name in parentheses, the state and the parent.
        let (_, after_name) = status.rsplit_once(") ")?;
        let parent = pid(after_name.split(' ').nth(1)?)?;
        parents.contains(&parent).then_some(process)
    };
    let Ok(entries) = std::fs::read_dir("/proc") else { return Vec::new() };
    entries.flatten().filter_map(child).collect()
}

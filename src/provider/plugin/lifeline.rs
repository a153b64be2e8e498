//! Ending a plugin when this process dies, however it dies.
//!
//! The parent-death signal has to be set between a fork and an exec, and a fork copies the page tables of
//! all the host's memory. A pipe does the same from outside: Linux signals the owner of one end when the
//! other closes, and the owner can be any process, and the signal `SIGKILL`.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};

/// The `libc` crate lacks it. It has this value on every architecture that plugins are built for.
const F_SETSIG: libc::c_int = 10;

/// Dropping it kills the process too. The kernel knows the process by more than its id, so a later one
/// with that id is safe.
pub(super) struct Lifeline(
    #[expect(dead_code, reason = "it is only held")] (PipeReader, PipeWriter),
);

impl Lifeline {
    pub fn to(process: u32) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        // Either end may be the first to close.
        for end in [reader.as_raw_fd(), writer.as_raw_fd()] {
            set(end, libc::F_SETOWN, process.cast_signed())?;
            set(end, F_SETSIG, libc::SIGKILL)?;
            set(end, libc::F_SETFL, libc::O_ASYNC)?;
        }
        Ok(Self((reader, writer)))
    }
}

fn set(end: RawFd, command: libc::c_int, value: libc::c_int) -> io::Result<()> {
    // SAFETY: the descriptor is open, and each of these commands takes a plain integer.
    let status = unsafe { libc::fcntl(end, command, value) };
    if status == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

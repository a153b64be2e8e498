//! Telling that another program is asking a question on the terminal.

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::termios::{LocalModes, tcgetattr, tcgetpgrp};
use std::os::fd::OwnedFd;

/// The terminal of this process.
pub struct Terminal(OwnedFd);

impl Terminal {
    pub fn open() -> Option<Self> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        rustix::fs::open("/dev/tty", flags, Mode::empty()).ok().map(Self)
    }

    /// Whether a child, such as ssh or an MFA helper, seems to wait for an answer.
    pub fn is_asking(&self) -> bool {
        // In the background the modes are the shell's, and a read would stop the process.
        if tcgetpgrp(&self.0) != Ok(rustix::process::getpgrp()) {
            return false;
        }
        let is_silent =
            tcgetattr(&self.0).is_ok_and(|modes| !modes.local_modes.contains(LocalModes::ECHO));
        // Linux lets one process read a terminal at a time, and turns the others away, even for no bytes.
        is_silent || rustix::io::read(&self.0, &mut [0; 0]) == Err(Errno::AGAIN)
    }
}

//! Questions, and their answers from standard input.

use super::{Stream, Ui};
use opgraph::diag::printable;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

/// The terminal's settings from before echo was turned off, for as long as it is off.
static ECHOING: Mutex<Option<Termios>> = Mutex::new(None);

/// Whether the terminal shows what is typed.
#[derive(Clone, Copy, PartialEq)]
pub enum Echo {
    On,
    Off,
}

/// The line that is typed in answer, or `None` at the end of input.
///
/// # Cancel safety
/// The line is still read, and lost.
pub async fn ask(ui: &Ui, question: &str, echo: Echo) -> Option<String> {
    if echo == Echo::Off {
        stop_echo();
    }
    ui.console.write(Stream::Out, format!("\n{}\n\n  Enter a value: ", printable(question)));
    let (sender, answer) = tokio::sync::oneshot::channel();
    let read = move || drop(sender.send(io::stdin().lines().next().and_then(Result::ok)));
    // A thread that cannot start drops the sender, which reads as the end of input.
    let _ = std::thread::Builder::new().spawn(read);
    let answer = answer.await.ok().flatten();
    restore_echo();
    ui.say("");
    answer
}

/// Leaves the terminal fit for the shell, if the process is ending in the middle of a silent question.
pub fn abandon() {
    if restore_echo() && io::stderr().is_terminal() {
        let _ = io::stderr().write_all(b"\n");
    }
}

/// Turns echo back on, and says whether a question had turned it off.
fn restore_echo() -> bool {
    let mut saved = ECHOING.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(settings) = saved.take() else { return false };
    _ = tcsetattr(io::stdin(), OptionalActions::Now, &settings);
    true
}

/// Does nothing unless standard input is a terminal.
fn stop_echo() {
    let mut saved = ECHOING.lock().unwrap_or_else(PoisonError::into_inner);
    let Ok(mut settings) = tcgetattr(io::stdin()) else { return };
    *saved = Some(settings.clone());
    settings.local_modes.remove(LocalModes::ECHO);
    settings.local_modes.insert(LocalModes::ECHONL);
    _ = tcsetattr(io::stdin(), OptionalActions::Now, &settings);
}

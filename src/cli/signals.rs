//! What SIGINT, SIGTERM and SIGHUP do.
//!
//! While a [`Shield`] is held, the first asks the run to stop and the second to abort. At any other time
//! there is nothing to save or unlock, so the process just ends.

use crate::ui::{Ui, prompt};
use opgraph::Stop;
use std::io;
use std::mem::MaybeUninit;
use std::sync::Arc;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

#[derive(Clone, Copy, Default)]
struct Status {
    shields: usize,
    is_interrupted: bool,
}

/// What a signal asks of a run that is already stopping.
#[derive(PartialEq)]
enum Urgency {
    OnlyStop,
    MayAbort,
}

/// The process's answer to signals.
#[derive(Clone, Default)]
pub struct Signals {
    stop: Stop,
    status: watch::Sender<Status>,
}

/// Keeps signals from ending the process.
pub struct Shield(watch::Sender<Status>);

impl Signals {
    /// Handles signals from now on, in a task of the current runtime.
    pub fn listen(&self, ui: Arc<Ui>) -> io::Result<()> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = if is_under_nohup() { None } else { Some(signal(SignalKind::hangup())?) };
        let signals = self.clone();
        tokio::spawn(async move {
            loop {
                // A closing terminal often sends two hang-ups, which is nobody's wish to abort.
                let urgency = tokio::select! {
                    Some(()) = interrupt.recv() => Urgency::MayAbort,
                    Some(()) = terminate.recv() => Urgency::MayAbort,
                    Some(()) = async { hangup.as_mut()?.recv().await } => Urgency::OnlyStop,
                    else => return,
                };
                signals.handle(&ui, urgency);
            }
        });
        Ok(())
    }

    fn handle(&self, ui: &Ui, urgency: Urgency) {
        // Under the status's lock, so that no shield can go up between the check and the exit.
        self.status.send_modify(|status| {
            if status.shields == 0 {
                prompt::abandon();
                std::process::exit(1);
            } else if !status.is_interrupted {
                ui.note("\nStopping once the calls under way have ended. Interrupt again to cut them short.");
                self.stop.request();
            } else if urgency == Urgency::MayAbort {
                ui.note("\nAsking providers to cut their calls short.");
                self.stop.abort();
            }
            status.is_interrupted = true;
        });
    }

    pub fn shield(&self) -> Shield {
        self.status.send_modify(|status| status.shields += 1);
        Shield(self.status.clone())
    }

    /// The handle that signals work.
    pub fn stop(&self) -> Stop {
        self.stop.clone()
    }

    pub fn is_interrupted(&self) -> bool {
        self.status.borrow().is_interrupted
    }

    /// Waits for the first signal.
    pub async fn interrupted(&self) {
        let _ = self.status.subscribe().wait_for(|status| status.is_interrupted).await;
    }

    /// The future's result, or `None` if a signal comes first; the future is then dropped.
    pub async fn unless_interrupted<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.interrupted() => None,
            result = future => Some(result),
        }
    }
}

impl Drop for Shield {
    fn drop(&mut self) {
        self.0.send_modify(|status| status.shields -= 1);
    }
}

fn is_under_nohup() -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::uninit();
    // SAFETY: with no new action the call only writes the old one, which it has done if it succeeds.
    unsafe {
        libc::sigaction(libc::SIGHUP, std::ptr::null(), action.as_mut_ptr()) == 0
            && action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

//! Why an activity could not do its job, and how much of that Temporal may be told.

use crate::storage::StorageError;
use opgraph::ErrorKind;
use opgraph::diag::{Code, Diagnostic, Diagnostics, Severity, Subject};
use std::fmt;

/// Trying again cannot help.
const ONCE: u32 = 1;
/// It is more likely a mistake than an outage, but one cannot tell.
const A_FEW_TIMES: u32 = 3;
/// About an hour, with the workflow's pauses.
const THROUGH_AN_OUTAGE: u32 = 64;

pub(super) enum Halt {
    /// The attempt was cancelled or superseded, or the worker is shutting down.
    Stopped,
    Problem {
        /// For the history and the log. It has only our own words, addresses and places.
        summary: String,
        /// For the storage. It may quote the configuration, a provider or a server.
        text: String,
        tries: u32,
    },
}

impl Halt {
    pub fn fault(summary: &str, text: impl fmt::Display) -> Self {
        Self::Problem { summary: summary.into(), text: text.to_string(), tries: ONCE }
    }

    pub fn outage(summary: &str, text: impl fmt::Display) -> Self {
        Self::Problem { summary: summary.into(), text: text.to_string(), tries: THROUGH_AN_OUTAGE }
    }

    /// The worker's own disk or threads are at fault, so another worker may do better.
    pub fn local(text: impl fmt::Display) -> Self {
        let summary = "a worker cannot use the stack's folder".into();
        Self::Problem { summary, text: text.to_string(), tries: A_FEW_TIMES }
    }

    fn of(diagnostics: &Diagnostics, tries: u32) -> Self {
        Self::Problem { summary: summarise(diagnostics), text: diagnostics.to_string(), tries }
    }
}

impl From<opgraph::Error> for Halt {
    fn from(error: opgraph::Error) -> Self {
        let diagnostics = error.diagnostics();
        match error.kind() {
            ErrorKind::Stopped => Self::Stopped,
            ErrorKind::Locked => Self::of(diagnostics, THROUGH_AN_OUTAGE),
            ErrorKind::Store if errors(diagnostics).any(Diagnostic::is_retryable) => {
                Self::of(diagnostics, THROUGH_AN_OUTAGE)
            }
            ErrorKind::Store => Self::of(diagnostics, A_FEW_TIMES),
            ErrorKind::Invalid => diagnostics.clone().into(),
            _ => Self::of(diagnostics, ONCE),
        }
    }
}

/// For errors that came before any change.
impl From<Diagnostics> for Halt {
    fn from(diagnostics: Diagnostics) -> Self {
        if errors(&diagnostics).any(|error| error.code() == Code::Stopped) {
            return Self::Stopped;
        }
        let may_pass = errors(&diagnostics).all(Diagnostic::is_retryable);
        Self::of(&diagnostics, if may_pass { A_FEW_TIMES } else { ONCE })
    }
}

impl From<Diagnostic> for Halt {
    fn from(diagnostic: Diagnostic) -> Self {
        Diagnostics::from(diagnostic).into()
    }
}

impl From<StorageError> for Halt {
    fn from(error: StorageError) -> Self {
        match &error {
            StorageError::Unavailable(_) => {
                Self::outage("the fleet's storage cannot be used", error)
            }
            StorageError::Unreadable(name, cause) => Self::Problem {
                summary: format!("the document {name} {cause}"),
                text: error.to_string(),
                tries: A_FEW_TIMES,
            },
        }
    }
}

fn errors(diagnostics: &Diagnostics) -> impl Iterator<Item = &Diagnostic> {
    diagnostics.iter().filter(|diagnostic| diagnostic.severity() == Severity::Error)
}

/// Uses none of a diagnostic's text, where a provider or a condition may have put any value.
fn summarise(diagnostics: &Diagnostics) -> String {
    let Some(first) = errors(diagnostics).next() else { return "an error".into() };
    let mut summary = match first.code() {
        Code::Syntax => "a syntax error".into(),
        Code::StateLocked => "the state is locked".into(),
        Code::StateUnreadable => "the state cannot be read".into(),
        Code::StateUnwritable => "the state cannot be written".into(),
        Code::Provider => "an error from the provider".into(),
        Code::Download | Code::Unreachable => "a download failed".into(),
        code => format!("an error ({})", code.as_str().replace('_', " ")),
    };
    if let Some(subject) = first.typed_subject()
        && !matches!(subject, Subject::Other(_))
    {
        summary.push_str(&format!(" with {subject}"));
    }
    if let Some(place) = first.location() {
        summary.push_str(&format!(" at {}:{}", place.file, place.line));
    }
    let more = errors(diagnostics).count() - 1;
    if more > 0 {
        summary.push_str(&format!(", and {more} more"));
    }
    summary
}

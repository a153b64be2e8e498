//! What a plugin prints: its logs, and its last words.

use crate::provider::StartRequest;
use std::collections::VecDeque;
use std::io::{BufRead, Read};
use std::sync::{Arc, Mutex, PoisonError};

const KEPT_LINES: usize = 20;
const KEPT_CHARACTERS: usize = 400;
const MAX_LINE: u64 = 64 << 10;

/// Whether a plugin's logs were asked for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Logs {
    On,
    Off,
}

impl Logs {
    pub fn of(request: &StartRequest) -> Self {
        let levels = ["TF_LOG_PROVIDER", "TF_LOG"].map(|name| request.var(name));
        match levels.into_iter().flatten().find(|level| !level.is_empty()) {
            Some(level) if !level.eq_ignore_ascii_case("off") => Self::On,
            _ => Self::Off,
        }
    }
}

/// Takes in a plugin's output, so that the plugin never blocks on a full pipe.
pub(super) struct Output {
    provider: Arc<str>,
    /// Set if the provider's logs were asked for.
    log: Option<tracing::Dispatch>,
    tail: Mutex<Tail>,
}

#[derive(Default)]
struct Tail {
    lines: VecDeque<String>,
    stage: Stage,
}

/// What a plugin has printed so far, which decides what an error may show of the rest.
#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    /// Only plain text, whose last lines are kept.
    #[default]
    Plain,
    /// A log entry. Those may hold secrets, and nothing marks where one ends, so no more is kept.
    Logging,
    /// A crash, which names its cause first, so its first lines are kept.
    Crashed,
}

fn begins_crash(line: &str) -> bool {
    let is_rust_panic = line.starts_with("thread '") && line.contains(" panicked at ");
    is_rust_panic || line.starts_with("panic: ") || line.starts_with("fatal error: ")
}

/// An entry is JSON, or has a level, or begins with a date such as `2026/01/01`.
fn begins_log_entry(line: &str) -> bool {
    let levels = ["[TRACE]", "[DEBUG]", "[INFO]", "[WARN]", "[ERROR]"];
    let has_date = matches!(
        line.as_bytes(),
        [b'2', _, _, _, b'/' | b'-', b'0' | b'1', _, b'/' | b'-', b'0'..=b'3', ..]
    );
    has_date || line.starts_with('{') || levels.iter().any(|level| line.contains(level))
}

/// The next line, or the start of a very long one; `None` at the end.
pub(super) fn read_line(from: &mut impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    from.take(MAX_LINE).read_until(b'\n', &mut line).ok().filter(|length| *length > 0)?;
    Some(String::from_utf8_lossy(&line).into_owned())
}

impl Output {
    pub fn new(provider: Arc<str>, logs: Logs) -> Self {
        let log = match logs {
            Logs::On => Some(tracing::dispatcher::get_default(Clone::clone)),
            Logs::Off => None,
        };
        Self { provider, log, tail: Mutex::default() }
    }

    pub fn drain(&self, mut from: impl BufRead) {
        while let Some(line) = read_line(&mut from) {
            self.log(&line);
            self.keep(line.trim_end());
        }
    }

    pub fn log(&self, text: &str) {
        let Some(dispatch) = &self.log else { return };
        let provider = &*self.provider;
        let line = crate::diag::printable(text.trim_end());
        let is = |level: &str| text.contains(&format!("\"@level\":\"{level}\""));
        let level = ["trace", "info", "warn", "error"].into_iter().find(|level| is(level));
        tracing::dispatcher::with_default(dispatch, || match level {
            Some("trace") => tracing::trace!(provider, "{line}"),
            Some("info") => tracing::info!(provider, "{line}"),
            Some("warn") => tracing::warn!(provider, "{line}"),
            Some("error") => tracing::error!(provider, "{line}"),
            _ => tracing::debug!(provider, "{line}"),
        });
    }

    fn keep(&self, line: &str) {
        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        if tail.stage != Stage::Crashed && begins_crash(line) {
            *tail = Tail { lines: VecDeque::new(), stage: Stage::Crashed };
        } else if begins_log_entry(line) {
            tail.stage = Stage::Logging;
        }
        let is_full = tail.stage == Stage::Crashed && tail.lines.len() == KEPT_LINES;
        if line.is_empty() || is_full || tail.stage == Stage::Logging {
            return;
        }
        if tail.lines.len() == KEPT_LINES {
            tail.lines.pop_front();
        }
        tail.lines.push_back(line.chars().take(KEPT_CHARACTERS).collect());
    }

    /// A paragraph to end an error's detail with; empty if the plugin printed nothing.
    pub fn last_words(&self) -> String {
        let tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        let lines: String = tail.lines.iter().map(|line| format!("\n  {line}")).collect();
        if lines.is_empty() { lines } else { format!("\n\nIt printed:{lines}") }
    }
}

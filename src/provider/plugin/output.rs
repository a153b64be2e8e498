//! What a plugin prints: its logs, and its last words.

use std::collections::VecDeque;
use std::io::{BufRead, Read};
use std::sync::{Arc, Mutex, PoisonError};

const KEPT_LINES: usize = 20;
const KEPT_CHARACTERS: usize = 400;
const MAX_LINE: u64 = 64 << 10;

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
    /// A crash names its cause first, so from then on the first lines are kept, not the last.
    crashed: bool,
}

/// The next line, or the start of a very long one; `None` at the end.
pub(super) fn read_line(from: &mut impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    from.take(MAX_LINE).read_until(b'\n', &mut line).ok().filter(|length| *length > 0)?;
    Some(String::from_utf8_lossy(&line).into_owned())
}

impl Output {
    pub fn new(provider: Arc<str>, logging: bool) -> Self {
        let log = logging.then(|| tracing::dispatcher::get_default(Clone::clone));
        Self { provider, log, tail: Mutex::default() }
    }

    pub fn drain(&self, mut from: impl BufRead) {
        let mut in_log_line = false;
        while let Some(line) = read_line(&mut from) {
            // Log lines may hold secrets, so they stay out of error messages.
            in_log_line |=
                line.starts_with('{') || line.contains("[DEBUG]") || line.contains("[TRACE]");
            self.log(&line);
            if !in_log_line {
                self.keep(line.trim_end());
            }
            in_log_line &= !line.ends_with('\n');
        }
    }

    pub fn log(&self, text: &str) {
        let Some(dispatch) = &self.log else { return };
        let (provider, line) = (&*self.provider, crate::diag::printable(text.trim_end()));
        let is = |level: &str| text.contains(&format!("\"@level\":\"{level}\""));
        tracing::dispatcher::with_default(dispatch, || match () {
            () if is("trace") => tracing::trace!(provider, "{line}"),
            () if is("info") => tracing::info!(provider, "{line}"),
            () if is("warn") => tracing::warn!(provider, "{line}"),
            () if is("error") => tracing::error!(provider, "{line}"),
            () => tracing::debug!(provider, "{line}"),
        });
    }

    fn keep(&self, line: &str) {
        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        if !tail.crashed && (line.starts_with("panic: ") || line.starts_with("fatal error: ")) {
            *tail = Tail { lines: VecDeque::new(), crashed: true };
        }
        if line.is_empty() || (tail.crashed && tail.lines.len() == KEPT_LINES) {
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

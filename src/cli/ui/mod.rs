//! What the command prints: text for people, or JSON messages for programs.

mod advice;
mod console;
mod diagnostics;
#[cfg(feature = "download")]
pub mod downloads;
pub mod json;
mod progress;
pub mod prompt;
mod report;
mod terminal;

pub use console::{Console, Stream};
pub use progress::Progress;

use crate::environment;
use crate::flags::DisplayFlags;
use opgraph::diag::{Diagnostic, printable};
use opgraph::plan::Mode;
use opgraph::render::{Style, revealed_value_text, value_text};
use opgraph::state::State;
use opgraph::{ErrorKind, Plan, Report};
use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

/// The command's voice. Unless a method says otherwise, it makes text printable.
pub struct Ui {
    pub console: Console,
    flags: DisplayFlags,
    /// Whether all goes to standard output as JSON messages, one on each line.
    streams_json: bool,
}

/// What becomes of sensitive outputs.
#[derive(Clone, Copy)]
pub enum Secrets {
    Hidden,
    Shown,
}

/// The parameters of a terminal's escape for a colour.
#[derive(Clone, Copy)]
enum Color {
    Red = 31,
    Green = 32,
    Yellow = 33,
}

impl Ui {
    pub fn new(console: Console, flags: DisplayFlags, streams_json: bool) -> Self {
        if streams_json {
            console.write(Stream::Out, json::version());
        }
        Self { console, flags, streams_json }
    }

    /// A line for people on standard output.
    pub fn say(&self, text: &str) {
        self.say_on(Stream::Out, text);
    }

    /// A line for people on standard error, where it stays out of a command's result.
    pub fn note(&self, text: &str) {
        self.say_on(Stream::Err, text);
    }

    fn say_on(&self, stream: Stream, text: &str) {
        if self.streams_json {
            self.console.write(Stream::Out, json::log(text.trim()))
        } else {
            self.console.write(stream, format!("{}\n", printable(text)))
        }
    }

    /// A line for each item, on standard output.
    pub fn list(&self, items: impl IntoIterator<Item = String>) {
        self.stream(|out| {
            items.into_iter().try_for_each(|item| writeln!(out, "{}", printable(&item)))
        });
    }

    /// Text for programs, which goes to standard output exactly as it is unless that is a terminal.
    pub fn data(&self, text: String) {
        if io::stdout().is_terminal() {
            self.console.write(Stream::Out, printable(&text).into_owned())
        } else {
            self.console.write(Stream::Out, text)
        }
    }

    /// Long text that is printable already.
    pub fn stream(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        // The console's writer never fails.
        let _ = write(&mut self.console.writer(Stream::Out));
    }

    pub fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        if self.streams_json {
            let messages: String = diagnostics.iter().map(json::diagnostic_message).collect();
            self.console.write(Stream::Out, messages);
        } else if !diagnostics.is_empty() {
            self.console.write(Stream::Err, diagnostics::text(diagnostics, self));
        }
    }

    /// A plan and its warnings.
    pub fn plan(&self, plan: &Plan) {
        if self.streams_json {
            self.stream(|out| json::write_plan(out, plan));
        } else {
            let style = if self.has_color(Stream::Out) { Style::Color } else { Style::Plain };
            self.stream(|out| plan.write_text(out, style));
        }
        self.diagnostics(plan.warnings());
    }

    /// Before the apply of a saved plan, programs are told its changes. People have seen them.
    pub fn saved_plan(&self, plan: &Plan) {
        if self.streams_json {
            self.stream(|out| json::write_saved_changes(out, plan));
        }
    }

    /// The last words of an apply that went well. `asked` is the mode that the command line gave.
    pub fn applied(&self, report: &Report, asked: Mode) {
        let summary = report::completion(report, asked);
        let state = report.state();
        if self.streams_json {
            return self.console.write(Stream::Out, json::applied(report, asked, &summary));
        }
        self.console
            .write(Stream::Out, format!("\n{}\n", self.paint(Stream::Out, Color::Green, &summary)));
        if state.outputs().next().is_some() {
            self.say("\nOutputs:\n");
            self.outputs(state, Secrets::Hidden);
        }
    }

    /// What an apply that went badly did, failed at and left out.
    pub fn unfinished(&self, report: &Report, kind: ErrorKind) {
        self.note(&report::unfinished(report, kind));
    }

    /// Every output, as `name = value`.
    pub fn outputs(&self, state: &State, secrets: Secrets) {
        self.list(state.outputs().map(|(name, value)| match secrets {
            _ if !value.is_sensitive() => format!("{name} = {}", value_text(value)),
            Secrets::Hidden => format!("{name} = <sensitive>"),
            Secrets::Shown => format!("{name} = {}", revealed_value_text(value)),
        }));
    }

    fn has_color(&self, stream: Stream) -> bool {
        let is_terminal = || match stream {
            Stream::Out => io::stdout().is_terminal(),
            Stream::Err => io::stderr().is_terminal(),
        };
        !self.flags.no_color && !environment::forbids_color() && is_terminal()
    }

    fn paint<'a>(&self, stream: Stream, color: Color, text: &'a str) -> Cow<'a, str> {
        if self.has_color(stream) {
            format!("\x1b[1;{}m{text}\x1b[0m", color as u8).into()
        } else {
            text.into()
        }
    }
}

/// "1 object" or "2 objects".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

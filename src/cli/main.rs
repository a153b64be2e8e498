//! The `opgraph` command. It uses only the library's public API.

mod args;
mod argv;
mod backend;
mod commands;
mod environment;
mod failure;
mod files;
mod flags;
mod install;
mod locking;
mod logging;
mod project;
mod resources;
mod signals;
mod ui;

use args::Cli;
use argv::NotRun;
use failure::Failure;
use flags::DisplayFlags;
use opgraph::diag::{Code, Diagnostic};
use project::Project;
use signals::Signals;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use ui::{Console, Ui};

/// Room for the most deeply nested input that the limits allow, whatever `ulimit` says.
const STACK_SIZE: usize = 8 << 20;
/// More threads than this would only slow the start, since providers do the heavy work.
const MOST_WORKERS: usize = 8;
/// How long an interrupted command waits for its output to be read.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// The exit status.
#[derive(Clone, Copy, PartialEq)]
enum Status {
    Success = 0,
    Failure = 1,
    /// Only under `-detailed-exitcode`.
    Changes = 2,
}

fn main() -> ExitCode {
    resources::configure();
    let work =
        std::thread::Builder::new().name("opgraph".into()).stack_size(STACK_SIZE).spawn(start);
    match work.map(|work| work.join()) {
        Ok(Ok(Ok(status))) => ExitCode::from(status as u8),
        Ok(Ok(Err(error))) | Err(error) => {
            let _ = writeln!(io::stderr(), "Error: Cannot start: {error}");
            ExitCode::FAILURE
        }
        // The panic has been reported.
        Ok(Err(_)) => ExitCode::FAILURE,
    }
}

fn start() -> io::Result<Status> {
    let console = Console::start()?;
    let signals = Signals::default();
    let plain = || Ui::new(console.clone(), DisplayFlags::default(), false);
    let status = match argv::parse(std::env::args_os().skip(1)) {
        Ok(cli) => run(cli, &console, &signals)?,
        Err(NotRun::Help(text)) => {
            plain().say(text.trim_end());
            Status::Success
        }
        Err(NotRun::Usage(error)) => {
            plain().diagnostics(&[error]);
            Status::Failure
        }
    };
    let timeout = signals.is_interrupted().then_some(DRAIN_TIMEOUT);
    if let Some(error) = console.drain(timeout) {
        plain().diagnostics(&[Diagnostic::error("Cannot write to standard output")
            .with_detail(format!("{error}."))
            .with_code(Code::Io)]);
        console.drain(timeout);
        return Ok(Status::Failure);
    }
    Ok(if signals.is_interrupted() { Status::Failure } else { status })
}

fn run(cli: Cli, console: &Console, signals: &Signals) -> io::Result<Status> {
    let workers =
        std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_WORKERS));
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    // It lives on, so that signals are still handled while the last output waits for its reader.
    let runtime =
        keep(builder.worker_threads(workers).thread_stack_size(STACK_SIZE).enable_all().build()?);
    let ui = Arc::new(Ui::new(console.clone(), cli.display, commands::streams_json(&cli.command)));
    runtime.block_on(async {
        signals.listen(Arc::clone(&ui))?;
        let outcome = async {
            logging::start(console)?;
            environment::refuse_unsupported()?;
            commands::run(cli.command, &Project::new(cli.chdir, &ui, signals)?).await
        };
        Ok(outcome.await.unwrap_or_else(|Failure(diagnostics)| {
            ui.diagnostics(&diagnostics);
            Status::Failure
        }))
    })
}

/// Never drops a value. The process is about to end, which frees a large plan or state much faster.
fn keep<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

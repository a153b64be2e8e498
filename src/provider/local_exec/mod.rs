//! The command of a `local-exec` provisioner, from its evaluated block to its end.

mod watchdog;

use super::StartRequest;
use super::child::Group;
use crate::diag::{Code, Diagnostic};
use crate::schema::{Attribute, Schema};
use crate::value::{Type, Value};
use futures::future::{Either, select};
use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::{Command, Stdio};
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStdout};
use tokio::sync::mpsc;
use watchdog::Watchdog;

const LONGEST_LINE: u64 = 64 << 10;
const LINES_IN_ERROR: usize = 20;
/// A command may leave a daemon behind that holds its output open.
const OUTPUT_GRACE: Duration = Duration::from_millis(200);
/// Where programs are looked for by an engine that has no `PATH`.
const DEFAULT_PATH: &str = "/usr/bin:/bin";

/// The arguments of the block.
pub(crate) fn schema() -> Schema {
    Schema::new()
        .attribute("command", Attribute::required(Type::String))
        .attribute("interpreter", Attribute::optional(Type::list(Type::String)))
        .attribute("working_dir", Attribute::optional(Type::String))
        .attribute("environment", Attribute::optional(Type::map(Type::String)))
        .attribute("quiet", Attribute::optional(Type::Bool))
}

/// Runs the command of a block that was evaluated against [`schema`], with its marks, in the folder and
/// environment of `engine`. `output` gets each line that may be shown.
///
/// When `abort` ends, so does the command; its words continue "The command ...".
///
/// # Cancel safety
///
/// Dropping the future ends the command.
pub(crate) async fn run(
    block: &Value,
    engine: &StartRequest,
    output: impl Fn(&str),
    abort: impl Future<Output = &'static str>,
) -> Result<(), Diagnostic> {
    let script = block.get("command").and_then(Value::as_str).unwrap_or_default();
    if script.is_empty() || !block.is_wholly_known() {
        return Err(failed("is empty, or not known."));
    }
    let is_secret = !block.deep_marks().is_empty();
    if is_secret {
        output("(output withheld, because the configuration is sensitive or ephemeral)");
    } else if block.get("quiet").and_then(Value::as_bool) != Some(true) {
        output(&format!("Executing: {script}"));
    }
    let started = async { Running::start(command(block, script, engine)?).await };
    let (running, mut lines) =
        started.await.map_err(|error| failed(&format!("could not be started: {error}.")))?;

    let mut last_lines = VecDeque::new();
    let relay = async {
        while let Some(line) = lines.recv().await {
            if is_secret {
                continue;
            }
            output(&line);
            if last_lines.len() == LINES_IN_ERROR {
                last_lines.pop_front();
            }
            last_lines.push_back(line);
        }
    };
    let result = match select(pin!(running.wait(abort)), pin!(relay)).await {
        Either::Left((result, relay)) => {
            _ = tokio::time::timeout(OUTPUT_GRACE, relay).await;
            result
        }
        Either::Right(((), exit)) => exit.await,
    };
    result.map_err(|why| failed(format!("{why}.\n{}", Vec::from(last_lines).join("\n")).trim_end()))
}

fn failed(why: &str) -> Diagnostic {
    Code::Provisioner
        .error("local-exec provisioner error")
        .with_detail(format!("The command {why}"))
}

fn command(block: &Value, script: &str, engine: &StartRequest) -> io::Result<Command> {
    let interpreter = block.get("interpreter").and_then(Value::elements).unwrap_or_default();
    let interpreter: Vec<&str> = interpreter.iter().filter_map(Value::as_str).collect();
    let (program, arguments) = interpreter.split_first().unwrap_or((&"/bin/sh", &["-c"]));
    let base_dir = std::path::absolute(Path::new(".").join(engine.base_dir()))?;
    let dir = base_dir.join(block.get("working_dir").and_then(Value::as_str).unwrap_or_default());
    if !dir.is_dir() {
        return Err(io::Error::other("its working_dir is not a folder"));
    }
    let path = if program.contains('/') {
        dir.join(program)
    } else {
        find_program(program, engine, &base_dir)?
    };

    let mut command = Command::new(path);
    command.arg0(program).args(arguments).arg(script).current_dir(dir);
    command.env_clear().envs(engine.env());
    if let Some(variables) = block.get("environment").and_then(Value::entries) {
        command.envs(variables.iter().filter_map(|(name, value)| Some((name, value.as_str()?))));
    }
    Ok(command)
}

/// Looks on the engine's `PATH`. One that the block's `environment` sets is for the command alone.
fn find_program(name: &str, engine: &StartRequest, base_dir: &Path) -> io::Result<PathBuf> {
    let folders = engine.var("PATH").unwrap_or(DEFAULT_PATH.as_ref());
    for folder in std::env::split_paths(folders) {
        let path = base_dir.join(folder).join(name);
        if path.is_file() && rustix::fs::access(&path, rustix::fs::Access::EXEC_OK).is_ok() {
            return Ok(path);
        }
    }
    Err(io::Error::other("its interpreter is not on the PATH"))
}

struct Running {
    child: Child,
    group: Group,
    watchdog: Option<Watchdog>,
}

impl Running {
    /// Also gives the lines of both its outputs, which share a pipe so that they keep their order.
    async fn start(mut command: Command) -> io::Result<(Self, mpsc::Receiver<String>)> {
        let (reader, writer) = io::pipe()?;
        let reader = ChildStdout::from_std(OwnedFd::from(reader).into())?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);

        let group = Group::for_this_process();
        let mut watchdog = Watchdog::start(group);
        group.assign(&mut command);
        if let Some(leader) = watchdog.as_ref().and_then(Watchdog::leader) {
            command.process_group(leader.cast_signed());
        }
        let child = tokio::process::Command::from(command).spawn()?;
        if let Some((watchdog, id)) = watchdog.as_mut().zip(child.id()) {
            watchdog.watch(id).await;
        }
        let (sender, lines) = mpsc::channel(64);
        tokio::spawn(forward_lines(reader, sender));
        Ok((Self { child, group, watchdog }, lines))
    }

    /// The error continues the words "The command ...".
    async fn wait(mut self, abort: impl Future<Output = &'static str>) -> Result<(), String> {
        let result = tokio::select! {
            status = self.child.wait() => match status {
                Ok(status) if status.success() => Ok(()),
                Ok(status) => Err(match status.code() {
                    Some(code) => format!("exited with status {code}"),
                    None => format!("was ended by {status}"),
                }),
                Err(error) => Err(format!("was lost: {error}")),
            },
            why = abort => {
                self.kill();
                Err(why.to_owned())
            }
        };
        if let Some(watchdog) = self.watchdog.take() {
            watchdog.release().await;
        }
        result
    }

    /// Does nothing once the command has ended.
    fn kill(&self) {
        let Some(id) = self.child.id() else { return };
        if let Some(leader) = self.watchdog.as_ref().and_then(Watchdog::leader) {
            self.group.kill(leader);
        }
        self.group.kill(id);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
    }
}

async fn forward_lines(output: ChildStdout, lines: mpsc::Sender<String>) {
    let mut output = BufReader::new(output);
    let mut line = Vec::new();
    while let Ok(1..) = (&mut output).take(LONGEST_LINE).read_until(b'\n', &mut line).await {
        // Reading goes on with nobody listening, so that a daemon does not block on a full pipe.
        _ = lines.send(String::from_utf8_lossy(&line).trim_end().to_owned()).await;
        line.clear();
    }
}

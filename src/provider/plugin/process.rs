//! A plugin's process, which never outlives its owner.
//!
//! One thread starts the process, waits for it and reaps it. Unless the run has a terminal, nothing is done
//! between fork and exec, so the standard library spawns it without copying this process's page tables.

use super::output::{Logs, Output, read_line};
use super::protocol::{CLIENT_CERTIFICATE, COOKIE, SOCKET_DIR};
use crate::provider::StartRequest;
use crate::provider::child::Group;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use std::ffi::OsStr;
use std::io::{self, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;
use tempfile::TempDir;
use tokio::sync::{oneshot, watch};

/// A socket's path holds about 104 bytes, of which its private folder and its name need 40.
const MAX_TEMP_PATH: usize = 60;

/// How long to wait for the rest of a dead plugin's output, whose pipe a child of it may hold open.
const LAST_OUTPUT: Duration = Duration::from_millis(200);

/// How far apart the end of a process and the end of its pipes and connection may be seen.
pub(super) const LAST_SIGNS: Duration = Duration::from_secs(1);

pub(super) struct Process {
    shared: Arc<Shared>,
    /// How it ended, in words that continue "The provider ...".
    ended: watch::Receiver<Option<String>>,
}

struct Shared {
    life: Mutex<Life>,
    group: Group,
    output: Output,
    /// The folder for its socket, removed by whichever comes first of its end and its owner's.
    sockets: Mutex<Option<TempDir>>,
}

enum Life {
    Starting,
    /// Not yet reaped, so its id cannot belong to another process.
    Running(u32),
    Over,
}

impl Shared {
    fn life(&self) -> MutexGuard<'_, Life> {
        self.life.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remove_sockets(&self) {
        self.sockets.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

/// A fresh folder that only this user can enter, with a path short enough for a socket.
pub(super) fn socket_dir(preferred: Option<&OsStr>) -> io::Result<TempDir> {
    let make_in = |parent: &str| {
        tempfile::Builder::new()
            .prefix("opgraph-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir_in(parent)
    };
    let usable = |path: &&str| {
        path.starts_with('/') && path.len() <= MAX_TEMP_PATH && !path.contains(['|', '\n'])
    };
    let made = preferred.and_then(OsStr::to_str).filter(usable).and_then(|path| make_in(path).ok());
    made.map_or_else(|| make_in("/tmp"), Ok)
}

impl Process {
    /// Also gives the first line that the plugin prints, unless it prints none.
    pub fn spawn(
        program: &Path,
        name: &Arc<str>,
        request: &StartRequest,
        certificate: Option<String>,
    ) -> io::Result<(Self, oneshot::Receiver<String>)> {
        let logs = Logs::of(request);
        let sockets = socket_dir(request.var("TMPDIR"))?;
        let group = Group::for_this_process();
        let mut command = command(program, request, sockets.path(), logs);
        command.envs(certificate.map(|pem| (CLIENT_CERTIFICATE, pem)));
        group.assign(&mut command);

        let shared = Arc::new(Shared {
            life: Mutex::new(Life::Starting),
            group,
            output: Output::new(Arc::clone(name), logs),
            sockets: Mutex::new(Some(sockets)),
        });
        let (first_line, greeting) = oneshot::channel();
        let (report, ended) = watch::channel(None);
        background(&shared, move |shared| {
            let outcome = supervise(command, shared, first_line);
            shared.remove_sockets();
            report.send_replace(Some(outcome));
        })?;
        Ok((Self { shared, ended }, greeting))
    }

    pub fn has_ended(&self) -> bool {
        matches!(*self.shared.life(), Life::Over)
    }

    /// Waits for the process to end, and says how it did.
    pub async fn ended(&self) -> String {
        let mut ended = self.ended.clone();
        let outcome =
            ended.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or_else(|| "ended".to_owned())
    }

    /// Waits until nothing more can be expected of it, though a child may hold its pipes and connection open.
    pub async fn long_ended(&self) {
        self.ended().await;
        tokio::time::sleep(LAST_SIGNS).await;
    }

    /// Ends the process and those that it started.
    pub fn kill(&self) {
        let mut life = self.shared.life();
        if let Life::Running(id) = std::mem::replace(&mut *life, Life::Over) {
            self.shared.group.kill(id);
        }
    }

    pub fn last_words(&self) -> String {
        self.shared.output.last_words()
    }

    /// A function that logs the plugin's text, if its logs were asked for.
    pub fn logger(&self) -> impl Fn(&str) + Send + 'static {
        let shared = Arc::clone(&self.shared);
        move |text| shared.output.log(text)
    }
}

impl Drop for Process {
    /// Does not wait: the process's own thread reaps it.
    fn drop(&mut self) {
        self.kill();
        self.shared.remove_sockets();
    }
}

fn background(
    shared: &Arc<Shared>,
    work: impl FnOnce(&Arc<Shared>) + Send + 'static,
) -> io::Result<()> {
    let shared = Arc::clone(shared);
    thread::Builder::new().name("opgraph-plugin".to_owned()).spawn(move || work(&shared))?;
    Ok(())
}

fn command(program: &Path, request: &StartRequest, sockets: &Path, logs: Logs) -> Command {
    let mut command = Command::new(program);
    command.env_clear();
    if logs == Logs::Off {
        // Writing logs that nobody reads takes half of a small provider's time.
        command.env("TF_LOG_SDK", "off").envs(own_log_variable(program).map(|name| (name, "off")));
    }
    // Collecting garbage less often saves a small provider a quarter of its time. A large one's heap is too
    // big to multiply.
    if program.metadata().is_ok_and(|file| file.len() < 64 << 20) {
        command.env("GOGC", "400");
    }
    command
        .envs(request.env())
        .env(COOKIE.0, COOKIE.1)
        .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
        .env(SOCKET_DIR, sockets)
        // These are left over when the engine itself runs inside a plugin.
        .env_remove(CLIENT_CERTIFICATE)
        .env_remove("PLUGIN_MULTIPLEX_GRPC")
        .env_remove("PLUGIN_UNIX_SOCKET_GROUP")
        .current_dir(Path::new(".").join(&request.base_dir))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// The variable that sets the level of a provider's own logs, such as `TF_LOG_PROVIDER_AWS`.
fn own_log_variable(program: &Path) -> Option<String> {
    let name = program
        .file_name()?
        .to_str()?
        .strip_prefix("terraform-provider-")?
        .split(['_', '.'])
        .next()?;
    Some(format!("TF_LOG_PROVIDER_{}", name.to_uppercase().replace('-', "_")))
}

/// Runs the process to its end, and says how that came.
fn supervise(
    mut command: Command,
    shared: &Arc<Shared>,
    first_line: oneshot::Sender<String>,
) -> String {
    let mut child = match spawn_when_free(&mut command) {
        Ok(child) => child,
        Err(error) => return format!("could not be run: {error}"),
    };
    let (draining, drained) = mpsc::channel::<()>();
    let id = child.id();
    #[cfg(target_os = "linux")]
    let _lifeline = super::lifeline::Lifeline::to(id)
        .inspect_err(|error| tracing::warn!(%error, "a plugin may outlive this process"));
    let reading = read_output(&mut child, shared, first_line, draining);
    match &mut *shared.life() {
        life @ Life::Starting if reading.is_ok() => *life = Life::Running(id),
        _ => shared.group.kill(id),
    }
    wait_without_reaping(&child);
    *shared.life() = Life::Over;
    let status = child.wait();
    _ = drained.recv_timeout(LAST_OUTPUT);
    match reading.and(status) {
        Ok(status) => format!("ended ({status})"),
        Err(error) => format!("ended ({error})"),
    }
}

/// A program that was just installed is busy for as long as any other thread's fork holds it open.
fn spawn_when_free(command: &mut Command) -> io::Result<Child> {
    for _ in 0..50 {
        match command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {
                thread::sleep(Duration::from_millis(20))
            }
            result => return result,
        }
    }
    command.spawn()
}

/// Drains both pipes. `draining` is dropped at the end of standard error.
fn read_output(
    child: &mut Child,
    shared: &Arc<Shared>,
    first_line: oneshot::Sender<String>,
    draining: mpsc::Sender<()>,
) -> io::Result<()> {
    let (stdout, stderr) =
        child.stdout.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    background(shared, move |shared| {
        shared.output.drain(BufReader::new(stderr));
        drop(draining);
    })?;
    background(shared, move |shared| {
        let mut stdout = BufReader::new(stdout);
        _ = read_line(&mut stdout).map(|line| first_line.send(line));
        shared.output.drain(stdout);
    })?;
    Ok(())
}

fn wait_without_reaping(child: &Child) {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(Pid::from_child(child)), options));
}

//! A plugin's process, which never outlives its owner.
//!
//! One thread starts the process, waits for it and reaps it. Linux ties the parent-death signal to the
//! starting thread, which therefore has to live exactly as long as the process.

use super::output::{Output, read_line};
use super::protocol::{CLIENT_CERTIFICATE, COOKIE, SOCKET_DIR};
use crate::provider::StartRequest;
use std::ffi::OsStr;
use std::io::{self, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use tempfile::TempDir;
use tokio::sync::{oneshot, watch};

/// A socket's path holds about 104 bytes, of which its private folder and its name need 40.
const MAX_TEMP_PATH: usize = 60;

/// How long to wait for the rest of a dead plugin's output, whose pipe a child of it may hold open.
const LAST_OUTPUT: Duration = Duration::from_millis(200);

pub(super) struct Process {
    shared: Arc<Shared>,
    /// How it ended, in words that continue "The provider ...".
    ended: watch::Receiver<Option<String>>,
    supervisor: Option<JoinHandle<()>>,
}

struct Shared {
    life: Mutex<Life>,
    output: Output,
}

enum Life {
    Starting,
    /// Not yet reaped, so its id cannot belong to another process.
    Running(libc::pid_t),
    Over,
}

impl Shared {
    fn life(&self) -> MutexGuard<'_, Life> {
        self.life.lock().unwrap_or_else(PoisonError::into_inner)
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
    ) -> io::Result<(Self, oneshot::Receiver<String>)> {
        let variable = |name: &str| request.var(name);
        let level = ["TF_LOG_PROVIDER", "TF_LOG"]
            .into_iter()
            .filter_map(variable)
            .find(|level| !level.is_empty());
        let logging = level.is_some_and(|level| !level.eq_ignore_ascii_case("off"));
        let sockets = socket_dir(variable("TMPDIR"))?;
        let command = command(program, request, sockets.path(), logging);

        let output = Output::new(Arc::clone(name), logging);
        let shared = Arc::new(Shared { life: Mutex::new(Life::Starting), output });
        let (first_line, greeting) = oneshot::channel();
        let (report, ended) = watch::channel(None);
        let supervisor = background(&shared, move |shared| {
            let outcome = supervise(command, shared, first_line);
            drop(sockets);
            report.send_replace(Some(outcome));
        })?;
        Ok((Self { shared, ended, supervisor: Some(supervisor) }, greeting))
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

    /// Ends the process and those that it started.
    pub fn kill(&self) {
        let mut life = self.shared.life();
        if let Life::Running(id) = std::mem::replace(&mut *life, Life::Over) {
            kill_group(id);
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
    fn drop(&mut self) {
        self.kill();
        _ = self.supervisor.take().map(JoinHandle::join);
    }
}

fn background(
    shared: &Arc<Shared>,
    work: impl FnOnce(&Arc<Shared>) + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    let shared = Arc::clone(shared);
    thread::Builder::new().name("opgraph-plugin".to_owned()).spawn(move || work(&shared))
}

fn command(program: &Path, request: &StartRequest, sockets: &Path, logging: bool) -> Command {
    let mut command = Command::new(program);
    command.env_clear();
    if !logging {
        // Writing logs that nobody reads takes half of a small provider's time.
        command.env("TF_LOG_SDK", "off").envs(own_log_variable(program).map(|name| (name, "off")));
    }
    // A small provider spends a third of its time collecting garbage. A large one's heap is too big to multiply.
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
        .stderr(Stdio::piped())
        // A signal from the terminal is for the engine, which lets running calls end.
        .process_group(0);
    #[cfg(target_os = "linux")]
    die_with_this_process(&mut command);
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

#[cfg(target_os = "linux")]
fn die_with_this_process(command: &mut Command) {
    let parent = std::process::id();
    let arm = move || {
        // SAFETY: this request takes a signal's number and touches no memory.
        if unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) } != 0 {
            return Err(io::Error::last_os_error());
        }
        // The parent may have died before the signal was armed.
        if std::os::unix::process::parent_id() == parent {
            Ok(())
        } else {
            Err(io::ErrorKind::Other.into())
        }
    };
    // SAFETY: `arm` makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(arm) };
}

/// Runs the process to its end, and says how that came.
fn supervise(
    mut command: Command,
    shared: &Arc<Shared>,
    first_line: oneshot::Sender<String>,
) -> String {
    let mut child = match spawn_patiently(&mut command) {
        Ok(child) => child,
        Err(error) => return format!("could not be run: {error}"),
    };
    let (draining, drained) = mpsc::channel::<()>();
    let reading = read_output(&mut child, shared, first_line, draining);
    let id = child.id().cast_signed();
    match &mut *shared.life() {
        life @ Life::Starting if reading.is_ok() => *life = Life::Running(id),
        _ => kill_group(id),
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
fn spawn_patiently(command: &mut Command) -> io::Result<Child> {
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
    let mut info = std::mem::MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: `info` is writable memory of the type that the call fills in.
    while unsafe {
        libc::waitid(libc::P_PID, child.id(), info.as_mut_ptr(), libc::WEXITED | libc::WNOWAIT)
    } != 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
}

/// Also signals the process itself, in case it has left its group.
fn kill_group(id: libc::pid_t) {
    for target in [-id, id] {
        // SAFETY: sending a signal touches no memory, and an unreaped child keeps its id.
        unsafe { libc::kill(target, libc::SIGKILL) };
    }
}

//! Temporal, PostgreSQL and an S3 mock, each on a free port of loopback.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// Every secret in these tests contains this, so that one search finds any of them.
pub const SECRET: &str = "hunter2-do-not-show";
const NOBODY: u32 = 65_534;

/// A loopback port on which nothing listens.
/// It lies below those that the system hands out, so that no connection or mock takes it while a server starts.
pub fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    loop {
        let tried = TRIED.fetch_add(1, Ordering::Relaxed);
        let port = 12_000 + ((std::process::id() % 200 * 100 + tried) % 20_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_so() {
        assert!(Instant::now() < deadline, "Gave up waiting until {what}.");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Is killed when it is dropped.
pub struct Process(pub Child);

impl Process {
    fn listening(command: &mut Command, port: u16) -> Self {
        let spawned =
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let process = Self(spawned.unwrap_or_else(|error| panic!("{command:?}: {error}")));
        eventually("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        process
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Temporal {
    pub process: Option<Process>,
    pub dir: TempDir,
    port: u16,
}

impl Temporal {
    pub fn start() -> Self {
        let mut server =
            Self { process: None, dir: tempfile::tempdir().unwrap(), port: free_port() };
        server.resume();
        server
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn halt(&mut self) {
        self.process = None;
    }

    pub fn resume(&mut self) {
        let mut command = self.command();
        command.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port"]);
        command.arg(self.port.to_string()).args(["--db-filename", "temporal.db"]);
        command.args(["--sqlite-pragma", "journal_mode=wal", "--sqlite-pragma", "synchronous=off"]);
        self.process = Some(Process::listening(&mut command, self.port));
        eventually("Temporal has its namespace", || {
            self.command().args(["workflow", "count"]).output().unwrap().status.success()
        });
    }

    /// The `temporal` command, for this server alone.
    pub fn command(&self) -> Command {
        let mut command = Command::new("temporal");
        command.current_dir(&self.dir).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.dir.path()).env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
        command.env("TEMPORAL_ADDRESS", self.address());
        command
    }
}

pub struct Postgres {
    dir: TempDir,
    /// PostgreSQL refuses to run as root.
    user: Option<u32>,
    port: u16,
}

impl Postgres {
    pub fn start() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let user = (dir.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        std::os::unix::fs::chown(dir.path(), user, user).unwrap();
        fs::write(dir.path().join("password"), SECRET).unwrap();
        let server = Self { dir, user, port: free_port() };
        // In a debug build, SCRAM would take most of each test's time.
        let options = "-D data -U tester --pwfile password -A md5 -E UTF8 --locale C -N";
        run(server.command("initdb").args(options.split(' ')));
        server.resume();
        server
    }

    pub fn url(&self) -> String {
        format!("postgres://tester:{SECRET}@127.0.0.1:{}/postgres?sslmode=disable", self.port)
    }

    pub fn pid(&self) -> u32 {
        let file = fs::read_to_string(self.dir.path().join("data/postmaster.pid")).unwrap();
        file.lines().next().unwrap().parse().unwrap()
    }

    pub fn sql(&self, statement: &str) -> String {
        run(Command::new("psql").args([&self.url(), "-qAtXc", statement]))
    }

    /// Stops without warning, as a crash would.
    pub fn halt(&self) {
        _ = self.command("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output();
    }

    pub fn resume(&self) {
        let options = format!("-h 127.0.0.1 -p {} -k ''", self.port);
        run(self.command("pg_ctl").args(["start", "-D", "data", "-l", "log", "-o", &options]));
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.dir).stdin(Stdio::null());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.halt();
    }
}

/// moto, with the bucket `fleet`.
#[cfg(feature = "s3")]
pub struct S3 {
    _process: Process,
    pub url: String,
}

#[cfg(feature = "s3")]
impl S3 {
    pub fn start() -> Self {
        use std::io::{Read, Write};

        let port = free_port();
        let mut command = Command::new("moto_server");
        command.args(["-H", "127.0.0.1", "-p", &port.to_string()]).envs(FAKE_AWS);
        let process = Process::listening(&mut command, port);
        let mut connection = TcpStream::connect(("127.0.0.1", port)).unwrap();
        let request =
            format!("PUT /fleet HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\nContent-Length: 0\r\n\r\n");
        connection.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        connection.read_to_string(&mut answer).unwrap();
        assert!(answer.contains(" 200 "), "{answer}");
        Self { _process: process, url: format!("http://127.0.0.1:{port}") }
    }
}

pub const FAKE_AWS: [(&str, &str); 4] = [
    ("AWS_ACCESS_KEY_ID", "testing"),
    ("AWS_SECRET_ACCESS_KEY", SECRET),
    ("AWS_REGION", "us-east-1"),
    ("AWS_EC2_METADATA_DISABLED", "true"),
];

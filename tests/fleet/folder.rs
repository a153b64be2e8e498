//! A configuration's folder, and the programs that run in it.

use crate::servers::{self, SECRET, wait_until};
use serde_json::Value as Json;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use tempfile::NamedTempFile;

pub const LOCKED: &str = "Error acquiring the state lock";

#[derive(Clone)]
pub struct Folder {
    pub dir: PathBuf,
    env: Vec<(String, String)>,
}

impl Folder {
    /// `home` also takes the temporary files, which a process that is killed leaves behind.
    pub fn create(dir: PathBuf, home: &Path) -> Self {
        fs::create_dir_all(&dir).unwrap();
        let (path, home) = (std::env::var("PATH").unwrap(), home.to_str().unwrap());
        let own = [("PATH", &*path), ("HOME", home), ("TMPDIR", home)];
        let quiet =
            [("TF_INPUT", "0"), ("TF_DISABLE_PLUGIN_TLS", "1"), ("CHECKPOINT_DISABLE", "1")];
        // Nothing can listen on port 0, so no download leaves the machine.
        let offline = [("HTTPS_PROXY", "http://127.0.0.1:0")];
        let env = own.into_iter().chain(quiet).chain(offline).chain(servers::aws_env());
        Self { dir, env: env.map(|(name, value)| (name.into(), value.into())).collect() }
    }

    pub fn with_env(&self, name: &str, value: &str) -> Self {
        let mut folder = self.clone();
        folder.env.push((name.into(), value.into()));
        folder
    }

    pub fn in_workspace(&self, name: &str) -> Self {
        self.with_env("TF_WORKSPACE", name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.dir.join(name), text).unwrap();
    }

    pub fn opgraph(&self, arguments: &str) -> Run {
        self.start(env!("CARGO_BIN_EXE_opgraph").as_ref(), arguments)
    }

    pub fn tofu(&self, arguments: &str) -> Run {
        self.start("tofu".as_ref(), arguments)
    }

    /// The arguments are split as a shell would. Nothing of the tester's own environment gets in.
    pub fn start(&self, program: &Path, arguments: &str) -> Run {
        let streams = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let [stdout, stderr] = streams.each_ref().map(|stream| stream.reopen().unwrap());
        let mut command = Command::new(program);
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(&self.dir)
            .env_clear()
            .envs(self.env.clone());
        let child = command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn();
        let name = format!("{} {arguments}", program.display());
        Run {
            child: child.unwrap_or_else(|error| panic!("cannot run {name}: {error}")),
            name,
            streams,
        }
    }

    /// The ids of the objects in the state, deposed ones included.
    pub fn tracked(&self) -> BTreeSet<String> {
        let state = self.opgraph("state pull").succeeds();
        if state.is_empty() {
            return BTreeSet::new();
        }
        let state: Json = serde_json::from_str(&state).unwrap();
        let objects = state["resources"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|of| of["instances"].as_array().unwrap());
        objects.map(|object| object["attributes"]["id"].as_str().unwrap().to_owned()).collect()
    }

    /// The addresses of the creates whose outcome is unknown.
    pub fn pending_creates(&self) -> BTreeSet<String> {
        let output = self.opgraph("state pending").succeeds();
        output.lines().filter_map(|line| line.strip_prefix("create ")).map(str::to_owned).collect()
    }
}

/// A program that has been started. Dropping it kills it.
#[must_use]
pub struct Run {
    name: String,
    child: Child,
    /// Standard output and standard error, in files, which never fill as pipes do.
    streams: [NamedTempFile; 2],
}

impl Run {
    /// Both streams so far, which must never show a server's password.
    #[track_caller]
    pub fn output(&self) -> String {
        let output = self.streams.each_ref().map(read).concat();
        assert!(!output.contains(SECRET), "{} showed the password:\n{output}", self.name);
        output
    }

    /// Waits for something that must come about while the program still runs.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut is_so: impl FnMut(&Self) -> bool) {
        wait_until(what, || self.has_ended() || is_so(self));
        assert!(!self.has_ended(), "{} ended too soon:\n{}", self.name, self.output());
    }

    fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// The exit status, and the output.
    #[track_caller]
    pub fn end(&mut self) -> (Option<i32>, String) {
        wait_until(&format!("{} ends", self.name), || self.has_ended());
        (self.child.wait().unwrap().code(), self.output())
    }

    /// Standard output alone.
    #[track_caller]
    pub fn succeeds(mut self) -> String {
        let (status, output) = self.end();
        assert_eq!(status, Some(0), "{}:\n{output}", self.name);
        read(&self.streams[0])
    }

    #[track_caller]
    pub fn fails(mut self, cause: &str) -> String {
        let (status, output) = self.end();
        assert!(
            status == Some(1) && output.contains(cause),
            "{}: {status:?}, or no {cause:?}:\n{output}",
            self.name
        );
        output
    }

    /// Sends SIGKILL as soon as something is so, and says whether that is what ended it.
    pub fn kill_when(mut self, is_so: impl Fn() -> bool) -> bool {
        while !self.has_ended() && !is_so() {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        _ = self.child.kill();
        self.child.wait().unwrap().code().is_none()
    }

    /// Sends SIGKILL, which must be what ends it.
    #[track_caller]
    pub fn kill(mut self) {
        self.child.kill().unwrap();
        assert_eq!(
            self.child.wait().unwrap().code(),
            None,
            "{} had ended:\n{}",
            self.name,
            self.output()
        );
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn read(stream: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(stream).unwrap()).into_owned()
}

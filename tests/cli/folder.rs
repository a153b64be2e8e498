//! A scratch folder, and the command run in it.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_opgraph");

/// Two linked objects, which a new value of `v` replaces.
pub const PAIR: &str = r#"
variable "v" { default = "1" }
resource "terraform_data" "a" { triggers_replace = var.v }
resource "terraform_data" "b" { triggers_replace = terraform_data.a.id }
output "v" { value = var.v }
"#;

pub struct Folder {
    dir: tempfile::TempDir,
    env: Vec<(String, String)>,
}

pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Folder {
    pub fn new(main: &str) -> Self {
        let folder = Self { dir: tempfile::tempdir().unwrap(), env: Vec::new() };
        folder.write("main.tf", main);
        folder
    }

    pub fn applied(main: &str) -> Self {
        let folder = Self::new(main);
        folder.ok("apply -auto-approve");
        folder
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.push((name.into(), value.into()));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The arguments are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(PROGRAM);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// Any program, to run in the folder. Nothing of the tester's own environment gets in.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir.path()).env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.dir.path())
            // Nothing can listen on port 0, so no download leaves the machine.
            .env("HTTPS_PROXY", "http://127.0.0.1:0")
            .envs(self.env.clone());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    pub fn answer(&self, arguments: &str, input: &str) -> Ran {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        // The command may end without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        child.wait_with_output().unwrap().into()
    }

    /// Standard output, of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &str) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.status, Some(0), "{arguments}:\n{}{}", ran.out, ran.err);
        ran.out
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(arguments)).unwrap()
    }

    /// Standard error, of a command that must fail and name this cause.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, cause: &str) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.status, Some(1), "{arguments}:\n{}{}", ran.out, ran.err);
        assert_has(&ran.err, cause);
        ran.err
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// Waits for another process to get somewhere.
#[track_caller]
pub fn until(mut is_there: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_there() {
        assert!(began.elapsed() < Duration::from_secs(120), "it never got there");
        std::thread::sleep(Duration::from_millis(5));
    }
}

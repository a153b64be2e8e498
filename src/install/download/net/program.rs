//! Running git or a credential helper in the given environment.

use crate::diag::{Code, Diagnostic};
use crate::install::environment::Environment;
use std::ffi::OsStr;
use std::process::{Output, Stdio};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

/// How much of what a failed program said is repeated.
const LAST_LINES: usize = 10;

/// It is killed if its future is dropped.
pub(in crate::install::download) struct Program {
    pub command: Command,
    name: String,
}

impl Program {
    pub fn new(program: impl AsRef<OsStr>, env: &Environment) -> Self {
        let mut command = Command::new(&program);
        command.env_clear().envs(&env.variables).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, name: program.as_ref().to_string_lossy().into_owned() }
    }

    /// Fails only if it cannot be run. `input` must be short.
    pub async fn output(&mut self, input: &str) -> Result<Output, Diagnostic> {
        let cannot_run = |error| {
            Code::Io.error(format!("Cannot run {}", self.name)).with_detail(format!("{error}."))
        };
        let mut child = self.command.spawn().map_err(cannot_run)?;
        if let Some(mut stdin) = child.stdin.take() {
            // A program that ends without reading is judged by its status.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        child.wait_with_output().await.map_err(cannot_run)
    }

    /// The standard output of a run that must succeed.
    pub async fn run(&mut self) -> Result<Vec<u8>, Diagnostic> {
        let output = self.output("").await?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    pub fn failure(&self, output: &Output) -> Diagnostic {
        let said = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<&str> = said.trim().lines().collect();
        Code::Download
            .error(format!("{} failed ({})", self.name, output.status))
            .with_detail(lines[lines.len().saturating_sub(LAST_LINES)..].join("\n"))
    }
}

//! The `local-exec` provisioner.

use super::{Event, Place, Run};
use crate::addr::ObjectAddr;
use crate::config::Provisioner;
use crate::diag::{Diagnostic, Diagnostics};
use crate::schema::{Attribute, Schema};
use crate::value::{Type, Value};
use futures::future::{Either, select};
use std::collections::VecDeque;
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;

const LONGEST_LINE: u64 = 64 << 10;
const LINES_IN_ERROR: usize = 20;
/// A command may leave a daemon behind that holds its output open.
const OUTPUT_GRACE: Duration = Duration::from_millis(200);

impl Run {
    pub async fn provisioner_config(
        &self,
        place: &Place<'_>,
        provisioner: &Provisioner,
    ) -> Result<Value, Diagnostics> {
        let schema = Schema::new()
            .attribute("command", Attribute::required(Type::String))
            .attribute("interpreter", Attribute::optional(Type::list(Type::String)))
            .attribute("working_dir", Attribute::optional(Type::String))
            .attribute("environment", Attribute::optional(Type::map(Type::String)))
            .attribute("quiet", Attribute::optional(Type::Bool));
        self.evaluate_body(place, &provisioner.body, &schema).await
    }

    /// Runs them in order, up to the first that fails and does not say to go on.
    pub async fn provision(
        &self,
        place: &Place<'_>,
        address: &ObjectAddr,
        provisioners: Vec<&Provisioner>,
    ) -> Result<(), Diagnostics> {
        for provisioner in provisioners {
            let config = self.provisioner_config(place, provisioner).await?;
            let Err(why) = self.run_command(address, &config).await else { continue };
            let error = Diagnostic::error("local-exec provisioner error")
                .with_detail(why)
                .at(&provisioner.body.span)
                .about(address);
            if !provisioner.continue_on_failure {
                return Err(error.into());
            }
            self.warn(error);
        }
        Ok(())
    }

    async fn run_command(&self, address: &ObjectAddr, config: &Value) -> Result<(), String> {
        let is_secret = !config.deep_marks().is_empty();
        let say = |line: &str| {
            self.emit(|| Event::Output { address: address.clone(), line: line.to_owned() })
        };
        let script =
            config.get("command").and_then(Value::as_str).filter(|script| !script.is_empty());
        let script = script
            .filter(|_| config.is_wholly_known())
            .ok_or("The command is empty, or not known.")?;
        if is_secret {
            say("(output withheld, because the configuration is sensitive or ephemeral)");
        } else if config.get("quiet").and_then(Value::as_bool) != Some(true) {
            say(&format!("Executing: {script}"));
        }
        let mut child = self
            .command(config, script)
            .spawn()
            .map_err(|error| format!("The command could not be started: {error}."))?;

        let (sender, mut lines) = mpsc::channel(64);
        child.stdout.take().map(|output| tokio::spawn(forward_lines(output, sender.clone())));
        child.stderr.take().map(|output| tokio::spawn(forward_lines(output, sender)));
        let mut tail = VecDeque::new();
        let relay = async {
            while let Some(line) = lines.recv().await {
                if !is_secret {
                    say(&line);
                    tail.push_back(line);
                    tail.drain(..tail.len().saturating_sub(LINES_IN_ERROR));
                }
            }
        };
        let result = match select(Box::pin(self.await_exit(&mut child)), Box::pin(relay)).await {
            Either::Left((result, relay)) => {
                let _ = tokio::time::timeout(OUTPUT_GRACE, relay).await;
                result
            }
            Either::Right(((), exit)) => exit.await,
        };
        result.map_err(|why| {
            format!("The command {why}.\n{}", Vec::from(tail).join("\n")).trim_end().to_owned()
        })
    }

    async fn await_exit(&self, child: &mut Child) -> Result<(), String> {
        let why = tokio::select! {
            status = child.wait() => {
                let status = status.map_err(|error| format!("was lost: {error}"))?;
                return if status.success() { Ok(()) } else { Err(format!("ended with {status}")) };
            }
            () = self.stop.aborted() => "was aborted",
            why = self.patience_ends() => why,
        };
        #[cfg(unix)]
        if let Some(group) = child.id().and_then(|id| libc::pid_t::try_from(id).ok()) {
            // SAFETY: `killpg` takes no pointers, and the unreaped child keeps its group's id from being reused.
            unsafe { libc::killpg(group, libc::SIGKILL) };
        }
        Err(why.to_owned())
    }

    fn command(&self, config: &Value, script: &str) -> Command {
        let interpreter = config.get("interpreter").and_then(Value::elements).unwrap_or_default();
        let interpreter: Vec<&str> = interpreter.iter().filter_map(Value::as_str).collect();
        let (program, arguments) = interpreter.split_first().unwrap_or((&"/bin/sh", &["-c"]));
        let environment = config
            .get("environment")
            .and_then(Value::entries)
            .into_iter()
            .flat_map(|entries| entries.iter());
        let process = &self.settings.process;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .arg(script)
            .current_dir(
                process
                    .base_dir
                    .join(config.get("working_dir").and_then(Value::as_str).unwrap_or(".")),
            )
            .env_clear()
            .envs(process.env.iter())
            .envs(environment.filter_map(|(name, value)| Some((name, value.as_str()?))))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        // A terminal's Ctrl-C asks the run to stop, and must not cut short a command that is under way.
        #[cfg(unix)]
        command.process_group(0);
        command
    }
}

async fn forward_lines(output: impl AsyncRead + Unpin, lines: mpsc::Sender<String>) {
    let (mut output, mut line) = (BufReader::new(output), Vec::new());
    while (&mut output)
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut line)
        .await
        .is_ok_and(|length| length > 0)
    {
        // Reading goes on with nobody listening, so that a daemon does not block on a full pipe.
        let _ = lines.send(String::from_utf8_lossy(&line).trim_end().to_owned()).await;
        line.clear();
    }
}

//! Gives `reqsign` the run's environment, folder and client, in place of the process's.

use super::crypto::Ring;
use super::read_token;
use crate::backend::settings::Surroundings;
use crate::backend::web::{Anonymous, Web};
use crate::state::StoreError;
use bytes::Bytes;
use reqsign_core::{Context, Error, FileRead, HttpSend, Result, StaticEnv};
use std::fmt;

pub(in crate::backend) fn context(web: &Web, surroundings: &Surroundings) -> Context {
    let text = |(name, value): (&std::ffi::OsStr, &std::ffi::OsStr)| {
        Some((name.to_str()?.to_owned(), value.to_str()?.to_owned()))
    };
    let env = StaticEnv {
        home_dir: surroundings.variable("HOME").map(Into::into),
        envs: surroundings.process.env().filter_map(text).collect(),
    };
    let access = Access { web: web.clone(), surroundings: surroundings.clone() };
    Context::new()
        .with_crypto(Ring)
        .with_env(env)
        .with_file_read(access.clone())
        .with_http_send(access)
}

/// Leaves out the error's source, which can quote a credential.
pub(in crate::backend) fn from_reqsign(error: Error) -> StoreError {
    if error.is_retryable() { StoreError::unavailable(error) } else { StoreError::failed(error) }
}

fn to_reqsign(error: StoreError) -> Error {
    Error::unexpected(error.to_string()).set_retryable(error.is_temporary())
}

#[derive(Clone)]
struct Access {
    web: Web,
    surroundings: Surroundings,
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access").finish_non_exhaustive()
    }
}

impl FileRead for Access {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        read_token(self.surroundings.path(path)).await.map(String::into_bytes).map_err(to_reqsign)
    }
}

impl HttpSend for Access {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        Ok(self.web.send_built(request, &Anonymous).await.map_err(to_reqsign)?.0)
    }
}

/// Runs a program that prints credentials, in the run's folder and environment, and returns what it
/// printed. It can still ask a question on the terminal, as helpers for a second factor do.
#[cfg(any(feature = "s3", feature = "azurerm"))]
pub(in crate::backend) async fn run(
    program: &str,
    arguments: &[&str],
    surroundings: &Surroundings,
) -> std::result::Result<Vec<u8>, StoreError> {
    let mut command = tokio::process::Command::new(program);
    command
        .args(arguments)
        .current_dir(surroundings.process.base_dir())
        .env_clear()
        .envs(surroundings.process.env())
        .stdin(std::process::Stdio::null())
        .kill_on_drop(true);
    let output = command.output().await;
    let output =
        output.map_err(|error| StoreError::failed(format!("it cannot be run: {error}")))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let last_line = said.trim().lines().last().unwrap_or_default();
    Err(StoreError::failed(format!("it ended with {}: {last_line}", output.status)))
}

//! The folder's encryption, and the files on the command line that it may cover.

use super::backends;
use crate::failure::Result;
use crate::files;
use crate::flags::VariableFlags;
use crate::project::Project;
use opgraph::config::{LoadOptions, Variables};
use opgraph::state::{Encryption, State};
use opgraph::{Config, Plan};
use std::env::vars_os;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub fn of(project: &Project<'_>, config: &Config, variables: &Variables) -> Result<Encryption> {
    Ok(Encryption::from_config(config, variables, &backends(), &project.dir, vars_os())?)
}

/// Reads no more of the folder than it must, so that the state can be reached while the rest is broken.
pub fn load(project: &Project<'_>, flags: &VariableFlags) -> Result<Encryption> {
    Encryption::load(&project.dir, &LoadOptions::new(), &backends(), vars_os()).or_else(|_| {
        let variables = project.variables(flags)?;
        of(
            project,
            project.config(&project.load_options(&variables).allow_empty(true))?,
            &variables,
        )
    })
}

pub async fn save_plan(plan: &Plan, encryption: &Encryption, path: &Path) -> Result {
    if !encryption.encrypts_plans() {
        return Ok(plan.save(path)?);
    }
    let sealed = encryption.encrypt_plan(plan.to_bytes()).await?;
    let mut options = File::options();
    let file = options.write(true).create(true).truncate(true).mode(0o600).open(path);
    let written = file.and_then(|mut file| file.write_all(&sealed));
    Ok(written.map_err(|cause| files::error("write", path, &cause))?)
}

/// The plan in the bytes of a file.
pub async fn plan(project: &Project<'_>, flags: &VariableFlags, bytes: Vec<u8>) -> Result<Plan> {
    let encryption = match load(project, flags) {
        Ok(encryption) => encryption,
        // A plan in the clear holds its own configuration, whatever has become of the folder's.
        Err(_) if !Encryption::is_encrypted(&bytes) => Encryption::default(),
        Err(failure) => return Err(failure),
    };
    Ok(Plan::from_bytes(&encryption.decrypt_plan(bytes).await?)?)
}

/// The state in the bytes of a file, encrypted or not.
pub async fn state(
    project: &Project<'_>,
    flags: &VariableFlags,
    path: &Path,
    bytes: Vec<u8>,
) -> Result<State> {
    if !Encryption::is_encrypted(&bytes) {
        return Ok(files::state(path, &bytes)?);
    }
    Ok(load(project, flags)?.read_state(bytes).await?)
}

/// Whether these are the bytes of a saved plan, encrypted or not.
pub fn is_plan(bytes: &[u8]) -> bool {
    Plan::is_saved_plan(bytes) || (Encryption::is_encrypted(bytes) && !is_encrypted_state(bytes))
}

/// An encrypted state shows its lineage, and an encrypted plan has none.
pub fn is_encrypted_state(bytes: &[u8]) -> bool {
    Encryption::is_encrypted(bytes)
        && serde_json::from_slice::<serde_json::Value>(bytes)
            .is_ok_and(|json| json.get("lineage").is_some())
}

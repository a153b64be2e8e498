//! Saves a state on the local disk when its store cannot be written.

use crate::diag::Diagnostic;
use crate::state::State;
use crate::state::store::blocking;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// Tried when the run's own folder is on the disk that is full.
const OTHER_DIRS: [&str; 3] = ["/var/tmp", "/tmp", "/dev/shm"];

/// Returns the error with the name of the file, and what to do with it.
pub(super) async fn save(state: State, dir: PathBuf, error: Diagnostic) -> Diagnostic {
    let pending: String = state.pending().map(|call| format!("\n  {call}")).collect();
    let saved = blocking(move || {
        let (text, unique) =
            (state.to_tfstate(), format!("errored-{}.tfstate", uuid::Uuid::new_v4()));
        let elsewhere = OTHER_DIRS.iter().map(|other| Path::new(other).join(&unique));
        let mut paths =
            [dir.join("errored.tfstate"), dir.join(&unique)].into_iter().chain(elsewhere);
        paths.find(|path| write_new(path, &text).is_ok())
    });
    let mut detail = match saved.await {
        Some(path) => format!(
            "{}\n\nAll that this run knew is saved in {path}. When the store works again, and before any other \
             change, run: opgraph state push {path}",
            error.detail(),
            path = path.display()
        ),
        None => format!(
            "{}\n\nNo local copy could be saved either. The journal still names every change that was started.",
            error.detail()
        ),
    };
    if !pending.is_empty() {
        detail += &format!("\n\nThe outcome of these calls is unknown:{pending}");
    }
    error.with_detail(detail)
}

/// Never replaces a file, which could be an earlier rescue.
fn write_new(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(text.as_bytes())
        .and_then(|()| file.sync_all())
        .inspect_err(|_| _ = fs::remove_file(path))?;
    _ = path.parent().map(|dir| File::open(dir).and_then(|dir| dir.sync_all()));
    Ok(())
}

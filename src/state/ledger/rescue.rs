//! Saves a state on the local disk when its store cannot be written.

use crate::diag::Diagnostic;
use crate::state::{State, StateText, StoreError, blocking};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// Tried when the run's own folder is on the disk that is full.
const OTHER_DIRS: [&str; 3] = ["/var/tmp", "/tmp", "/dev/shm"];

/// Saves `text`, the stored form of `state`. Returns the error with the name of the file.
pub(super) async fn save(
    state: &State,
    text: Result<StateText, StoreError>,
    dir: &Path,
    error: Diagnostic,
) -> Diagnostic {
    let places = places(dir);
    let saved = blocking(move || {
        let text = text.ok()?;
        places.into_iter().find(|path| write_new(path, &text).is_ok())
    });
    let outcome = match saved.await {
        Some(path) => format!(
            "All that this run knew is saved in {}. When the store works again, push that state to it \
             before any other change.",
            path.display()
        ),
        None => {
            "No local copy could be saved either. The journal still names every change that was \
                 started."
                .to_owned()
        }
    };
    let mut detail = format!("{}\n\n{outcome}", error.detail());
    let pending: String = state.pending().map(|call| format!("\n  {call}")).collect();
    if !pending.is_empty() {
        detail += &format!("\n\nThe outcome of these calls is unknown:{pending}");
    }
    error.with_detail(detail)
}

fn places(dir: &Path) -> Vec<PathBuf> {
    let unique = format!("errored-{}.tfstate", uuid::Uuid::new_v4());
    let mut places = vec![dir.join("errored.tfstate"), dir.join(&unique)];
    places.extend(OTHER_DIRS.map(|other| Path::new(other).join(&unique)));
    places
}

/// Never replaces a file, which could be an earlier rescue.
fn write_new(path: &Path, text: &StateText) -> io::Result<()> {
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    if let Err(error) = text.write_to(&mut file).and_then(|()| file.sync_all()) {
        _ = fs::remove_file(path);
        return Err(error);
    }
    if let Some(dir) = path.parent() {
        _ = File::open(dir).and_then(|dir| dir.sync_all());
    }
    Ok(())
}

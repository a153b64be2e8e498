//! The small files that the command reads and writes itself. Errors name the file.

use opgraph::diag::Diagnostic;
use opgraph::state::State;
use std::io::{self, Write};
use std::path::Path;

pub fn error(verb: &str, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot {verb} {}", path.display())).with_detail(format!("{error}."))
}

pub fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    std::fs::read(path).map_err(|cause| error("read", path, &cause))
}

/// The state in the bytes of a file from the command line.
pub fn state(path: &Path, bytes: &[u8]) -> Result<State, Diagnostic> {
    State::from_tfstate(bytes).map_err(|cause| {
        Diagnostic::error(format!("Cannot read {}", path.display())).with_detail(cause.detail())
    })
}

/// Refuses to write a plan or a page where it would destroy a state, or in a folder that is not there.
pub fn check_output(path: &Path) -> Result<(), Diagnostic> {
    let dir = path.parent().unwrap_or(path);
    std::fs::metadata(dir).map_err(|cause| error("write", path, &cause))?;
    let holds_state = || {
        let bytes = std::fs::read(path).unwrap_or_default();
        State::from_tfstate(&bytes).is_ok_and(|state| !state.is_empty())
            || crate::backend::encryption::is_encrypted_state(&bytes)
    };
    if path.extension().is_some_and(|end| end == "journal") || (path.is_file() && holds_state()) {
        return Err(Diagnostic::error(format!("Cannot write {}", path.display()))
            .with_detail("It is a state or a state's journal, whose objects would be lost."));
    }
    Ok(())
}

/// Without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    let text = std::fs::read_to_string(path).map_err(|cause| error("read", path, &cause))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// `None` if there is no such file.
pub fn read_optional(path: &Path) -> Result<Option<String>, Diagnostic> {
    match path.try_exists() {
        Ok(false) => Ok(None),
        _ => read_text(path).map(Some),
    }
}

/// Replaces a file in one step with one that only its owner can read, and makes its folder if need be.
pub fn write_private(path: &Path, text: &str) -> Result<(), Diagnostic> {
    let write = || {
        let dir = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(dir)?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(text.as_bytes())?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(|cause| error("write", path, &cause))
}

/// A path as it would be typed in a shell.
pub fn as_argument(path: &Path) -> String {
    path.to_str().and_then(|path| shlex::try_quote(path).ok()).unwrap_or("FILE".into()).into_owned()
}

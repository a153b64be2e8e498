//! Reading `.tfvars` files.

use super::{Input, Variables, files};
use crate::collections::Map;
use crate::diag::{Code, Diagnostics, Source};
use crate::limits::Limits;
use crate::syntax;
use std::fs::File;
use std::io::Read;
use std::path::Path;

const DEFAULT_FILES: [&str; 2] = ["terraform.tfvars", "terraform.tfvars.json"];

impl Variables {
    /// Adds the values in a `.tfvars` file, or in a JSON file if the name ends in `.json`.
    ///
    /// The file may hold secrets, so errors name its lines without quoting them. It is read under the
    /// default [`Limits`].
    pub fn add_file(&mut self, path: impl AsRef<Path>) -> Result<&mut Self, Diagnostics> {
        self.read(path.as_ref(), &path.as_ref().to_string_lossy())?;
        Ok(self)
    }

    /// Adds the files that OpenTofu reads from a root module's folder unasked: `terraform.tfvars`,
    /// `terraform.tfvars.json`, and then `*.auto.tfvars` and `*.auto.tfvars.json` in order of name,
    /// hidden ones included.
    pub fn add_auto_files(&mut self, dir: impl AsRef<Path>) -> Result<&mut Self, Diagnostics> {
        let dir = dir.as_ref();
        let is_automatic = |name: &str| {
            name.strip_suffix(".json").unwrap_or(name).ends_with(".auto.tfvars")
                && !is_litter(dir, name)
        };
        let automatic = files::list(dir, is_automatic).map_err(|error| {
            Code::Io
                .error(format!("Cannot read the folder {}", dir.display()))
                .with_detail(format!("{error}."))
        })?;
        let defaults = DEFAULT_FILES.into_iter().filter(|name| dir.join(name).exists());
        let mut errors = Diagnostics::new();
        for name in defaults.chain(automatic.iter().map(String::as_str)) {
            if let Err(found) = self.read(&dir.join(name), name) {
                errors.extend(found);
            }
        }
        errors.or_ok(self)
    }

    fn read(&mut self, path: &Path, name: &str) -> Result<(), Diagnostics> {
        let limits = Limits::default();
        let text =
            syntax::read_source(path, limits.file_size).map_err(|error| error.diagnostic(name))?;
        let source = Source::secret(name, text);
        // A pipe has no telling name, but the native syntax never starts with a brace.
        let body = if name.ends_with(".json") || source.text.trim_start().starts_with('{') {
            syntax::json::parse_body(&source, &limits)
                .map_err(|error| error.or_code(Code::Syntax))?
        } else {
            syntax::parse_body(&source, &limits)?
        };
        let mut errors = Diagnostics::new();
        for block in &body.blocks {
            let detail = "This file only gives values, as NAME = VALUE. Variables are declared in .tf files.";
            let error = Code::Syntax.error("Unexpected block in a variables file");
            errors.push(error.with_detail(detail).at(&block.body.span));
        }
        let mut seen = Map::default();
        for argument in &body.arguments {
            if let Some(earlier) = seen.insert(&argument.name, argument) {
                errors.push(argument.repeats(earlier));
            }
        }
        errors.or_ok(())?;
        for argument in body.arguments {
            self.insert(argument.name, Input::File(argument.expr));
        }
        Ok(())
    }
}

/// Whether a file is what macOS or Emacs leaves beside a real one. The name alone does not settle it:
/// passing over a file that has values would silently change the plan.
fn is_litter(dir: &Path, name: &str) -> bool {
    const APPLE_DOUBLE: [u8; 4] = [0, 5, 22, 7];
    let path = dir.join(name);
    if name.starts_with("._") {
        let mut start = [0; 4];
        let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
        return read.is_ok() && start == APPLE_DOUBLE;
    }
    name.starts_with(".#") && !path.exists()
}

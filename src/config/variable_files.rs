//! Reading `.tfvars` files.

use super::{Files, Input, LoadOptions, Module, Variables, files};
use crate::collections::Map;
use crate::diag::{Code, Diagnostics, Source};
use crate::eval::Environment;
use crate::files::{FileSystem, Kind, ReadError};
use crate::syntax;
use std::io::Read;
use std::path::Path;

const DEFAULT_FILES: [&str; 2] = ["terraform.tfvars", "terraform.tfvars.json"];

impl Variables {
    /// Adds the values in a `.tfvars` file, or in a JSON file if the name ends in `.json`.
    ///
    /// The file may hold secrets, so errors name its lines without quoting them. It is read under the
    /// default [`Limits`](crate::Limits).
    pub fn add_file(&mut self, path: impl AsRef<Path>) -> Result<&mut Self, Diagnostics> {
        self.add_file_with(path, &LoadOptions::new())
    }

    /// The same as [`Variables::add_file`], under the limits and the confinement of `options`, and from
    /// their files if they have any.
    pub fn add_file_with(
        &mut self,
        path: impl AsRef<Path>,
        options: &LoadOptions,
    ) -> Result<&mut Self, Diagnostics> {
        let path = path.as_ref();
        let env = options.environment(Path::new(""));
        self.read(&env, &env.base_dir.join(path), &path.to_string_lossy())?;
        Ok(self)
    }

    /// Adds the files that OpenTofu reads from a root module's folder unasked: `terraform.tfvars`,
    /// `terraform.tfvars.json`, and then `*.auto.tfvars` and `*.auto.tfvars.json` in order of name,
    /// hidden ones included.
    pub fn add_auto_files(&mut self, dir: impl AsRef<Path>) -> Result<&mut Self, Diagnostics> {
        self.add_auto_files_with(dir, &LoadOptions::new())
    }

    /// The same as [`Variables::add_auto_files`], with options as for [`Variables::add_file_with`].
    pub fn add_auto_files_with(
        &mut self,
        dir: impl AsRef<Path>,
        options: &LoadOptions,
    ) -> Result<&mut Self, Diagnostics> {
        let env = options.environment(dir.as_ref());
        let dir = &env.base_dir;
        let is_automatic = |name: &str| {
            name.strip_suffix(".json").unwrap_or(name).ends_with(".auto.tfvars")
                && !is_litter(&env.files, dir, name)
        };
        let automatic = files::list(&env.files, dir, is_automatic)
            .map_err(|error| error.diagnostic(format_args!("the folder {}", dir.display())))?;
        let defaults =
            DEFAULT_FILES.into_iter().filter(|name| !is_absent(&env.files, &dir.join(name)));
        let mut errors = Diagnostics::new();
        for name in defaults.chain(automatic.iter().map(String::as_str)) {
            if let Err(found) = self.read(&env, &dir.join(name), name) {
                errors.extend(found);
            }
        }
        errors.or_ok(self)
    }

    fn read(&mut self, env: &Environment, path: &Path, name: &str) -> Result<(), Diagnostics> {
        let limits = &env.limits;
        let text = syntax::read_source(&env.files, path, limits.file_size)
            .map_err(|error| error.diagnostic(name))?;
        let source = Source::secret(name, text);
        // A pipe has no telling name, but the native syntax never starts with a brace.
        let body = if name.ends_with(".json") || source.text.trim_start().starts_with('{') {
            syntax::json::parse_body(&source, limits)
                .map_err(|error| error.or_code(Code::Syntax))?
        } else {
            syntax::parse_body(&source, limits)?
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
fn is_litter(system: &FileSystem, dir: &Path, name: &str) -> bool {
    const APPLE_DOUBLE: [u8; 4] = [0, 5, 22, 7];
    let path = dir.join(name);
    if name.starts_with("._") {
        let mut start = [0; 4];
        let is_read = system.kind(&path).is_ok_and(|kind| kind == Kind::File)
            && system.open(&path).is_ok_and(|mut file| file.read_exact(&mut start).is_ok());
        return is_read && start == APPLE_DOUBLE;
    }
    name.starts_with(".#") && is_absent(system, &path)
}

/// A file that may not be read is not absent, so that reading it says why.
fn is_absent(system: &FileSystem, path: &Path) -> bool {
    matches!(system.kind(path), Err(ReadError::Io(_)))
}

/// Takes out the variable files that may hold an ephemeral value, since a saved plan holds the rest.
pub(super) fn remove_ephemeral(files: &mut Files, root: &Module, env: &Environment) {
    let ephemeral = || root.variables.iter().filter(|(_, variable)| variable.ephemeral);
    if ephemeral().next().is_none() {
        return;
    }
    files.retain(|name| {
        if !name.strip_suffix(".json").unwrap_or(name).ends_with(".tfvars") {
            return true;
        }
        let mut given = Variables::new();
        let is_read = given.read(env, &FileSystem::mounted(Path::new(name)), name).is_ok();
        is_read && !ephemeral().any(|(variable, _)| given.contains(variable))
    });
}

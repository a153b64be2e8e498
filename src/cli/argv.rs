//! From OpenTofu's spelling of a command line to the one that clap reads.

use crate::args::Cli;
use crate::environment;
use clap::{Arg, ArgAction, Command, CommandFactory, FromArgMatches};
use opgraph::diag::{Code, Diagnostic};
use std::ffi::OsString;

/// OpenTofu's commands that this one lacks.
const UNSUPPORTED_COMMANDS: &[&str] = &["env", "fmt", "login", "logout", "metadata", "test"];

/// OpenTofu's flags that some or all commands lack, with what to do instead.
const UNSUPPORTED_FLAGS: &[(&str, &str)] = &[
    ("backup", "The previous state is always kept beside a local state file."),
    ("backup-out", "The previous state is always kept beside a local state file."),
    ("config", "Use -chdir=DIR before the command to name the configuration's folder."),
    ("deprecation", "Deprecation warnings are always shown."),
    ("draw-cycles", "A cycle is an error, which spells out its path."),
    ("generate-config-out", "Write a resource block for each import block."),
    ("ignore-remote-version", "There is no remote or cloud backend."),
    ("install-autocomplete", "See `opgraph completions -help`."),
    ("json", "This command has no JSON form."),
    ("module-depth", "The graph always shows every module."),
    ("show-sensitive", "Sensitive values are shown by `output` and by `show -json`."),
    ("state-out", "The state is written where it was read. To copy it, use `opgraph state pull`."),
    ("test-directory", "Test files are never read."),
    ("type", "The graph is that of the resources, or with -plan that of a saved plan's apply."),
];

/// Why no command is run.
pub enum NotRun {
    /// Help was asked for.
    Help(String),
    /// The command line is wrong.
    Usage(Diagnostic),
}

impl From<Diagnostic> for NotRun {
    fn from(error: Diagnostic) -> Self {
        Self::Usage(error)
    }
}

/// Reads the arguments that follow the program's name, with those of `TF_CLI_ARGS`.
pub fn parse(arguments: impl Iterator<Item = OsString>) -> Result<Cli, NotRun> {
    let words = arguments
        .map(|word| word.into_string().map_err(not_text))
        .collect::<Result<Vec<_>, _>>()?;
    let root = Cli::command();
    let words = respell(&root, words)?;
    root.try_get_matches_from(words)
        .and_then(|matches| Cli::from_arg_matches(&matches))
        .map_err(explain)
}

fn invalid(summary: impl Into<String>) -> Diagnostic {
    Diagnostic::error(summary).with_code(Code::InvalidOption)
}

fn unsupported(summary: String) -> Diagnostic {
    Diagnostic::error(summary).with_code(Code::Unsupported)
}

fn not_text(word: OsString) -> Diagnostic {
    // What follows a name may be a secret.
    let word = word.to_string_lossy();
    let name = word.split('=').next().unwrap_or_default();
    invalid("Invalid argument")
        .with_detail(format!("The argument that begins {name:?} is not UTF-8."))
}

/// Gives every flag two dashes and joins it to its value, so that a value may begin with a dash.
fn respell(root: &Command, words: Vec<String>) -> Result<Vec<String>, Diagnostic> {
    let mut rest: Vec<String> = words.into_iter().rev().collect();
    let mut respelled = vec![root.get_name().to_owned()];
    let mut command = root;
    let mut path = Vec::new();
    while let Some(word) = rest.pop() {
        if word == "--" {
            respelled.push(word);
            respelled.extend(rest.drain(..).rev());
        } else if let Some(flag) = word.strip_prefix('-').filter(|flag| !flag.is_empty()) {
            let flag = flag.strip_prefix('-').unwrap_or(flag);
            let (name, value) =
                flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let globals = root.get_arguments().filter(|arg| arg.is_global_set());
            match command.get_arguments().chain(globals).find(|arg| arg.get_long() == Some(name)) {
                Some(arg) => push_flag(&mut respelled, arg, name, value, &mut rest)?,
                None if matches!(name, "h" | "help") => respelled.push("--help".into()),
                None if matches!(name, "v" | "version") && path.is_empty() => {
                    rest.push("version".into());
                }
                None => respelled.push(unknown_flag(name, &path)?),
            }
        } else {
            if let Some(inner) = command.find_subcommand(&word) {
                command = inner;
                path.push(inner.get_name());
                let goes_on = rest.last().is_some_and(|next| inner.find_subcommand(next).is_some());
                if !goes_on && !inner.is_subcommand_required_set() {
                    rest.extend(from_environment(&path)?.into_iter().rev());
                }
            } else if command.has_subcommands() && UNSUPPORTED_COMMANDS.contains(&word.as_str()) {
                path.push(&word);
                let name = path.join(" ");
                return Err(unsupported(format!("The command \"{name}\" is not supported"))
                    .with_detail(format!("`tofu {name}` can be run in the same folder.")));
            }
            respelled.push(word);
        }
    }
    Ok(respelled)
}

fn push_flag(
    respelled: &mut Vec<String>,
    arg: &Arg,
    name: &str,
    value: Option<&str>,
    rest: &mut Vec<String>,
) -> Result<(), Diagnostic> {
    let flag = format!("--{name}");
    if matches!(arg.get_action(), ArgAction::SetTrue) {
        respelled.retain(|earlier| *earlier != flag);
        if boolean(name, value)? {
            respelled.push(flag);
        }
    } else if arg.is_require_equals_set() {
        // Only switches that are on by default are declared so.
        respelled.push(format!("{flag}={}", boolean(name, value)?));
    } else {
        let value = value.map(str::to_owned).or_else(|| rest.pop());
        respelled.push(value.map_or_else(|| flag.clone(), |value| format!("{flag}={value}")));
    }
    Ok(())
}

fn boolean(name: &str, value: Option<&str>) -> Result<bool, Diagnostic> {
    let Some(value) = value else { return Ok(true) };
    environment::boolean(value).ok_or_else(|| {
        invalid(format!("Invalid value for -{name}"))
            .with_detail(format!("It must be true or false, not {value:?}."))
    })
}

/// Refuses a flag of OpenTofu's by name, and leaves any other to clap, which suggests a close one.
fn unknown_flag(name: &str, path: &[&str]) -> Result<String, Diagnostic> {
    let command =
        std::iter::once("opgraph").chain(path.iter().copied()).collect::<Vec<_>>().join(" ");
    match UNSUPPORTED_FLAGS.iter().find(|(flag, _)| *flag == name) {
        Some((_, advice)) => {
            Err(unsupported(format!("`{command}` does not support -{name}")).with_detail(*advice))
        }
        None if name == "chdir" => Err(invalid("-chdir must come before the command")
            .with_detail(format!("For example: opgraph -chdir=DIR {}", path.join(" ")))),
        None => Ok(format!("--{name}")),
    }
}

/// The arguments that the environment adds to a command. They go ahead of the typed ones, which thus win.
fn from_environment(path: &[&str]) -> Result<Vec<String>, Diagnostic> {
    let specific = format!("TF_CLI_ARGS_{}", path.join("_").replace('-', "_"));
    let mut words = Vec::new();
    for name in [specific.as_str(), "TF_CLI_ARGS"] {
        let Some(text) = environment::text(name)? else { continue };
        words.extend(shlex::split(&text).ok_or_else(|| {
            invalid(format!("Invalid {name}")).with_detail("It has a quote that is never closed.")
        })?);
    }
    Ok(words)
}

fn explain(error: clap::Error) -> NotRun {
    use clap::error::ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand};
    let text = with_single_dashes(&error.to_string());
    match error.kind() {
        DisplayHelp => NotRun::Help(text),
        DisplayHelpOnMissingArgumentOrSubcommand => {
            invalid("Name a command").with_detail(text).into()
        }
        _ => {
            let text = text.strip_prefix("error: ").unwrap_or(&text);
            invalid("Invalid command line").with_detail(text).into()
        }
    }
}

/// Clap's text, with each `--name <VALUE>` as `-name=<VALUE>`.
fn with_single_dashes(text: &str) -> String {
    let mut pieces = text.split("--");
    let mut respelled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_name = piece.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '-');
        let name = &piece[..piece.len() - after_name.len()];
        let is_flag = !name.is_empty() && !respelled.ends_with(char::is_alphanumeric);
        respelled += if is_flag { "-" } else { "--" };
        respelled += name;
        match after_name.strip_prefix(" <") {
            // The saved plan is the one argument that may follow a switch.
            Some(value) if is_flag && !value.starts_with("PLAN>") => {
                respelled.extend(["=<", value])
            }
            _ => respelled += after_name,
        }
    }
    respelled
}

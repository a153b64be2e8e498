//! The environment variables that steer the command.

use opgraph::diag::{Code, Diagnostic};
use std::env;

/// A variable's value; an empty one counts as unset.
pub fn text(name: &str) -> Result<Option<String>, Diagnostic> {
    match env::var(name) {
        Ok(text) if text.is_empty() => Ok(None),
        Ok(text) => Ok(Some(text)),
        Err(env::VarError::NotPresent) => Ok(None),
        Err(env::VarError::NotUnicode(_)) => Err(Diagnostic::error(format!("Invalid {name}"))
            .with_code(Code::InvalidOption)
            .with_detail("This environment variable is not UTF-8.")),
    }
}

/// Whether questions may be asked: `-input` says, or else `TF_INPUT`.
pub fn allows_input(flag: Option<bool>) -> bool {
    flag.or_else(|| boolean(&env::var("TF_INPUT").ok()?)).unwrap_or(true)
}

/// Whether `NO_COLOR` or `TERM` rules colour out.
pub fn forbids_color() -> bool {
    env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) || has_dumb_terminal()
}

/// Whether the terminal, if there is one, cannot redraw a line.
pub fn has_dumb_terminal() -> bool {
    env::var_os("TERM").is_none_or(|name| name == "dumb")
}

/// A boolean in any spelling that OpenTofu takes.
pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Refuses the variables that would change what OpenTofu does, and that cannot be honoured.
pub fn refuse_unsupported() -> Result<(), Diagnostic> {
    let unsupported = [(
        "TF_REATTACH_PROVIDERS",
        "To run a provider of your own, use dev_overrides in the CLI configuration.",
    )];
    match unsupported
        .into_iter()
        .find(|(name, _)| env::var_os(name).is_some_and(|value| !value.is_empty()))
    {
        Some((name, why)) => Err(Diagnostic::error(format!("{name} is not supported"))
            .with_code(Code::Unsupported)
            .with_detail(why)),
        None => Ok(()),
    }
}

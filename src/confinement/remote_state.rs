//! One state that `terraform_remote_state` may read.

use crate::value::{Type, Value};
use std::fmt;

#[derive(Clone)]
pub(super) struct RemoteState {
    backend: String,
    config: Value,
    workspace: String,
}

impl RemoteState {
    pub fn new(backend: &str, config: &Value, workspace: &str) -> Self {
        Self { backend: backend.into(), config: config.unmarked(), workspace: workspace.into() }
    }

    /// Whether a data source's arguments name this state, or could once they are known.
    pub fn may_be(&self, arguments: &Value) -> bool {
        if !arguments.is_known() {
            return true;
        }
        let no_settings = Value::object::<&str>([]);
        let config = setting(arguments, "config").unwrap_or(&no_settings);
        let own_config = if self.config.is_null() { &no_settings } else { &self.config };
        let is = |given: &Value, own: &str| may_equal(given, &own.into());
        setting(arguments, "backend").is_some_and(|backend| is(backend, &self.backend))
            && is(setting(arguments, "workspace").unwrap_or(&"default".into()), &self.workspace)
            && may_equal(config, own_config)
    }
}

/// To a backend, a setting that is null is not set.
fn setting<'a>(settings: &'a Value, name: &str) -> Option<&'a Value> {
    settings.get(name).filter(|value| !value.is_null())
}

/// Compares as a backend reads: a map is an object, a list is a tuple, and `true` is `"true"`.
fn may_equal(given: &Value, own: &Value) -> bool {
    if !given.is_known() {
        return true;
    }
    if let (Some(given_entries), Some(own_entries)) = (given.entries(), own.entries()) {
        let mut names = given_entries.keys().iter().chain(own_entries.keys());
        return names.all(|name| match (setting(given, name), setting(own, name)) {
            (Some(given), Some(own)) => may_equal(given, own),
            (Some(given), None) => !given.is_known(),
            (None, own) => own.is_none(),
        });
    }
    if let (Some(given), Some(own)) = (given.elements(), own.elements()) {
        return given.len() == own.len() && given.iter().zip(own).all(|(a, b)| may_equal(a, b));
    }
    match (given.convert(&Type::String), own.convert(&Type::String)) {
        (Ok(given), Ok(own)) => own.is_known() && given.as_str() == own.as_str(),
        _ => false,
    }
}

/// Leaves out the settings, which may hold credentials.
impl fmt::Debug for RemoteState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteState")
            .field("backend", &self.backend)
            .field("workspace", &self.workspace)
            .finish_non_exhaustive()
    }
}

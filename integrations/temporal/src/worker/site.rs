//! What the stacks on one worker share.

use crate::{Error, Fleet};
use opgraph::addr::ProviderSource;
use opgraph::provider::plugin::SchemaCache;
use opgraph::state::Backends;
use opgraph::{Engine, ProviderPool};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

/// Variables that hold the fleet's own credentials, which no plugin or provisioner is given.
const PRIVATE_PREFIXES: [&str; 2] = ["OPGRAPH_FLEET", "TEMPORAL_"];

pub(super) struct Site {
    pub fleet: Fleet,
    pub pattern: Engine,
    pub work_dir: PathBuf,
    pub env: BTreeMap<OsString, OsString>,
    pub backends: Backends,
    pub schemas: SchemaCache,
    /// It keeps none that is configured: stacks take turns in a folder, and one may have read its files.
    pub providers: ProviderPool,
    pub own_providers: Vec<ProviderSource>,
}

impl Site {
    /// Makes the work folder, and completes the environment and the pattern.
    pub fn settle_in(mut self) -> Result<Self, Error> {
        let given = self.work_dir;
        let unusable =
            |error| Error::Invalid(format!("Cannot use the work folder {given:?}: {error}."));
        for part in ["plugins", "folders", "rescued"] {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(given.join(part))
                .map_err(unusable)?;
        }
        self.work_dir = given.canonicalize().map_err(unusable)?;

        self.env.retain(|name, _| {
            !PRIVATE_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix))
        });
        let cache = self.work_dir.join("plugins");
        self.env.entry("TF_PLUGIN_CACHE_DIR".into()).or_insert(cache.into());
        self.pattern = self.pattern.locking(true).env(&self.env).backends(self.backends.clone());
        self.pattern = self.pattern.provider_pool(self.providers.clone());
        Ok(self)
    }
}

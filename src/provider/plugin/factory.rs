//! A plugin's program, from which any number of providers are started.

use super::cache::Key;
use super::client::Client;
use super::connection::Connection;
use super::described::{Described, Environment, PluginSchemas};
use super::{FileId, SchemaCache, cache};
use crate::diag::Diagnostic;
use crate::provider::{Provider, ProviderFactory, StartRequest};
use crate::schema::ProviderSchema;
use futures::future::BoxFuture;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::task::spawn_blocking;

/// A provider that is a program of its own, such as `terraform-provider-aws`.
///
/// Each start runs a new process, with the run's environment and folder. The process ends when its
/// provider is shut down or dropped and, on Linux, when this process dies. Its logs go to `tracing` if
/// that environment sets `TF_LOG` or `TF_LOG_PROVIDER`. The tokio runtime must have I/O and time enabled.
#[derive(Clone, Debug)]
pub struct Plugin {
    program: PathBuf,
    name: Arc<str>,
    version: Option<String>,
    memory: SchemaCache,
    file: Option<PathBuf>,
    /// The hash of its package, and the program as it was then.
    hashed: Option<(String, FileId)>,
}

impl Plugin {
    /// The plugin at this path. A relative path starts from the process's working directory.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        let program = program.into();
        let name = program.display().to_string().into();
        let program = std::path::absolute(&program).unwrap_or(program);
        Self { program, name, version: None, memory: SchemaCache::new(), file: None, hashed: None }
    }

    /// Shares its schema through this cache, instead of one of its own.
    #[must_use]
    pub fn schema_cache(mut self, cache: &SchemaCache) -> Self {
        self.memory = cache.clone();
        self
    }

    /// Keeps its schema in this file, so that later processes need not ask for it.
    ///
    /// A file that is damaged or from another program is replaced; one that cannot be written is done without.
    #[must_use]
    pub(crate) fn schema_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.file = Some(file.into());
        self
    }

    /// Sets what messages call it.
    pub(crate) fn named(mut self, name: &dyn std::fmt::Display) -> Self {
        self.name = name.to_string().into();
        self
    }

    /// Says which release it is, so that a plan made with it is refused with another.
    #[must_use]
    pub fn with_version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Lets it share its schema with the other copies of the package that has this hash.
    pub(crate) fn in_package(mut self, hash: Option<String>) -> Self {
        self.hashed = hash.zip(FileId::of(&self.program).ok());
        self
    }

    fn key(&self, program: &FileId) -> Key {
        match &self.hashed {
            Some((hash, then)) if then == program => Key::Package(hash.clone()),
            _ => Key::File(program.clone()),
        }
    }

    pub(super) async fn recall(&self, program: &FileId) -> Option<Arc<PluginSchemas>> {
        if let Some(schemas) = self.memory.get(&self.key(program)) {
            return Some(schemas);
        }
        let file = self.file.clone()?;
        let name = Arc::clone(&self.name);
        let id = program.clone();
        let load = move || PluginSchemas::new(&name, cache::read(&file, &id)?).ok();
        let schemas = Arc::new(spawn_blocking(load).await.ok()??);
        self.memory.insert(self.key(program), &schemas);
        Some(schemas)
    }

    pub(super) async fn remember(
        &self,
        program: &FileId,
        schemas: &Arc<PluginSchemas>,
        described: Described,
    ) {
        self.memory.insert(self.key(program), schemas);
        let Some(file) = self.file.clone() else { return };
        let program = program.clone();
        if let Ok(Err(error)) =
            spawn_blocking(move || cache::write(&file, &program, &described)).await
        {
            tracing::debug!(provider = &*self.name, %error, "the schema could not be cached");
        }
    }
}

impl ProviderFactory for Plugin {
    fn start(&self, request: StartRequest) -> BoxFuture<'_, Result<Arc<dyn Provider>, Diagnostic>> {
        Box::pin(async move {
            let before = FileId::of(&self.program).ok();
            let connection = Connection::open(&self.program, &self.name, &request).await?;
            // If the file changed meanwhile, nobody knows which program is running.
            let program = before
                .filter(|before| FileId::of(&self.program).is_ok_and(|after| after == *before));
            Ok(Arc::new(Client::new(connection, self.clone(), program, Environment::of(&request)))
                as Arc<dyn Provider>)
        })
    }

    fn known_schema_for<'a>(
        &'a self,
        request: &'a StartRequest,
    ) -> BoxFuture<'a, Option<Arc<ProviderSchema>>> {
        Box::pin(async {
            let schemas = self.recall(&FileId::of(&self.program).ok()?).await?;
            if schemas.holds_in(Environment::of(request)) {
                Some(Arc::clone(&schemas.schema))
            } else {
                None
            }
        })
    }

    fn version(&self) -> Option<String> {
        self.version.clone()
    }

    fn package_id(&self) -> Option<String> {
        Some(match self.key(&FileId::of(&self.program).ok()?) {
            Key::Package(hash) => hash,
            Key::File(file) => format!("{} {}", file.stamp, file.path.display()),
        })
    }

    fn known_schema(&self) -> BoxFuture<'_, Option<Arc<ProviderSchema>>> {
        Box::pin(async {
            let schemas = self.recall(&FileId::of(&self.program).ok()?).await?;
            Some(Arc::clone(&schemas.schema))
        })
    }
}

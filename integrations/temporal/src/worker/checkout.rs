//! A stack's files on this worker, with the engine that runs them.

use super::folder::Folder;
use super::halt::Halt;
use super::site::Site;
use crate::Name;
use crate::storage::archive::{self, Origin};
use crate::storage::{Bundle, Bytes, Settings, Source};
use opgraph::config::{Files, LoadOptions, Variables};
use opgraph::install::{Installed, Installer, Sources};
use opgraph::state::{BackendBlock, Encryption, State, Store};
use opgraph::{Config, Engine, Stop};
use std::path::Path;
use std::sync::Arc;

pub(super) struct Checkout {
    pub config: Config,
    pub variables: Variables,
    pub encryption: Encryption,
    pub store: Arc<dyn Store>,
    pub engine: Engine,
    pub settings: Settings,
    pub folder: Folder,
    installer: Installer,
}

impl Checkout {
    /// Fetches what the bundle lacks. One that has been prepared lacks nothing but its providers.
    pub async fn open(
        site: &Site,
        stack: &Name,
        bundle: Bundle,
        stop: &Stop,
    ) -> Result<Self, Halt> {
        let Bundle { source, settings } = bundle;
        let folder = {
            let work_dir = site.work_dir.clone();
            let stack = stack.clone();
            let settings = settings.clone();
            blocking(move || Folder::take(&work_dir, &stack, &settings)).await?
        };
        let root = &folder.root;
        let sources = Sources::from_env_with_cwd(root, ".", &site.env)?;
        let bytes = match source {
            Source::Archive(Bytes(bytes)) => bytes,
            Source::Address(address) => fetch(&address, &folder, &sources, stop).await?,
        };
        let top = folder.top.clone();
        blocking(move || archive::unpack(&bytes, &top).map_err(Halt::local)).await?;

        let installed = Installed::new(root, &folder.plugins).schema_cache(&site.schemas);
        let mut installer = Installer::new(&installed, &sources).stop(stop);
        for source in &site.own_providers {
            installer = installer.skip_provider(source.clone());
        }
        let variables = variables(site, root, &settings)?;
        let options = LoadOptions::new()
            .variables(variables.clone())
            .workspace(&settings.workspace)
            .stop(stop.clone());
        let config = installer.install_modules(&options).await?;

        let store = store(site, root, &settings, &config, &variables)?;
        let encryption =
            Encryption::from_config(&config, &variables, &site.backends, root, &site.env)?;
        let engine = site.pattern.clone().base_dir(root).plugins(installed);
        let engine =
            engine.workspace(&settings.workspace).store(Arc::clone(&store)).encryption(&encryption);
        Ok(Self { config, variables, encryption, store, engine, settings, folder, installer })
    }

    /// Installs those that the configuration or the state needs, in the versions that the lock file has.
    pub async fn install_providers(&self, state: &State) -> Result<(), Halt> {
        let mut required = self.config.required_providers();
        for (_, object) in state.objects() {
            required.entry(object.provider().source().clone()).or_default();
        }
        self.installer.install_providers(&required).await?;
        Ok(())
    }

    /// The folder as it is now, so that no later step fetches a newer commit, module or provider.
    pub async fn bundle(&self) -> Result<Bundle, Halt> {
        let top = self.folder.top.clone();
        let mut settings = self.settings.clone();
        blocking(move || {
            let bytes = pack(&top, Origin::Prepared)?;
            // A false alarm only keeps the stack from sharing a folder with others.
            let text = String::from_utf8_lossy(&bytes);
            settings.needs_fixed_path = text.contains("abspath") || text.contains("path.cwd");
            Ok(Bundle { source: Source::Archive(Bytes(bytes)), settings })
        })
        .await
    }
}

/// Gives what a client would have sent, had it submitted a copy of the address as a folder.
async fn fetch(
    address: &str,
    folder: &Folder,
    sources: &Sources,
    stop: &Stop,
) -> Result<Vec<u8>, Halt> {
    let download = folder.download.clone();
    Installer::new(&Installed::new(&download, &folder.plugins), sources)
        .stop(stop)
        .copy_module(address)
        .await?;
    blocking(move || pack(&download, Origin::Submitted)).await
}

fn pack(dir: &Path, origin: Origin) -> Result<Vec<u8>, Halt> {
    archive::pack(dir, origin).map_err(|error| Halt::fault("its files cannot be stored", error))
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Halt> + Send + 'static,
) -> Result<T, Halt> {
    tokio::task::spawn_blocking(work).await.map_err(Halt::local)?
}

/// In OpenTofu's order, where the later wins.
fn variables(site: &Site, root: &Path, settings: &Settings) -> Result<Variables, Halt> {
    let mut variables = Variables::from_env(&site.env)?;
    variables.add_auto_files(root)?;
    for (name, text) in &settings.variable_files {
        let files = Files::from_pairs([(name, text)])?;
        variables.add_file_with(name, &LoadOptions::new().files(&files))?;
    }
    for (name, text) in &settings.variables {
        variables.set_text(name, text);
    }
    Ok(variables)
}

fn store(
    site: &Site,
    root: &Path,
    settings: &Settings,
    config: &Config,
    variables: &Variables,
) -> Result<Arc<dyn Store>, Halt> {
    let Some(block) = BackendBlock::of(config).filter(|block| block.kind() != "local") else {
        return Err(Halt::fault(
            "it has no backend that workers can share",
            "A state in a worker's folder would be lost. Give the root module a backend block, such as \
             backend \"pg\" {}.",
        ));
    };
    let mut values = block.settings(Some(variables), root)?;
    for (name, text) in &settings.backend_config {
        values = values.with(name, text.as_str());
    }
    let backend = site.backends.open_block(&block, &values, root, &site.env)?;
    let store = backend.store(&settings.workspace)?;
    if !store.can_lock() {
        return Err(Halt::fault(
            "its backend has no lock",
            "Only the state's lock keeps out a worker that seemed dead. Set use_lockfile or \
             dynamodb_table for s3, and lock_address for http.",
        ));
    }
    Ok(store)
}

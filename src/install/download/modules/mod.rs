//! Installing modules.
//!
//! A module's own calls are known only once it has arrived, so the configuration is loaded in rounds. Each
//! round notes the calls that have no package yet, and those are fetched together into a staging folder.
//! When a round needs nothing more, all of them are moved into place.

mod address;
mod archive;
mod fetcher;
mod git;
mod query;
mod registry;
#[cfg(feature = "s3")]
mod s3;
mod staging;
mod tar;
mod tree;
mod walk;

use super::event::Dependency;
use super::job::{Job, cannot_install};
use super::net::Network;
use super::resolver::ModuleResolver;
use crate::config::installed::source::ModuleSource;
use crate::config::{Config, LoadOptions};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::install::disk;
use crate::install::lock::LockMode;
use fetcher::{Call, Fetcher};
use futures::future::join_all;
use staging::Staging;
use std::path::Path;
use std::{fs, io};
use walk::Walk;

pub(super) struct Modules<'a> {
    pub job: &'a Job,
    pub network: &'a Network,
    pub root: &'a Path,
    pub resolver: Option<&'a dyn ModuleResolver>,
}

impl Modules<'_> {
    pub async fn install(
        self,
        options: &LoadOptions,
        mode: LockMode,
    ) -> Result<Config, Diagnostics> {
        let mut options = options.clone();
        options.stop.get_or_insert_with(|| self.job.stop.clone());
        let walk = Walk::new(self.root, &options, mode)?;
        let (mut walk, mut loaded) = self.load(walk).await?;
        // Only a path that leaves its package can find new calls after the move, and so go round again.
        while walk.has_wants() {
            let staging = Staging::new(self.job.lock(Staging::path(&walk.modules_dir())).await?)?;
            let fetcher = Fetcher::new(self.job, self.network, self.resolver, staging.dir());
            while walk.has_wants() {
                let calls = walk.take_wants();
                let mut fetches = Vec::new();
                for call in &calls {
                    fetches.push(self.job.in_turn(Box::pin(fetcher.fetch(call))));
                }
                let outcomes = join_all(fetches).await;
                for (call, outcome) in calls.into_iter().zip(outcomes) {
                    walk.note_fetched(call, outcome);
                }
                (walk, loaded) = self.load(walk).await?;
            }
            drop(fetcher);
            if walk.has_failures() {
                return loaded;
            }
            walk = self.job.blocking(move || walk.commit(&staging).map(|()| walk)).await?;
            (walk, loaded) = self.load(walk).await?;
        }
        self.job.blocking(move || walk.write_manifest()).await?;
        loaded
    }

    async fn load(
        &self,
        mut walk: Walk,
    ) -> Result<(Walk, Result<Config, Diagnostics>), Diagnostic> {
        let load = move || {
            let loaded = walk.load();
            Ok((walk, loaded))
        };
        self.job.blocking(load).await
    }

    pub async fn copy_to_root(self, source: &str) -> Result<(), Diagnostics> {
        let root = self.root.to_owned();
        let failed = |error| cannot_install(&Dependency::Module(String::new()), error);
        let unwritable = |error| disk::cannot_write(self.root, &error);
        if has_configuration(&root).map_err(unwritable)? {
            let summary = format!("{} has configuration files already", root.display());
            return Err(failed(Code::InvalidOption.error(summary)).into());
        }
        let is_local = source.starts_with("./") || source.starts_with("../");
        let source = if is_local {
            let dir = crate::files::clean(&root.canonicalize().map_err(unwritable)?.join(source));
            ModuleSource::parse(&dir.to_string_lossy())?
        } else {
            ModuleSource::parse(source)?
        };
        let scratch = tempfile::Builder::new().prefix(".opgraph-").tempdir_in(&root);
        let scratch = scratch.map_err(unwritable)?;
        let call = Call { key: String::new(), source, constraint: None };
        let fetcher = Fetcher::new(self.job, self.network, self.resolver, scratch.path());
        let fetched = fetcher.fetch(&call).await?;
        drop(fetcher);
        let module = fetched.package.join(fetched.subfolder);
        let copy = move || tree::copy_into(&module, &scratch.path().join("copy"), &root);
        Ok(self.job.blocking(copy).await.map_err(failed)?)
    }
}

fn has_configuration(dir: &Path) -> io::Result<bool> {
    for entry in fs::read_dir(dir)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let name = name.strip_suffix(".json").unwrap_or(&name);
        if !name.starts_with('.') && (name.ends_with(".tf") || name.ends_with(".tofu")) {
            return Ok(true);
        }
    }
    Ok(false)
}

//! Installing, locking and mirroring providers, from wherever the sources say.

mod catalog;
mod fetch;
mod network_mirror;
mod oci_mirror;
mod registry;
mod release;
mod signature;
#[cfg(test)]
mod tests;

use super::event::Dependency;
use super::job::Job;
use super::net::Network;
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::install::installed::Installed;
use crate::install::lock::LockMode;
use crate::install::lock_update::{LockUpdate, Provided};
use crate::install::report::InstallReport;
use crate::install::requirement::Requirement;
use crate::install::sources::Sources;
use fetch::Fetch;
use futures::future::join_all;
use std::collections::BTreeMap;
use std::path::Path;

/// What is done with each provider.
#[derive(Clone, Copy)]
enum Goal<'a> {
    Install,
    Lock(&'a [String]),
    Mirror(&'a [String], &'a Path),
}

pub(super) struct Providers<'a> {
    pub job: &'a Job,
    pub network: &'a Network,
    pub installed: &'a Installed,
    pub sources: &'a Sources,
    pub mode: LockMode,
    pub required: BTreeMap<ProviderSource, Vec<String>>,
}

impl Providers<'_> {
    pub async fn install(self) -> Result<InstallReport, Diagnostics> {
        let update = self.provide_all(Goal::Install).await?;
        self.job.blocking(|| update.finish()).await
    }

    pub async fn lock(self, platforms: &[String]) -> Result<InstallReport, Diagnostics> {
        check_platforms(platforms)?;
        let mut update = self.provide_all(Goal::Lock(platforms)).await?;
        update.keep_other_entries();
        self.job.blocking(|| update.finish()).await
    }

    pub async fn mirror(
        self,
        platforms: &[String],
        dir: &Path,
    ) -> Result<InstallReport, Diagnostics> {
        check_platforms(platforms)?;
        self.provide_all(Goal::Mirror(platforms, dir)).await?.finish_unwritten()
    }

    async fn provide_all(&self, goal: Goal<'_>) -> Result<LockUpdate, Diagnostics> {
        let (mut update, requirements) =
            LockUpdate::begin(&self.installed.root, &self.required, self.sources, self.mode)?;
        let mut fetches = Vec::new();
        for requirement in &requirements {
            fetches.push(self.job.in_turn(Box::pin(self.provide(requirement, goal))));
        }
        for outcome in join_all(fetches).await {
            update.add(outcome);
        }
        Ok(update)
    }

    async fn provide(
        &self,
        requirement: &Requirement,
        goal: Goal<'_>,
    ) -> Result<Provided, Diagnostic> {
        let reporter = self.job.reporter(Dependency::Provider(requirement.source.clone()));
        let fetch = Fetch::new(self.job, self.network, self.sources, requirement, &reporter);
        match goal {
            Goal::Install => fetch.install(&self.installed.data_dir).await,
            Goal::Lock(platforms) => fetch.lock(platforms).await,
            Goal::Mirror(platforms, dir) => fetch.mirror(platforms, dir).await,
        }
    }
}

fn check_platforms(platforms: &[String]) -> Result<(), Diagnostic> {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    if platforms.is_empty() {
        return Err(Code::InvalidOption.error("No platform is named"));
    }
    for platform in platforms {
        if !platform.split_once('_').is_some_and(|(os, arch)| is_word(os) && is_word(arch)) {
            let detail = "A platform is a system and an architecture, such as linux_amd64.";
            let error = Code::InvalidOption.error(format!("Invalid platform {platform:?}"));
            return Err(error.with_detail(detail));
        }
    }
    Ok(())
}

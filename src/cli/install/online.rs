//! Installing with downloads, their progress, and a stop at a signal.

use super::Required;
use crate::failure::Result;
use crate::project::Project;
use crate::ui::downloads::Downloads;
use opgraph::Config;
use opgraph::config::LoadOptions;
use opgraph::diag::Diagnostics;
use opgraph::install::{InstallReport, Installer, LockMode, Sources};
use std::path::Path;

pub struct Install<'a> {
    project: &'a Project<'a>,
    installer: Installer,
}

impl<'a> Install<'a> {
    pub fn new(project: &'a Project<'a>, sources: Sources, mode: LockMode) -> Self {
        let installer = Installer::new(&project.installed(), &sources).allow_instance_identity();
        Self { project, installer: installer.lock_mode(mode).stop(&project.signals.stop()) }
    }

    pub async fn modules(&self, options: &LoadOptions) -> Result<&'static Config> {
        Ok(crate::keep(self.run(async |installer| installer.install_modules(options).await).await?))
    }

    pub async fn providers(&self, required: &Required) -> Result<InstallReport> {
        self.run(async |installer| installer.install_providers(required).await).await
    }

    pub async fn copy_module(&self, source: &str) -> Result {
        self.run(async |installer| installer.copy_module(source).await).await
    }

    pub async fn lock(&self, required: &Required, platforms: &[String]) -> Result<InstallReport> {
        self.run(async |installer| installer.lock_providers(required, platforms).await).await
    }

    pub async fn mirror(
        &self,
        required: &Required,
        platforms: &[String],
        dir: &Path,
    ) -> Result<InstallReport> {
        self.run(async |installer| installer.mirror_providers(required, platforms, dir).await).await
    }

    async fn run<T>(
        &self,
        call: impl AsyncFnOnce(Installer) -> Result<T, Diagnostics>,
    ) -> Result<T> {
        let _shield = self.project.signals.shield();
        let (downloads, installer) = Downloads::watch(self.project.ui, self.installer.clone());
        Ok(downloads.during(call(installer)).await?)
    }
}

//! Installing in a build that cannot download: providers from local mirrors, and no modules.

use super::Required;
use crate::failure::{Failure, Result};
use crate::project::Project;
use opgraph::Config;
use opgraph::config::LoadOptions;
use opgraph::diag::{Code, Diagnostic};
use opgraph::install::{InstallReport, LockMode, Sources};
use std::path::Path;

pub struct Install<'a> {
    project: &'a Project<'a>,
    sources: Sources,
    mode: LockMode,
}

impl<'a> Install<'a> {
    pub fn new(project: &'a Project<'a>, sources: Sources, mode: LockMode) -> Self {
        Self { project, sources, mode }
    }

    pub async fn modules(&self, options: &LoadOptions) -> Result<&'static Config> {
        self.project.config(options).map_err(explained)
    }

    pub async fn providers(&self, required: &Required) -> Result<InstallReport> {
        let report = self.project.installed().install(required, &self.sources, self.mode);
        report.map_err(|errors| explained(errors.into()))
    }

    pub async fn copy_module(&self, _source: &str) -> Result {
        Err(cannot_download().into())
    }

    pub async fn lock(&self, _: &Required, _platforms: &[String]) -> Result<InstallReport> {
        Err(cannot_download().into())
    }

    pub async fn mirror(&self, _: &Required, _: &[String], _dir: &Path) -> Result<InstallReport> {
        Err(cannot_download().into())
    }
}

fn explained(failure: Failure) -> Failure {
    let needs_download =
        |error: &Diagnostic| matches!(error.code(), Code::Download | Code::ModuleNotInstalled);
    if failure.0.iter().any(needs_download) { failure.and(cannot_download()) } else { failure }
}

fn cannot_download() -> Diagnostic {
    Diagnostic::error("This build of opgraph downloads nothing")
        .with_code(Code::Unsupported)
        .with_detail(
            "Build it with the feature \"download\", or let `tofu` do this in the same folder.",
        )
}

//! Installing, as far as this build can. Both forms of `Install` have the same methods.

#[cfg(not(feature = "download"))]
mod offline;
#[cfg(feature = "download")]
mod online;

#[cfg(not(feature = "download"))]
pub use offline::Install;
#[cfg(feature = "download")]
pub use online::Install;

use crate::ui::Ui;
use opgraph::addr::ProviderSource;
use opgraph::install::InstallReport;
use std::collections::BTreeMap;

/// Providers, with the constraints on their versions.
pub type Required = BTreeMap<ProviderSource, Vec<String>>;

/// A line for each provider, which starts with `done` unless it was there already.
pub fn say_report(ui: &Ui, report: &InstallReport, done: &str) {
    for provider in &report.providers {
        let done = if provider.reused { "Kept" } else { done };
        let signed = provider.signed_by.as_ref().map(|key| format!(", signed by the key {key}"));
        let signed = signed.unwrap_or_default();
        ui.say(&format!("{done} {} {}{signed}", provider.source, provider.version));
    }
    if report.lock_file_changed {
        ui.say(
            "The versions are recorded in .terraform.lock.hcl, which belongs in version control.",
        );
    }
    ui.diagnostics(&report.warnings);
}

//! `version`.

use crate::project::Project;
use crate::ui::json::{OWN_VERSION, TOFU_VERSION};
use opgraph::install::platform;
use std::collections::BTreeMap;

pub fn print(project: &Project<'_>) {
    let ui = project.ui;
    // Terragrunt takes the first two words for the dialect and the version of the program that it runs.
    ui.say(&format!("OpenTofu v{TOFU_VERSION} command line, provided by opgraph v{OWN_VERSION}"));
    ui.say(&format!("on {}", platform()));
    ui.list(
        locked(project).iter().map(|(source, version)| format!("+ provider {source} v{version}")),
    );
}

pub fn print_json(project: &Project<'_>) {
    let version = serde_json::json!({
        "terraform_version": TOFU_VERSION,
        "opgraph_version": OWN_VERSION,
        "platform": platform(),
        "provider_selections": locked(project),
    });
    project.ui.say(&format!("{version:#}"));
}

/// A damaged lock file is for other commands to complain of.
fn locked(project: &Project<'_>) -> BTreeMap<String, String> {
    let versions = project.installed().locked_versions().unwrap_or_default();
    versions.into_iter().map(|(source, version)| (source.to_string(), version)).collect()
}

//! `version`.

use crate::project::Project;
use crate::ui::json::{OWN_VERSION, TOFU_VERSION};
use std::collections::BTreeMap;

pub fn run(project: &Project<'_>, json: bool) {
    // A damaged lock file is for other commands to complain of.
    let locked = project.installed().locked_versions().unwrap_or_default();
    let platform = opgraph::install::platform();
    if json {
        let selections: BTreeMap<_, _> =
            locked.iter().map(|(source, version)| (source.to_string(), version)).collect();
        let version = serde_json::json!({
            "terraform_version": TOFU_VERSION,
            "opgraph_version": OWN_VERSION,
            "platform": platform,
            "provider_selections": selections,
        });
        return project.ui.say(&format!("{version:#}"));
    }
    project.ui.say(&format!(
        "opgraph v{OWN_VERSION}, compatible with OpenTofu v{TOFU_VERSION}\non {platform}"
    ));
    project
        .ui
        .list(locked.iter().map(|(source, version)| format!("+ provider {source} v{version}")));
}

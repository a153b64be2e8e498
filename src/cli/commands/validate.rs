//! `validate`.

use crate::args::Validate;
use crate::failure::{Failure, Result};
use crate::project::Project;
use crate::ui::json;
use opgraph::diag::{Diagnostics, Severity};

pub async fn run(project: &Project<'_>, args: &Validate) -> Result {
    let checked = check(project, args).await;
    if !args.json {
        project.ui.diagnostics(&checked?);
        project.ui.say("Success! The configuration is valid.");
        return Ok(());
    }
    let (Ok(found) | Err(Failure(found))) = &checked;
    let errors = found.iter().filter(|found| found.severity() == Severity::Error).count();
    let result = serde_json::json!({
        "format_version": "1.0",
        "valid": checked.is_ok(),
        "error_count": errors,
        "warning_count": found.len() - errors,
        "diagnostics": found.iter().map(json::diagnostic).collect::<Vec<_>>(),
    });
    project.ui.say(&format!("{result:#}"));
    checked.map(drop).map_err(|_| Failure::default())
}

/// Gives the warnings.
async fn check(project: &Project<'_>, args: &Validate) -> Result<Diagnostics> {
    let config = project
        .config(&project.load_options(&project.variables(&args.variables)?).allow_empty(true))?;
    Ok(project.with_plugins(project.engine())?.validate(config).await?)
}

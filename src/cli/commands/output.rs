//! `output`.

use crate::args::Output;
use crate::failure::{Failure, Result};
use crate::project::Project;
use opgraph::diag::Diagnostic;
use opgraph::{Type, Value, render};

pub async fn run(project: &Project<'_>, args: &Output) -> Result {
    let (ui, state) = (project.ui, project.read_state(&project.state_engine(&args.state)?).await?);
    let advice = "Outputs are stored by `opgraph apply`, and by `opgraph apply -refresh-only`.";
    let Some(name) = &args.name else {
        match (args.json, state.outputs().next()) {
            (true, _) => ui.say(render::outputs_json(state).trim_end()),
            (false, Some(_)) => ui.outputs(state, args.show_sensitive),
            (false, None) => {
                ui.diagnostics(&[Diagnostic::warning("No outputs found").with_detail(advice)])
            }
        }
        return Ok(());
    };
    let value = state
        .output(name)
        .ok_or_else(|| Failure::new(format!("Output {name:?} not found"), advice))?;
    match (args.json, args.raw) {
        (true, _) => ui.say(&value.to_json_string()),
        (false, true) => ui.data(raw(name, value)?),
        (false, false) => ui.say(&render::revealed_value_text(value)),
    }
    Ok(())
}

fn raw(name: &str, value: &Value) -> Result<String> {
    if let Some(text) = value.convert(&Type::String).ok().as_ref().and_then(Value::as_str) {
        return Ok(text.to_owned());
    }
    let what = if value.is_null() { "null" } else { "a collection or an object" };
    let detail = format!(
        "{name:?} is {what}, and -raw prints only a string, a number or a bool. Use -json."
    );
    Err(Failure::new("Unsupported value for -raw", detail))
}

//! `output`.

use crate::args::Output;
use crate::failure::{Failure, Result};
use crate::project::Project;
use crate::ui::Secrets;
use opgraph::diag::{Code, Diagnostic};
use opgraph::{Type, Value, render};

pub async fn run(project: &Project<'_>, args: &Output) -> Result {
    let ui = project.ui;
    let state = project.read_state(&project.state_engine(&args.state)?).await?;
    let advice = "Outputs are stored by `opgraph apply`, and by `opgraph apply -refresh-only`.";
    let Some(name) = &args.name else {
        if args.json {
            ui.say(render::outputs_json(state).trim_end());
        } else if state.outputs().next().is_some() {
            ui.outputs(state, if args.show_sensitive { Secrets::Shown } else { Secrets::Hidden });
        } else {
            let warning = Diagnostic::warning("No outputs found").with_code(Code::InvalidAddress);
            ui.diagnostics(&[warning.with_detail(advice)]);
        }
        return Ok(());
    };
    let value = state.output(name).ok_or_else(|| {
        Failure::coded(Code::InvalidAddress, format!("Output {name:?} not found"), advice)
    })?;
    if args.json {
        ui.say(&value.to_json_string());
    } else if args.raw {
        ui.data(raw(name, value)?);
    } else {
        ui.say(&render::revealed_value_text(value));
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
    Err(Failure::coded(Code::InvalidOption, "Unsupported value for -raw", detail))
}

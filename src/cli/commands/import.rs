//! `import`.

use crate::args::Import;
use crate::failure::Result;
use crate::locking::with_session;
use crate::project::{Project, with_call_flags};
use crate::ui::Progress;
use crate::{backend, environment};
use opgraph::{PlanOptions, Session};

pub async fn run(project: &Project<'_>, args: &Import) -> Result {
    let flags = &args.edit.state;
    let mut variables = project.variables(&flags.variables)?;
    let config = project.config(&project.load_options(&variables))?;
    let backend = backend::Block::of(project, config, &variables)?.backend(project)?;
    let engine = project.engine_on(&backend, &project.workspace()?, flags.state.as_deref())?;
    let engine = with_call_flags(project.with_plugins(engine)?, &args.calls, config)?;
    if environment::allows_input(args.input.input) {
        project.ask_for_missing(config, &mut variables, |_| true).await;
    }
    let work = async |session: &mut Session| {
        let (progress, events) = Progress::new(project.ui, false);
        let options =
            PlanOptions::new().variables(variables).stop(project.signals.stop()).events(events);
        Ok(progress.during(session.import(config, args.address.clone(), &args.id, options)).await?)
    };
    let warnings = with_session(project, engine, &args.edit.lock, "import", work).await?;
    project.ui.diagnostics(&warnings);
    project.ui.say(&format!("\nImport successful! {} is now in the state.", args.address));
    Ok(())
}

//! What is asked of planning, and the passes that every kind of request begins with.

use super::inputs::Inputs;
use super::options::PlanOptions;
use super::stored::{adopt_providers, providers_of};
use super::validate::{Coverage, check_declarations};
use crate::analysis::{Analysis, analyse};
use crate::config::Config;
use crate::diag::Diagnostics;
use crate::eval::{Environment, Phase};
use crate::runtime::Services;
use crate::state::State;
use std::sync::Arc;

pub(crate) struct Request {
    pub services: Services,
    pub config: Config,
    pub state: State,
    /// The identity of the state's store, if it has one.
    pub store: Option<String>,
    pub options: PlanOptions,
}

/// A configuration that has been analysed and checked, with its variables.
pub(super) struct Prepared {
    pub analysis: Arc<Analysis>,
    pub env: Environment,
    pub inputs: Inputs,
    /// An error for each required variable that has no value.
    pub missing: Diagnostics,
    pub state: State,
}

impl Request {
    /// Only loading the schemas does any I/O here.
    pub(super) async fn prepare(&self, coverage: Coverage) -> Result<Prepared, Diagnostics> {
        let services = self.services.clone();
        let config = self.config.clone();
        let variables = self.options.variables.clone();
        let mut state = self.state.clone();
        adopt_providers(&config, &mut state);
        let stored_providers = providers_of(&state);
        let schemas = services.schemas(&config, &stored_providers).await?;

        let analysing = move || {
            let env = services.settings.environment(Phase::Plan, jiff::Timestamp::now());
            let analysis = Arc::new(analyse(&config, schemas, &stored_providers, &env)?);
            services.reporter.warn(analysis.warnings.clone());
            let mut inputs = Inputs::read(&analysis.catalog, &variables, &env)?;
            services.reporter.warn(std::mem::take(&mut inputs.warnings));
            let missing = inputs.add_defaults(&analysis.catalog);
            check_declarations(&analysis, &services, &env, &inputs.values, coverage)?;
            Ok(Prepared { analysis, env, inputs, missing, state })
        };
        self.services.workers.run(analysing).await
    }
}

//! All that the expressions of one run can see.

use crate::addr::Name;
use crate::analysis::Analysis;
use crate::diag::Severity;
use crate::eval::{Environment, Phase};
use crate::runtime::providers::Functions;
use crate::runtime::settings::Settings;
use crate::runtime::values::Values;
use crate::value::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) struct Namespace {
    pub analysis: Arc<Analysis>,
    pub settings: Arc<Settings>,
    pub env: Environment,
    pub values: Values,
    /// The root module's variables.
    pub inputs: BTreeMap<Name, Value>,
    /// Whether every variable is unknown, whatever it is given.
    pub hides_variables: bool,
    /// What a condition that does not hold is. A run that makes nothing only warns.
    pub failed_condition: Severity,
    /// `None` while validating, when no provider is asked and every result is unknown.
    pub(in crate::runtime) functions: Option<Functions>,
}

impl Namespace {
    /// One in which every input is unknown.
    pub fn for_validation(
        analysis: &Arc<Analysis>,
        settings: &Arc<Settings>,
        env: &Environment,
    ) -> Self {
        Self {
            analysis: Arc::clone(analysis),
            settings: Arc::clone(settings),
            env: Environment { phase: Phase::Validate, ..env.clone() },
            values: Values::new(Arc::clone(analysis), env.limits.instances),
            inputs: BTreeMap::new(),
            hides_variables: true,
            failed_condition: Severity::Error,
            functions: None,
        }
    }

    /// The same, but for the variables, which have their values. It spends none of the run's budget.
    pub fn with_inputs(self, inputs: BTreeMap<Name, Value>) -> Self {
        let env = Environment { budget: Arc::default(), ..self.env };
        Self { env, inputs, hides_variables: false, ..self }
    }

    pub(super) fn is_validating(&self) -> bool {
        self.env.phase == Phase::Validate
    }
}

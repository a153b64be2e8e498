//! Makes each pass of a suspended evaluation see the results that the first one saw.
//!
//! An evaluation that needs a provider's function is run again once there is an answer. Without this,
//! `provider::x::f(uuid())` would ask a new question in every pass.

use crate::collections::Map;
use crate::diag::Span;
use crate::value::Value;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The results of functions that may answer differently each time, by call site and arguments.
#[derive(Default)]
pub(crate) struct Replay(Mutex<Map<(Span, Vec<Value>), Results>>);

/// What one call gave each time that it was reached, as in the rounds of a loop.
#[derive(Default)]
struct Results {
    values: Vec<Value>,
    /// How many of them this pass has taken.
    taken: usize,
}

impl Replay {
    /// Starts another pass.
    pub fn rewind(&self) {
        for results in self.calls().values_mut() {
            results.taken = 0;
        }
    }

    /// What the call gave at this point of an earlier pass, or else what `run` gives now.
    pub(super) fn recall<E>(
        &self,
        site: &Span,
        arguments: &[Value],
        run: impl FnOnce() -> Result<Value, E>,
    ) -> Result<Value, E> {
        let mut calls = self.calls();
        let results = calls.entry((site.clone(), arguments.to_vec())).or_default();
        if results.taken == results.values.len() {
            results.values.push(run()?);
        }
        results.taken += 1;
        Ok(results.values[results.taken - 1].clone())
    }

    fn calls(&self) -> MutexGuard<'_, Map<(Span, Vec<Value>), Results>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

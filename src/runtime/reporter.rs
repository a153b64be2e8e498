//! What a run has to say: warnings at its end, and events as it goes.

use super::event::{Activity, Event, EventSender};
use crate::addr::ObjectAddr;
use crate::collections::{Map, Set};
use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::lock;
use crate::value::Value;
use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;
use tokio::time::Instant;

/// When each call waited to be repeated.
pub(crate) type Pauses = Map<(ObjectAddr, Activity), Vec<Range<Instant>>>;

pub(crate) struct Reporter {
    events: Option<EventSender>,
    warnings: Mutex<Diagnostics>,
    pauses: Mutex<Pauses>,
}

impl Reporter {
    pub fn new(events: Option<EventSender>) -> Self {
        Self { events, warnings: Mutex::default(), pauses: Mutex::default() }
    }

    /// Any errors among these become warnings.
    pub fn warn(&self, diagnostics: impl Into<Diagnostics>) {
        let diagnostics: Diagnostics = diagnostics.into();
        if !diagnostics.is_empty() {
            lock(&self.warnings).extend(diagnostics.map(Diagnostic::into_warning));
        }
    }

    /// Adds the warnings among these to the run's, and gives back the errors.
    pub fn keep_warnings(&self, diagnostics: Diagnostics) -> Diagnostics {
        let (errors, warnings): (Diagnostics, Diagnostics) =
            diagnostics.into_iter().partition(Diagnostic::is_error);
        self.warn(warnings);
        errors
    }

    /// The warnings so far and then these errors, each said once, in the order of the source.
    pub fn conclude(&self, errors: Diagnostics) -> Diagnostics {
        let warnings = std::mem::take(&mut *lock(&self.warnings));
        let mut all: Vec<Diagnostic> = warnings.into_iter().chain(errors).collect();
        #[expect(
            clippy::mutable_key_type,
            reason = "a source caches its line starts, which the hash ignores"
        )]
        let mut seen = Set::default();
        all.retain(|diagnostic| seen.insert(diagnostic.clone()));
        all.sort_by_cached_key(|diagnostic| {
            let place =
                diagnostic.span().map(|span| (span.source().name.clone(), span.range().start));
            (diagnostic.is_error(), place)
        });
        all.into_iter().collect()
    }

    /// Makes the event only if somebody listens.
    pub fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(events) = &self.events {
            events.send(event());
        }
    }

    pub(super) fn retrying(
        &self,
        addr: &ObjectAddr,
        activity: Activity,
        attempt: u32,
        pause: Duration,
        errors: &Diagnostics,
    ) {
        let now = Instant::now();
        let until = now.checked_add(pause).unwrap_or(now);
        lock(&self.pauses).entry((addr.clone(), activity)).or_default().push(now..until);
        self.emit(|| Event::Retrying {
            address: addr.clone(),
            activity,
            attempt,
            pause,
            errors: errors.clone(),
        });
    }

    pub fn take_pauses(&self) -> Pauses {
        std::mem::take(&mut lock(&self.pauses))
    }

    pub fn begin<'a>(&'a self, address: &'a ObjectAddr, activity: Activity) -> Begun<'a> {
        self.emit(|| Event::Started { address: address.clone(), activity });
        let listener = self.events.as_ref().map(|events| (events, Instant::now()));
        Begun { listener, address, activity }
    }
}

/// An activity that has been announced, and whose end has not.
#[must_use]
pub(crate) struct Begun<'a> {
    listener: Option<(&'a EventSender, Instant)>,
    address: &'a ObjectAddr,
    activity: Activity,
}

impl Begun<'_> {
    /// `object` is where the event gets its id from, if all went well.
    pub fn end<T, E>(self, result: &Result<T, E>, object: Option<&Value>) {
        let Some((events, began)) = self.listener else { return };
        events.send(Event::Finished {
            address: self.address.clone(),
            activity: self.activity,
            succeeded: result.is_ok(),
            elapsed: began.elapsed(),
            id: if result.is_ok() { object.and_then(public_id) } else { None },
        });
    }
}

fn public_id(object: &Value) -> Option<std::sync::Arc<str>> {
    let id = object.get("id")?;
    if object.marks().is_empty() && id.marks().is_empty() { id.as_name().cloned() } else { None }
}

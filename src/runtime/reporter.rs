//! What a run has to say: warnings at its end, and events as it goes.

use super::event::{Activity, Event, EventSender};
use crate::addr::ObjectAddr;
use crate::collections::{Map, Set};
use crate::diag::{Diagnostic, Diagnostics, Subject, ToSubject};
use crate::exec::lock;
use crate::value::Value;
use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;
use tokio::time::Instant;

/// When calls were kept waiting after their steps had started.
#[derive(Default)]
pub(crate) struct Delays {
    /// When each waited to be repeated.
    pub pauses: Map<(ObjectAddr, Activity), Vec<Range<Instant>>>,
    /// When each that a hook or a rate limit held back was let go.
    pub starts: Map<(ObjectAddr, Activity), Instant>,
}

pub(crate) struct Reporter {
    events: Option<EventSender>,
    warnings: Mutex<Diagnostics>,
    /// Those of the warnings that no outcome has claimed yet.
    unclaimed: Mutex<Map<Subject, Diagnostics>>,
    delays: Mutex<Delays>,
}

impl Reporter {
    pub fn new(events: Option<EventSender>) -> Self {
        Self {
            events,
            warnings: Mutex::default(),
            unclaimed: Mutex::default(),
            delays: Mutex::default(),
        }
    }

    /// Any errors among these become warnings.
    pub fn warn(&self, diagnostics: impl Into<Diagnostics>) {
        let diagnostics: Diagnostics = diagnostics.into();
        for warning in diagnostics.map(Diagnostic::into_warning) {
            if let Some(subject) = warning.typed_subject() {
                lock(&self.unclaimed).entry(subject.clone()).or_default().push(warning.clone());
            }
            lock(&self.warnings).push(warning);
        }
    }

    /// The warnings about an object since this was last asked. They stay among the run's.
    pub fn claim_warnings(&self, addr: &ObjectAddr) -> Diagnostics {
        lock(&self.unclaimed).remove(&addr.to_subject()).unwrap_or_default()
    }

    pub fn has_unclaimed_warnings(&self) -> bool {
        !lock(&self.unclaimed).is_empty()
    }

    pub fn has_listener(&self) -> bool {
        self.events.is_some()
    }

    /// Adds the warnings among these to the run's, and gives back the errors.
    pub fn keep_warnings(&self, diagnostics: Diagnostics) -> Diagnostics {
        if diagnostics.is_empty() {
            return diagnostics;
        }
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
        lock(&self.delays).pauses.entry((addr.clone(), activity)).or_default().push(now..until);
        self.emit(|| Event::Retrying {
            address: addr.clone(),
            activity,
            attempt,
            pause,
            errors: errors.clone(),
        });
    }

    /// Notes that a call was held back until now, which is not part of how long it takes.
    pub fn let_go(&self, addr: &ObjectAddr, activity: Activity) {
        lock(&self.delays).starts.insert((addr.clone(), activity), Instant::now());
    }

    pub fn take_delays(&self) -> Delays {
        std::mem::take(&mut lock(&self.delays))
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

pub(crate) fn public_id(object: &Value) -> Option<std::sync::Arc<str>> {
    let id = object.get("id")?;
    if object.marks().is_empty() && id.marks().is_empty() { id.as_name().cloned() } else { None }
}

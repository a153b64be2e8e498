//! Works out, from a state file and its journal, what the last run knew.

use super::frame;
use super::history::History;
use crate::addr::Name;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::state::blocking::compute;
use crate::state::{Codec, Object, State, StoreError, Stored, tfstate};
use bytes::Bytes;

/// Turns a size in bytes into the objects that [`compute`] counts.
const BYTES_PER_OBJECT: usize = 300;

#[derive(Default)]
pub(in crate::state) struct Recovered {
    /// The state file alone.
    pub stored: State,
    /// With all that the journal adds, and the serial that it gets when it is written.
    pub state: State,
    /// The lineage that the state has, or gets when it is first written.
    pub lineage: Name,
    pub has_journal: bool,
    /// Whether the journal holds more than a list of pending operations.
    pub is_unfinished: bool,
    /// Whether the run that left it unfinished may still be going.
    pub is_alive: bool,
    /// The journal without its torn end, if it has one.
    pub mended_journal: Option<Bytes>,
    /// Whether the journal's records were made against some other state.
    pub is_overtaken: bool,
    /// Whether the codec would now store some of it in another way.
    pub is_outdated: bool,
    pub warnings: Diagnostics,
}

pub(in crate::state) async fn recover(
    found: Stored,
    codec: &dyn Codec,
    location: String,
) -> Result<Recovered, Diagnostic> {
    let size = (found.state.len() + found.journal.len()) / BYTES_PER_OBJECT;
    let journal = Bytes::from(found.journal);
    let frames = compute(journal.len() / BYTES_PER_OBJECT, move || frame::split(&journal)).await;
    let mut frames = frames.map_err(|fault| unreadable_journal(&location, &fault))?;
    let mut state = Bytes::from(found.state);
    let mut is_outdated = false;
    if !state.trim_ascii().is_empty() {
        let decoded = codec.decode(state, &format!("The state in {location}")).await?;
        state = decoded.text;
        is_outdated = decoded.is_outdated;
    }
    let subject = format!("The journal of {location}");
    for payload in &mut frames.payloads {
        let decoded = codec.decode(payload.clone(), &subject).await?;
        *payload = decoded.text;
        is_outdated |= decoded.is_outdated;
    }
    let warning = found.journal_denied.map(|cause| unread_journal(&location, &cause));
    let mut recovered = compute(size, move || interpret(&state, frames, &location)).await?;
    recovered.warnings.extend(warning);
    recovered.is_outdated = is_outdated;
    Ok(recovered)
}

fn interpret(state: &[u8], frames: frame::Frames, location: &str) -> Result<Recovered, Diagnostic> {
    let stored = tfstate::parse(state, &format!("The state in {location}"))?;
    let history =
        History::read(&frames.payloads).map_err(|fault| unreadable_journal(location, &fault))?;
    let mut recovered = Recovered {
        state: stored.clone(),
        lineage: stored.lineage.clone(),
        stored,
        has_journal: !frames.intact.is_empty(),
        ..Recovered::default()
    };
    if let Some(history) = history {
        recovered.replay(history);
    }
    if !frames.torn.is_empty() {
        recovered.is_unfinished = true;
        recovered.mended_journal = Some(frames.intact);
    }
    if recovered.lineage.is_empty() {
        recovered.lineage = uuid::Uuid::new_v4().to_string().into();
    }
    if !recovered.state.same_content(&recovered.stored) {
        recovered.state.serial = recovered.stored.serial.saturating_add(1);
        recovered.state.lineage = recovered.lineage.clone();
    }
    if frames.torn.ends_with(b"\n") {
        recovered.warnings.push(dropped_line(location));
    }
    recovered.warnings.extend(unrecorded_objects(&recovered.state));
    Ok(recovered)
}

impl Recovered {
    fn replay(&mut self, history: History) {
        if self.lineage.is_empty() {
            self.lineage = history.lineage().clone();
        }
        self.is_unfinished = history.is_unfinished();
        self.is_alive = history.is_alive();
        let replayed = history.replay(&self.stored);
        self.state = replayed.state;
        self.is_overtaken = replayed.is_overtaken;
        if self.is_alive {
            self.state.running = replayed.unanswered.into();
        }
    }
}

fn unreadable_journal(location: &str, fault: &str) -> Diagnostic {
    Code::StateUnreadable.error("Cannot read the state's journal").with_detail(format!(
        "The journal of {location} {fault}. Nothing was changed. The journal may be the only record of \
         objects that an interrupted run made: set it aside to go on, and import those that it names."
    ))
}

fn unread_journal(location: &str, cause: &StoreError) -> Diagnostic {
    Code::StateUnreadable.warning("The state's journal could not be read").with_detail(format!(
        "For {location}, {cause}. The state is used alone, so it lacks whatever an interrupted run has \
         left in the journal."
    ))
}

fn dropped_line(location: &str) -> Diagnostic {
    Code::StateUnreadable.warning("The journal's last line was dropped").with_detail(format!(
        "The last line of the journal of {location} fails its checksum, as happens when the power fails \
         while it is being written."
    ))
}

fn unrecorded_objects(state: &State) -> Option<Diagnostic> {
    let mut list = String::new();
    for (addr, object) in state.unrecorded() {
        list += &match public_id(object) {
            Some(id) => format!("\n  {addr}, with id {id:?}"),
            None => format!("\n  {addr}"),
        };
    }
    if list.is_empty() {
        return None;
    }
    let warning = Code::PendingOperation.warning("The state was changed after an interrupted run");
    Some(warning.with_detail(format!(
        "Another tool wrote the state before that run's journal was merged into it, so nothing was \
         replayed. The journal knew of these objects, which the state does not hold:\n{list}\n\n\
         Import each, or delete it and clear its pending create."
    )))
}

/// The object's `id`, unless that is sensitive.
fn public_id(object: &Object) -> Option<String> {
    let attributes = object.attributes().ok()?;
    let id = attributes.get("id")?;
    if !attributes.marks().is_empty() || id.is_sensitive() {
        return None;
    }
    id.as_str().map(str::to_owned)
}

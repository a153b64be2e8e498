//! A run's events as they happen: a bar on a terminal, and otherwise lines or JSON messages.

use super::console::Bar;
use super::{Stream, Ui, json};
use crate::environment;
use foldhash::HashMap;
use futures::FutureExt;
use opgraph::addr::ObjectAddr;
use opgraph::diag::printable;
use opgraph::plan::Action;
use opgraph::render::Summary;
use opgraph::{Activity, Event, EventSender, Events, Plan};
use std::cell::RefCell;
use std::fmt::{self, Write};
use std::io::{self, IsTerminal};
use std::time::Duration;
use tokio::time::Instant;

/// Events are gathered this often, which costs far less than waking for each.
const TICK: Duration = Duration::from_millis(50);
/// How often a line says that a call is still running.
const REMINDER: Duration = Duration::from_secs(10);
/// The most running calls that the bar names.
const NAMED_IN_BAR: usize = 10;

/// A moment in one activity.
#[derive(Clone, Copy)]
pub enum Moment<'a> {
    Started,
    Running(Duration),
    Succeeded(Duration, Option<&'a str>),
    Failed(Duration),
}

/// What is said of an activity at one moment. `Display` gives the sentence, unescaped.
pub struct Notice<'a> {
    pub address: &'a ObjectAddr,
    pub activity: Activity,
    pub moment: Moment<'a>,
}

struct Running {
    since: Instant,
    reminders: u32,
}

/// Shows the events of one run, which may be several plans and applies.
pub struct Progress<'a>(RefCell<View<'a>>);

struct View<'a> {
    ui: &'a Ui,
    events: Events,
    concise: bool,
    has_bar: bool,
    /// While a plan is shown and asked about.
    is_paused: bool,
    /// A plan that comes before any further event.
    unshown: Option<&'a Plan>,
    total: Option<u64>,
    done: u64,
    failed: u64,
    running: HashMap<(ObjectAddr, Activity), Running>,
    lines: String,
}

impl<'a> Progress<'a> {
    /// `concise` leaves out the line for each call.
    pub fn new(ui: &'a Ui, concise: bool) -> (Self, EventSender) {
        let (sender, events) = opgraph::events();
        let has_bar =
            !ui.streams_json && io::stdout().is_terminal() && !environment::has_dumb_terminal();
        let view = View {
            ui,
            events,
            concise,
            has_bar,
            is_paused: false,
            unshown: None,
            total: None,
            done: 0,
            failed: 0,
            running: HashMap::default(),
            lines: String::new(),
        };
        (Self(RefCell::new(view)), sender)
    }

    /// Shows events until the run that sends them ends.
    pub async fn during<T>(&self, run: impl Future<Output = T>) -> T {
        let mut run = std::pin::pin!(run);
        loop {
            match tokio::time::timeout(TICK, &mut run).await {
                Ok(result) => {
                    self.pause();
                    return result;
                }
                Err(_) => self.0.borrow_mut().tick(),
            }
        }
    }

    /// Shows all that has happened, and then leaves the terminal to others.
    pub fn pause(&self) {
        let mut view = self.0.borrow_mut();
        view.gather();
        view.remove_bar();
        view.flush();
        view.is_paused = true;
    }

    /// Shows a plan ahead of its apply's events, without holding up that apply.
    pub fn show_meanwhile(&self, plan: &'a Plan) {
        self.0.borrow_mut().unshown = Some(plan);
    }

    /// Counts towards the end of this plan from now on.
    pub fn applying(&self, plan: &Plan) {
        let mut view = self.0.borrow_mut();
        view.total = view.has_bar.then(|| activities(plan));
        view.done = 0;
        view.failed = 0;
        view.is_paused = false;
    }
}

impl View<'_> {
    fn tick(&mut self) {
        if self.is_paused {
            return;
        }
        self.gather();
        if self.has_bar {
            self.ui.console.set_bar(Some(self.bar()));
        } else {
            self.remind();
        }
        self.flush();
    }

    fn remove_bar(&self) {
        if self.has_bar {
            self.ui.console.set_bar(None);
        }
    }

    fn flush(&mut self) {
        // The next tick will have about as much, and growing would copy it.
        let next = String::with_capacity(2 * self.lines.len());
        self.ui.console.write(Stream::Out, std::mem::replace(&mut self.lines, next));
    }

    fn gather(&mut self) {
        if let Some(plan) = self.unshown.take() {
            self.ui.plan(plan);
        }
        let now = Instant::now();
        while let Some(Some(event)) = tokio::task::unconstrained(self.events.recv()).now_or_never()
        {
            match event {
                Event::Started { address, activity, .. } => {
                    self.print(&Notice { address: &address, activity, moment: Moment::Started });
                    self.running.insert((address, activity), Running { since: now, reminders: 0 });
                }
                Event::Finished { address, activity, succeeded, elapsed, id, .. } => {
                    let moment = if succeeded {
                        Moment::Succeeded(elapsed, id.as_deref())
                    } else {
                        Moment::Failed(elapsed)
                    };
                    self.print(&Notice { address: &address, activity, moment });
                    if !succeeded {
                        self.failed += 1;
                    } else if !matches!(activity, Activity::Open | Activity::Close) {
                        self.done += 1;
                    }
                    self.running.remove(&(address, activity));
                }
                Event::Output { address, line, .. } => {
                    if self.ui.streams_json {
                        self.lines += &json::provisioner_output(&address, &line)
                    } else {
                        self.push_line(format_args!("{address} (local-exec): {line}"))
                    }
                }
                other => self.announce(&other),
            }
        }
    }

    /// An event of rounds, resuming, retries or a rollout.
    fn announce(&mut self, event: &Event) {
        let sentence = match event {
            Event::Retrying { address, activity, attempt, pause, errors, .. } => {
                let why = errors.first().map_or("", |error| error.summary());
                let pause = Seconds(*pause + Duration::from_millis(500));
                format!(
                    "{address}: Attempt {attempt} to {activity} failed ({why}); retrying in {pause}"
                )
            }
            Event::Rolling { unit, number, units, .. } => {
                format!("{unit}: Rolling, {number} of {units}")
            }
            Event::Resumed { done, left, .. } => {
                self.done += *done as u64;
                format!("Resuming the plan: {done} done before, {left} left.")
            }
            Event::Round { number, .. } => {
                self.remove_bar();
                self.total = None;
                self.done = 0;
                if !self.ui.streams_json {
                    self.lines.push('\n');
                }
                format!("Round {number}: planning what was deferred.")
            }
            _ => return,
        };
        if self.ui.streams_json {
            self.lines += &json::own_event(event, &sentence);
        } else {
            self.push_line(format_args!("{sentence}"));
        }
    }

    fn remind(&mut self) {
        let mut due = Vec::new();
        for (key, running) in &mut self.running {
            if running.since.elapsed() >= REMINDER * (running.reminders + 1) {
                running.reminders += 1;
                due.push((key.clone(), running.since.elapsed()));
            }
        }
        due.sort();
        for ((address, activity), elapsed) in due {
            self.print(&Notice { address: &address, activity, moment: Moment::Running(elapsed) });
        }
    }

    fn print(&mut self, notice: &Notice<'_>) {
        if self.ui.streams_json {
            return self.lines.extend(json::hook(notice));
        }
        // A refresh gets one line, as it ends, and the bar stands in for the line of a start.
        let is_refresh = notice.activity == Activity::Refresh;
        let is_shown = match notice.moment {
            Moment::Started => !self.concise && !self.has_bar && !is_refresh,
            Moment::Succeeded(..) if is_refresh => !self.concise && !self.has_bar,
            Moment::Succeeded(..) => !self.concise,
            Moment::Running(_) | Moment::Failed(_) => true,
        };
        if is_shown {
            self.push_line(format_args!("{notice}"));
        }
    }

    fn push_line(&mut self, line: fmt::Arguments<'_>) {
        let start = self.lines.len();
        let _ = self.lines.write_fmt(line);
        // Nearly every line is plain ASCII, which is much quicker to check.
        if self.lines.as_bytes()[start..]
            .iter()
            .fold(false, |any, byte| any | !(b' '..=b'~').contains(byte))
        {
            let line = self.lines.split_off(start);
            self.lines += &printable(&line).replace('\n', "\\n");
        }
        self.lines.push('\n');
    }

    fn bar(&self) -> Bar {
        let mut calls: Vec<_> =
            self.running.iter().map(|(key, running)| (running.since, key)).collect();
        calls.sort();
        let mut running = String::new();
        if self.failed > 0 {
            let _ = write!(running, ", {} failed", self.failed);
        }
        for (since, (address, activity)) in calls.iter().take(NAMED_IN_BAR) {
            let elapsed = Seconds(since.elapsed()).to_string();
            let doing = words(*activity).0;
            let _ = write!(running, "\n{elapsed:>7}  {doing} {}", printable(&address.to_string()));
        }
        if calls.len() > NAMED_IN_BAR {
            let _ = write!(running, "\n{:9}and {} more", "", calls.len() - NAMED_IN_BAR);
        }
        Bar { done: self.done, total: self.total, running }
    }
}

fn activities(plan: &Plan) -> u64 {
    let Summary { add, change, destroy, forget, .. } = plan.summary();
    let reads = plan.changes().iter().filter(|change| change.action() == Action::Read).count();
    (add + change + destroy + forget + reads) as u64
}

/// The participle and the noun.
fn words(activity: Activity) -> (&'static str, &'static str) {
    match activity {
        Activity::Refresh => ("Refreshing state", "Refresh"),
        Activity::Import => ("Importing", "Import"),
        Activity::Read => ("Reading", "Read"),
        Activity::Create => ("Creating", "Creation"),
        Activity::Update => ("Modifying", "Modifications"),
        Activity::Delete => ("Destroying", "Destruction"),
        Activity::Forget => ("Forgetting", "Forgetting"),
        Activity::Open => ("Opening", "Open"),
        Activity::Close => ("Closing", "Close"),
        _ => ("Working", "Work"),
    }
}

impl fmt::Display for Notice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (address, (doing, noun)) = (self.address, words(self.activity));
        match self.moment {
            Moment::Started => write!(f, "{address}: {doing}..."),
            Moment::Running(elapsed) => {
                write!(
                    f,
                    "{address}: Still {}... [{} elapsed]",
                    doing.to_lowercase(),
                    Seconds(elapsed)
                )
            }
            Moment::Succeeded(elapsed, id) => {
                write!(f, "{address}: {noun} complete after {}", Seconds(elapsed))?;
                id.map_or(Ok(()), |id| write!(f, " [id={id}]"))
            }
            Moment::Failed(elapsed) => {
                write!(f, "{address}: {noun} errored after {}", Seconds(elapsed))
            }
        }
    }
}

/// Whole seconds, as in `1h2m3s`.
struct Seconds(Duration);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_secs() {
            seconds @ 0..60 => write!(f, "{seconds}s"),
            seconds @ 60..3600 => write!(f, "{}m{}s", seconds / 60, seconds % 60),
            seconds => write!(f, "{}h{}m{}s", seconds / 3600, seconds / 60 % 60, seconds % 60),
        }
    }
}

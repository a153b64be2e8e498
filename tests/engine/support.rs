//! A stack on the simulated cloud, and ways to look at what happened to it.

use opgraph::apply::Status;
use opgraph::diag::{Code, Diagnostics, Severity};
use opgraph::plan::{Action, Mode};
use opgraph::provider::sim::{Cloud, Operation, Phase};
use opgraph::state::State;
use opgraph::{ApplyOptions, Config, Engine, Error, ErrorKind, Plan, PlanOptions, Report};
use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// How long each slow call of a [`Stack`]'s cloud takes.
pub const TICK: Duration = Duration::from_millis(10);

/// How much real time passes before a test counts as stuck. No test that passes waits for it.
pub const STUCK: Duration = Duration::from_secs(60);

/// For use inside an `object` line.
pub const CREATE_FIRST: &str = "lifecycle { create_before_destroy = true }";

/// Loads HCL, with these abbreviations:
///
/// - `object a { .. }`, `lookup a { .. }` and `token a { .. }` are blocks whose `name` is their label, with
///   their key if they have one.
/// - `; ` separates the arguments of a block that is written on one line.
/// - `@a` is `sim_object.a`.
/// - `--- NAME` starts a module that can be called as `./NAME`.
pub fn config(text: &str) -> Config {
    let text: String =
        text.replace('@', "sim_object.").lines().map(|line| expand(line) + "\n").collect();
    let mut parts = text.split("--- ");
    let root = parts.next().unwrap();
    if root.len() == text.len() {
        return Config::parse(root).unwrap_or_else(|errors| panic!("{errors}"));
    }
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("main.tf"), root).unwrap();
    for (name, module) in parts.map(|part| part.split_once('\n').unwrap()) {
        std::fs::create_dir(dir.path().join(name)).unwrap();
        std::fs::write(dir.path().join(name).join("main.tf"), module).unwrap();
    }
    Config::load(dir.path()).unwrap_or_else(|errors| panic!("{errors}"))
}

fn expand(line: &str) -> String {
    let line = line.trim();
    let Some((head, body)) = line.strip_suffix('}').and_then(|line| line.split_once(" {")) else {
        return line.to_owned();
    };
    let (block, label) = match head.split_once(' ') {
        Some(("object", label)) => ("resource \"sim_object\"", label),
        Some(("lookup", label)) => ("data \"sim_lookup\"", label),
        Some(("token", label)) => ("ephemeral \"sim_token\"", label),
        _ if body.contains("; ") => {
            return format!("{head} {{\n{}\n}}", body.trim().replace("; ", "\n"));
        }
        _ => return line.to_owned(),
    };
    let mut arguments: Vec<&str> = body.trim().split("; ").collect();
    let has =
        |name: &str| arguments.iter().any(|argument| argument.starts_with(&format!("{name} = ")));
    let keys = [("count", "${count.index}"), ("for_each", "${each.key}")];
    let name = format!(
        "name = \"{label}{}\"",
        keys.iter().find(|(it, _)| has(it)).map_or("", |(_, key)| key)
    );
    if !has("name") {
        arguments.insert(0, &name);
    }
    format!("{block} \"{label}\" {{\n{}\n}}", arguments.join("\n"))
}

/// Runs a test on a current-thread runtime with a paused clock, and fails if it spins for ever.
/// Tokio's own timeout cannot see that, because a paused clock moves only while the runtime is idle.
pub fn assert_ends(test: impl AsyncFnOnce() + Send + 'static) {
    let (running, ended) = mpsc::channel::<()>();
    let thread = std::thread::spawn(move || {
        let _running = running;
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.enable_all().start_paused(true).build().unwrap().block_on(test());
    });
    assert_eq!(ended.recv_timeout(STUCK), Err(RecvTimeoutError::Disconnected), "it never ends");
    if let Err(panic) = thread.join() {
        std::panic::resume_unwind(panic);
    }
}

pub fn destroy() -> PlanOptions {
    PlanOptions::new().mode(Mode::Destroy)
}

pub fn refresh_only() -> PlanOptions {
    PlanOptions::new().mode(Mode::RefreshOnly)
}

pub struct Stack {
    pub cloud: Cloud,
    pub engine: Engine,
}

impl Stack {
    pub fn new() -> Self {
        let cloud = Cloud::new();
        cloud.set_latency(TICK);
        Self { engine: Engine::new().provider("sim", cloud.clone()), cloud }
    }

    /// A stack that this configuration has been applied to.
    pub async fn of(text: &str) -> Self {
        let stack = Self::new();
        stack.apply(text).await;
        stack
    }

    pub fn with(self, change: impl FnOnce(Engine) -> Engine) -> Self {
        Self { engine: change(self.engine), cloud: self.cloud }
    }

    pub async fn plan(&self, text: &str) -> Plan {
        self.plan_with(text, PlanOptions::new()).await
    }

    /// Gives the plan as it is once saved and loaded, and starts a new log for its apply.
    pub async fn plan_with(&self, text: &str, options: PlanOptions) -> Plan {
        let plan = self.engine.plan(&config(text), options).await.unwrap();
        self.assert_at_rest();
        self.cloud.take_log();
        Plan::from_bytes(&plan.to_bytes()).unwrap()
    }

    /// The errors of a plan that must fail.
    pub async fn refusal(&self, text: &str, options: PlanOptions) -> String {
        let error = self.engine.plan(&config(text), options).await.unwrap_err();
        self.assert_at_rest();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        error.to_string()
    }

    pub async fn run(&self, plan: &Plan) -> Result<Report, Error> {
        let applied = self.engine.apply(plan, ApplyOptions::new()).await;
        self.assert_at_rest();
        applied
    }

    /// Starts a new log, and goes on with a plan.
    pub async fn resume(&self, plan: &Plan) -> Result<Report, Error> {
        self.cloud.take_log();
        let applied = self.engine.apply(plan, ApplyOptions::new().resume(true)).await;
        self.assert_at_rest();
        applied
    }

    pub async fn clear_pending(&self, address: &str) {
        let mut session = self.engine.lock("edit").await.unwrap();
        let mut state = session.state();
        state.clear_pending(&address.parse().unwrap()).unwrap();
        session.save(state).await.unwrap();
        session.close().await.unwrap();
    }

    /// Plans and applies, and gives the apply's [`waves`](Self::waves).
    pub async fn apply(&self, text: &str) -> String {
        self.apply_with(text, PlanOptions::new()).await
    }

    pub async fn apply_with(&self, text: &str, options: PlanOptions) -> String {
        self.run(&self.plan_with(text, options).await).await.unwrap();
        self.waves()
    }

    /// The error of an apply that must fail.
    pub async fn failure(&self, text: &str) -> Error {
        let error = self.run(&self.plan(text).await).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Failed, "{error}");
        error
    }

    #[track_caller]
    pub fn assert_at_rest(&self) {
        assert_eq!(self.cloud.open_tokens(), [""; 0]);
        assert_eq!(self.cloud.running_providers(), 0);
    }

    /// The slow calls in the log. On a paused clock, `|` parts those that start at different times, so it
    /// shows what waited and what did not. `!` marks a call that had no effect.
    pub fn waves(&self) -> String {
        use Operation::{Create, Delete, Lookup, Open, Update};
        let (mut starts, mut waves) = (BTreeMap::new(), BTreeMap::<Duration, Vec<String>>::new());
        for entry in self
            .cloud
            .log()
            .iter()
            .filter(|it| matches!(it.operation, Create | Update | Delete | Lookup | Open))
        {
            let at = *starts.entry(entry.call).or_insert(entry.at);
            let subject =
                entry.id.as_ref().filter(|_| entry.operation == Delete).unwrap_or(&entry.name);
            let verb = format!("{:?}", entry.operation).to_lowercase();
            match entry.phase {
                Phase::Started => {}
                Phase::Done => waves.entry(at).or_default().push(format!("{verb} {subject}")),
                _ => waves.entry(at).or_default().push(format!("{verb} {subject}!")),
            }
        }
        for wave in waves.values_mut() {
            wave.sort();
        }
        waves.values().map(|wave| wave.join(", ")).collect::<Vec<_>>().join(" | ")
    }

    /// The place in the log of the last entry about this operation and name.
    #[track_caller]
    pub fn end_of(&self, operation: Operation, name: &str) -> usize {
        self.cloud
            .log()
            .iter()
            .rposition(|entry| (entry.operation, &*entry.name) == (operation, name))
            .unwrap()
    }

    /// The ids of the objects in the cloud.
    pub fn alive(&self) -> String {
        self.cloud.objects().iter().map(|object| &*object.id).collect::<Vec<_>>().join(" ")
    }

    /// An attribute of the cloud's object with this id.
    pub fn attribute(&self, id: &str, name: &str) -> String {
        let object = self.cloud.objects().into_iter().find(|object| &*object.id == id).unwrap();
        object.attributes.get(name).and_then(|value| value.as_str()).unwrap().to_owned()
    }

    pub async fn state(&self) -> State {
        self.engine.state().await.unwrap().0
    }

    /// The value of a stored output.
    pub async fn output(&self, name: &str) -> Option<serde_json::Value> {
        self.state().await.output(name).map(|value| value.to_json().unwrap())
    }

    pub async fn stored(&self) -> String {
        stored(&self.state().await)
    }
}

fn short(address: &impl ToString) -> String {
    address.to_string().replace("sim_object.", "")
}

/// The objects and the pending operations of a state.
pub fn stored(state: &State) -> String {
    let objects = state.objects().map(|(address, object)| {
        let attributes = object.attributes().unwrap();
        let id = attributes.get("id").and_then(|id| id.as_str()).unwrap();
        let deposed = if address.deposed().is_some() { " deposed" } else { "" };
        let tainted = if object.is_tainted() { " tainted" } else { "" };
        format!("{}={id}{deposed}{tainted}", short(address.instance()))
    });
    objects
        .chain(state.pending().map(|pending| format!("pending {}", short(pending))))
        .collect::<Vec<_>>()
        .join(", ")
}

/// The changes of a plan that do something.
pub fn actions(plan: &Plan) -> String {
    let acting = plan.changes().iter().filter(|change| change.action() != Action::NoOp);
    let lines = acting
        .map(|change| format!("{:?} {}", change.action(), short(change.address().instance())));
    lines.collect::<Vec<_>>().join(", ")
}

/// What became of each activity of a failed apply, by address.
pub fn outcomes(error: &Error) -> String {
    let describe = |outcome: &opgraph::apply::Outcome| {
        let status = match &outcome.status {
            Status::Skipped { because, .. } => format!("skipped for {}", short(because)),
            status => format!("{status:?}").to_lowercase(),
        };
        format!(
            "{} {} {status}",
            short(outcome.address.instance()),
            format!("{:?}", outcome.activity).to_lowercase()
        )
    };
    let mut lines: Vec<String> = error.report().unwrap().outcomes().iter().map(describe).collect();
    lines.sort();
    lines.join(", ")
}

pub fn codes(error: &Error) -> Vec<Code> {
    let errors = error.diagnostics().iter().filter(|it| it.severity() == Severity::Error);
    errors.map(|error| error.code()).collect()
}

pub fn summaries(diagnostics: &Diagnostics) -> Vec<&str> {
    diagnostics.iter().map(|diagnostic| diagnostic.summary()).collect()
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, wanted: &[&str]) {
    let text = text.to_string();
    for part in wanted {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

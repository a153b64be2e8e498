//! A fleet's servers and folders, and ways to run the command on them.

use crate::cloud::Cloud;
use crate::servers::{FAKE_AWS, Postgres, Process, SECRET, Temporal, eventually};
use opgraph::state::{Backend, State};
use opgraph::{Engine, Value};
use opgraph_temporal::temporalio_client::{Client, ClientOptions, ConnectionOptions, Url};
use opgraph_temporal::{Fleet, Phase, Status, Storage};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;
use tokio::runtime::Runtime;

pub const KEY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
pub const PG_BACKEND: &str = "terraform {\n  backend \"pg\" {}\n}\n";

/// Three objects in a row, named `WORKSPACE.a` and so on.
pub const CHAIN: &str = r#"
variable "password" {
  sensitive = true
  default   = "none"
}
variable "milliseconds" { default = 0 }

resource "record_object" "a" {
  name         = "${terraform.workspace}.a"
  password     = var.password
  milliseconds = var.milliseconds
}
resource "record_object" "b" {
  name         = "${terraform.workspace}.b"
  uses         = record_object.a.id
  milliseconds = var.milliseconds
}
resource "record_object" "c" {
  name         = "${terraform.workspace}.c"
  uses         = record_object.b.id
  milliseconds = var.milliseconds
}
output "last" { value = record_object.c.id }
"#;

pub struct Site {
    pub fleet: Fleet,
    pub client: Client,
    pub runtime: Runtime,
    pub cloud: Cloud,
    pub env: BTreeMap<String, String>,
    pub temporal: Temporal,
    pub postgres: Postgres,
    pub dir: TempDir,
}

impl Site {
    pub fn start() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let temporal = Temporal::start();
        let postgres = Postgres::start();
        let cloud = Cloud::create(dir.path().join("cloud"));
        let mirror = dir.path().join("mirror");
        let package = format!(
            "registry.opentofu.org/hashicorp/record/1.0.0/{}",
            opgraph::install::platform()
        );
        cloud.write_plugin(&mirror.join(package));
        let settings = dir.path().join("cli.tfrc");
        let text = format!(
            "provider_installation {{\n  filesystem_mirror {{\n    path = {mirror:?}\n  }}\n}}\n"
        );
        fs::write(&settings, text).unwrap();

        let mut env = BTreeMap::from([
            ("PATH".into(), std::env::var("PATH").unwrap()),
            ("HOME".into(), dir.path().display().to_string()),
            ("TF_CLI_CONFIG_FILE".into(), settings.display().to_string()),
            // In a debug build, making each plugin's certificates would take most of each test's time.
            ("TF_DISABLE_PLUGIN_TLS".into(), "1".into()),
            ("PG_CONN_STR".into(), postgres.url()),
            ("TEMPORAL_ADDRESS".into(), temporal.address()),
            ("OPGRAPH_FLEET_STORAGE".into(), postgres.url()),
            ("OPGRAPH_FLEET_KEY".into(), KEY.into()),
        ]);
        env.extend(FAKE_AWS.map(|(name, value)| (name.into(), value.into())));

        let runtime = Runtime::new().unwrap();
        let url: Url = format!("http://{}", temporal.address()).parse().unwrap();
        let connecting = Client::connect(
            ConnectionOptions::new(url).build(),
            ClientOptions::new("default").build(),
        );
        let client = runtime.block_on(connecting).unwrap();
        let documents = Value::from(json!({"schema_name": "opgraph_fleet"}));
        let storage =
            Storage::new(Backend::new("pg", &documents, dir.path(), &env).unwrap(), KEY).unwrap();
        let fleet = Fleet::new(client.clone(), "opgraph".parse().unwrap(), storage);
        Self { fleet, client, runtime, cloud, env, temporal, postgres, dir }
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.dir.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Writes a folder whose state is in PostgreSQL.
    pub fn write_stack(&self, folder: &str, text: &str) {
        self.write(&format!("{folder}/backend.tf"), PG_BACKEND);
        self.write(&format!("{folder}/main.tf"), text);
    }

    /// Submits a folder as a stack, in the workspace of the stack's name.
    #[track_caller]
    pub fn submit(&self, stack: &str, source: &str, options: &str) {
        self.succeeds(&format!(
            "submit {stack} {source} --workspace {stack} --heartbeat-timeout 5s {options}"
        ));
    }

    pub fn worker(&self, name: &str, options: &str) -> Worker {
        let log = self.dir.path().join(format!("{name}.log"));
        let file = fs::File::options().create(true).append(true).open(&log).unwrap();
        let mut command = self.command(&format!("worker --work-dir {name} {options}"));
        Worker { process: Process(command.stderr(file).spawn().unwrap()), log }
    }

    /// The exit code, and all that was printed.
    pub fn run(&self, line: &str) -> (i32, String) {
        let output = self.command(line).output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    #[track_caller]
    pub fn succeeds(&self, line: &str) -> String {
        let (code, text) = self.run(line);
        assert_eq!(code, 0, "{line}\n{text}");
        text
    }

    #[track_caller]
    pub fn fails(&self, line: &str, expected: &str) {
        let (code, text) = self.run(line);
        assert!(code == 1 && text.contains(expected), "{line}: exit {code}\n{text}");
    }

    #[track_caller]
    pub fn shows(&self, stack: &str, expected: &str) -> String {
        let text = self.succeeds(&format!("show {stack}"));
        assert!(text.contains(expected), "{text}");
        text
    }

    pub fn status(&self, stack: &str) -> Status {
        self.runtime.block_on(self.fleet.status(&stack.parse().unwrap())).unwrap()
    }

    #[track_caller]
    pub fn until(&self, stack: &str, is_so: impl Fn(&Status) -> bool) -> Status {
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let status = self.status(stack);
            if is_so(&status) {
                return status;
            }
            assert!(Instant::now() < deadline, "{}", self.run(&format!("show {stack}")).1);
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    #[track_caller]
    pub fn reaches(&self, stack: &str, phase: Phase) -> Status {
        let status = self.until(stack, |status| status.phase == phase || status.phase.has_ended());
        assert_eq!(status.phase, phase, "{}", self.run(&format!("show {stack}")).1);
        status
    }

    /// Approves the next plan, and gives its id.
    #[track_caller]
    pub fn approve(&self, stack: &str) -> String {
        let id = self.reaches(stack, Phase::AwaitingApproval).plan.unwrap().id;
        self.succeeds(&format!("approve {stack} {id}"));
        id
    }

    /// Waits until a create has made its object, and is held at its gate.
    pub fn await_object(&self, name: &str) -> String {
        eventually(&format!("{name} exists"), || self.cloud.id_of(name).is_some());
        self.cloud.id_of(name).unwrap()
    }

    pub fn state(&self, workspace: &str) -> State {
        let backend =
            Backend::new("pg", &Value::from(json!({})), self.dir.path(), &self.env).unwrap();
        let engine = Engine::new().store(backend.store(workspace).unwrap());
        self.runtime.block_on(engine.state()).unwrap().0
    }

    /// The ids of the objects in a state.
    pub fn tracked(&self, workspace: &str) -> BTreeSet<String> {
        let state = self.state(workspace);
        let objects = state
            .objects()
            .filter(|(address, _)| address.instance().type_name() == "record_object");
        let id = |attributes: Value| attributes.get("id").unwrap().as_str().unwrap().to_owned();
        objects.map(|(_, object)| id(object.attributes().unwrap())).collect()
    }

    /// The kinds of the documents in the storage, in order.
    pub fn documents(&self) -> Vec<String> {
        let query = "SELECT split_part(name, '.', 3) FROM opgraph_fleet.states ORDER BY 1";
        self.postgres.sql(query).lines().map(str::to_owned).collect()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_opgraph-temporal"));
        command.args(line.split_whitespace()).current_dir(&self.dir).stdin(Stdio::null());
        command.env_clear().envs(&self.env);
        command
    }
}

/// Is killed when it is dropped.
pub struct Worker {
    pub process: Process,
    log: PathBuf,
}

impl Worker {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process.0), signal).unwrap();
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let last: Vec<&str> = log.lines().rev().take(30).collect();
            eprintln!("The end of {:?}, backwards:\n{}", self.log, last.join("\n"));
        } else {
            assert!(!self.log().contains(SECRET), "{}", self.log());
        }
    }
}

//! A small service that runs the configurations of many tenants in one process.
//!
//! Each upload is loaded from memory and confined. A reviewer sees its diff, and has to approve each
//! delete. Every change goes into an audit log, and progress comes out as JSON.
//!
//! Run it with `cargo run --example tenants`.

use futures::StreamExt;
use opgraph::config::{Files, LoadOptions};
use opgraph::diag::{Code, Diagnostic};
use opgraph::provider::sim::Cloud;
use opgraph::state::MemoryStore;
use opgraph::{
    Activity, ApplyOptions, Calls, Config, Confinement, Decision, Effect, Engine, Error, ErrorKind,
    Hook, Intent, Limits, Plan, PlanOptions, RateLimit, Report,
};
use serde_json::{Value as Json, json};
use std::sync::{Arc, Mutex};
use tokio::sync::{mpsc, oneshot};

type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

const PASSWORD: &str = "correct horse";

const SHOP: &str = r#"
variable "tenant" { type = string }
variable "sites" { type = set(string) }
variable "password" { sensitive = true }

resource "sim_firewall" "main" {
  name     = "${var.tenant}-firewall"
  password = var.password
}

module "site" {
  source   = "./site"
  for_each = var.sites
  name     = "${var.tenant}-${each.key}"
}
"#;

const SITE: &str = r#"
variable "name" { type = string }

resource "sim_object" "page" {
  name  = var.name
  value = templatefile("${path.module}/page.tpl", { name = var.name })
}
"#;

/// What the service sends out, by kind.
#[derive(Clone, Default)]
struct Outbox(Arc<Mutex<Vec<(&'static str, Json)>>>);

impl Outbox {
    fn send(&self, kind: &'static str, record: Json) {
        println!("{kind:<8} {record}");
        self.0.lock().unwrap().push((kind, record));
    }

    fn count(&self, kind: &str, words: &str) -> usize {
        let sent = self.0.lock().unwrap();
        sent.iter()
            .filter(|(own, record)| *own == kind && record.to_string().contains(words))
            .count()
    }
}

/// A delete that waits for a reviewer.
struct Question {
    intent: Intent,
    answer: oneshot::Sender<Decision>,
}

struct Oversight {
    tenant: &'static str,
    reviewer: mpsc::UnboundedSender<Question>,
    outbox: Outbox,
}

impl Hook for Oversight {
    async fn before(&self, intent: &Intent) -> Decision {
        if intent.activity() != Activity::Delete {
            return Decision::Go;
        }
        let (answer, answered) = oneshot::channel();
        // With no reviewer the question is dropped, and the delete is skipped.
        _ = self.reviewer.send(Question { intent: intent.clone(), answer });
        answered.await.unwrap_or(Decision::Skip)
    }

    async fn after(&self, intent: &Intent, effect: &Effect) -> Result<(), Diagnostic> {
        let entry = json!({
            "tenant": self.tenant,
            "address": intent.address().to_string(),
            "activity": intent.activity().to_string(),
            "id": effect.id(),
            "diff": intent.diff(),
            "errors": effect.errors(),
        });
        self.outbox.send("audit", entry);
        Ok(())
    }
}

struct Service {
    /// The pattern for each tenant's engine.
    engine: Engine,
    loading: LoadOptions,
    reviewer: mpsc::UnboundedSender<Question>,
    outbox: Outbox,
}

struct Tenant {
    name: &'static str,
    engine: Engine,
}

impl Service {
    fn new(cloud: &Cloud, reviewer: mpsc::UnboundedSender<Question>) -> Result<Self> {
        let confinement = Confinement::new().allow_provider("sim".parse()?);
        let mut limits = Limits::default();
        limits.evaluation_steps = 100_000;
        let engine = Engine::new()
            .provider("sim", cloud.clone())
            .confine(&confinement)
            .input_limits(limits.clone())
            .rate_limit(Calls::All, &RateLimit::per_second(200));
        let loading = LoadOptions::new().confine(&confinement).limits(limits);
        Ok(Self { engine, loading, reviewer, outbox: Outbox::default() })
    }

    fn tenant(&self, name: &'static str) -> Tenant {
        let hook = Oversight {
            tenant: name,
            reviewer: self.reviewer.clone(),
            outbox: self.outbox.clone(),
        };
        Tenant { name, engine: self.engine.clone().store(MemoryStore::new()).hook(hook) }
    }

    /// Plans an upload, and sends out its diff for review.
    async fn plan(&self, tenant: &Tenant, upload: Files, sites: &[&str]) -> Result<Plan> {
        let loading = self.loading.clone().files(&upload);
        let loaded = tokio::task::spawn_blocking(move || Config::load_with(".", &loading)).await?;
        let options = PlanOptions::new()
            .variable("tenant", tenant.name)
            .variable("sites", json!(sites))
            .variable("password", PASSWORD);
        let plan = tenant.engine.plan(&loaded.map_err(Error::from)?, options).await?;
        for change in plan.changes() {
            let diff = change.diff();
            if !diff.is_empty() {
                let address = change.address().to_string();
                self.outbox.send(
                    "review",
                    json!({"tenant": tenant.name, "address": address, "diff": diff}),
                );
            }
        }
        Ok(plan)
    }

    /// Applies a plan, or what is left of it, and sends out its progress.
    async fn apply(&self, tenant: &Tenant, plan: &Plan) -> Result<Report, Error> {
        let (sender, events) = opgraph::events();
        let progress = events.for_each(async |event| {
            self.outbox.send("progress", json!({"tenant": tenant.name, "event": event}));
        });
        let options = ApplyOptions::new().resume(true).events(sender);
        tokio::join!(tenant.engine.apply(plan, options), progress).0
    }
}

/// The shop's files, with more text in the root module.
fn upload(more: &str) -> Result<Files> {
    let root = format!("{SHOP}{more}");
    let page = "Welcome to ${name}";
    Ok(Files::from_pairs([("main.tf", &*root), ("site/main.tf", SITE), ("site/page.tpl", page)])?)
}

/// Stands in for a person, who turns the first delete down and approves the others.
async fn review(mut questions: mpsc::UnboundedReceiver<Question>) {
    let mut decision = Decision::Skip;
    while let Some(Question { intent, answer }) = questions.recv().await {
        println!("May {} be deleted? {decision:?}\n{}", intent.address(), intent.diff());
        _ = answer.send(std::mem::replace(&mut decision, Decision::Go));
    }
}

async fn check_confinement(service: &Service, tenant: &Tenant) -> Result {
    let attempts = [
        (r#"output "x" { value = try(file("/etc/hostname"), "") }"#, Code::Confined),
        (
            "resource \"terraform_data\" \"x\" {\n provisioner \"local-exec\" { command = \"id\" }\n}",
            Code::Confined,
        ),
        (
            r#"output "x" { value = [for a in range(999) : [for b in range(999) : a * b]] }"#,
            Code::LimitExceeded,
        ),
    ];
    for (more, code) in attempts {
        let refusal =
            service.plan(tenant, upload(more)?, &[]).await.err().ok_or("it was allowed")?;
        let refusal = refusal.downcast::<Error>()?;
        service.outbox.send("refusal", json!({"tenant": tenant.name, "error": refusal}));
        assert_eq!((refusal.diagnostics()[0].code(), refusal.is_retryable()), (code, false));
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result {
    let cloud = Cloud::new();
    let (reviewer, questions) = mpsc::unbounded_channel();
    tokio::spawn(review(questions));
    let service = Service::new(&cloud, reviewer)?;
    let [acme, zenith] = ["acme", "zenith"].map(|name| service.tenant(name));

    let for_acme = service.plan(&acme, upload("")?, &["blog", "shop"]).await?;
    let for_zenith = service.plan(&zenith, upload("")?, &["shop"]).await?;
    tokio::try_join!(service.apply(&acme, &for_acme), service.apply(&zenith, &for_zenith))?;
    assert_eq!(cloud.objects().len(), 5);

    let without_blog = service.plan(&acme, upload("")?, &["shop"]).await?;
    let declined = service.apply(&acme, &without_blog).await.err().map(|error| error.kind());
    assert_eq!((declined, cloud.objects().len()), (Some(ErrorKind::Declined), 5));
    service.apply(&acme, &without_blog).await?;
    assert_eq!(cloud.objects().len(), 4);

    check_confinement(&service, &zenith).await?;

    let outbox = &service.outbox;
    assert_eq!((outbox.count("audit", "create"), outbox.count("audit", "delete")), (5, 1));
    assert_eq!(outbox.count("review", "Welcome to acme-blog"), 2);
    assert_eq!(outbox.count("progress", "concluded"), 7);
    for kind in ["review", "audit", "progress", "refusal"] {
        assert_eq!(outbox.count(kind, PASSWORD), 0);
    }
    Ok(())
}

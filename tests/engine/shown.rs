//! Seeded random uses of secrets, with faults, against all that a host is given to show or to log.

use crate::support::{Stack, config};
use fastrand::Rng;
use futures::StreamExt;
use opgraph::diag::Diagnostic;
use opgraph::provider::sim::Fault;
use opgraph::{ApplyOptions, Decision, Effect, FailedCall, Hook, Intent, Plan, PlanOptions, Retry};
use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Every secret starts so.
const SECRET: &str = "hush";

const DECLARATIONS: &str = r#"
    variable "word" { sensitive = true }
    variable "fleeting" { ephemeral = true }
    token t { }
"#;

#[derive(Clone, Default)]
struct Shown(Arc<Mutex<String>>);

impl Shown {
    fn add(&self, it: &(impl Debug + serde::Serialize)) {
        self.debug(it);
        self.debug(&serde_json::to_string(it).unwrap());
    }

    fn debug(&self, it: &impl Debug) {
        writeln!(self.0.lock().unwrap(), "{it:?}").unwrap();
    }

    fn plan(&self, plan: &Plan) {
        self.debug(&plan.to_string());
        let changes = plan.changes().iter().chain(plan.drift()).map(|change| change.diff());
        for diff in changes.chain(plan.output_changes().iter().map(|output| output.diff())) {
            self.add(&diff);
            self.debug(&diff.to_string());
        }
    }
}

impl Hook for Shown {
    async fn before(&self, intent: &Intent) -> Decision {
        self.debug(intent);
        self.add(&intent.diff());
        Decision::Go
    }

    async fn after(&self, _: &Intent, effect: &Effect) -> Result<(), Diagnostic> {
        self.debug(effect);
        Ok(())
    }

    async fn retry(&self, call: &FailedCall) -> Option<Duration> {
        self.debug(call);
        call.pause
    }
}

/// A string, which mostly holds a secret.
fn text(rng: &mut Rng, depth: u8) -> String {
    if depth == 0 {
        return rng.choice(["var.word", "var.word", "\"plain\""]).unwrap().into();
    }
    let inner = text(rng, depth - 1);
    match rng.u8(..4) {
        0 => format!("\"at ${{{inner}}}\""),
        1 => format!("jsonencode({{ key = {inner} }})"),
        2 => format!("join(\"-\", [{inner}, \"x\"])"),
        _ => inner,
    }
}

fn structure(rng: &mut Rng, depth: u8) -> String {
    let leaf = text(rng, 1);
    if depth == 0 {
        return leaf;
    }
    let inner = structure(rng, depth - 1);
    match rng.u8(..6) {
        0 => format!("[{inner}, 1]"),
        1 => format!("{{ a = {inner}, b = {leaf} }}"),
        2 => format!("{{ ({leaf}) = 1 }}"),
        3 => format!("toset([{leaf}, \"other\"])"),
        4 => format!("sensitive({inner})"),
        _ => inner,
    }
}

/// No attribute here is one that its provider copies into another, where it would lose its mark.
fn stack_text(rng: &mut Rng) -> String {
    let write_only = rng.choice(["var.fleeting", "ephemeral.sim_token.t.token"]).unwrap();
    let (rev, used, password, peer) = (text(rng, 2), text(rng, 2), text(rng, 1), text(rng, 1));
    let (triggers, output) = (structure(rng, 3), structure(rng, 2));
    let is_create_first = rng.bool();
    format!(
        r#"{DECLARATIONS}
        resource "sim_object" "a" {{
          name      = "a"
          rev       = {rev}
          secret_wo = {write_only}
          lifecycle {{ create_before_destroy = {is_create_first} }}
        }}
        resource "sim_firewall" "f" {{
          name     = "f"
          password = nonsensitive(sensitive({password}))
          rule {{
            port     = 22
            protocol = {peer}
          }}
        }}
        resource "terraform_data" "d" {{ triggers_replace = {triggers} }}
        resource "terraform_data" "e" {{ triggers_replace = [{used}, sim_object.a.id] }}
        output "o" {{
          value     = {output}
          sensitive = true
        }}"#
    )
}

#[tokio::test(start_paused = true)]
async fn nothing_that_a_host_is_shown_holds_a_secret() {
    use Fault::{Create, Delete, Lie, Lost, Partial, Update, Waver};
    let mut hidden = 0;
    for seed in 0..40 {
        let (mut rng, shown) = (Rng::with_seed(seed), Shown::default());
        let retry = Retry::when(|_| true).attempts(2);
        let stack = Stack::new().with(|engine| engine.hook(shown.clone()).retry(retry));
        for step in 0..4 {
            let text = if step == 3 { DECLARATIONS.into() } else { stack_text(&mut rng) };
            let (sender, events) = opgraph::events();
            let options = PlanOptions::new()
                .variable("word", format!("{SECRET}-{}", rng.u8(..2)))
                .variable("fleeting", format!("{SECRET}-fleeting"))
                .events(sender.clone());
            let plan = stack.engine.plan(&config(&text), options).await.unwrap();
            shown.plan(&plan);

            let fault = rng.choice([Create, Update, Delete, Partial, Lost, Lie, Waver]).unwrap();
            stack.cloud.inject(fault, rng.choice(["a", "f", "nobody"]).unwrap());
            match stack.engine.apply(&plan, ApplyOptions::new().events(sender)).await {
                Ok(report) => shown.add(&report),
                Err(error) => shown.add(&error),
            }
            stack.cloud.clear_faults();
            for event in events.collect::<Vec<_>>().await {
                shown.add(&event);
            }
        }
        let shown = shown.0.lock().unwrap();
        let leak = shown.lines().find(|line| line.contains(SECRET) || line.contains("token:"));
        assert_eq!(leak, None, "seed {seed}");
        hidden += shown.matches("(sensitive value)").count();
    }
    assert!(hidden > 100, "the secrets were hardly used");
}

#[tokio::test(start_paused = true)]
async fn neither_half_of_a_replacement_shows_what_the_other_hides() {
    let shown = Shown::default();
    let text = |rev, used| format!("object a {{ rev = {rev}; value = {used} }}");
    let stack = Stack::of(&text(1, "\"hush\"")).await.with(|engine| engine.hook(shown.clone()));
    stack.apply(&text(2, "sensitive(\"hush\")")).await;
    let shown = shown.0.lock().unwrap();
    assert!(shown.contains("Delete") && !shown.contains("\"hush\""), "{shown}");
}

#[tokio::test(start_paused = true)]
async fn an_update_that_fails_or_gets_no_answer_leaves_either_secret_marked() {
    let firewall = |protocol: &str| {
        format!(
            r#"resource "sim_firewall" "a" {{ name = "a"; rule {{; port = 1; protocol = {protocol}; }} }}"#
        )
    };
    let (plain, secret) = (&firewall(r#""tcp""#), &firewall(r#"sensitive("hush")"#));
    for (before, after, fault) in [(secret, plain, Fault::Update), (plain, secret, Fault::Lost)] {
        let stack = Stack::of(before).await;
        stack.cloud.inject(fault, "a");
        stack.failure(after).await;
        stack.cloud.clear_faults();
        let text = stack.plan("").await.to_string();
        assert!(!text.contains(SECRET), "{text}");
    }
}

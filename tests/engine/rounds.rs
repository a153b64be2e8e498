//! What cannot be planned yet is left to a later round.

use crate::proxy::Proxy;
use crate::support::{CREATE_FIRST, Stack, actions, assert_mentions, codes, config};
use opgraph::diag::{Code, DeferralReason};
use opgraph::provider::sim::Fault;
use opgraph::{ApplyOptions, Error, ErrorKind, Plan, PlanOptions, Report};

const CHAIN: &str = "object a { }
    object b { count = length(@a.id) > 0 ? 2 : 0 }
    object c { for_each = toset(@b[*].id) }
    object free { }
    output \"made\" { value = length(@c) }";

fn deferring() -> PlanOptions {
    PlanOptions::new().allow_deferral(true)
}

fn deferred(plan: &Plan) -> String {
    let each =
        plan.deferred().iter().map(|it| format!("{} {}", it.subject(), it.reason().as_str()));
    each.collect::<Vec<_>>().join(", ").replace("sim_object.", "")
}

/// Approves this many rounds. Gives the actions of each that was asked for.
async fn in_rounds(
    stack: &Stack,
    text: &str,
    options: PlanOptions,
    approved: usize,
) -> (Vec<String>, Result<Report, Error>) {
    let mut session = stack.engine.lock("apply").await.unwrap();
    let mut asked = Vec::new();
    let approve = |plan: Plan| {
        asked.push(actions(&plan));
        std::future::ready(asked.len() <= approved)
    };
    let result =
        session.apply_in_rounds(&config(text), options, ApplyOptions::new(), approve).await;
    session.close().await.unwrap();
    stack.assert_at_rest();
    (asked, result)
}

#[tokio::test(start_paused = true)]
async fn without_the_option_an_unknown_count_is_an_error_that_says_a_round_would_help() {
    let error = Stack::new().engine.plan(&config(CHAIN), PlanOptions::new()).await.unwrap_err();
    assert_eq!(codes(&error), [Code::UnknownInstances]);
    assert!(error.diagnostics()[0].deferral().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_is_one_round_and_names_what_it_leaves() {
    let stack = Stack::new();
    let plan = stack.plan_with(CHAIN, deferring()).await;
    assert_eq!(actions(&plan), "Create a, Create free");
    let expected = "output.made deferred_prereq, b instance_count_unknown, c deferred_prereq";
    assert_eq!(deferred(&plan), expected);
    assert_mentions(&plan, &["sim_object.b", "sim_object.c"]);
    assert_mentions(plan.explain(&"sim_object.b[0]".parse().unwrap()).unwrap(), &["defer"]);
    stack.run(&plan).await.unwrap();
    assert_eq!((&*stack.alive(), stack.output("made").await), ("a#1 free#1", None));
}

#[tokio::test(start_paused = true)]
async fn rounds_go_on_until_nothing_is_deferred_and_give_one_report() {
    let stack = Stack::new();
    let (asked, report) = in_rounds(&stack, CHAIN, deferring(), 9).await;
    let last = "Create c[\"b0#1\"], Create c[\"b1#1\"]";
    assert_eq!(asked, ["Create a, Create free", "Create b[0], Create b[1]", last]);
    let rounds: Vec<u32> = report.unwrap().outcomes().iter().map(|it| it.round).collect();
    assert_eq!(rounds, [1, 1, 2, 2, 3, 3]);
    assert_eq!(stack.output("made").await, Some(2.into()));
    assert!(!stack.plan(CHAIN).await.has_changes());
}

#[tokio::test(start_paused = true)]
async fn a_round_that_is_not_approved_changes_nothing() {
    let stack = Stack::new();
    let error = in_rounds(&stack, CHAIN, deferring(), 1).await.1.unwrap_err();
    assert_eq!((error.kind(), error.report().unwrap().outcomes().len()), (ErrorKind::Declined, 2));
    assert_eq!(stack.alive(), "a#1 free#1");
}

#[tokio::test(start_paused = true)]
async fn a_failure_ends_the_rounds() {
    let stack = Stack::new();
    stack.cloud.inject(Fault::Create, "free");
    let (asked, result) = in_rounds(&stack, CHAIN, deferring(), 9).await;
    assert_eq!((asked.len(), result.unwrap_err().kind()), (1, ErrorKind::Failed));
}

#[tokio::test(start_paused = true)]
async fn no_instance_is_changed_in_two_rounds() {
    let text = "object a { rev = uuid() }
        object kept { }
        object b { count = length(@a.id) > 0 ? 1 : 0 }";
    let stack = Stack::of("object kept { }").await;
    let options = deferring().replace("sim_object.kept".parse().unwrap());
    in_rounds(&stack, text, options, 9).await.1.unwrap();
    assert_eq!(stack.alive(), "a#1 b0#1 kept#2");
}

#[tokio::test(start_paused = true)]
async fn what_a_deferred_object_uses_outlives_the_round() {
    let text = |rev: u32| {
        format!(
            "object a {{ rev = {rev}; {CREATE_FIRST} }}
            object b {{ count = length(@a.id) > 0 ? 1 : 0; uses = [@a.id] }}"
        )
    };
    let stack = Stack::new();
    stack.cloud.set_refuse_in_use(true);
    in_rounds(&stack, &text(1), deferring(), 9).await.1.unwrap();
    stack.apply_with(&text(2), deferring()).await;
    assert_eq!(stack.stored().await, "a=a#2, a=a#1 deposed, b[0]=b0#1");
    assert_eq!(stack.apply(&text(2)).await, "update b0 | delete a#1");
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_is_configured_from_a_new_object_waits_for_a_round() {
    let text = "object a { }
        provider \"sim\" { alias = \"inner\"; zone = @a.id }
        object b { provider = sim.inner }";
    let stack = Stack::new();
    let plan = stack.plan_with(text, deferring()).await;
    assert_eq!(plan.deferred()[0].reason(), DeferralReason::ProviderConfigUnknown);
    assert_eq!(in_rounds(&stack, text, deferring(), 9).await.0, ["Create a", "Create b"]);
}

#[tokio::test(start_paused = true)]
async fn a_count_that_can_never_be_known_is_an_error() {
    let stack = Stack::new();
    let text = "object a { }\nobject b { count = length(uuid()) > 0 ? 1 : 0 }";
    let error = in_rounds(&stack, text, deferring(), 999).await.1.unwrap_err();
    assert_eq!(codes(&error), [Code::NeverKnown, Code::UnknownInstances]);
    assert_mentions(error, &["sim_object.b"]);
}

#[tokio::test(start_paused = true)]
async fn a_deposed_object_that_its_provider_defers_keeps_its_place() {
    let text = |rev: u32| format!("object a {{ rev = {rev}; {CREATE_FIRST} }}");
    let stack = Stack::of(&text(1)).await;
    stack.cloud.inject(Fault::Delete, "a");
    stack.failure(&text(2)).await;
    stack.cloud.clear_faults();

    let proxy = Proxy::new(&stack.cloud).deferring("a#1");
    let stack = stack.with(|engine| engine.provider("sim", proxy));
    assert_mentions(stack.refusal(&text(3), PlanOptions::new()).await, &["defer"]);
    stack.apply_with(&text(3), deferring()).await;
    assert_eq!(stack.stored().await, "a=a#3, a=a#1 deposed, a=a#2 deposed");
}

/// `user` is on a provider whose configuration is read after the changes of `nodes`.
fn cluster(nodes: &str, user: &str) -> String {
    format!(
        "object nodes {{ {nodes} }}
        lookup auth {{ name = \"auth\"; depends_on = [@nodes] }}
        provider \"sim\" {{ alias = \"inner\"; zone = data.sim_lookup.auth.id }}
        object user {{ provider = sim.inner; uses = @nodes[*].id; {user} }}"
    )
}

async fn with_cluster(user: &str) -> Stack {
    let stack = Stack::new();
    stack.cloud.create("auth", "");
    in_rounds(&stack, &cluster("count = 2", user), deferring(), 9).await.1.unwrap();
    stack
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_a_needed_read_waits_for_is_not_spared() {
    let stack = with_cluster("value = 1").await;
    let (asked, report) =
        in_rounds(&stack, &cluster("count = 1", "value = 1"), deferring(), 9).await;
    assert_eq!(asked, ["Read data.sim_lookup.auth, Delete nodes[1]", "Update user"]);
    report.unwrap();
    assert!(!stack.plan(&cluster("count = 1", "value = 1")).await.has_changes());
}

#[tokio::test(start_paused = true)]
async fn no_read_waits_for_a_delete_that_comes_last() {
    let stack = with_cluster(CREATE_FIRST).await;
    let text = cluster("count = 1; rev = 2", CREATE_FIRST);
    let (asked, report) = in_rounds(&stack, &text, deferring(), 9).await;
    report.unwrap();
    assert_eq!(asked[0], "Read data.sim_lookup.auth, CreateThenDelete nodes[0]");
    assert_mentions(&asked[1], &["Delete nodes[0]", "Delete nodes[1]", "Update user"]);
    assert!(!stack.plan(&text).await.has_changes());
}

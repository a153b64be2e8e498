//! Instances change a few at a time, in key order.

use crate::support::{CREATE_FIRST, Stack, assert_mentions, codes, config, outcomes};
use opgraph::PlanOptions;
use opgraph::diag::Code;
use opgraph::provider::sim::Fault;

fn rolling(address: &str, at_once: usize) -> PlanOptions {
    PlanOptions::new().rolling(address.parse().unwrap(), at_once)
}

fn web(rev: u32, more: &str) -> String {
    format!("object web {{ count = 4; rev = {rev}{more} }}")
}

#[tokio::test(start_paused = true)]
async fn a_unit_lasts_from_its_delete_to_its_create() {
    let stack = Stack::of(&web(1, "")).await;
    assert_eq!(
        stack.apply_with(&web(2, ""), rolling("sim_object.web", 2)).await,
        "delete web0#1, delete web1#1 | create web0, create web1 | \
         delete web2#1, delete web3#1 | create web2, create web3"
    );
}

#[tokio::test(start_paused = true)]
async fn a_unit_ends_with_its_create_where_its_delete_waits_for_a_user_of_them_all() {
    let text =
        |rev| web(rev, &format!("; {CREATE_FIRST}")) + "\nobject balancer { uses = @web[*].id }";
    let stack = Stack::of(&text(1)).await;
    assert_eq!(
        stack.apply_with(&text(2), rolling("sim_object.web", 3)).await,
        "create web0, create web1, create web2 | create web3 | update balancer | \
         delete web0#1, delete web1#1, delete web2#1, delete web3#1"
    );
}

#[tokio::test(start_paused = true)]
async fn the_instances_of_a_module_are_units() {
    let text = "module \"m\" { source = \"./m\"; count = 2; n = count.index }
        --- m
        variable \"n\" {}
        object a { name = \"a${var.n}\" }
        object b { name = \"b${var.n}\"; uses = [@a.id] }";
    assert_eq!(
        Stack::new().apply_with(text, rolling("module.m", 1)).await,
        "create a0 | create b0 | create a1 | create b1"
    );
}

#[tokio::test(start_paused = true)]
async fn after_a_failure_no_further_unit_starts_and_the_rest_can_be_resumed() {
    let stack = Stack::new();
    let plan = stack.plan_with(&web(1, ""), rolling("sim_object.web", 2)).await;
    stack.cloud.inject(Fault::Create, "web1");
    stack.run(&plan).await.unwrap_err();
    assert!(!stack.alive().contains("web3"), "{}", stack.alive());
    stack.cloud.clear_faults();
    stack.resume(&plan).await.unwrap();
    assert_eq!(stack.alive(), "web0#1 web1#1 web2#1 web3#1");
}

#[tokio::test(start_paused = true)]
async fn a_postcondition_gates_the_next_unit() {
    let check = "; lifecycle {; postcondition {; condition = self.id != \"web1#1\"; \
                 error_message = \"unhealthy\"; }; }";
    let stack = Stack::new();
    let plan = stack.plan_with(&web(1, check), rolling("sim_object.web", 1)).await;
    assert_eq!(
        outcomes(&stack.run(&plan).await.unwrap_err()),
        "web[0] create succeeded, web[1] create failed, web[2] create skipped for web[1], \
         web[3] create skipped for web[1]"
    );
    stack.resume(&plan).await.unwrap_err();
    assert_eq!(stack.waves(), "", "a resumed rollout must not get past the check");
}

#[tokio::test(start_paused = true)]
async fn the_order_shows_in_the_plan_its_listing_and_its_explanation() {
    let plan = Stack::new().plan_with(&web(1, ""), rolling("sim_object.web", 1)).await;
    assert_mentions(&plan, &["sim_object.web", "1 at a time"]);
    assert_mentions(plan.graph(), &["[rolling]"]);
    let explained = plan.explain(&"sim_object.web[2]".parse().unwrap()).unwrap();
    assert_mentions(explained, &["sim_object.web[1]"]);
}

#[tokio::test(start_paused = true)]
async fn an_address_that_matches_nothing_and_an_order_that_cannot_hold_are_errors() {
    let text = |rev| web(rev, "") + "\nobject user { rev = join(\"\", @web[*].id) }";
    let stack = Stack::of(&text(1)).await;
    let refusal = async |options| stack.engine.plan(&config(&text(2)), options).await.unwrap_err();
    assert_eq!(codes(&refusal(rolling("sim_object.wbe", 1)).await), [Code::InvalidAddress]);
    assert_eq!(codes(&refusal(rolling("sim_object.web", 0)).await), [Code::InvalidAddress]);

    let module = |rev| {
        format!(
            "object base {{ rev = {rev} }}
            object web {{ count = 2; rev = @base.id }}"
        )
    };
    let stack = Stack::of(&module(1)).await;
    let error = stack.refusal(&module(2), rolling("sim_object.web", 1)).await;
    assert_mentions(
        error,
        &["conflicts with the dependencies", "waits for delete sim_object.base"],
    );
}

#[tokio::test(start_paused = true)]
async fn the_edges_grow_with_the_units() {
    let edges = async |count: usize| {
        let text = format!("object web {{ count = {count} }}");
        let plan = Stack::new().plan_with(&text, rolling("sim_object.web", count / 4)).await;
        plan.graph().steps().map(|step| step.waits_for().count()).sum::<usize>()
    };
    assert!(edges(400).await < 11 * edges(40).await);
}

#[tokio::test(start_paused = true)]
async fn the_precondition_of_an_output_gates_the_next_module() {
    let text = "module \"m\" { source = \"./m\"; count = 3; n = count.index }
        --- m
        variable \"n\" {}
        object a { name = \"a${var.n}\" }
        output \"o\" { value = 1; precondition {; condition = @a.id != \"a0#1\"; error_message = \"ill\"; } }";
    let stack = Stack::new();
    let error = stack.run(&stack.plan_with(text, rolling("module.m", 1)).await).await.unwrap_err();
    assert_eq!(stack.waves(), "create a0");
    let mut page = Vec::new();
    error.report().unwrap().write_timeline(&mut page).unwrap();
    assert_mentions(String::from_utf8(page).unwrap(), &[r#""address":"module.m","units":3"#]);
}

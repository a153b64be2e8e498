//! Deep chains, which must not overflow a stack, and limits on instances.

use crate::support::{Stack, assert_mentions, config, destroy, summaries};
use opgraph::addr::ModuleAddr;
use opgraph::config::LoadOptions;
use opgraph::provider::sim::Operation;
use opgraph::state::FileStore;
use opgraph::{ApplyOptions, Config, Engine, Limits, Plan, PlanOptions};
use std::time::Duration;

#[tokio::test(start_paused = true)]
async fn a_chain_of_20_000_locals() {
    let links: String = (1..=20_000).map(|n| format!("l{n} = local.l{}\n", n - 1)).collect();
    let text = format!(
        "object a {{}}\nlocals {{\nl0 = @a.id\n{links}}}\nobject b {{ value = local.l20000 }}"
    );
    let stack = Stack::new();
    assert_eq!(stack.apply(&text).await, "create a | create b");
    assert_eq!(stack.attribute("b#1", "value"), "a#1");
    let refusal = stack.refusal(&text.replace("@a.id", "local.l20000"), PlanOptions::new()).await;
    assert!(refusal.contains("Cycle") && refusal.lines().count() < 100, "{}", &refusal[..500]);
}

#[tokio::test(start_paused = true)]
async fn a_chain_of_3_000_resources() {
    let links: String =
        (1..3_000).map(|n| format!("object r{n} {{ uses = [@r{}.id] }}\n", n - 1)).collect();
    let (stack, text) = (Stack::new(), format!("object r0 {{}}\n{links}"));
    stack.cloud.set_latency(Duration::ZERO);
    stack.cloud.set_refuse_in_use(true);
    let plan = stack.plan(&text).await;
    assert_eq!(summaries(plan.warnings()), ["Only direct dependencies are stored"]);
    assert_eq!(stack.run(&plan).await.unwrap().state().objects().len(), 3_000);
    stack.apply_with("", destroy().refresh(false)).await;
    assert!(stack.end_of(Operation::Delete, "r2999") < stack.end_of(Operation::Delete, "r0"));
    assert_eq!(stack.alive(), "");
}

#[tokio::test(start_paused = true)]
async fn too_many_instances_are_refused() {
    let refusal = Stack::new().refusal("object a { count = 1e15 }", PlanOptions::new()).await;
    assert_mentions(refusal, &["Too many instances", "1000000000000000"]);
    let mut limits = Limits::default();
    limits.instances = 12;
    let stack = Stack::new().with(|engine| engine.input_limits(limits));
    let text = "module \"m\" { source = \"./m\"; count = 3 }\n--- m\nobject a { count = N }";
    assert_mentions(
        stack.refusal(&text.replace('N', "4"), PlanOptions::new()).await,
        &["limit of 12"],
    );
    stack.apply(&text.replace('N', "3")).await;
    assert_eq!(stack.cloud.objects().len(), 9);
}

#[tokio::test(start_paused = true)]
async fn counts_that_multiply_past_the_limit_are_refused_before_anything_is_planned() {
    let nested = |first_count: &str| {
        let call = |source: &str, count: &str| {
            format!("module \"m\" {{ source = \"{source}\"; count = {count} }}\n")
        };
        let mut text =
            "variable \"n\" { default = 0 }\nobject a {}\n".to_owned() + &call("./m1", first_count);
        for depth in 1..12 {
            text += &format!("--- m{depth}\n{}", call(&format!("../m{}", depth + 1), "2 * 5"));
        }
        text + "--- m12\nobject b {}"
    };
    let stack = Stack::new();
    let refusal = stack.refusal(&nested("10"), PlanOptions::new()).await;
    assert_mentions(refusal, &["Too many instances", "With the 10000000 that", "m6/main.tf"]);
    assert!(stack.cloud.log().is_empty());

    assert_eq!(stack.plan(&nested("var.n")).await.changes().len(), 1);
    let targeted = PlanOptions::new().target("sim_object.a".parse().unwrap());
    assert_eq!(stack.plan_with(&nested("10"), targeted).await.changes().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn counts_from_variables_are_multiplied_too_unless_they_differ_between_instances() {
    let mut limits = Limits::default();
    limits.instances = 50;
    let stack = Stack::new().with(|engine| engine.input_limits(limits));
    let nested = |argument: &str| {
        format!(
            "variable \"n\" {{ type = number }}\nobject a {{}}\n\
             module \"m\" {{ source = \"./m\"; count = var.n; n = {argument}; after = sim_object.a.id }}\n\
             --- m\nvariable \"n\" {{}}\nvariable \"after\" {{}}\nlocals {{ names = range(var.n) }}\n\
             object b {{ count = length(local.names) }}"
        )
    };
    let with = |n| PlanOptions::new().variable("n", n);
    let refusal = stack.refusal(&nested("var.n"), with(10)).await;
    assert_mentions(refusal, &["Too many instances", "With the 100 that", "m/main.tf"]);
    assert!(stack.cloud.log().is_empty());

    assert_eq!(stack.plan_with(&nested("var.n"), with(6)).await.changes().len(), 37);
    let only_first = nested("count.index == 0 ? var.n : 0");
    assert_eq!(stack.plan_with(&only_first, with(10)).await.changes().len(), 11);
}

#[tokio::test]
async fn a_state_file_of_many_pieces_grows_and_shrinks() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("state");
    let engine = Engine::new().store(FileStore::new(&path));
    for count in [1_500, 2_500, 3] {
        let config = config(&format!("resource \"terraform_data\" \"a\" {{ count = {count} }}"));
        let plan = engine.plan(&config, PlanOptions::new()).await.unwrap();
        let report = engine.apply(&plan, ApplyOptions::new()).await.unwrap();
        assert_eq!(report.state().objects().len(), count);
        assert!(std::fs::read_to_string(&path).unwrap() == report.state().to_tfstate());
    }
}

#[test]
fn an_address_cannot_be_of_any_depth() {
    let deep = |calls: usize| vec!["module.a"; calls].join(".");
    assert!(deep(256).parse::<ModuleAddr>().is_ok() && deep(257).parse::<ModuleAddr>().is_err());
    let moved = |calls: usize| {
        Config::parse(&format!("moved {{\nfrom = a.b\nto = {}.a.b\n}}", deep(calls)))
    };
    assert_mentions(moved(8_000).unwrap_err()[0].summary(), &["Invalid \"to\" address"]);
}

#[tokio::test(start_paused = true)]
async fn raised_limits_overflow_no_stack_and_give_a_plan_that_loads() {
    let (dir, mut limits) = (tempfile::tempdir().unwrap(), Limits::default());
    (limits.nesting, limits.module_depth) = (usize::MAX, 100);
    let load = |name: &str| {
        Config::load_with(dir.path().join(name), &LoadOptions::new().limits(limits.clone()))
    };
    let write = |name: &str, text: String| {
        std::fs::create_dir(dir.path().join(name)).unwrap();
        std::fs::write(dir.path().join(name).join("main.tf"), text).unwrap();
    };
    write("nested", format!("locals {{ a = {}1{} }}", "(".repeat(100_000), ")".repeat(100_000)));
    assert_mentions(load("nested").unwrap_err()[0].summary(), &["deep"]);

    (0..80).for_each(|n| {
        write(&format!("m{n}"), format!("module \"m\" {{ source = \"../m{}\" }}", n + 1))
    });
    write("m80", "resource \"terraform_data\" \"a\" {}".into());
    let plan = Stack::new().engine.plan(&load("m0").unwrap(), PlanOptions::new()).await.unwrap();
    assert_eq!(Plan::from_bytes(&plan.to_bytes()).unwrap().changes().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_chain_of_5_000_module_calls_with_no_instances() {
    let call = |n: usize, input: String| {
        format!("module \"m{n}\" {{ source = \"./m\"; count = 0; in = {input} }}\n")
    };
    let links: String = (1..5_000).map(|n| call(n, format!("module.m{}[*].out", n - 1))).collect();
    let text = format!(
        "object a {{}}\n{}{links}object b {{ value = length(module.m4999[*].out) }}
        --- m\nvariable \"in\" {{}}\noutput \"out\" {{ value = var.in }}",
        call(0, "@a.id".into())
    );
    let stack = Stack::new();
    stack.apply(&text).await;
    assert_eq!(stack.alive(), "a#1 b#1");
}

//! What the benchmarks share: shapes of configuration, and a provider that takes no time.
#![allow(dead_code, reason = "each benchmark uses some of it")]

pub mod command;

use opgraph::config::build::{ModuleCall, Resource, Variable, expr};
use opgraph::provider::{self, Failure, SimpleProvider};
use opgraph::schema::{Attribute, Schema};
use opgraph::{Config, Engine, Type, Value};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use tokio::sync::Barrier;

const TYPE: &str = "instant_object";

/// Whether `cargo bench` started this program. `cargo test --benches` does not pass the flag.
pub fn is_measuring() -> bool {
    std::env::args().any(|argument| argument == "--bench")
}

/// The arguments after `--`.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
}

/// A thread for each core, as the command has.
pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread().enable_all().build().expect("the runtime starts")
}

/// How a number of instances refer to each other.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Independent instances of one block.
    Wide,
    /// A block for each instance, which refers to the one before.
    Deep,
    /// Four counted blocks, in which each instance refers to its twin in the block before.
    Layered,
    /// Instances of a module that has ten resources, linked through locals.
    Modules,
}

impl Shape {
    pub const ALL: [Self; 4] = [Self::Wide, Self::Deep, Self::Layered, Self::Modules];

    pub fn name(self) -> &'static str {
        match self {
            Self::Wide => "wide",
            Self::Deep => "deep",
            Self::Layered => "layered",
            Self::Modules => "modules",
        }
    }

    /// A configuration of `size` instances, which should be a multiple of 20.
    pub fn config(self, size: usize) -> Config {
        let object = |index: usize, input: &str| {
            Resource::new(TYPE, &format!("r{index}")).set("input", expr(input))
        };
        let linked = |index: usize, key: &str| match index {
            0 => object(0, "\"first\""),
            _ => object(index, &format!("{TYPE}.r{}{key}.id", index - 1)),
        };
        let root = Config::builder();
        let root = match self {
            Self::Wide => root.resource(object(0, "count.index").count(size)),
            Self::Deep => (0..size).fold(root, |root, index| root.resource(linked(index, ""))),
            Self::Layered => (0..4).fold(root, |root, index| {
                root.resource(linked(index, "[count.index]").count(size / 4))
            }),
            Self::Modules => {
                let part =
                    Config::builder().variable(Variable::new("seed")).local("l0", expr("var.seed"));
                let part = (0..10).fold(part, |part, index| {
                    part.resource(object(index, &format!("local.l{index}")))
                        .local(&format!("l{}", index + 1), expr(&format!("{TYPE}.r{index}.id")))
                });
                let call = ModuleCall::new("part", part.output("id", expr("local.l10")));
                root.module(call.count(size / 10).set("seed", expr("count.index")))
                    .output("ids", expr("module.part[*].id"))
            }
        };
        root.build().expect("the shape is valid")
    }
}

/// Answers at once. The engine takes it to have outside effects, so every change waits for the journal.
#[derive(Default)]
pub struct InstantObject {
    created: AtomicU64,
    gate: Mutex<Option<Arc<Barrier>>>,
}

impl InstantObject {
    /// One whose first create waits at this barrier, to hold many applies open at the same moment.
    pub fn meeting_at(barrier: Arc<Barrier>) -> Self {
        Self { gate: Some(barrier).into(), ..Self::default() }
    }

    /// An engine with this provider, and state in memory.
    pub fn into_engine(self) -> Engine {
        Engine::new().provider("instant", SimpleProvider::new().resource(TYPE, self))
    }
}

impl provider::Resource for InstantObject {
    fn schema(&self) -> Schema {
        Schema::new()
            .attribute("id", Attribute::computed(Type::String))
            .attribute("input", Attribute::optional(Type::String))
    }

    async fn create(&self, _: &(), planned: Value) -> Result<Value, Failure> {
        let serial = self.created.fetch_add(1, Ordering::Relaxed);
        if let Some(gate) = (serial == 0).then(|| self.gate.lock().unwrap().take()).flatten() {
            gate.wait().await;
        }
        Ok(planned.with("id", format!("object-{serial}")))
    }

    async fn read(&self, _: &(), prior: Value) -> Result<Option<Value>, Failure> {
        Ok(Some(prior))
    }

    async fn update(&self, _: &(), _prior: Value, planned: Value) -> Result<Value, Failure> {
        Ok(planned)
    }

    async fn delete(&self, _: &(), _prior: Value) -> Result<(), Failure> {
        Ok(())
    }
}

/// An engine with the instant provider, and state in memory.
pub fn engine() -> Engine {
    InstantObject::default().into_engine()
}

/// A configuration with this many instances of the `null` provider, and a resource for each.
pub fn provider_instances(count: usize) -> String {
    let instance = |n| {
        format!(
            "provider \"null\" {{ alias = \"p{n}\" }}\n\
             resource \"null_resource\" \"r{n}\" {{ provider = null.p{n} }}\n"
        )
    };
    (0..count).map(instance).collect()
}

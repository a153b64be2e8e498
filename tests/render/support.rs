//! A stack to plan against, and the forms of its plans.

use opgraph::provider::sim::Cloud;
use opgraph::provider::{Failure, Resource, SimpleProvider};
use opgraph::schema::{Attribute, Nesting, Schema};
use opgraph::{ApplyOptions, Config, Engine, Plan, PlanOptions, Type, Value};

/// A type with every kind of attribute and block, whose objects are whatever was planned.
struct Shapes;

impl Resource for Shapes {
    fn schema(&self) -> Schema {
        let leaf = || Schema::new().attribute("n", Attribute::optional(Type::Number));
        let login =
            Schema::new().attribute("password", Attribute::optional(Type::String).sensitive());
        Schema::new()
            .attribute("any", Attribute::optional(Type::Dynamic))
            .attribute("list", Attribute::optional(Type::list(Type::String)))
            .attribute("set", Attribute::optional(Type::set(Type::String)))
            .attribute("map", Attribute::optional(Type::map(Type::String)))
            .attribute("text", Attribute::optional(Type::String))
            .attribute("fixed", Attribute::optional(Type::map(Type::String)).forces_replacement())
            .attribute("routes", Attribute::nested(Nesting::Map, leaf()))
            .block("single", Nesting::Single, leaf())
            .block("ordered", Nesting::List, leaf())
            .block("unordered", Nesting::Set, leaf())
            .block("labelled", Nesting::Map, leaf())
            .block("login", Nesting::Set, login)
    }
    async fn create(&self, _: &(), planned: Value) -> Result<Value, Failure> {
        Ok(planned)
    }
    async fn read(&self, _: &(), prior: Value) -> Result<Option<Value>, Failure> {
        Ok(Some(prior))
    }
    async fn update(&self, _: &(), _: Value, planned: Value) -> Result<Value, Failure> {
        Ok(planned)
    }
    async fn delete(&self, _: &(), _: Value) -> Result<(), Failure> {
        Ok(())
    }
}

pub struct Stack {
    pub cloud: Cloud,
    pub engine: Engine,
}

impl Stack {
    pub async fn applied(config: &str) -> Self {
        let cloud = Cloud::new();
        let shapes = SimpleProvider::new().resource("test_shapes", Shapes);
        let stack = Self {
            engine: Engine::new().provider("sim", cloud.clone()).provider("test", shapes),
            cloud,
        };
        stack.engine.apply(&stack.plan(config).await, ApplyOptions::new()).await.unwrap();
        stack
    }

    pub async fn plan(&self, config: &str) -> Plan {
        self.plan_with(config, PlanOptions::new()).await
    }

    pub async fn plan_with(&self, config: &str, options: PlanOptions) -> Plan {
        self.engine.plan(&Config::parse(config).unwrap(), options).await.unwrap()
    }
}

/// The plan that takes one `test_shapes` from one body to another.
pub async fn plan_edit(before: &str, after: &str) -> Plan {
    let config = |body| format!("resource \"test_shapes\" \"x\" {{\n{body}\n}}");
    Stack::applied(&config(before)).await.plan(&config(after)).await
}

/// Just the block of that plan.
pub async fn edit(before: &str, after: &str) -> String {
    let text = plan_edit(before, after).await.to_string();
    let lines = text.lines().skip_while(|line| !line.contains("resource \""));
    let block = lines.take_while(|line| !line.starts_with("Plan:"));
    block.map(|line| line.strip_prefix("  ").unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

pub fn json(plan: &Plan) -> serde_json::Value {
    let mut bytes = Vec::new();
    plan.write_json(&mut bytes).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

pub fn explain(plan: &Plan, address: &str) -> String {
    plan.explain(&address.parse().unwrap()).unwrap()
}

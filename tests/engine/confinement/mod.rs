//! A confined configuration reaches only what it is allowed, and is told which rule it broke.

mod folders;
mod rules;

use opgraph::config::LoadOptions;
use opgraph::diag::{Code, Diagnostics};
use opgraph::{Config, Confinement, Engine, Error, PlanOptions, Value};
use std::path::PathBuf;

/// The folders of the tenant `a` and of its neighbour `b`, which has a secret and a module.
struct Tenants(tempfile::TempDir);

impl Tenants {
    fn new() -> Self {
        let tenants = Self(tempfile::tempdir().unwrap());
        tenants.write("a/own.txt", "own");
        tenants.write("b/secret", "hunter2");
        tenants.write("b/main.tf", r#"output "said" { value = "hunter2" }"#);
        tenants
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    fn link(&self, name: &str, target: impl AsRef<std::path::Path>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    fn confinement(&self) -> Confinement {
        Confinement::new().allow_folder(self.path("a"))
    }

    fn options(&self) -> LoadOptions {
        LoadOptions::new().confine(&self.confinement())
    }

    fn load(&self, text: &str) -> Result<Config, Diagnostics> {
        self.write("a/main.tf", text);
        Config::load_with(self.path("a"), &self.options())
    }

    fn free_engine(&self) -> Engine {
        Engine::new().base_dir(self.path("a")).env([("HOME", self.path("b"))])
    }

    fn engine(&self) -> Engine {
        self.free_engine().confine(&self.confinement())
    }

    async fn evaluate(&self, expression: &str) -> Result<Value, Error> {
        self.engine().evaluate(&Config::parse("").unwrap(), expression, PlanOptions::new()).await
    }
}

/// The rule and the place of each error, all of which must be refusals.
#[track_caller]
fn refusals(errors: &Diagnostics) -> String {
    assert!(!errors.to_string().contains("hunter2"), "{errors}");
    let mut lines = Vec::new();
    for error in errors {
        assert_eq!(error.code(), Code::Confined, "{errors}");
        let rule = error.summary().strip_prefix("Refused by the rule on ").unwrap();
        lines.push(match error.location() {
            Some(place) => format!("{rule} at {}:{}", place.file, place.line),
            None => rule.to_owned(),
        });
    }
    lines.join(", ")
}

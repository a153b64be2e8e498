//! A stack, a home and a registry, in an environment from which no request can leave the machine.

use super::mock::{self, Registry, Reply};
use crate::world::World;
use opgraph::config::LoadOptions;
use opgraph::diag::Diagnostic;
use opgraph::install::{Installer, Sources, platform};
use opgraph::state::State;
use opgraph::{Engine, PlanOptions};
use std::collections::BTreeMap;

pub struct Site {
    pub world: World,
    pub registry: Registry,
    pub env: BTreeMap<String, String>,
}

impl Site {
    /// The mock stands in for the default registry.
    pub fn new() -> Self {
        let world = World::new();
        let registry = Registry::start();
        world.write("authority.pem", &registry.authority);
        let path = |name| world.path(name).display().to_string();
        // The mock does not speak to a proxy's clients, so any request for another machine fails there.
        let proxy = format!("http://{}", registry.files.host);
        let env = [
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", path("home")),
            ("XDG_DATA_DIRS", path("share")),
            ("TF_CLI_CONFIG_FILE", path("cli.tfrc")),
            ("SSL_CERT_FILE", path("authority.pem")),
            ("SSL_CERT_DIR", path("mirror")),
            ("http_proxy", proxy.clone()),
            ("https_proxy", proxy),
            ("no_proxy", "127.0.0.1".into()),
            ("GIT_ALLOW_PROTOCOL", "file".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("CHECKPOINT_DISABLE", "1".into()),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value)).into();
        let site = Self { world, registry, env };
        site.configure("");
        site
    }

    pub fn configure(&self, text: &str) {
        self.world.write("cli.tfrc", self.registry.standing_in_for("registry.opentofu.org") + text);
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.insert(name.to_owned(), value.to_owned());
    }

    /// Publishes `acme/demo`, and gives the path of its archive.
    pub fn publish(&self, version: &str) -> String {
        self.registry.add_provider("acme/demo", version, &demo(version));
        format!("/acme/demo/{version}/{}.zip", platform())
    }

    pub fn require(&self, source: &str, version: &str) {
        let entry = format!("demo = {{ source = {source:?}, version = {version:?} }}");
        self.world.write(
            "stack/main.tf",
            format!("terraform {{\nrequired_providers {{\n{entry}\n}}\n}}"),
        );
    }

    /// Has the stack output what one module says.
    pub fn call(&self, source: &str, version: Option<&str>) {
        let version = version.map(|version| format!("version = {version:?}")).unwrap_or_default();
        let block = format!("module m {{\nsource = {source:?}\n{version}\n}}");
        self.world.write("stack/main.tf", block + "\noutput said { value = module.m.said }");
    }

    /// Serves a module that says this word, and gives its URL.
    pub fn serve_module(&self, word: &str) -> String {
        self.registry.files.serve(&format!("/{word}.zip"), Reply::ok(module_zip("", word)))
    }

    pub fn installer(&self) -> Installer {
        let sources = Sources::from_env(self.world.path("stack"), &self.env).unwrap();
        Installer::new(&self.world.installed(), &sources)
    }

    pub async fn prepare(&self) -> String {
        self.prepare_with(&self.installer()).await
    }

    /// What was installed and what the stack's module says, or else the errors.
    pub async fn prepare_with(&self, installer: &Installer) -> String {
        let (config, report) = match installer.prepare(&LoadOptions::new(), &State::default()).await
        {
            Ok(prepared) => prepared,
            Err(errors) => return self.text(&errors),
        };
        let mut outcome = self.hide_ports(&self.world.outcome(Ok(report)));
        if config.required_providers().is_empty() {
            let engine = Engine::new().base_dir(self.world.path("stack"));
            let plan = engine.plan(&config, PlanOptions::new()).await.unwrap();
            let report = engine.apply(&plan, Default::default()).await.unwrap();
            outcome += report.state().output("said").unwrap().as_str().unwrap();
        }
        outcome
    }

    /// Each with its code, and only the first paragraph of its detail.
    pub fn text(&self, diagnostics: &[Diagnostic]) -> String {
        let mut text = String::new();
        for diagnostic in diagnostics {
            let said = self.world.text(std::slice::from_ref(diagnostic));
            text += &format!("[{}] {}\n", diagnostic.code().as_str(), said.lines().next().unwrap());
        }
        let text = text.replace(&platform().replace('_', "/"), "OS/ARCH");
        let checksum = regex::Regex::new("[0-9a-f]{64}").unwrap();
        checksum.replace_all(&self.hide_ports(&text), "HEX").into_owned()
    }

    pub fn hide_ports(&self, text: &str) -> String {
        text.replace(&self.registry.api.host, "API").replace(&self.registry.files.host, "FILES")
    }

    /// How many archives have been asked for.
    pub fn downloads(&self) -> usize {
        self.registry.files.asked().iter().filter(|asked| asked.target.ends_with(".zip")).count()
    }

    /// As on another machine.
    pub fn forget_installation(&self) {
        std::fs::remove_dir_all(self.world.path("stack/.terraform")).unwrap();
    }
}

pub fn demo(version: &str) -> Vec<u8> {
    mock::zip(&[("terraform-provider-demo", version.as_bytes())])
}

/// A package whose root says the word, and whose folder `sub` says "sub WORD" by calling its parent.
pub fn module_files(top: &str, word: &str) -> [(String, String); 2] {
    let sub = "module up { source = \"../\" }\noutput said { value = \"sub ${module.up.said}\" }";
    [
        (format!("{top}main.tf"), format!("output said {{ value = {word:?} }}")),
        (format!("{top}sub/main.tf"), sub.to_owned()),
    ]
}

pub fn module_zip(top: &str, word: &str) -> Vec<u8> {
    let files = module_files(top, word);
    mock::zip(&files.each_ref().map(|(name, text)| (name.as_str(), text.as_bytes())))
}

//! A scratch folder with a stack and a mirror in it.

use opgraph::diag::{Diagnostic, Diagnostics};
use opgraph::install::{InstallReport, Installed, LockMode, Sources, platform};
use opgraph::{Config, Engine};
use std::fs;
use std::io::Write;
use std::path::PathBuf;

pub const LOCK: &str = "stack/.terraform.lock.hcl";

/// Holds a root module in `stack`, and a mirror in `mirror`.
pub struct World(tempfile::TempDir);

impl World {
    pub fn new() -> Self {
        let world = Self(tempfile::tempdir().unwrap());
        fs::create_dir(world.path("stack")).unwrap();
        fs::create_dir(world.path("mirror")).unwrap();
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name.replace("PLATFORM", &platform()))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[cfg(feature = "download")]
    pub fn write_program(&self, name: &str, script: &str) {
        self.write(name, format!("#!/bin/sh\n{script}\n"));
        let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        fs::set_permissions(self.path(name), executable).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Adds an unpacked package, and gives the name of its program.
    pub fn folder(&self, mirror: &str, name: &str, version: &str) -> String {
        let dir = format!("{mirror}/registry.opentofu.org/hashicorp/{name}/{version}/PLATFORM");
        self.write(&format!("{dir}/docs/LICENSE"), "terms");
        self.write(&format!("{dir}/terraform-provider-{name}_v{version}"), version);
        format!("{dir}/terraform-provider-{name}_v{version}")
    }

    /// Adds a packed package that holds the same as an unpacked one, and these files too.
    pub fn archive(&self, name: &str, version: &str, more: &[&str]) -> String {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let program = format!("terraform-provider-{name}_v{version}");
        for (file, content) in [(&*program, version), ("docs/LICENSE", "terms")]
            .into_iter()
            .chain(more.iter().map(|file| (*file, "")))
        {
            zip.start_file(file, zip::write::SimpleFileOptions::default().unix_permissions(0o755))
                .unwrap();
            zip.write_all(content.as_bytes()).unwrap();
        }
        let file = format!(
            "mirror/registry.opentofu.org/hashicorp/{name}/terraform-provider-{name}_{version}_PLATFORM.zip"
        );
        self.write(&file, zip.finish().unwrap().into_inner());
        file
    }

    pub fn installed(&self) -> Installed {
        Installed::new(self.path("stack"), self.path("stack/.terraform"))
    }

    pub fn install_from(
        &self,
        sources: &Sources,
        required: &[(&str, &str)],
        mode: LockMode,
    ) -> String {
        let required = required
            .iter()
            .map(|(name, constraint)| (name.parse().unwrap(), vec![constraint.to_string()]));
        self.outcome(self.installed().install(&required.collect(), sources, mode))
    }

    pub fn install(&self, required: &[(&str, &str)], mode: LockMode) -> String {
        self.install_from(&Sources::from_dirs([self.path("mirror")]), required, mode)
    }

    pub fn outcome(&self, result: Result<InstallReport, Diagnostics>) -> String {
        let report = match result {
            Ok(report) => report,
            Err(errors) => return self.text(&errors),
        };
        let state = |reused| if reused { "reused" } else { "installed" };
        let providers = report
            .providers
            .iter()
            .map(|it| format!("{} {} {}\n", state(it.reused), it.source.name(), it.version));
        providers.collect::<String>()
            + if report.lock_file_changed { "locked\n" } else { "" }
            + &self.text(&report.warnings)
    }

    /// Why an engine cannot use a provider. No package here holds a real program, so there is always a reason.
    pub fn refusal_by(&self, installed: Installed, source: &str, version: &str) -> String {
        let requirement = format!("p = {{ source = {source:?}, version = {version:?} }}");
        let text = format!(
            "terraform {{\nrequired_providers {{\n{requirement}\n}}\n}}\nresource p_thing a {{}}"
        );
        let engine = Engine::new().plugins(installed);
        let config = Config::parse(&text).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        self.text(runtime.block_on(engine.validate(&config)).unwrap_err().diagnostics())
    }

    pub fn refusal(&self, source: &str, version: &str) -> String {
        self.refusal_by(self.installed(), source, version)
    }

    pub fn sources(&self) -> Result<Sources, Diagnostics> {
        Sources::from_env(
            self.path("stack"),
            [("HOME", self.path("home")), ("XDG_DATA_DIRS", self.path("share"))],
        )
    }

    pub fn text(&self, diagnostics: &[Diagnostic]) -> String {
        let line = |it: &Diagnostic| {
            it.location().map_or_else(String::new, |at| format!(" (line {})", at.line))
        };
        let text: String = diagnostics
            .iter()
            .map(|it| format!("{}{}: {}\n", it.summary(), line(it), it.detail()))
            .collect();
        text.replace(self.0.path().to_str().unwrap(), "")
            .replace(&platform(), "PLATFORM")
            .replace("registry.opentofu.org/", "")
    }
}

/// The package was accepted, and only its program is at fault.
#[track_caller]
pub fn assert_is_tried(refusal: &str) {
    assert!(refusal.starts_with("Provider did not start"), "{refusal}");
}

/// Two providers, one in each layout.
pub fn stocked() -> (World, [(&'static str, &'static str); 2]) {
    let world = World::new();
    for version in ["1.2.0", "1.10.0", "1.11.0-rc1", "2.0.0"] {
        world.folder("mirror", "loose", version);
    }
    world.archive("packed", "3.0.0", &[]);
    (world, [("loose", "< 2, ~> 1.2"), ("packed", "")])
}

//! One test's world: a cloud, a server for its state, and folders that use the two.

use crate::cloud::{Cloud, STACK};
use crate::folder::Folder;
use crate::mock::{Bucket, HttpState};
use crate::servers::{self, Azure, Link, Postgres, Relay, S3};
use serde_json::{Value as Json, json};
use std::path::PathBuf;
use tempfile::TempDir;

pub enum Server {
    None,
    Postgres(Postgres),
    /// moto keeps its bucket in memory, so it is the relay in front of it that goes away and comes back.
    S3(Relay, S3),
    /// One that is never halted, and that lives as long as `_running`.
    Other {
        kind: &'static str,
        settings: Json,
        env: Vec<(&'static str, String)>,
        _running: Box<dyn std::any::Any>,
    },
}

pub struct Site {
    pub server: Server,
    pub cloud: Cloud,
    dir: TempDir,
}

impl Site {
    pub fn without_server() -> Self {
        Self::new(Server::None)
    }

    pub fn on_postgres() -> Self {
        Self::new(Server::Postgres(Postgres::start()))
    }

    pub fn on_s3() -> Self {
        let server = S3::start();
        Self::new(Server::S3(Relay::to(server.port), server))
    }

    pub fn on_dynamodb() -> Self {
        let server = S3::start();
        server.create_lock_table();
        let mut settings = server.settings("state");
        settings["use_lockfile"] = json!(false);
        settings["dynamodb_table"] = json!("locks");
        Self::on("s3", settings, Vec::new(), server)
    }

    pub fn on_gcs() -> Self {
        let server = Bucket::start_gcs();
        Self::on("gcs", Bucket::gcs_settings(&server), Vec::new(), server)
    }

    pub fn on_azure() -> Self {
        let server = Azure::start();
        Self::on("azurerm", Azure::settings("state"), server.env(), server)
    }

    pub fn on_http() -> Self {
        let server = HttpState::start();
        Self::on("http", HttpState::settings(&server), Vec::new(), server)
    }

    /// An encrypted file, outside the folders that use it.
    pub fn encrypted() -> Self {
        let encryption = r#"
            key_provider "pbkdf2" "k" {
              passphrase = "a passphrase for tests only"
              iterations = 200000
            }
            method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
            state { method = method.aes_gcm.m }
        "#;
        let dir = tempfile::tempdir().unwrap();
        let settings = json!({"path": dir.path().join("state")});
        Self::on("local", settings, vec![("TF_ENCRYPTION", encryption.into())], dir)
    }

    fn on(
        kind: &'static str,
        settings: Json,
        env: Vec<(&'static str, String)>,
        running: impl std::any::Any,
    ) -> Self {
        Self::new(Server::Other { kind, settings, env, _running: Box::new(running) })
    }

    fn new(server: Server) -> Self {
        let dir = tempfile::tempdir().unwrap();
        Self { server, cloud: Cloud::create_in(dir.path()), dir }
    }

    /// The type and the settings of the backend.
    pub fn backend(&self) -> (&'static str, Json) {
        match &self.server {
            Server::None => ("local", json!({})),
            Server::Postgres(server) => ("pg", server.settings()),
            Server::S3(relay, _) => ("s3", servers::s3_settings(relay.port, "stack/state")),
            Server::Other { kind, settings, .. } => (kind, settings.clone()),
        }
    }

    /// Whether a lock outlives the process that took it.
    pub fn keeps_dead_locks(&self) -> bool {
        !["local", "pg"].contains(&self.backend().0)
    }

    pub fn halt_server(&self) {
        match &self.server {
            Server::None | Server::Other { .. } => panic!("there is no such server"),
            Server::Postgres(server) => server.halt(),
            Server::S3(relay, _) => relay.set(Link::Down),
        }
    }

    pub fn resume_server(&self) {
        match &self.server {
            Server::None | Server::Other { .. } => panic!("there is no such server"),
            Server::Postgres(server) => server.resume(),
            Server::S3(relay, _) => relay.set(Link::Up),
        }
    }

    /// The folder that holds all the others.
    pub fn folders(&self) -> PathBuf {
        self.dir.path().join("folders")
    }

    /// A new folder with the stack in it, and no backend block.
    pub fn bare_folder(&self) -> Folder {
        let mut folder =
            Folder::create(self.folders().join(uuid::Uuid::new_v4().to_string()), self.dir.path());
        if let Server::Other { env, .. } = &self.server {
            for (name, value) in env {
                folder = folder.with_env(name, value);
            }
        }
        folder.write("main.tf", STACK);
        folder
    }

    pub fn folder(&self) -> Folder {
        let (folder, (kind, settings)) = (self.bare_folder(), self.backend());
        servers::write_backend(&folder.dir, kind, &settings);
        folder
    }

    pub fn initialized_folder(&self) -> Folder {
        let folder = self.folder();
        folder.opgraph(&self.init()).succeeds();
        folder
    }

    /// The arguments of `init`, for either tool.
    pub fn init(&self) -> String {
        format!("init '-plugin-dir={}'", self.cloud.mirror().display())
    }
}

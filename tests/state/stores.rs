//! The stores and backends that need no server.

use opgraph::config::{Config, Variables};
use opgraph::diag::Diagnostic;
use opgraph::state::{Backend, BackendBlock, FileStore, LockInfo, MemoryStore, Store, check_store};
use serde_json::json;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

const STATE: &[u8] = include_bytes!("../fixtures/tfstate-4.json");
const NO_ENV: [(&str, &str); 0] = [];

fn backend(kind: &str, settings: serde_json::Value, dir: &Path) -> Result<Backend, Diagnostic> {
    Backend::new(kind, &settings.into(), dir, NO_ENV)
}

fn files(dir: &Path) -> Vec<String> {
    let describe = |entry: std::fs::DirEntry| {
        format!("{} {:o}", entry.file_name().display(), entry.metadata().unwrap().mode() & 0o777)
    };
    let mut files: Vec<String> =
        dir.read_dir().unwrap().map(Result::unwrap).map(describe).collect();
    files.sort();
    files
}

#[tokio::test]
async fn memory_and_files_keep_the_contract() {
    let (memory, dir) = (MemoryStore::new(), tempfile::tempdir().unwrap());
    check_store(|| memory.clone()).await.unwrap();
    check_store(|| FileStore::new(dir.path().join("new/folder/state"))).await.unwrap();
}

#[tokio::test]
async fn the_contract_catches_a_store_that_forgets() {
    assert!(
        check_store(MemoryStore::new).await.unwrap_err().to_string().contains("what is appended")
    );
}

#[tokio::test]
async fn files_are_private_and_the_state_keeps_its_inode() {
    let dir = tempfile::tempdir().unwrap();
    let (path, lock) = (dir.path().join("s"), LockInfo::new("apply"));
    let store = FileStore::new(&path);
    store.open(Some(lock.clone())).await.unwrap().close().await.unwrap();
    assert!(files(dir.path()).is_empty());

    std::fs::write(&path, "{}").unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o644)).unwrap();
    let inode = path.metadata().unwrap().ino();
    let mut session = store.open(Some(lock.clone())).await.unwrap();
    session.load().await.unwrap();
    session.checkpoint(Some(STATE.into()), b"journal"[..].into()).await.unwrap();
    assert_eq!(files(dir.path()), [".s.lock.info 600", "s 600", "s.backup 600", "s.journal 600"]);
    assert_eq!(path.metadata().unwrap().ino(), inode);
    assert_eq!(std::fs::read(dir.path().join("s.backup")).unwrap(), b"{}");
    assert_eq!(store.open(Some(LockInfo::new("plan"))).await.err().unwrap().holder(), Some(&lock));
    drop(session);
    assert!(store.open(Some(lock)).await.is_ok());
}

#[tokio::test]
async fn local_workspaces_are_made_listed_and_deleted() {
    let dir = tempfile::tempdir().unwrap();
    let local = backend("local", json!({"path": "own.tfstate"}), dir.path()).unwrap();
    assert!(local.store("default").unwrap().location().ends_with("/own.tfstate"));
    for name in ["test", "a b"] {
        local.create_workspace(name).await.unwrap();
    }
    assert_eq!(local.workspaces().await.unwrap(), ["default", "a b", "test"]);
    for name in ["test", "default", "..", "a/b", ""] {
        assert!(local.create_workspace(name).await.is_err(), "{name}");
    }
    std::fs::write(dir.path().join("terraform.tfstate.d/test/terraform.tfstate"), STATE).unwrap();
    for (name, cause) in
        [("test", "not empty"), ("default", "cannot be deleted"), ("none", "does not exist")]
    {
        assert!(local.delete_workspace(name).await.unwrap_err().summary().contains(cause));
    }
    local.force_delete_workspace("test").await.unwrap();
    local.delete_workspace("a b").await.unwrap();
    assert_eq!(local.workspaces().await.unwrap(), ["default"]);
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let refusal = |kind, settings| backend(kind, settings, Path::new(".")).unwrap_err().to_string();
    assert!(refusal("consul", json!({})).contains("Unsupported backend \"consul\""));
    assert!(refusal("local", json!({"paht": "x"})).contains("Did you mean \"path\"?"));
    assert!(refusal("local", json!({"path": []})).contains("must be a string"));
    #[cfg(not(feature = "postgres"))]
    assert!(refusal("pg", json!({})).contains("\"postgres\" feature"));
}

fn with_block(block: &str) -> Config {
    Config::parse(&format!("variable \"x\" {{ default = \"d\" }}\nterraform {{\n{block}\n}}\n"))
        .unwrap()
}

#[test]
fn a_configuration_names_its_backend() {
    let location = |block: &str| {
        let backend = Backend::from_config(
            &with_block(block),
            Variables::new().set("x", "b"),
            "base",
            NO_ENV,
        );
        backend.map(|backend| backend.store("default").unwrap().location())
    };
    assert_eq!(location("").unwrap(), "base/terraform.tfstate");
    assert_eq!(location(r#"backend "local" { path = "a" }"#).unwrap(), "base/a");
    assert_eq!(location(r#"backend "local" { path = var.x }"#).unwrap(), "base/b");
    for bad in [
        r#"backend "nonesuch" {}"#,
        r#"backend "local" { odd = 1 }"#,
        r#"backend "local" { path = var.y }"#,
    ] {
        assert!(location(bad).unwrap_err()[0].location().is_some(), "{bad}");
    }
}

#[test]
fn a_blocks_settings_can_be_read_and_overridden() {
    assert!(BackendBlock::of(&with_block("")).is_none());
    let block = BackendBlock::of(&with_block(r#"backend "local" { path = var.x }"#)).unwrap();
    assert!(block.settings(None, "base").is_err());
    let settings = block.settings(Some(&Variables::new()), "base").unwrap();
    assert_eq!((block.kind(), settings.to_json().unwrap()), ("local", json!({"path": "d"})));
    let backend = block.backend(&settings.with("path", "other"), "base", NO_ENV).unwrap();
    assert_eq!(backend.store("default").unwrap().location(), "base/other");
}

#[tokio::test]
async fn links_to_one_file_share_its_journal_and_its_lock() {
    let dir = tempfile::tempdir().unwrap();
    let link = |name: &str, target: &str| {
        std::fs::create_dir(dir.path().join(name)).unwrap();
        let path = dir.path().join(name).join("state");
        std::os::unix::fs::symlink(target, &path).unwrap();
        FileStore::new(path)
    };
    let first = link("a", "../common/s");
    let second = link("b", "../a/state");
    let lock = LockInfo::new("apply");
    let mut session = first.open(Some(lock.clone())).await.unwrap();
    session.load().await.unwrap();
    session.append(b"made"[..].into()).await.unwrap();
    assert_eq!(second.load().await.unwrap().journal, b"made");
    let refusal = second.open(Some(LockInfo::new("plan"))).await.err().unwrap();
    assert_eq!(refusal.holder(), Some(&lock));
    session.close().await.unwrap();
    assert_eq!(files(&dir.path().join("common")), ["s.journal 600"]);

    // A journal that the first release left beside its link comes first, and hides the other only until it goes.
    std::fs::write(dir.path().join("b/state.journal"), "old").unwrap();
    let mut session = second.open(Some(lock)).await.unwrap();
    assert_eq!(session.load().await.unwrap().journal, b"old");
    session.checkpoint(None, Default::default()).await.unwrap();
    assert_eq!(second.load().await.unwrap().journal, b"made");

    assert!(link("c", "state").load().await.is_err());
}

//! Encrypted states, journals and plans.

use crate::servers::{self, S3, SECRET};
use crate::support::*;
use opgraph::config::Variables;
use opgraph::diag::Diagnostics;
use opgraph::provider::sim::Cloud;
use opgraph::state::{
    Backends, Bytes, DataKey, Encryption, FileStore, KeyProvider, LockInfo, MemoryStore, Store,
    StoreCall, StoreError, StoreSession, Stored,
};
use opgraph::{Config, Engine, Value};
use serde_json::json;
use std::path::Path;
use std::sync::{Arc, Mutex};

const STACK: &str =
    "resource \"terraform_data\" \"a\" { input = \"HUSH\" }\noutput \"o\" { value = \"HUSH\" }";

/// A key of one byte, repeated.
struct Repeated(u8);

impl KeyProvider for Repeated {
    fn new_key(&self) -> StoreCall<'_, DataKey> {
        Box::pin(async { Ok(DataKey::new(vec![self.0; 32], b"{}".into())) })
    }

    fn find_key<'a>(&'a self, _: &'a [u8]) -> StoreCall<'a, Vec<u8>> {
        Box::pin(async { Ok(vec![self.0; 32]) })
    }
}

fn parse(block: &str, variable: &str) -> Result<Encryption, Diagnostics> {
    let backends = Backends::new().register_key_provider("repeated", |settings, _| {
        Ok(Repeated(settings.get("letter").and_then(Value::as_str).unwrap().as_bytes()[0]))
    });
    let text = format!(
        "variable \"v\" {{ sensitive = true }}\nterraform {{\n encryption {{\n{block}\n}}\n}}"
    );
    let env = [("TF_ENCRYPTION", variable), ("AWS_EC2_METADATA_DISABLED", "true")];
    Encryption::from_config(
        &Config::parse(&text)?,
        Variables::new().set("v", "a"),
        &backends,
        ".",
        env,
    )
}

const METHODS: &str = r#"
    key_provider "repeated" "a" { letter = var.v }
    key_provider "repeated" "b" { letter = "b" }
    method "aes_gcm" "a" { keys = key_provider.repeated.a }
    method "aes_gcm" "b" { keys = key_provider.repeated["b"] }
    method "unencrypted" "clear" {}
"#;

/// A block with the first of these methods, and the others as its fallbacks.
fn target(kind: &str, methods: &[&str]) -> String {
    let Some((first, rest)) = methods.split_first() else { return String::new() };
    let method = if *first == "clear" { "unencrypted" } else { "aes_gcm" };
    format!("{kind} {{\n method = method.{method}.{first}\n {}\n}}\n", target("fallback", rest))
}

fn engine(store: impl Store, methods: &[&str]) -> Engine {
    Engine::new().store(store).encryption(&parse(METHODS, &target("state", methods)).unwrap())
}

fn holds_secret(dir: &Path) -> bool {
    let mut files =
        dir.read_dir().unwrap().map(|entry| std::fs::read(entry.unwrap().path()).unwrap());
    files.any(|content| String::from_utf8_lossy(&content).contains("HUSH"))
}

#[tokio::test]
async fn a_state_and_its_backup_move_from_the_clear_through_two_keys_and_back() {
    let dir = tempfile::tempdir().unwrap();
    let store = FileStore::new(dir.path().join("state"));
    apply(&Engine::new().store(store.clone()), STACK).await.unwrap();
    says(engine(store.clone(), &["a"]).state().await.unwrap_err(), "is not encrypted");
    for (methods, serial) in [(["a", "clear"], 2), (["a", "clear"], 2), (["b", "a"], 3)] {
        assert_eq!(apply(&engine(store.clone(), &methods), STACK).await.unwrap().serial(), serial);
        assert!(dir.path().join("state.backup").exists() && !holds_secret(dir.path()));
    }
    says(
        Engine::new().store(store.clone()).state().await.unwrap_err(),
        "no encryption is configured",
    );
    says(
        engine(store.clone(), &["a"]).lock("plan").await.unwrap_err(),
        "only for [\"key_provider.repeated.b\"]",
    );
    let wrong = parse(
        &(METHODS.to_owned() + &target("state", &["b"])),
        r#"key_provider "repeated" "b" { letter = "x" }"#,
    );
    let wrong = Engine::new().store(store.clone()).encryption(&wrong.unwrap());
    says(wrong.state().await.unwrap_err(), "the key is wrong");

    apply(&engine(store.clone(), &["clear", "b"]), STACK).await.unwrap();
    assert_eq!(Engine::new().store(store).state().await.unwrap().0.objects().len(), 1);
}

/// Takes appends, and refuses every checkpoint.
#[derive(Clone, Default)]
struct JournalOnly(Arc<Mutex<Vec<u8>>>);

impl Store for JournalOnly {
    fn location(&self) -> String {
        "a journal".into()
    }

    fn load(&self) -> StoreCall<'_, Stored> {
        Box::pin(async { Ok(Stored::new(Vec::new(), self.0.lock().unwrap().clone())) })
    }

    fn open(&self, _: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        Box::pin(async { Ok(Box::new(self.clone()) as Box<dyn StoreSession>) })
    }
}

impl StoreSession for JournalOnly {
    fn load(&mut self) -> StoreCall<'_, Stored> {
        Store::load(self)
    }

    fn append(&mut self, bytes: Bytes) -> StoreCall<'_, ()> {
        self.0.lock().unwrap().extend(bytes);
        Box::pin(async { Ok(()) })
    }

    fn checkpoint(&mut self, _: Option<Bytes>, _: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async { Err(StoreError::failed("it is full")) })
    }

    fn close(self: Box<Self>) -> StoreCall<'static, ()> {
        Box::pin(async { Ok(()) })
    }
}

#[tokio::test]
async fn the_journal_and_a_rescue_file_are_encrypted() {
    let dir = tempfile::tempdir().unwrap();
    let store = JournalOnly::default();
    let engine = engine(store.clone(), &["a"]).base_dir(dir.path()).provider("sim", Cloud::new());
    let config = "resource \"sim_object\" \"a\" { name = \"HUSH\" }\nresource \"sim_object\" \"b\" { name = sim_object.a.id }";
    says(apply(&engine, config).await.unwrap_err(), "errored.tfstate");
    std::fs::write(dir.path().join("journal"), &*store.0.lock().unwrap()).unwrap();
    assert!(!holds_secret(dir.path()));
    assert!(engine.state().await.unwrap().0.to_tfstate().contains("HUSH"));
    says(
        Engine::new().store(store).state().await.unwrap_err(),
        "The journal of a journal is encrypted",
    );

    let rescued = std::fs::read(dir.path().join("errored.tfstate")).unwrap();
    let encryption = parse(METHODS, &target("state", &["a"])).unwrap();
    assert_eq!(encryption.read_state(rescued).await.unwrap().objects().len(), 2);
}

#[tokio::test]
async fn plans_and_remote_states_have_methods_of_their_own() {
    let plans = parse(METHODS, &target("plan", &["b"])).unwrap();
    let sealed = plans.encrypt_plan(b"a plan".into()).await.unwrap();
    assert!(Encryption::is_encrypted(&sealed));
    assert_eq!(plans.decrypt_plan(sealed.clone()).await.unwrap(), b"a plan");
    says(plans.decrypt_plan(b"a plan".into()).await.unwrap_err(), "is not encrypted");
    says(
        Encryption::default().decrypt_plan(sealed).await.unwrap_err(),
        "no encryption is configured",
    );

    let dir = tempfile::tempdir().unwrap();
    apply(&engine(FileStore::new(dir.path().join("other")), &["a"]), STACK).await.unwrap();
    let reader = "data \"terraform_remote_state\" \"r\" {\n backend = \"local\"\n config = { path = \"other\" }\n}";
    says(
        apply(&engine(MemoryStore::new(), &["a"]).base_dir(dir.path()), reader).await.unwrap_err(),
        "is encrypted",
    );
    for kind in ["default", "remote_state_data_source \"r\""] {
        let encryption =
            parse(METHODS, &format!("remote_state_data_sources {{\n{}}}", target(kind, &["a"])));
        apply(&Engine::new().base_dir(dir.path()).encryption(&encryption.unwrap()), reader)
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn settings_that_cannot_be_honoured_are_refused() {
    let with_provider = |kind: &str, arguments: &str| {
        format!(
            "key_provider \"{kind}\" \"k\" {{\n{arguments}\n}}\nmethod \"aes_gcm\" \"m\" {{ keys = key_provider.{kind}.k }}\n{}",
            target("state", &["m"])
        )
    };
    let long = format!("passphrase = \"{SECRET}{SECRET}\"");
    for (block, variable, cause) in [
        ("state { enforced = true }".to_owned(), String::new(), "needs a \"method\""),
        (
            "state { enforced = true }".to_owned() + METHODS,
            target("state", &["a", "clear"]),
            "is enforced",
        ),
        (target("state", &["none"]), String::new(), "There is no block method"),
        ("backup {}".into(), String::new(), "not expected"),
        (
            with_provider("gcp_kms", ""),
            String::new(),
            "Unsupported encryption key provider \"gcp_kms\"",
        ),
        (
            String::new(),
            with_provider("pbkdf2", &format!("passphrase = \"{SECRET}\"")),
            "at least 16",
        ),
        (String::new(), with_provider("pbkdf2", &format!("{long}\niterations = 5")), "iterations"),
        (String::new(), long + " }", "TF_ENCRYPTION"),
    ] {
        says(parse(&block, &variable).unwrap_err(), cause);
    }
    let config = "terraform {\n encryption {}\n}";
    says(apply(&Engine::new(), config).await.unwrap_err(), "No encryption was chosen");
}

/// OpenTofu 1.11.5 wrote the fixture.
#[tokio::test]
async fn a_state_that_opentofu_encrypted_is_read_with_settings_in_json() {
    let settings = json!({
        "key_provider": {"pbkdf2": {"k": {"passphrase": "a passphrase for tests only"}}},
        "method": {"aes_gcm": {"m": {"keys": "${key_provider.pbkdf2.k}", "aad": [1, 2]}}},
        "state": {"method": "method.aes_gcm.m"},
    });
    let encryption = parse("", &settings.to_string()).unwrap();
    let stored = include_bytes!("../fixtures/tfstate-encrypted-v0.json");
    let state = encryption.read_state(stored.into()).await.unwrap();
    assert_eq!(state.output("o"), Some(&Value::from("HUSH")));
}

#[tokio::test]
#[ignore = "needs tofu and moto_server"]
async fn tofu_shares_a_state_under_a_key_from_kms() {
    let server = S3::start();
    let key = server.call("kms", "TrentService.CreateKey", &json!({}));
    let settings = format!(
        "key_provider \"aws_kms\" \"k\" {{\n kms_key_id = {}\n key_spec = \"AES_256\"\n region = \"us-east-1\"\n \
         skip_credentials_validation = true\n skip_requesting_account_id = true\n}}\n\
         method \"aes_gcm\" \"m\" {{ keys = key_provider.aws_kms.k }}\n{}",
        key["KeyMetadata"]["KeyId"],
        target("state", &["m"])
    );
    let url = format!("http://127.0.0.1:{}", server.port);
    let mut env = servers::aws_env().to_vec();
    env.extend([("AWS_ENDPOINT_URL", &*url), ("TF_ENCRYPTION", &settings)]);
    let dir = tempfile::tempdir().unwrap();
    let tofu = |arguments: &[&str]| {
        let output = std::process::Command::new("tofu")
            .args(arguments)
            .current_dir(&dir)
            .envs(env.clone())
            .output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    std::fs::write(dir.path().join("main.tf"), STACK).unwrap();
    tofu(&["apply", "-auto-approve"]);
    let encryption =
        Encryption::load(&dir, &Default::default(), &Backends::new(), env.clone()).unwrap();
    let engine = Engine::new()
        .store(FileStore::new(dir.path().join("terraform.tfstate")))
        .encryption(&encryption);
    assert_eq!(apply(&engine, &STACK.replace("HUSH", "other")).await.unwrap().serial(), 2);
    assert_eq!(tofu(&["output", "-raw", "o"]), "other");
}

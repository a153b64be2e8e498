//! The `gcs` backend, on a mock of Cloud Storage and of Google's identity services.

use crate::mock::{Answer, Bucket, Mock, Request};
use crate::servers::SECRET;
use crate::support::*;
use opgraph::Engine;
use opgraph::state::{Backends, LockInfo, Store, check_store};
use serde_json::{Value as Json, json};
use std::path::Path;

#[tokio::test]
async fn a_bucket_keeps_the_contract() {
    let server = Bucket::start_gcs();
    let settings = Bucket::gcs_settings(&server);
    check_store(|| store("gcs", &with(settings.clone(), json!({"prefix": ODD})), "default"))
        .await
        .unwrap();
    check_workspaces(try_backend("gcs", &settings, &[]).unwrap()).await;
    let missing = store("gcs", &with(settings, json!({"bucket": "missing"})), "default");
    says(missing.load().await.unwrap_err(), "bucket does not exist");
}

#[tokio::test]
async fn a_locks_id_is_its_generation() {
    let server = Bucket::start_gcs();
    let store = store("gcs", &Bucket::gcs_settings(&server), "default");
    drop(begin(&store).await.unwrap());
    let refusal = store.open(Some(LockInfo::new("plan"))).await.err().unwrap();
    assert_eq!(refusal.holder().unwrap().id(), "1001");
    store.force_unlock("1001").await.unwrap();
    begin(&store).await.unwrap();
}

#[tokio::test]
async fn a_key_covers_the_state_and_the_journal_but_not_the_lock() {
    let key = "A".repeat(43) + "=";
    for (name, value) in [("encryption_key", key.as_str()), ("kms_encryption_key", "projects/p/k")]
    {
        let server = Bucket::start_gcs();
        let store =
            store("gcs", &with(Bucket::gcs_settings(&server), json!({name: value})), "default");
        apply(&Engine::new().store(store), "output \"o\" { value = 1 }").await.unwrap();
        for write in server.take_requests().iter().filter(|request| request.method == "POST") {
            let used = write
                .parameter("kmsKeyName")
                .unwrap_or(write.header("x-goog-encryption-key").into());
            let is_lock = write.parameter("name").unwrap().ends_with("tflock");
            assert_eq!(used, if is_lock { "" } else { value });
        }
    }
}

/// Issues tokens that say how they were got.
fn services(request: &Request) -> Answer {
    let token = |text: String| {
        Answer::json(json!({"access_token": text, "expires_in": 3600, "token_type": "Bearer"}))
    };
    let field =
        |name: &str| request.parameter(name).or(request.json()[name].as_str().map(Into::into));
    match request.path.as_str() {
        "/token" => match (field("refresh_token"), field("assertion")) {
            (Some(refresh), _) if refresh == "revoked" => {
                Answer::new(400, r#"{"error": "invalid_grant"}"#)
            }
            (Some(refresh), _) => token(format!("user-{refresh}")),
            (_, assertion) => token(format!("key-{}", assertion.unwrap().split('.').count())),
        },
        "/sts" => token(format!(
            "federated-{}",
            field("subject_token").or(field("subjectToken")).unwrap()
        )),
        path if path.starts_with("/computeMetadata") => token("instance".into()),
        _ => Answer::new(404, ""),
    }
}

/// The token that reached the bucket, or the error.
async fn token(server: &Mock, backends: &Backends, home: &Path, credentials: Json) -> String {
    let text = if credentials.is_null() { String::new() } else { credentials.to_string() };
    let settings =
        with(Bucket::gcs_settings(server), json!({"access_token": null, "credentials": text}));
    let env = [
        ("HOME", home.display().to_string()),
        ("GCE_METADATA_HOST", format!("127.0.0.1:{}", server.port)),
    ];
    let backend = match backends.open("gcs", &settings.into(), home, env) {
        Ok(backend) => backend,
        Err(error) => return error.to_string(),
    };
    match backend.store("default").unwrap().load().await {
        Ok(_) => server.take_requests().last().unwrap().header("authorization").to_owned(),
        Err(error) => error.to_string(),
    }
}

#[tokio::test]
async fn each_kind_of_identity_gets_its_token() {
    let server = Mock::start(services);
    let home = tempfile::tempdir().unwrap();
    let token = async |backends: &Backends, credentials| {
        token(&server, backends, home.path(), credentials).await
    };
    let plain = Backends::new();
    says(token(&plain, Json::Null).await, "does not allow");
    assert_eq!(
        token(&Backends::new().allow_instance_identity(), Json::Null).await,
        "Bearer instance"
    );
    says(token(&plain, json!(SECRET)).await, "neither credentials");

    std::fs::write(home.path().join("oidc"), "jwt").unwrap();
    let federated = json!({
        "type": "external_account", "audience": "a", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": server.url() + "/sts", "credential_source": {"file": "oidc"},
    });
    assert_eq!(token(&plain, federated).await, "Bearer federated-jwt");

    let user = |refresh: &str| {
        json!({
            "type": "authorized_user", "client_id": "i", "client_secret": SECRET, "refresh_token": refresh,
            "token_uri": server.url() + "/token",
        })
    };
    says(token(&plain, user("revoked")).await, "rejected");
    let login = home.path().join(".config/gcloud");
    std::fs::create_dir_all(&login).unwrap();
    std::fs::write(login.join("application_default_credentials.json"), user("gcloud").to_string())
        .unwrap();
    assert_eq!(token(&plain, Json::Null).await, "Bearer user-gcloud");
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_service_accounts_key_signs_for_its_token() {
    let server = Mock::start(services);
    let key =
        std::process::Command::new("openssl").args(["genrsa", "2048"]).output().unwrap().stdout;
    let account = json!({
        "type": "service_account", "client_email": "a@p.invalid", "token_uri": server.url() + "/token",
        "private_key": String::from_utf8(key).unwrap(),
    });
    assert_eq!(token(&server, &Backends::new(), ".".as_ref(), account).await, "Bearer key-3");
}

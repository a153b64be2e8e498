//! The `azurerm` backend, on Azurite.

use crate::mock::{Answer, Mock};
use crate::servers::{Azure, SECRET};
use crate::support::*;
use opgraph::state::{Backend, Backends, check_store};
use serde_json::{Value as Json, json};
use std::os::unix::fs::PermissionsExt;

fn backend(server: &Azure, key: &str, changes: Json) -> Backend {
    Backend::new("azurerm", &with(Azure::settings(key), changes).into(), ".", server.env()).unwrap()
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    for (changes, cause) in [
        (json!({"container_name": "A/b"}), "container_name"),
        (json!({"access_key": SECRET}), "not base64"),
        (json!({"access_key": null, "client_certificate_path": "a.pfx"}), "not supported"),
        (
            json!({"access_key": null, "use_msi": true, "msi_endpoint": "http://127.0.0.1:1"}),
            "does not allow",
        ),
        (json!({"access_key": null, "use_cli": false}), "No credentials"),
        (json!({"access_key": null}), "resource_group_name"),
    ] {
        says(try_backend("azurerm", &with(Azure::settings("k"), changes), &[]).unwrap_err(), cause);
    }
}

#[tokio::test]
#[ignore = "needs azurite-blob"]
async fn a_container_keeps_the_contract() {
    let server = Azure::start();
    let by_key = backend(&server, &format!("folder/{ODD}"), json!({"snapshot": true}));
    check_store(|| by_key.store("default").unwrap()).await.unwrap();
    let by_sas = json!({"access_key": null, "sas_token": format!("?{}", Azure::sas_token())});
    check_workspaces(backend(&server, "state", by_sas)).await;

    let load =
        async |changes| backend(&server, "k", changes).store("default").unwrap().load().await;
    says(load(json!({"container_name": "missing"})).await.unwrap_err(), "ContainerNotFound");
    says(load(json!({"access_key": "d3Jvbmc="})).await.unwrap_err(), "403");
}

#[tokio::test]
#[ignore = "needs azurite-blob"]
async fn each_kind_of_identity_reaches_the_container() {
    let server = Azure::start();
    let dir = tempfile::tempdir().unwrap();
    let issuer = Mock::start(|request| match request.parameter("resource") {
        Some(audience) => {
            Answer::json(json!({"access_token": format!("for {audience}"), "expires_in": "3600"}))
        }
        None => Answer::json(json!({"value": SECRET})),
    });
    std::fs::write(dir.path().join("token"), SECRET).unwrap();
    let az = "#!/bin/sh\necho \"{\\\"id\\\": \\\"s\\\", \\\"accessToken\\\": \\\"for $4\\\"}\"\n";
    std::fs::write(dir.path().join("az"), az).unwrap();
    std::fs::set_permissions(dir.path().join("az"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut env = server.env();
    env.push(("PATH", dir.path().display().to_string()));
    let workload = [
        ("AZURE_TENANT_ID", "t"),
        ("AZURE_CLIENT_ID", "c"),
        ("AZURE_FEDERATED_TOKEN_FILE", "token"),
    ];
    env.extend(workload.map(|(name, value)| (name, value.to_owned())));
    let load = async |changes: Json| {
        let common = json!({
            "access_key": null, "tenant_id": "t", "client_id": "c", "subscription_id": "s", "resource_group_name": "g",
        });
        let settings = with(with(Azure::settings("k"), common), changes).into();
        let backend =
            Backends::new().allow_instance_identity().open("azurerm", &settings, &dir, env.clone());
        backend.unwrap().store("default").unwrap().load().await
    };
    for identity in [
        json!({"client_secret": SECRET}),
        json!({"use_oidc": true, "oidc_token_file_path": "token"}),
        json!({"use_oidc": true, "oidc_request_url": issuer.url() + "/?job=1", "oidc_request_token": "job"}),
        json!({"use_msi": true, "msi_endpoint": issuer.url()}),
        json!({"use_aks_workload_identity": true}),
        json!({"subscription_id": null}),
    ] {
        for uses_token in [false, true] {
            let loaded =
                load(with(identity.clone(), json!({"use_azuread_auth": uses_token}))).await;
            loaded.unwrap_or_else(|error| panic!("{identity}: {error}"));
        }
    }
    says(
        load(json!({"client_secret": "wrong"})).await.unwrap_err(),
        "invalid_client: Wrong secret",
    );
}

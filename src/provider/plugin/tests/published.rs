//! The client against published providers, from the filesystem mirror that `OPGRAPH_TEST_MIRROR` names.

use super::*;
use crate::install::{Installed, LockMode, Sources};
use crate::provider::{
    ConfigRequest, FunctionRequest, ImportRequest, LeaseRequest, ReadRequest, UpgradeRequest,
};
use crate::value::Path;

async fn configured(folder: &Folder, name: &str) -> Arc<dyn Provider> {
    let mirror =
        std::env::var_os("OPGRAPH_TEST_MIRROR").expect("OPGRAPH_TEST_MIRROR should name a mirror");
    let installed = Installed::new(folder.0.path(), folder.path(".terraform"));
    let source = name.parse().unwrap();
    let required = [(Clone::clone(&source), Vec::new())].into();
    installed.install(&required, &Sources::from_dirs([mirror]), LockMode::Keep).unwrap();
    let provider =
        installed.factory(&source, &[]).unwrap().start(folder.request(&[])).await.unwrap();
    let config = ok(provider.schema().await).config.empty_value();
    ok(provider.validate_provider(config.clone()).await);
    ok(provider.configure(config).await);
    provider
}

#[tokio::test]
#[ignore = "needs OPGRAPH_TEST_MIRROR with the null provider"]
async fn null_works_in_a_second_process_from_the_cached_schema() {
    let folder = Folder::new();
    let provider = configured(&folder, "null").await;
    let kind = type_of(&*provider, ResourceMode::Managed, "null_resource").await;
    let wanted = |value: &str| config(&kind, &[("triggers", Value::object([("a", value.into())]))]);
    let created = ok(change(&*provider, &kind, null(&kind), wanted("1")).await);
    provider.shut_down().await;
    assert!(folder.path(".terraform/opgraph/registry.opentofu.org/hashicorp/null/schema").exists());

    let provider = configured(&folder, "null").await;
    let upgrade = UpgradeRequest {
        resource: Arc::clone(&kind),
        version: 0,
        json: created.value.to_json_string().into(),
    };
    assert_eq!(ok(provider.upgrade(upgrade).await), created.value);
    let planned = ok(provider.plan(plan_request(&kind, created.clone(), wanted("2"))).await);
    assert_eq!(planned.replace, [Path::attribute("triggers")]);
    assert!(ok(change(&*provider, &kind, created.value, null(&kind)).await).value.is_null());
}

#[tokio::test]
#[ignore = "needs OPGRAPH_TEST_MIRROR with the random provider"]
async fn random_imports_and_points_at_a_wrong_argument() {
    let folder = Folder::new();
    let provider = configured(&folder, "random").await;
    let resource = type_of(&*provider, ResourceMode::Managed, "random_integer").await;
    let id = "9007199254740993,1,9223372036854775807".into();
    let prior = ok(provider.import(ImportRequest { resource: Arc::clone(&resource), id }).await);
    let read = ok(provider.read(ReadRequest { resource, prior }).await);
    assert_eq!(read.value.get("result"), Some(&9_007_199_254_740_993_i64.into()));

    let resource = type_of(&*provider, ResourceMode::Managed, "random_string").await;
    let reply = provider
        .validate(ConfigRequest { config: config(&resource, &[("length", 0.into())]), resource })
        .await;
    assert_eq!(reply.diagnostics[0].attribute(), Some("length"));
}

#[tokio::test]
#[ignore = "needs OPGRAPH_TEST_MIRROR with the tls provider"]
async fn tls_opens_an_ephemeral_key() {
    let folder = Folder::new();
    let provider = configured(&folder, "tls").await;
    let resource = type_of(&*provider, ResourceMode::Ephemeral, "tls_private_key").await;
    let config = config(&resource, &[("algorithm", "ED25519".into())]);
    let opened = ok(provider.open(ConfigRequest { resource: Arc::clone(&resource), config }).await);
    assert!(
        opened
            .value
            .get("public_key_openssh")
            .unwrap()
            .as_str()
            .unwrap()
            .starts_with("ssh-ed25519 ")
    );
    ok(provider.close(LeaseRequest { resource, private: opened.lease.private }).await);
}

#[tokio::test]
#[ignore = "needs OPGRAPH_TEST_MIRROR with the time provider"]
async fn time_calls_a_function_and_ends_a_sleep_when_aborted() {
    let folder = Folder::new();
    let provider = configured(&folder, "time").await;
    let signature = ok(provider.unlisted_function("rfc3339_parse".into()).await).unwrap();
    let call = |text: &str| {
        let name = "rfc3339_parse".into();
        let signature = signature.clone();
        provider.call_function(FunctionRequest { name, arguments: vec![text.into()], signature })
    };
    assert_eq!(ok(call("2020-02-03T00:00:00Z").await).get("month"), Some(&2.into()));
    assert!(text(&call("soon").await.diagnostics).contains("parameter \"timestamp\""));

    let kind = type_of(&*provider, ResourceMode::Managed, "time_sleep").await;
    let abort = async {
        loop {
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
            provider.abort().await;
        }
    };
    let sleep =
        change(&*provider, &kind, null(&kind), config(&kind, &[("create_duration", "1h".into())]));
    let reply = tokio::select! { reply = sleep => reply, reply = abort => reply };
    assert!(reply.diagnostics.has_errors() && !reply.outcome_unknown);
}

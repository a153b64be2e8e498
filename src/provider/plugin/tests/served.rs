//! The client against the server, with the simulated cloud behind it.

use super::super::protocol::COOKIE;
use super::super::{Protocol, ServeOptions, serve};
use super::*;
use crate::provider::sim::{Cloud, Fault};
use crate::provider::{
    ConfigRequest, FunctionRequest, ImportRequest, LeaseRequest, ReadRequest, UpgradeRequest,
};
use crate::value::Path;

/// Runs a test against a cloud that is served over each protocol.
async fn on_both_protocols(test: impl AsyncFn(&Cloud, &dyn Provider)) {
    for protocol in [Protocol::V5, Protocol::V6] {
        let folder = Folder::new();
        let cloud = Cloud::new();
        let handshake = std::fs::File::create(folder.path("handshake")).unwrap();
        let server = async {
            let options = ServeOptions::new([COOKIE]).protocol(protocol);
            serve(&cloud, options, handshake).await.unwrap();
            std::fs::write(folder.path("served"), "").unwrap();
        };
        let client = async {
            let commands = "until [ -s handshake ]; do sleep 0.01; done; cat handshake
                until [ -e served ]; do sleep 0.05; done";
            let provider = folder.start(&folder.script(commands)).await;
            let config = ok(provider.schema().await).config.empty_value().with("zone", "east");
            ok(provider.validate_provider(config.clone()).await);
            ok(provider.configure(config).await);
            test(&cloud, &*provider).await;
            provider.shut_down().await;
        };
        tokio::join!(server, client);
        assert_eq!(cloud.running_providers(), 0);
    }
}

#[tokio::test]
async fn an_object_goes_through_its_whole_life() {
    on_both_protocols(async |cloud, provider| {
        let kind = type_of(provider, ResourceMode::Managed, "sim_object").await;
        let resource = || Arc::clone(&kind);
        assert!(kind.schema.attributes["secret_wo"].write_only);
        let large = "x".repeat(5 << 20);
        let wanted = config(&kind, &[("name", "web".into()), ("value", large.into())]);
        ok(provider.validate(ConfigRequest { resource: resource(), config: wanted.clone() }).await);
        let created = ok(change(provider, &kind, null(&kind), wanted).await);
        assert_eq!(created.value.get("id"), Some(&"web#1".into()));

        let wanted = config(&kind, &[("name", "web".into()), ("value", "small".into())]);
        let updated = ok(change(provider, &kind, created.value, wanted.clone()).await);
        assert_eq!(updated.value.get("echo"), Some(&"echo:small".into()));
        let renamed = ok(provider
            .plan(plan_request(&kind, updated.clone(), wanted.with("name", "www")))
            .await);
        assert_eq!(renamed.replace, [Path::attribute("name")]);

        let json = updated.value.to_json_string().into();
        let upgrade = UpgradeRequest { resource: resource(), version: kind.schema.version, json };
        assert_eq!(ok(provider.upgrade(upgrade).await), updated.value);
        let prior =
            ok(provider.import(ImportRequest { resource: resource(), id: "web#1".into() }).await);
        assert_eq!(
            ok(provider.read(ReadRequest { resource: resource(), prior }).await).value,
            updated.value
        );

        assert!(ok(change(provider, &kind, updated.value, null(&kind)).await).value.is_null());
        assert!(cloud.objects().is_empty());
    })
    .await;
}

#[tokio::test]
async fn data_tokens_and_functions_are_served() {
    on_both_protocols(async |cloud, provider| {
        let id = cloud.create("db", "");
        let resource = type_of(provider, ResourceMode::Data, "sim_lookup").await;
        let request =
            ConfigRequest { config: config(&resource, &[("name", "db".into())]), resource };
        ok(provider.validate(request.clone()).await);
        assert_eq!(ok(provider.read_data(request).await).get("id"), Some(&id.into()));

        let resource = type_of(provider, ResourceMode::Ephemeral, "sim_token").await;
        let config = config(&resource, &[("name", "key".into()), ("renew_ms", 600_000.into())]);
        let request = ConfigRequest { resource: Arc::clone(&resource), config };
        ok(provider.validate(request.clone()).await);
        let lease = ok(provider.open(request).await).lease;
        assert!(lease.renew_at.is_some() && cloud.open_tokens().len() == 1);
        let request = LeaseRequest { resource, private: lease.private };
        assert!(ok(provider.renew(request.clone()).await).renew_at.is_some());
        ok(provider.close(request).await);
        assert!(cloud.open_tokens().is_empty());

        let signature = ok(provider.unlisted_function("echo".into()).await).unwrap();
        let call = FunctionRequest { name: "echo".into(), arguments: vec!["a".into()], signature };
        assert_eq!(ok(provider.call_function(call).await), "echo:a".into());
    })
    .await;
}

#[tokio::test]
async fn each_kind_of_failure_keeps_its_meaning() {
    on_both_protocols(async |cloud, provider| {
        let kind = type_of(provider, ResourceMode::Managed, "sim_object").await;
        // The fault, and whether the reply has an object and is lost.
        for (fault, expected) in [
            (Fault::Create, (false, false)),
            (Fault::Partial, (true, false)),
            (Fault::Lost, (false, true)),
            (Fault::Panic, (false, true)),
        ] {
            let name = format!("{fault:?}");
            cloud.inject(fault, &name);
            let reply =
                change(provider, &kind, null(&kind), config(&kind, &[("name", name.into())])).await;
            assert!(reply.diagnostics.has_errors());
            assert_eq!((reply.value.is_some(), reply.outcome_unknown), expected, "{fault:?}");
        }
    })
    .await;
}

#[tokio::test]
async fn abort_ends_a_running_call() {
    on_both_protocols(async |cloud, provider| {
        let kind = type_of(provider, ResourceMode::Managed, "sim_object").await;
        let slow = config(&kind, &[("name", "slow".into()), ("delay_ms", 3_600_000.into())]);
        let abort = async {
            while !cloud.log().iter().any(|entry| entry.operation.is_change()) {
                tokio::task::yield_now().await;
            }
            provider.abort().await;
        };
        let (reply, ()) = tokio::join!(change(provider, &kind, null(&kind), slow), abort);
        assert!(reply.diagnostics.has_errors());
    })
    .await;
}

//! Serving a provider and running it as a process of its own. The plugin is this test program, run again.
#![cfg(all(feature = "plugin", feature = "sim"))]

use futures::future::BoxFuture;
use opgraph::diag::Diagnostic;
use opgraph::provider::plugin::{Plugin, Protocol, SchemaCache, ServeOptions, serve};
use opgraph::provider::sim::Cloud;
use opgraph::provider::{Provider, ProviderFactory, StartRequest};
use opgraph::value::Value;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");

/// Does not start.
struct Unwilling;

impl ProviderFactory for Unwilling {
    fn start(&self, _: StartRequest) -> BoxFuture<'_, Result<Arc<dyn Provider>, Diagnostic>> {
        Box::pin(async { Err(Diagnostic::error("Not today")) })
    }
}

#[tokio::test]
async fn serving_gives_no_handshake_unless_it_can_go_on() {
    let cases = [
        (&[][..], "This program is a provider plugin"),
        (&[COOKIE, ("PLUGIN_CLIENT_CERT", "x")], "Cannot serve the provider"),
        (&[COOKIE], "Not today"),
    ];
    for (env, summary) in cases {
        let mut handshake = Vec::new();
        let error = serve(&Unwilling, ServeOptions::new(env.iter().copied()), &mut handshake)
            .await
            .unwrap_err();
        assert_eq!((error.summary(), handshake.len()), (summary, 0));
    }
}

#[tokio::test]
async fn a_served_provider_runs_as_a_process_on_both_protocols() {
    if let Ok(number) = std::env::var("SERVE_PROTOCOL") {
        let protocol = if number == "5" { Protocol::V5 } else { Protocol::V6 };
        let handshake = std::fs::File::options().write(true).open("/dev/fd/3").unwrap();
        let options = ServeOptions::new(std::env::vars_os()).protocol(protocol);
        return serve(&Cloud::new(), options, handshake).await.unwrap();
    }

    for number in [5, 6] {
        let dir = tempfile::tempdir().unwrap();
        let script = dir.path().join("plugin");
        let this = std::env::current_exe().unwrap();
        let run = format!("exec '{}' runs_as_a_process 3>&1 >/dev/null", this.display());
        std::fs::write(&script, format!("#!/bin/sh\nSERVE_PROTOCOL={number} {run}\n")).unwrap();
        std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
        let schemas = SchemaCache::new();
        let plugin = || Plugin::new(&script).schema_cache(&schemas);

        let provider = plugin()
            .start(StartRequest::new(dir.path(), [("PATH", "/usr/bin:/bin")]))
            .await
            .unwrap();
        let config = Value::object([("zone", Value::from("east")), ("token", "open".into())]);
        assert_eq!(provider.configure(config.clone()).await.value(), Some(&()));
        assert!(plugin().known_schema().await.is_some());

        provider.shut_down().await;
        let late = provider.validate_provider(config).await;
        let detail = late.diagnostics()[0].detail();
        assert!(
            !late.is_lost() && detail.contains("ended (exit status: 0) before the call"),
            "{detail}"
        );
    }
}

#[test]
#[ignore = "needs tofu"]
fn tofu_runs_a_served_provider_over_tls() {
    let dir = tempfile::tempdir().unwrap();
    let script = dir.path().join("terraform-provider-sim");
    let this = std::env::current_exe().unwrap();
    let run = format!("exec '{}' runs_as_a_process 3>&1 >/dev/null", this.display());
    let text = format!("#!/bin/sh\n[ -n \"$PLUGIN_CLIENT_CERT\" ] && SERVE_PROTOCOL=6 {run}\n");
    std::fs::write(&script, text).unwrap();
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    let overrides = format!("dev_overrides {{\n\"hashicorp/sim\" = {:?}\n}}", dir.path());
    std::fs::write(
        dir.path().join("cli.tfrc"),
        format!("provider_installation {{\n{overrides}\n}}"),
    )
    .unwrap();
    std::fs::write(dir.path().join("main.tf"), r#"resource "sim_object" "a" { name = "a" }"#)
        .unwrap();

    let output = std::process::Command::new("tofu")
        .args(["apply", "-auto-approve", "-no-color"])
        .current_dir(dir.path())
        .env("TF_CLI_CONFIG_FILE", dir.path().join("cli.tfrc"))
        .env_remove("TF_DISABLE_PLUGIN_TLS")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 added"), "{output:?}");
}

//! A simple provider as a plugin. The plugin is this test program, run again.

use crate::support::{acme, lines};
use opgraph::addr::ResourceMode;
use opgraph::provider::plugin::{Plugin, ServeOptions, serve};
use opgraph::provider::{Harness, StartRequest};
use serde_json::json;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

fn write_plugin(dir: &Path) -> PathBuf {
    let script = dir.join("terraform-provider-acme");
    let this = std::env::current_exe().unwrap();
    let run = format!("exec '{}' cross_the_wire 3>&1 >/dev/null", this.display());
    std::fs::write(&script, format!("#!/bin/sh\nSERVE_ACME=1 {run}\n")).unwrap();
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    script
}

#[tokio::test]
async fn defaults_descriptions_and_warnings_cross_the_wire() {
    if std::env::var_os("SERVE_ACME").is_some() {
        let handshake = std::fs::File::options().write(true).open("/dev/fd/3").unwrap();
        return serve(&acme(), ServeOptions::new(std::env::vars_os()), handshake).await.unwrap();
    }

    let dir = tempfile::tempdir().unwrap();
    let plugin = Plugin::new(write_plugin(dir.path()));
    let request = StartRequest::new(dir.path(), [("ACME_OWNER", "ada")]);
    let acme = Harness::start(&plugin, request, json!({})).await.into_result().unwrap();
    let schema = acme.schema().type_schema(ResourceMode::Managed, "acme_disk").unwrap().unwrap();
    assert_eq!(schema.description(), "A disk.");

    let small = acme.apply("acme_disk", None, json!({ "name": "a", "size": 5 })).await;
    assert_eq!(lines(small.diagnostics()), "Warning: a is nearly full.\n");
    let reset = acme.apply("acme_disk", small.value(), json!({ "name": "a" })).await;
    assert_eq!(reset.into_result().unwrap().value.get("size"), Some(&10.into()));
    acme.shut_down().await;
}

#[test]
#[ignore = "needs tofu"]
fn tofu_sees_defaults_descriptions_and_warnings() {
    let dir = tempfile::tempdir().unwrap();
    write_plugin(dir.path());
    let cli_config = dir.path().join("cli.tfrc");
    let overrides = format!("dev_overrides {{\n\"hashicorp/acme\" = {:?}\n}}", dir.path());
    std::fs::write(&cli_config, format!("provider_installation {{\n{overrides}\n}}")).unwrap();
    let tofu = |body: &str, arguments: &[&str]| {
        let text = format!(
            "resource \"acme_disk\" \"x\" {{\nname = \"x\"\nmount {{ path = \"/a\" }}\n{body}\n}}
             data \"acme_image\" \"x\" {{}}
             output \"all\" {{
               value = \"${{acme_disk.x.id}} ${{acme_disk.x.size}} ${{data.acme_image.x.tag}}\"
             }}"
        );
        std::fs::write(dir.path().join("main.tf"), text).unwrap();
        let output = std::process::Command::new("tofu")
            .args(arguments)
            .current_dir(dir.path())
            .env("TF_CLI_CONFIG_FILE", &cli_config)
            .env("ACME_OWNER", "ada")
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let apply = ["apply", "-auto-approve", "-no-color"];
    assert!(tofu("size = 5", &apply).contains("Warning: x is nearly full"));
    assert!(tofu("", &apply).contains("all = \"ada/west/x 10 latest\""));
    assert!(tofu("", &apply).contains("No changes."));
    assert!(tofu("", &["providers", "schema", "-json"]).contains("\"description\":\"In GiB.\""));
}

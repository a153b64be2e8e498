//! `providers schema`.

use crate::folder::{Folder, PAIR, Ran};
use serde_json::{Value, json};

const BUILTIN: &str = "terraform.io/builtin/terraform";

#[test]
fn the_providers_of_the_configuration_and_of_the_state_are_described() {
    let folder = Folder::new(PAIR);
    let described = folder.json("providers schema -json");
    let builtin = &described["provider_schemas"][BUILTIN];
    assert_eq!(builtin["provider"], json!({"version": 0}));
    let data = &builtin["resource_schemas"]["terraform_data"];
    assert_eq!(
        data["block"]["attributes"]["id"],
        json!({"type": "string", "description_kind": "plain", "computed": true})
    );
    assert_eq!(
        builtin["functions"]["encode_expr"]["parameters"],
        json!([{"name": "expr", "description": "", "type": "dynamic"}])
    );

    folder.ok("apply -auto-approve");
    folder.write("main.tf", "");
    assert_eq!(folder.json("providers schema -json"), described);
    folder.ok("destroy -auto-approve");
    assert_eq!(folder.ok("providers schema -json"), "{\"format_version\":\"1.0\"}\n");
}

#[test]
fn it_needs_the_flag_and_the_providers() {
    let folder = Folder::new("resource \"random_id\" \"a\" {}");
    folder.refuses("providers schema", "-json");
    folder.refuses("providers schema -json", "hashicorp/random");
}

/// The built-in provider's documentation is OpenTofu's own text.
fn without_descriptions(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|key, _| !key.starts_with("description") && key != "summary");
            for member in members.values_mut() {
                without_descriptions(member);
            }
        }
        Value::Array(elements) => {
            for element in elements {
                without_descriptions(element);
            }
        }
        _ => {}
    }
}

#[test]
#[ignore = "needs tofu, and OPGRAPH_TEST_MIRROR with the providers"]
fn published_providers_are_described_as_tofu_describes_them() {
    let mut folder = Folder::new(PAIR);
    let names = ["external", "local", "null", "random", "time", "tls"];
    folder.write("more.tf", &names.map(|name| format!("provider {name:?} {{}}\n")).concat());
    let mirror = std::env::var("OPGRAPH_TEST_MIRROR").unwrap();
    let method = format!("filesystem_mirror {{ path = {mirror:?} }}");
    folder.write("cli.tfrc", &format!("provider_installation {{\n{method}\n}}"));
    folder.set_env("TF_CLI_CONFIG_FILE", "cli.tfrc");
    folder.ok("init");

    let tofu = folder.program("tofu").args(["providers", "schema", "-json"]).output();
    let tofu = Ran::from(tofu.unwrap());
    let mut theirs: Value = serde_json::from_str(&tofu.out).expect(&tofu.err);
    without_descriptions(&mut theirs["provider_schemas"][BUILTIN]);
    // The second time, the schemas come from the cache.
    for _ in 0..2 {
        let mut ours = folder.json("providers schema -json");
        without_descriptions(&mut ours["provider_schemas"][BUILTIN]);
        assert!(ours == theirs, "opgraph says:\n{ours}\n\ntofu says:\n{theirs}");
    }
}

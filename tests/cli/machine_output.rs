//! `-json`.

use crate::folder::{Folder, PAIR, assert_has};
use expect_test::expect;
use serde_json::{Value, json};

fn messages(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn of_type<'a>(messages: &'a [Value], kind: &str) -> &'a Value {
    messages.iter().find(|message| message["type"] == kind).unwrap()
}

#[test]
fn an_apply_is_a_stream_of_messages() {
    let folder = Folder::new(
        r#"
        module "m" { source = "./m" }
        output "big" { value = 123456789012345678901234567890 }
        output "secret" {
          value     = "hunter2"
          sensitive = true
        }
        "#,
    );
    folder.write("m/main.tf", "resource \"terraform_data\" \"a\" { count = 1 }");
    let text = folder.ok("apply -auto-approve -json");
    assert!(
        text.contains(r#""type":"number","value":123456789012345678901234567890}"#)
            && !text.contains("hunter2")
    );
    let messages = messages(&text);
    let kinds: Vec<&str> =
        messages.iter().map(|message| message["type"].as_str().unwrap()).collect();
    expect![
        "version planned_change change_summary outputs apply_start apply_complete change_summary outputs"
    ]
    .assert_eq(&kinds.join(" "));
    let resource = json!({
        "addr": "module.m.terraform_data.a[0]",
        "module": "module.m",
        "resource": "terraform_data.a[0]",
        "implied_provider": "terraform",
        "resource_type": "terraform_data",
        "resource_name": "a",
        "resource_key": 0,
    });
    assert_eq!(
        of_type(&messages, "planned_change")["change"],
        json!({"resource": resource, "action": "create"})
    );
    assert_eq!(of_type(&messages, "apply_complete")["hook"]["id_key"], "id");
    assert_eq!(
        of_type(&messages, "change_summary")["changes"],
        json!({"add": 1, "change": 0, "import": 0, "remove": 0, "forget": 0, "operation": "plan"})
    );
}

#[test]
fn a_replacement_gives_its_reason() {
    let messages = messages(&Folder::applied(PAIR).ok("plan -json -var v=2"));
    let change = &of_type(&messages, "planned_change")["change"];
    assert_eq!(
        (&change["action"], &change["reason"]),
        (&json!("replace"), &json!("cannot_update"))
    );
    assert_eq!(
        of_type(&messages, "refresh_complete")["hook"]["resource"]["resource_type"],
        "terraform_data"
    );
}

#[test]
fn errors_are_messages_too() {
    let folder = Folder::new("\noutput \"o\" { value = var.absent }\n");
    let ran = folder.run("plan -json");
    assert_eq!((ran.status, &*ran.err), (Some(1), ""));
    assert_eq!(of_type(&messages(&ran.out), "diagnostic")["@level"], "error");

    let ran = folder.run("validate -json");
    let result: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(
        (ran.status, &result["valid"], &result["error_count"]),
        (Some(1), &json!(false), &json!(1))
    );
    let range = &result["diagnostics"][0]["range"];
    assert_eq!((&range["filename"], &range["start"]["line"]), (&json!("main.tf"), &json!(2)));

    let ran = Folder::new(PAIR).run("apply -json");
    assert_eq!(
        of_type(&messages(&ran.out), "diagnostic")["diagnostic"]["summary"],
        "-json cannot ask for approval"
    );
}

#[test]
fn a_diagnostic_quotes_its_source_unless_that_may_hold_secrets() {
    let snippet = |folder: &Folder| {
        of_type(&messages(&folder.run("plan -json").out), "diagnostic")["diagnostic"]["snippet"]
            .clone()
    };
    let folder =
        Folder::new("locals {}\r\noutput \"o\" {\r\n  value = [\"é\", var.absent] # why\r\n}\r\n");
    let expected = json!({
        "context": "output \"o\"",
        "code": "  value = [\"é\", var.absent] # why",
        "start_line": 3,
        "highlight_start_offset": 17,
        "highlight_end_offset": 27,
        "values": [],
    });
    assert_eq!(snippet(&folder), expected);

    for (text, code) in [
        ("locals {}\noutput o {}", "output o {}"),
        ("locals {}\nx = 1", "x = 1"),
        ("locals {", "locals {"),
    ] {
        let found = snippet(&Folder::new(text));
        assert_eq!((&found["context"], &found["code"]), (&Value::Null, &json!(code)));
    }

    let long = "é".repeat(50_000);
    let found = snippet(&Folder::new(&format!(
        "output o {{ value = [\"{long}\", var.absent, \"{long}\"] }}"
    )));
    let (code, start) =
        (found["code"].as_str().unwrap(), found["highlight_start_offset"].as_u64().unwrap());
    assert!(code.len() < 5000 && code[start as usize..].starts_with("var.absent"));

    let folder = Folder::new("variable \"v\" {}");
    folder.write("terraform.tfvars", "v = hunter2 hunter2");
    assert_eq!(snippet(&folder), Value::Null);
}

#[test]
fn documents_have_the_fields_that_clients_read() {
    let folder = Folder::new(PAIR);
    assert_eq!(folder.json("version -json")["terraform_version"], "1.11.5");
    assert_eq!(folder.json("validate -json")["valid"], true);
    assert_eq!(folder.json("output -json"), json!({}));
    folder.ok("plan -out=saved");
    assert_eq!(
        folder.json("show -json saved")["resource_changes"][0]["change"]["actions"],
        json!(["create"])
    );
    folder.ok("apply saved");
    assert_eq!(
        folder.json("output -json"),
        json!({"v": {"sensitive": false, "type": "string", "value": "1"}})
    );
    assert_eq!(folder.json("output -json v"), "1");
    assert_eq!(folder.json("show -json"), folder.json("show -json terraform.tfstate"));
    assert_eq!(
        folder.json("show -json")["values"]["root_module"]["resources"][1]["address"],
        "terraform_data.b"
    );
}

#[test]
fn an_object_that_no_schema_fits_is_shown_without_its_values() {
    let folder = Folder::applied(PAIR);
    let mut state: Value = serde_json::from_str(&folder.read("terraform.tfstate")).unwrap();
    state["resources"][0]["instances"][0]["attributes"]["id"] = json!({"password": "hunter2"});
    folder.write("terraform.tfstate", &state.to_string());

    let ran = folder.run("show -json");
    assert!(ran.status == Some(0) && !ran.out.contains("hunter2"), "{}{}", ran.out, ran.err);
    assert_has(&ran.err, "attributes are left out\n  with terraform_data.a\n");
    let shown: Value = serde_json::from_str(&ran.out).unwrap();
    let resources = &shown["values"]["root_module"]["resources"];
    assert_has(resources[0]["values_omitted"].as_str().unwrap(), "another schema");
    assert!(resources[0].get("values").is_none() && resources[1]["values"]["id"].is_string());
}

#[test]
fn the_apply_of_a_saved_plan_has_one_summary_which_is_its_own() {
    let folder = Folder::applied(PAIR);
    folder.ok("plan -destroy -out=saved");
    let messages = messages(&folder.ok("apply -json saved"));
    let kinds: Vec<&str> =
        messages.iter().map(|message| message["type"].as_str().unwrap()).collect();
    expect!["version planned_change planned_change apply_start apply_complete apply_start apply_complete change_summary outputs"]
        .assert_eq(&kinds.join(" "));
    let summary = &of_type(&messages, "change_summary")["changes"];
    assert_eq!((&summary["operation"], &summary["remove"]), (&json!("apply"), &json!(2)));
}

#[test]
fn a_diagnostic_has_a_code() {
    let ran = Folder::new(PAIR).run("apply -json");
    assert_eq!(of_type(&messages(&ran.out), "diagnostic")["diagnostic"]["code"], "invalid_option");
}

#[test]
fn relevant_attributes_follow_references_from_what_changes() {
    let folder = Folder::new(
        r#"
        variable "v" { default = 1 }
        resource "terraform_data" "far" { input = { list = [1] } }
        resource "terraform_data" "unused" {}
        resource "terraform_data" "near" {
          count            = 1
          input            = terraform_data.far.output.list[0]
          triggers_replace = terraform_data.unused.id
        }
        locals { near = [for each in [1] : terraform_data.near[0].input] }
        module "m" {
          source = "./m"
          in     = [var.v, local.near]
        }
        "#,
    );
    folder.write(
        "m/main.tf",
        "variable \"in\" {}\nresource \"terraform_data\" \"a\" { input = var.in }",
    );
    folder.ok("apply -auto-approve");
    folder.ok("plan -out=same");
    assert_eq!(folder.json("show -json same").get("relevant_attributes"), None);
    folder.ok("plan -var v=2 -out=changed");
    let expected = json!([
        {"resource": "terraform_data.far", "attribute": ["output", "list", 0]},
        {"resource": "terraform_data.near[0]", "attribute": ["input"]},
    ]);
    assert_eq!(folder.json("show -json changed")["relevant_attributes"], expected);
}

#[test]
fn a_state_shows_its_checks_and_deprecations() {
    let folder = Folder::applied(PAIR);
    let mut state: Value = serde_json::from_str(&folder.read("terraform.tfstate")).unwrap();
    state["outputs"]["v"]["deprecated"] = "Use w.".into();
    state["check_results"] = json!([
        {"object_kind": "resource", "config_addr": "module.m.data.a.b", "status": "fail", "objects": [
            {"object_addr": "module.m[0].data.a.b[\"k\"]", "status": "fail", "failure_messages": ["Z.", "A."]},
        ]},
        {"object_kind": "output", "config_addr": "output.v", "status": "unknown", "objects": null},
    ]);
    folder.write("terraform.tfstate", &state.to_string());
    let expected = json!([
        {
            "address": {"kind": "resource", "mode": "data", "module": "module.m", "type": "a", "name": "b",
                "to_display": "module.m.data.a.b"},
            "status": "fail",
            "instances": [{
                "address": {"module": "module.m[0]", "instance_key": "k", "to_display": "module.m[0].data.a.b[\"k\"]"},
                "status": "fail",
                "problems": [{"message": "A."}, {"message": "Z."}],
            }],
        },
        {"address": {"kind": "output_value", "name": "v", "to_display": "output.v"}, "status": "unknown"},
    ]);
    assert_eq!(folder.json("show -json")["checks"], expected);
    assert_eq!(folder.json("output -json")["v"]["deprecated"], "Use w.");
}

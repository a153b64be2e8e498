//! What the language has gained since OpenTofu 1.11, and in Terraform.

use crate::folder::{Folder, assert_has};
use serde_json::json;

#[test]
fn versions_are_required_as_in_opentofu_1_12() {
    let folder = Folder::new("terraform { required_version = \">= 1.14\" }");
    let language = |version| {
        format!("language {{\ncompatible_with {{\nopentofu = {version:?}\nother = 1\n}}\n}}")
    };
    folder.write("more.tofu", &language(">= 1.12"));
    folder.ok("plan");
    folder.write("more.tofu", &language(">= 1.13"));
    folder.refuses("plan", "Unsupported OpenTofu version");
    folder.write("more.tofu", "terraform { required_version = \">= 1.14\" }");
    folder.refuses("plan", "Unsupported OpenTofu version");
}

#[test]
fn a_source_may_be_computed_and_an_output_typed() {
    let folder = Folder::new(
        r#"
        variable "name" {
          const   = true
          default = "PART"
        }
        module "m" { source = "./${lower(var.name)}" }
        output "typed" {
          type  = number
          value = module.m.n
        }"#,
    );
    folder.write("part/main.tf", "output \"n\" { value = \"1\" }");
    folder.ok("init");
    folder.ok("apply -auto-approve");
    assert_eq!(folder.json("output -json typed"), json!(1));
}

#[test]
fn newer_functions_give_their_values() {
    let folder = Folder::new("variable \"unknown\" { type = string }");
    for (expression, value) in [
        (r#"convert(["b", "a", "b"], set(string)) == toset(["a", "b"])"#, "true"),
        ("assumenotnull(var.unknown) != null", "true"),
        (r#"startswith(assumestringprefix(assumenotnull(var.unknown), "arn:"), "arn")"#, "true"),
        (r#"length(assumelistlength(split(",", var.unknown), 2, 2))"#, "2"),
        (r#"[contains(["a", null], null), contains(["a"], null)] == [true, false]"#, "true"),
        (
            r#"yamldecode("a: &a {x: 1}\nb: &b {z: 2}\nc: {<<: [*a, *b]}").c == {x = 1, z = 2}"#,
            "true",
        ),
        ("{a = sensitive(1)} != null", "true"),
        (r#"cidrsubnets("fd00::/16", 48, 48)[1]"#, "\"fd00:0:0:1::/64\""),
    ] {
        let ran = folder.answer("console", expression);
        assert_eq!(ran.out.trim_end(), value, "{expression}: {}", ran.err);
    }
}

#[test]
fn an_import_in_a_module_survives_a_saved_plan() {
    let folder = Folder::new("module \"m\" { source = \"./m\" }");
    let import = "import {\nto = terraform_data.a\nid = \"known\"\n}";
    folder.write("m/main.tf", &format!("resource \"terraform_data\" \"a\" {{}}\n{import}"));
    assert_has(&folder.ok("plan -out=saved"), "1 to import");
    folder.ok("apply saved");
    assert_eq!(folder.ok("state list -id=known"), "module.m.terraform_data.a\n");
}

#[test]
fn actions_and_the_store_block_are_refused_by_name() {
    let resource = |body| format!("resource \"terraform_data\" \"a\" {{\n{body}\n}}");
    for (text, cause) in [
        ("action \"aws_lambda_invoke\" \"a\" {}".to_owned(), "Actions are not supported"),
        (resource("lifecycle {\naction_trigger {}\n}"), "Actions are not supported"),
        (resource("store { input = 1 }"), "The \"store\" block is not supported"),
    ] {
        Folder::new(&text).refuses("plan", cause);
    }
}

//! The rule on folders, in functions and in the loader.

use super::{Tenants, refusals};
use opgraph::config::Variables;
use opgraph::state::BackendBlock;
use opgraph::{ApplyOptions, Config, Confinement, Plan, PlanOptions, Value};

const READERS: [&str; 10] = [
    "file(PATH)",
    "fileexists(PATH)",
    "filebase64(PATH)",
    "filemd5(PATH)",
    "filesha1(PATH)",
    "filesha256(PATH)",
    "filesha512(PATH)",
    "filebase64sha256(PATH)",
    "filebase64sha512(PATH)",
    "templatefile(PATH, {})",
];

#[tokio::test]
async fn no_function_reads_outside_or_tells_what_is_there() {
    let tenants = Tenants::new();
    tenants.link("a/out", "../b");
    tenants.link("a/far", tenants.path("b"));
    tenants.write("ab/secret", "hunter2");
    let absolute = tenants.path("b").display().to_string();
    for reader in READERS {
        let mut details = Vec::new();
        for folder in ["../b", "../ab", "../nobody", "~", "out", "far", &absolute] {
            for name in ["secret", "absent", "secret/below"] {
                let call = reader.replace("PATH", &format!("\"{folder}/{name}\""));
                let error = tenants.evaluate(&call).await.unwrap_err();
                assert_eq!(refusals(error.diagnostics()), "folders at <expression>:1", "{call}");
                details.push(error.diagnostics()[0].detail().to_owned());
            }
        }
        details.dedup();
        assert_eq!(details.len(), 1, "{details:?}");
    }
}

#[tokio::test]
async fn a_link_may_not_pass_through_the_outside_even_to_come_back() {
    let tenants = Tenants::new();
    tenants.link("a/by_b", "../b/../a/own.txt");
    tenants.link("a/by_nobody", "../nobody/../a/own.txt");
    for name in ["by_b", "by_nobody"] {
        let error = tenants.evaluate(&format!("fileexists({name:?})")).await.unwrap_err();
        assert_eq!(refusals(error.diagnostics()), "folders at <expression>:1");
    }
}

#[tokio::test]
async fn what_is_inside_reads_as_it_does_without_a_confinement() {
    let tenants = Tenants::new();
    tenants.write("a/sub/deep.txt", "deep");
    tenants.link("a/near", "sub");
    tenants.link("a/round", "../a/own.txt");
    tenants.link("a/sub/up", "..");
    tenants.link("a/loop", "loop");
    let expression = r#"[
        file("near/deep.txt"), file("round"), file("../a/own.txt"), file(abspath("own.txt")),
        file("/dev/null"), fileexists("absent"), try(file("absent"), "none"), can(file("loop")),
        filesha1("own.txt"), fileset(".", "**"), fileset("absent", "*"),
    ]"#;
    let config = Config::parse("").unwrap();
    let free = tenants.free_engine().evaluate(&config, expression, PlanOptions::new()).await;
    assert_eq!(tenants.evaluate(expression).await.unwrap(), free.unwrap());
}

#[tokio::test]
async fn the_hosts_own_paths_may_have_links_and_only_allowed_folders_are_read() {
    let tenants = Tenants::new();
    tenants.link("current", "a");
    tenants.write("common/motd", "hello");
    let config = Config::parse("").unwrap();
    let read = async |allowed: &str, path: &str| {
        let confinement = Confinement::new().allow_folder(tenants.path(allowed));
        let engine = tenants.free_engine().base_dir(tenants.path("current")).confine(&confinement);
        engine.evaluate(&config, &format!("file({path:?})"), PlanOptions::new()).await.ok()
    };
    assert_eq!(read("current", "own.txt").await, Some("own".into()));
    assert_eq!(read("a", "own.txt").await, Some("own".into()));
    assert_eq!(read("common", "../common/motd").await, Some("hello".into()));
    assert_eq!(read("common", "own.txt").await, None);
}

#[tokio::test]
async fn fileset_lists_nothing_outside() {
    let tenants = Tenants::new();
    tenants.link("a/links/out", "../../b");
    tenants.link("a/dangling/out", "../../nobody");
    let calls = [
        r#"fileset("../b", "*")"#,
        r#"fileset("../nobody", "*")"#,
        r#"fileset("..", "*/own.txt")"#,
        r#"fileset(".", "../b/secret")"#,
        r#"fileset(".", "{own.txt,../b/*}")"#,
        r#"fileset("links", "**")"#,
        r#"fileset("links", "*/*")"#,
        r#"fileset("links", "*")"#,
        r#"fileset("dangling", "**")"#,
    ];
    for call in calls {
        let error = tenants.evaluate(call).await.unwrap_err();
        assert_eq!(refusals(error.diagnostics()), "folders at <expression>:1", "{call}");
    }
}

#[tokio::test]
async fn nothing_swallows_or_disguises_a_refusal() {
    let tenants = Tenants::new();
    tenants.write("a/inner", r#"${try(file("../b/secret"), "")}"#);
    tenants.write("a/outer", r#"${can(templatefile("inner", {}))}"#);
    let expressions = [
        r#"try(file("../b/secret"), "")"#,
        r#"can(file("../b/secret"))"#,
        r#"true ? "" : file("../b/secret")"#,
        r#"try(templatefile("outer", {}), "")"#,
        r#"try(templatefile("outer", { x = sensitive(1) }), "")"#,
        r#"try(templatefile(sensitive("outer"), {}), "")"#,
        r#"try(templatestring(file("inner"), {}), "")"#,
        r#"try(templatestring(sensitive(file("inner")), {}), "")"#,
        r#"try(file(sensitive("../b/secret")), "")"#,
        r#"try([for name in sensitive(["inner"]) : templatefile(name, {})], "")"#,
    ];
    for expression in expressions {
        let error = tenants.evaluate(expression).await.unwrap_err();
        assert!(refusals(error.diagnostics()).starts_with("folders at "), "{expression}");
    }
}

#[tokio::test]
async fn validation_and_the_values_of_variables_are_confined() {
    let tenants = Tenants::new();
    let config = tenants.load("\noutput \"x\" { value = file(\"../b/secret\") }").unwrap();
    let error = tenants.engine().validate(&config).await.unwrap_err();
    assert_eq!(refusals(error.diagnostics()), "folders at main.tf:2");

    for secrecy in ["false", "true"] {
        let text = format!("variable \"v\" {{\ntype = list(string)\nsensitive = {secrecy}\n}}");
        let config = tenants.load(&text).unwrap();
        tenants.write("a/terraform.tfvars", r#"v = [file("../b/secret")]"#);
        let mut from_file = Variables::new();
        from_file.add_auto_files_with(tenants.path("a"), &tenants.options()).unwrap();
        let mut from_text = Variables::new();
        from_text.set_text("v", r#"[file("../b/secret")]"#);
        for (variables, name) in [(from_file, "terraform.tfvars"), (from_text, "<value for var.v>")]
        {
            let options = PlanOptions::new().variables(variables);
            let error = tenants.engine().plan(&config, options).await.unwrap_err();
            assert_eq!(refusals(error.diagnostics()), format!("folders at {name}:1"));
        }
    }
}

#[tokio::test]
async fn a_refusal_in_a_check_fails_a_plan_and_is_a_warning_of_a_refresh() {
    let tenants = Tenants::new();
    let text = r#"variable "path" { default = "../b/secret" }
        check "c" {
          assert {
            condition     = fileexists(var.path)
            error_message = "Not so."
          }
        }"#;
    let config = tenants.load(text).unwrap();
    let error = tenants.engine().plan(&config, PlanOptions::new()).await.unwrap_err();
    assert_eq!(refusals(error.diagnostics()), "folders at main.tf:4");
    let plan = tenants.engine().plan(&config, crate::support::refresh_only()).await.unwrap();
    assert_eq!(refusals(plan.warnings()), "folders at main.tf:4");
}

#[tokio::test]
async fn a_path_is_judged_again_by_the_engine_that_applies() {
    let tenants = Tenants::new();
    let text = r#"resource "terraform_data" "a" { input = "../b/secret" }
        resource "terraform_data" "b" { input = file(terraform_data.a.output) }"#;
    let config = tenants.load(text).unwrap();
    let plan = tenants.engine().plan(&config, PlanOptions::new()).await.unwrap();
    let error = tenants.engine().apply(&plan, ApplyOptions::new()).await.unwrap_err();
    assert_eq!(refusals(error.diagnostics()), "folders at main.tf:2");

    let config = tenants.load(r#"resource "terraform_data" "a" { input = file("../b/secret") }"#);
    let plan = tenants.free_engine().plan(&config.unwrap(), PlanOptions::new()).await.unwrap();
    let plan = Plan::from_bytes(&plan.to_bytes()).unwrap();
    let error = tenants.engine().apply(&plan, ApplyOptions::new()).await.unwrap_err();
    assert_eq!(refusals(error.diagnostics()), "folders at main.tf:1");
}

#[test]
fn the_loader_reads_no_module_outside() {
    let tenants = Tenants::new();
    tenants.link("a/out", "../b");
    tenants.link("a/linked/main.tf", "../../b/main.tf");
    tenants.link("a/dangling/main.tf", "../../nobody/main.tf");
    let sources =
        ["../b", "../nobody", "./out", "./linked", "./dangling", "./${file(\"../b/secret\")}"];
    for source in sources {
        let errors =
            tenants.load(&format!("module \"m\" {{ source = \"{source}\" }}")).unwrap_err();
        assert_eq!(refusals(&errors), "folders at main.tf:1", "{source}");
    }
    let errors = Config::load_with(tenants.path("b"), &tenants.options()).unwrap_err();
    assert_eq!(refusals(&errors), "folders");

    tenants.write("a/real/main.tf", "");
    tenants.link("a/near", "real");
    tenants.load(r#"module "m" { source = "./near" }"#).unwrap();
}

#[test]
fn no_variable_file_is_a_link_to_the_outside() {
    for name in ["terraform.tfvars", "x.auto.tfvars", "._x.auto.tfvars", ".#x.auto.tfvars"] {
        for target in ["../b/secret", "../b/absent"] {
            let tenants = Tenants::new();
            let path = format!("a/{name}");
            tenants.link(&path, target);
            let options = tenants.options();
            let errors =
                Variables::new().add_auto_files_with(tenants.path("a"), &options).unwrap_err();
            assert_eq!(refusals(&errors), "folders");
            let errors = Variables::new().add_file_with(tenants.path(&path), &options).unwrap_err();
            assert_eq!(refusals(&errors), "folders");
        }
    }
}

#[test]
fn the_manifest_of_installed_modules_leads_nowhere_else() {
    let manifest = r#"{"Modules": [{"Key": "m", "Source": "acme/net/aws", "Dir": "../b"}]}"#;
    for is_link in [false, true] {
        let tenants = Tenants::new();
        if is_link {
            tenants.link("a/.terraform", "../nobody");
        } else {
            tenants.write("a/.terraform/modules/modules.json", manifest);
        }
        tenants.write("a/main.tf", r#"module "m" { source = "acme/net/aws" }"#);
        let confinement = tenants.confinement().allow_module_source("registry.opentofu.org/acme");
        let options = tenants.options().confine(&confinement);
        let errors = Config::load_with(tenants.path("a"), &options).unwrap_err();
        assert_eq!(refusals(&errors), "folders at main.tf:1");
    }
}

#[tokio::test]
async fn the_engine_refuses_a_module_that_a_free_loader_took_from_outside() {
    let tenants = Tenants::new();
    tenants.link("a/out", "../b");
    for source in ["../b", "./out"] {
        tenants.write("a/main.tf", &format!("module \"m\" {{ source = {source:?} }}"));
        let config = Config::load(tenants.path("a")).unwrap();
        let error = tenants.engine().plan(&config, PlanOptions::new()).await.unwrap_err();
        assert_eq!(refusals(error.diagnostics()), "folders at main.tf:1");
    }
}

#[test]
fn a_backend_block_is_evaluated_as_its_configuration_was_loaded() {
    let tenants = Tenants::new();
    let settings = |path: &str| {
        let text = format!("terraform {{\nbackend \"local\" {{ path = file({path:?}) }}\n}}");
        tenants.write("a/main.tf", &text);
        let block = BackendBlock::load(tenants.path("a"), &tenants.options()).unwrap().unwrap();
        block.settings(None, tenants.path("a"))
    };
    assert_eq!(settings("own.txt").unwrap().get("path"), Some(&Value::from("own")));
    assert_eq!(refusals(&settings("../b/secret").unwrap_err()), "folders at main.tf:2");
}

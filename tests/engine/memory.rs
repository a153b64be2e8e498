//! A configuration from memory runs as one from a folder does, and never reaches the disk.

use opgraph::config::{Files, LoadOptions, Variables};
use opgraph::diag::Code;
use opgraph::{ApplyOptions, Config, Confinement, Engine, Plan, PlanOptions};
use serde_json::json;

const ROOT: &str = r#"
    variable "name" {}
    variable "size" {}
    module "web" {
      source = "../../modules/${trimspace(file("which"))}"
      name   = "${var.name}${var.size}"
    }
    output "web" { value = module.web }"#;

const WEB: &str = r#"
    variable "name" {}
    resource "terraform_data" "late" { input = "page.tpl" }
    output "dir" { value = path.module }
    output "page" {
      value = templatefile("${path.module}/${terraform_data.late.output}", { name = var.name, dir = path.module })
    }
    output "all" { value = fileset(path.module, "**") }
    output "some" { value = fileset("${path.module}/static", "{*.css,*/*.bin}") }
    output "there" { value = [fileexists("${path.module}/page.tpl"), fileexists("absent")] }
    output "logo" { value = filebase64("${path.module}/static/img/logo.bin") }
    output "hash" { value = filemd5("${path.module}/static/a.css") == md5("css") }
    output "absolute" { value = [file(abspath("which")), file("${path.cwd}/which")] }"#;

const FILES: [(&str, &[u8]); 9] = [
    ("envs/prod/main.tf", ROOT.as_bytes()),
    ("envs/prod/which", b"web"),
    ("envs/prod/terraform.tfvars", b"name = \"shop\"\nsize = 1"),
    ("envs/large.tfvars", b"size = 9"),
    ("modules/web/main.tf", WEB.as_bytes()),
    ("modules/web/page.tpl", b"${name} ${file(\"${dir}/static/a.css\")}"),
    ("modules/web/static.txt", b""),
    ("modules/web/static/a.css", b"css"),
    ("modules/web/static/img/logo.bin", &[0xff, 0]),
];

#[tokio::test]
async fn modules_variables_and_templates_come_from_memory_also_after_saving() {
    let options = LoadOptions::new().files(&Files::from_pairs(FILES).unwrap());
    let options = options.confine(&Confinement::new());
    let config = Config::load_with("envs/prod", &options).unwrap();
    let mut variables = Variables::new();
    variables.add_auto_files_with("envs/prod", &options).unwrap();
    variables.add_file_with("envs/large.tfvars", &options).unwrap();
    let plan = Engine::new().plan(&config, PlanOptions::new().variables(variables)).await.unwrap();

    let saved = Plan::from_bytes(&plan.to_bytes()).unwrap();
    assert_eq!(saved.to_bytes(), plan.to_bytes());
    for plan in [plan, saved] {
        let elsewhere = tempfile::tempdir().unwrap();
        let engine = Engine::new().base_dir(elsewhere.path()).confine(&Confinement::new());
        let report = engine.apply(&plan, ApplyOptions::new()).await.unwrap();
        let expected = json!({
            "dir": "../../modules/web",
            "page": "shop9 css",
            "all": ["main.tf", "page.tpl", "static.txt", "static/a.css", "static/img/logo.bin"],
            "some": ["a.css", "img/logo.bin"],
            "there": [true, false],
            "logo": "/wA=",
            "hash": true,
            "absolute": ["web", "web"],
        });
        assert_eq!(report.state().output("web").unwrap().to_json().unwrap(), expected);
    }
}

fn load(pairs: &[(&str, &str)]) -> Result<Config, opgraph::diag::Diagnostics> {
    let files = Files::from_pairs(pairs.iter().copied()).unwrap();
    Config::load_with(".", &LoadOptions::new().files(&files))
}

#[tokio::test]
async fn the_disk_is_out_of_reach_even_with_no_confinement() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("on_disk"), "").unwrap();
    let engine = Engine::new().base_dir(dir.path()).env([("HOME", dir.path())]);
    let config = load(&[("main.tf", "")]).unwrap();
    let evaluate = async |text: &str| engine.evaluate(&config, text, PlanOptions::new()).await;
    assert_eq!(evaluate(r#"fileexists("on_disk")"#).await.unwrap(), false.into());
    for folder in ["~", "..", &dir.path().display().to_string()] {
        for call in ["file(\"DIR/on_disk\")", "fileset(\"DIR/..\", \"*\")"] {
            if folder == "~" && call.starts_with("fileset") {
                continue;
            }
            let error = evaluate(&format!("can({})", call.replace("DIR", folder))).await;
            assert_eq!(error.unwrap_err().diagnostics()[0].code(), Code::Confined);
        }
    }
    for (source, code) in [("../b", Code::Confined), ("./absent", Code::Io)] {
        let text = format!("module \"m\" {{ source = {source:?} }}");
        assert_eq!(load(&[("main.tf", &text)]).unwrap_err()[0].code(), code);
    }
}

#[tokio::test]
async fn a_saved_plan_holds_no_variable_file_with_an_ephemeral_value() {
    let config = load(&[
        ("main.tf", r#"variable "token" { ephemeral = true }"#),
        ("secret.auto.tfvars", r#"token = "hunter2""#),
        ("data.tfvars", r#"other = 1"#),
    ]);
    let options = PlanOptions::new().variable("token", "hunter2");
    let plan = Engine::new().plan(&config.unwrap(), options).await.unwrap();
    let saved = String::from_utf8(plan.to_bytes()).unwrap();
    assert!(saved.contains("data.tfvars"));
    assert!(!saved.contains("secret.auto.tfvars"));
}

#[test]
fn a_path_must_name_one_file_within_the_tree() {
    let mut files = Files::from_pairs([("./dir//file", "hunter2")]).unwrap();
    let long = "a/".repeat(3000) + "a";
    for path in ["", ".", "/abs", "../up", "a/../b", "new/", "dir", "dir/file/below", &long] {
        assert_eq!(files.insert(path, "").unwrap_err().code(), Code::InvalidOption, "{path}");
    }
    assert_eq!(format!("{files:?}"), r#"Files(["dir/file"])"#);
}

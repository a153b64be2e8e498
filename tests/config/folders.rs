//! Configurations, modules and variables on disk.

use crate::support::{lines, outcome};
use expect_test::{Expect, expect};
use opgraph::Limits;
use opgraph::config::build::ModuleCall;
use opgraph::config::{Config, LoadOptions, Variables};
use opgraph::diag::Diagnostics;
use opgraph::state::BackendBlock;
use std::os::unix::fs::symlink;
use tempfile::TempDir;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, lines(text)).unwrap();
    }
    dir
}

#[track_caller]
fn check(files: &[(&str, &str)], expected: Expect) {
    expected.assert_eq(&outcome(Config::load(folder(files))));
}

fn providers(config: Result<Config, Diagnostics>) -> Vec<String> {
    config.unwrap().required_providers().keys().map(|source| source.name().into()).collect()
}

#[test]
fn only_configuration_files_are_read() {
    let dir = folder(&[
        ("a.tf", "{"),
        ("a.tofu", "provider a {}"),
        ("b.tf.json", r#"{"provider": {"b": {}}}"#),
        ("._a.tf", "{"),
        (".#a.tf", "{"),
        ("a.tf~", "{"),
        ("#a.tf#", "{"),
        ("folder.tf/x", "{"),
        ("empty.tf", ""),
    ]);
    assert_eq!(providers(Config::load(dir)), ["a", "b"]);
}

#[test]
fn a_folder_without_files_is_refused_unless_allowed() {
    let dir = folder(&[("README", "")]);
    assert_eq!(Config::load(&dir).unwrap_err()[0].summary(), "No configuration files");
    assert!(Config::load_with(&dir, &LoadOptions::new().allow_empty(true)).is_ok());
}

#[test]
fn unreadable_files_name_the_cause() {
    let dir = folder(&[("large.tf", "# more than the limit")]);
    std::fs::write(dir.path().join("wide.tf"), b"\xff\xfe#\0").unwrap();
    std::fs::write(dir.path().join("latin.tf"), b"\na=\"\xe9\"").unwrap();
    let mut limits = Limits::default();
    limits.file_size = 10;
    expect![[r#"
        Error: large.tf is too large. The limit on the size of a file is 10 bytes.
        Error: Invalid character encoding in latin.tf. Line 2 is not valid UTF-8. Save it as UTF-8.
        Error: Invalid character encoding in wide.tf. Line 1 is not valid UTF-8. Save it as UTF-8.
    "#]]
    .assert_eq(&outcome(Config::load_with(dir, &LoadOptions::new().limits(limits))));
}

#[test]
fn json_strings_are_text_templates_or_syntax_by_their_place() {
    let text = r#"{"//": "${", "variable": {"v": {"type": "list(string)", "default": ["${"], "description": "${a}"}},
        "resource": {"a_t": [{"r": {"//": "${", "provider": "b.x", "depends_on": ["a_t.s"], "n": "${var.v[0]}",
          "lifecycle": {"ignore_changes": "all"}, "provisioner": [{"local-exec": {"when": "destroy"}}]}}]}}"#;
    let config = Config::load(folder(&[("main.tf.json", text)]));
    assert_eq!(config.as_ref().unwrap().variables().next().unwrap().description(), Some("${a}"));
    assert_eq!(providers(config), ["b"]);
    let deep = "[".repeat(100_000);
    check(
        &[
            ("a.tf.json", "{\"locals\": {\"a\": 1,}}"),
            ("b.tf.json", "{\"locals\": {\"b\": \"${\"}}"),
            ("c.tf.json", &deep),
            ("d.tf.json", "{\"variable\": {\"v\": 1}, \"outputs\": {}}"),
            ("e.tf.json", ""),
            ("f.tf.json", "{\"a\": 01}"),
        ],
        expect![[r#"
            a.tf.json:1 Error: Invalid JSON. A quoted name is expected here; no comma follows the last property.
            c.tf.json:1 Error: The text is nested too deeply. Expressions and blocks may be nested at most 128 levels deep.
            d.tf.json:1 Error: Incorrect JSON value. An object, or an array of objects, is expected here.
            d.tf.json:1 Error: Unsupported argument. An argument named "outputs" is not expected here. Did you mean "output"?
            e.tf.json:1 Error: Invalid JSON. The text ends too early.
            f.tf.json:1 Error: Invalid JSON. This number is malformed.
            b.tf.json:1 Error: Missing expression. The text ends too early.
        "#]],
    );
}

#[test]
fn damaged_json_never_panics() {
    let sample = r#"{"locals": {"é": ["\u00e9\n${a}", -1.5e3, null, {"${k}": true}]}, "variable": {"v": {"type": "set(any)"}}}"#;
    let dir = folder(&[]);
    for seed in 0..500 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut chars: Vec<char> = sample.chars().collect();
        let position = rng.usize(..chars.len());
        chars[position] = rng.choice("\"\\{}[]:,é$-e\n".chars().collect::<Vec<_>>()).unwrap();
        chars.truncate(if rng.bool() { position + 2 } else { usize::MAX });
        let text = String::from_iter(chars);
        std::fs::write(dir.path().join("main.tf.json"), &text).unwrap();
        let said = Config::load(&dir).err().map(|errors| errors.to_string()).unwrap_or_default();
        let is_json = serde_json::from_str::<serde_json::Value>(&text).is_ok();
        assert_eq!(said.contains("Invalid JSON"), !is_json, "seed {seed}: {text}\n{said}");
    }
}

#[test]
fn override_files_amend_blocks() {
    let base = (
        "main.tf",
        "terraform {;cloud {};};variable v { description = \"old\" };resource a_t r {}",
    );
    let config = Config::load(folder(&[
        base,
        ("a_override.tf", "terraform {;backend s3 {};};resource a_t r { provider = b }"),
        ("override.tf.json", r#"{"variable": {"v": {"default": 1}}}"#),
    ]))
    .unwrap();
    let variable = config.variables().next().unwrap();
    assert_eq!(
        (
            variable.description(),
            variable.is_required(),
            BackendBlock::of(&config).as_ref().map(BackendBlock::kind)
        ),
        (Some("old"), false, Some("s3"))
    );
    assert_eq!(providers(Ok(config)), ["b"]);
    let faulty = "variable w {};locals { x = 1 };resource a_t r { depends_on = [a.b] };moved {}";
    check(
        &[("main.tf", "resource a_t r {}"), ("override.tf", faulty)],
        expect![[r#"
        override.tf:1 Error: Missing variable block to override. No ordinary file of this module declares it.
        override.tf:2 Error: Missing local value to override. No ordinary file of this module declares it.
        override.tf:3 Error: Unsupported override. An override file may not have "depends_on".
        override.tf:4 Error: Unsupported override. An override file may not have "moved".
    "#]],
    );
}

#[test]
fn faulty_local_modules() {
    let root = "module a { source = \"./m\" };module b { source = \"./m/\" };module c { source = \"./gone\" }
        module d {;source = \"./m\";version = \"1\";};module e { source = \"m\" }";
    check(
        &[("main.tf", root), ("m/main.tf", "module m { source = \"../m\" }")],
        expect![[r#"
            m/main.tf:1 Error: Recursive module call. The module in "m" calls itself, directly or through others.
            main.tf:3 Error: Cannot read the module folder gone. No such file or directory (os error 2).
            main.tf:5 Error: Invalid module source. A local module has no versions, so its call may not set "version".
            main.tf:8 Error: Invalid module source. It is neither a registry's address nor a URL. If a local folder is meant, start its path with "./".
        "#]],
    );
}

#[test]
fn the_tree_of_calls_is_bounded() {
    let calls = |next| {
        format!("module a {{ source = \"../{next}\" }};module b {{ source = \"../{next}\" }}")
    };
    let mut files: Vec<_> =
        (0..30).map(|level| (format!("{level}/main.tf"), calls(level + 1))).collect();
    files.push(("30/main.tf".into(), String::new()));
    let dir = folder(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());
    let summary = |depth| {
        let mut limits = Limits::default();
        (limits.module_depth, limits.instances) = (depth, 1000);
        Config::load_with(dir.path().join("0"), &LoadOptions::new().limits(limits)).unwrap_err()[0]
            .summary()
            .to_owned()
    };
    assert_eq!(
        [summary(10), summary(64)],
        ["Modules are nested too deeply", "Too many module calls"]
    );
}

#[test]
fn a_source_may_use_variables_and_locals() {
    let dir = folder(&[
        (
            "main.tf",
            "variable kind { default = \"a\" };module m {;source = \"./m\";kinds = [var.kind];}",
        ),
        (
            "m/main.tf",
            "variable kinds {};locals { path = \"../${var.kinds[0]}\" };module n { source = local.path }",
        ),
        ("a/main.tf", "provider a {}"),
        ("b/main.tf", "provider b {}"),
    ]);
    assert_eq!(providers(Config::load(&dir)), ["a"]);
    let mut variables = Variables::new();
    variables.set_text("kind", "b");
    assert_eq!(providers(Config::load_with(&dir, &LoadOptions::new().variables(variables))), ["b"]);
    let faulty = "variable s {;default = \"./a\";sensitive = true;};locals { l = local.l }
        module a { source = var.s };module b { source = local.l };module c { source = uuid() }
        variable n {;default = \"./a\";const = false;};module d { source = var.n }
        module e { source = a_t.r.id };module f { source = \"./${terraform.workspace}\" }";
    check(
        &[("main.tf", faulty)],
        expect![[r#"
            main.tf:6 Error: Cannot compute this value while loading. It is needed before anything is planned, and it may not be sensitive or ephemeral.
            main.tf:5 Error: Cannot compute this value while loading. It is needed before anything is planned, and local.l refers to itself.
            main.tf:8 Error: Cannot compute this value while loading. It is needed before anything is planned, and it calls a function whose result is known only in an apply.
            main.tf:13 Error: Cannot compute this value while loading. It is needed before anything is planned, and var.n has const = false.
            main.tf:14 Error: Cannot compute this value while loading. It is needed before anything is planned, and so it may refer only to variables, locals, path and terraform.workspace.
            main.tf:15 Error: Cannot compute this value while loading. It is needed before anything is planned, and no workspace has been named yet.
        "#]],
    );
}

#[test]
fn installed_modules_must_still_match() {
    let manifest = r#"{"Modules": [{"Key": "", "Source": "", "Dir": "."},
        {"Key": "r", "Source": "registry.opentofu.org/x/y/z//sub", "Version": "1.2.0", "Dir": ".terraform/modules/r/sub"},
        {"Key": "g", "Source": "git::https://github.com/x/y.git?ref=v1", "Dir": ".terraform/modules/g"}]}"#;
    let load = |version: &str, tag: &str| {
        let root = format!(
            "module r {{;source = \"x/y/z//sub\";version = \"{version}\";}};module g {{ source = \"github.com/x/y?ref={tag}\" }}"
        );
        Config::load(folder(&[
            ("main.tf", &root),
            (".terraform/modules/modules.json", manifest),
            (".terraform/modules/r/sub/main.tf", "module up { source = \"../\" }"),
            (".terraform/modules/r/main.tf", "resource a_t r {}"),
            (".terraform/modules/g/main.tf", "resource b_t r {}"),
        ]))
    };
    assert_eq!(providers(load("~> 1.1", "v1")), ["a", "b"]);
    expect![[r#"
        main.tf:2 Error: Module version requirements have changed. The installed version, 1.2.0, does not meet ">= 2".
        main.tf:5 Error: Module source has changed since it was installed. The installed module came from another address.
    "#]].assert_eq(&outcome(load(">= 2", "v2")));
}

#[test]
fn a_built_configuration_can_call_modules_on_disk() {
    let dir = folder(&[("ignored.tf", "{"), ("m/main.tf", "resource a_t r {}")]);
    let child = Config::builder().module(ModuleCall::from_source("m", "./m"));
    let root = Config::builder().module(ModuleCall::new("child", child));
    assert_eq!(providers(root.build_in(dir, &LoadOptions::new())), ["a"]);
}

#[test]
fn variable_files_are_read_in_order_and_never_quoted() {
    let dir = folder(&[
        ("main.tf", "variable v {};module m { source = var.v }"),
        ("last/main.tf", "resource last_t r {}"),
        ("terraform.tfvars", "v = \"./1\""),
        ("terraform.tfvars.json", r#"{"v": "./2", "literal": "${"}"#),
        ("a.auto.tfvars.json", r#"{"v": "./3"}"#),
        ("b.auto.tfvars", "v = \"./last\""),
        ("._c.auto.tfvars", "\0\x05\x16\x07{"),
        (".hidden.auto.tfvars", "hidden = 1\nv = \"./0\""),
        ("._real.auto.tfvars.json", r#"{"real": 1}"#),
        ("bad.tfvars", "v = hunter2 hunter2"),
    ]);
    let mut variables = Variables::new();
    symlink("someone@host.1234", dir.path().join(".#b.auto.tfvars")).unwrap();
    variables.add_auto_files(&dir).unwrap();
    assert!(["literal", "hidden", "real"].iter().all(|name| variables.contains(name)));
    let shown = variables.add_file(dir.path().join("bad.tfvars")).unwrap_err().to_string();
    assert!(shown.contains("bad.tfvars:1:13") && !shown.contains("hunter2"), "{shown}");
    assert_eq!(
        providers(Config::load_with(&dir, &LoadOptions::new().variables(variables))),
        ["last"]
    );
}

#[test]
fn a_source_is_evaluated_like_any_expression() {
    let chain: String = (0..5000).map(|n| format!("l{} = local.l{n};", n + 1)).collect();
    let root = format!(
        "variable o {{;type = object({{ names = optional(list(string), [\"X\", \"B\"]) }});default = {{}};const = true;}}
        locals {{;l0 = [for name in var.o.names : lower(name)][3 - 2];{chain}}}
        module m {{ source = \"${{path.module}}/${{local.l5000}}/${{terraform.workspace}}\" }}"
    );
    let dir = folder(&[("main.tf", &root), ("b/live/main.tf", "provider b {}")]);
    assert_eq!(providers(Config::load_with(&dir, &LoadOptions::new().workspace("live"))), ["b"]);
}

#[test]
fn only_comments_may_hold_other_encodings() {
    let dir = folder(&[]);
    let load = |text: &[u8]| {
        std::fs::write(dir.path().join("main.tf"), text).unwrap();
        outcome(Config::load(&dir))
    };
    assert_eq!(load(b"# \xe9\nlocals { // \xa9\n a = \"\xef\xbf\xbd${1 /* \x93 */}\"\n}"), "");
    for text in
        [&b"locals {\n a = \"# \xe9\"\n}"[..], b"locals {\n a = <<E\n# \xe9\nE\n}", b"caf\xe9 {}"]
    {
        assert!(load(text).contains("is not valid UTF-8"), "{}", load(text));
    }
    assert!(load(b"locals {\n a = [;\n # \xe9\n}").contains("Invalid character. Put each"));
    std::fs::write(dir.path().join("a.auto.tfvars"), b"a = 1 # \xe9").unwrap();
    assert!(Variables::new().add_auto_files(&dir).unwrap().contains("a"));
}

#[test]
fn a_linked_module_finds_its_siblings_beside_its_real_folder() {
    let dir = folder(&[
        ("root/main.tf", "module s { source = \"./modules/service\" }"),
        ("root/modules/naming/main.tf", "provider decoy {}"),
        ("library/service/main.tf", "module n { source = \"../naming\" }"),
        ("library/naming/main.tf", "provider real {};provider real {}"),
    ]);
    let link = dir.path().join("root/modules/service");
    let load_through = |target: &std::path::Path| {
        _ = std::fs::remove_file(&link);
        symlink(target, &link).unwrap();
        outcome(Config::load(dir.path().join("root")))
    };
    assert!(
        load_through("../../library/service".as_ref()).starts_with("../library/naming/main.tf:2")
    );
    let library = dir.path().canonicalize().unwrap().join("library");
    assert!(
        load_through(&library.join("service"))
            .starts_with(library.join("naming").to_str().unwrap())
    );
    assert!(load_through("service".as_ref()).contains("links form a loop"));
}

#[test]
fn version_constraints_count_only_where_they_mean_opentofu() {
    let future = "terraform { required_version = \">= 9\" }";
    let language =
        "language {;edition = tofu2024;compatible_with {;opentofu = \">= 1.12\";other = x;};}";
    check(&[("main.tf", future), ("language.tf", language)], expect![""]);
    let newer =
        "language {;compatible_with {;opentofu = \">= 9\";opgraph = \"< 0.1\";};};newer_block {}";
    let text = outcome(Config::load(folder(&[("main.tofu", future), ("language.tf", newer)])));
    let summaries: Vec<_> = text.lines().filter_map(|line| line.split(". ").next()).collect();
    expect![[r#"
        main.tofu:1 Error: Unsupported OpenTofu version
        language.tf:3 Error: Unsupported OpenTofu version
        language.tf:4 Error: Unsupported opgraph version"#]]
    .assert_eq(&summaries.join("\n"));
}

#[test]
fn overrides_that_opentofu_ignores_are_ignored() {
    let later = "resource a_t r {;lifecycle {;enabled = false;replace_triggered_by = [a_t.s];};}
        provider a {;alias = \"x\";for_each = {};}";
    check(
        &[
            ("main.tf", "resource a_t r {;count = 1;provider = a.x;};provider a { alias = \"x\" }"),
            ("override.tf", later),
        ],
        expect![[r#"
            override.tf:3 Warning: This override has no effect. As in OpenTofu, "enabled" counts only in an ordinary file.
            override.tf:4 Warning: This override has no effect. As in OpenTofu, "replace_triggered_by" counts only in an ordinary file.
            override.tf:9 Warning: This override has no effect. As in OpenTofu, "for_each" counts only in an ordinary file.
        "#]],
    );
}

#[test]
fn terraforms_own_additions_are_refused_by_name() {
    let text =
        "action a_do it {};resource terraform_data r {;store {};lifecycle {;action_trigger {};};}";
    check(
        &[("main.tf", text)],
        expect![[r#"
        main.tf:1 Error: Actions are not supported. The "action" block belongs to Terraform's actions, which cannot be run.
        main.tf:5 Error: Actions are not supported. The "action_trigger" block belongs to Terraform's actions, which cannot be run.
        main.tf:3 Error: The "store" block is not supported. Use "input".
    "#]],
    );
}

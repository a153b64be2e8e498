//! The static checks on a configuration, and the builder.

use expect_test::{Expect, expect};
use opgraph::config::build::{Block, Builder, ModuleCall, Resource, Variable, expr, list, object, template};
use opgraph::config::{Config, Variables};
use opgraph::diag::{Diagnostic, Diagnostics};
use opgraph::state::BackendBlock;
use opgraph::value::{Type, Value};

/// One line for each error or warning.
fn outcome(result: Result<Config, Diagnostics>) -> String {
    let line = |found: &Diagnostic| {
        let place = found.location().map_or(String::new(), |place| format!("{}:{} ", place.file, place.line));
        format!("{place}{:?}: {}. {}\n", found.severity(), found.summary(), found.detail())
    };
    result.map_or_else(|errors| errors, |config| config.warnings().clone()).iter().map(line).collect()
}

/// A semicolon stands for a line break.
fn lines(text: &str) -> String {
    text.replace(';', "\n")
}

#[track_caller]
fn check_each(cases: &[&str], expected: Expect) {
    let describe = |case: &&str| {
        format!("{case}\n  {}\n", outcome(Config::parse(&lines(case))).trim_end().replace('\n', "\n  "))
    };
    expected.assert_eq(&cases.iter().map(describe).collect::<String>());
}

#[test]
fn blocks_and_values() {
    check_each(
        &[
            "resourc a b {};x = 1;resource a {};required_providers {}",
            "variable a {};variable a {};locals { b = 1 };locals { b = 2 };output c { value = 1 };output c { value = 1 }",
            "variable count {};variable \"1a\" { defualt = 1 };output o {}",
            "variable a { default = [for x in [1] : x] };variable b { default = var.a };variable c { default = f() }",
            "variable a {;nullable = false;default = null;sensitive = \"maybe\";deprecated = \"\";}",
            "variable a { type = \"string\" };variable b { type = list(strng) };variable c { type = optional(any) }",
            "variable a {;validation {;condition = var.b;error_message = \"\";};validation { condition = true };}",
            "output o {;value = 1;ephemeral = true;postcondition {};}",
            "check c {;data a b { count = 1 };}",
        ],
        expect![[r#"
            resourc a b {};x = 1;resource a {};required_providers {}
              main.tf:3 Error: Wrong number of labels. A "resource" block has two labels, a type and a name.
              main.tf:4 Error: Misplaced block. It belongs inside a "terraform" block.
              main.tf:2 Error: Unsupported argument. An argument named "x" is not expected here.
              main.tf:1 Error: Unsupported block type. A block of type "resourc" is not expected here. Did you mean "resource"?
            variable a {};variable a {};locals { b = 1 };locals { b = 2 };output c { value = 1 };output c { value = 1 }
              main.tf:2 Error: Duplicate variable. "a" is already declared at main.tf line 1.
              main.tf:4 Error: Duplicate local value. "b" is already declared at main.tf line 3.
              main.tf:6 Error: Duplicate output. "c" is already declared at main.tf line 5.
            variable count {};variable "1a" { defualt = 1 };output o {}
              main.tf:1 Error: Invalid variable name. "count" is reserved, because it has a meaning of its own in module blocks.
              main.tf:2 Error: Invalid variable name. A name starts with a letter or underscore, and goes on with those, digits or dashes.
              main.tf:2 Error: Unsupported argument. An argument named "defualt" is not expected here. Did you mean "default"?
              main.tf:3 Error: Missing required argument. This block must set "value".
            variable a { default = [for x in [1] : x] };variable b { default = var.a };variable c { default = f() }
              main.tf:2 Error: References are not allowed here. This value is fixed before anything is evaluated.
              main.tf:3 Error: Function calls are not allowed here. This value is fixed before anything is evaluated.
            variable a {;nullable = false;default = null;sensitive = "maybe";deprecated = "";}
              main.tf:4 Error: Unsuitable value. "sensitive" must be a bool.
              main.tf:5 Error: Empty "deprecated" message. It should say what to use instead.
              main.tf:3 Error: Invalid default value for variable. It is null, but nullable is false.
            variable a { type = "string" };variable b { type = list(strng) };variable c { type = optional(any) }
              main.tf:1 Error: Invalid type specification. A type is written without quotes, as in string or list(number).
              main.tf:2 Error: Invalid type specification. There is no type called "strng". Did you mean "string"?
              main.tf:3 Error: Invalid type specification. Only an object's attribute may be optional(TYPE) or optional(TYPE, DEFAULT).
            variable a {;validation {;condition = var.b;error_message = "";};validation { condition = true };}
              main.tf:6 Error: Missing required argument. This block must set "error_message".
              main.tf:6 Error: Invalid validation expression. The condition refers to nothing in the configuration, so it checks nothing.
              main.tf:3 Error: Invalid variable validation condition. The condition must refer to var.a, the value that it tests.
            output o {;value = 1;ephemeral = true;postcondition {};}
              main.tf:4 Error: Postconditions are not allowed. An output has only preconditions.
              main.tf:1 Error: Ephemeral output in the root module. The root module's outputs are stored in the state, so they cannot be ephemeral.
            check c {;data a b { count = 1 };}
              main.tf:2 Error: Invalid data block in a check. A data block inside a check block may have no count, for_each or lifecycle.
              main.tf:1 Error: Missing assert block. A check block needs at least one.
        "#]],
    );
}

#[test]
fn resources() {
    check_each(
        &[
            "resource a b {};data a b {};resource a b {}",
            "resource a b {;count = 1;lifecycle { enabled = true };lifecycle {};locals {};}",
            "resource a b { depends_on = [a.c[0], module.m[0].out, var.v, \"a.d\", a.c.id, a.c[count.index]] }",
            "resource a b {;lifecycle {;prevent_destroy = var.x;ignore_changes = [\"*\"];destroy = false;};}",
            "resource a b {;lifecycle { replace_triggered_by = [a.c[each.key].id, a.c[each.value], var.v] };}",
            "data a b {;lifecycle {;ignore_changes = all;postcondition {;condition = data.a.b.ok;error_message = \"\";};};}",
            "resource a b {;connection {};provisioner remote-exec {};provisioner local-exec { when = later };}",
            "resource a b {;provisioner local-exec {;when = destroy;command = \"${self.id}${each.key}${var.v}\";};}",
        ],
        expect![[r#"
            resource a b {};data a b {};resource a b {}
              main.tf:3 Error: Duplicate resource. "a.b" is already declared at main.tf line 1.
            resource a b {;count = 1;lifecycle { enabled = true };lifecycle {};locals {};}
              main.tf:4 Error: Duplicate block. "lifecycle" is already declared at main.tf line 3.
              main.tf:3 Error: Invalid combination of "count", "for_each" and "enabled". A block may use only one of them.
              main.tf:5 Error: Reserved block type. A "locals" block is not allowed here; the name is reserved.
            resource a b { depends_on = [a.c[0], module.m[0].out, var.v, "a.d", a.c.id, a.c[count.index]] }
              main.tf:1 Error: Invalid depends_on reference. Each entry names a whole object, such as a resource or a module call. It may have a literal index, but no attributes and nothing computed.
              main.tf:1 Error: Invalid depends_on reference. Each entry names a whole object, such as a resource or a module call. It may have a literal index, but no attributes and nothing computed.
              main.tf:1 Warning: Quoted references and keywords are deprecated. Remove the quotes.
            resource a b {;lifecycle {;prevent_destroy = var.x;ignore_changes = ["*"];destroy = false;};}
              main.tf:3 Error: Cannot compute "prevent_destroy". It is needed while the configuration is being loaded, and so it may not refer to anything.
              main.tf:4 Error: Invalid ignore_changes wildcard. Write ignore_changes = all.
            resource a b {;lifecycle { replace_triggered_by = [a.c[each.key].id, a.c[each.value], var.v] };}
              main.tf:2 Error: Invalid replace_triggered_by expression. Each entry names a managed resource, an instance of one, or an attribute of that. Its indexes may refer only to count.index and each.key.
              main.tf:2 Error: Invalid replace_triggered_by expression. Each entry names a managed resource, an instance of one, or an attribute of that. Its indexes may refer only to count.index and each.key.
            data a b {;lifecycle {;ignore_changes = all;postcondition {;condition = data.a.b.ok;error_message = "";};};}
              main.tf:5 Error: Invalid reference in a condition. data.a.b may not refer to itself. A postcondition can use "self".
              main.tf:3 Error: Invalid lifecycle argument. "ignore_changes" is only for "resource" blocks.
            resource a b {;connection {};provisioner remote-exec {};provisioner local-exec { when = later };}
              main.tf:3 Error: The "remote-exec" provisioner is not supported. The only provisioner is "local-exec".
              main.tf:4 Error: Invalid "when" keyword. It is create or destroy.
              main.tf:2 Warning: The connection block has no effect. Only remote provisioners would use it, so it is neither checked nor evaluated.
            resource a b {;provisioner local-exec {;when = destroy;command = "${self.id}${each.key}${var.v}";};}
              main.tf:4 Error: Invalid reference from destroy provisioner. Other objects may be gone by the time it runs, so it may refer only to self, count.index, each.key, path and terraform.
        "#]],
    );
}

#[test]
fn providers_and_settings() {
    check_each(
        &[
            "provider a {};provider a {};provider b { for_each = {} };provider C { count = 1 }",
            "provider a {;alias = \"x\";for_each = var.m;};resource a_t r { provider = a.x };resource a_t s { provider = a.y[0] }",
            "terraform {;required_providers {;a = { source = \"x/y/z/w\", verison = \"1\" };b = \"soon\";};}",
            "terraform { required_version = \"< 1.0\" };newer_block {}",
            "terraform {;cloud {};encryption {};experiments = [x];}",
            "terraform {;backend s3 {};backend pg {};provider_meta a { x = var.v };}",
            "module m { source = \"./m\" }",
        ],
        expect![[r#"
            provider a {};provider a {};provider b { for_each = {} };provider C { count = 1 }
              main.tf:2 Error: Duplicate provider configuration. "a" is already declared at main.tf line 1.
              main.tf:3 Error: Alias required when using "for_each". A default provider has one instance.
              main.tf:4 Error: Invalid provider local name. "C" must be lower-case letters and digits, with single dashes between them.
              main.tf:4 Error: Reserved argument name. A provider block may not set "count".
            provider a {;alias = "x";for_each = var.m;};resource a_t r { provider = a.x };resource a_t s { provider = a.y[0] }
              main.tf:5 Error: Invalid provider instance. a.x uses for_each, so one instance must be picked, as in a.x[KEY].
              main.tf:6 Error: Invalid provider instance. A key needs a provider block for a.y with for_each in this module.
            terraform {;required_providers {;a = { source = "x/y/z/w", verison = "1" };b = "soon";};}
              main.tf:3 Error: Invalid provider source. "x/y/z/w" is not a valid provider source; one looks like hashicorp/aws.
              main.tf:3 Error: Invalid required_providers entry. An entry has only source, version and configuration_aliases; settings go in a provider block. Did you mean "version"?
              main.tf:4 Error: Invalid version constraint. "soon" is not a version constraint such as ">= 1.2, < 2.0"
            terraform { required_version = "< 1.0" };newer_block {}
              main.tf:1 Error: Unsupported OpenTofu version. The module requires version < 1.0, and opgraph follows the language of OpenTofu 1.11.5.
            terraform {;cloud {};encryption {};experiments = [x];}
              main.tf:4 Error: Language experiments are not supported. Remove it from "experiments".
              main.tf:3 Error: State encryption is not supported. The "encryption" block cannot be honoured, and state is never written unencrypted in its place.
              main.tf:2 Error: The "cloud" block is not supported. Use a backend block.
            terraform {;backend s3 {};backend pg {};provider_meta a { x = var.v };}
              main.tf:3 Error: Duplicate backend configuration. "backend" is already declared at main.tf line 2.
              main.tf:4 Error: References are not allowed here. This value is fixed before anything is evaluated.
            module m { source = "./m" }
              main.tf:1 Error: Module not available. This configuration was not loaded from a folder, so it cannot call modules on disk.
        "#]],
    );
}

#[test]
fn refactoring() {
    check_each(
        &[
            "moved {;from = a.b;to = module.m;};moved {;from = \"a.b\";to = a.c[var.k];}",
            "removed { from = a.b[0] };removed { from = data.a.b }",
            "resource a b {};removed { from = a.b }",
            "resource a b {};import {;to = a.b[0];id = 1;};import {;to = a.b[0];id = 2;};import {;to = data.a.b;id = 3;}",
            "resource a b {};import {;to = a.c;id = 1;};import {;to = a.b[each.key];id = 1;provider = a.x;}",
        ],
        expect![[r#"
            moved {;from = a.b;to = module.m;};moved {;from = "a.b";to = a.c[var.k];}
              main.tf:1 Error: Invalid "moved" addresses. Both ends must be modules, or both resources of the same mode.
              main.tf:6 Error: Invalid "from" address. A resource or module is expected, without quotes and with literal keys only.
              main.tf:7 Error: Invalid "to" address. A resource or module is expected, without quotes and with literal keys only.
            removed { from = a.b[0] };removed { from = data.a.b }
              main.tf:1 Error: Invalid "removed" block. It applies to all instances, so its address has no keys.
              main.tf:2 Error: Invalid "removed" block. Data sources and ephemeral resources need none: just delete their blocks.
            resource a b {};removed { from = a.b }
              main.tf:2 Error: Removed block still exists. a.b is said to be removed, but the configuration still declares it.
            resource a b {};import {;to = a.b[0];id = 1;};import {;to = a.b[0];id = 2;};import {;to = data.a.b;id = 3;}
              main.tf:7 Error: Duplicate import. Another import block already names a.b[0].
              main.tf:11 Error: Invalid import address. It names an instance of a managed resource, without quotes. Only its keys may be computed.
            resource a b {};import {;to = a.c;id = 1;};import {;to = a.b[each.key];id = 1;provider = a.x;}
              main.tf:2 Error: Configuration for import target does not exist. a.c is not declared. Write its resource block, then import into it.
              main.tf:6 Error: Invalid import provider argument. It is allowed only for a resource of the root module, and must be the same as that resource's.
        "#]],
    );
}

#[test]
fn what_a_configuration_tells_of_itself() {
    let config = Config::parse(&lines(
        "terraform {;backend pg {};required_providers { a = { source = \"corp/b\", version = \">= 1\" } };}
         resource a_t r {};resource terraform_data r {};data c_t r {};provider d {}
         variable secret { sensitive = true };variable size {;default = null;description = <<-E; How big.; E;}",
    ))
    .unwrap();
    assert_eq!(BackendBlock::of(&config).unwrap().kind(), "pg");
    expect![[r#"{registry.opentofu.org/corp/b: [">= 1"], registry.opentofu.org/hashicorp/c: [], registry.opentofu.org/hashicorp/d: []}"#]].assert_eq(&format!("{:?}", config.required_providers()));
    let variables: Vec<_> =
        config.variables().map(|v| (v.name(), v.is_required(), v.is_sensitive(), v.description())).collect();
    assert_eq!(variables, [("secret", true, true, None), ("size", false, false, Some("How big.\n"))]);
}

#[test]
fn a_provider_may_be_called_null() {
    let aliases = object([("configuration_aliases", expr("[null.x]"))]);
    let child = Config::builder()
        .block(Block::new("terraform").block(Block::new("required_providers").set("null", aliases)))
        .resource(Resource::new("null_resource", "r").provider("null.x"));
    let call = ModuleCall::new("m", child).set("providers", expr("{ null = null, null.x = null }"));
    assert_eq!(outcome(Config::builder().module(call).build()), "");
}

#[test]
fn variables_hide_their_values() {
    let mut variables = Variables::from_env([("TF_VAR_a", "hunter2"), ("b", "1")]).unwrap();
    variables.set("c", "hunter2").set_text("d", "hunter2");
    assert_eq!(format!("{variables:?}"), r#"Variables(["a", "c", "d"])"#);
}

#[test]
fn calls_are_checked_against_their_modules() {
    let requires = |source: &str| {
        let entry = object([("source", source.into()), ("configuration_aliases", list([expr("a.x")]))]);
        Config::builder()
            .block(Block::new("terraform").block(Block::new("required_providers").set("a", entry)))
    };
    let configures = Config::builder().block(Block::new("provider").label("a").set("region", "x"));
    let passing = |call: ModuleCall| call.set("providers", expr("{ a.x = a }"));
    let root = Config::builder()
        .module(
            ModuleCall::new("arguments", Config::builder().variable(Variable::new("name"))).set("nmae", 1),
        )
        .module(ModuleCall::new("unpassed", requires("hashicorp/a")))
        .module(passing(ModuleCall::new("passed", requires("hashicorp/a"))))
        .module(passing(ModuleCall::new("mismatch", requires("corp/a"))))
        .module(ModuleCall::new("overridden", configures.clone()).set("providers", expr("{ a = a }")))
        .module(
            ModuleCall::new("counted", Config::builder().module(ModuleCall::new("inner", configures)))
                .count(2),
        )
        .module(ModuleCall::new("imports", Config::builder().block(Block::new("import"))));
    expect![[r#"
        built.tf:3 Error: Unsupported argument. The module has no variable named "nmae". Did you mean "name"?
        built.tf:1 Error: Missing required argument. The module's variable "name" has no default, so the call must set it.
        built.tf:5 Error: Missing required provider configuration. The module needs a.x. Pass it in the "providers" argument.
        built.tf:12 Error: Provider type mismatch. a is a configuration of registry.opentofu.org/hashicorp/a, but the module's a.x stands for registry.opentofu.org/corp/a.
        built.tf:16 Error: Cannot override provider configuration. The module configures a itself, so it cannot also be passed in.
        built.tf:20 Error: Module is incompatible with count, for_each, enabled and depends_on. a is configured at counted.inner/built.tf line 1. Configure it in the caller and pass it in.
        imports/built.tf:1 Error: Invalid import block. Only the root module may have import blocks.
    "#]].assert_eq(&outcome(root.build()));
}

#[test]
fn the_builder_accepts_code_of_any_layout() {
    let resource = Resource::new("a_t", "r")
        .for_each(expr("var.on # why\n  ? var.m\n  : {} // end"))
        .set("heredocs", list([expr("<<E\na\nE"), template("\"${upper(\"a\")}\"\n\\")]))
        .depends_on(["a_t.s", "module.m"])
        .ignore_changes(["tags[\"a\"]"])
        .create_before_destroy()
        .postcondition("self.ok", "not ok");
    let numbers = Value::tuple([1.into()]).convert(&Type::set(Type::Number)).unwrap();
    let builder = Config::builder()
        .variable(Variable::new("m").ty("map(object({\n  a = string\n}))").validation("var.m != {}", "empty"))
        .variable(Variable::new("numbers").default(numbers))
        .resource(resource);
    assert_eq!(
        builder.build().unwrap().variables().map(|v| v.is_required()).collect::<Vec<_>>(),
        [true, false]
    );
}

#[test]
fn nothing_given_to_the_builder_escapes_its_place() {
    let breakout = "1\n}\nvariable \"extra\" {\ndefault = 1";
    let with = |value| Config::builder().local("x", value);
    for text in [breakout, "\"\n}\nvariable \"extra\" {}\n#", "${", "$${%{", "\\"] {
        let built = with(object([(text, text)]))
            .variable(Variable::new("v").set("description", text))
            .build()
            .unwrap();
        assert_eq!(built.variables().map(|v| v.description()).collect::<Vec<_>>(), [Some(text)]);
    }
    let faulty: [Builder; 7] = [
        with(expr(breakout)),
        with(expr("1 /*")),
        with(template("${a")),
        with(list([Value::from("hunter2").sensitive()])),
        with(Value::unknown(Type::String).into()),
        Config::builder().local("a = 1\nb", 1),
        Config::builder().resource(Resource::new("a", "b\" {}\n#")),
    ];
    expect![[r#"
        <expr>:2 Error: Extra text after expression. Only one expression is expected.
        <expr>:1 Error: Unclosed comment. No "*/" ends this comment.
        <template>:1 Error: Unclosed bracket. The text ends before the "}" that should close this.
        Error: A sensitive or unknown value cannot be written into a configuration. Its text is shown in errors and kept in saved plans. Declare a variable and pass the value in that.
        Error: A sensitive or unknown value cannot be written into a configuration. Its text is shown in errors and kept in saved plans. Declare a variable and pass the value in that.
        Error: Invalid name. "a = 1\nb" cannot name an argument or a kind of block. A name starts with a letter or underscore, and goes on with those, digits or dashes.
        built.tf:1 Error: Invalid resource name. A name starts with a letter or underscore, and goes on with those, digits or dashes.
    "#]].assert_eq(&faulty.map(|builder| outcome(builder.build())).concat());
}

#[cfg(feature = "hcl")]
mod folders {
    use super::*;
    use opgraph::Limits;
    use opgraph::config::LoadOptions;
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
        std::fs::write(dir.path().join("latin.tf"), b"\n# \xe9").unwrap();
        let mut limits = Limits::default();
        limits.file_size = 10;
        expect![[r#"
            Error: large.tf is too large. The limit on the size of a file is 10 bytes.
            Error: Invalid character encoding in latin.tf. Line 2 is not valid UTF-8. Save it as UTF-8.
            Error: Invalid character encoding in wide.tf. The file is encoded as UTF-16. Save it as UTF-8.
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
        let base =
            ("main.tf", "terraform {;cloud {};};variable v { description = \"old\" };resource a_t r {}");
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
        let root =
            "module a { source = \"./m\" };module b { source = \"./m/\" };module c { source = \"./gone\" }
            module d {;source = \"./m\";version = \"1\";};module e { source = \"m\" }";
        check(
            &[("main.tf", root), ("m/main.tf", "module m { source = \"../m\" }")],
            expect![[r#"
            m/main.tf:1 Error: Recursive module call. The module in "m" calls itself, directly or through others.
            main.tf:3 Error: Cannot read the module folder gone. No such file or directory (os error 2).
            main.tf:5 Error: Invalid module source. A local module has no versions, so its call may not set "version".
            main.tf:8 Error: Module not installed. Run "tofu init" or "tofu get" to install it; opgraph downloads no modules. If a local folder is meant, start its path with "./".
        "#]],
        );
    }

    #[test]
    fn the_tree_of_calls_is_bounded() {
        let calls =
            |next| format!("module a {{ source = \"../{next}\" }};module b {{ source = \"../{next}\" }}");
        let mut files: Vec<_> = (0..30).map(|level| (format!("{level}/main.tf"), calls(level + 1))).collect();
        files.push(("30/main.tf".into(), String::new()));
        let dir = folder(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());
        let summary = |depth| {
            let mut limits = Limits::default();
            (limits.module_depth, limits.instances) = (depth, 1000);
            Config::load_with(dir.path().join("0"), &LoadOptions::new().limits(limits)).unwrap_err()[0]
                .summary()
                .to_owned()
        };
        assert_eq!([summary(10), summary(64)], ["Modules are nested too deeply", "Too many module calls"]);
    }

    #[test]
    fn a_source_may_use_variables_and_locals() {
        let dir = folder(&[
            ("main.tf", "variable kind { default = \"a\" };module m {;source = \"./m\";kinds = [var.kind];}"),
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
            module a { source = var.s };module b { source = local.l };module c { source = lower(\"./A\") }";
        check(
            &[("main.tf", faulty)],
            expect![[r#"
            main.tf:6 Error: Cannot compute "source". It is needed while the configuration is being loaded, and var.s is sensitive, ephemeral or unknown.
            main.tf:5 Error: Cannot compute "source". It is needed while the configuration is being loaded, and it refers to itself or is too involved.
            main.tf:8 Error: Cannot compute "source". It is needed while the configuration is being loaded, and function calls are not supported there.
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
            main.tf:2 Error: Module version requirements have changed. The installed version, 1.2.0, does not meet ">= 2". Run "tofu init" or "tofu get" to install it; opgraph downloads no modules.
            main.tf:5 Error: Module source has changed since it was installed. Run "tofu init" or "tofu get" to install it; opgraph downloads no modules.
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
            ("._c.auto.tfvars", "{"),
            ("bad.tfvars", "v = hunter2 hunter2"),
        ]);
        let mut variables = Variables::new();
        assert!(variables.add_auto_files(&dir).unwrap().contains("literal"));
        let shown = variables.add_file(dir.path().join("bad.tfvars")).unwrap_err().to_string();
        assert!(shown.contains("bad.tfvars:1:13") && !shown.contains("hunter2"), "{shown}");
        assert_eq!(providers(Config::load_with(&dir, &LoadOptions::new().variables(variables))), ["last"]);
    }
}

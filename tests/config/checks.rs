//! What is checked in one module, and what it then tells of itself.

use crate::support::{lines, outcome};
use expect_test::{Expect, expect};
use opgraph::config::{Config, Variables};
use opgraph::state::BackendBlock;

#[track_caller]
fn check_each(cases: &[&str], expected: Expect) {
    let describe = |case: &&str| {
        format!(
            "{case}\n  {}\n",
            outcome(Config::parse(&lines(case))).trim_end().replace('\n', "\n  ")
        )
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
            "language {;compatible_with { opentofu = \"< 1.0\" };};newer_block {}",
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
            language {;compatible_with { opentofu = "< 1.0" };};newer_block {}
              main.tf:2 Error: Unsupported OpenTofu version. The module requires < 1.0, and is read as by OpenTofu 1.12.6.
            terraform {;cloud {};encryption {};experiments = [x];}
              main.tf:2 Error: The "cloud" block is not supported. Use a backend block.
              main.tf:4 Warning: Language experiments are ignored. They are Terraform's, and have no effect here.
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
              main.tf:6 Error: Invalid import provider argument. It is allowed only for a resource of the same module, and must be the same as that resource's.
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
    let variables: Vec<_> = config
        .variables()
        .map(|v| (v.name(), v.is_required(), v.is_sensitive(), v.description()))
        .collect();
    assert_eq!(
        variables,
        [("secret", true, true, None), ("size", false, false, Some("How big.\n"))]
    );
}

#[test]
fn variables_hide_their_values() {
    let mut variables = Variables::from_env([("TF_VAR_a", "hunter2"), ("b", "1")]).unwrap();
    variables.set("c", "hunter2").set_text("d", "hunter2");
    assert_eq!(format!("{variables:?}"), r#"Variables(["a", "c", "d"])"#);
}

#[test]
fn of_an_environment_only_variables_must_be_text() {
    use std::os::unix::ffi::OsStrExt;
    let from_env = |name: &str| Variables::from_env([(name, std::ffi::OsStr::from_bytes(b"\xff"))]);
    assert!(from_env("OTHER").is_ok());
    assert_eq!(from_env("TF_VAR_a").unwrap_err().summary(), "Invalid TF_VAR_a");
}

//! `console`.

use crate::folder::{Folder, assert_has};
use expect_test::expect;

const STACK: &str = r#"
variable "unset" { type = string }
variable "v" { default = "one" }
variable "secret" {
  default   = "hunter2"
  sensitive = true
}
variable "passing" {
  default   = "hunter3"
  ephemeral = true
}
locals {
  loud   = upper(var.v)
  number = tonumber(var.v)
}
resource "terraform_data" "a" { input = { open = var.v, shut = var.secret } }
"#;

#[track_caller]
fn answers(folder: &Folder, flags: &str, input: &str) -> String {
    let ran = folder.answer(&format!("console {flags}"), input);
    assert_eq!((ran.status, &*ran.err), (Some(0), ""), "{}", ran.out);
    ran.out
}

#[test]
fn values_are_printed_with_their_types_and_without_secrets() {
    let input = "local.loud\n\n[var.unset, var.secret, var.passing, terraform_data.a.id]\n\
                 tomap({a = toset([1])})\n\"a\\nb\"\nupper(var.secret)\n\
                 provider::terraform::encode_expr([1])\nexit\nnever";
    let folder = Folder::new(STACK);
    let required = "terraform = { source = \"terraform.io/builtin/terraform\" }";
    folder.write("more.tf", &format!("terraform {{\nrequired_providers {{\n{required}\n}}\n}}"));
    expect![[r#"
        "ONE"

        [
          (known after apply),
          (sensitive value),
          (ephemeral value),
          (known after apply),
        ]
        tomap({
          "a" = toset([
            1,
          ])
        })
        <<EOT
        a
        b
        EOT
        (sensitive value)
        "[1]"
    "#]]
    .assert_eq(&answers(&folder, "", input));
    assert!(!folder.has("terraform.tfstate"));
}

#[test]
fn variables_come_from_flags_and_files() {
    let folder = Folder::new(STACK);
    folder.write("more.tfvars", "v = \"filed\"\nunset = \"set\"");
    let input = "\"${local.loud} ${var.unset}\"";
    assert_eq!(answers(&folder, "-var-file=more.tfvars", input), "\"FILED set\"\n");
    assert_eq!(answers(&folder, "-var-file=more.tfvars -var v=flag", input), "\"FLAG set\"\n");
    assert_has(&folder.answer("console -var w=1", "1").err, "undeclared variable");
}

#[test]
fn resources_are_as_the_state_has_them() {
    let folder = Folder::new(&STACK.replace("tonumber", "length"));
    folder.write("more.tf", "module \"m\" {\nsource = \"./m\"\ncount = 2\ni = count.index\n}");
    let module = "variable \"i\" {}\nresource \"terraform_data\" \"b\" { input = var.i }\n\
                  output \"o\" { value = terraform_data.b.output }";
    folder.write("m/main.tf", module);
    folder.ok("apply -auto-approve -var unset=x");
    let input = "terraform_data.a.input\nmodule.m[*].o\nmodule.m[1]";
    expect![[r#"
        {
          "open" = "one"
          "shut" = (sensitive value)
        }
        [
          0,
          1,
        ]
        {
          "o" = 1
        }
    "#]]
    .assert_eq(&answers(&folder, "-var v=two", input));
    let elsewhere = answers(&folder, "-state=other.tfstate", "terraform_data.a.id");
    assert_eq!(elsewhere, "(known after apply)\n");
}

#[test]
fn an_expression_may_take_several_lines() {
    let folder = Folder::new("");
    std::fs::remove_file(folder.path("main.tf")).unwrap();
    for (input, value) in [
        ("max(1,\n\n  2)", "2"),
        ("1 + \\\n2", "3"),
        ("length([ # (\n\"(\\\"\", /* [\n[ */ \"$${\", // {\n])", "2"),
        ("\"${max(\n1, length(\"}\"))}é\"", "\"1é\""),
        ("trimspace(<<-END\n  \"(\n  END\n)", "\"\\\"(\""),
        ("<<END\n${1}\nEND", "<<EOT\n1\n\nEOT"),
    ] {
        assert_eq!(answers(&folder, "", &format!("{input}\ntrue")), format!("{value}\ntrue\n"));
    }
}

#[test]
fn type_gives_the_type() {
    let input = "type(var.secret)\n\
                 type({a = [1], b = tolist([\"a\"]), c = tomap({a = {b = 1}}), d = {}, e = null})";
    expect![[r#"
        string
        object({
            a: tuple([
                number,
            ]),
            b: list(string),
            c: map(
                object({
                    b: number,
                }),
            ),
            d: object({}),
            e: dynamic,
        })
    "#]]
    .assert_eq(&answers(&Folder::new(STACK), "", input));
}

#[test]
fn the_first_error_ends_piped_input() {
    let folder = Folder::new(STACK);
    for (input, cause) in [
        ("var.nothing\n2", "var.nothing"),
        ("\"open\n2", "<expression>"),
        ("[1,", "<expression>"),
        (")\n2", "<expression>"),
        ("count.index\n2", "count.index"),
        ("[type(1)]\n2", "\"type\""),
        ("tonumber(var.secret)\n2", "tonumber"),
        ("local.number\n2", "main.tf:14"),
    ] {
        let ran = folder.answer("console", &format!("1\n{input}"));
        assert_eq!((ran.status, &*ran.out), (Some(1), "1\n"), "{input}");
        assert_has(&ran.err, cause);
        assert!(!ran.err.contains("hunter2"), "{}", ran.err);
    }
}

#[test]
fn instances_that_only_an_apply_can_tell_are_unknown() {
    let folder = Folder::new(
        "variable \"n\" {}\nmodule \"m\" {\nsource = \"./m\"\ncount = var.n\n}\n\
         resource \"terraform_data\" \"a\" { count = var.n }",
    );
    folder.write("m/main.tf", "output \"o\" { value = 1 }");
    let input = "module.m\nterraform_data.a";
    assert_eq!(answers(&folder, "", input), "(known after apply)\n".repeat(2));
    assert_has(&folder.answer("console -var n=many", "terraform_data.a").err, "count");
    folder.ok("apply -auto-approve -var n=2");
    assert_eq!(answers(&folder, "", "length(terraform_data.a)"), "2\n");
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_terminal_it_prompts_and_goes_on_after_an_error() {
    use rustix::fs::{Mode, OFlags};
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
    use std::io::Write;

    let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
    let name = ptsname(&keyboard, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = rustix::fs::open(name, flags, Mode::empty()).unwrap();
    let folder = Folder::new(STACK);
    let child = folder.command("console").stdin(terminal).spawn().unwrap();
    let mut keyboard = std::fs::File::from(keyboard);
    keyboard.write_all(b"var.nothing\nmax(1,\n2)\n\x04").unwrap();
    let ran = crate::folder::Ran::from(child.wait_with_output().unwrap());
    assert_eq!((ran.status, &*ran.out), (Some(0), "> > . 2\n> \n"));
    assert_has(&ran.err, "var.nothing");
}

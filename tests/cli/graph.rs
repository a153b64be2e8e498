//! `graph` without a plan.

use crate::folder::Folder;
use expect_test::expect;

#[test]
fn resources_are_drawn_without_the_edges_that_others_imply() {
    let folder = Folder::new(
        r#"
        variable "unset" {}
        locals { id = terraform_data.a.id }
        resource "terraform_data" "a" { input = var.unset }
        resource "terraform_data" "alone" {}
        module "m" {
          source = "./m"
          count  = 2
          id     = local.id
        }
        resource "terraform_data" "c" { input = [terraform_data.a.id, module.m[0].id] }
        data "terraform_remote_state" "d" {
          backend    = "local"
          depends_on = [terraform_data.a]
        }"#,
    );
    let module = r#"
        variable "id" {}
        resource "terraform_data" "b" { input = var.id }
        output "id" { value = terraform_data.b.id }"#;
    folder.write("m/main.tf", module);
    expect![[r#"
        digraph {
          rankdir = "RL";
          node [shape = box];
          "data.terraform_remote_state.d";
          "terraform_data.a";
          "terraform_data.alone";
          "terraform_data.c";
          "module.m.terraform_data.b";
          "data.terraform_remote_state.d" -> "terraform_data.a";
          "terraform_data.c" -> "module.m.terraform_data.b";
          "module.m.terraform_data.b" -> "terraform_data.a";
        }
    "#]]
    .assert_eq(&folder.ok("graph"));
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let folder = Folder::new(
        "resource \"terraform_data\" \"a\" { input = terraform_data.b.id }\n\
         resource \"terraform_data\" \"b\" { input = terraform_data.a.id }",
    );
    folder.refuses("graph", "ycle");
    folder.refuses("graph -format=listing", "-plan");
    folder.refuses("graph -type=plan", "does not support -type");
}

//! The command under a client that was written for OpenTofu and Terraform.

use crate::folder::{Folder, PAIR, PROGRAM, Ran};
use std::process::Command;

const SCRIPT: &str = r#"
import sys, tftest
tf = tftest.TerraformTest(sys.argv[2], binary=sys.argv[1])
tf.setup(workspace_name="trial", cleanup_on_exit=False)
plan = tf.plan(output=True, tf_vars={"v": "given"})
print(sorted(plan.resources), plan.variables["v"], plan.outputs["v"])
print(plan.resource_changes["terraform_data.b"]["change"]["actions"])
tf.apply(tf_vars={"v": "given"})
tf.refresh(tf_vars={"v": "given"})
print(tf.output()["v"], len(tf.state_pull().resources))
tf.destroy()
print(len(tf.state_pull().resources))
try:
    tf.plan(tf_var_file="absent.tfvars")
except tftest.TerraformTestError:
    print("refused")
"#;

#[test]
#[ignore = "needs python3 with the tftest package"]
fn tftest_takes_a_stack_through_its_life() {
    let folder = Folder::new(PAIR);
    let ran: Ran = Command::new("python3")
        .args(["-c", SCRIPT, PROGRAM])
        .arg(folder.path(""))
        .output()
        .unwrap()
        .into();
    assert_eq!(ran.status, Some(0), "{}", ran.err);
    assert_eq!(
        ran.out,
        "['terraform_data.a', 'terraform_data.b'] given given\n['create']\ngiven 2\n0\nrefused\n"
    );
}

//! Why an instance changes, and what it waits for.

use crate::support::{Stack, explain};
use expect_test::expect;

fn config(rev: u32) -> String {
    format!(
        r#"
            resource "sim_object" "network" {{
              name = "network"
              rev  = {rev}
            }}
            locals {{
              network = sim_object.network.id
              uses    = [local.network]
            }}
            resource "sim_object" "server" {{
              count = 12
              name  = "server${{count.index}}"
              uses  = local.uses
              lifecycle {{
                create_before_destroy = true
                replace_triggered_by  = [sim_object.network.id]
              }}
            }}
            resource "sim_object" "cache" {{
              name = "cache{rev}"
            }}
            resource "sim_object" "dns" {{
              name  = "dns"
              value = local.uses[0]
            }}
            resource "sim_object" "idle" {{ name = "idle" }}"#
    )
}

#[tokio::test]
async fn explanations_name_causes_waits_and_rules() {
    let plan = Stack::applied(&config(1)).await.plan(&config(2)).await;
    expect![[r#"
        sim_object.network must be replaced.
          Cannot be changed in place: rev
          Changed: rev
          Known after apply: echo, id
          It is create-first because sim_object.server has create_before_destroy and depends on it.

        create sim_object.network waits for no other change.

        delete sim_object.network waits for:
          by rule 2 (replacement): one half of a replacement follows the other
            create sim_object.network
          by rule 3 (user-first): what depends on an object is deleted before it
            delete sim_object.server[0]
            delete sim_object.server[1]
            delete sim_object.server[2]
            delete sim_object.server[3]
            delete sim_object.server[4]
            delete sim_object.server[5]
            delete sim_object.server[6]
            delete sim_object.server[7]
            delete sim_object.server[8]
            delete sim_object.server[9]
            and 2 more
          by rule 4 (delete-last): with create_before_destroy, the old object goes after its dependents and dependencies change
            update sim_object.dns
            create sim_object.server[0]
            create sim_object.server[1]
            create sim_object.server[2]
            create sim_object.server[3]
            create sim_object.server[4]
            create sim_object.server[5]
            create sim_object.server[6]
            create sim_object.server[7]
            create sim_object.server[8]
            and 3 more
    "#]].assert_eq(&explain(&plan, "sim_object.network"));
    expect![[r#"
        sim_object.server[3] will be replaced due to changes in replace_triggered_by.
          That is because sim_object.network.id changes.
          Changed: uses
          Known after apply: echo, id
          It is create-first because its own block has create_before_destroy.

        create sim_object.server[3] waits for:
          by rule 1 (reference): what it refers to is made first
            create sim_object.network

        delete sim_object.server[3] waits for:
          by rule 2 (replacement): one half of a replacement follows the other
            create sim_object.server[3]
          by rule 4 (delete-last): with create_before_destroy, the old object goes after its dependents and dependencies change
            create sim_object.network
    "#]].assert_eq(&explain(&plan, "sim_object.server[3]"));
    expect![[r#"
        sim_object.cache must be replaced.
          Cannot be changed in place: name
          Changed: name
          Known after apply: echo, id

        delete sim_object.cache waits for:
          by rule 6 (planned-first): nothing is deleted before its replacement has been planned
            the plan for the new object

        create sim_object.cache waits for:
          by rule 2 (replacement): one half of a replacement follows the other
            delete sim_object.cache
    "#]]
    .assert_eq(&explain(&plan, "sim_object.cache"));
    expect![[r#"
        sim_object.dns will be updated in-place.
          Known after apply: echo, value

        update sim_object.dns waits for:
          by rule 1 (reference): what it refers to is made first
            create sim_object.network, through local.uses -> local.network
    "#]]
    .assert_eq(&explain(&plan, "sim_object.dns"));
    assert_eq!(explain(&plan, "sim_object.idle"), "sim_object.idle does not change.\n");
    assert_eq!(plan.explain(&"sim_object.absent".parse().unwrap()), None);
}

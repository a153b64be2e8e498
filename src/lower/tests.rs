//! Lowering, from a configuration and changes that are written as text.

use super::lower;
use crate::analysis::fixture::analysis;
use crate::changes::fixture::change_set;
use crate::graph::parse::print;
use crate::graph::{Expectations, verify_against_config};
use expect_test::{Expect, expect};

/// The listing, and then any warnings.
fn check(config: &str, changes: &str, expected: Expect) {
    let analysis = analysis(config);
    let set = change_set(&analysis, changes);
    let (graph, warnings) = lower(&analysis, &set).unwrap();
    verify_against_config(&graph, &analysis, &set.layout, Expectations::PLAIN).unwrap();
    assert_eq!(print(&lower(&analysis, &set).unwrap().0), print(&graph), "lowering is pure");
    let warnings: String = warnings.iter().map(|it| format!("{}\n", it.detail())).collect();
    expected.assert_eq(&(print(&graph) + &warnings));
}

#[test]
fn only_what_a_change_reads_is_evaluated() {
    let config = "
        @a {}
        @b { input = local.read }
        locals {
          read   = t_x.a.id
          unread = t_x.a.id
        }";
    check(
        config,
        "create t_x.a\ncreate t_x.b",
        expect![[r#"
        %0 = open_provider t
        %1 = desired t_x.a
        %2 = final_plan(%0, %1)
        %3 = apply(%0, %2)  ; create t_x.a
        %4 = evaluate local.read after %3 [reference]
        %5 = desired t_x.b after %4 [reference]
        %6 = final_plan(%0, %5)
        %7 = apply(%0, %6)  ; create t_x.b
        %8 = close_provider(%0) after %3 [provider], %7 [provider]
    "#]],
    );
}

#[test]
fn order_passes_through_an_object_that_stays() {
    let config = "
        @a {}
        @b { input = t_x.a.id }
        @c { input = t_x.b.id }";
    check(
        config,
        "update t_x.a\nkeep t_x.b\ncreate t_x.c",
        expect![[r#"
        %0 = open_provider t
        %1 = desired t_x.a
        %2 = prior t_x.a
        %3 = final_plan(%0, %1, %2)
        %4 = apply(%0, %3)  ; update t_x.a
        %5 = desired t_x.c after %4 [reference]
        %6 = final_plan(%0, %5)
        %7 = apply(%0, %6)  ; create t_x.c
        %8 = close_provider(%0) after %4 [provider], %7 [provider]
    "#]],
    );
}

/// The example of `deletes`.
#[test]
fn one_dependency_orders_two_replacements() {
    let config = "
        @network {}
        @server { input = t_x.network.id }";
    check(
        config,
        "delete-create t_x.network\ndelete-create t_x.server uses t_x.network",
        expect![[r#"
            %0 = open_provider t
            %1 = desired t_x.network
            %2 = prior t_x.network
            %3 = final_plan(%0, %1)
            %4 = final_plan(%0, %2)
            %5 = prior t_x.server
            %6 = final_plan(%0, %5)
            %7 = apply(%0, %6)  ; delete t_x.server
            %8 = apply(%0, %4) after %3 [planned-first], %7 [user-first]  ; delete t_x.network
            %9 = apply(%0, %3) after %7 [delete-first], %8 [replacement]  ; create t_x.network
            %10 = desired t_x.server after %9 [reference]
            %11 = final_plan(%0, %10)
            %12 = apply(%0, %11) after %7 [replacement], %8 [delete-first]  ; create t_x.server
            %13 = close_provider(%0) after %7 [provider], %8 [provider], %9 [provider], %12 [provider]
        "#]],
    );
}

#[test]
fn sets_of_deletes_are_ordered_through_waiters() {
    let changes = "
        delete t_x.a[0]
        delete t_x.a[1]
        delete t_x.b[0] uses t_x.a
        delete t_x.b[1] uses t_x.a";
    check(
        "provider t {}",
        changes,
        expect![[r#"
        %0 = open_provider t
        %1 = prior t_x.a[0]
        %2 = final_plan(%0, %1)
        %3 = prior t_x.b[0]
        %4 = final_plan(%0, %3)
        %5 = apply(%0, %4)  ; delete t_x.b[0]
        %6 = prior t_x.b[1]
        %7 = final_plan(%0, %6)
        %8 = apply(%0, %7)  ; delete t_x.b[1]
        %9 = wait after %5 [user-first], %8 [user-first]
        %10 = wait after %9 [user-first]
        %11 = apply(%0, %2) after %10 [user-first]  ; delete t_x.a[0]
        %12 = prior t_x.a[1]
        %13 = final_plan(%0, %12)
        %14 = apply(%0, %13) after %10 [user-first]  ; delete t_x.a[1]
        %15 = close_provider(%0) after %5 [provider], %8 [provider], %11 [provider], %14 [provider]
    "#]],
    );
}

#[test]
fn stored_dependencies_that_form_a_cycle_give_way_with_a_warning() {
    check(
        "provider t {}",
        "delete t_x.a uses t_x.b\ndelete t_x.b uses t_x.a",
        expect![[r#"
        %0 = open_provider t
        %1 = prior t_x.a
        %2 = final_plan(%0, %1)
        %3 = prior t_x.b
        %4 = final_plan(%0, %3)
        %5 = apply(%0, %4)  ; delete t_x.b
        %6 = apply(%0, %2) after %5 [user-first]  ; delete t_x.a
        %7 = close_provider(%0) after %5 [provider], %6 [provider]
        t_x.a depends on t_x.b, but deleting it first would close a cycle, so that order is not kept.
    "#]],
    );
}

#[test]
fn a_provisioner_waits_for_the_sibling_that_it_names() {
    let config = r#"
        @node {
          count = 2
          provisioner "local-exec" { command = t_x.node[0].id }
        }"#;
    check(
        config,
        "create t_x.node[0]\ncreate t_x.node[1]",
        expect![[r#"
        %0 = open_provider t
        %1 = desired t_x.node[0]
        %2 = final_plan(%0, %1)
        %3 = apply(%0, %2)  ; create t_x.node[0]
        %4 = desired t_x.node[1]
        %5 = final_plan(%0, %4)
        %6 = apply(%0, %5) after %3 [reference]  ; create t_x.node[1]
        %7 = close_provider(%0) after %3 [provider], %6 [provider]
    "#]],
    );
}

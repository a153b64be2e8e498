//! The change to one object, attribute by attribute.

use crate::support::{Stack, edit};
use expect_test::expect;
use opgraph::{PlanOptions, Value};

#[tokio::test]
async fn collections_fold_what_is_unchanged() {
    let before = r#"
        list = ["a", "b", "c", "d", "e", "f", "g"]
        set  = ["a", "b", "c"]
        map  = { a = 1, b = 2, long = 3 }
        any  = { kind = [1], same = true, "two words" = null, rows = [{ id = 1, v = 1 }] }
        text = "same""#;
    let after = r#"
        list = ["a", "b", "c", "x", "e", "f", "g"]
        set  = ["a", "c", "d"]
        map  = { a = 1, b = 3, c = 4 }
        any  = { kind = "1", same = true, "two words" = 2, rows = [{ id = 1, v = 2 }] }
        text = "same""#;
    expect![[r#"
          ~ resource "test_shapes" "x" {
              ~ any  = {
                  ~ kind        = [
                      - 1,
                    ] -> "1"
                  ~ rows        = [
                      ~ {
                            id = 1
                          ~ v  = 1 -> 2
                        },
                    ]
                  ~ "two words" = null -> 2
                    # (1 unchanged attribute hidden)
                }
              ~ list = [
                    # (2 unchanged elements hidden)
                    "c",
                  - "d",
                  + "x",
                    "e",
                    # (2 unchanged elements hidden)
                ]
              ~ map  = {
                  ~ "b"    = "2" -> "3"
                  + "c"    = "4"
                  - "long" = "3" -> null
                    # (1 unchanged element hidden)
                }
              ~ set  = [
                  - "b",
                  + "d",
                    # (2 unchanged elements hidden)
                ]
                # (1 unchanged attribute hidden)
            }
    "#]]
    .assert_eq(&edit(before, after).await);
}

#[tokio::test]
async fn nested_blocks_follow_the_schema() {
    let body = |n| {
        format!(
            "routes = {{ a = {{ n = 0 }}, b = {{ n = {n} }} }}
             single {{ n = {n} }}
             ordered {{ n = 0 }}
             ordered {{ n = {n} }}
             unordered {{ n = 0 }}
             unordered {{ n = {n} }}
             labelled \"k{n}\" {{ n = 0 }}"
        )
    };
    expect![[r#"
          ~ resource "test_shapes" "x" {
              ~ routes = {
                  ~ "b" = {
                      ~ n = 1 -> 2
                    },
                    # (1 unchanged element hidden)
                }

              - labelled "k1" {
                  - n = 0 -> null
                }
              + labelled "k2" {
                  + n = 0
                }

              ~ ordered {
                  ~ n = 1 -> 2
                }

              ~ single {
                  ~ n = 1 -> 2
                }

              - unordered {
                  - n = 1 -> null
                }
              + unordered {
                  + n = 2
                }

                # (2 unchanged blocks hidden)
            }
    "#]]
    .assert_eq(&edit(&body(1), &body(2)).await);
}

#[tokio::test]
async fn strings_are_compared_inside() {
    let before = r#"
        text = "one\ntwo\nthree\n"
        map  = { json = jsonencode({ a = 1, b = [1, 2] }), spaced = "[1,2]", was = "{}", end = "a\nb" }"#;
    let after = r#"
        text = "one\n2\nthree\n"
        map  = { json = jsonencode({ a = 1, b = [1, 3] }), spaced = "[1, 2]", was = "{", end = "a\nb\n" }"#;
    expect![[r#"
          ~ resource "test_shapes" "x" {
              ~ map  = {
                  ~ "end"    = <<-EOT # whitespace changes
                        a
                        b
                    EOT
                  ~ "json"   = jsonencode(
                      ~ {
                          ~ b = [
                                1,
                              - 2,
                              + 3,
                            ]
                            # (1 unchanged attribute hidden)
                        }
                    )
                  ~ "spaced" = jsonencode( # whitespace changes
                        [
                            1,
                            2,
                        ]
                    )
                  ~ "was"    = jsonencode({}) -> "{"
                }
              ~ text = <<-EOT
                    one
                  - two
                  + 2
                    three
                EOT
            }
    "#]]
    .assert_eq(&edit(before, after).await);
}

#[tokio::test]
async fn a_long_list_shows_only_its_edits() {
    let list = |edited| {
        format!(
            r#"list = [for i in flatten([for a in range(100) : range(a * 500, a * 500 + 500)]) : contains({edited}, i) ? "x${{i}}" : i]"#
        )
    };
    expect![[r#"
          ~ resource "test_shapes" "x" {
              ~ list = [
                    "0",
                  - "1",
                  + "x1",
                    "2",
                    # (49994 unchanged elements hidden)
                    "49997",
                  - "49998",
                  + "x49998",
                    "49999",
                ]
            }
    "#]]
    .assert_eq(&edit(&list("[-1]"), &list("[1, 49998]")).await);
}

#[tokio::test]
async fn the_deepest_values_fit_the_stack() {
    let config = "variable \"v\" {}\nresource \"test_shapes\" \"x\" { any = var.v }";
    let document = format!("{}1{}", "[".repeat(60), "]".repeat(60));
    let deep = (0..120).fold(Value::from(document), |inner, _| Value::object([("a", inner)]));
    let plan =
        Stack::applied("").await.plan_with(config, PlanOptions::new().variable("v", deep)).await;
    assert_eq!(plan.to_string().matches("+ a = {").count(), 119);
    plan.write_json(&mut std::io::sink()).unwrap();
    assert_eq!(plan.changes()[0].diff().attributes()[0].path().steps().len(), 121);
}

//! What text must never hold: secrets and control characters.

use crate::support::{edit, explain, plan_edit};
use expect_test::expect;

#[tokio::test]
async fn a_value_that_becomes_or_stops_being_sensitive_is_hidden_on_both_sides() {
    let [plain, marked] = [r#"list = ["a", "hunter2"]"#, r#"list = ["a", sensitive("hunter2")]"#];
    expect![[r#"
          ~ resource "test_shapes" "x" {
              ~ list = [
                    "a",
                    # Warning: this becomes sensitive; its value does not change.
                  ~ (sensitive value),
                ]
            }
          ~ resource "test_shapes" "x" {
              ~ list = [
                    "a",
                    # Warning: this stops being sensitive; its value does not change.
                  ~ (sensitive value),
                ]
            }
    "#]]
    .assert_eq(&(edit(plain, marked).await + &edit(marked, plain).await));

    let [last, first] =
        [r#"list = ["a", "b", "hunter2"]"#, r#"list = [sensitive("hunter2"), "a", "b"]"#];
    let moves = edit(last, first).await + &edit(first, last).await;
    assert_eq!((moves.matches("(sensitive value)").count(), moves.contains("hunter2")), (4, false));
}

#[tokio::test]
async fn no_edit_shows_a_secret() {
    // Each form with `@` for a secret, and the same form with nothing marked.
    let forms = [
        r#"map = sensitive({ "@" = "@" })"#,
        r#"fixed = sensitive({ "@" = "1" })"#,
        r#"map = { a = sensitive("@") }"#,
        r#"set = ["a", sensitive("@")]"#,
        r#"list = ["a", sensitive("@")]"#,
        r#"text = jsonencode({ a = sensitive("@") })"#,
        r#"text = "one\n${sensitive("@")}\n""#,
        r#"any = [{ a = { b = sensitive(["@"]) } }]"#,
        r#"routes = sensitive({ "@" = { n = 1 } })"#,
        r#"login { password = "@" }"#,
    ];
    for form in forms {
        let [old, new] = ["hunter1", "hunter2"].map(|secret| form.replace('@', secret));
        let [bare_old, bare_new] = [&old, &new].map(|body| body.replace("sensitive(", "("));
        for (before, after) in
            [("", &*new), (&old, &new), (&old, ""), (&bare_old, &new), (&old, &bare_new)]
        {
            let plan = plan_edit(before, after).await;
            let diff = plan.changes()[0].diff();
            let data = format!("{diff} {diff:?} {}", serde_json::to_string(&diff).unwrap());
            assert!(data.contains("sensitive"), "{data}");
            let said = plan.to_string() + &explain(&plan, "test_shapes.x") + &data;
            // An element that is replaced by another has no counterpart, so only the marked one is hidden.
            let is_public = |body: &str, secret| {
                form.starts_with("list") && body.contains(secret) && !body.contains("sensitive")
            };
            assert!(!said.contains("hunter1") || is_public(before, "hunter1"), "{said}");
            assert!(!said.contains("hunter2") || is_public(after, "hunter2"), "{said}");
            assert!(said.contains("sensitive"), "{said}");
        }
    }
}

#[tokio::test]
async fn control_characters_are_escaped_everywhere() {
    let after = r#"
        text = "one\u001b[2J\ntwo\r\u0007"
        map  = { "k\u001b\n" = "v\u009b\u202e" }
        any  = jsonencode({ "k\u001b" = "v\u001b" })"#;
    expect![[r#"
          ~ resource "test_shapes" "x" {
              + any  = jsonencode(
                    {
                      + "k\u001b" = "v\u001b"
                    }
                )
              + map  = {
                  + "k\u001b\n" = "v\u009b\u202e"
                }
              + text = <<-EOT
                    one\u001b[2J
                    two\u000d\u0007
                EOT
            }
    "#]]
    .assert_eq(&edit("", after).await);
}

#[tokio::test]
async fn a_crlf_is_only_the_end_of_a_line() {
    let shown = crate::support::edit(r#"text = "a\r\nb\r\n""#, r#"text = "a\r\nc\rd\r\n""#).await;
    assert!(shown.contains("  a\n") && shown.contains("+ c\\u000dd\n"), "{shown}");
    assert_eq!(opgraph::render::value_text(&"a\r\nb".into()), "<<EOT\na\nb\nEOT");
}

#[test]
fn an_invisible_character_in_a_key_is_escaped() {
    for key in [r"\u200b", r"\u00a0", r"\ufeff", r"\U000e0001", "é 日本 e\u{301} 🙂"] {
        let text = format!("a.b[\"{key}\"]");
        assert_eq!(text.parse::<opgraph::addr::InstanceAddr>().unwrap().to_string(), text);
    }
}

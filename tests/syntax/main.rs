//! What the parser accepts, and what it says of the rest.

use expect_test::{Expect, expect};
use opgraph::config::Config;
use opgraph::diag::Diagnostic;

fn local(expression: &str) -> String {
    format!("locals {{\n  x = {expression}\n}}\n")
}

#[track_caller]
fn check_text(text: &str, expected: Expect) {
    expected.assert_eq(&format!("{}\n", Config::parse(text).unwrap_err()));
}

fn brief(error: &Diagnostic) -> String {
    let place = error.location().unwrap();
    format!("{}:{} {}", place.line, place.column, error.summary())
}

#[test]
fn files_as_people_save_them() {
    let text = "# it's {\n/* \"two\n lines */ variable \"é\" { default = 1e400 } // ${\nlocals {\n\tx = <<E\na\nE\n}\n# end";
    for text in [text.into(), format!("\u{feff}{text}"), text.replace('\n', "\r\n")] {
        let config = Config::parse(&text).unwrap();
        assert_eq!(config.variables().map(|variable| variable.name()).collect::<Vec<_>>(), ["é"]);
    }
    assert_eq!(Config::parse("").unwrap().variables().len(), 0);
}

#[test]
fn faulty_expressions_are_named_and_placed() {
    let cases = [
        "\"a\nb\"",
        "a.0.1",
        "a & b",
        "'a'",
        "1 +",
        "(1",
        "[1 2]",
        "{a = 1 b = 2}",
        "{a}",
        "f(1 2)",
        "f(a..., b)",
        "a ? b",
        "a.",
        "a.*.*",
        "1.2.3",
        r#""\q""#,
        r#""\ud800""#,
        r#""${a b}""#,
        r#""%{ iff a }""#,
        r#""%{ if a }""#,
        r#""%{ endfor }""#,
        r#""%{ for a in b }%{ else }%{ endfor }""#,
        "<<E\na",
        "<<E x",
        "[for a b]",
        "[for a in b : a => a]",
        "{for a in b : a}",
        "provider::f()",
        "${a}",
        "1, y = 2",
        "1 /* c",
        "\u{a0}1",
    ];
    let first_error =
        |case| format!("{case:?}: {}\n", brief(&Config::parse(&local(case)).unwrap_err()[0]));
    expect![[r#"
        "\"a\nb\"": 2:7 Unterminated string
        "a.0.1": 2:9 Invalid index
        "a & b": 2:9 Invalid character
        "'a'": 2:7 Invalid character
        "1 +": 2:10 Missing expression
        "(1": 3:1 Unbalanced parentheses
        "[1 2]": 2:10 Missing comma or closing bracket
        "{a = 1 b = 2}": 2:14 Missing comma or closing brace
        "{a}": 2:9 Missing attribute value
        "f(1 2)": 2:11 Missing comma or closing parenthesis
        "f(a..., b)": 2:13 Missing comma or closing parenthesis
        "a ? b": 2:12 Incomplete conditional
        "a.": 2:9 Invalid attribute name
        "a.*.*": 2:11 Invalid nested splat
        "1.2.3": 2:7 Invalid number
        "\"\\q\"": 2:8 Invalid escape sequence
        "\"\\ud800\"": 2:8 Invalid escape sequence
        "\"${a b}\"": 2:12 Unclosed template sequence
        "\"%{ iff a }\"": 2:11 Invalid template directive
        "\"%{ if a }\"": 2:8 Unbalanced template directive
        "\"%{ endfor }\"": 2:8 Unbalanced template directive
        "\"%{ for a in b }%{ else }%{ endfor }\"": 2:23 Unbalanced template directive
        "<<E\na": 2:7 Unterminated heredoc
        "<<E x": 2:7 Invalid heredoc
        "[for a b]": 2:14 Invalid "for" expression
        "[for a in b : a => a]": 2:23 Invalid "for" expression
        "{for a in b : a}": 2:22 Invalid "for" expression
        "provider::f()": 2:7 Invalid provider function name
        "${a}": 2:7 Invalid character
        "1, y = 2": 2:8 Unexpected comma
        "1 /* c": 2:9 Unclosed comment
        "\u{a0}1": 2:7 Invalid character
    "#]]
    .assert_eq(&cases.map(first_error).concat());
}

#[test]
fn independent_errors_are_reported_together() {
    let text = "locals {\n  a = 1 +\n  b = 'x'\n  c = 1\n  c = 2\n}\noutput \"o\" {\n  value = [\n    1 2\n  ]\n}\n\
        variable \"v\" { a = 1, b = 2 }\nresource \"a\" \"${b}\" {}\nmodule \"m\" = {}\nlocals {\n";
    let errors = Config::parse(text).unwrap_err();
    expect![[r#"
        2:10 Missing expression
        3:7 Invalid character
        5:3 Duplicate argument
        9:7 Missing comma or closing bracket
        12:21 Invalid one-line block
        13:15 Invalid block label
        14:12 Invalid block definition
        15:8 Unclosed block
    "#]]
    .assert_eq(&errors.iter().map(|error| brief(error) + "\n").collect::<String>());
    assert!(Config::parse(&"a b = 1\nc {\n!\n".repeat(10_000)).unwrap_err().len() <= 21);
}

#[test]
fn an_error_quotes_its_line() {
    check_text(
        &local("\"世界\" & b"),
        expect![[r#"
        Error: Invalid character
         --> main.tf:2:12
          |
        2 |   x = "世界" & b
          |              ^
          There are no bitwise operators. The logical ones are "&&" and "||".
    "#]],
    );
    check_text(
        "\u{feff}locals {\r\n\tx =\r\n}",
        expect![[r#"
        Error: Missing expression
         --> main.tf:2:6
          |
        2 |     x =
          |        ^
          The line ends too early. An expression continues on the next line only inside brackets.
    "#]],
    );
    check_text(
        "locals {\n  x = 1 +",
        expect![[r#"
        Error: Missing expression
         --> main.tf:2:10
          |
        2 |   x = 1 +
          |          ^
          The text ends too early.
    "#]],
    );
}

#[test]
fn quoted_text_cannot_drive_a_terminal_or_flood_it() {
    check_text(
        "variable \"\u{1b}[2J\u{202e}\" {}",
        expect![[r#"
        Error: Invalid variable name
         --> main.tf:1:1
          |
        1 | variable "\u001b[2J\u202e" {}
          | ^^^^^^^^^^^^^^^^^^^^^^^^^^
          A name starts with a letter or underscore, and goes on with those, digits or dashes.
    "#]],
    );
    let long = "1, ".repeat(200_000);
    let shown = Config::parse(&local(&format!("[{long}?{long}]"))).unwrap_err().to_string();
    assert!(
        shown.len() < 1000 && shown.contains("main.tf:2:600008") && shown.contains("1, ?1, "),
        "{shown}"
    );
}

const NESTINGS: [(&str, &str); 14] = [
    ("(", ")"),
    ("[", "]"),
    ("{a = ", "}"),
    ("f(", ")"),
    ("a[", "]"),
    ("-", ""),
    ("a ? ", " : b"),
    ("\"${", "}\""),
    ("[for a in b : ", "]"),
    ("{for a in b : a => ", "}"),
    ("\"%{ if ", " }%{ endif }\""),
    ("<<E\n${", "}\nE\n"),
    ("(", " * 1 + 1 < 1 == 1 && a || a ? 1 : 1)"),
    ("a || a && a == a < a + a * (", ")"),
];

fn nested_files(depth: usize) -> Vec<String> {
    let nest = |open: &str, middle: &str, close: &str| {
        format!("{}{middle}{}", open.repeat(depth), close.repeat(depth))
    };
    let mut files: Vec<String> =
        NESTINGS.iter().map(|(open, close)| local(&nest(open, "1", close))).collect();
    files.push(local(&format!("a{}", "[*]".repeat(depth))));
    files.push(local(&format!("\"{}\"", nest("%{ if a }", "x", "%{ endif }"))));
    files.push(format!("resource \"a\" \"b\" {{\n{}}}", nest("c {\n", "", "}\n")));
    files.push(format!("variable \"v\" {{ type = {} }}", nest("list(", "any", ")")));
    files
}

#[test]
fn nesting_is_bounded_and_the_bound_fits_a_small_stack() {
    let run = || {
        for text in &nested_files(15) {
            drop(Config::parse(text).unwrap());
        }
        assert!(Config::parse(&nested_files(127)[0]).is_ok());
        for text in nested_files(129).into_iter().chain(nested_files(100_000)) {
            let errors = Config::parse(&text).unwrap_err().to_string();
            assert!(errors.contains("nested too deeply"), "{errors}");
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn long_chains_are_not_nesting() {
    for link in [" + 1", " + a * b", " || !a", ".b", "[0]", " ? b : a"] {
        assert!(Config::parse(&local(&format!("a{}", link.repeat(20_000)))).is_ok(), "{link}");
    }
}

const SAMPLE: &str = r#"
terraform {
  required_providers { p = { source = "a/p", version = "~> 1.0", configuration_aliases = [p.x] } }
}
variable "v" {
  type    = map(object({ a = optional(list(string), ["é"]) }))
  default = {}
}
resource "p_t" "r" {
  for_each   = { for k, v in var.v : k => v... if k != "" }
  depends_on = [p_t.s["k"]]
  text       = <<-E
    ${each.key ~} %{ for x in a[*].b.0 }$${x}%{ endfor }
  E
  lifecycle { ignore_changes = [a["b"].c] }
  provisioner "local-exec" { command = "\u00e9 ${-1.5e3 % f(2, x...) > 0 ? 1 : 2}" }
}
moved {
  from = module.a[0].p_t.r /* c */
  to   = p_t.r # d
}
"#;

#[test]
fn damaged_files_never_panic() {
    let insertions: Vec<&str> =
        "\" \\ ${ %{ ~} { } [ ] ( ) <<E\n \r \n . ... * :: /* é 🌍 \u{feff} \0 1e \\u for = ,"
            .split(' ')
            .collect();
    assert!(Config::parse(SAMPLE).is_ok());
    for seed in 0..1500 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut text = SAMPLE.to_owned();
        for _ in 0..rng.usize(1..4) {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            let end =
                text.floor_char_boundary(start + rng.choice([0, 0, 1, 1, 5, 30, 1000]).unwrap());
            text.replace_range(
                start..end,
                if rng.bool() { rng.choice(&insertions).unwrap() } else { "" },
            );
        }
        for error in Config::parse(&text).err().into_iter().flatten() {
            let place = error.location().unwrap_or_else(|| panic!("seed {seed}: {error}"));
            assert!(text.get(place.bytes).is_some(), "seed {seed}: {error}");
            assert!(error.to_string().contains(&format!("main.tf:{}:", place.line)), "seed {seed}");
        }
    }
}

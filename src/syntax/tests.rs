//! The trees that the parser builds, which the public API does not show. Expected values are OpenTofu's.

use super::{escape_into, parse_body, parse_expression, parse_template};
use crate::diag::{Diagnostics, Source};
use crate::limits::Limits;
use crate::syntax::{BinaryOp, Expr, ExprKind, Step, UnaryOp};
use expect_test::expect;

const OPERATORS: [(&str, BinaryOp); 13] = [
    ("||", BinaryOp::Or),
    ("&&", BinaryOp::And),
    ("==", BinaryOp::Equal),
    ("!=", BinaryOp::NotEqual),
    ("<", BinaryOp::Less),
    ("<=", BinaryOp::LessOrEqual),
    (">", BinaryOp::Greater),
    (">=", BinaryOp::GreaterOrEqual),
    ("+", BinaryOp::Add),
    ("-", BinaryOp::Subtract),
    ("*", BinaryOp::Multiply),
    ("/", BinaryOp::Divide),
    ("%", BinaryOp::Remainder),
];

#[track_caller]
fn parse(text: &str) -> Expr {
    parse_expression(&Source::new("test", text), &Limits::default())
        .unwrap_or_else(|errors| panic!("{errors}"))
}

/// HCL in which parentheses show all the grouping.
fn print(expr: &Expr) -> String {
    let all = |items: &[Expr]| items.iter().map(print).collect::<Vec<_>>().join(", ");
    match &expr.kind {
        ExprKind::Literal(value) => {
            value.as_str().map_or_else(|| value.to_json_string(), |_| format!("\"{}\"", part(expr)))
        }
        ExprKind::Template(parts) => format!("\"{}\"", parts.iter().map(part).collect::<String>()),
        ExprKind::Wrapped(inner) => print(inner),
        ExprKind::Join(inner) => format!("join({})", print(inner)),
        ExprKind::Named { root, steps } => format!("{root}{}", print_steps(steps)),
        ExprKind::Traversal { base, steps } => format!("({}){}", print(base), print_steps(steps)),
        ExprKind::Convert(..) => expr.span.text().to_owned(),
        ExprKind::Call(call) => {
            let provider =
                call.provider.iter().map(|name| format!("provider::{name}::").replace('.', "::"));
            let dots = if call.expand_last { " ..." } else { "" };
            format!("{}{}({}{dots})", provider.collect::<String>(), call.name, all(&call.arguments))
        }
        ExprKind::Unary(op, operand) => {
            format!("({}{})", if *op == UnaryOp::Not { '!' } else { '-' }, print(operand))
        }
        ExprKind::Binary { first, rest } => {
            let symbol = |op| OPERATORS.iter().find(|(_, known)| *known == op).unwrap().0;
            let rest =
                rest.iter().map(|(op, operand)| format!(" {} {}", symbol(*op), print(operand)));
            format!("({}{})", print(first), rest.collect::<String>())
        }
        ExprKind::Conditional(parts) => {
            let (arms, otherwise) = parts.as_chunks();
            let choice = |rest, [condition, if_true]: &[Expr; 2]| {
                format!("({} ? {} : {rest})", print(condition), print(if_true))
            };
            arms.iter().rev().fold(print(&otherwise[0]), choice)
        }
        ExprKind::Tuple(items) => format!("[{}]", all(items)),
        ExprKind::Object(entries) => {
            format!(
                "{{{}}}",
                entries
                    .iter()
                    .map(|(k, v)| format!("({}) = {},", print(k), print(v)))
                    .collect::<String>()
            )
        }
        ExprKind::For(each) => {
            let key_name = each.key_name.as_ref().map_or(String::new(), |name| format!("{name}, "));
            let head =
                format!("for {key_name}{} in {} :", each.value_name, print(&each.collection));
            let condition = each
                .condition
                .as_ref()
                .map_or(String::new(), |test| format!(" if {}", print(test)));
            let tail = format!(
                "{}{}{condition}",
                print(&each.value),
                if each.group { " ..." } else { "" }
            );
            each.key.as_ref().map_or(format!("[{head} {tail}]"), |key| {
                format!("{{{head} {} => {tail}}}", print(key))
            })
        }
    }
}

fn part(expr: &Expr) -> String {
    let Some(text) = expr.as_text() else { return format!("${{{}}}", print(expr)) };
    let mut escaped = String::new();
    escape_into(&text.replace("${", "$${").replace("%{", "%%{"), &mut escaped);
    escaped
}

/// A comment marks where each splat ends.
fn print_steps(steps: &[Step]) -> String {
    let step = |step: &Step| match step {
        Step::Attribute(name) => format!(".{name}"),
        Step::Index(key) => format!("[{}]", print(key)),
        Step::Splat(each) => format!("[*]{}/**/", print_steps(each)),
    };
    steps.iter().map(step).collect()
}

#[test]
fn templates_give_exactly_opentofus_text() {
    let cases = [
        (r#""%{ if true }a\nb%{ endif }""#, "a\nb"),
        (r#""$$${x} %%%{x} $${~ x}""#, "$${x} %%{x} ${~ x}"),
        (r#""$$ %% $a $\n$\"$""#, "$$ %% $a $\n$\"$"),
        (r#""a \n ${~ "b" ~} \n c""#, "abc"),
        (r#""\u00e9\U0001F30D""#, "é🌍"),
        (r#""${"a"}$${b}%%{c}""#, "a${b}%{c}"),
        ("\"%{ if\ntrue\n}a%{ else }b%{ endif }\"", "a"),
        ("<<-E\n    a\n    %{ if true }\n      b\n    %{ endif }\n  E", "a\n\n  b\n\n"),
        ("<<-E\n    a\n  \n\n      b\n    E", "a\n  \n\n  b\n"),
        ("<<-E\r\n    a\r\n      b\r\n    E\r\n", "a\r\n  b\r\n"),
        ("<<E\na\n\n  ${~ \"b\" ~}  \n  \nc\nE", "a\n\nb  \nc\n"),
        ("<<-E\n    %{ if true ~}\n    a\n    b\n    %{ endif ~}\n    E", "    a\nb\n"),
        ("<<-E\n    a\n    %{~ if true }b%{ endif }\n    E", "    a\nb\n"),
        ("<<-E\n    a\n${\"b\"}\n    E", "    a\nb\n"),
        ("<<-E\n\ta\n\t\tb\n\tE", "a\n\tb\n"),
        ("<<E\nE", ""),
        ("<<E\n a\\n E\n  E  ", " a\\n E\n"),
        ("<<E\n${\"x\"}E\nE", "xE\n"),
        ("<<E\n$${a} $ %\n$\nE", "${a} $ %\n$\n"),
        ("<<E\na \n${~ \"b\"}\nE", "ab\n"),
        ("<<E\n${\"a\" ~}$ \nb\nE", "a$ \nb\n"),
        ("<<E\n${<<F\nx\nF\n}y\nE", "x\ny\n"),
    ];
    for (text, expected) in cases {
        assert_eq!(joined(&parse(text)), expected, "{text}");
    }
}

#[test]
fn a_template_file_has_no_escapes() {
    let source = Source::new("test", "\u{feff}\"a\\n\" %{ for k, v in m ~}\n${v}%{ endfor }");
    let parsed = parse_template(&source, &Limits::default()).unwrap();
    expect![[r#""\"a\\n\" ${join([for k, v in m : "${v}"])}""#]].assert_eq(&print(&parsed));
}

#[test]
fn only_a_lone_interpolation_keeps_its_type() {
    assert!(matches!(parse(r#""${x}""#).kind, ExprKind::Wrapped(_)));
    for text in [r#"" ${~x}""#, r#""%{if c}${x}%{endif}""#, "<<E\n${x~}\nE"] {
        assert!(matches!(parse(text).kind, ExprKind::Template(_)), "{text}");
    }
}

#[test]
fn expressions_group_as_hcl_has_them() {
    let cases = [
        "a || b && c == d < e + f * -g.h",
        "a * b + c - d >= e != f && g || h",
        "a ? b ? 1 : 2 : c ? 3 : 4",
        "a-b - c -1",
        "[!\ntrue, -\n1,]",
        "a.01.b[0][*].c[1][*].d",
        "a.*.b.0[1].c",
        "f(1...)[0]",
        "core::max(1, 2,) + provider::p::f() + provider::p::alias::g(x)",
        "{a = 1, a = 2\n\n null: 3, (b) = 4, c.d = 5, \"é\" = été}",
        "{for k, v in m : k => v\n? 1 : 2... if v}",
        "[for x in xs : x /* c */ if x # d\n]",
        "1.5e3 + 1E-2",
    ];
    expect![[r#"
        (a || (b && (c == (d < (e + (f * (-g.h)))))))
        ((((((a * b) + c - d) >= e) != f) && g) || h)
        (a ? (b ? 1 : 2) : (c ? 3 : 4))
        (a-b - c - 1)
        [(!true), (-1)]
        a[1].b[0][*].c[1][*].d/**//**/
        a[*].b[0]/**/[1].c
        (f(1 ...))[0]
        (max(1, 2) + provider::p::f() + provider::p::alias::g(x))
        {("a") = 1,("a") = 2,("null") = 3,(b) = 4,(c.d) = 5,("é") = été,}
        {for k, v in m : k => (v ? 1 : 2) ... if v}
        [for x in xs : x if x]
        (1500 + 0.01)
    "#]]
    .assert_eq(&cases.map(|text| print(&parse(text)) + "\n").concat());
}

#[test]
fn references_leave_out_bound_names() {
    let native = r#"
        a = [for x in var.xs : x.id if local.keep[x.id]]
        b = c ? data.t.d["k"].id : t.r[*].name
        dynamic "rule" {
          for_each = module.m[each.key].rules
          iterator = it
          content { port = provider::p::f(it.value, rule.value, count.idnex) }
        }"#;
    let json = r#"{"outer": {"dynamic": {"rule": {"for_each": "${var.xs}", "content": {"a": "${rule.key}"}}}}}"#;
    let mut json =
        super::json::parse_body(&Source::new("a.json", json), &Limits::default()).unwrap();
    super::json::read_templates(&mut json.arguments[0].expr, &Limits::default()).unwrap();
    let mut found = Vec::new();
    let mut errors = Diagnostics::new();
    for body in [parse_body(&Source::new("a", native), &Limits::default()).unwrap(), json] {
        body.references(&mut found, &mut errors);
    }
    let found =
        found.iter().map(|it| format!("{:?} {:?} {}\n", it.reference, it.attribute, it.indexed));
    let errors = errors.iter().map(|error| format!("{}\n", error.detail()));
    expect![[r#"
        Variable("xs") None false
        Local("keep") None false
        Resource { name: ResourceName { mode: Data, type_name: "t", name: "d" }, key: Name("k") } Some("id") true
        Resource { name: ResourceName { mode: Managed, type_name: "t", name: "r" }, key: None } Some("name") true
        Module { call: "m", output: Some((ComputedKey, "rules")) } None false
        EachKey None false
        ProviderFunction(LocalProvider { name: "p", alias: None }) None false
        Resource { name: ResourceName { mode: Managed, type_name: "rule", name: "value" }, key: None } None false
        Variable("xs") None false
        Nothing is called "c" here. A resource is written TYPE.NAME, and text needs quotes.
        The "count" object has only count.index. Did you mean "index"?
    "#]].assert_eq(&found.chain(errors).collect::<String>());
}

fn random_expression(rng: &mut fastrand::Rng, depth: usize) -> String {
    const LEAVES: [&str; 8] =
        ["a", "b.c", "1", "2.5", "true", "null", r#""s\n$${""#, "(<<E\n x\nE\n)"];
    const FORMS: [&str; 16] = [
        "@ # @",
        "@ # @ # @",
        "@ ? @ : @",
        "-@",
        "!@",
        "(@)",
        "[@, @]",
        "{k = @\n(@) : @}",
        "f(@, @ ...)",
        "x[@].y",
        "(x[*].y[@])",
        "(@).z",
        "[for v in @ : @ if @]",
        "{for k, v in @ : @ => @ ...}",
        r#""a${(@)}b${x}""#,
        r#""a%{ if @ }b%{ else }${x}c%{ endif }""#,
    ];
    if depth == 0 {
        return rng.choice(LEAVES).unwrap().into();
    }
    let form = rng.choice(FORMS).unwrap();
    let fill = |c| match c {
        '@' => {
            let depth = rng.usize(..depth);
            random_expression(rng, depth)
        }
        '#' => rng.choice(OPERATORS).unwrap().0.into(),
        c => c.to_string(),
    };
    form.chars().map(fill).collect()
}

#[test]
fn printing_and_parsing_again_gives_the_same_tree() {
    for seed in 0..1000 {
        let text = random_expression(&mut fastrand::Rng::with_seed(seed), 4);
        let parsed = parse(&text);
        assert_eq!(parsed.span.text(), text, "seed {seed}");
        // The first printing merges a template's interpolated strings into its text.
        let printed = print(&parse(&print(&parsed)));
        assert_eq!(print(&parse(&printed)), printed, "seed {seed}: {text}");
        parsed.for_each_child(&mut |child| {
            let outer = parsed.span.range();
            let inner = child.span.range();
            assert!(outer.start <= inner.start && inner.end <= outer.end, "seed {seed}: {text}");
        });
    }
}

/// The text of a template made of strings and literal conditions.
fn joined(expr: &Expr) -> String {
    if let ExprKind::Conditional(parts) = &expr.kind {
        let is_true = parts[0].as_literal().unwrap().as_bool().unwrap();
        return joined(&parts[if is_true { 1 } else { 2 }]);
    }
    let mut text = expr.as_text().unwrap_or_default().to_owned();
    expr.for_each_child(&mut |part| text += &joined(part));
    text
}

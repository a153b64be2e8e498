use super::*;
use crate::schema::{Attribute, Nesting};
use crate::syntax::AttributeTypeExpr;
use crate::syntax::{json, parse_body};
use expect_test::{Expect, expect};

fn port() -> Schema {
    Schema::new().attribute("port", Attribute::optional(Type::Number))
}

fn rules(nesting: Nesting) -> Schema {
    Schema::new().block("rule", nesting, port())
}

#[track_caller]
fn check_bodies(schema: &Schema, texts: &[&str], expected: Expect) {
    let env = Environment::default();
    let limits = Limits::default();
    let outcome = |text: &&str| {
        let body = if text.starts_with('{') {
            let mut body = json::parse_body(&Source::new("main.tf.json", *text), &limits).unwrap();
            for argument in &mut body.arguments {
                json::read_templates(&mut argument.expr, &limits).unwrap();
            }
            body
        } else {
            parse_body(&Source::new("main.tf", text.replace("; ", "\n")), &limits).unwrap()
        };
        match (Evaluator { env: &env, scope: &Fixture::default() }).body(&body, schema) {
            Err(Failure::Errors(errors)) => {
                let lines = errors.iter().map(|error| {
                    format!("line {}: {}", error.location().unwrap().line, error.detail())
                });
                lines.collect::<Vec<_>>().join("\n  and ") + "\n"
            }
            outcome => describe(outcome) + "\n",
        }
    };
    expected.assert_eq(&texts.iter().map(outcome).collect::<String>());
}

#[test]
fn arguments_are_converted_and_checked_together() {
    let schema = port()
        .attribute("name", Attribute::required(Type::String))
        .attribute("id", Attribute::computed(Type::String));
    let texts = [
        "name = 1; port = sensitive(\"80\")",
        "name = local.any; id = local.any",
        "prot = 1; id = 2; port = []; name {}",
    ];
    check_bodies(
        &schema,
        &[&texts[..], &["", r#"{"name": "${1 + 1}", "//": "note"}"#]].concat(),
        expect![[r#"
        {id = null, name = "1", port = sensitive(80)}
        {id = ?(string), name = ?(string), port = null}
        line 1: There is no argument "prot" here. Did you mean "port"?
          and line 3: The value of "port" is not suitable: a number is required, not a tuple.
          and line 4: There are no "name" blocks here, but there is such an argument. Set it with "=".
        line 1: The argument "name" is required, but is not set.
        {id = null, name = "2", port = null}
    "#]],
    );
}

#[test]
fn each_nesting_has_its_own_shape() {
    let texts = [
        "",
        "rule { port = 2 }",
        "rule { port = 2 }; rule { port = 1 }; rule { port = 2 }",
        "rule \"a\" {}",
    ];
    check_bodies(
        &rules(Nesting::Single),
        &texts[..3],
        expect![[r#"
        {rule = null}
        {rule = {port = 2}}
        line 2: The number of "rule" blocks must be at most 1, and is 3.
    "#]],
    );
    check_bodies(
        &rules(Nesting::Group),
        &texts[..2],
        expect![[r#"
        {rule = {port = null}}
        {rule = {port = 2}}
    "#]],
    );
    check_bodies(
        &rules(Nesting::List),
        &texts,
        expect![[r#"
        {rule = list[]}
        {rule = list[{port = 2}]}
        {rule = list[{port = 2}, {port = 1}, {port = 2}]}
        line 1: A "rule" block has no labels.
    "#]],
    );
    check_bodies(
        &rules(Nesting::Set),
        &texts[..3],
        expect![[r#"
        {rule = set[]}
        {rule = set[{port = 2}]}
        {rule = set[{port = 1}, {port = 2}]}
    "#]],
    );
    let twice = "rule \"a\" {}; rule \"a\" {}";
    check_bodies(
        &rules(Nesting::Map),
        &["", texts[1], texts[3], twice, r#"{"rule": {"a": {"port": 1}}}"#],
        expect![[r#"
        {rule = map{}}
        line 1: A "rule" block has one label, its key.
        {rule = map{a = {port = null}}}
        line 2: Another "rule" block already has the label "a".
        {rule = map{a = {port = 1}}}
    "#]],
    );
    let open = Schema::new().attribute("port", Attribute::optional(Type::Dynamic));
    check_bodies(
        &Schema::new().block("rule", Nesting::List, open),
        &["rule { port = 1 }; rule { port = [] }"],
        expect![[r#"
        {rule = [{port = 1}, {port = []}]}
    "#]],
    );
}

#[test]
fn block_counts_are_checked_once_they_are_known() {
    let schema = Schema::new().counted_block("rule", Nesting::List, port(), 1..=2);
    let dynamic = |each| format!("dynamic \"rule\" {{; for_each = {each}; content {{}}; }}");
    check_bodies(
        &schema,
        &["", &dynamic("[]"), &dynamic("[1, 2, 3]"), &dynamic("local.list")],
        expect![[r#"
        line 1: The number of "rule" blocks must be at least 1, and is 0.
        line 1: The number of "rule" blocks must be at least 1, and is 0.
        line 1: The number of "rule" blocks must be at most 2, and is 3.
        {rule = ?(list of object)}
    "#]],
    );
}

#[test]
fn dynamic_blocks_expand_in_place() {
    let schema =
        Schema::new().block("rule", Nesting::List, port().block("to", Nesting::Map, port()));
    let nested = r#"dynamic "rule" {; for_each = [1]; iterator = outer; content {
        dynamic "to" {; for_each = { a = 10 }; labels = [to.key]; content { port = to.value + outer.value }; }; }; }"#;
    let texts = [
        r#"rule { port = 1 }; dynamic "rule" {; for_each = toset([3, 2]); content { port = rule.key }; }; rule {}"#,
        nested,
        r#"dynamic "rule" {; for_each = sensitive([1]); content {; to "a" { port = rule.value }; }; }"#,
        r#"{"rule": [{}], "dynamic": {"rule": {"for_each": [5], "iterator": "it", "content": {"port": "${it.value}"}}}}"#,
        r#"dynamic "rule" {; for_each = local.any; content { prot = 1 }; }"#,
        r#"dynamic "rule" {; for_each = null; content {}; }"#,
        r#"dynamic "rule" {; port = 1; }"#,
        r#"dynamic "rules" {; for_each = []; content {}; }"#,
        r#"rule {; dynamic "to" {; for_each = [1]; labels = [local.string]; content {}; }; }"#,
    ];
    check_bodies(
        &schema,
        &texts,
        expect![[r#"
        {rule = list[{port = 1, to = map{}}, {port = 2, to = map{}}, {port = 3, to = map{}}, {port = null, to = map{}}]}
        {rule = list[{port = null, to = map{a = {port = 11}}}]}
        {rule = list[{port = null, to = map{a = {port = sensitive(1)}}}]}
        {rule = list[{port = null, to = map{}}, {port = 5, to = map{}}]}
        line 3: There is no argument "prot" here. Did you mean "port"?
        line 2: A list, set, tuple, map or object is required, and this is null.
        line 2: This dynamic block has no argument "port"; those of its blocks go inside content.
          and line 1: The argument "for_each" is required, but is not set.
          and line 1: A dynamic block must hold exactly one block, called content.
        line 1: There are no "rules" blocks here. Did you mean "rule"?
        line 4: A label must be known while planning.
    "#]],
    );
}

#[test]
fn a_collection_of_objects_may_be_written_as_blocks() {
    let rule = Type::object([("port", Type::Number), ("note", Type::String)]);
    let schema = Schema::new().attribute("rule", Attribute::optional(Type::set(rule)));
    let texts = [
        "rule { port = 2 }; rule { port = 1 }",
        "rule = []",
        r#"dynamic "rule" {; for_each = []; content {}; }"#,
        r#"dynamic "rule" {; for_each = local.list; content {}; }"#,
        "rule = [{ port = 1 }]",
        "rule = []; rule {}",
    ];
    check_bodies(
        &schema,
        &texts,
        expect![[r#"
            {rule = set[{note = null, port = 1}, {note = null, port = 2}]}
            {rule = set[]}
            {rule = null}
            {rule = set[{note = ?(string), port = ?(number)}]}
            line 1: The value of "rule" is not suitable: [0]: attribute "note" is required.
            line 2: "rule" is already set as an argument, so it cannot also be a block.
        "#]],
    );
}

#[test]
fn optional_attributes_take_their_defaults() {
    let attribute = |name: &str, ty, default: Option<&str>| AttributeTypeExpr {
        name: name.into(),
        ty,
        optional: true,
        default: default.map(parse),
    };
    let inner =
        TypeExpr::Object(vec![attribute("port", TypeExpr::Exact(Type::Number), Some("\"80\""))]);
    let object = TypeExpr::Object(vec![
        attribute("inner", inner, Some("{}")),
        attribute("note", TypeExpr::Exact(Type::Dynamic), None),
    ]);
    let evaluator = Evaluator { env: &Environment::default(), scope: &NoReferences };
    let constraint = evaluator.constraint(&TypeExpr::List(object.into())).unwrap();
    let apply = |text: &str| match constraint.apply(&evaluate(text).unwrap()) {
        Ok(value) => show(&value) + "\n",
        Err(error) => format!("{error}\n"),
    };
    let texts = [
        "[{}, { inner = null, note = 1, surplus = 1 }, null]",
        "sensitive([{ inner = { port = local.number } }])",
        "tolist([tomap({ note = \"a\" })])",
        "local.bool ? [{}] : []",
        "[{ inner = { port = \"x\" } }]",
    ];
    expect![[r#"
        list[{inner = {port = 80}, note = null}, {inner = {port = 80}, note = 1}, null]
        sensitive(list[{inner = {port = ?(number, not null)}, note = null}])
        list[{inner = {port = 80}, note = "a"}]
        ?(list of object, not null)
        [0].inner.port: a number is required
    "#]]
    .assert_eq(&texts.map(apply).concat());

    let misfit =
        TypeExpr::Object(vec![attribute("port", TypeExpr::Exact(Type::Number), Some("[]"))]);
    expect![[r#"Invalid default value for optional attribute at `[]`. The default does not fit the type of "port": a number is required, not a tuple."#]].assert_eq(&describe(evaluator.constraint(&misfit).map(|_| true.into())));
}

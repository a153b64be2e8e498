use super::*;
use crate::schema::Violation;
use crate::value::Refinement;
use expect_test::expect;
use serde_json::json;

fn lines(cases: impl IntoIterator<Item = Vec<Violation>>) -> String {
    let line = |found: Vec<Violation>| {
        let texts: Vec<String> = found.iter().map(ToString::to_string).collect();
        if texts.is_empty() { "ok\n".into() } else { texts.join("; ") + "\n" }
    };
    cases.into_iter().map(line).collect()
}

fn plans<const N: usize>(schema: &Schema, cases: [[Json; 3]; N]) -> String {
    let values = cases.map(|case| case.map(|json| value(schema, json)));
    lines(values.map(|[prior, config, planned]| schema.check_plan(&prior, &config, &planned)))
}

fn results<const N: usize>(schema: &Schema, cases: [[Json; 2]; N]) -> String {
    let values = cases.map(|case| case.map(|json| value(schema, json)));
    lines(values.map(|[planned, actual]| schema.check_compatible(&planned, &actual)))
}

#[test]
fn plans_of_attributes() {
    let schema = leaf().attribute("wo", text().write_only());
    let cases = [
        [json!(null), json!({"arg": "a", "wo": "w"}), json!({"arg": "a", "both": "?", "out": "o"})],
        [json!({"arg": "A"}), json!({"arg": "a"}), json!({"arg": "A"})],
        [json!({"arg": "A"}), json!({}), json!({"arg": "A"})],
        [json!(null), json!({"arg": "a", "both": "b"}), json!({"arg": "z", "both": "?"})],
        [json!({"arg": "A"}), json!({"arg": "?"}), json!({"arg": "z"})],
        [json!(null), json!({}), json!(null)],
        [json!({}), json!(null), json!(null)],
    ];
    expect![[r#"
        ok
        ok
        arg: the plan has a value for it, but it is neither configured nor computed
        arg: the planned value is not the configured one; both: the planned value is not the configured one
        arg: the planned value is neither the configured one nor the prior one
        it is configured, but the plan leaves it out
        ok
    "#]]
    .assert_eq(&plans(&schema, cases));
}

#[test]
fn plans_of_blocks_and_nested_attributes() {
    let case = |config, planned| [json!(null), json!({"b": config}), json!({"b": planned})];
    let mut found = String::new();
    for schema in
        [Nesting::List, Nesting::Set].into_iter().flat_map(|nesting| both_kinds(nesting, leaf()))
    {
        let cases = [
            case(json!([{"arg": "a"}]), json!([{"arg": "a", "out": "?"}])),
            case(json!([{"arg": "a"}]), json!([{"arg": "z"}])),
            case(json!([{"arg": "a"}]), json!([])),
            case(json!([]), json!(null)),
            case(json!([]), json!("?")),
            case(json!("?"), json!([])),
        ];
        found += &(plans(&schema, cases) + "--\n");
    }
    let map = &both_kinds(Nesting::Map, leaf())[0];
    found += &plans(
        map,
        [
            case(json!({"k": {}}), json!({"j": {}})),
            case(json!({"k": {}}), json!({"k": {"arg": "a"}})),
        ],
    );
    expect![[r#"
        ok
        b[0].arg: the planned value is not the configured one
        b: the configuration has 1 of these, but the plan has 0
        b: the plan has null, where no blocks must be an empty collection
        b: the plan leaves a whole block unknown, where only attributes may be
        b: these dynamic blocks are not yet known, but the plan fixes them
        --
        ok
        b[0].arg: the planned value is not the configured one
        b: the configuration has 1 of these, but the plan has 0
        b: it is configured, but the plan leaves it out
        b: it is configured, but the plan leaves it unknown
        b: its size is not yet known, but the plan fixes it
        --
        ok
        ok
        ok
        b: the plan has null, where no blocks must be an empty collection
        b: the plan leaves a whole block unknown, where only attributes may be
        b: these dynamic blocks are not yet known, but the plan fixes them
        --
        ok
        ok
        b: the configuration has 1 of these, but the plan has 0
        b: it is configured, but the plan leaves it out
        b: it is configured, but the plan leaves it unknown
        ok
        --
        b: the plan has a key that is not configured
        b["k"].arg: the plan has a value for it, but it is neither configured nor computed
    "#]]
    .assert_eq(&found);
}

#[test]
fn a_refinement_lost_in_the_provider_is_not_a_change() {
    let refined =
        Value::refined(Type::String, Refinement { not_null: true, ..Refinement::default() });
    let schema = leaf();
    let planned = value(&leaf(), json!({"arg": "?"}));
    assert_eq!(
        schema.check_plan(&value(&schema, json!(null)), &planned.with("arg", refined), &planned),
        []
    );
}

#[test]
fn results_of_attributes() {
    let schema = leaf()
        .attribute("any", Attribute::optional(Type::Dynamic))
        .attribute("tags", Attribute::optional(Type::map(Type::String)))
        .attribute("set", Attribute::optional(Type::set(Type::String)));
    let cases = [
        [
            json!({"out": "?", "any": "?", "tags": {"k": "?"}}),
            json!({"out": "o", "any": [1], "tags": {"k": "v"}}),
        ],
        [json!({"arg": "a", "out": "o"}), json!({"arg": "z", "both": "", "out": "?"})],
        [json!({"any": 1}), json!({"any": "1"})],
        [json!({"tags": {"k": "v"}}), json!({"tags": {}})],
        [json!({"tags": {}}), json!({"tags": {"k": "v"}})],
        [json!({"set": ["a", "?", "?"]}), json!({"set": ["a"]})],
        [json!({"set": ["a", "?"]}), json!({"set": ["b", "c"]})],
        [json!({"set": ["?"]}), json!({"set": ["b", "c"]})],
        [json!({}), json!(null)],
    ];
    expect![[r#"
        ok
        arg: it was planned as "a", but is "z"; both: it was planned as null, but is ""; out: it was planned as "o", but is (known after apply)
        any: expected number, but found string
        tags["k"]: it was planned, but is missing
        tags["k"]: it was not in the plan
        ok
        set: nothing in the set matches the planned element "a"
        set: the set has grown from 1 to 2 elements
        it was planned to be present, but is absent
    "#]].assert_eq(&results(&schema, cases));
}

#[test]
fn results_of_blocks() {
    let schema =
        Schema::new().block("list", Nesting::List, leaf()).block("set", Nesting::Set, leaf());
    let planned = json!({"set": [{"arg": "a", "out": "?"}, {"arg": "b", "out": "?"}]});
    let cases = [
        [planned.clone(), json!({"set": [{"arg": "a", "out": "2"}, {"arg": "b", "out": "1"}]})],
        [planned.clone(), json!({"set": [{"arg": "a", "out": "2"}, {"arg": "a", "out": "1"}]})],
        [
            json!({"set": [{"arg": "?"}, {"arg": "?"}]}),
            json!({"set": [{"arg": "a"}, {"both": "b"}]}),
        ],
        [json!({"list": "?", "set": "?"}), planned],
        [json!({"list": [{"arg": "a"}]}), json!({"list": [{"arg": "z"}]})],
        [json!({"list": []}), json!({"list": [{}]})],
    ];
    expect![[r#"
        ok
        set: nothing in the set matches the planned element { arg = "b", both = null, out = (known after apply) }
        set: nothing in the plan matches the element { arg = null, both = "b", out = null }
        ok
        list[0].arg: it was planned as "a", but is "z"
        list[0]: it was not in the plan
    "#]].assert_eq(&results(&schema, cases));
}

#[test]
fn results_keep_to_refinements() {
    let schema = Schema::new().attribute("any", Attribute::optional(Type::Dynamic));
    let none = Refinement::default;
    let list = |size| Value::list(Type::Bool, vec![true.into(); size]);
    let cases = [
        (Refinement { not_null: true, ..none() }, "a".into(), Value::null(Type::String)),
        (Refinement { prefix: Some("arn:".into()), ..none() }, "arn:a".into(), "a".into()),
        (Refinement { min: Some((1.into(), false)), ..none() }, 2.into(), 1.into()),
        (Refinement { max: Some((1.into(), true)), ..none() }, 1.into(), 2.into()),
        (Refinement { min_length: 1, ..none() }, list(1), list(0)),
        (Refinement { max_length: Some(2), ..none() }, list(2), list(3)),
    ];
    for (refinement, inside, outside) in cases {
        let object = |any| schema.empty_value().with("any", any);
        let planned = object(Value::refined(Value::ty(&inside), refinement));
        assert_eq!(schema.check_compatible(&planned, &object(inside)), []);
        assert_eq!(schema.check_compatible(&planned, &object(outside)).len(), 1, "{planned}");
    }
}

#[test]
fn no_violation_quotes_a_secret() {
    let schema = leaf()
        .attribute("tags", Attribute::optional(Type::map(Type::String)).sensitive())
        .block("b", Nesting::Set, Schema::new().attribute("key", text().sensitive()));
    let object =
        |it: &str| value(&schema, json!({"arg": it, "tags": {it: it}, "b": [{"key": it}]}));
    let one = object("hunter1");
    let other = object("hunter2");
    let found = [
        schema.check_compatible(&one.with("arg", Value::from("hunter1").sensitive()), &other),
        schema.check_compatible(&one.clone().sensitive(), &other),
        schema.check_plan(&value(&schema, json!(null)), &one, &other),
    ];
    assert_eq!(found.each_ref().map(Vec::len), [3, 3, 2]);
    assert!(!lines(found).contains("hunter"));
}

#[test]
fn types_of_replies() {
    let schema = leaf().attribute("any", Attribute::optional(Type::Dynamic)).block(
        "b",
        Nesting::List,
        leaf(),
    );
    let empty = schema.empty_value();
    let cases = [
        empty.with("any", 1),
        Value::null(Type::Dynamic),
        empty.with("arg", 1),
        empty.with("extra", 1),
        empty.with("b", Value::list(Type::object([("arg", Type::String)]), Vec::new())),
        "text".into(),
    ];
    expect![[r#"
        ok
        ok
        arg: expected string, but found number
        the attribute "extra" is not expected
        b: in its elements, the attribute "both" is missing
        expected object, but found string
    "#]]
    .assert_eq(&lines(cases.map(|case| schema.check_type(&case).err().into_iter().collect())));
}

#[test]
fn a_required_attribute_is_not_null_at_any_depth() {
    let inner = Schema::new().attribute("port", Attribute::required(Type::Number));
    for (nesting, good, bad) in [
        (Nesting::Single, json!({"port": "?"}), json!({})),
        (Nesting::Set, json!([{"port": 1}]), json!([{"port": 1}, {}])),
    ] {
        for schema in both_kinds(nesting, inner.clone()) {
            let check = |json| schema.check_config(&value(&schema, json));
            assert!(
                [json!({}), json!({"b": "?"}), json!({"b": good})]
                    .into_iter()
                    .all(|it| check(it).is_ok())
            );
            let error = check(json!({"b": bad})).unwrap_err();
            assert_eq!(error.detail(), "The argument \"port\" is required, but is null.");
            assert_eq!(error.attribute(), Some("b"));
        }
    }
}

#[test]
fn a_computed_attribute_may_be_given_only_what_could_be_null() {
    for schema in both_kinds(Nesting::List, leaf()) {
        let check = |element| schema.check_config(&value(&schema, json!({"b": [element]})));
        assert!(
            check(json!({"both": "x", "out": null})).is_ok() && check(json!({"out": "?"})).is_ok()
        );
        let error = check(json!({"out": "x"})).unwrap_err();
        assert_eq!(error.detail(), "The provider decides \"out\", so it cannot be set.");
    }
}

#[test]
fn a_placeholder_may_become_any_number_of_elements() {
    let rule = Schema::new().attribute("port", Attribute::optional(Type::Number));
    let rules = |elements| Value::object([("rule", Value::set(rule.ty().clone(), elements))]);
    let port = |number: i64| Value::object([("port", Value::from(number))]);
    let schema = Schema::new().attribute("rule", Attribute::optional(Type::set(rule.ty().clone())));
    let planned = rules(vec![port(1), rule.placeholder()]);
    assert!(schema.check_compatible(&planned, &rules(vec![port(1), port(2), port(3)])).is_empty());
    assert_eq!(
        schema.check_compatible(&rules(vec![port(1)]), &rules(vec![port(1), port(2)])).len(),
        1
    );
    assert!(!schema.without_placeholders(&planned).get("rule").unwrap().is_known());
}

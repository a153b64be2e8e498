use super::*;
use serde_json::json;

#[track_caller]
fn check(schema: &Schema, prior: Json, config: Json, expected: Json) {
    assert_eq!(
        schema.proposed_new(&value(schema, prior), &value(schema, config)),
        value(schema, expected)
    );
}

#[track_caller]
fn check_nested(nesting: Nesting, prior: Json, config: Json, expected: Json) {
    for schema in both_kinds(nesting, leaf()) {
        check(&schema, json!({"b": prior}), json!({"b": config}), json!({"b": expected}));
    }
}

#[test]
fn configured_values_win_and_computed_ones_stay() {
    let prior = json!({"arg": "a", "both": "b", "out": "o"});
    check(&leaf(), prior.clone(), json!({}), json!({"both": "b", "out": "o"}));
    check(
        &leaf(),
        prior,
        json!({"arg": "?", "both": "c"}),
        json!({"arg": "?", "both": "c", "out": "o"}),
    );
    check(&leaf(), json!(null), json!({"arg": "a"}), json!({"arg": "a"}));
}

#[test]
fn single_objects_merge_unless_removed() {
    check_nested(
        Nesting::Single,
        json!({"out": "o"}),
        json!({"arg": "a"}),
        json!({"arg": "a", "out": "o"}),
    );
    check_nested(Nesting::Single, json!({"out": "o"}), json!(null), json!(null));
    check_nested(Nesting::Single, json!(null), json!({"arg": "a"}), json!({"arg": "a"}));
    check(
        &both_kinds(Nesting::Group, leaf())[0],
        json!({"b": {"out": "o"}}),
        json!({}),
        json!({"b": {"out": "o"}}),
    );
}

#[test]
fn lists_pair_by_position_and_maps_by_key() {
    let old = json!({"arg": "a", "out": "o"});
    let new = json!({"arg": "z"});
    let merged = json!({"arg": "z", "out": "o"});
    check_nested(
        Nesting::List,
        json!([old]),
        json!([new, {"arg": "a"}]),
        json!([merged, {"arg": "a"}]),
    );
    check_nested(
        Nesting::Map,
        json!({"k": old, "x": old}),
        json!({"j": new, "k": new}),
        json!({"j": new, "k": merged}),
    );
    check_nested(Nesting::List, json!([old]), json!("?"), json!("?"));
}

#[test]
fn set_elements_pair_when_only_computed_values_differ() {
    check_nested(
        Nesting::Set,
        json!([{"arg": "a", "out": "1"}, {"arg": "b", "both": "x", "out": "2"}, {"arg": "c", "out": "3"}]),
        json!([{"arg": "a"}, {"arg": "b", "both": "y"}, {"arg": "?"}]),
        json!([{"arg": "a", "out": "1"}, {"arg": "b", "both": "y"}, {"arg": "?"}]),
    );
}

#[test]
fn a_prior_set_element_is_used_once() {
    check_nested(
        Nesting::Set,
        json!([{"both": "x", "out": "1"}, {"both": "y", "out": "2"}]),
        json!([{"both": "x"}, {}]),
        json!([{"both": "x", "out": "1"}, {"both": "y", "out": "2"}]),
    );
}

#[test]
fn a_legacy_empty_string_does_not_pair_with_null() {
    check_nested(Nesting::Set, json!([{"arg": "", "out": "1"}]), json!([{}]), json!([{}]));
}

#[test]
fn set_elements_pair_through_lists_but_not_through_sets() {
    let prior = json!({"b": [{"out": "1", "in": [{"arg": "a", "out": "2"}]}]});
    let config = json!({"b": [{"in": [{"arg": "a"}]}]});
    let around =
        |nesting| Schema::new().block("b", Nesting::Set, leaf().block("in", nesting, leaf()));
    check(&around(Nesting::List), prior.clone(), config.clone(), prior.clone());
    check(&around(Nesting::Set), prior.clone(), config.clone(), config);
    let other = json!({"b": [{"in": [{"arg": "z"}]}]});
    check(&around(Nesting::List), prior, other.clone(), other);

    let ids = leaf().attribute("ids", Attribute::computed(Type::set(Type::String)));
    let schema = Schema::new().block("b", Nesting::Set, ids);
    check(&schema, json!({"b": [{"ids": ["i"]}]}), json!({"b": [{}]}), json!({"b": [{}]}));
}

#[test]
fn large_sets_pair_and_check() {
    let schema = Schema::new().block("b", Nesting::Set, leaf());
    let set = |out: fn(usize) -> Json| {
        let elements: Json =
            (0..2000).map(|n| json!({"arg": n.to_string(), "out": out(n)})).collect();
        value(&schema, json!({"b": elements}))
    };
    let prior = set(|n| json!(format!("out-{n}")));
    assert!(schema.proposed_new(&prior, &set(|_| json!(null))) == prior);
    assert_eq!(schema.check_compatible(&set(|_| json!("?")), &prior), []);
}

#[test]
fn an_optional_computed_nested_attribute_goes_if_it_had_been_configured() {
    let schema =
        Schema::new().attribute("b", Attribute::nested(Nesting::List, leaf()).or_computed());
    check(&schema, json!({"b": [{"out": "o"}]}), json!({}), json!({"b": [{"out": "o"}]}));
    check(&schema, json!({"b": [{"arg": "a", "out": "o"}]}), json!({}), json!({}));
}

#[test]
fn blocks_with_dynamic_attributes_are_tuples() {
    let inner = leaf().attribute("any", Attribute::optional(Type::Dynamic));
    let schema = Schema::new().block("b", Nesting::List, inner);
    assert_eq!(*schema.ty(), Type::object([("b", Type::Dynamic)]));
    assert_eq!(schema.empty_value().get("b"), Some(&Value::tuple([])));
    let expected = json!({"b": [{"any": "x", "out": "o"}, {"any": true}]});
    check(
        &schema,
        json!({"b": [{"any": 1, "out": "o"}]}),
        json!({"b": [{"any": "x"}, {"any": true}]}),
        expected,
    );
}

#[test]
fn an_unread_data_source_is_unknown_except_in_sets() {
    let schema = leaf().block("list", Nesting::List, leaf()).block("set", Nesting::Set, leaf());
    let config = value(&schema, json!({"both": "b", "list": [{}], "set": [{}]}));
    let expected =
        json!({"both": "b", "out": "?", "list": [{"both": "?", "out": "?"}], "set": [{}]});
    assert_eq!(schema.planned_unread(&config), value(&schema, expected));
}

use super::*;
use crate::schema::Ignored;
use crate::value::Marks;
use serde_json::json;

fn tagged() -> Schema {
    leaf()
        .attribute("any", Attribute::optional(Type::Dynamic))
        .attribute("tags", Attribute::optional(Type::map(Type::String)))
        .block("b", Nesting::List, leaf())
}

#[track_caller]
fn ignore(paths: &[&str], prior: Json, config: Json, expected: Json) {
    let schema = tagged();
    let ignored = Ignored::Paths(paths.iter().map(|text| path(text)).collect());
    let found = schema.ignore_changes(&value(&schema, prior), &value(&schema, config), &ignored);
    assert_eq!(found, value(&schema, expected));
}

#[test]
fn ignored_attributes_and_list_elements() {
    ignore(&["arg"], json!({"arg": "a", "both": "b"}), json!({"arg": "?"}), json!({"arg": "a"}));
    ignore(&["arg"], json!(null), json!({"arg": "z"}), json!({"arg": "z"}));
    let config = json!({"b": [{"arg": "y", "both": "y"}, {"arg": "z"}]});
    let expected = json!({"b": [{"arg": "a", "both": "y"}, {"arg": "z"}]});
    ignore(&["b.0.arg", "b.1.arg"], json!({"b": [{"arg": "a"}]}), config, expected);
    ignore(&["b.0"], json!({"b": [{"arg": "a"}]}), json!({}), json!({}));
}

#[test]
fn ignored_map_keys() {
    let prior = json!({"tags": {"kept": "1", "changed": "1", "other": "1"}});
    let config = json!({"tags": {"added": "2", "changed": "2", "other": "2"}});
    let expected = json!({"tags": {"kept": "1", "changed": "1", "other": "2"}});
    ignore(
        &["tags.[kept", "tags.[changed", "tags.[added"],
        prior.clone(),
        config.clone(),
        expected,
    );
    ignore(&["tags.[kept"], prior.clone(), json!({}), json!({"tags": {"kept": "1"}}));
    ignore(&["tags.[absent"], prior.clone(), json!({}), json!({}));
    ignore(&["tags.[k"], json!({}), json!({"tags": {"k": "v"}}), json!({"tags": {}}));
    ignore(&["tags"], prior.clone(), json!({"tags": "?"}), json!({"tags": "?"}));
    ignore(&["tags.changed"], prior, config.clone(), config);
}

#[test]
fn a_key_of_an_object_stands_for_all_of_it() {
    let prior = json!({"any": {"x": 1, "y": 1}});
    let config = json!({"any": {"x": 2, "y": 2}});
    ignore(&["any.x"], prior.clone(), config.clone(), json!({"any": {"x": 1, "y": 2}}));
    ignore(&["any.[x"], prior.clone(), config, prior);
}

#[test]
fn ignoring_all_leaves_results_null_in_the_configuration_only() {
    let schema = tagged();
    let prior = value(&schema, json!({"both": "b", "out": "o", "b": [{"arg": "a", "out": "o"}]}));
    let config = value(&schema, json!({"arg": "z"}));
    let expected = value(&schema, json!({"both": "b", "b": [{"arg": "a"}]}));
    assert_eq!(schema.ignore_changes(&prior, &config, &Ignored::All), expected);
    assert_eq!(schema.ignore_planned_changes(&prior, &config, &Ignored::All), prior);
    assert_eq!(schema.ignore_changes(&value(&schema, json!(null)), &config, &Ignored::All), config);
}

#[test]
fn an_ignored_part_takes_its_prior_marks() {
    let schema = leaf();
    let plain = value(&leaf(), json!({"arg": "a"}));
    let marked = plain.with("arg", Value::from("a").sensitive());
    assert_eq!(schema.ignore_changes(&plain, &marked, &Ignored::Paths(vec![path("arg")])), plain);
}

#[test]
fn legacy_blocks_are_never_null_or_unknown() {
    let inner = Schema::new().attribute("arg", text()).block("in", Nesting::Set, leaf());
    let schema = Schema::new()
        .attribute("nested", Attribute::nested(Nesting::List, leaf()))
        .block("group", Nesting::Group, leaf())
        .block("list", Nesting::List, inner.clone())
        .block("set", Nesting::Set, inner)
        .block("single", Nesting::Single, leaf());
    let normalized = |json| schema.normalize_blocks(&value(&schema, json));
    assert_eq!(normalized(json!({"group": null, "list": null, "set": null})), schema.empty_value());
    assert_eq!(normalized(json!({"set": [{"in": null}]})), value(&schema, json!({"set": [{}]})));
    let stub = json!({"list": [{"arg": "?", "in": [{"arg": "?", "both": "?", "out": "?"}]}]});
    assert_eq!(normalized(json!({"list": "?"})), value(&schema, stub));
    assert!(normalized(json!(null)).is_null());
}

#[test]
fn sensitive_marks_reach_every_depth_and_lift_to_sets() {
    let inner = Schema::new().attribute("arg", text()).attribute("key", text().sensitive());
    let schema = (inner.clone().block("list", Nesting::List, inner.clone()))
        .attribute("map", Attribute::nested(Nesting::Map, inner.clone()))
        .block("set", Nesting::Set, inner.clone())
        .block("single", Nesting::Single, inner);
    let marked = schema
        .mark_sensitive(&value(&schema, json!({"list": [{}], "map": {"k": {}}, "set": [{}]})));
    assert_eq!(
        marked.marked_paths(Marks::SENSITIVE),
        ["key", "list.0.key", "map.[k.key", "set"].map(path)
    );
}

#[test]
fn write_only_values_come_out_and_go_back() {
    let inner = Schema::new().attribute("arg", text()).attribute("wo", text().write_only());
    let schema = inner.clone().block("b", Nesting::List, inner);
    let config = value(&schema, json!({"wo": "w", "b": [{"arg": "a"}, {"wo": "?"}]}));
    let stored =
        schema.without_write_only(&config.with("wo", Value::from("w").marked(Marks::EPHEMERAL)));
    assert_eq!(stored, value(&schema, json!({"b": [{"arg": "a"}, {}]})));
    assert_eq!(schema.with_write_only(&stored, &config), config);
    let is_write_only =
        ["wo", "b.0.wo", "b.0.arg", "b", "nothing"].map(|it| schema.is_write_only(&path(it)));
    assert_eq!(is_write_only, [true, true, false, false, false]);
}

#[test]
fn replacements_are_found_at_every_depth() {
    let inner =
        Schema::new().attribute("arg", text()).attribute("key", text().forces_replacement());
    let schema =
        inner.clone().block("list", Nesting::List, inner.clone()).block("set", Nesting::Set, inner);
    let object = |arg: &str, key: &str| {
        let block = json!({"arg": arg, "key": key});
        value(&schema, json!({"arg": arg, "key": key, "list": [block], "set": [block]}))
    };
    let from_prior = |proposed: &Value| schema.replacement_paths(&object("a", "k"), proposed);
    assert_eq!(from_prior(&object("z", "k")), []);
    assert_eq!(from_prior(&object("a", "?")), ["key", "list.0.key", "set"].map(path));
    assert_eq!(from_prior(&value(&schema, json!({"key": "k"}))), ["list", "set"].map(path));
}

use super::*;
use crate::addr::ResourceMode;
use crate::schema::ProviderSchema;
use expect_test::{expect, expect_file};
use serde_json::json;
use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

fn varied() -> Schema {
    let blocks = leaf().block("group", Nesting::Group, Schema::new());
    Schema::new()
        .version(3)
        .attribute("any", Attribute::optional(Type::Dynamic).write_only())
        .attribute("name", Attribute::required(Type::String).forces_replacement())
        .attribute("nested", Attribute::nested(Nesting::Map, leaf()).sensitive())
        .attribute(
            "tags",
            Attribute { deprecated: true, ..Attribute::optional(Type::map(Type::Number)) },
        )
        .counted_block("list", Nesting::List, blocks, 1..=2)
        .block("set", Nesting::Set, leaf())
}

#[test]
fn the_stored_form_is_stable() {
    let mut written = String::new();
    varied().write_stored(&mut written);
    expect_file!["../../../tests/fixtures/schema-v1.json"].assert_eq(&written);
    let loaded = Schema::parse_stored(&written).unwrap();
    let mut again = String::new();
    loaded.write_stored(&mut again);
    assert_eq!((loaded.ty(), &again), (varied().ty(), &written));
}

#[test]
fn a_damaged_stored_form_is_refused() {
    let deep = r#"{"nesting":"list","members":{"b":"#.repeat(10_000);
    let members = [
        "{}",
        r#"{"type":"text"}"#,
        r#"{"nesting":"heap"}"#,
        r#"{"type":"bool","flags":["x"]}"#,
        &deep,
    ];
    for member in members {
        assert!(
            Schema::parse_stored(&format!(
                r#"{{"format":1,"version":0,"members":{{"a":{member}}}}}"#
            ))
            .is_err()
        );
    }
    assert!(Schema::parse_stored(r#"{"format":2,"version":0,"members":{}}"#).is_err());
}

#[test]
fn removed_attributes_are_stripped_and_the_rest_kept_exactly() {
    let stored = r#"{"any":{"value":{"gone":1}},"gone":1,"list":[{"arg":"a","gone":[]}],
        "nested":{"k":{"gone":null}},"tags":{"gone":12345678901234567890123.10}}"#;
    let kept = r#"{"any":{"value":{"gone":1}},"list":[{"arg":"a"}],"nested":{"k":{}},"tags":{"gone":12345678901234567890123.10}}"#;
    assert_eq!(varied().strip_removed(stored), kept);
    for untouched in [kept, "not json", r#"{"list":7}"#] {
        assert!(matches!(varied().strip_removed(untouched), Cow::Borrowed(_)));
    }
}

#[test]
fn paths_that_cannot_exist_are_explained() {
    for sound in [
        "name",
        "any.x.0",
        "tags.[k",
        "tags.k",
        "nested.[k.arg",
        "list.0.group",
        "list.[arg",
        "set",
    ] {
        assert_eq!(varied().check_path(&path(sound)), Ok(()), "{sound}");
    }
    let unsound = ["nmae", "name.x", "nested.[k.agr", "list.arg", "list.0.[arg", "set.0"];
    expect![[r#"
        There is no attribute or block named "nmae". Did you mean "name"?
        A value of type string has no part "x".
        There is no attribute named "agr". Did you mean "arg"?
        The "list" blocks are a list: pick one, as in list[0].
        A block has no keys or indexes: name one of its attributes after a dot.
        The "set" blocks are a set, so none can be picked out.
    "#]]
    .assert_eq(&unsound.map(|it| varied().check_path(&path(it)).unwrap_err() + "\n").concat());
}

#[test]
fn a_nested_attribute_may_omit_only_what_is_optional() {
    let inner = leaf().attribute("port", Attribute::required(Type::Number));
    let schema = Schema::new().attribute("b", Attribute::nested(Nesting::List, inner));
    let convert = |json: Json| schema.attributes["b"].convert(&json.into());
    assert_eq!(
        convert(json!([{"port": "1"}])).ok().as_ref(),
        value(&schema, json!({"b": [{"port": 1}]})).get("b")
    );
    assert!(convert(json!([{"arg": "a"}])).unwrap_err().to_string().contains("port"));
}

#[test]
fn a_lazy_schema_is_decoded_once_and_only_when_asked_for() {
    let mut provider = ProviderSchema::new().data_source("a", leaf());
    let decoded = Arc::new(AtomicUsize::new(0));
    let count = decoded.clone();
    let decode = move || Ok(leaf().version(count.fetch_add(1, Ordering::Relaxed) as u64));
    provider.insert_lazy(ResourceMode::Managed, "b".into(), Box::new(decode));
    assert_eq!(provider.type_names(ResourceMode::Managed).collect::<Vec<_>>(), ["b"]);
    assert!(provider.get(ResourceMode::Managed, "a").unwrap().is_none());
    assert_eq!(decoded.load(Ordering::Relaxed), 0);
    assert!((0..2).all(|_| provider.get(ResourceMode::Managed, "b").unwrap().is_some()));
    assert_eq!(decoded.load(Ordering::Relaxed), 1);
}

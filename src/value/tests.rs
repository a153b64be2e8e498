use super::unify::convertible;
use super::*;
use fastrand::Rng;
use std::hash::BuildHasher;

type Parse = fn(&str, &Type) -> Result<Value, ValueError>;

const NAMES: [&str; 6] = ["a", "b", "type", "value", "unknown", "sensitive"];
const TEXTS: [&str; 9] =
    ["", "a", "1", "true", "<&>\"\\", "\n\0\u{2028}", "e\u{301}", "😀", "${x}"];
const NUMBERS: [&str; 9] =
    ["0", "-1", "7", "0.1", "-2.5e-9", "9007199254740993", "1e40", "123456789012", "123456789013"];

fn number(text: &str) -> Number {
    text.parse().unwrap()
}

fn any_type(rng: &mut Rng, depth: usize) -> Type {
    let count = rng.usize(..4);
    match rng.u8(..if depth == 0 { 3 } else { 8 }) {
        0 => Type::Bool,
        1 => Type::Number,
        2 => Type::String,
        3 => Type::list(any_type(rng, depth - 1)),
        4 => Type::set(any_type(rng, depth - 1)),
        5 => Type::map(any_type(rng, depth - 1)),
        6 => Type::tuple((0..count).map(|_| any_type(rng, depth - 1))),
        _ => Type::object((0..count).map(|_| (NAMES[rng.usize(..6)], any_type(rng, depth - 1)))),
    }
}

/// The type with some of its parts left open.
fn loosened(rng: &mut Rng, ty: &Type) -> Type {
    match ty {
        _ if rng.u8(..4) == 0 => Type::Dynamic,
        Type::Object(object) => {
            Type::object(object.iter().map(|(name, ty)| (name, loosened(rng, ty))))
        }
        Type::Tuple(parts) => Type::tuple(parts.iter().map(|ty| loosened(rng, ty))),
        _ => ty.clone(),
    }
}

/// With `pending`, parts of it are unknown or sensitive.
fn any_value(rng: &mut Rng, ty: &Type, pending: bool) -> Value {
    let count = rng.usize(..4);
    let value = match (rng.u8(..10), ty) {
        (0, _) => Value::null(ty.clone()),
        (1, _) if pending => {
            let prefix = Some("p-".into());
            let min = Some((number("0.5"), rng.bool()));
            let known = Refinement {
                not_null: rng.bool(),
                prefix,
                min,
                max: None,
                min_length: count,
                max_length: Some(9),
            };
            Value::refined(ty.clone(), known)
        }
        (_, Type::Number) => number(NUMBERS[rng.usize(..9)]).into(),
        (_, Type::String) => TEXTS[rng.usize(..9)].into(),
        (_, Type::List(of)) => {
            Value::list((**of).clone(), (0..count).map(|_| any_value(rng, of, pending)).collect())
        }
        (_, Type::Set(of)) => {
            Value::set((**of).clone(), (0..count).map(|_| any_value(rng, of, pending)).collect())
        }
        (_, Type::Map(of)) => Value::map(
            (**of).clone(),
            (0..count).map(|_| (TEXTS[rng.usize(..9)], any_value(rng, of, pending))),
        ),
        (_, Type::Tuple(parts)) => Value::tuple(parts.iter().map(|ty| any_value(rng, ty, pending))),
        (_, Type::Object(object)) => {
            Value::object(object.iter().map(|(name, ty)| (name, any_value(rng, ty, pending))))
        }
        _ => rng.bool().into(),
    };
    if pending && rng.u8(..8) == 0 { value.sensitive() } else { value }
}

fn for_seeds(pending: bool, check: impl Fn(&mut Rng, &Type, &Value)) {
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let ty = any_type(&mut rng, 3);
        let value = any_value(&mut rng, &ty, pending);
        let run = std::panic::AssertUnwindSafe(|| check(&mut rng, &ty, &value));
        assert!(std::panic::catch_unwind(run).is_ok(), "seed {seed}");
    }
}

fn json(value: &Value, ty: &Type) -> String {
    let mut text = String::new();
    value.write_json(ty, &mut text).unwrap();
    text
}

fn stored(value: &Value, ty: &Type) -> String {
    let mut text = String::new();
    value.write_stored(ty, &mut text);
    text
}

#[test]
fn typed_json_reads_back() {
    for_seeds(false, |rng, ty, value| {
        let declared = loosened(rng, ty);
        let text = json(value, &declared);
        serde_json::from_str::<serde_json::Value>(&text).unwrap();
        // A null keeps only its declared type.
        let back = Value::parse_json(&text, &declared).unwrap().convert(ty).unwrap();
        assert_eq!(back, *value);
        let hasher = foldhash::fast::FixedState::default();
        assert_eq!(hasher.hash_one(&back), hasher.hash_one(value));
        let plain = value.to_json_string();
        assert_eq!(Value::parse_plain_json(&plain).unwrap().convert(ty).unwrap(), *value);
    });
}

#[test]
fn the_stored_form_reads_back_under_any_declared_type() {
    for_seeds(true, |rng, ty, value| {
        for declared in [loosened(rng, ty), any_type(rng, 2)] {
            let text = stored(value, &declared);
            let back = Value::parse_stored(&text, &declared).unwrap();
            assert_eq!(back, *value);
            assert_eq!(stored(&back, &declared), text);
        }
    });
}

#[test]
fn the_stored_form_is_stable_and_holds_nothing_ephemeral() {
    let known = Refinement { prefix: Some("i-".into()), ..Refinement::NOT_NULL };
    let value = Value::object([
        ("id", Value::refined(Type::String, known)),
        ("key", Value::from("hush").marked(Marks::EPHEMERAL)),
        ("tags", Value::map(Type::Number, [("n", Value::from(1).sensitive())])),
    ]);
    let declared =
        Type::object([("id", Type::String), ("key", Type::String), ("tags", Type::Dynamic)]);
    assert_eq!(
        stored(&value, &declared),
        r#"[{"unknown":{"not_null":true,"prefix":"i-"}},null,{"type":["map","number"],"value":["n",{"sensitive":1}]}]"#
    );
}

#[test]
fn damaged_text_is_refused_or_gives_the_declared_type() {
    for_seeds(false, |rng, ty, value| {
        let declared = loosened(rng, ty);
        let parsers: [(_, Parse); 2] = [
            (json(value, &declared), Value::parse_json),
            (stored(value, &declared), Value::parse_stored),
        ];
        for (position, (text, parse)) in parsers.into_iter().enumerate() {
            let mut chars: Vec<char> = text.chars().collect();
            let at = rng.usize(..chars.len());
            chars.splice(
                at..at + rng.usize(..2),
                rng.choice("[]{},:\"\\u0-e.é ".chars().collect::<Vec<_>>()),
            );
            let damaged = String::from_iter(chars);
            if let Ok(read) = parse(&damaged, &declared) {
                assert!(position == 1 || read.conforms_to(&declared), "{damaged}");
                assert!(
                    serde_json::from_str::<serde::de::IgnoredAny>(&damaged).is_ok(),
                    "{damaged}"
                );
            }
        }
    });
}

#[test]
fn decoders_bound_their_depth() {
    let nested = |open: &str, core: &str, close: &str, levels| {
        [open.repeat(levels), core.into(), close.repeat(levels)].concat()
    };
    let too_deep =
        |error: ValueError| assert!(error.message.contains("levels deep"), "{}", error.message);
    too_deep(Value::parse_plain_json(&nested("[", "1", "]", 100_000)).unwrap_err());
    too_deep(Type::parse_json(&nested("[\"list\",", "\"bool\"", "]", 100_000)).unwrap_err());
    let wrappers = nested("{\"value\":", "null", ",\"type\":\"dynamic\"}", 1000);
    too_deep(Value::parse_json(&wrappers, &Type::Dynamic).unwrap_err());

    let deep = Value::parse_plain_json(&nested("{\"a\":", "1", "}", MAX_DEPTH - 1)).unwrap();
    assert_eq!(Value::parse_json(&json(&deep, &Type::Dynamic), &Type::Dynamic).unwrap(), deep);
    assert_eq!(Value::parse_stored(&stored(&deep, &Type::Dynamic), &Type::Dynamic).unwrap(), deep);
}

#[test]
fn strings_are_escaped_as_in_state_files() {
    let value = Value::from("<a&b>\u{2028}\x08\x1f\x7fé");
    assert_eq!(value.to_json_string(), "\"\\u003ca\\u0026b\\u003e\\u2028\\b\\u001f\x7fé\"");
    let read = Value::parse_plain_json(r#""\ud83d\ude00 \ud83d\u0041 e\u0301""#).unwrap();
    assert_eq!(read.as_str(), Some("😀 \u{fffd}A é"));
}

#[test]
fn a_conversion_gives_the_type_asked_for_and_keeps_secrets() {
    for_seeds(true, |rng, ty, value| {
        assert_eq!(value.convert(&loosened(rng, ty)).unwrap(), *value);
        for _ in 0..8 {
            let target = any_type(rng, 2);
            let target = loosened(rng, &target);
            let Ok(converted) = value.convert(&target) else { continue };
            assert!(converted.conforms_to(&target) && converted.ty().conforms_to(&target));
            assert!(
                converted.marks().has(Marks::SENSITIVE) || !value.marks().has(Marks::SENSITIVE)
            );
            assert_eq!(converted.is_null(), value.is_null());
        }
    });
}

#[test]
fn types_convert_to_what_they_unify_to() {
    for_seeds(false, |rng, ty, _| {
        let types = [ty.clone(), any_type(rng, 2)];
        assert_eq!(unify(&[ty.clone(), ty.clone()]).as_ref(), Some(ty));
        if let Some(unified) = unify(&types) {
            assert!(types.iter().all(|ty| convertible(ty, &unified)), "{types:?} to {unified:?}");
        }
    });
}

#[test]
fn marks_can_be_taken_off_and_put_back() {
    for_seeds(true, |_, _, value| {
        let paths = value.marked_paths(Marks::SENSITIVE);
        let bare = value.unmarked();
        assert!(paths.is_sorted() && !bare.is_sensitive());
        assert_eq!(paths.is_empty(), !value.is_sensitive());
        assert_eq!(bare.marked_at(&paths, Marks::SENSITIVE), *value);
    });
}

#[test]
fn a_set_does_not_depend_on_the_order_it_was_given_in() {
    for_seeds(false, |rng, ty, _| {
        let mut elements: Vec<Value> = (0..6).map(|_| any_value(rng, ty, false)).collect();
        let set = Value::set(ty.clone(), elements.clone());
        elements.extend_from_within(..3);
        rng.shuffle(&mut elements);
        assert_eq!(Value::set(ty.clone(), elements), set);
    });
}

#[test]
fn secrets_stay_out_of_text() {
    let secret = Value::object([("hush", Value::from("hush"))]).sensitive();
    let value =
        Value::object([("a b", secret), ("c", Value::from("hush").marked(Marks::EPHEMERAL))]);
    assert_eq!(format!("{value:?}"), r#"{ "a b" = (sensitive value), c = (ephemeral value) }"#);
    let error = value.convert(&Type::map(Type::map(Type::Number))).unwrap_err();
    assert_eq!(error.to_string(), r#"["a b"]: a number is required"#);
    assert!(
        !value
            .deserialize::<std::collections::BTreeMap<String, u8>>()
            .unwrap_err()
            .to_string()
            .contains("hush")
    );
}

#[test]
fn rust_types_go_through_serde() {
    #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Disk {
        size: u64,
        tags: Vec<String>,
    }
    let disk = Disk { size: u64::MAX, tags: vec!["a".into()] };
    let value = Value::from_serialize(&disk).unwrap();
    assert_eq!(value.to_string(), r#"{ size = 18446744073709551615, tags = ["a"] }"#);
    assert_eq!(value.deserialize::<Disk>().unwrap(), disk);
    let pending = value.with("size", Value::unknown(Type::Number));
    assert_eq!(pending.to_json().unwrap_err().to_string(), "size: the value is not known yet");
}

#[test]
fn floats_survive_and_print_as_they_parse() {
    let mut rng = Rng::with_seed(1);
    let edges =
        [0.0, -0.0, f64::MAX, f64::MIN_POSITIVE, 5e-324, 0.1, 9.223372036854776e18, f64::INFINITY];
    for float in
        (0..400).map(|_| f64::from_bits(rng.u64(..))).chain(edges).filter(|float| !float.is_nan())
    {
        let exact = Number::from_f64(float).unwrap();
        assert_eq!(exact.exact_f64().map(f64::to_bits), Some(float.to_bits()));
        assert_eq!(exact.to_string().parse::<f64>().unwrap().to_bits(), float.to_bits());
        assert_eq!(number(&format!("{float:e}")).to_f64().to_bits(), float.to_bits());
    }
    assert_eq!(
        Value::from(Number::from_f64(2f64.powi(60)).unwrap()).to_json_string(),
        "1152921504606846976"
    );
    assert_eq!(number("0.1").exact_f64(), None);
    assert_eq!(Number::from_f64(0.1), Some(number("0.1")));
}

#[test]
fn integers_hand_over_on_overflow() {
    let mut rng = Rng::with_seed(2);
    let mut draw = || [rng.i64(..), rng.i64(-9..9), i64::MIN, i64::MAX][rng.usize(..4)];
    for _ in 0..1000 {
        let a = i128::from(draw());
        let b = i128::from(draw());
        let wide = |integer: i128| number(&integer.to_string());
        assert_eq!(wide(a).add(&wide(b)).unwrap(), wide(a + b));
        assert_eq!(wide(a).sub(&wide(b)).unwrap(), wide(a - b));
        assert_eq!(wide(a).mul(&wide(b)).unwrap(), wide(a * b));
        assert_eq!(wide(a).rem(&wide(b)).unwrap(), wide(a.checked_rem(b).unwrap_or(a)));
        assert_eq!(wide(a * b).div(&wide(b)).ok(), (b != 0).then(|| wide(a)));
    }
}

#[test]
fn numbers_out_of_range_are_refused() {
    for text in ["1e999999999", "1e-999999999", "1e20000", "1p99999", &"9".repeat(1_000_000)] {
        assert!(text.parse::<Number>().unwrap_err().message.contains("out of range"));
    }
    assert!(number("1e19000").mul(&number("1e19000")).is_err());
    for text in ["", "-", ".", "1e", "0x10", "1_0", " 1", "--1", "NaN", "1.2.3"] {
        assert!(text.parse::<Number>().is_err(), "{text}");
    }
}

#[test]
fn an_infinity_is_found_at_any_depth() {
    let infinity = Value::from(Number::from_f64(f64::INFINITY).unwrap());
    let holder = Value::object([("share", Value::tuple([1.into(), infinity]))]);
    assert!(holder.check_finite().unwrap_err().to_string().starts_with("share[1]"));
    assert!(!holder.sensitive().check_finite().unwrap_err().to_string().contains("share"));
    assert!(Value::tuple([1.into(), Value::unknown(Type::Number)]).check_finite().is_ok());
}

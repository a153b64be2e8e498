use super::{decode, encode};
use crate::value::{MAX_DEPTH, Number, Refinement, Type, Value};
use fastrand::Rng;

fn number(text: &str) -> Value {
    text.parse::<Number>().unwrap().into()
}

fn random_type(rng: &mut Rng, depth: usize) -> Type {
    let kind = rng.u8(..if depth == 0 { 3 } else { 8 });
    let size = rng.usize(..4);
    let mut inner = || random_type(rng, depth - 1);
    match kind {
        0 => Type::Bool,
        1 => Type::Number,
        2 => Type::String,
        3 => Type::list(inner()),
        4 => Type::set(inner()),
        5 => Type::map(inner()),
        6 => Type::tuple((0..size).map(|_| inner())),
        _ => Type::object((0..size).map(|at| (format!("a{at}"), inner()))),
    }
}

fn random_value(rng: &mut Rng, ty: &Type) -> Value {
    let size = rng.usize(..4);
    match (rng.u8(..12), ty) {
        (0, _) => Value::null(ty.clone()),
        (1, _) => Value::unknown(ty.clone()),
        (2, _) => {
            let refinement = Refinement {
                not_null: rng.bool(),
                prefix: Some("arn:".into()),
                min: Some((rng.i64(..0).into(), rng.bool())),
                max: Some(("1.5".parse().unwrap(), rng.bool())),
                min_length: size,
                max_length: Some(size + 300),
            };
            Value::refined(ty.clone(), refinement)
        }
        (_, Type::Bool) => rng.bool().into(),
        (3..6, Type::Number) => (rng.i64(..) >> rng.u32(..64)).into(),
        (6..8, Type::Number) => number(&rng.i128(..).to_string()),
        (_, Type::Number) => number(&format!("{}.{}", rng.i16(..), rng.u8(..))),
        (_, Type::List(of)) => {
            Value::list((**of).clone(), (0..size).map(|_| random_value(rng, of)).collect())
        }
        (_, Type::Set(of)) => {
            Value::set((**of).clone(), (0..size).map(|_| random_value(rng, of)).collect())
        }
        (_, Type::Map(of)) => Value::map(
            (**of).clone(),
            (0..size).map(|at| (format!("k{at}"), random_value(rng, of))),
        ),
        (_, Type::Tuple(types)) => Value::tuple(types.iter().map(|ty| random_value(rng, ty))),
        (_, Type::Object(object)) => {
            Value::object(object.iter().map(|(name, ty)| (name, random_value(rng, ty))))
        }
        _ => "é\0🦀".repeat(size * size * size * 3).into(),
    }
}

#[test]
fn random_values_survive_a_round_trip_and_damage_causes_no_panic() {
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let ty = random_type(rng, 3);
        let value = random_value(rng, &ty);
        for declared in [&ty, &Type::Dynamic] {
            let mut bytes = encode(&value, declared).unwrap();
            assert_eq!(decode(&bytes, declared).as_ref(), Ok(&value), "seed {seed}");
            assert!(decode(&bytes[..rng.usize(..bytes.len())], declared).is_err(), "seed {seed}");
            for _ in 0..4 {
                let at = rng.usize(..bytes.len());
                bytes[at] = rng.u8(..);
                if let Ok(damaged) = decode(&bytes, declared) {
                    assert!(
                        decode(&encode(&damaged, declared).unwrap(), declared).is_ok(),
                        "seed {seed}"
                    );
                }
            }
        }
    }
}

#[test]
fn the_bytes_are_those_of_the_wire_format() {
    let prefixed = Value::refined(
        Type::String,
        Refinement { prefix: Some("a-".into()), ..Refinement::NOT_NULL },
    );
    let cases: [(Value, Type, &[u8]); 10] = [
        (Value::unknown(Type::String), Type::String, b"\xd4\0\0"),
        (Value::unknown(Type::Dynamic), Type::Dynamic, b"\xd4\0\0"),
        (Value::null(Type::Dynamic), Type::Dynamic, b"\xc0"),
        (Value::null(Type::Bool), Type::Dynamic, b"\x92\xc4\x06\"bool\"\xc0"),
        (prefixed, Type::String, b"\xc7\x07\x0c\x82\x01\xc2\x02\xa2a-"),
        (300.into(), Type::Number, b"\xcd\x01\x2c"),
        (number("0.5"), Type::Number, b"\xcb\x3f\xe0\0\0\0\0\0\0"),
        (number("0.1"), Type::Number, b"\xa30.1"),
        (number("18446744073709551616"), Type::Number, b"\xb418446744073709551616"),
        (
            Number::from_f64(f64::INFINITY).unwrap().into(),
            Type::Number,
            b"\xcb\x7f\xf0\0\0\0\0\0\0",
        ),
    ];
    for (value, ty, bytes) in cases {
        assert_eq!(encode(&value, &ty).unwrap(), bytes, "{value}");
        assert_eq!(decode(bytes, &ty).unwrap(), value);
    }
}

#[test]
fn a_large_whole_float_is_sent_as_its_shortest_decimal() {
    let float = decode(b"\xcb\x43\xf0\0\0\0\0\0\0", &Type::Number).unwrap();
    assert_eq!(float, number("18446744073709551616"));
    assert_eq!(encode(&float, &Type::Number).unwrap(), b"\xb418446744073709550000");
}

#[test]
fn other_writers_choices_are_accepted() {
    let pair = Type::object([("a", Type::Number), ("b", Type::Bool)]);
    let unsorted =
        decode(b"\x82\xa1b\xc3\xa1a\xcf\xff\xff\xff\xff\xff\xff\xff\xff", &pair).unwrap();
    assert_eq!(unsorted, Value::object([("a", u64::MAX.into()), ("b", true.into())]));
    let later_refinement =
        decode(b"\xc7\x07\x0c\x82\x63\x92\x01\x02\x01\xc2", &Type::Bool).unwrap();
    assert_eq!(later_refinement, Value::refined(Type::Bool, Refinement::NOT_NULL));
    let untyped_null = decode(b"\x92\xc0\x92\xa6\"bool\"\xc3", &Type::list(Type::Dynamic)).unwrap();
    assert_eq!(untyped_null, Value::list(Type::Bool, vec![Value::null(Type::Bool), true.into()]));
}

#[test]
fn bad_bytes_are_refused_with_their_place() {
    let pair = Type::object([("a", Type::list(Type::Number)), ("b", Type::Bool)]);
    let cases: [&[u8]; 7] = [
        b"\x82\xa1a\xdd\xff\xff\xff\xff",
        b"\x82\xa1a\x91\xdb\xff\xff\xff\xff",
        b"\x82\xa1a\x91\xcb\x7f\xf8\0\0\0\0\0\0",
        b"\x82\xa1b\xc3\xa1b\xc3",
        b"\x82\xa1c\xc3",
        b"\xdf\xff\xff\xff\xff",
        b"\xc0\xc0",
    ];
    let errors: String =
        cases.iter().map(|bytes| format!("{}\n", decode(bytes, &pair).unwrap_err())).collect();
    expect_test::expect![[r#"
        a[0]: the data ends too early
        a[0]: the data ends too early
        a[0]: expected a number
        an attribute is given twice
        the schema has no attribute "c"
        expected an object of 2 attributes, not 4294967295
        more data follows the value
    "#]]
    .assert_eq(&errors);
}

#[test]
fn depth_is_bounded() {
    let level = b"\x92\xb5[\"tuple\",[\"dynamic\"]]\x91";
    let nested = |depth: usize| [level.repeat(depth), vec![0xc0]].concat();
    let deepest = decode(&nested(MAX_DEPTH), &Type::Dynamic).unwrap();
    assert!(encode(&deepest, &Type::Dynamic).is_ok());
    assert!(decode(&nested(100_000), &Type::Dynamic).unwrap_err().message.contains("levels deep"));
    assert!(decode(&b"\x92\xa9\"dynamic\"".repeat(100_000), &Type::Dynamic).is_err());
}

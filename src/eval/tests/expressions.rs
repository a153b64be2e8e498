use super::*;
use expect_test::expect;

#[test]
fn logical_operators_hide_the_errors_of_an_operand_that_does_not_matter() {
    check(expect![[r#"
        false && [][0]  =>  false
        [][0] || true  =>  true
        true && [][0]  =>  Invalid index at `[][0]`. There is no element with the index 0: the length is 0.
        true && null  =>  false
        false || null  =>  Invalid operand at `null`. The value is null, where a bool is required.
        false && "x"  =>  Invalid operand at `"x"`. This value is not suitable: a bool is required, and only "true" and "false" convert to one.
        local.bool && false  =>  false
        local.bool && [][0]  =>  ?(bool, not null)
        [][0] && local.bool  =>  Invalid index at `[][0]`. There is no element with the index 0: the length is 0.
        false && sensitive(true)  =>  sensitive(false)
    "#]]);
}

#[test]
fn an_arm_that_fails_still_decides_the_type() {
    check(expect![[r#"
        true ? 1 : "a${[][0]}"  =>  "1"
        true ? [1] : [[][0], "a"]  =>  list["1"]
        true ? [1] : [for x in [1, 2] : "a${x.y}"]  =>  list["1"]
        true ? 1 : upper([][0])  =>  1
        true ? true : [][0] + 1  =>  Inconsistent conditional result types at `true : [][0] + 1`. Both results must convert to one type, but the first is a bool and the second a number.
        true ? { a = { b = 1 } } : { a = { b = [] } }  =>  Inconsistent conditional result types at `{ a = { b = 1 } } : { a = { b = [] } }`. Both results must convert to one type, but in the attribute "a", in the attribute "b", the first is a number and the second a tuple.
        local.bool ? 1 : [][0]  =>  ?(any type)
    "#]]);
}

#[test]
fn refinements_pass_through() {
    check(expect![[r#"
        local.bool ? 1 : 2  =>  ?(number, not null, 1 to 2)
        local.bool ? 1 : 1  =>  1
        (local.bool ? 1 : 2) > 0  =>  true
        (local.bool ? 1 : 2) >= 1  =>  ?(bool, not null)
        (local.bool ? 1 : 2) == 3  =>  false
        local.bool ? "a" : null  =>  ?(string)
        local.bool ? tolist(["a"]) : tolist(["b"])  =>  list[?(string)]
        (local.bool ? tolist(["a"]) : tolist(["b", "c"]))[*]  =>  ?(list of string, not null, length 1 to 2)
        local.number + 1 == null  =>  false
        "a-${local.string}-b"  =>  ?(string, not null, a-…)
        "ab${local.string}"  =>  ?(string, not null, a…)
        "a-${local.string}" == "b"  =>  false
        "%{ for x in local.list }${x}%{ endfor }"  =>  ?(string, not null)
        [local.string] == []  =>  false
        { a = local.string, b = 1 } == { a = "x", b = 2 }  =>  false
    "#]]);
}

#[test]
fn unknowns_keep_what_type_they_can() {
    check(expect![[r#"
        local.list[0]  =>  ?(string)
        local.object.a  =>  ?(string)
        local.object.b  =>  Unsupported attribute at `local.object.b`. This object has no attribute "b". Did you mean "a"?
        local.any.a[0]  =>  ?(any type)
        tomap({ a = 1 })[local.string]  =>  ?(number)
        local.string[*]  =>  ?(any type)
        local.object[*].a  =>  [?(string)]
        tolist([])[*].a  =>  list[]
        null[*]  =>  []
        [for x in local.list : x]  =>  ?(any type)
        [for x in [1, 2] : local.string]  =>  [?(string), ?(string)]
        [for x in [1, 2] : x if local.bool]  =>  ?(any type)
        { (local.string) = 1 }  =>  ?(any type)
        tolist(toset(["a", local.string]))  =>  ?(list of string)
        toset([local.string, null, "b", local.string, "a", "b"])  =>  set["a", "b", ?(string), ?(string), null]
    "#]]);
}

#[test]
fn marks_pass_to_what_is_computed() {
    check(expect![[r#"
        sensitive(1) + 1  =>  sensitive(2)
        [1] == [sensitive(1)]  =>  sensitive(true)
        "a${local.ephemeral}${sensitive(1)}"  =>  ephemeral(sensitive("ahush1"))
        sensitive(true) ? 1 : 2  =>  sensitive(1)
        true ? 1 : sensitive(2)  =>  sensitive(1)
        true ? [1] : [sensitive(2)]  =>  [1]
        sensitive({ a = [1] }).a[0]  =>  sensitive(1)
        [1][sensitive(0)]  =>  sensitive(1)
        sensitive([{ a = 1 }])[*].a  =>  sensitive([1])
        [for x in sensitive([1]) : x]  =>  sensitive([1])
        [for x in [1] : sensitive(x)]  =>  [sensitive(1)]
        [for x in [1] : x if sensitive(false)]  =>  sensitive([])
        { (sensitive("a")) = 1 }  =>  sensitive({a = 1})
        toset([sensitive(1)])  =>  sensitive(set[1])
        max(sensitive([1, 2])...)  =>  sensitive(2)
        upper(sensitive(local.string))  =>  sensitive(?(string, not null))
    "#]]);
}

#[test]
fn errors_name_the_place_and_come_together() {
    check(expect![[r#"
        { name = 1 }.nmae  =>  Unsupported attribute at `{ name = 1 }.nmae`. This object has no attribute "nmae". Did you mean "name"?
        tomap({ name = 1 })["nmae"]  =>  Invalid index at `tomap({ name = 1 })["nmae"]`. There is no element with the key "nmae". Did you mean "name"?
        [1][1]  =>  Invalid index at `[1][1]`. There is no element with the index 1: the length is 1.
        [1][0.5]  =>  Invalid index at `[1][0.5]`. An index must be a whole number from 0 up.
        toset([1])[0]  =>  Invalid index at `toset([1])[0]`. The elements of a set have no index or key. Use tolist or a for expression.
        [{ a = 1 }].a  =>  Unsupported attribute at `[{ a = 1 }].a`. This is a tuple, which has no attributes. To take "a" from each element, write [*].a.
        ["a" + 1, !2]  =>  Invalid operand at `"a"`. This value is not suitable: a number is required.
          and Invalid operand at `2`. This value is not suitable: a bool is required, not a number.
        "a${[]}"  =>  Invalid template interpolation value at `[]`. Only a string, number or bool can be part of a string, and this is a tuple.
        0 / 0  =>  Operation failed at `0 / 0`. There is no result: zero divided by zero has no value.
        [for x in [1, 2, 3] : x.a]  =>  Unsupported attribute at `x.a`. This is a number, which has no attribute "a".
        [for x in null : x]  =>  Invalid for collection at `null`. A list, set, tuple, map or object is required, and this is null.
        [for x in [] : x if "a"]  =>  Invalid for condition at `"a"`. This value is not suitable: a bool is required, and only "true" and "false" convert to one.
        { for x in [1, 1] : x => x }  =>  Duplicate object key at `x`. Two elements give the key "1". To group the values of equal keys, write ... after the value.
        try(local.missing, 1)  =>  Undeclared at `local.missing`.
        true ? 1 : local.missing  =>  Undeclared at `local.missing`.
    "#]]);
}

#[test]
fn numbers_round_at_their_own_precision() {
    check(expect![[r#"
        0.1 + 0.2  =>  0.3
        length([1, 2]) / length([1, 2, 3])  =>  0.6666666666666666667
        pow(2, 64)  =>  18446744073709550000
        pow(2, 64) + 1  =>  18446744073709551617
        pow(0.1, 1) == 0.1  =>  true
        pow(0.1, 1) > 0.1  =>  true
        0 * -1  =>  -0
        -7 % 3  =>  -1
        5.5 % 0  =>  5.5
        1 / 0  =>  +Inf
        toset([[10], [9], [1e10], [0.00001]])  =>  set[[10], [10000000000], [0.00001], [9]]
    "#]]);
}

#[test]
fn a_literal_key_asks_for_that_instance_alone() {
    check(expect![[r#"
        thing.a[0].id  =>  "first"
        thing.a[1].id  =>  Undeclared at `thing.a[1].id`.
    "#]]);
}

#[test]
fn long_splats_are_told_apart() {
    check(expect![[r#"
        [for all in [[for n in range(40) : { a = n, b = -n }]] : [(all[*].a)[3], (all[*].b)[3], (all[*].a)[4]]]  =>  [[3, -3, 4]]
        [for all in [[for n in range(40) : [n, -n]]] : [for at in [0, 1] : (all[*][at])[3]]]  =>  [[3, -3]]
        [for all in [[for n in range(40) : { a = n }]] : [(sensitive(all)[*].a)[3], (all[*].a)[3], can(all[*].c), can(all[*].c)]]  =>  [[sensitive(3), 3, false, false]]
    "#]]);
}

#[test]
fn errors_never_show_a_secret() {
    let texts = [
        r#"{ a = 1 }[sensitive("hush")]"#,
        r#"sensitive({ hush = 1 }).husk"#,
        r#"sensitive({ hush = 1 })["husk"]"#,
        r#"[for key in sensitive(["hush"]) : {}[key]]"#,
        r#"[for item in sensitive([{ hush = 1 }]) : item.husk]"#,
        r#"sensitive([{ hush = 1 }])[*].husk"#,
        r#"{ for key in sensitive(["hush", "hush"]) : key => 1 }"#,
        r#"{ for n in [1, 2] : local.ephemeral => n }"#,
        r#"[for path in sensitive(["hush"]) : file(path)]"#,
        r#"try(file(sensitive("hush")))"#,
        r#"true ? sensitive({ hush = [] }) : { a = 1 }"#,
        r#"templatestring(sensitive("$${hush}"), {})"#,
        r#"templatestring("$${{}[key]}", { key = sensitive("hush") })"#,
        r#"templatestring("$${husk}", sensitive({ hush = 1 }))"#,
    ];
    for text in texts {
        let Err(Failure::Errors(errors)) = evaluate(text) else { panic!("{text} should fail") };
        assert!(errors.iter().all(|error| !error.detail().contains("hush")), "{text}: {errors:?}");
    }
}

#[test]
fn limits_stop_the_evaluation_even_inside_try() {
    let limits = Limits { nesting: 4, collection_size: 20, string_size: 8, ..Limits::default() };
    let env = Environment { limits, ..Environment::default() };
    check_in(
        &env,
        expect![[r#"
        [[[[1]]]]  =>  [[[[1]]]]
        try([[[[[1]]]]], 0)  =>  Value is nested too deeply at `[[[[[1]]]]]`. A value may be nested at most 4 levels deep.
        can("${"12345"}${"12345"}")  =>  String is too long at `"${"12345"}${"12345"}"`. A computed string may have at most 8 bytes.
        [for a in range(9) : [for b in range(9) : b]]  =>  Collection is too large at `[for a in range(9) : [for b in range(9) : b]]`. The limit for a computed collection is 20 elements, or four times that with all that is nested in it.
    "#]],
    );
}

#[test]
fn a_value_cannot_keep_doubling() {
    let env = Environment {
        limits: Limits { collection_size: 10_000, ..Limits::default() },
        ..Environment::default()
    };
    for double in ["[a, a]", "{ x = a, y = a }", "local.bool ? [a, a] : [a, a]"] {
        let text =
            (0..40).fold("1".to_owned(), |inner, _| format!("[for a in [{inner}] : {double}][0]"));
        let Err(Failure::Errors(errors)) = evaluate_in(&env, &text) else {
            panic!("{double} should be refused")
        };
        assert_eq!(errors[0].summary(), "Collection is too large");
    }
}

#[test]
fn the_deepest_expressions_fit_the_stack() {
    let shapes = [
        ("[", "][0]"),
        ("abs(", ")"),
        ("try(", ")"),
        ("true ? ", " : 0"),
        ("[for a in [1] : ", "][0]"),
        ("{ a = ", " }.a"),
    ];
    for (open, close) in shapes {
        let source = |levels| {
            Source::new("main.tf", format!("{}1{}", open.repeat(levels), close.repeat(levels)))
        };
        let deepest = (30..=128)
            .rev()
            .find_map(|levels| parse_expression(&source(levels), &Limits::default()).ok());
        let outcome = Evaluator { env: &Environment::default(), scope: &NoReferences }
            .expr(&deepest.unwrap());
        assert_eq!(describe(outcome), "1");
    }
}

use super::*;
use expect_test::expect;

#[test]
fn try_and_can_wait_for_unknowns() {
    check(expect![[r#"
        try([][0], {}.a, 3)  =>  3
        try([local.string], 1)  =>  ?(any type)
        try(local.object.b, 1)  =>  1
        try([1, 2]...)  =>  1
        try([][0], {}.a)  =>  Error in function call at `try([][0], {}.a)`. Every argument of try failed:
        - Invalid index: There is no element with the index 0: the length is 0.
        - Unsupported attribute: This object has no attribute "a".
        can([][0])  =>  false
        can(sensitive(1))  =>  true
        can([local.string])  =>  ?(bool)
        can(1, 2)  =>  Too many function arguments at `can(1, 2)`. The function "can" takes 1 argument, but was given 2.
    "#]]);
}

#[test]
fn the_table_checks_arguments() {
    check(expect![[r#"
        upper(1)  =>  "1"
        upper(local.any)  =>  ?(string, not null)
        upper(null)  =>  Invalid function argument at `null`. The value for the "str" parameter of "upper" is not suitable: it must not be null.
        upper([])  =>  Invalid function argument at `[]`. The value for the "str" parameter of "upper" is not suitable: a string is required, not a tuple.
        upper()  =>  Not enough function arguments at `upper()`. The function "upper" takes 1 argument, but was given 0.
        uper("a")  =>  Call to unknown function at `uper("a")`. There is no function named "uper". Did you mean "upper"?
        max(1, [2, 3]...)  =>  3
        max(local.list...)  =>  ?(any type)
        max("a"...)  =>  Invalid expanding argument value at `"a"`. The argument before ... must be a list, set or tuple, and not null.
        timestamp()  =>  ?(string, not null)
    "#]]);
}

#[test]
fn registered_functions_get_plain_arguments_and_win_over_built_in_ones() {
    let signature = Signature::returning(Type::String).parameter("n", Type::Number);
    let function = Function::new(signature, |arguments| match arguments[0].as_i64() {
        Some(0) => panic!("zero"),
        Some(1) => Ok(Value::tuple([])),
        Some(number) => Ok((number + i64::from(arguments[0].is_sensitive())).into()),
        None => Err(format!("{} is not whole", arguments[0])),
    });
    let functions = Arc::new(Map::from_iter([("upper".into(), function)]));
    let env = Environment { functions, ..Environment::default() };
    check_in(
        &env,
        expect![[r#"
        upper("7")  =>  "7"
        upper(sensitive(7))  =>  sensitive("7")
        upper(local.number)  =>  ?(string)
        upper(0.5)  =>  Error in function call at `upper(0.5)`. The call of "upper" failed: 0.5 is not whole.
        upper(sensitive(0.5))  =>  Error in function call at `upper(sensitive(0.5))`. The call of "upper" failed: the reason is not shown, because it could reveal a sensitive or ephemeral argument.
        upper(0)  =>  Error in function call at `upper(0)`. The call of "upper" failed: it panicked: zero.
        upper(1)  =>  Error in function call at `upper(1)`. The call of "upper" failed: its result is of the wrong type: a string is required, not a tuple.
    "#]],
    );
}

#[test]
fn provider_calls_suspend_until_all_are_answered() {
    let run = |text: &str| {
        let env = Environment::default();
        let mut scope = Fixture::default();
        let mut passes = 1;
        loop {
            match (Evaluator { env: &env, scope: &scope }).expr(&parse(text)) {
                Err(Failure::Suspended) => scope.answered.extend(scope.asked.take()),
                outcome => return (passes, describe(outcome)),
            }
            passes += 1;
        }
    };
    assert_eq!(run("[for n in [1, 2, 3] : provider::ready::twice(n)]"), (2, "[2, 4, 6]".into()));
    assert_eq!(
        run("try(provider::ready::twice(provider::ready::twice(sensitive(1))), 0)"),
        (3, "sensitive(4)".into())
    );
    assert_eq!(run("try(provider::ready::twice(0.5), 0)"), (2, "0".into()));
    assert_eq!(run("provider::ready::twice(local.number)"), (1, "?(number)".into()));
    assert_eq!(run("provider::later::twice(1)"), (1, "?(any type)".into()));
    assert!(!run("provider::ready::twice(sensitive(1 / 4))").1.contains("0.25"));
}

#[test]
fn a_template_sees_only_its_variables() {
    check(expect![[r#"
        templatestring("%%{ for x in xs }$${x}$${y}%%{ endfor }", { xs = [1, 2], y = "," })  =>  "1,2,"
        templatestring("$${local.string}", {})  =>  Unknown template variable at `local.string`. The template was given no variable called "local". The template is rendered at main.tf line 1.
        templatestring("%%{ for x in [] }$${nmae}%%{ endfor }", { name = 1 })  =>  Unknown template variable at `nmae`. The template was given no variable called "nmae". Did you mean "name"? The template is rendered at main.tf line 1.
        templatestring("a", { "a b" = 1 })  =>  Invalid template variable name at `a`. The name "a b" must start with a letter and hold only letters, digits, _ and -. The template is rendered at main.tf line 1.
    "#]]);
}

#[test]
fn templates_may_render_themselves_but_not_for_ever() {
    let folder = tempfile::tempdir().unwrap();
    let env = Environment { base_dir: folder.path().into(), ..Environment::default() };
    let again = r#"${templatefile("t", { n = n - 1 })}"#;
    std::fs::write(
        folder.path().join("t"),
        format!("%{{ for _ in range(min(n, 1)) }}{again}%{{ endfor }}${{n}}"),
    )
    .unwrap();
    assert_eq!(describe(evaluate_in(&env, r#"templatefile("t", { n = 5 })"#)), r#""012345""#);

    std::fs::write(folder.path().join("t"), again.repeat(2)).unwrap();
    let outcome = describe(evaluate_in(&env, r#"try(templatefile("t", { n = 5 }), "")"#));
    assert!(
        outcome.starts_with("Templates are nested too deeply") && !outcome.contains('\n'),
        "{outcome}"
    );
    assert!(evaluate_in(&env, r#"try(templatefile(sensitive("t"), { n = 5 }), "")"#).is_err());
}

/// Stops after it has been asked so many times.
struct Countdown(std::cell::Cell<usize>);

impl Scope for Countdown {
    fn resolve(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        NoReferences.resolve(reference)
    }

    fn signature(&self, provider: &LocalProvider, name: &Name) -> Evaluated<Option<Signature>> {
        NoReferences.signature(provider, name)
    }

    fn call(&self, provider: &LocalProvider, name: &Name, arguments: Vec<Value>) -> Evaluated {
        NoReferences.call(provider, name, arguments)
    }

    fn is_stopped(&self) -> bool {
        self.0.replace(self.0.get().saturating_sub(1)) == 0
    }
}

#[test]
fn a_stop_ends_any_loop_and_cannot_be_caught() {
    let endless =
        "[for a in range(999) : [for b in range(999) : [for c in range(999) : 1 if false]]]";
    for text in [
        format!("try({endless}, 0)"),
        format!("true ? true : can({endless})"),
        r#"try(templatestring("%%{ for a in range(999) }x%%{ endfor }", {}), 0)"#.to_owned(),
    ] {
        let evaluator = Evaluator { env: &Environment::default(), scope: &Countdown(50.into()) };
        let Err(Failure::Errors(errors)) = evaluator.expr(&parse(&text)) else { panic!("{text}") };
        assert_eq!(
            errors.iter().map(Diagnostic::code).collect::<Vec<_>>(),
            [crate::diag::Code::Stopped]
        );
    }
}

#[test]
fn newer_functions_and_rules() {
    check(expect![[r#"
        convert(["b", "a", "b"], set(string))  =>  set["a", "b"]
        convert({ a = sensitive("1") }, object({ a = number, b = optional(bool, true) }))  =>  {a = sensitive(1), b = true}
        convert(local.any, list(string))  =>  ?(list of string)
        try(convert("x", number), 0)  =>  0
        convert(1, "string")  =>  Invalid function argument at `"string"`. The value for the "type" parameter of "convert" is not suitable: a type is required, written without quotes as in list(string).
        [contains(["a", null], null), contains(["a"], null), contains([for n in range(40) : "x"], tostring(null))]  =>  [true, false, false]
        cidrsubnets("fd00::/16", 48, 40)  =>  list["fd00::/64", "fd00:0:0:100::/56"]
        [{ a = sensitive(1) } != null, sensitive({}) != null, { a = sensitive(1) } == {}]  =>  [true, sensitive(true), sensitive(false)]
        assumenotnull(local.string) != null  =>  true
        assumenotnull(local.any)  =>  Invalid function argument at `local.any`. The value for the "value" parameter of "assumenotnull" is not suitable: its type must be known; give it one with convert.
        assumenotnull(tostring(null))  =>  Invalid function argument at `tostring(null)`. The value for the "value" parameter of "assumenotnull" is not suitable: it is not as assumed.
        assumestringprefix(local.string, "arn:")  =>  ?(string, arn:…)
        assumestringprefix("urn:x", "arn:")  =>  Invalid function argument at `"urn:x"`. The value for the "value" parameter of "assumestringprefix" is not suitable: it is not as assumed.
        assumestringprefix("urn:${local.string}", "arn:")  =>  Invalid function argument at `"urn:${local.string}"`. The value for the "value" parameter of "assumestringprefix" is not suitable: it is not as assumed.
        assumelistlength(local.list, 2, 2)  =>  list[?(string), ?(string)]
        length(assumelistlengthmin(local.list, 1)) > 0  =>  true
        assumesetlengthmax(["a", "b"], 1)  =>  Invalid function argument at `["a", "b"]`. The value for the "value" parameter of "assumesetlengthmax" is not suitable: it is not as assumed.
        assumemaplength(sensitive({ a = 1 }), 1, 2)  =>  sensitive(map{a = 1})
        assumeequal(local.string, "a")  =>  "a"
        assumeequal(1, "2")  =>  Invalid function argument at `1`. The value for the "actual_value" parameter of "assumeequal" is not suitable: it is not as assumed.
    "#]]);
}

#[test]
fn nulls_and_unknowns_adapt() {
    check(expect![[r#"
        concat(tolist([{ a = 1 }]), tolist([null]))  =>  list[{a = 1}, null]
        concat(tolist([null]), tolist([[1]]))  =>  list[null, [1]]
        concat(tolist([{ a = [1] }]), tolist([{ a = null }]))  =>  Error in function call at `concat(tolist([{ a = [1] }]), tolist([{ a = null }]))`. The call of "concat" failed: the lists have no element type in common.
        try(sensitive(local.any)["user"], "admin")  =>  ?(any type)
    "#]]);
}

#[test]
fn an_error_in_a_given_value_quotes_none_of_it() {
    for text in [
        "[hunter2]",
        "hunter2(1)",
        "{}.hunter2",
        "{ a = 1 }[\"hunter2\"]",
        "path.x[hunter2]",
        "try(tonumber(\"hunter2\"))",
    ] {
        let expr = parse_expression(&Source::secret("given", text), &Limits::default()).unwrap();
        let evaluator = Evaluator { env: &Environment::default(), scope: &NoReferences };
        let shown = Diagnostics::from(evaluator.expr(&expr).unwrap_err()).to_string();
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn each_pass_sees_the_same_impure_results() {
    let counter = std::sync::atomic::AtomicI64::new(1);
    let next = Function::new(Signature::returning(Type::Number), move |_| {
        Ok(counter.fetch_add(1, std::sync::atomic::Ordering::Relaxed).into())
    });
    let functions = Arc::new(Map::from_iter([("next".into(), next)]));
    let env = Environment { functions, ..Environment::default() };
    let expr =
        parse(r#"[for _ in [1, 2] : provider::ready::twice(templatestring("$${next()}", {}))]"#);
    let mut scope = Fixture::default();
    assert_eq!(describe(Evaluator { env: &env, scope: &scope }.expr(&expr)), "suspended");
    scope.answered.extend(scope.asked.take());
    scope.replay.rewind();
    assert_eq!(describe(Evaluator { env: &env, scope: &scope }.expr(&expr)), "[2, 4]");
}

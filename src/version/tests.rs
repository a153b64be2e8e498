use super::{Constraints, meets};

#[test]
fn the_rule_for_providers_is_stricter_than_that_for_the_language() {
    // The version, the constraint, and the answers for the language and for a provider.
    let cases = [
        ("1.11.5", ">= 1.2, < 2", true, true),
        ("1.11.5", "~> 1.4", true, true),
        ("2.0.0", "~> 1.4", false, false),
        ("1.4.9", "~>1.4.2", true, true),
        ("1.5.0", "~> 1.4.2", false, false),
        ("1.2.0", "1.2", true, true),
        ("1.2.0", "!= 1.2.0", false, false),
        ("1.11.5", "~> 0", true, false),
        ("1.3.0+b1", "1.3.0", true, false),
        ("1.3.0+b1", "1.3.0+b1", true, true),
        ("1.3.0+b1", "1.3.0+b2", true, false),
        ("1.3.0", "1.3.0+b1", true, false),
        ("1.3.0+b1", "!= 1.3.0", false, true),
        ("1.3.0+b1", ">= 1.3.0+b2, <= 1.3.0", true, true),
        ("2.0.0-beta.1", ">= 1.0", false, false),
        ("2.0.0-beta.1", "2.0.0-beta.1", true, true),
        ("2.0.0-beta.10", "> 2.0.0-beta.9", true, false),
        ("2.0.0-rc.1", "2.0.0-rc.1, ~> 1.0", false, true),
        ("1.3.0-rc.1", "1.3.0-rc.1, ~> 1.2.0", false, true),
        ("1.4.0-rc.1", "1.4.0-rc.1, ~> 1.2.0", false, false),
        ("2.0.0", "> 2.0.0-rc1", true, true),
    ];
    for (version, constraint, language, provider) in cases {
        assert_eq!(meets(version, constraint), Ok(language), "{version} {constraint}");
        let allowed = Constraints::all([constraint]).unwrap().allows(&version.parse().unwrap());
        assert_eq!(allowed, provider, "{version} {constraint}");
    }
}

#[test]
fn only_a_providers_constraint_refuses_a_leading_v() {
    for text in ["v1.2.3", "> 1, <= v1.2.3"] {
        assert_eq!(meets("1.2.3", text), Ok(true));
        assert!(Constraints::all([text]).is_err(), "{text}");
    }
    assert!(Constraints::all(["1.2.3-v2"]).is_ok());
}

#[test]
fn malformed_constraints_are_refused() {
    for text in
        ["", "latest", ">= 1,", "1.x", "=> 1", "1.2.3.4", ">= 1 < 2", "1.0-", "^1.0", "1.+2"]
    {
        assert!(meets("1.0.0", text).is_err(), "{text}");
    }
}

#[test]
fn constraints_display_sorted_and_without_repeats() {
    let all =
        Constraints::all(["< 4, ~> 3", ">=3.0.0, = 3.1", "~> 3.0, ~> 3.1.0, >= 3", ""]).unwrap();
    assert_eq!(all.to_string(), ">= 3.0.0, ~> 3.0, 3.1.0, ~> 3.1.0, < 4.0.0");
}

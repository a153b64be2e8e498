//! The shape of the crate: what is public, and which module may use which.

mod architecture;
mod listing;
mod macros;
mod released;
mod source_tree;

use listing::Api;
use source_tree::Tree;
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn library() -> Tree {
    Tree::load(&Path::new(ROOT).join("src"))
}

/// After a deliberate change, run `UPDATE_EXPECT=1 cargo test --test public_api`.
#[test]
fn the_public_api_is_as_listed() {
    let listing = Path::new(ROOT).join("tests/public_api.txt");
    expect_test::expect_file![listing].assert_eq(&Api::of(&library()).to_string());
}

#[test]
fn public_signatures_name_no_private_type_and_no_crate_that_we_might_replace() {
    let tree = library();
    let api = Api::of(&tree);
    let lasting = ["crate", "std", "fmt", "io", "bytes", "futures", "serde", "serde_json"];
    let is_foreign = |path: &Vec<String>| {
        path.len() > 1 && path[0].starts_with(char::is_lowercase) && !lasting.contains(&&*path[0])
    };
    let leaks = api.mentioned.iter().filter(|path| is_foreign(path) || api.is_private(path));
    assert_eq!(leaks.map(|path| path.join("::")).collect::<Vec<_>>(), [""; 0]);
}

/// What the listing cannot see: auto traits, and what conversions give.
#[test]
fn handles_cross_threads_and_conversions_exist() {
    use opgraph::addr::{InstanceAddr, ObjectAddr, ProviderSource, Target};
    use opgraph::{
        ApplyOptions, Config, Engine, Error, Events, Plan, PlanOptions, Report, Session, Stop,
        Value,
    };

    fn is_shareable<T: Send + Sync + 'static>() {}
    is_shareable::<(Engine, Session, Config, Plan, Report, Error, Value, opgraph::state::State)>();
    is_shareable::<(PlanOptions, ApplyOptions, Stop, Events)>();

    fn round_trips<T: std::str::FromStr<Err: std::fmt::Debug> + ToString>(text: &str) {
        assert_eq!(text.parse::<T>().unwrap().to_string(), text);
    }
    round_trips::<InstanceAddr>("module.m[0].a.b[\"key\"]");
    round_trips::<ObjectAddr>("a.b");
    round_trips::<Target>("module.m");
    round_trips::<ProviderSource>("example.com/acme/cloud");

    let values: [Value; 7] = [
        true.into(),
        1_i32.into(),
        2_i64.into(),
        3_u64.into(),
        4_usize.into(),
        "a".into(),
        String::new().into(),
    ];
    assert_eq!(Value::tuple(values).to_json_string(), r#"[true,1,2,3,4,"a",""]"#);
}

//! The shape of the crate: what is public, and which module may use which.

mod listing;
mod macros;
mod released;
mod source_tree;

use listing::Api;
use quote::ToTokens;
use source_tree::{Tree, paths};
use std::collections::BTreeSet;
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

#[test]
fn no_module_uses_one_below_it_in_the_code_map() {
    let architecture = std::fs::read_to_string(Path::new(ROOT).join("ARCHITECTURE.md")).unwrap();
    let code_map =
        architecture.split("\n## ").find(|section| section.starts_with("Code map")).unwrap();
    let order: Vec<&str> =
        code_map.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    let rank = |name: &str| {
        let position = order.iter().position(|listed| *listed == name);
        position.unwrap_or_else(|| panic!("the code map of ARCHITECTURE.md lacks {name}"))
    };

    let tree = library();
    let mut faults = BTreeSet::new();
    let mut allowed = 0;
    for (path, module) in tree.0.iter().filter(|(path, _)| path.len() > 1) {
        // A module's items are judged under its own path.
        let is_judged = |item: &&syn::Item| match item {
            syn::Item::Mod(_) => false,
            // A top-level module may re-export what has moved down, so that its paths last.
            syn::Item::Use(used) => {
                path.len() > 2 || matches!(used.vis, syn::Visibility::Inherited)
            }
            _ => true,
        };
        let items = module.items.iter().filter(is_judged);
        for named in items.flat_map(|item| paths(item.to_token_stream())) {
            let Some(used) = top_module(&tree, path, &named) else { continue };
            if rank(&used) > rank(&path[1]) {
                faults.insert(format!("{} uses {}", module.file.display(), named.join("::")));
            } else if used != path[1] {
                allowed += 1;
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(allowed > order.len(), "the search should find the uses that are allowed");
}

/// The top-level module that a path from `crate` or `super` goes through.
fn top_module(tree: &Tree, module: &[String], named: &[String]) -> Option<String> {
    let ups = named.iter().take_while(|segment| *segment == "super").count();
    let starts_at_root = named[0] == "crate" || ups == module.len() - 1;
    let first = named.get(ups.max(1)).filter(|_| starts_at_root)?;
    tree.resolve(&module[..1], std::slice::from_ref(first)).get(1).cloned()
}

//! What ARCHITECTURE.md says of the source.

use crate::source_tree::{Segments, Tree, paths};
use crate::{ROOT, library};
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const CORE: [&str; 9] =
    ["exec", "analysis", "changes", "graph", "lower", "runtime", "plan", "apply", "engine"];

fn section(title: &str) -> &'static str {
    let mut sections = include_str!("../../ARCHITECTURE.md").split("\n## ");
    sections.find(|section| section.starts_with(title)).unwrap()
}

#[test]
fn no_module_uses_one_below_it_in_the_code_map() {
    let code_map = section("Code map");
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

#[test]
fn the_core_has_no_circle_of_imports() {
    let tree = library();
    let is_core = |path: &[String]| path.get(1).is_some_and(|top| CORE.contains(&top.as_str()));
    let mut imports: BTreeMap<Segments, BTreeSet<Segments>> = BTreeMap::new();
    for (path, module) in tree.0.iter().filter(|(path, _)| is_core(path)) {
        let private = module.items.iter().filter(
            |item| matches!(item, syn::Item::Use(used) if matches!(used.vis, syn::Visibility::Inherited)),
        );
        for (_, named) in private.flat_map(crate::source_tree::imports) {
            let mut home = tree.resolve(path, &named);
            if !tree.0.contains_key(&home) {
                home.pop();
            }
            if is_core(&home) && home != *path {
                imports.entry(path.clone()).or_default().insert(home);
            }
        }
    }
    assert!(imports.len() > 50, "the search should find the imports that there are");
    // Whatever imports only what is gone goes too. Circles are left, and what leads to them.
    loop {
        let left: BTreeSet<Segments> = imports.keys().cloned().collect();
        imports.retain(|_, imported| !imported.is_disjoint(&left));
        if imports.len() == left.len() {
            break;
        }
    }
    assert_eq!(imports.keys().map(|path| path.join("::")).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_library_leaves_the_process_alone() {
    let forbidden = [
        "println",
        "eprintln",
        "print",
        "eprint",
        "dbg",
        "set_current_dir",
        "set_var",
        "ctrl_c",
        "SignalKind",
    ];
    for module in library().0.values() {
        for named in module.items.iter().flat_map(|item| paths(item.to_token_stream())) {
            let is_forbidden = forbidden.contains(&named[named.len() - 1].as_str())
                || named.ends_with(&["process".into(), "exit".into()]);
            assert!(!is_forbidden, "{} uses {}", module.file.display(), named.join("::"));
        }
    }
}

#[test]
fn each_invariant_names_tests_that_exist() {
    let mut source = String::new();
    let mut unread = vec![Path::new(ROOT).join("src"), Path::new(ROOT).join("tests")];
    while let Some(path) = unread.pop() {
        if path.is_dir() {
            unread.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            source += &std::fs::read_to_string(path).unwrap();
        }
    }
    let rows = section("Invariants").lines().filter(|line| line.ends_with("` |"));
    let cells: Vec<&str> = rows.map(|row| row.rsplit('|').nth(1).unwrap()).collect();
    assert!(cells.len() > 20);
    for test in cells.iter().flat_map(|cell| cell.split('`').skip(1).step_by(2)) {
        assert!(source.contains(&format!("fn {test}()")), "there is no test {test}");
    }
}

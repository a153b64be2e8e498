//! The library's modules as syntax, and enough of name resolution to follow `use`.

use crate::macros::Macro;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use syn::{Attribute, Item, UseTree, Visibility};

/// The segments of a path. A resolved one starts with `crate`, or with the name of another crate.
pub type Segments = Vec<String>;

pub struct Module {
    pub file: PathBuf,
    /// Without those that only tests have.
    pub items: Vec<Item>,
}

pub struct Tree(pub BTreeMap<Segments, Module>, BTreeMap<String, Macro>);

impl Tree {
    pub fn load(src: &Path) -> Self {
        let mut tree = Self(BTreeMap::new(), BTreeMap::new());
        let root = src.join("lib.rs");
        tree.add(vec!["crate".into()], src, &root, parse(&root));
        tree
    }

    fn add(&mut self, path: Segments, dir: &Path, file: &Path, mut items: Vec<Item>) {
        items.retain(|item| !is_for_tests(declaration(item).attributes));
        let items: Vec<Item> = items.into_iter().flat_map(|item| self.expand(item)).collect();
        for item in &items {
            let Item::Mod(child) = item else { continue };
            let name = child.ident.to_string();
            let dir = dir.join(child.ident.to_string());
            if let Some((_, items)) = &child.content {
                self.add(joined(&path, &name), &dir, file, items.clone());
            } else {
                let file = Some(dir.with_extension("rs"))
                    .filter(|it| it.exists())
                    .unwrap_or(dir.join("mod.rs"));
                self.add(joined(&path, &name), &dir, &file, parse(&file));
            }
        }
        self.0.insert(path, Module { file: file.into(), items });
    }

    /// The items that a call of one of the library's macros writes. A definition is noted.
    fn expand(&mut self, item: Item) -> Vec<Item> {
        let Item::Macro(call) = &item else { return vec![item] };
        if let Some(name) = &call.ident {
            self.1.insert(name.to_string(), Macro::define(call.mac.tokens.clone()));
            return vec![item];
        }
        let name = call.mac.path.segments.last().unwrap().ident.to_string();
        let Some(definition) = self.1.get(&name) else { return vec![item] };
        let tokens =
            definition.expand(&call.mac.tokens).unwrap_or_else(|| panic!("cannot expand {name}!"));
        let file: syn::File =
            syn::parse2(tokens).unwrap_or_else(|error| panic!("{name}!: {error}"));
        file.items.into_iter().flat_map(|item| self.expand(item)).collect()
    }

    /// The item that a resolved path names, if it is one of ours.
    pub fn item(&self, path: &[String]) -> Option<&Item> {
        let (name, module) = path.split_last()?;
        self.0.get(module)?.items.iter().find(|item| declaration(item).name.as_ref() == Some(name))
    }

    /// The attributes of a module's declaration, and of those of the modules around it.
    pub fn attributes_around(&self, module: &[String]) -> impl Iterator<Item = &Attribute> {
        let declarations = (1..=module.len()).filter_map(|depth| self.item(&module[..depth]));
        declarations.flat_map(|item| declaration(item).attributes)
    }

    /// Where the item that `path` names in `module` is defined. A member's path gives its type's, and a name
    /// that is not found, such as one of the prelude, is left as it is.
    pub fn resolve(&self, module: &[String], path: &[String]) -> Segments {
        let mut found = module.to_vec();
        for segment in path {
            found = match segment.as_str() {
                _ if !self.0.contains_key(&found) => break,
                "crate" => module[..1].to_vec(),
                "super" => found[..found.len() - 1].to_vec(),
                "self" => found,
                name => match self.find(&found, name) {
                    Some(next) => next,
                    None if found == module && name == path[0] => return path.to_vec(),
                    None => return joined(&found, name),
                },
            };
        }
        found
    }

    fn find(&self, module: &[String], name: &str) -> Option<Segments> {
        if self.item(&joined(module, name)).is_some() {
            return Some(joined(module, name));
        }
        let all: Vec<_> = self.0[module].items.iter().flat_map(imports).collect();
        if let Some((_, path)) = all.iter().find(|(imported, _)| imported == name) {
            return Some(if path[0] == name { path.clone() } else { self.resolve(module, path) });
        }
        // A glob is followed only to what its module defines, so that this cannot go in circles.
        let globs = all.iter().filter(|(imported, _)| imported == "*");
        let mut candidates = globs.map(|(_, path)| match path[0].as_str() {
            "crate" | "super" => joined(&self.resolve(module, path), name),
            _ => joined(&[module, path].concat(), name),
        });
        candidates.find(|candidate| self.item(candidate).is_some())
    }
}

fn parse(file: &Path) -> Vec<Item> {
    let text =
        std::fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display())).items
}

pub fn joined(path: &[String], name: &str) -> Segments {
    [path, &[name.to_owned()]].concat()
}

pub fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")).any(|condition| {
        let words = paths(condition.meta.to_token_stream()).concat();
        let has_one_of = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        has_one_of(&["test", "doctest", "fuzzing"]) && !has_one_of(&["not", "any"])
    })
}

/// What all kinds of item have in common.
pub struct Declaration<'a> {
    pub name: Option<String>,
    pub is_pub: bool,
    pub attributes: &'a [Attribute],
}

pub fn is_pub(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

pub fn declaration(item: &Item) -> Declaration<'_> {
    let (name, visibility, attributes) = match item {
        Item::Const(it) => (Some(&it.ident), Some(&it.vis), &it.attrs[..]),
        Item::Enum(it) => (Some(&it.ident), Some(&it.vis), &it.attrs[..]),
        Item::Fn(it) => (Some(&it.sig.ident), Some(&it.vis), &it.attrs[..]),
        Item::Mod(it) => (Some(&it.ident), Some(&it.vis), &it.attrs[..]),
        Item::Static(it) => (Some(&it.ident), Some(&it.vis), &it.attrs[..]),
        Item::Struct(it) => (Some(&it.ident), Some(&it.vis), &it.attrs[..]),
        Item::Trait(it) => (Some(&it.ident), Some(&it.vis), &it.attrs[..]),
        Item::Type(it) => (Some(&it.ident), Some(&it.vis), &it.attrs[..]),
        Item::Use(it) => (None, Some(&it.vis), &it.attrs[..]),
        Item::Impl(it) => (None, None, &it.attrs[..]),
        Item::Macro(it) => (None, None, &it.attrs[..]),
        other => panic!("teach the API listing about {}", other.to_token_stream()),
    };
    Declaration {
        name: name.map(ToString::to_string),
        is_pub: visibility.is_some_and(is_pub),
        attributes,
    }
}

/// The names that a `use` item brings in, or `*`, each with its path.
pub fn imports(item: &Item) -> Vec<(String, Segments)> {
    fn flatten(tree: &UseTree, prefix: &[String]) -> Vec<(String, Segments)> {
        match tree {
            UseTree::Path(it) => flatten(&it.tree, &joined(prefix, &it.ident.to_string())),
            UseTree::Group(it) => it.items.iter().flat_map(|tree| flatten(tree, prefix)).collect(),
            UseTree::Name(it) if it.ident == "self" => {
                vec![(prefix[prefix.len() - 1].clone(), prefix.into())]
            }
            UseTree::Name(it) => {
                vec![(it.ident.to_string(), joined(prefix, &it.ident.to_string()))]
            }
            UseTree::Rename(it) => {
                vec![(it.rename.to_string(), joined(prefix, &it.ident.to_string()))]
            }
            UseTree::Glob(_) => vec![("*".into(), prefix.into())],
        }
    }
    if let Item::Use(it) = item { flatten(&it.tree, &[]) } else { Vec::new() }
}

/// Every path among the tokens, also inside macros. Comments and strings have none.
pub fn paths(tokens: TokenStream) -> Vec<Segments> {
    let mut all = Vec::<Segments>::new();
    let mut colons = 0;
    for token in tokens {
        let continued = all.len().checked_sub(1).filter(|_| colons == 2);
        colons = if matches!(&token, TokenTree::Punct(it) if it.as_char() == ':') {
            colons + 1
        } else {
            0
        };
        match (token, continued) {
            (TokenTree::Ident(name), Some(last)) => all[last].push(name.to_string()),
            (TokenTree::Ident(name), None) => all.push(vec![name.to_string()]),
            (TokenTree::Group(group), Some(last)) if group.delimiter() == Delimiter::Brace => {
                let prefix = all.remove(last);
                all.extend(
                    paths(group.stream()).into_iter().map(|rest| [&prefix[..], &rest].concat()),
                );
            }
            (TokenTree::Group(group), _) => all.extend(paths(group.stream())),
            _ => {}
        }
    }
    all
}

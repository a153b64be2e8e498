//! Lists the public API from the source, with every feature on.

use crate::source_tree::{
    Segments, Tree, declaration, imports, is_for_tests, is_pub, joined, paths,
};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use std::collections::{BTreeMap, BTreeSet};
use syn::{Attribute, Fields, ImplItem, Item, ItemImpl, TraitItem};

/// One public item, by the path that it is listed under.
#[derive(Default)]
struct Entry {
    heading: String,
    /// Sorted, so that moving code changes nothing.
    members: BTreeSet<String>,
}

pub struct Api<'a> {
    tree: &'a Tree,
    /// From where each public item is defined to its longest public path.
    names: BTreeMap<Segments, Segments>,
    entries: BTreeMap<Segments, Entry>,
    /// The resolved paths that public signatures name.
    pub mentioned: BTreeSet<Segments>,
}

impl<'a> Api<'a> {
    pub fn of(tree: &'a Tree) -> Self {
        let mut api = Self {
            tree,
            names: BTreeMap::new(),
            entries: BTreeMap::new(),
            mentioned: BTreeSet::new(),
        };
        let mut exports = exports(tree, &["crate".into()], &["opgraph".into()]);
        exports.sort_by_key(|export| std::cmp::Reverse(export.public.len()));
        for export in &exports {
            api.add_export(export);
        }
        for (path, module) in &tree.0 {
            for item in &module.items {
                if let Item::Impl(block) = item {
                    api.add_impl(path, block);
                }
            }
        }
        api
    }

    /// Whether a resolved path names an item of ours that is not public.
    pub fn is_private(&self, path: &Segments) -> bool {
        let is_type =
            |item: &Item| matches!(item, Item::Struct(_) | Item::Enum(_) | Item::Trait(_));
        self.tree.item(path).is_some_and(is_type) && !self.names.contains_key(path)
    }

    fn add_export(&mut self, Export { public, defined, attributes }: &Export<'_>) {
        let name = public.join("::");
        let notes = notes(attributes.iter().copied());
        let entry = match (self.names.get(defined), self.tree.item(defined)) {
            (Some(listed), _) => {
                Entry { heading: format!("use {name} = {}", listed.join("::")), ..Entry::default() }
            }
            (None, None) => Entry {
                heading: format!("use {name} = {}", defined.join("::")),
                ..Entry::default()
            },
            (None, Some(item)) => {
                self.names.insert(defined.clone(), public.clone());
                self.describe(&defined[..defined.len() - 1], &name, item)
            }
        };
        self.entries.insert(public.clone(), Entry { heading: entry.heading + &notes, ..entry });
    }

    fn describe(&mut self, module: &[String], name: &str, item: &Item) -> Entry {
        let mut members = BTreeSet::new();
        let (kind, rest) = match item {
            Item::Mod(_) => ("mod", quote!()),
            Item::Fn(it) => {
                let own = format!("fn {}", it.sig.ident);
                let heading = self.text(module, &it.sig).replacen(&own, &format!("fn {name}"), 1);
                return Entry { heading, members };
            }
            Item::Const(syn::ItemConst { ty, .. }) => ("const", quote!(: #ty)),
            Item::Static(syn::ItemStatic { ty, .. }) => ("static", quote!(: #ty)),
            Item::Type(syn::ItemType { generics, ty, .. }) => ("type", quote!(#generics = #ty)),
            Item::Struct(it) => {
                members.extend(
                    self.fields(module, &it.fields, true)
                        .into_iter()
                        .map(|it| format!("field {it}")),
                );
                ("struct", it.generics.to_token_stream())
            }
            Item::Enum(it) => {
                for variant in &it.variants {
                    let fields = self.fields(module, &variant.fields, false);
                    members.extend(variant_lines(variant, &fields));
                }
                ("enum", it.generics.to_token_stream())
            }
            Item::Trait(syn::ItemTrait { generics, colon_token, supertraits, items, .. }) => {
                members.extend(items.iter().map(|member| match member {
                    TraitItem::Fn(it) if it.default.is_some() => {
                        self.text(module, &it.sig) + "  [provided]"
                    }
                    TraitItem::Fn(it) => self.text(module, &it.sig),
                    other => self.text(module, other),
                }));
                ("trait", quote!(#generics #colon_token #supertraits))
            }
            other => panic!("teach the API listing about {}", other.to_token_stream()),
        };
        let derives = declaration(item).attributes.iter().filter(|it| it.path().is_ident("derive"));
        let derived = derives.flat_map(|it| paths(it.meta.to_token_stream()).split_off(1));
        members.extend(derived.map(|path| format!("impl {}", path[path.len() - 1])));
        let heading = tidy(&format!("{kind} {name} {}", self.text(module, &rest)));
        Entry { heading, members }
    }

    fn fields(&mut self, module: &[String], fields: &Fields, needs_pub: bool) -> Vec<String> {
        let visible =
            fields.iter().enumerate().filter(|(_, field)| !needs_pub || is_pub(&field.vis));
        let describe = |(position, field): (usize, &syn::Field)| {
            let name = field.ident.as_ref().map_or(position.to_string(), ToString::to_string);
            format!("{name}: {}", self.text(module, &field.ty))
        };
        visible.map(describe).collect()
    }

    fn add_impl(&mut self, module: &[String], block: &ItemImpl) {
        let ty = &block.self_ty;
        let generics = &block.generics;
        let implemented = block.trait_.as_ref().map(|(_, path, _)| path);
        let named = paths(quote!(#ty #implemented));
        let named: Vec<Segments> =
            named.iter().map(|path| self.tree.resolve(module, path)).collect();
        let home = named.iter().find(|path| self.names.contains_key(*path));
        let Some(home) = home.filter(|_| !named.iter().any(|path| self.is_private(path))) else {
            return;
        };
        let members: Vec<String> = match implemented {
            Some(it) if generics.params.is_empty() && named[0] == *home => {
                vec![self.text(module, &quote!(impl #it))]
            }
            Some(it) => vec![self.text(module, &quote!(impl #generics #it for #ty))],
            None => block.items.iter().filter_map(|member| self.inherent(module, member)).collect(),
        };
        // A block in a module that needs a feature needs it too, which is news if its type does not.
        let shared = home.iter().zip(module).take_while(|(ours, theirs)| ours == theirs).count();
        let around = self
            .tree
            .attributes_around(module)
            .skip(self.tree.attributes_around(&module[..shared]).count());
        let notes = notes(around.chain(&block.attrs));
        let entry = self.entries.entry(self.names[home].clone()).or_default();
        entry.members.extend(members.into_iter().map(|it| it + &notes));
    }

    fn inherent(&mut self, module: &[String], member: &ImplItem) -> Option<String> {
        let (visibility, attributes, tokens) = match member {
            ImplItem::Fn(it) => (&it.vis, &it.attrs, it.sig.to_token_stream()),
            ImplItem::Const(syn::ImplItemConst { vis, attrs, ident, ty, .. }) => {
                (vis, attrs, quote!(const #ident: #ty))
            }
            _ => return None,
        };
        (is_pub(visibility) && !is_for_tests(attributes))
            .then(|| self.text(module, &tokens) + &notes(attributes))
    }

    /// Part of a public signature, as text. What it names is noted.
    fn text(&mut self, module: &[String], tokens: &impl ToTokens) -> String {
        let tokens: TokenStream = tokens.to_token_stream();
        let is_type =
            |path: &Segments| path.iter().any(|segment| segment.starts_with(char::is_uppercase));
        let named = paths(tokens.clone()).into_iter().filter(is_type);
        self.mentioned.extend(named.map(|path| self.tree.resolve(module, &path)));
        tidy(&tokens.to_string())
    }
}

impl std::fmt::Display for Api<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for Entry { heading, members } in self.entries.values() {
            writeln!(f, "{heading}")?;
            members.iter().try_for_each(|member| writeln!(f, "    {member}"))?;
        }
        Ok(())
    }
}

struct Export<'a> {
    public: Segments,
    defined: Segments,
    /// Of the definition, and of the `use` if there is one.
    attributes: Vec<&'a Attribute>,
}

/// All that `module` makes public under the path `public`, with the content of its public modules.
fn exports<'a>(tree: &'a Tree, module: &[String], public: &[String]) -> Vec<Export<'a>> {
    let mut all = Vec::new();
    for item in tree.0[module].items.iter().filter(|item| declaration(item).is_pub) {
        let own = declaration(item).name.map(|name| (name.clone(), joined(module, &name)));
        let used =
            imports(item).into_iter().map(|(name, path)| (name, tree.resolve(module, &path)));
        for (name, defined) in own.into_iter().chain(used) {
            assert_ne!(name, "*", "{} should name what it re-exports", module.join("::"));
            let public = joined(public, &name);
            if tree.0.contains_key(&defined) {
                all.extend(exports(tree, &defined, &public));
            }
            let both = [Some(item), tree.item(&defined)].into_iter().flatten();
            let attributes = both.flat_map(|item| declaration(item).attributes).collect();
            all.push(Export { public, defined, attributes });
        }
    }
    all
}

/// The attributes that matter to callers.
fn notes<'a>(attributes: impl IntoIterator<Item = &'a Attribute>) -> String {
    let matters = |it: &&Attribute| {
        ["cfg", "non_exhaustive", "deprecated"].iter().any(|name| it.path().is_ident(name))
    };
    let kept = attributes.into_iter().filter(matters);
    let notes: BTreeSet<String> =
        kept.map(|it| tidy(&it.meta.to_token_stream().to_string())).collect();
    notes.iter().map(|note| format!("  [{note}]")).collect()
}

/// Printed tokens have a space between each two.
fn tidy(text: &str) -> String {
    let mut text = text.to_owned();
    for glued_to_the_left in ["::", ":", ",", ";", "<", ">", "("] {
        text = text.replace(&format!(" {glued_to_the_left}"), glued_to_the_left);
    }
    for glued_to_the_right in ["::", "<", "&", "?"] {
        text = text.replace(&format!("{glued_to_the_right} "), glued_to_the_right);
    }
    let spaced = [("->(", "-> ("), (",(", ", ("), (":(", ": ("), ("=(", "= (")];
    // A `mut` binding and a trailing comma are no part of a signature.
    let dropped = [("(mut ", "("), (", mut ", ", "), (",)", ")")];
    spaced
        .iter()
        .chain(&dropped)
        .fold(text, |text, (from, to)| text.replace(from, to))
        .trim_end()
        .to_owned()
}

/// A variant that is not exhaustive may gain fields. Its released line stays true, so it is kept, and
/// each later field gets a line of its own.
fn variant_lines(variant: &syn::Variant, fields: &[String]) -> Vec<String> {
    let name = &variant.ident;
    let notes = notes(&variant.attrs);
    let line = |count: usize| match count {
        0 => format!("variant {name}{notes}"),
        _ => format!("variant {name} {{ {} }}{notes}", fields[..count].join(", ")),
    };
    let is_released = |count: &usize| {
        notes.contains("non_exhaustive")
            && crate::released::API.contains(&format!("    {}\n", line(*count)))
    };
    let count = (1..fields.len()).find(is_released).unwrap_or(fields.len());
    let added = fields[count..].iter().map(|field| format!("variant {name} {{ {field}, .. }}"));
    added.chain([line(count)]).collect()
}

//! Enough of `macro_rules!` to see the items that the library's own macros write.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeMap;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};

/// One piece of a rule's pattern or template.
enum Piece {
    Token(TokenTree),
    Group(Delimiter, Vec<Piece>),
    /// In a template, the kind of fragment is empty.
    Variable {
        name: String,
        kind: String,
    },
    Repeat {
        pieces: Vec<Piece>,
        separator: Option<TokenTree>,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Pattern,
    Template,
}

/// What a pattern matched: its own variables, and the rounds of each of its repetitions.
#[derive(Default)]
struct Match {
    variables: BTreeMap<String, TokenStream>,
    repeats: Vec<(Vec<String>, Vec<Match>)>,
}

pub struct Macro(Vec<(Vec<Piece>, Vec<Piece>)>);

impl Macro {
    pub fn define(rules: TokenStream) -> Self {
        let bodies: Vec<TokenStream> = rules
            .into_iter()
            .filter_map(|token| match token {
                TokenTree::Group(group) => Some(group.stream()),
                _ => None,
            })
            .collect();
        let rule = |pair: &[TokenStream]| {
            (pieces(pair[0].clone(), Side::Pattern), pieces(pair[1].clone(), Side::Template))
        };
        Self(bodies.chunks(2).map(rule).collect())
    }

    /// `None` if no rule matches.
    pub fn expand(&self, arguments: &TokenStream) -> Option<TokenStream> {
        self.0.iter().find_map(|(pattern, template)| {
            let mut found = Match::default();
            let matcher = |input: ParseStream<'_>| take(pattern, input, &mut found);
            matcher.parse2(arguments.clone()).ok()?;
            Some(fill(template, &[&found]))
        })
    }
}

fn is_one_of(token: &TokenTree, marks: &str) -> bool {
    matches!(token, TokenTree::Punct(punct) if marks.contains(punct.as_char()))
}

fn pieces(tokens: TokenStream, side: Side) -> Vec<Piece> {
    let mut tokens = tokens.into_iter();
    let mut all = Vec::new();
    while let Some(token) = tokens.next() {
        all.push(match token {
            TokenTree::Group(group) => {
                Piece::Group(group.delimiter(), pieces(group.stream(), side))
            }
            token if !is_one_of(&token, "$") => Piece::Token(token),
            _ => match tokens.next().unwrap() {
                TokenTree::Group(group) => {
                    let separator = tokens.next().filter(|next| !is_one_of(next, "*+?"));
                    if separator.is_some() {
                        tokens.next();
                    }
                    Piece::Repeat { pieces: pieces(group.stream(), side), separator }
                }
                name => {
                    let kind = match side {
                        Side::Pattern => tokens.nth(1).unwrap().to_string(),
                        Side::Template => String::new(),
                    };
                    Piece::Variable { name: name.to_string(), kind }
                }
            },
        });
    }
    all
}

fn variables(pieces: &[Piece]) -> Vec<String> {
    let of_piece = |piece: &Piece| match piece {
        Piece::Token(_) => Vec::new(),
        Piece::Variable { name, .. } => vec![name.clone()],
        Piece::Group(_, pieces) | Piece::Repeat { pieces, .. } => variables(pieces),
    };
    pieces.iter().flat_map(of_piece).collect()
}

fn take(pattern: &[Piece], input: ParseStream<'_>, found: &mut Match) -> syn::Result<()> {
    for piece in pattern {
        match piece {
            Piece::Token(token) => take_token(token, input)?,
            Piece::Group(_, inner) => {
                let content = input.parse::<Group>()?.stream();
                (|input: ParseStream<'_>| take(inner, input, found)).parse2(content)?;
            }
            Piece::Variable { name, kind } => {
                found.variables.insert(name.clone(), fragment(kind, input)?);
            }
            Piece::Repeat { pieces, separator } => {
                let mut rounds = Vec::new();
                while !input.is_empty() {
                    let ahead = input.fork();
                    let mut round = Match::default();
                    let is_separated = match separator {
                        Some(token) if !rounds.is_empty() => take_token(token, &ahead).is_ok(),
                        _ => true,
                    };
                    if !is_separated || take(pieces, &ahead, &mut round).is_err() {
                        break;
                    }
                    input.advance_to(&ahead);
                    rounds.push(round);
                }
                found.repeats.push((variables(pieces), rounds));
            }
        }
    }
    Ok(())
}

fn take_token(wanted: &TokenTree, input: ParseStream<'_>) -> syn::Result<()> {
    let is_there = input.parse::<TokenTree>()?.to_string() == wanted.to_string();
    if is_there { Ok(()) } else { Err(input.error("another token")) }
}

fn fragment(kind: &str, input: ParseStream<'_>) -> syn::Result<TokenStream> {
    fn read<T: Parse + ToTokens>(input: ParseStream<'_>) -> syn::Result<TokenStream> {
        Ok(input.parse::<T>()?.into_token_stream())
    }
    match kind {
        "ident" => read::<syn::Ident>(input),
        "ty" | "path" => read::<syn::Type>(input),
        "expr" => read::<syn::Expr>(input),
        "literal" => read::<syn::Lit>(input),
        "lifetime" => read::<syn::Lifetime>(input),
        "meta" => read::<syn::Meta>(input),
        "vis" => read::<syn::Visibility>(input),
        "tt" => read::<TokenTree>(input),
        _ => panic!("teach the API listing about the fragment {kind}"),
    }
}

/// `scopes` holds the whole match, and then the round of each repetition that is being filled.
fn fill(template: &[Piece], scopes: &[&Match]) -> TokenStream {
    let mut out = TokenStream::new();
    for piece in template {
        match piece {
            Piece::Token(token) => token.to_tokens(&mut out),
            Piece::Group(delimiter, inner) => {
                Group::new(*delimiter, fill(inner, scopes)).to_tokens(&mut out);
            }
            Piece::Variable { name, .. } => {
                match scopes.iter().find_map(|scope| scope.variables.get(name)) {
                    Some(tokens) => tokens.to_tokens(&mut out),
                    None => out.extend(name.parse::<TokenStream>()),
                }
            }
            Piece::Repeat { pieces, separator } => {
                let used = variables(pieces);
                let mut repeats = scopes.iter().rev().flat_map(|scope| &scope.repeats);
                let (_, rounds) = repeats
                    .find(|(names, _)| names.iter().any(|name| used.contains(name)))
                    .unwrap();
                for (position, round) in rounds.iter().enumerate() {
                    if position > 0 {
                        separator.to_tokens(&mut out);
                    }
                    out.extend(fill(pieces, &[scopes, &[round]].concat()));
                }
            }
        }
    }
    out
}

//! Finding files by pattern. Patterns are matched one name at a time, so that only the directories that
//! could hold a match are read.

use super::args::{Args, Outcome, bad, check_elements, failed, spend, string};
use super::files::refused;
use super::regex::compile;
use super::{Builtin, Kind, Returns, builtin};
use crate::collections::Set;
use crate::eval::Evaluator;
use crate::files::{self, Entry, ReadError, clean};
use crate::value::{Type, Value};
use std::path::{Component, Path, PathBuf};

pub(super) const FUNCTIONS: &[Builtin] = &[builtin(
    "fileset",
    &[string("path"), string("pattern")],
    Returns::Fixed(Kind::Set(&Kind::String)),
    fileset,
)];

const MOST_ALTERNATIVES: usize = 10_000;
/// What it costs to ask the system about one path.
const STEPS_PER_LOOK: usize = 32;

fn fileset(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let root = std::path::absolute(clean(&cx.env.base_dir.join(args.text(0)?)));
    let root = clean(&root.map_err(|error| bad(0, error.to_string()))?);
    // The directory is a pattern too, except for the part that the configuration did not write.
    let start =
        if Path::new(args.text(0)?).is_absolute() { Path::new("/") } else { &cx.env.base_dir };
    let start =
        clean(&std::path::absolute(clean(start)).map_err(|error| bad(0, error.to_string()))?);
    let mut found = Vec::new();
    for pattern in alternatives(format!("./{}/{}", args.text(0)?, args.text(1)?))? {
        let mut places = vec![start.clone()];
        let pattern = clean(Path::new(&pattern));
        let mut names = pattern.iter().filter_map(|name| name.to_str()).peekable();
        while let Some(name) = names.next() {
            places = step(cx, places, name)?;
            if name == "**" && names.peek().is_none() {
                places = step(cx, places, "*")?;
            }
        }
        for file in &places {
            if kind(cx, file)? == Some(files::Kind::File) {
                found.push(relative(&root, &clean(file))?.into());
            }
        }
        check_elements(cx, found.len())?;
    }
    Ok(Value::set(Type::String, found))
}

/// The patterns that `{a,b}` groups stand for.
fn alternatives(pattern: String) -> Outcome<Vec<String>> {
    let mut waiting = vec![pattern];
    let mut plain = Vec::new();
    for _ in 0..MOST_ALTERNATIVES {
        let Some(pattern) = waiting.pop() else { return Ok(plain) };
        match first_group(&pattern)?.as_slice() {
            cuts @ [open, .., close] => waiting.extend(cuts.windows(2).map(|ends| {
                [&pattern[..*open], &pattern[ends[0] + 1..ends[1]], &pattern[close + 1..]].concat()
            })),
            _ => plain.push(pattern),
        }
    }
    Err(bad(1, format!("it has more than {MOST_ALTERNATIVES} alternatives")))
}

/// The offsets of the first group's braces, and of the commas between them.
fn first_group(pattern: &str) -> Outcome<Vec<usize>> {
    let mut cuts = Vec::new();
    let mut depth = 0_usize;
    let mut in_class = false;
    let mut chars = pattern.char_indices();
    while let Some((at, c)) = chars.next() {
        match (c, depth) {
            ('\\', _) => drop(chars.next()),
            ('[' | ']', _) => in_class = c == '[',
            _ if in_class => {}
            ('{', _) => {
                if depth == 0 {
                    cuts.push(at);
                }
                depth += 1;
            }
            (',', 1) => cuts.push(at),
            ('}', 0) => return Err(bad(1, "a } closes no group")),
            ('}', 1) => return Ok([cuts, vec![at]].concat()),
            ('}', _) => depth -= 1,
            _ => {}
        }
    }
    if depth == 0 { Ok(cuts) } else { Err(bad(1, "a { is never closed")) }
}

/// The places that one more name of the pattern leads to.
fn step(cx: &Evaluator<'_>, places: Vec<PathBuf>, name: &str) -> Outcome<Vec<PathBuf>> {
    if name == "**" {
        return directories_under(cx, places);
    }
    if !name.contains(['*', '?', '[', '\\']) {
        return Ok(places.into_iter().map(|place| place.join(name)).collect());
    }
    let pattern = name_regex(name).and_then(|regex| compile(cx, &regex).ok());
    let pattern = pattern.ok_or_else(|| bad(1, format!("{name:?} is not a valid pattern")))?;
    let mut next = Vec::new();
    for place in places {
        let names = entries(cx, &place)?.into_iter().map(|entry| entry.name);
        let matching = names.filter(|name| pattern.is_match(&name.to_string_lossy()));
        next.extend(matching.map(|name| place.join(name)));
        check_elements(cx, next.len())?;
    }
    Ok(next)
}

/// As in OpenTofu, a directory that cannot be read holds no match.
fn entries(cx: &Evaluator<'_>, directory: &Path) -> Outcome<Vec<Entry>> {
    let entries = if_readable(cx.env.files.entries(directory))?.unwrap_or_default();
    spend(cx, STEPS_PER_LOOK + entries.len())?;
    Ok(entries)
}

fn kind(cx: &Evaluator<'_>, path: &Path) -> Outcome<Option<files::Kind>> {
    spend(cx, STEPS_PER_LOOK)?;
    if_readable(cx.env.files.kind(path))
}

/// A place that may not be read fails the call, since leaving it out would silently change the result.
fn if_readable<T>(found: Result<T, ReadError>) -> Outcome<Option<T>> {
    match found {
        Err(ReadError::Refused(refusal)) => Err(refused(refusal)),
        found => Ok(found.ok()),
    }
}

/// The places, and all the directories in them. Links are followed, unless they lead back up.
fn directories_under(cx: &Evaluator<'_>, mut waiting: Vec<PathBuf>) -> Outcome<Vec<PathBuf>> {
    let mut seen = Set::default();
    while let Some(directory) = waiting.pop() {
        if !seen.insert(directory.clone()) {
            continue;
        }
        check_elements(cx, seen.len())?;
        let leads_up = |link: &Path| {
            let target = link.canonicalize().ok();
            directory.ancestors().any(|above| above.canonicalize().ok() == target)
        };
        for entry in entries(cx, &directory)? {
            let path = directory.join(entry.name);
            let is_folder = match entry.kind {
                Some(kind) => kind == files::Kind::Folder,
                None => kind(cx, &path)? == Some(files::Kind::Folder) && !leads_up(&path),
            };
            if is_folder {
                waiting.push(path);
            }
        }
    }
    Ok(seen.into_iter().collect())
}

fn name_regex(name: &str) -> Option<String> {
    let mut regex = String::from("(?s)^");
    let mut in_class = false;
    let mut chars = name.chars().peekable();
    let literal = |c: char| format!("\\x{{{:x}}}", u32::from(c));
    while let Some(c) = chars.next() {
        match (c, in_class) {
            ('\\', _) => regex.push_str(&literal(chars.next()?)),
            ('*', false) => regex.push_str(".*"),
            ('?', false) => regex.push('.'),
            ('[', false) => {
                regex.push_str(if chars.next_if(|c| matches!(c, '!' | '^')).is_some() {
                    "[^"
                } else {
                    "["
                });
                in_class = true;
            }
            (']' | '-', true) => {
                regex.push(c);
                in_class = c == '-';
            }
            _ => regex.push_str(&literal(c)),
        }
    }
    (!in_class).then(|| regex + "$")
}

/// The way from `root` to `file`, with forward slashes.
fn relative(root: &Path, file: &Path) -> Outcome<String> {
    let shared = root.components().zip(file.components()).take_while(|(a, b)| a == b).count();
    let up = root.components().skip(shared).map(|_| Component::ParentDir);
    let names = up.chain(file.components().skip(shared)).map(|part| part.as_os_str().to_str());
    let names = names.collect::<Option<Vec<_>>>();
    let names = names.ok_or_else(|| failed(format!("the name of {file:?} is not UTF-8 text")))?;
    Ok(if names.is_empty() { ".".to_owned() } else { names.join("/") })
}

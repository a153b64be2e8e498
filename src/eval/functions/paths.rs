//! Paths as text: nothing here looks at a file.

use super::args::{Args, Outcome, STRING, bad, failed, string};
use super::{Builtin, Param, builtin};
use crate::eval::Evaluator;
use crate::files::clean;
use crate::value::Value;
use std::path::{Path, PathBuf, is_separator};

const PATH: &[Param] = &[string("path")];

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("basename", PATH, STRING, basename),
    builtin("dirname", PATH, STRING, |_, args| {
        path_value(&clean(Path::new(args.text(0)?.trim_end_matches(|c| !is_separator(c)))))
    }),
    builtin("abspath", PATH, STRING, abspath),
    builtin("pathexpand", PATH, STRING, |cx, args| path_value(&expand_home(cx, args.text(0)?)?)),
];

fn path_value(path: &Path) -> Outcome {
    path.to_str().map(Value::from).ok_or_else(|| failed("the path is not UTF-8 text"))
}

fn expand_home(cx: &Evaluator<'_>, path: &str) -> Outcome<PathBuf> {
    let Some(rest) = path.strip_prefix('~') else { return Ok(path.into()) };
    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err(bad(0, "the home directory of another user cannot be expanded"));
    }
    let home = cx
        .env
        .home_dir
        .as_ref()
        .ok_or_else(|| bad(0, "no home directory is set for ~ to stand for"))?;
    Ok(clean(&home.join(rest.trim_start_matches(is_separator))))
}

/// The file that a configuration means by a path. The base folder may be reached through a link, so a
/// leading `..` is left for the system to follow.
pub(super) fn resolve(cx: &Evaluator<'_>, path: &str) -> Outcome<PathBuf> {
    Ok(cx.env.base_dir.join(clean(&expand_home(cx, path)?)))
}

fn basename(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let path = args.text(0)?;
    let fallback = if path.is_empty() { "." } else { std::path::MAIN_SEPARATOR_STR };
    Ok(path.rsplit(is_separator).find(|name| !name.is_empty()).unwrap_or(fallback).into())
}

fn abspath(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let path = std::path::absolute(clean(&cx.env.base_dir.join(args.text(0)?)));
    path_value(&clean(
        &path.map_err(|error| failed(format!("the path cannot be made absolute: {error}")))?,
    ))
}

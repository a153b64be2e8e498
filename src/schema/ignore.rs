//! `lifecycle.ignore_changes`.

use super::Schema;
use super::walk::edit_children;
use crate::addr::Name;
use crate::collections::Map;
use crate::value::{Path, PathStep, Type, Value, View};
use std::collections::BTreeMap;

/// The parts of an object whose configuration counts only when it is created.
#[derive(Clone, Debug, Default)]
pub(crate) enum Ignored {
    #[default]
    Nothing,
    Paths(Vec<Path>),
    All,
}

impl Schema {
    /// `config` with the ignored parts taken from `prior`. With `All`, computed-only attributes stay null.
    ///
    /// Both may be marked: an ignored part takes its prior marks too.
    pub(crate) fn ignore_changes(&self, prior: &Value, config: &Value, ignored: &Ignored) -> Value {
        let kept = self.ignore_planned_changes(prior, config, ignored);
        if prior.is_null() || !matches!(ignored, Ignored::All) {
            return kept;
        }
        let without_results = self.edit_deep(
            &kept,
            |layout| layout.has_computed,
            |member, value| {
                (member.attribute.computed && !member.attribute.optional)
                    .then(|| Value::null(value.ty()))
            },
        );
        without_results.unwrap_or(kept)
    }

    /// The same for the value that a legacy provider planned, where `All` gives `prior` itself.
    pub(crate) fn ignore_planned_changes(
        &self,
        prior: &Value,
        planned: &Value,
        ignored: &Ignored,
    ) -> Value {
        match ignored {
            Ignored::All if !prior.is_null() => prior.clone(),
            Ignored::All | Ignored::Nothing => planned.clone(),
            Ignored::Paths(paths) => {
                let paths: Vec<&[PathStep]> = paths.iter().map(Path::steps).collect();
                restore(prior, planned, &paths).unwrap_or_else(|| planned.clone())
            }
        }
    }
}

/// `value` with what `prior` has at the end of each path. Only a map's last key may be missing on either
/// side; any other step that leads nowhere leaves the value as it is.
///
/// All the paths are followed together, since there may be one for each key of a large map.
fn restore(prior: &Value, value: &Value, paths: &[&[PathStep]]) -> Option<Value> {
    if prior == value {
        return None;
    }
    let mut keys = Vec::new();
    let mut deeper: Map<usize, (&Value, Vec<&[PathStep]>)> = Map::default();
    for steps in paths {
        match steps {
            [] | [PathStep::Key(_)] => match (value.ty(), steps) {
                // As in OpenTofu, an unknown map stays unknown, and a key of anything else stands for all of it.
                (Type::Map(_), _) if !value.is_known() => return None,
                (Type::Map(_), [PathStep::Key(key)]) => keys.push(key),
                _ => return Some(prior.clone()),
            },
            [step, rest @ ..] => {
                if let Some(((_, prior), (position, _))) =
                    follow(prior, step).zip(follow(value, step))
                {
                    deeper.entry(position).or_insert((prior, Vec::new())).1.push(rest);
                }
            }
        }
    }
    let edited = edit_children(value, |position, child| {
        let (prior, paths) = deeper.get(&position)?;
        let restored = restore(prior, child, paths)?;
        match value.view() {
            View::List(_) | View::Map(_) => restored.convert(&child.ty()).ok(),
            _ => Some(restored),
        }
    });
    restore_keys(prior, edited.as_ref().unwrap_or(value), keys).or(edited)
}

/// The position and value of a child. Each kind of step fits only its own kind of value.
fn follow<'a>(value: &'a Value, step: &PathStep) -> Option<(usize, &'a Value)> {
    match (value.view(), step) {
        (View::Object(entries), PathStep::Attribute(name))
        | (View::Map(entries), PathStep::Key(name)) => {
            let position = entries.keys().binary_search(name).ok()?;
            Some((position, entries.values().get(position)?))
        }
        (View::List(elements) | View::Tuple(elements), PathStep::Index(index)) => {
            Some((*index, elements.get(*index)?))
        }
        _ => None,
    }
}

fn restore_keys(prior: &Value, map: &Value, mut keys: Vec<&Name>) -> Option<Value> {
    keys.retain(|key| prior.get(key) != map.get(key));
    if keys.is_empty() {
        return None;
    }
    let mut element = map.ty().element()?.clone();
    let given = map.entries().into_iter().flat_map(|it| it.keys().iter().zip(it.values()));
    let mut entries: BTreeMap<Name, Value> =
        given.map(|(name, value)| (name.clone(), value.clone())).collect();
    for key in keys {
        match prior.get(key).map(|value| value.convert(&element)) {
            Some(Ok(restored)) => {
                element = restored.ty();
                entries.insert(key.clone(), restored);
            }
            Some(Err(_)) => {}
            None => drop(entries.remove(key)),
        }
    }
    Some(Value::map(element, entries).marked(map.marks()))
}

//! `lifecycle.ignore_changes`.

use super::Schema;
use super::walk::edit_children;
use crate::addr::Name;
use crate::value::{Path, PathStep, Type, Value, View};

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
            Ignored::Paths(paths) => paths.iter().fold(planned.clone(), |value, path| {
                restore(prior, &value, path.steps()).unwrap_or(value)
            }),
        }
    }
}

/// `value` with what `prior` has at the end of these steps. Only a map's last key may be missing on either
/// side; any other step that leads nowhere leaves the value as it is.
fn restore(prior: &Value, value: &Value, steps: &[PathStep]) -> Option<Value> {
    if prior == value {
        return None;
    }
    match steps {
        [] | [PathStep::Key(_)] => match (value.ty(), steps) {
            // As in OpenTofu, an unknown map stays unknown, and a key of anything else stands for all of it.
            (Type::Map(_), _) if !value.is_known() => None,
            (Type::Map(element), [PathStep::Key(key)]) => restore_key(prior, value, key, &element),
            _ => Some(prior.clone()),
        },
        [step, rest @ ..] => {
            let (_, prior) = follow(prior, step)?;
            let (wanted, child) = follow(value, step)?;
            let mut restored = restore(prior, child, rest)?;
            if matches!(value.view(), View::List(_) | View::Map(_)) {
                restored = restored.convert(&child.ty()).ok()?;
            }
            edit_children(value, |position, _| (position == wanted).then(|| restored.clone()))
        }
    }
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

fn restore_key(prior: &Value, map: &Value, key: &Name, element: &Type) -> Option<Value> {
    if prior.get(key) == map.get(key) {
        return None;
    }
    let restored = prior.get(key).map(|value| value.convert(element)).transpose().ok()?;
    let entries =
        map.entries().into_iter().flat_map(|entries| entries.keys().iter().zip(entries.values()));
    let others =
        entries.filter(|(name, _)| *name != key).map(|(name, value)| (name.clone(), value.clone()));
    let element = restored.as_ref().map_or_else(|| element.clone(), Value::ty);
    Some(
        Value::map(element, others.chain(restored.map(|value| (key.clone(), value))))
            .marked(map.marks()),
    )
}

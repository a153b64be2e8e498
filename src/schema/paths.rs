//! Whether a path that a user wrote can lead anywhere.

use super::{Nesting, Schema};
use crate::diag::did_you_mean;
use crate::value::{Path, PathStep, Type};

impl Schema {
    /// Checks that a path, such as one in `ignore_changes`, can exist; the message suggests a close name.
    pub(crate) fn check_path(&self, path: &Path) -> Result<(), String> {
        self.check_steps(path.steps())
    }

    fn check_steps(&self, steps: &[PathStep]) -> Result<(), String> {
        let (name, rest) = match steps {
            [] => return Ok(()),
            [PathStep::Attribute(name), rest @ ..] => (name, rest),
            _ => {
                return Err(
                    "A block has no keys or indexes: name one of its attributes after a dot."
                        .into(),
                );
            }
        };
        let Some(member) = self.layout().member(name) else {
            let hint = did_you_mean(name, self.layout().members.iter().map(|member| &*member.name));
            return Err(format!("There is no attribute or block named {name:?}.{hint}"));
        };
        let Some((nesting, schema)) = member.as_block() else {
            return rest.iter().try_fold(&member.attribute.ty, step_into).map(drop);
        };
        match (nesting, rest) {
            (Nesting::Single | Nesting::Group, _) | (_, []) => schema.check_steps(rest),
            (Nesting::List, [PathStep::Index(_) | PathStep::Key(_), rest @ ..])
            | (Nesting::Map, [_, rest @ ..]) => schema.check_steps(rest),
            (Nesting::List, _) => {
                Err(format!("The {name:?} blocks are a list: pick one, as in {name}[0]."))
            }
            (Nesting::Set, _) => {
                Err(format!("The {name:?} blocks are a set, so none can be picked out."))
            }
        }
    }
}

fn step_into<'a>(ty: &'a Type, step: &PathStep) -> Result<&'a Type, String> {
    let (name, index) = match step {
        PathStep::Attribute(name) => (name.to_string(), None),
        PathStep::Key(key) => (key.to_string(), key.parse().ok()),
        PathStep::Index(index) => (index.to_string(), Some(*index)),
    };
    match (ty, index) {
        (Type::Dynamic, _) => Ok(ty),
        (Type::Map(element), _) | (Type::List(element), Some(_)) => Ok(element),
        (Type::Tuple(elements), Some(index)) => {
            elements.get(index).ok_or_else(|| format!("The tuple has no element {index}."))
        }
        (Type::Object(object), _) => object.get(&name).ok_or_else(|| {
            let hint = did_you_mean(&name, object.iter().map(|(name, _)| name));
            format!("There is no attribute named {name:?}.{hint}")
        }),
        (Type::Set(_), _) => Err("The elements of a set cannot be picked out.".into()),
        _ => Err(format!("A value of type {ty} has no part {name:?}.")),
    }
}

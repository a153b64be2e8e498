//! The instances that a block has.

use crate::addr::{InstanceKey, Name};
use crate::value::{Type, Value};
use std::sync::Arc;

/// The keys of a block's instances, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Keys {
    One,
    Disabled,
    Count(usize),
    /// Sorted.
    Names(Arc<[Name]>),
}

impl Keys {
    pub fn len(&self) -> usize {
        match self {
            Self::One => 1,
            Self::Disabled => 0,
            Self::Count(count) => *count,
            Self::Names(names) => names.len(),
        }
    }

    pub fn key(&self, position: usize) -> InstanceKey {
        match self {
            Self::Count(_) => InstanceKey::Index(position as u64),
            Self::Names(names) => InstanceKey::Name(names[position].clone()),
            Self::One | Self::Disabled => InstanceKey::None,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = InstanceKey> {
        (0..self.len()).map(|position| self.key(position))
    }

    pub fn position(&self, key: &InstanceKey) -> Option<usize> {
        match (self, key) {
            (Self::One, InstanceKey::None) => Some(0),
            (Self::Count(count), InstanceKey::Index(index)) if *index < *count as u64 => {
                usize::try_from(*index).ok()
            }
            (Self::Names(names), InstanceKey::Name(name)) => names.binary_search(name).ok(),
            _ => None,
        }
    }

    /// The key that a literal index selects, as `"0"` selects `0`.
    pub fn convert(&self, key: &InstanceKey) -> Option<InstanceKey> {
        match key {
            _ if self.position(key).is_some() => Some(key.clone()),
            InstanceKey::None => None,
            InstanceKey::Index(index) => self.select(&(*index).into()),
            InstanceKey::Name(name) => self.select(&name.clone().into()),
        }
    }

    /// The key that an index expression selects, which is converted as indexing would convert it.
    pub fn select(&self, index: &Value) -> Option<InstanceKey> {
        let ty = if matches!(self, Self::Count(_)) { Type::Number } else { Type::String };
        let key = key_of(&index.convert(&ty).ok()?)?;
        self.position(&key).map(|_| key)
    }
}

/// The instance key that a value stands for: a string, or a whole number from zero up.
pub(crate) fn key_of(value: &Value) -> Option<InstanceKey> {
    match value.as_name() {
        Some(name) => Some(InstanceKey::Name(name.clone())),
        None => u64::try_from(value.as_i64()?).ok().map(InstanceKey::Index),
    }
}

//! The objects of a state, shared between its clones.

use super::Object;
use crate::addr::ObjectAddr;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

type Index = super::index::Index<ObjectAddr, Arc<Object>>;

#[derive(Clone, Default)]
pub(super) struct Objects(Arc<Shared>);

#[derive(Clone, Default)]
struct Shared {
    index: Index,
    hash: OnceLock<u64>,
}

impl Objects {
    /// Copies the list of chunks first if a clone shares it.
    pub fn edit(&mut self) -> &mut Index {
        let shared = Arc::make_mut(&mut self.0);
        shared.hash.take();
        &mut shared.index
    }

    /// What `hash` gives, which is remembered until the next edit.
    pub fn remembered_hash(&self, hash: impl FnOnce() -> u64) -> u64 {
        *self.0.hash.get_or_init(hash)
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Deref for Objects {
    type Target = Index;

    fn deref(&self) -> &Index {
        &self.0.index
    }
}

impl PartialEq for Objects {
    fn eq(&self, other: &Self) -> bool {
        self.is_shared_with(other) || **self == **other
    }
}

impl FromIterator<(ObjectAddr, Arc<Object>)> for Objects {
    fn from_iter<I: IntoIterator<Item = (ObjectAddr, Arc<Object>)>>(objects: I) -> Self {
        Self(Arc::new(Shared { index: objects.into_iter().collect(), hash: OnceLock::new() }))
    }
}

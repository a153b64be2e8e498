//! All that planning hands to lowering.

use super::change::{Change, ChangeRef};
use super::keys::Keys;
use super::layout::Layout;
use super::output::OutputChange;
use super::picks::Picks;
use super::rollout::Rollout;
use crate::addr::{DeposedKey, InstanceAddr, ObjectAddr, ProviderAddr};
use crate::analysis::{NodeSet, ProviderId};
use crate::collections::Map;
use crate::ids::{Id, IdVec};
use crate::state::Dependencies;

/// What a plan aims at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Making the objects match the configuration.
    #[default]
    Normal,
    /// Deleting every object.
    Destroy,
    /// Making the state match the objects, and changing none of them.
    RefreshOnly,
}

pub(crate) struct ChangeSet {
    pub mode: Mode,
    pub changes: Changes,
    /// Empty if nothing is deleted.
    pub links: IdVec<ChangeRef, Links>,
    /// In address order.
    pub readings: Vec<Reading>,
    /// In name order.
    pub outputs: Vec<OutputChange>,
    pub layout: Layout,
    /// The declarations that were planned.
    pub planned: NodeSet,
    /// The instances of each provider configuration that was opened.
    pub provider_keys: Map<ProviderId, Keys>,
    pub rollouts: Vec<Rollout>,
    /// `None` unless the plan is pipelined.
    pub picks: Option<Picks>,
}

/// What orders a change against deletes.
#[derive(Clone, PartialEq)]
pub(crate) struct Links {
    pub dependencies: Dependencies,
    /// Those of them that the object was stored with, and so really has.
    pub stored: Dependencies,
}

/// An instance that was planned and has no change: an ephemeral resource, or a data source that has
/// been read.
pub(crate) struct Reading {
    pub addr: InstanceAddr,
    pub provider: ProviderAddr,
}

/// The change of every object, in address order.
#[derive(Default)]
pub(crate) struct Changes(IdVec<ChangeRef, Change>);

impl Changes {
    pub fn from_sorted(changes: Vec<Change>) -> Self {
        debug_assert!(changes.is_sorted_by(|a, b| a.addr < b.addr));
        Self(changes.into())
    }

    pub fn all(&self) -> &[Change] {
        self.0.values()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (ChangeRef, &Change)> {
        self.0.iter()
    }

    pub fn find(&self, addr: &ObjectAddr) -> Option<ChangeRef> {
        self.all().binary_search_by(|change| change.addr.cmp(addr)).ok().map(ChangeRef::new)
    }

    /// A key to set the change's object aside under. Unless the change names one, the objects that its
    /// instance already has deposed all have changes, which follow its own.
    pub fn unused_deposed_key(&self, change: ChangeRef) -> DeposedKey {
        if let Some(key) = self[change].details.as_ref().and_then(|details| details.kept_under) {
            return key;
        }
        let later = &self.all()[change.index() + 1..];
        DeposedKey::first_unused(later.iter().map_while(|later| later.addr.deposed))
    }
}

impl std::ops::Index<ChangeRef> for Changes {
    type Output = Change;

    fn index(&self, change: ChangeRef) -> &Change {
        &self.0[change]
    }
}

//! Changes from text, for the tests of the passes that take them.
//!
//! A line is `ACTION ADDRESS`, such as `create t_x.a[0]`, and may go on with `uses` and the blocks that
//! its object is stored as depending on.

use super::{Action, Change, ChangeSet, Changes, Common, Keys, Layout, Links, Mode};
use crate::addr::{InstanceAddr, InstanceKey, ProviderConfigAddr, ProviderSource};
use crate::analysis::{Analysis, fixture};
use crate::state::Dependencies;
use crate::value::Value;
use std::sync::Arc;

pub(crate) fn change(line: &str) -> Change {
    let (line, uses) = line.split_once(" uses ").unwrap_or((line, ""));
    let (action, addr) = line.trim().split_once(' ').unwrap();
    let action = match action {
        "keep" => Action::NoOp,
        "create" => Action::Create,
        "update" => Action::Update,
        "delete" => Action::Delete,
        "delete-create" => Action::DeleteThenCreate,
        "create-delete" => Action::CreateThenDelete,
        "forget" => Action::Forget,
        other => panic!("{other} is no action"),
    };
    let schema = Arc::new(fixture::schema());
    let provider = ProviderConfigAddr::default_for(ProviderSource::implied("t"));
    Change {
        addr: addr.parse().unwrap(),
        action,
        reason: None,
        before: None,
        after: Value::null(schema.ty().clone()),
        common: Arc::new(Common {
            provider: provider.instance(InstanceKey::None),
            schema,
            dependencies: uses.split_whitespace().map(|block| block.parse().unwrap()).collect(),
        }),
        object: None,
        create_first: action == Action::CreateThenDelete,
        is_validated: false,
        details: None,
    }
}

pub(crate) fn changes(text: &str) -> Changes {
    let mut changes: Vec<Change> = text.trim().lines().map(change).collect();
    changes.sort_by(|a, b| a.addr.cmp(&b.addr));
    Changes::from_sorted(changes)
}

/// A whole, normal plan. Each block has the instances that have a change.
pub(crate) fn change_set(analysis: &Analysis, text: &str) -> ChangeSet {
    let changes = changes(text);
    let links = |change: &Change| {
        let stored: Dependencies = Arc::clone(change.dependencies());
        Links { dependencies: Arc::clone(&stored), stored }
    };
    let instances = changes.all().iter().map(|change| change.addr.instance());
    let declared: Vec<&InstanceAddr> =
        instances.filter(|addr| analysis.catalog.find_block(addr.resource()).is_some()).collect();
    let mut layout = Layout::default();
    for alike in declared.chunk_by(|a, b| a.resource() == b.resource()) {
        let keys = if alike[0].key().is_none() { Keys::One } else { Keys::Count(alike.len()) };
        layout.resources.push((alike[0].resource().clone(), keys));
    }
    ChangeSet {
        mode: Mode::Normal,
        links: changes.all().iter().map(links).collect(),
        changes,
        readings: Vec::new(),
        outputs: Vec::new(),
        layout,
        rollouts: Vec::new(),
        picks: None,
        planned: analysis.references.set_of(|_| true),
        provider_keys: analysis.catalog.providers.all.ids().map(|id| (id, Keys::One)).collect(),
    }
}

//! How a change and its reason are put into words.

use super::printer::quoted;
use crate::addr::InstanceKey;
use crate::changes::ImportKey;
use crate::diag::printable;
use crate::plan::{Action, Change, Reason};

/// What follows the address in a sentence about the change.
pub(super) fn predicate(change: &Change) -> &'static str {
    match (change.action, change.reason) {
        (Action::NoOp, _) if change.is_import() => "will be imported",
        (Action::NoOp, _) => "does not change",
        (Action::Create, _) => "will be created",
        (Action::Read, _) => "will be read during apply",
        (Action::Update, _) => "will be updated in-place",
        (Action::Delete, _) => "will be destroyed",
        (Action::Forget, _) => "will be removed from the state but will not be destroyed",
        (Action::ForgetThenCreate, _) => {
            "must be replaced, and the old object forgotten but not destroyed"
        }
        (_, Some(Reason::Tainted)) => "is tainted, so it must be replaced",
        (_, Some(Reason::Requested)) => "will be replaced, as requested",
        (_, Some(Reason::Triggered)) => "will be replaced due to changes in replace_triggered_by",
        (Action::DeleteThenCreate | Action::CreateThenDelete, _) => "must be replaced",
    }
}

/// A clause that follows "because", where the predicate and the difference in values leave something to say.
pub(super) fn because(change: &Change) -> Option<String> {
    let address = change.addr.instance();
    let cause = change.details.as_ref().and_then(|details| details.cause.as_deref()).map(printable);
    if change.addr.deposed().is_some() {
        return Some("it is left over from a replacement that did not finish".into());
    }
    Some(match change.reason? {
        Reason::Tainted if change.action == Action::ForgetThenCreate => "it is tainted".into(),
        Reason::Requested if change.action == Action::ForgetThenCreate => {
            "that was requested".into()
        }
        Reason::Tainted | Reason::Requested | Reason::CannotUpdate => return None,
        Reason::Triggered => format!("{} changes", cause?),
        Reason::NoBlock => format!("{} is not in configuration", address.resource().name()),
        Reason::NoMoveTarget => format!("it was moved to {address}, which is not in configuration"),
        Reason::NoModule => format!("{} is not in configuration", address.module()),
        Reason::WrongRepetition => match address.key() {
            InstanceKey::None => "resource uses count or for_each".into(),
            InstanceKey::Index(_) => "resource does not use count".into(),
            InstanceKey::Name(_) => "resource does not use for_each".into(),
        },
        Reason::CountIndex => format!("index {} is out of range for count", address.key()),
        Reason::EachKey => format!("key {} is not in for_each map", address.key()),
        Reason::Disabled => "enabled is false".into(),
        Reason::ConfigUnknown => "its configuration refers to values not yet known".into(),
        Reason::DependencyPending => {
            format!(
                "{} has changes pending",
                cause.as_deref().unwrap_or("something that it depends on")
            )
        }
        Reason::InCheck => "it belongs to a check block".into(),
    })
}

/// The actions that a plan's legend may list, in its order.
pub(super) const LEGEND: [(Action, &str); 8] = [
    (Action::Create, "create"),
    (Action::Update, "update in-place"),
    (Action::Delete, "destroy"),
    (Action::DeleteThenCreate, "destroy and then create replacement"),
    (Action::CreateThenDelete, "create replacement and then destroy"),
    (Action::ForgetThenCreate, "forget and then create replacement"),
    (Action::Read, "read (data resources)"),
    (Action::Forget, "forget"),
];

/// What an object is imported by.
pub(super) fn import_origin(change: &Change) -> Option<String> {
    Some(match change.import_key()? {
        ImportKey::Id(id) => quoted(id),
        identity => identity.to_string(),
    })
}

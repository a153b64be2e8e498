//! What the last apply found of each precondition, postcondition, validation and assertion.

use crate::addr::{InstanceAddr, InstanceKey, ModuleAddr, Name};
use std::collections::BTreeMap;
use std::fmt;

/// Something that has conditions. Without keys, it stands for its block in the configuration.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum CheckableAddr {
    Resource(InstanceAddr),
    Output(ModuleAddr, Name),
    Check(ModuleAddr, Name),
    Variable(ModuleAddr, Name),
}

impl CheckableAddr {
    pub fn module(&self) -> &ModuleAddr {
        match self {
            Self::Resource(instance) => instance.module(),
            Self::Output(module, _) | Self::Check(module, _) | Self::Variable(module, _) => module,
        }
    }

    /// The block that declares it, across all instances.
    pub fn block(&self) -> Self {
        match self {
            Self::Resource(instance) => {
                let resource = instance.resource().block().within(&ModuleAddr::ROOT);
                Self::Resource(resource.instance(InstanceKey::None))
            }
            Self::Output(module, name) => Self::Output(module.without_keys(), name.clone()),
            Self::Check(module, name) => Self::Check(module.without_keys(), name.clone()),
            Self::Variable(module, name) => Self::Variable(module.without_keys(), name.clone()),
        }
    }

    /// The kind, as a state file spells it.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Resource(_) => "resource",
            Self::Output(..) => "output",
            Self::Check(..) => "check",
            Self::Variable(..) => "var",
        }
    }

    /// The kind is needed because `check.a` is also the address of a resource.
    pub(super) fn parse(kind: &str, text: &str) -> Option<Self> {
        let instance: InstanceAddr = text.parse().ok()?;
        if kind == "resource" {
            return Some(Self::Resource(instance));
        }
        if instance.type_name() != kind || !instance.key().is_none() {
            return None;
        }
        let module = instance.module().clone();
        let name = instance.name().into();
        match kind {
            "output" => Some(Self::Output(module, name)),
            "check" => Some(Self::Check(module, name)),
            "var" => Some(Self::Variable(module, name)),
            _ => None,
        }
    }
}

impl fmt::Display for CheckableAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource(instance) => instance.fmt(f),
            Self::Output(module, name)
            | Self::Check(module, name)
            | Self::Variable(module, name) => {
                module.write_prefix(f)?;
                write!(f, "{}.{name}", self.kind())
            }
        }
    }
}

/// The greatest status among several conditions is that of the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CheckStatus {
    Pass,
    /// Not evaluated, or evaluated to an unknown value.
    Unknown,
    Fail,
    /// The condition could not be evaluated.
    Error,
}

impl CheckStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Unknown => "unknown",
            Self::Fail => "fail",
            Self::Error => "error",
        }
    }

    /// A status that a later release adds counts as unknown.
    pub(super) fn named(name: &str) -> Self {
        let known = [Self::Pass, Self::Fail, Self::Error];
        known.into_iter().find(|status| status.name() == name).unwrap_or(Self::Unknown)
    }
}

/// The conditions of one instance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ObjectCheck {
    pub status: CheckStatus,
    pub failure_messages: Vec<String>,
}

/// The conditions of one block, in all its instances.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CheckResult {
    pub status: CheckStatus,
    pub objects: BTreeMap<CheckableAddr, ObjectCheck>,
}

impl CheckResult {
    /// The result of a block with just these instances. With none, nothing can fail.
    pub fn of(objects: impl IntoIterator<Item = (CheckableAddr, ObjectCheck)>) -> Self {
        let objects: BTreeMap<CheckableAddr, ObjectCheck> = objects.into_iter().collect();
        let worst = objects.values().map(|object| object.status).max();
        Self { status: worst.unwrap_or(CheckStatus::Pass), objects }
    }

    /// The result of a block whose instances were never worked out.
    pub fn unknown() -> Self {
        Self { status: CheckStatus::Unknown, objects: BTreeMap::new() }
    }
}

/// The result of each block that has conditions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct CheckResults(BTreeMap<CheckableAddr, CheckResult>);

impl CheckResults {
    pub fn set(&mut self, block: CheckableAddr, result: CheckResult) {
        self.0.insert(block.block(), result);
    }

    /// In address order.
    pub fn iter(&self) -> impl Iterator<Item = (&CheckableAddr, &CheckResult)> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

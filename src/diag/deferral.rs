//! Why something cannot be planned yet.

/// Why something is left to a later round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeferralReason {
    /// A `count`, `for_each` or `enabled` is not known yet.
    InstanceCountUnknown,
    /// An import's id, or an argument that the provider needs for planning, is not known yet.
    ResourceConfigUnknown,
    /// The provider's configuration is not known yet.
    ProviderConfigUnknown,
    /// The provider needs something that does not exist yet.
    AbsentPrerequisite,
    /// It has to wait for something else that is deferred.
    DeferredPrerequisite,
}

impl DeferralReason {
    /// With the names that Terraform's JSON plan gives them, which saved plans use too.
    pub(crate) const NAMES: [(Self, &str); 5] = [
        (Self::InstanceCountUnknown, "instance_count_unknown"),
        (Self::ResourceConfigUnknown, "resource_config_unknown"),
        (Self::ProviderConfigUnknown, "provider_config_unknown"),
        (Self::AbsentPrerequisite, "absent_prereq"),
        (Self::DeferredPrerequisite, "deferred_prereq"),
    ];

    /// Its name in JSON, such as `"instance_count_unknown"`.
    pub fn as_str(self) -> &'static str {
        Self::NAMES.iter().find(|(reason, _)| *reason == self).map_or("", |(_, name)| name)
    }
}

/// A clause that follows "because".
impl std::fmt::Display for DeferralReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::InstanceCountUnknown => "its instances are not known yet",
            Self::ResourceConfigUnknown => "a value that planning it needs is not known yet",
            Self::ProviderConfigUnknown => "the provider's configuration is not known yet",
            Self::AbsentPrerequisite => "its provider needs something that does not exist yet",
            Self::DeferredPrerequisite => "it waits for something else that is deferred",
        })
    }
}

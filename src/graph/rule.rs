//! Why one step waits for another.

/// The ordering rule that made an edge. `docs/ordering.md` states them in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// Rule 1: what is referred to is made first.
    Reference,
    /// Rule 2: at one address the delete comes before the create, or after it if the object is create-first.
    Replacement,
    /// Rule 3: an object is deleted before what it depends on.
    UserFirst,
    /// Rule 4: a delete comes before the changes of the objects that it is linked to.
    DeleteFirst,
    /// Rule 4 reversed: a create-first object is deleted after those changes.
    DeleteLast,
    /// Rule 6: nothing is deleted before its replacement has been planned.
    PlannedFirst,
    /// Rule 7: a provider opens after what it is configured from, and closes after its last call.
    Provider,
    /// Rule 8: an ephemeral resource closes after all that uses it has ended, however that was.
    Lease,
    /// Rule 11: `check` blocks run last.
    ChecksLast,
    /// Rule 12: a unit of a rollout starts when enough of those before it have ended.
    Rolling,
}

impl Rule {
    const ALL: [Self; 10] = [
        Self::Reference,
        Self::Replacement,
        Self::UserFirst,
        Self::DeleteFirst,
        Self::DeleteLast,
        Self::PlannedFirst,
        Self::Provider,
        Self::Lease,
        Self::ChecksLast,
        Self::Rolling,
    ];

    /// Its number in `docs/ordering.md`.
    pub(crate) fn number(self) -> u8 {
        match self {
            Self::Reference => 1,
            Self::Replacement => 2,
            Self::UserFirst => 3,
            Self::DeleteFirst | Self::DeleteLast => 4,
            Self::PlannedFirst => 6,
            Self::Provider => 7,
            Self::Lease => 8,
            Self::ChecksLast => 11,
            Self::Rolling => 12,
        }
    }

    /// Its name in the listing and in saved plans.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reference => "reference",
            Self::Replacement => "replacement",
            Self::UserFirst => "user-first",
            Self::DeleteFirst => "delete-first",
            Self::DeleteLast => "delete-last",
            Self::PlannedFirst => "planned-first",
            Self::Provider => "provider",
            Self::Lease => "lease",
            Self::ChecksLast => "checks-last",
            Self::Rolling => "rolling",
        }
    }

    pub(super) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|rule| rule.name() == name)
    }
}

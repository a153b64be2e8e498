//! What an installation says while it runs.

use crate::addr::ProviderSource;
use std::fmt;
use std::sync::Arc;

/// Something that a stack needs, and that is installed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Dependency {
    /// A provider.
    Provider(ProviderSource),
    /// A module, by its path of calls, such as `network.subnets`. The root module's is empty.
    Module(String),
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Provider(source) => write!(f, "provider {source}"),
            Self::Module(key) if key.is_empty() => f.write_str("root module"),
            Self::Module(key) => write!(f, "module {key}"),
        }
    }
}

/// A moment in fetching one [`Dependency`]. What is in place already causes none.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstallEvent {
    /// A package has been chosen, and is being fetched.
    #[non_exhaustive]
    Started {
        /// Its version, if it has one.
        version: Option<String>,
        /// Where it comes from, without any password or key.
        from: String,
    },
    /// More of it has arrived. Git gives no such news.
    #[non_exhaustive]
    Progress {
        /// The bytes so far, which start again from zero after a retry.
        received: u64,
        /// The size, if the server has told it.
        total: Option<u64>,
    },
    /// A request has failed, and is about to be made again.
    #[non_exhaustive]
    Retrying {
        /// What went wrong.
        cause: String,
    },
    /// The fetch that started has ended. The call's own result has the error, if there is one.
    #[non_exhaustive]
    Finished {
        /// Whether the package arrived and passed its checks.
        succeeded: bool,
    },
}

pub(super) type Listener = Arc<dyn Fn(&Dependency, &InstallEvent) + Send + Sync>;

/// Tells the host of one dependency.
pub(super) struct Reporter {
    pub dependency: Dependency,
    pub listener: Option<Listener>,
}

impl Reporter {
    pub fn send(&self, event: InstallEvent) {
        if let Some(listener) = &self.listener {
            listener(&self.dependency, &event);
        }
    }

    /// Runs a fetch between its `Started` and `Finished`.
    pub async fn during<T, E>(
        &self,
        version: Option<String>,
        from: String,
        fetch: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        self.send(InstallEvent::Started { version, from });
        let outcome = fetch.await;
        self.send(InstallEvent::Finished { succeeded: outcome.is_ok() });
        outcome
    }
}

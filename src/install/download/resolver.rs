//! A host's own say in where modules come from.

use crate::diag::Diagnostic;
use futures::future::BoxFuture;

/// Finds modules for an [`Installer`](super::Installer), as a registry would.
///
/// It is asked about each call that is not local and not installed yet. A subfolder that the call names is
/// looked for in the package that the answer leads to.
pub trait ModuleResolver: Send + Sync + 'static {
    /// Where the package is; `None` leaves the request to the installer. An error fails the installation.
    fn resolve<'a>(
        &'a self,
        request: &'a ModuleRequest,
    ) -> BoxFuture<'a, Result<Option<ModuleLocation>, Diagnostic>>;
}

/// A `module` block that needs a package.
#[derive(Clone)]
#[non_exhaustive]
pub struct ModuleRequest {
    /// The path of calls, such as `network.subnets`.
    pub key: String,
    /// The `source` spelled out and without its subfolder, such as `registry.opentofu.org/acme/net/aws`.
    /// It may hold credentials.
    pub package: String,
    /// The `version` argument.
    pub constraint: Option<String>,
}

/// Where a module's package is.
#[derive(Clone)]
#[must_use]
pub struct ModuleLocation {
    pub(super) source: String,
    pub(super) version: Option<String>,
}

impl ModuleLocation {
    /// A URL as `source` takes it, or the absolute path of an archive or of a folder, which is linked to.
    pub fn new(source: impl Into<String>) -> Self {
        Self { source: source.into(), version: None }
    }

    /// Which version that is. A request with a constraint needs one that meets it.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { version: Some(version.into()), ..self }
    }
}

/// Leaves out the address, which may hold credentials.
impl std::fmt::Debug for ModuleRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ModuleRequest").field("key", &self.key).finish_non_exhaustive()
    }
}

/// Leaves out the address, which may hold credentials.
impl std::fmt::Debug for ModuleLocation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ModuleLocation").field("version", &self.version).finish_non_exhaustive()
    }
}

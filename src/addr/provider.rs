//! Providers: where one comes from, and its configured instances.

use super::{InstanceKey, ModuleAddr, Name};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A provider's full name, such as `registry.opentofu.org/hashicorp/aws`.
///
/// It also parses from the short forms `aws` and `hashicorp/aws`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProviderSource(Arc<[Box<str>; 3]>);

/// Its own name nearly always tells a provider from the others.
impl Hash for ProviderSource {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl ProviderSource {
    pub(crate) const DEFAULT_HOST: &str = "registry.opentofu.org";
    pub(crate) const TERRAFORM_HOST: &str = "registry.terraform.io";

    pub(crate) fn new(host: &str, namespace: &str, name: &str) -> Self {
        Self(Arc::new([host, namespace, name].map(|part| part.to_lowercase().into())))
    }

    /// The source that a local name stands for when no `required_providers` entry says otherwise.
    pub(crate) fn implied(local_name: &str) -> Self {
        match local_name {
            "terraform" => Self::builtin(),
            _ => Self::new(Self::DEFAULT_HOST, "hashicorp", local_name),
        }
    }

    pub(crate) fn under_default_host(&self) -> Self {
        Self::new(Self::DEFAULT_HOST, self.namespace(), self.name())
    }

    pub(crate) fn builtin() -> Self {
        Self::new("terraform.io", "builtin", "terraform")
    }

    pub(crate) fn is_builtin(&self) -> bool {
        (self.host(), self.namespace()) == ("terraform.io", "builtin")
    }

    /// The registry's host name.
    pub fn host(&self) -> &str {
        &self.0[0]
    }

    /// The publisher, such as `hashicorp`.
    pub fn namespace(&self) -> &str {
        &self.0[1]
    }

    /// The provider's own name, such as `aws`.
    pub fn name(&self) -> &str {
        &self.0[2]
    }
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host(), self.namespace(), self.name())
    }
}

/// A `provider` block, or the empty one that the root module implies.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ProviderConfigAddr {
    pub module: ModuleAddr,
    pub source: ProviderSource,
    pub alias: Option<Name>,
}

impl ProviderConfigAddr {
    pub fn default_for(source: ProviderSource) -> Self {
        Self { module: ModuleAddr::ROOT, source, alias: None }
    }

    pub fn instance(&self, key: InstanceKey) -> ProviderAddr {
        ProviderAddr(Arc::new((self.clone(), key)))
    }
}

impl fmt::Display for ProviderConfigAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.module.write_prefix(f)?;
        write!(f, "provider[\"{}\"]", self.source)?;
        self.alias.as_ref().map_or(Ok(()), |alias| write!(f, ".{alias}"))
    }
}

/// One configured provider, such as `provider["registry.opentofu.org/hashicorp/aws"].region["east"]`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderAddr(Arc<(ProviderConfigAddr, InstanceKey)>);

impl ProviderAddr {
    /// Which provider it is.
    pub fn source(&self) -> &ProviderSource {
        &self.config().source
    }

    pub(crate) fn config(&self) -> &ProviderConfigAddr {
        &self.0.0
    }

    pub(crate) fn key(&self) -> &InstanceKey {
        &self.0.1
    }
}

impl fmt::Display for ProviderAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.config(), self.key())
    }
}

debug_as_display!(ProviderSource, ProviderConfigAddr, ProviderAddr);

//! Where packages come from.

use super::cli_config::{CliConfig, INSTALLATION, Table};
use super::environment::Environment;
use super::literal::{self, invalid};
use super::method::{Method, Origin};
use super::mirror;
use super::placement::PluginCache;
use crate::addr::ProviderSource;
use crate::diag::{Diagnostic, Diagnostics};
use crate::version::Version;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::{self, Debug};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where packages come from, with the credentials and the environment to fetch them with.
///
/// A local mirror is a folder that holds `HOST/NAMESPACE/NAME/VERSION/PLATFORM/` folders, or
/// `HOST/NAMESPACE/NAME/terraform-provider-NAME_VERSION_PLATFORM.zip` files.
#[derive(Clone, Default)]
pub struct Sources {
    methods: Vec<Method>,
    /// Whether a provider that no method's folder knows is asked of its registry.
    falls_back_to_registry: bool,
    pub(super) overrides: BTreeMap<ProviderSource, PathBuf>,
    pub(super) cache: Option<PluginCache>,
    pub(super) config: Arc<CliConfig>,
}

impl Sources {
    /// Only these mirrors. The first that has a version provides it.
    pub fn from_dirs(dirs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self::default().only_dirs(dirs)
    }

    /// What OpenTofu would use for the folder `root` in this environment.
    ///
    /// That is what the CLI configuration says (`TF_CLI_CONFIG_FILE`, `~/.tofurc` or `~/.terraformrc`), or
    /// else the implied mirrors, such as `terraform.d/plugins` and `~/.terraform.d/plugins`, and for a
    /// provider that is in none of them its registry.
    pub fn from_env(
        root: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, Diagnostics> {
        Self::from_env_with_cwd(&root, &root, env)
    }

    /// The same for a program that was started in `cwd`, and works on another folder.
    ///
    /// `terraform.d/plugins` and a relative `TF_CLI_CONFIG_FILE` are found from `cwd`. The relative paths
    /// of mirrors, overrides and the plugin cache still start from `root`.
    pub fn from_env_with_cwd(
        root: impl AsRef<Path>,
        cwd: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, Diagnostics> {
        let variables = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let env = Environment { variables, cwd: cwd.as_ref().to_owned() };
        Ok(Self::decode(CliConfig::read(env)?, root.as_ref())?)
    }

    fn decode(mut config: CliConfig, root: &Path) -> Result<Self, Diagnostic> {
        let mut warnings = Diagnostics::new();
        let mut sources = match config.only_block(INSTALLATION)? {
            Some(block) => Self::listed(block, root, &mut warnings)?,
            None => Self {
                falls_back_to_registry: true,
                ..Self::from_dirs(config.env.implied_mirrors())
            },
        };
        sources.cache = plugin_cache(&config, root)?;
        config.warnings.extend(warnings);
        sources.config = Arc::new(config);
        Ok(sources)
    }

    fn listed(
        installation: Table<'_>,
        root: &Path,
        warnings: &mut Diagnostics,
    ) -> Result<Self, Diagnostic> {
        let mut sources = Self::default();
        for (kind, value) in installation.entries() {
            for block in Table::all_in(value)? {
                if kind == "dev_overrides" {
                    sources.overrides.extend(overrides(block, root)?);
                } else {
                    sources.methods.push(Method::decode(kind, block, root, warnings)?);
                }
            }
        }
        Ok(sources)
    }

    /// Takes providers from these mirrors alone, and overrides none. All other settings stay.
    #[must_use]
    pub fn only_dirs(self, dirs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.only(dirs.into_iter().map(|dir| Origin::Folder(dir.into())))
    }

    /// Takes each provider from its own registry, and overrides none. All other settings stay.
    #[cfg(feature = "download")]
    #[must_use]
    pub fn only_registries(self) -> Self {
        self.only([Origin::Registry { retries: None }])
    }

    /// Takes providers from this network mirror alone, and overrides none. All other settings stay.
    #[cfg(feature = "download")]
    #[must_use]
    pub fn only_network_mirror(self, url: impl Into<String>) -> Self {
        let trust = super::method::HashTrust::Checked;
        self.only([Origin::NetworkMirror { url: url.into(), retries: None, trust }])
    }

    fn only(self, origins: impl IntoIterator<Item = Origin>) -> Self {
        let methods = origins.into_iter().map(Method::for_all).collect();
        Self { methods, cache: self.cache, config: self.config, ..Self::default() }
    }

    /// The providers that `dev_overrides` replaces, with the folder of each one's program.
    pub fn overrides(&self) -> impl Iterator<Item = (&ProviderSource, &Path)> {
        self.overrides.iter().map(|(source, dir)| (source, dir.as_path()))
    }

    /// The places that a provider may come from, in order.
    pub(super) fn origins(&self, source: &ProviderSource) -> Vec<&Origin> {
        let methods = self.methods.iter().filter(|method| method.offers(source));
        let mut origins: Vec<&Origin> = methods.map(|method| &method.origin).collect();
        let knows_it =
            |origin: &&Origin| matches!(origin, Origin::Folder(dir) if mirror::knows(dir, source));
        if self.falls_back_to_registry && !origins.iter().any(knows_it) {
            origins.push(&Origin::Registry { retries: None });
        }
        origins
    }

    pub(super) fn folders(&self, source: &ProviderSource) -> impl Iterator<Item = &Path> {
        self.origins(source).into_iter().filter_map(|origin| match origin {
            Origin::Folder(dir) => Some(dir.as_path()),
            _ => None,
        })
    }

    /// The packages of a provider for this machine that folders have.
    pub(super) fn local_packages(
        &self,
        source: &ProviderSource,
    ) -> Result<BTreeMap<Version, PathBuf>, Diagnostic> {
        let mut packages = BTreeMap::new();
        for dir in self.folders(source) {
            for (version, package) in mirror::search(dir, source, &super::platform())? {
                packages.entry(version).or_insert(package);
            }
        }
        Ok(packages)
    }
}

/// Leaves out the methods, since a mirror's URL may hold a password.
impl Debug for Sources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sources")
            .field("overrides", &self.overrides)
            .field("cache", &self.cache)
            .finish_non_exhaustive()
    }
}

fn overrides(block: Table<'_>, root: &Path) -> Result<Vec<(ProviderSource, PathBuf)>, Diagnostic> {
    let mut overrides = Vec::new();
    for (name, dir) in block.entries() {
        let wrong = |_| invalid(&dir.span, format!("{name:?} is not a provider's name."));
        overrides.push((name.parse().map_err(wrong)?, root.join(literal::string(dir)?)));
    }
    Ok(overrides)
}

fn plugin_cache(config: &CliConfig, root: &Path) -> Result<Option<PluginCache>, Diagnostic> {
    let env = &config.env;
    let mut dir = env.get("TF_PLUGIN_CACHE_DIR").map(PathBuf::from);
    let mut serves_unlocked =
        env.get("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE").is_some_and(|value| value != "0");
    for file in config.files() {
        let written = env.expand(file.string("plugin_cache_dir")?.unwrap_or_default());
        if dir.is_none() && !written.is_empty() {
            dir = Some(written.into());
        }
        serves_unlocked |= file.flag("plugin_cache_may_break_dependency_lock_file")? == Some(true);
    }
    Ok(dir.map(|dir| PluginCache { dir: root.join(dir), serves_unlocked }))
}

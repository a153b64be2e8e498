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
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where provider packages are looked for.
///
/// A mirror is a folder that holds `HOST/NAMESPACE/NAME/VERSION/PLATFORM/` folders, or
/// `HOST/NAMESPACE/NAME/terraform-provider-NAME_VERSION_PLATFORM.zip` files.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    methods: Vec<Method>,
    pub(super) overrides: BTreeMap<ProviderSource, PathBuf>,
    pub(super) cache: Option<PluginCache>,
    pub(super) config: Arc<CliConfig>,
}

impl Sources {
    /// Only these mirrors. The first that has a version provides it.
    pub fn from_dirs(dirs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let methods = dirs.into_iter().map(|dir| Method::for_all(Origin::Folder(dir.into())));
        Self { methods: methods.collect(), ..Self::default() }
    }

    /// What OpenTofu would use for the folder `root` in this environment.
    ///
    /// That is what the CLI configuration says (`TF_CLI_CONFIG_FILE`, `~/.tofurc` or `~/.terraformrc`), or
    /// else the implied mirrors, such as `terraform.d/plugins` and `~/.terraform.d/plugins`.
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
            None => Self::from_dirs(config.env.implied_mirrors()),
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

    /// The providers that `dev_overrides` replaces, with the folder of each one's program.
    pub fn overrides(&self) -> impl Iterator<Item = (&ProviderSource, &Path)> {
        self.overrides.iter().map(|(source, dir)| (source, dir.as_path()))
    }

    /// The places that a provider may come from, in order.
    pub(super) fn origins(&self, source: &ProviderSource) -> impl Iterator<Item = &Origin> {
        self.methods.iter().filter(|method| method.offers(source)).map(|method| &method.origin)
    }

    pub(super) fn folders(&self, source: &ProviderSource) -> impl Iterator<Item = &Path> {
        self.origins(source).filter_map(|origin| match origin {
            Origin::Folder(dir) => Some(dir.as_path()),
            Origin::Remote => None,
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

//! The folders that packages come from.

use super::cli_config::{self, Places};
use super::package::Package;
use super::{platform, provider_dir};
use crate::addr::ProviderSource;
use crate::diag::{Diagnostic, Diagnostics};
use crate::version::Version;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// Where provider packages are looked for.
///
/// A mirror is a folder that holds `HOST/NAMESPACE/NAME/VERSION/PLATFORM/` folders, or
/// `HOST/NAMESPACE/NAME/terraform-provider-NAME_VERSION_PLATFORM.zip` files as `tofu providers mirror` writes.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub(super) mirrors: Vec<Mirror>,
    pub(super) overrides: BTreeMap<ProviderSource, PathBuf>,
}

#[derive(Clone, Debug)]
pub(super) struct Mirror {
    pub dir: PathBuf,
    /// Empty means every provider.
    pub include: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
}

/// A provider's full name, of which the last parts may be `*`.
#[derive(Clone, Debug)]
pub(super) struct Pattern([String; 3]);

impl Pattern {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let parts = match *text.split('/').collect::<Vec<_>>() {
            [namespace, name] => [ProviderSource::DEFAULT_HOST, namespace, name],
            [host, namespace, name] => [host, namespace, name],
            _ => return None,
        };
        let mut wild = parts.iter().skip_while(|part| !part.is_empty() && !part.contains('*'));
        wild.all(|part| *part == "*").then(|| Self(parts.map(str::to_owned)))
    }

    fn matches(&self, source: &ProviderSource) -> bool {
        let parts = [source.host(), source.namespace(), source.name()];
        self.0.iter().zip(parts).all(|(wanted, part)| wanted == "*" || wanted == part)
    }
}

impl Sources {
    /// Only these mirrors, as `-plugin-dir` gives them. The first that has a version provides it.
    pub fn from_dirs(dirs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let mirror = |dir| Mirror { dir, include: Vec::new(), exclude: Vec::new() };
        Self {
            mirrors: dirs.into_iter().map(Into::into).map(mirror).collect(),
            overrides: BTreeMap::new(),
        }
    }

    /// What OpenTofu would use for the folder `root` in this environment.
    ///
    /// That is the `filesystem_mirror` and `dev_overrides` blocks of the CLI configuration
    /// (`TF_CLI_CONFIG_FILE`, `~/.tofurc` or `~/.terraformrc`), or else the implied mirrors, such as
    /// `terraform.d/plugins` and `~/.terraform.d/plugins`.
    pub fn from_env(
        root: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, Diagnostics> {
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let places = Places { root: root.as_ref(), env: &env };
        let mut found: Option<(PathBuf, Self)> = None;
        for file in places.config_files() {
            let Some(sources) = cli_config::read(&file, places.root)? else { continue };
            if let Some((first, _)) = &found {
                let detail = format!("Both {} and {} have one.", first.display(), file.display());
                return Err(Diagnostic::error("More than one provider_installation block")
                    .with_detail(detail)
                    .into());
            }
            found = Some((file, sources));
        }
        Ok(found.map_or_else(|| Self::from_dirs(places.implied_mirrors()), |(_, sources)| sources))
    }

    /// The providers that `dev_overrides` replaces, with the folder of each one's program.
    pub fn overrides(&self) -> impl Iterator<Item = (&ProviderSource, &Path)> {
        self.overrides.iter().map(|(source, dir)| (source, dir.as_path()))
    }

    pub(super) fn mirrors_for(&self, source: &ProviderSource) -> impl Iterator<Item = &Path> {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(source));
        let offers =
            move |it: &&Mirror| (it.include.is_empty() || any(&it.include)) && !any(&it.exclude);
        self.mirrors.iter().filter(offers).map(|mirror| mirror.dir.as_path())
    }

    /// The packages of a provider for this machine.
    pub(super) fn available(
        &self,
        source: &ProviderSource,
    ) -> Result<BTreeMap<Version, Package>, Diagnostic> {
        let mut available = BTreeMap::new();
        for mirror in self.mirrors_for(source) {
            let packages = search(mirror, source).map_err(|error| {
                Diagnostic::error(format!("Cannot search the provider mirror {}", mirror.display()))
                    .with_detail(error.to_string())
            })?;
            for (version, package) in packages {
                available.entry(version).or_insert(package);
            }
        }
        Ok(available)
    }
}

fn search(mirror: &Path, source: &ProviderSource) -> io::Result<Vec<(Version, Package)>> {
    let entries = match std::fs::read_dir(provider_dir(mirror, source)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && mirror.is_dir() => {
            return Ok(Vec::new());
        }
        entries => entries?,
    };
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    let platform = platform();
    let (start, end) =
        (format!("terraform-provider-{}_", source.name()), format!("_{platform}.zip"));
    let package = |path: PathBuf| {
        let name = path.file_name()?.to_str()?;
        match name.to_lowercase().strip_prefix(&start).and_then(|rest| rest.strip_suffix(&end)) {
            Some(version) => Some((version.parse().ok()?, Package::Archive(path))),
            None => {
                let dir = Some(path.join(&platform)).filter(|dir| dir.is_dir())?;
                Some((name.parse().ok()?, Package::Folder(dir)))
            }
        }
    };
    Ok(paths.into_iter().filter_map(package).collect())
}

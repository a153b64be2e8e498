//! Installing a provider from the folders that are at hand.

use super::data_dir::DataDir;
use super::lock_update::Provided;
use super::mirror::platform;
use super::placement::Placement;
use super::requirement::Requirement;
use super::sources::Sources;
use crate::Stop;
use crate::diag::Diagnostic;

pub(super) fn provide(
    requirement: &Requirement,
    sources: &Sources,
    data_dir: &DataDir,
) -> Result<Provided, Diagnostic> {
    let source = &requirement.source;
    let installed = requirement.installed(data_dir);
    if let Some(version) = &installed
        && requirement.pinned().is_some()
    {
        return Ok(Provided::reused(source, requirement.entry(version.clone())));
    }
    let packages = sources.local_packages(source)?;
    let Some(version) = requirement.select(packages.keys().chain(&installed)) else {
        let places: Vec<_> = sources.folders(source).map(|dir| dir.display().to_string()).collect();
        return Err(requirement.not_found(&platform(), &places, packages.keys()));
    };
    let locked = requirement.entry(version.clone());
    if installed.as_ref() == Some(&version) {
        let mut provided = Provided::reused(source, locked);
        if packages.is_empty() {
            provided.warnings.push(requirement.not_upgraded());
        }
        return Ok(provided);
    }
    let placement = Placement {
        source: source.clone(),
        locked,
        data_dir: data_dir.clone(),
        cache: sources.cache.clone(),
        stop: Stop::new(),
    };
    let hash = placement.install_local(&packages[&version])?;
    Ok(Provided::installed(source, placement.locked, hash))
}

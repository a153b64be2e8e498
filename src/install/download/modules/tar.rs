//! Unpacking a tar archive that is not trusted.

use crate::files;
use crate::install::unpack::{Budget, create_file, enclosed, refusal};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use tar::{Archive, EntryType};

/// Unpacks into a new folder.
pub(super) fn unpack(reader: impl Read, into: &Path, mut budget: Budget) -> io::Result<()> {
    fs::create_dir(into)?;
    // The reader unpacks the content of skipped entries too, and holds long names in memory.
    let mut archive = Archive::new(reader.take(budget.limit()));
    let links = unpack_files(&mut archive, into, &mut budget);
    if archive.into_inner().limit() == 0 {
        return Err(budget.exceeded());
    }
    make_links(into, &links?)
}

/// Gives the name and the target of each link, which is not made yet.
fn unpack_files(
    archive: &mut Archive<impl Read>,
    into: &Path,
    budget: &mut Budget,
) -> io::Result<Vec<(PathBuf, PathBuf)>> {
    let mut links = Vec::new();
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name = enclosed(&entry.path()?)?;
        let path = into.join(&name);
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        let mode = entry.header().mode().unwrap_or(0o644);
        match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                budget.copy(&mut entry, &mut create_file(&path, mode)?)?;
            }
            EntryType::Link => {
                let mut original = File::open(into.join(enclosed(&target)?))?;
                budget.copy(&mut original, &mut create_file(&path, mode)?)?;
            }
            EntryType::Directory => fs::create_dir_all(path)?,
            EntryType::Symlink => {
                fs::create_dir_all(path.with_file_name(""))?;
                links.push((name, target));
            }
            EntryType::XGlobalHeader => {}
            _ => {
                return Err(refusal(format!(
                    "the entry {name:?} is not a file, a folder or a link"
                )));
            }
        }
    }
    Ok(links)
}

/// Links are made last, in folders that exist, so that nothing is ever written through one.
fn make_links(root: &Path, links: &[(PathBuf, PathBuf)]) -> io::Result<()> {
    let escapes = |name: &Path| refusal(format!("the link {name:?} leads out of the package"));
    for (name, target) in links {
        enclosed(&files::clean(&name.with_file_name("").join(target)))
            .map_err(|_| escapes(name))?;
        std::os::unix::fs::symlink(target, root.join(name))?;
    }
    let real_root = root.canonicalize()?;
    for (name, _) in links {
        match root.join(name).canonicalize() {
            Ok(real) if real.starts_with(&real_root) => {}
            Ok(_) => return Err(escapes(name)),
            // A link to nothing could come to lead anywhere once the package has been moved.
            Err(_) => fs::remove_file(root.join(name))?,
        }
    }
    Ok(())
}

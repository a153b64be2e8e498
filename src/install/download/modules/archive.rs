//! A module's archive: its format, its checksum, and unpacking it.

use super::query::take_parameter;
use crate::Stop;
use crate::diag::{Code, Diagnostic};
use crate::install::hash;
use crate::install::unpack::{self, Budget};
use flate2::read::MultiGzDecoder;
use reqwest::Url;
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

#[derive(Clone, Copy)]
enum Format {
    Zip,
    TarGz,
}

/// The endings that mark an archive, with the format if it is supported.
const ENDINGS: [(&str, Option<Format>); 8] = [
    ("zip", Some(Format::Zip)),
    ("tar.gz", Some(Format::TarGz)),
    ("tgz", Some(Format::TarGz)),
    ("tar.xz", None),
    ("txz", None),
    ("tar.bz2", None),
    ("tar.tbz2", None),
    ("tbz2", None),
];

type Digester = fn(&File) -> io::Result<String>;

/// Each algorithm's name, and the length of its digests in hexadecimal.
const ALGORITHMS: [(&str, usize, Digester); 4] = [
    ("md5", 32, |file| hash::digest::<md5::Md5>(file)),
    ("sha1", 40, |file| hash::digest::<sha1::Sha1>(file)),
    ("sha256", 64, |file| hash::digest::<sha2::Sha256>(file)),
    ("sha512", 128, |file| hash::digest::<sha2::Sha512>(file)),
];

#[derive(Clone)]
pub(super) struct Archive {
    format: Format,
    checksum: Option<(Digester, String)>,
}

impl Archive {
    /// What a URL says of its archive, which is removed from it; `None` if it names none.
    pub fn take_from(url: &mut Url) -> Result<Option<Self>, Diagnostic> {
        let checksum = take_parameter(url, "checksum").map(|text| checksum(&text)).transpose()?;
        let named = take_parameter(url, "archive");
        let found = ENDINGS.iter().find(|(ending, _)| match &named {
            Some(named) => named == ending,
            None => url.path().ends_with(&format!(".{ending}")),
        });
        let unsupported = |format: &str| {
            let error = Code::Unsupported
                .error(format!("Archives of the kind {format:?} are not supported"));
            Err(error.with_detail("The supported kinds are zip and tar.gz."))
        };
        match (found, named.as_deref()) {
            (Some((_, Some(format))), _) => Ok(Some(Self { format: *format, checksum })),
            (Some((ending, None)), _) => unsupported(ending),
            (None, Some(named)) if named != "false" => unsupported(named),
            (None, _) if checksum.is_some() => {
                Err(Code::InvalidConfig.error("Only an archive can have a checksum"))
            }
            (None, _) => Ok(None),
        }
    }

    pub fn zip_with_sha256(sha256: &str) -> Result<Self, Diagnostic> {
        Ok(Self { format: Format::Zip, checksum: Some(checksum(sha256)?) })
    }

    /// An archive that has no name to tell its format by.
    pub fn by_content(mut file: &File) -> Self {
        let mut start = [0; 2];
        let is_zip = file.rewind().is_ok()
            && io::Read::read_exact(&mut file, &mut start).is_ok()
            && start == *b"PK";
        Self { format: if is_zip { Format::Zip } else { Format::TarGz }, checksum: None }
    }

    /// Checks the checksum, and then unpacks into a new folder.
    pub fn unpack(&self, mut file: &File, into: &Path, stop: &Stop) -> Result<(), Diagnostic> {
        let failed = |error: io::Error| {
            let is_hostile = error.kind() == io::ErrorKind::InvalidData;
            let code = if is_hostile { Code::Verification } else { Code::Io };
            code.error(format!("Its archive cannot be unpacked: {error}"))
        };
        if let Some((digester, expected)) = &self.checksum {
            let actual = file.rewind().and_then(|()| digester(file)).map_err(failed)?;
            if actual != *expected {
                let detail = format!("It has {actual}, and should have {expected}.");
                let error = Code::Verification.error("Its archive has the wrong checksum");
                return Err(error.with_detail(detail));
            }
        }
        file.rewind().map_err(failed)?;
        let budget = Budget::for_archive(file, stop).map_err(failed)?;
        match self.format {
            Format::Zip => unpack::zip(file, into, budget).map_err(failed),
            Format::TarGz => {
                super::tar::unpack(MultiGzDecoder::new(file), into, budget).map_err(failed)
            }
        }
    }
}

/// `ALGORITHM:HEX`, or a digest whose length tells its algorithm.
fn checksum(text: &str) -> Result<(Digester, String), Diagnostic> {
    let (named, digest) = text.split_once(':').unwrap_or(("", text));
    for (name, length, digester) in ALGORITHMS {
        if (named.is_empty() || named == name) && digest.len() == length {
            return Ok((digester, digest.to_lowercase()));
        }
    }
    Err(Code::InvalidConfig.error("Its checksum is not supported").with_detail(
        "It must be md5, sha1, sha256 or sha512, a colon, and a digest in hexadecimal.",
    ))
}

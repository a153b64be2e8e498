//! One version of a provider for one platform, as a server offers it.

use crate::Stop;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::install::download::net::{Request, shown};
use crate::install::hash;
use std::collections::BTreeSet;
use std::fs::File;
use std::io;

/// Where an archive is, and what the server says of it.
#[derive(Clone)]
pub(super) struct Release {
    pub request: Request,
    /// In place of the usual number.
    pub retries: Option<u32>,
    /// The archive must have one of these hashes, if there are any.
    pub expected: BTreeSet<String>,
    pub size: Option<u64>,
    /// The hashes, of any platform, that may be locked without having been seen.
    pub vouched: BTreeSet<String>,
    /// The id of the key that signed them.
    pub signed_by: Option<String>,
    pub warnings: Diagnostics,
}

impl Release {
    pub fn new(request: Request, expected: impl IntoIterator<Item = String>) -> Self {
        Self {
            request,
            retries: None,
            expected: expected.into_iter().collect(),
            size: None,
            vouched: BTreeSet::new(),
            signed_by: None,
            warnings: Diagnostics::new(),
        }
    }

    pub fn name(&self) -> String {
        shown(&self.request.url)
    }

    /// Checks the downloaded archive, and gives the hashes to lock. Nothing is unpacked.
    pub fn verify(&self, archive: &File, stop: &Stop) -> Result<BTreeSet<String>, Diagnostic> {
        let unreadable = |error: io::Error| {
            let summary = format!("Cannot work out the checksum of {}", self.name());
            Code::Verification.error(summary).with_detail(format!("{error}."))
        };
        let own = hash::of_archive(archive).map_err(unreadable)?;
        let mut hashes = self.vouched.clone();
        if self.expected.contains(&own) {
            hashes.insert(own);
        } else if !self.expected.is_empty()
            && !hash::has_content(archive, &self.expected, stop).map_err(unreadable)?
        {
            let expected = Vec::from_iter(self.expected.iter().cloned()).join(" or ");
            return Err(Code::Verification
                .error(format!("{} has the wrong checksum", self.name()))
                .with_detail(format!("It has {own}, and should have {expected}.")));
        }
        let size = archive.metadata().map_err(unreadable)?.len();
        if self.size.is_some_and(|expected| expected != size) {
            let summary = format!("{} does not have the size that its registry lists", self.name());
            return Err(Code::Verification.error(summary));
        }
        Ok(hashes)
    }
}

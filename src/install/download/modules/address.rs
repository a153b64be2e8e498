//! How the package at a URL is fetched.

use super::archive::Archive;
use crate::config::installed::source::split_getter;
use crate::diag::{Code, Diagnostic};
use crate::install::download::restrictions::SourceKind;
use reqwest::Url;
use std::path::PathBuf;

pub(super) enum Address {
    Git(Url),
    Http(Url, Archive),
    /// An HTTP URL whose answer names another address.
    Pointer(Url),
    Oci(Url),
    #[cfg(feature = "s3")]
    S3(Url, Archive),
    File(PathBuf, Archive),
    Folder(PathBuf),
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let (getter, url) = split_getter(text);
        let mut url = Url::parse(url).map_err(|error| {
            Code::InvalidConfig
                .error("Its address is not a valid URL")
                .with_detail(format!("{error}."))
        })?;
        let scheme = url.scheme().to_owned();
        let unsupported =
            |what: &str| Err(Code::Unsupported.error(format!("{what} are not supported")));
        match (getter.unwrap_or(&scheme), scheme.as_str()) {
            ("git", _) => Ok(Self::Git(url)),
            ("oci", "oci") => Ok(Self::Oci(url)),
            ("http" | "https", "http" | "https") => Ok(match Archive::take_from(&mut url)? {
                Some(archive) => Self::Http(url, archive),
                None => Self::Pointer(url),
            }),
            ("file", "file") => {
                let archive = Archive::take_from(&mut url)?;
                let Ok(path) = url.to_file_path() else {
                    return unsupported("File URLs with a host");
                };
                Ok(match archive {
                    Some(archive) => Self::File(path, archive),
                    None => Self::Folder(path),
                })
            }
            #[cfg(feature = "s3")]
            ("s3", _) => match Archive::take_from(&mut url)? {
                Some(archive) => Ok(Self::S3(url, archive)),
                None => unsupported("S3 addresses that name no archive"),
            },
            #[cfg(not(feature = "s3"))]
            ("s3", _) => Err(Code::Unsupported
                .error("Modules in S3 are not supported")
                .with_detail("This build of opgraph was made without its \"s3\" feature.")),
            ("gcs", _) => unsupported("Modules in Google Cloud Storage"),
            ("hg", _) => unsupported("Mercurial repositories"),
            _ if getter.is_some() => unsupported(&format!(
                "Sources that start {}::{scheme}:",
                getter.unwrap_or_default()
            )),
            _ => unsupported(&format!("Sources that start {scheme}:")),
        }
    }

    pub fn kind(&self) -> SourceKind {
        match self {
            Self::Git(_) => SourceKind::Git,
            Self::Http(..) | Self::Pointer(_) => SourceKind::Http,
            Self::Oci(_) => SourceKind::Oci,
            #[cfg(feature = "s3")]
            Self::S3(..) => SourceKind::S3,
            Self::File(..) | Self::Folder(_) => SourceKind::File,
        }
    }
}

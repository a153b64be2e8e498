//! The four things that we ask of a bucket.

use super::config::Access;
use crate::state::StoreError;
use crate::state::blocking;
use futures::TryStreamExt;
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{
    Attribute, Attributes, Error, ObjectStore, ObjectStoreExt, PutMode, PutOptions, UpdateVersion,
};
use tokio::sync::OnceCell;

pub(super) struct Bucket {
    access: Access,
    client: OnceCell<AmazonS3>,
}

/// Names one version of an object's content.
#[derive(Clone)]
pub(super) struct ETag(String);

impl Bucket {
    pub fn new(access: Access) -> Self {
        Self { access, client: OnceCell::new() }
    }

    pub fn name(&self) -> &str {
        &self.access.bucket
    }

    async fn client(&self) -> Result<&AmazonS3, StoreError> {
        let connect = || {
            let access = self.access.clone();
            blocking(move || access.client())
        };
        self.client.get_or_try_init(connect).await
    }

    pub async fn get(&self, key: &str) -> Result<Option<(Vec<u8>, ETag)>, StoreError> {
        match self.client().await?.get(&path(key)?).await {
            Ok(found) => {
                let tag = tag(found.meta.e_tag.clone())?;
                Ok(Some((found.bytes().await.map_err(|error| describe(&error))?.into(), tag)))
            }
            Err(error) if is_missing_key(&error) => Ok(None),
            Err(error) => Err(describe(&error)),
        }
    }

    /// Writes only over the version `expected`, or with `None` only where there is nothing. `None` if refused.
    pub async fn put_if(
        &self,
        key: &str,
        bytes: &[u8],
        expected: Option<&ETag>,
    ) -> Result<Option<ETag>, StoreError> {
        let update = |ETag(tag): &ETag| {
            PutMode::Update(UpdateVersion { e_tag: Some(tag.clone()), version: None })
        };
        let attributes = Attributes::from_iter([(Attribute::ContentType, "application/json")]);
        let options = PutOptions {
            mode: expected.map_or(PutMode::Create, update),
            attributes,
            ..PutOptions::default()
        };
        match self.client().await?.put_opts(&path(key)?, bytes.to_vec().into(), options).await {
            Ok(written) => tag(written.e_tag).map(Some),
            Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => Ok(None),
            Err(error) => Err(describe(&error)),
        }
    }

    pub async fn delete(&self, key: &str) -> Result<(), StoreError> {
        match self.client().await?.delete(&path(key)?).await {
            Err(error) if !is_missing_key(&error) => Err(describe(&error)),
            _ => Ok(()),
        }
    }

    /// The keys below a folder, at any depth.
    pub async fn list(&self, folder: &str) -> Result<Vec<String>, StoreError> {
        let objects = self.client().await?.list(Some(&path(folder)?));
        objects
            .map_ok(|object| object.location.into())
            .try_collect()
            .await
            .map_err(|error| describe(&error))
    }
}

pub(super) fn path(key: &str) -> Result<Path, StoreError> {
    Path::parse(key).ok().filter(|path| path.as_ref() == key && key.len() <= 1024).ok_or_else(|| {
        StoreError::failed(format!(
            "the key {key:?} is too long, or has a control character or a part that is empty, \".\" or \"..\""
        ))
    })
}

fn tag(tag: Option<String>) -> Result<ETag, StoreError> {
    let tag = tag.filter(|tag| tag.chars().all(|c| c.is_ascii_graphic()));
    tag.map(ETag)
        .ok_or_else(|| StoreError::failed("the server gave no ETag, which conditional writes need"))
}

/// A missing bucket has the same status, and must not pass for an empty state.
fn is_missing_key(error: &Error) -> bool {
    matches!(error, Error::NotFound { .. }) && !error.to_string().contains("NoSuchBucket")
}

/// Quotes only the code and message of a refusal: the rest of it can repeat the request, token and all.
fn describe(error: &Error) -> StoreError {
    let text = error.to_string();
    let element = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
    let root =
        std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source()).last();
    let cause = match element("Code") {
        Some(code) => format!(
            "the server said {code}: {}",
            element("Message").unwrap_or_default().trim_end_matches('.')
        ),
        None => {
            let root = root.map(ToString::to_string).unwrap_or_default();
            format!("the request failed: {}", root.split(['<', '\n']).next().unwrap_or_default())
        }
    };
    match error {
        Error::Generic { .. } => StoreError::unavailable(cause),
        _ => StoreError::failed(cause),
    }
}

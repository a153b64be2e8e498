//! The methods of one target: the first writes, and each in turn may read.

use super::envelope::{Envelope, Sealer};
use super::keys::KeySource;
use crate::diag::{Code, Diagnostic};
use crate::state::{Codec, Decoded, Encoder, Plain, blocking};
use bytes::Bytes;
use futures::future::BoxFuture;
use std::sync::Arc;

#[derive(Clone)]
pub(super) enum Method {
    Unencrypted,
    AesGcm { keys: Arc<KeySource>, associated: Vec<u8> },
}

/// Never empty.
#[derive(Clone)]
pub(super) struct Scheme(pub Vec<Method>);

impl Default for Scheme {
    fn default() -> Self {
        Self(vec![Method::Unencrypted])
    }
}

impl Scheme {
    pub fn encrypts(&self) -> bool {
        matches!(self.0.first(), Some(Method::AesGcm { .. }))
    }

    pub fn accepts_plain(&self) -> bool {
        self.0.iter().any(|method| matches!(method, Method::Unencrypted))
    }

    /// `None` if this scheme writes in the clear.
    pub async fn sealer(&self) -> Result<Option<Sealer>, Diagnostic> {
        let Some(Method::AesGcm { keys, associated }) = self.0.first() else { return Ok(None) };
        let sealer = keys.new_key().await.and_then(|key| Sealer::new(&keys.name, key, associated));
        sealer.map(Some).map_err(|error| {
            let detail = format!("From {}: {error}.", keys.name);
            Code::StateUnwritable.error("Cannot get a key to encrypt with").with_detail(detail)
        })
    }

    async fn open(&self, stored: Bytes, subject: &str) -> Result<Decoded, Diagnostic> {
        let text = stored.clone();
        let Some(envelope) = blocking(move || Envelope::parse(&text).map(Arc::new)).await else {
            if self.accepts_plain() {
                return Ok(Decoded { text: stored, is_outdated: self.encrypts() });
            }
            return Err(cannot_decrypt(format!(
                "{subject} is not encrypted, or is damaged. To read what is in the clear, give a \
                 fallback whose method is \"unencrypted\"."
            )));
        };
        let mut failures = String::new();
        for (index, method) in self.0.iter().enumerate() {
            let Method::AesGcm { keys, associated } = method else { continue };
            match decrypt(envelope.clone(), keys, associated.clone()).await {
                Ok(text) => return Ok(Decoded { text: text.into(), is_outdated: index > 0 }),
                Err(cause) => failures += &format!("\n  With {}, {cause}.", keys.name),
            }
        }
        if failures.is_empty() {
            return Err(cannot_decrypt(format!(
                "{subject} is encrypted, and no encryption is configured."
            )));
        }
        Err(cannot_decrypt(format!(
            "{subject} cannot be decrypted. Nothing was changed.{failures}"
        )))
    }
}

async fn decrypt(
    envelope: Arc<Envelope>,
    keys: &KeySource,
    associated: Vec<u8>,
) -> Result<Vec<u8>, String> {
    let metadata = envelope.metadata(&keys.name)?;
    let key = keys.find_key(&metadata).await.map_err(|error| error.to_string())?;
    blocking(move || envelope.open(&key, &associated)).await
}

fn cannot_decrypt(detail: String) -> Diagnostic {
    Code::StateUnreadable.error("Cannot decrypt").with_detail(detail)
}

impl Codec for Scheme {
    fn encoder(&self) -> BoxFuture<'_, Result<Arc<dyn Encoder>, Diagnostic>> {
        Box::pin(async move {
            match self.sealer().await? {
                Some(sealer) => Ok(Arc::new(sealer) as Arc<dyn Encoder>),
                None => Plain.encoder().await,
            }
        })
    }

    fn decode<'a>(
        &'a self,
        stored: Bytes,
        subject: &'a str,
    ) -> BoxFuture<'a, Result<Decoded, Diagnostic>> {
        Box::pin(self.open(stored, subject))
    }
}

//! Encrypting documents.

use super::{Bytes, DocumentName};
use crate::Error;
use crate::protocol::Version;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(super) struct Key(LessSafeKey);

/// A document as it is stored. It is JSON, because PostgreSQL's column takes only text.
#[derive(Serialize, Deserialize)]
struct Envelope {
    version: Version,
    nonce: Bytes,
    /// JSON under AES-256-GCM. The name is its associated data, so no document can stand in for another.
    data: Bytes,
}

/// What every version of the envelope has.
#[derive(Deserialize)]
struct Header {
    version: u32,
}

impl Key {
    pub fn from_hex(text: &str) -> Result<Self, Error> {
        let invalid = || {
            let advice = "`openssl rand -hex 32` makes one";
            Error::Invalid(format!("The fleet's key must be 64 hexadecimal digits; {advice}."))
        };
        let bytes = hex::decode(text.trim()).map_err(|_| invalid())?;
        let key = UnboundKey::new(&AES_256_GCM, &bytes).map_err(|_| invalid())?;
        Ok(Self(LessSafeKey::new(key)))
    }

    pub fn seal(&self, name: &DocumentName, content: &impl Serialize) -> Result<Vec<u8>, String> {
        let mut nonce = [0; NONCE_LEN];
        SystemRandom::new().fill(&mut nonce).map_err(|_| "the system gives no random bytes")?;
        let mut data = serde_json::to_vec(content).map_err(|error| error.to_string())?;
        let unique = Nonce::assume_unique_for_key(nonce);
        self.0
            .seal_in_place_append_tag(unique, Aad::from(name.to_string()), &mut data)
            .map_err(|_| "the document is too large to encrypt")?;
        let envelope = Envelope { version: Version, nonce: Bytes(nonce.into()), data: Bytes(data) };
        serde_json::to_vec(&envelope).map_err(|error| error.to_string())
    }

    /// An error goes on from "The document NAME", and quotes none of it.
    pub fn open<T: DeserializeOwned>(
        &self,
        name: &DocumentName,
        sealed: &[u8],
    ) -> Result<T, String> {
        const DAMAGED: &str = "is damaged";
        let header: Header = serde_json::from_slice(sealed).map_err(|_| DAMAGED)?;
        Version::try_from(header.version).map_err(|cause| format!("cannot be read: {cause}"))?;
        let mut envelope: Envelope = serde_json::from_slice(sealed).map_err(|_| DAMAGED)?;
        let nonce = Nonce::try_assume_unique_for_key(&envelope.nonce.0).map_err(|_| DAMAGED)?;
        let content = self
            .0
            .open_in_place(nonce, Aad::from(name.to_string()), &mut envelope.data.0)
            .map_err(|_| "was written with another key, or has been altered")?;
        serde_json::from_slice(content).map_err(|_| DAMAGED.into())
    }
}

//! OpenTofu's encrypted document, and AES-GCM.

use super::keys::DataKey;
use crate::state::{Encoder, State, StateText, StoreError};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::aead::{AES_128_GCM, AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const VERSION: &str = "v0";

#[derive(Serialize, Deserialize)]
pub(super) struct Envelope {
    /// A state's serial and lineage are in the clear, for servers that go by them.
    #[serde(skip_serializing_if = "Option::is_none")]
    serial: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lineage: Option<String>,
    /// Each key provider's metadata, in base64.
    meta: Option<BTreeMap<String, String>>,
    /// The nonce, the ciphertext and the tag, in base64.
    #[serde(default)]
    encrypted_data: String,
    encryption_version: String,
}

/// Errors are clauses.
impl Envelope {
    /// `None` if the bytes are not an encrypted document.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_str(crate::files::text_of(bytes).ok()?).ok()
    }

    pub fn metadata(&self, name: &str) -> Result<Vec<u8>, String> {
        if self.encryption_version != VERSION {
            return Err(format!(
                "its encryption has the unknown version {:?}",
                self.encryption_version
            ));
        }
        let Some(stored) = self.meta.as_ref().and_then(|meta| meta.get(name)) else {
            let names: Vec<&String> = self.meta.iter().flat_map(BTreeMap::keys).collect();
            return Err(format!("it has metadata only for {names:?}"));
        };
        BASE64_STANDARD.decode(stored).map_err(|_| "its metadata is damaged".into())
    }

    pub fn open(&self, key: &[u8], associated: &[u8]) -> Result<Vec<u8>, String> {
        let wrong = || "the key is wrong, or the data is damaged".to_owned();
        let mut data = BASE64_STANDARD.decode(&self.encrypted_data).map_err(|_| wrong())?;
        let nonce = Nonce::assume_unique_for_key(*data.first_chunk().ok_or_else(wrong)?);
        let opened = cipher(key)?.open_within(nonce, Aad::from(associated), &mut data, NONCE_LEN..);
        let length = opened.map_err(|_| wrong())?.len();
        data.truncate(length);
        Ok(data)
    }
}

fn cipher(key: &[u8]) -> Result<LessSafeKey, String> {
    let algorithm = if key.len() == 16 { &AES_128_GCM } else { &AES_256_GCM };
    let unfit = |_| format!("the key has {} bytes, and only 16 and 32 are supported", key.len());
    UnboundKey::new(algorithm, key).map(LessSafeKey::new).map_err(unfit)
}

pub(super) fn random(length: usize) -> Result<Vec<u8>, StoreError> {
    let mut bytes = vec![0; length];
    let filled = SystemRandom::new().fill(&mut bytes);
    filled.map_err(|_| StoreError::failed("the system gives no random numbers"))?;
    Ok(bytes)
}

/// Encrypts with one key.
pub(super) struct Sealer {
    cipher: LessSafeKey,
    associated: Vec<u8>,
    meta: BTreeMap<String, String>,
}

impl Sealer {
    pub fn new(name: &str, key: &DataKey, associated: &[u8]) -> Result<Self, StoreError> {
        Ok(Self {
            cipher: cipher(&key.key).map_err(StoreError::failed)?,
            associated: associated.to_vec(),
            meta: BTreeMap::from([(name.to_owned(), BASE64_STANDARD.encode(&key.metadata))]),
        })
    }

    pub fn seal(&self, mut data: Vec<u8>, state: Option<&State>) -> Result<String, StoreError> {
        let failed = |_| StoreError::failed("the data cannot be encrypted");
        let start = random(NONCE_LEN)?;
        let nonce = Nonce::try_assume_unique_for_key(&start).map_err(failed)?;
        let associated = Aad::from(&self.associated);
        self.cipher.seal_in_place_append_tag(nonce, associated, &mut data).map_err(failed)?;
        data.splice(..0, start);
        let envelope = Envelope {
            serial: state.map(State::serial),
            lineage: state.map(|state| state.lineage().to_owned()),
            meta: Some(self.meta.clone()),
            encrypted_data: BASE64_STANDARD.encode(data),
            encryption_version: VERSION.into(),
        };
        serde_json::to_string(&envelope).map_err(StoreError::failed)
    }
}

impl Encoder for Sealer {
    fn state(&self, state: &State) -> Result<StateText, StoreError> {
        self.seal(state.to_tfstate().into_bytes(), Some(state)).map(StateText::ready)
    }

    fn line(&self, text: String) -> Result<String, StoreError> {
        self.seal(text.into_bytes(), None)
    }
}

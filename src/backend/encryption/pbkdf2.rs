//! The `pbkdf2` key provider: a key from a passphrase.

use super::envelope::random;
use super::{DataKey, KeyProvider};
use crate::backend::Settings;
use crate::diag::Diagnostic;
use crate::state::{StoreCall, StoreError, blocking};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::pbkdf2::{PBKDF2_HMAC_SHA256, PBKDF2_HMAC_SHA512, derive};
use serde::{Deserialize, Serialize};
use std::num::NonZeroU32;

const SHORTEST_PASSPHRASE: usize = 16;
const FEWEST_ITERATIONS: u32 = 200_000;
/// A stored file says how much work its key takes, so that is bounded.
const MOST_ITERATIONS: u32 = 50_000_000;
const LONGEST_KEY: u32 = 64;
const LONGEST_SALT: u32 = 1024;

pub(super) struct Pbkdf2 {
    passphrase: String,
    salt_length: u32,
    /// With no salt yet.
    parameters: Parameters,
}

#[derive(Clone, Serialize, Deserialize)]
struct Parameters {
    /// In base64.
    salt: String,
    iterations: NonZeroU32,
    hash_function: Hash,
    key_length: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Hash {
    Sha256,
    Sha512,
}

impl Pbkdf2 {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let passphrase = settings.required("passphrase", &[])?;
        if passphrase.len() < SHORTEST_PASSPHRASE {
            return Err(settings.invalid(
                "passphrase",
                format!("needs at least {SHORTEST_PASSPHRASE} characters"),
            ));
        }
        let mut bounded =
            |name: &'static str, usual: u32, least: u32, most: u32| match NonZeroU32::new(
                settings.number(name, &[])?.unwrap_or(usual),
            ) {
                Some(number) if (least..=most).contains(&number.get()) => Ok(number),
                _ => Err(settings.invalid(name, format!("must be from {least} to {most}"))),
            };
        let iterations = bounded("iterations", 600_000, FEWEST_ITERATIONS, MOST_ITERATIONS)?;
        let key_length = bounded("key_length", 32, 1, LONGEST_KEY)?.get();
        let salt_length = bounded("salt_length", 32, 1, LONGEST_SALT)?.get();
        let hash_function = match settings.string("hash_function", &[])?.as_deref() {
            None | Some("sha512") => Hash::Sha512,
            Some("sha256") => Hash::Sha256,
            Some(_) => return Err(settings.invalid("hash_function", "must be sha256 or sha512")),
        };
        let parameters = Parameters { salt: String::new(), iterations, hash_function, key_length };
        Ok(Self { passphrase, salt_length, parameters })
    }

    async fn derive(&self, parameters: Parameters) -> Result<Vec<u8>, StoreError> {
        let Parameters { salt, iterations, hash_function, key_length } = parameters;
        if iterations.get() > MOST_ITERATIONS || key_length > LONGEST_KEY {
            return Err(StoreError::failed(
                "its metadata asks for too many iterations, or too long a key",
            ));
        }
        let salt = BASE64_STANDARD.decode(salt).map_err(|_| damaged())?;
        let algorithm = match hash_function {
            Hash::Sha256 => PBKDF2_HMAC_SHA256,
            Hash::Sha512 => PBKDF2_HMAC_SHA512,
        };
        let passphrase = self.passphrase.clone();
        let work = move || {
            let mut key = vec![0; key_length as usize];
            derive(algorithm, iterations, &salt, passphrase.as_bytes(), &mut key);
            key
        };
        Ok(blocking(work).await)
    }
}

fn damaged() -> StoreError {
    StoreError::failed("its metadata is damaged")
}

impl KeyProvider for Pbkdf2 {
    fn new_key(&self) -> StoreCall<'_, DataKey> {
        Box::pin(async move {
            let salt = BASE64_STANDARD.encode(random(self.salt_length as usize)?);
            let parameters = Parameters { salt, ..self.parameters.clone() };
            let metadata = serde_json::to_vec(&parameters).map_err(StoreError::failed)?;
            Ok(DataKey::new(self.derive(parameters).await?, metadata))
        })
    }

    fn find_key<'a>(&'a self, metadata: &'a [u8]) -> StoreCall<'a, Vec<u8>> {
        Box::pin(async move {
            self.derive(serde_json::from_slice(metadata).map_err(|_| damaged())?).await
        })
    }
}

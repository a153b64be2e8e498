//! The `aws_kms` key provider: a data key that AWS KMS makes, and keeps wrapped.

use super::{DataKey, KeyProvider};
use crate::backend::Settings;
use crate::backend::aws::{Account, Service};
use crate::diag::Diagnostic;
use crate::state::{StoreCall, StoreError};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

pub(super) struct AwsKms {
    account: Account,
    key_id: String,
    key_spec: String,
}

#[derive(Serialize, Deserialize)]
struct Metadata {
    /// In base64, as KMS has it too.
    ciphertext_blob: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    plaintext: String,
    #[serde(default)]
    ciphertext_blob: String,
}

impl AwsKms {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let key_id = settings.required("kms_key_id", &[])?;
        let key_spec = settings.required("key_spec", &[])?;
        if !["AES_128", "AES_256"].contains(&key_spec.as_str()) {
            return Err(settings.invalid("key_spec", "must be AES_128 or AES_256"));
        }
        Ok(Self { account: Account::new(settings)?, key_id, key_spec })
    }

    /// The key, and its wrapped form if KMS gave that.
    async fn call(&self, operation: &str, input: Json) -> Result<(Vec<u8>, String), StoreError> {
        let answer = self.account.call(Service::Kms, operation, &input).await;
        let answer = answer.and_then(|answer| answer.accepted()?.json::<Answer>());
        let answer = answer
            .map_err(|error| error.during(format!("{operation} with the key {}", self.key_id)))?;
        let key = BASE64_STANDARD.decode(answer.plaintext);
        Ok((
            key.map_err(|_| StoreError::failed("KMS gave a key that is not base64"))?,
            answer.ciphertext_blob,
        ))
    }
}

impl KeyProvider for AwsKms {
    fn new_key(&self) -> StoreCall<'_, DataKey> {
        Box::pin(async move {
            let input = json!({"KeyId": self.key_id, "KeySpec": self.key_spec});
            let (key, ciphertext_blob) = self.call("GenerateDataKey", input).await?;
            if ciphertext_blob.is_empty() {
                return Err(StoreError::failed("KMS gave a key that could not be found again"));
            }
            let metadata = serde_json::to_vec(&Metadata { ciphertext_blob });
            Ok(DataKey::new(key, metadata.map_err(StoreError::failed)?))
        })
    }

    fn find_key<'a>(&'a self, metadata: &'a [u8]) -> StoreCall<'a, Vec<u8>> {
        Box::pin(async move {
            let metadata: Metadata = serde_json::from_slice(metadata)
                .map_err(|_| StoreError::failed("its metadata is damaged"))?;
            let input = json!({"KeyId": self.key_id, "CiphertextBlob": metadata.ciphertext_blob});
            Ok(self.call("Decrypt", input).await?.0)
        })
    }
}

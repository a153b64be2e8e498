//! The OpenPGP signature on a release's checksums.

use crate::diag::{Code, Diagnostic};
use crate::install::hash::hex;
use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey};
use pgp::packet::{Signature, SignatureType};
use pgp::types::{ExpirationDuration, KeyDetails, Tag, Timestamp};

#[derive(Debug, PartialEq)]
pub(super) struct Signer {
    pub key_id: String,
    /// Whether the key or the signature has expired.
    pub has_expired: bool,
}

/// The key, among those that a registry lists, that signed the document. One that is still valid is preferred.
pub(super) fn verify(
    document: &[u8],
    signature: &[u8],
    armored_keys: &[&str],
) -> Result<Signer, Diagnostic> {
    let refusal = |summary: &str| Code::Verification.error(summary);
    let signatures: Vec<DetachedSignature> = DetachedSignature::from_bytes_many(signature)
        .and_then(Iterator::collect)
        .map_err(|_| refusal("The signature of its checksums cannot be read"))?;
    let mut expired = None;
    for armored in armored_keys {
        let keys: Vec<SignedPublicKey> = SignedPublicKey::from_string_many(armored)
            .and_then(|(keys, _)| keys.collect())
            .map_err(|_| refusal("A signing key that its registry lists cannot be read"))?;
        for key in &keys {
            match signatures.iter().find_map(|signature| signer(key, signature, document)) {
                Some(signer) if signer.has_expired => expired = Some(signer),
                Some(signer) => return Ok(signer),
                None => {}
            }
        }
    }
    expired
        .ok_or_else(|| refusal("Its checksums are not signed by any key that its registry lists"))
}

/// `None` unless this key or a subkey of it made the signature, and is not revoked.
fn signer(key: &SignedPublicKey, detached: &DetachedSignature, document: &[u8]) -> Option<Signer> {
    let primary = &key.primary_key;
    let details = &key.details;
    if details.revocation_signatures.iter().any(|revoked| revoked.verify_key(primary).is_ok()) {
        return None;
    }
    let signature = &detached.signature;
    let mut has_expired = has_passed(signature.created()?, signature.signature_expiration_time())
        || has_passed(primary.created_at(), self_signature(key)?.key_expiration_time());
    if detached.verify(primary, document).is_err() {
        let subkey = key
            .public_subkeys
            .iter()
            .find(|subkey| detached.verify(&subkey.key, document).is_ok())?;
        subkey.verify_bindings(primary).ok()?;
        let is_revocation = |made: &Signature| made.typ() == Some(SignatureType::SubkeyRevocation);
        let binding = newest(&subkey.signatures)?;
        if subkey.signatures.iter().any(is_revocation) || !binding.key_flags().sign() {
            return None;
        }
        has_expired |= has_passed(subkey.key.created_at(), binding.key_expiration_time());
    }
    Some(Signer { key_id: hex(primary.legacy_key_id().as_ref()).to_uppercase(), has_expired })
}

/// What a key last said about itself, such as when it expires. Others' signatures on it do not count.
fn self_signature(key: &SignedPublicKey) -> Option<&Signature> {
    let primary = &key.primary_key;
    let mut own = Vec::new();
    for user in &key.details.users {
        let is_own =
            |made: &&Signature| made.verify_certification(primary, Tag::UserId, &user.id).is_ok();
        own.extend(user.signatures.iter().filter(is_own));
    }
    let direct =
        key.details.direct_signatures.iter().filter(|made| made.verify_key(primary).is_ok());
    newest(own).or_else(|| newest(direct))
}

fn newest<'a>(signatures: impl IntoIterator<Item = &'a Signature>) -> Option<&'a Signature> {
    signatures.into_iter().max_by_key(|signature| signature.created().map(Timestamp::as_secs))
}

fn has_passed(start: Timestamp, lifetime: Option<ExpirationDuration>) -> bool {
    let Some(seconds) = lifetime.and_then(ExpirationDuration::as_secs) else { return false };
    i64::from(start.as_secs()) + i64::from(seconds) < jiff::Timestamp::now().as_second()
}

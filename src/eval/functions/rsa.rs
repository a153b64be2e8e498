//! `rsadecrypt`: PKCS #1 v1.5 with a key in PKCS #1, PKCS #8 or OpenSSH form.

use super::args::{Args, Outcome, STRING, bad, string};
use super::{Builtin, base64, builtin};
use crate::eval::Evaluator;
use crate::value::Value;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use rsa::traits::PublicKeyParts;
use rsa::{BoxedUint, PrivateKey};

pub(super) const FUNCTIONS: &[Builtin] =
    &[builtin("rsadecrypt", &[string("ciphertext"), string("privatekey")], STRING, decrypt)];

fn decrypt(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let ciphertext = base64::first_argument(args)?;
    let key = private_key(args.text(1)?)
        .ok_or_else(|| bad(1, "it is not an unencrypted RSA private key in PEM form"))?;
    let message =
        open(&key, &ciphertext).ok_or_else(|| bad(0, "it was not encrypted for this key"))?;
    base64::decoded_text(message)
}

/// As in OpenTofu, there may be text around the key, and its lines may have any length.
fn private_key(pem: &str) -> Option<PrivateKey> {
    let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let (body, _) = rest.split_once(&format!("-----END {label}-----"))?;
    let bytes = base64::decode(&body.replace([' ', '\t'], ""))?;
    match label {
        "RSA PRIVATE KEY" => PrivateKey::from_pkcs1_der(&bytes).ok(),
        "PRIVATE KEY" => PrivateKey::from_pkcs8_der(&bytes).ok(),
        "OPENSSH PRIVATE KEY" => {
            ssh_key::PrivateKey::from_bytes(&bytes).ok()?.key_data().rsa()?.try_into().ok()
        }
        _ => None,
    }
}

/// The message of a block laid out as 0, 2, eight or more other bytes, 0, message.
///
/// The crate's own decryption answers a wrong key with a made-up message, to deny an oracle to someone who
/// lacks the key. Whoever calls this holds the key, and must not be given a false result.
fn open(key: &PrivateKey, ciphertext: &[u8]) -> Option<Vec<u8>> {
    let ciphertext = BoxedUint::from_be_slice(ciphertext, key.n_bits_precision()).ok()?;
    let no_blinding = None::<&mut dyn rsa::rand_core::CryptoRng>;
    let block =
        rsa::hazmat::rsa_decrypt_and_check(key, no_blinding, &ciphertext).ok()?.to_be_bytes();
    let padded = block.get(block.len().checked_sub(key.size())?..)?.strip_prefix(&[0, 2])?;
    match padded.iter().position(|byte| *byte == 0)? {
        ..8 => None,
        padding => Some(padded[padding + 1..].to_vec()),
    }
}

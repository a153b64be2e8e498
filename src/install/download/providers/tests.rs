//! Signatures and keys that GnuPG made.

use super::signature::{Signer, verify};
use std::path::Path;

const DOCUMENT: &[u8] = b"checksums\n";

fn check(document: &[u8], signature: &str, keys: &[&str]) -> Option<Signer> {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/signatures");
    let signature = std::fs::read(dir.join(format!("{signature}.sig"))).unwrap();
    let read = |key| std::fs::read_to_string(dir.join(format!("{key}.asc"))).unwrap();
    let keys: Vec<String> = keys.iter().map(read).collect();
    verify(document, &signature, &Vec::from_iter(keys.iter().map(String::as_str))).ok()
}

#[test]
fn the_signer_is_found_among_the_listed_keys() {
    let signer = Signer { key_id: "C52EDE594FAD5305".into(), has_expired: false };
    assert_eq!(check(DOCUMENT, "rsa", &["subkey", "rsa"]), Some(signer));
    assert!(check(DOCUMENT, "subkey", &["rsa", "subkey"]).is_some());
    assert_eq!(check(DOCUMENT, "rsa", &["subkey"]), None);
    assert_eq!(check(b"other", "rsa", &["rsa"]), None);
    assert_eq!(check(b"other", "subkey", &["subkey"]), None);
}

#[test]
fn an_expired_key_is_noted_and_a_revoked_one_is_refused() {
    assert!(check(DOCUMENT, "expired", &["expired"]).unwrap().has_expired);
    assert!(!check(DOCUMENT, "expired", &["expired", "extended"]).unwrap().has_expired);
    assert_eq!(check(b"other", "expired", &["expired"]), None);
    assert_eq!(check(DOCUMENT, "revoked", &["revoked"]), None);
}

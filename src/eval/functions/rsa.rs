//! `rsadecrypt`: PKCS #1 v1.5 with a key in PKCS #1, PKCS #8 or OpenSSH form.
//!
//! It does not run in constant time. Whoever can call it already holds the key.

use super::args::{Args, Outcome, STRING, bad, string};
use super::base64;
use super::{Builtin, builtin};
use crate::eval::Evaluator;
use crate::value::Value;
use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::BitTest;

pub(super) const FUNCTIONS: &[Builtin] =
    &[builtin("rsadecrypt", &[string("ciphertext"), string("privatekey")], STRING, decrypt)];

const INTEGER: u8 = 0x02;
const OCTETS: u8 = 0x04;
const OBJECT_ID: u8 = 0x06;
const SEQUENCE: u8 = 0x30;
/// 1.2.840.113549.1.1.1
const RSA_ENCRYPTION: &[u8] = &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x01, 0x01];

struct Key {
    modulus: UBig,
    exponent: UBig,
}

fn decrypt(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let ciphertext = UBig::from_be_bytes(&base64::first_argument(args)?);
    let key = Key::parse(args.text(1)?)
        .ok_or_else(|| bad(1, "it is not an unencrypted RSA private key in PEM form"))?;
    if !(1024..=16384).contains(&key.modulus.bit_len()) || key.exponent >= key.modulus {
        return Err(bad(1, "the key must have from 1024 to 16384 bits"));
    }
    base64::decoded_text(
        key.open(ciphertext).ok_or_else(|| bad(0, "it was not encrypted for this key"))?,
    )
}

impl Key {
    fn parse(pem: &str) -> Option<Self> {
        let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
        let (body, _) = rest.split_once(&format!("-----END {label}-----"))?;
        let bytes = base64::decode(&body.replace([' ', '\t'], ""))?;
        match label {
            "RSA PRIVATE KEY" => Self::from_pkcs1(Reader(&bytes)),
            "PRIVATE KEY" => Self::from_pkcs8(Reader(&bytes)),
            "OPENSSH PRIVATE KEY" => {
                Self::from_openssh(Reader(bytes.strip_prefix(b"openssh-key-v1\0")?))
            }
            _ => None,
        }
    }

    fn from_pkcs1(mut der: Reader<'_>) -> Option<Self> {
        let mut fields = der.element(SEQUENCE)?;
        let mut integer = || fields.element(INTEGER).map(|digits| UBig::from_be_bytes(digits.0));
        let (_version, modulus, _public, exponent) =
            (integer()?, integer()?, integer()?, integer()?);
        Some(Self { modulus, exponent })
    }

    fn from_pkcs8(mut der: Reader<'_>) -> Option<Self> {
        let mut fields = der.element(SEQUENCE)?;
        let _version = fields.element(INTEGER)?;
        let algorithm = fields.element(SEQUENCE)?.element(OBJECT_ID)?;
        Self::from_pkcs1(fields.element(OCTETS).filter(|_| algorithm.0 == RSA_ENCRYPTION)?)
    }

    fn from_openssh(mut file: Reader<'_>) -> Option<Self> {
        let (cipher, _derivation, _options) = (file.string()?, file.string()?, file.string()?);
        let (_count, _public_key) = (file.take(4)?, file.string()?);
        let mut key = Reader(file.string()?);
        let (_check, kind) = (key.take(8)?, key.string()?);
        let mut integer = || key.string().map(UBig::from_be_bytes);
        let (modulus, _public, exponent) = (integer()?, integer()?, integer()?);
        (cipher == b"none" && kind == b"ssh-rsa").then_some(Self { modulus, exponent })
    }

    /// The message of a block laid out as 0, 2, eight or more other bytes, 0, message.
    fn open(self, ciphertext: UBig) -> Option<Vec<u8>> {
        if ciphertext >= self.modulus {
            return None;
        }
        let length = self.modulus.bit_len().div_ceil(8);
        let block = ConstDivisor::new(self.modulus)
            .reduce(ciphertext)
            .pow(&self.exponent)
            .residue()
            .to_be_bytes();
        let padded = block.strip_prefix(&[2]).filter(|_| block.len() + 1 == length)?;
        let padding = padded.iter().position(|byte| *byte == 0).filter(|padding| *padding >= 8)?;
        Some(padded[padding + 1..].to_vec())
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn length(&mut self, bytes: usize) -> Option<usize> {
        self.take(bytes)?
            .iter()
            .try_fold(0_usize, |sum, byte| Some(sum.checked_mul(256)? + usize::from(*byte)))
    }

    /// The content of a DER element that has this tag.
    fn element(&mut self, tag: u8) -> Option<Self> {
        self.0 = self.0.strip_prefix(&[tag])?;
        let length = match self.length(1)? {
            short @ ..0x80 => short,
            long => self.length(long - 0x80)?,
        };
        self.take(length).map(Self)
    }

    /// A string of the SSH wire format.
    fn string(&mut self) -> Option<&'a [u8]> {
        let length = self.length(4)?;
        self.take(length)
    }
}

//! TLS for the remote backends, with no process-wide provider or settings.

use crate::state::StoreError;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    CertificateDer, PrivateKeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use std::path::PathBuf;
use std::sync::Arc;

/// What is checked of a server's certificate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Checks {
    /// Encrypts, and trusts whoever answers.
    Nothing,
    #[cfg(feature = "postgres")]
    Issuer,
    #[default]
    IssuerAndName,
}

/// Certificates or a key, in PEM form.
#[derive(Clone)]
pub(super) enum Pem {
    File(PathBuf),
    #[cfg(feature = "http")]
    Setting {
        name: &'static str,
        text: String,
    },
}

impl Pem {
    fn read<T: PemObject>(&self, what: &str) -> Result<Vec<T>, StoreError> {
        let (found, place): (Result<Vec<T>, _>, String) = match self {
            Self::File(path) => {
                (T::pem_file_iter(path).and_then(Iterator::collect), path.display().to_string())
            }
            #[cfg(feature = "http")]
            Self::Setting { name, text } => {
                (T::pem_slice_iter(text.as_bytes()).collect(), format!("{name:?}"))
            }
        };
        match found {
            Ok(found) if !found.is_empty() => Ok(found),
            _ => Err(StoreError::failed(format!("no PEM {what} can be read from {place}"))),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Tls {
    pub checks: Checks,
    /// In place of those that the system trusts.
    pub authorities: Option<Pem>,
    /// The client's certificate and key.
    pub identity: Option<(Pem, Pem)>,
}

impl Tls {
    /// Reads files.
    pub fn client_config(&self) -> Result<ClientConfig, StoreError> {
        // ring has no post-quantum key exchange, but the alternative is a large C build.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let pinned = match &self.authorities {
            Some(pem) if self.checks != Checks::Nothing => pem.read("certificate")?,
            _ => Vec::new(),
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(pinned.iter().cloned());
        if self.authorities.is_none() && self.checks != Checks::Nothing {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { checks: self.checks, roots, pinned, algorithms };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(StoreError::failed)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key: PrivateKeyDer<'static> = key.read("key")?.swap_remove(0);
        builder
            .with_client_auth_cert(certificate.read("certificate")?, key)
            .map_err(StoreError::failed)
    }
}

/// Puts into words what rustls says of servers that other clients accept.
pub(super) fn explained(cause: String) -> String {
    let explanations = [
        (
            "HandshakeFailure",
            "the server may have a kind of key, such as P-521, that is not supported",
        ),
        ("UnsupportedCertVersion", "a certificate of X.509 version 1 cannot be verified"),
        (
            "CaUsedAsEndEntity",
            "the server's own certificate is an authority's, and is not a trusted one",
        ),
    ];
    match explanations.iter().find(|(name, _)| cause.contains(name)) {
        Some((_, explanation)) => format!("{cause} ({explanation})"),
        None => cause,
    }
}

/// rustls's own checks, but for those that [`Checks`] turns off. It also accepts a certificate that is
/// itself among the given authorities, as OpenSSL and Go do.
#[derive(Debug)]
struct Verifier {
    checks: Checks,
    roots: RootCertStore,
    pinned: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.checks == Checks::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        let algorithms = self.algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.roots,
            intermediates,
            now,
            algorithms,
        ) {
            // webpki says this only of a certificate whose dates it has accepted.
            Err(error) if is_of_an_authority(&error) && self.pinned.contains(certificate) => {}
            outcome => outcome?,
        }
        if self.checks == Checks::IssuerAndName {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = public_key(certificate)?;
        let key = webpki::RawPublicKeyEntity::try_from(&key)
            .map_err(|_| CertificateError::BadEncoding)?;
        let fitting = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        for algorithm in fitting.flat_map(|(_, algorithms)| algorithms.iter()) {
            if key.verify_signature(*algorithm, message, signed.signature()).is_ok() {
                return Ok(HandshakeSignatureValid::assertion());
            }
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature_with_raw_key(
            message,
            &public_key(certificate)?,
            signed,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn is_of_an_authority(error: &rustls::Error) -> bool {
    let rustls::Error::InvalidCertificate(CertificateError::Other(other)) = error else {
        return false;
    };
    matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

/// Reads the certificate as a trust anchor, which is the only way in which webpki reads X.509 version 1.
fn public_key(
    certificate: &CertificateDer<'_>,
) -> Result<SubjectPublicKeyInfoDer<'static>, CertificateError> {
    let anchor =
        webpki::anchor_from_trusted_cert(certificate).map_err(|_| CertificateError::BadEncoding)?;
    // An anchor holds the key without the DER sequence around it.
    let content: &[u8] = &anchor.subject_public_key_info;
    let length = u16::try_from(content.len()).map_err(|_| CertificateError::BadEncoding)?;
    let header = match length.to_be_bytes() {
        [0, low @ ..0x80] => vec![0x30, low],
        [0, low] => vec![0x30, 0x81, low],
        [high, low] => vec![0x30, 0x82, high, low],
    };
    Ok([&header, content].concat().into())
}

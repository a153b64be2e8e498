//! What each `sslmode` checks of a server's certificate.

use crate::backend::tls;
use crate::state::StoreError;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Checks {
    /// Encrypts, and trusts whoever answers: libpq's `require`.
    Nothing,
    Issuer,
    IssuerAndName,
}

#[derive(Clone)]
pub(super) struct Security {
    pub checks: Checks,
    pub roots: Option<PathBuf>,
    /// The client's certificate and key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl Security {
    /// Reads files.
    pub fn client_config(&self) -> Result<ClientConfig, StoreError> {
        let roots = (self.checks != Checks::Nothing)
            .then(|| tls::roots(self.roots.as_deref()))
            .transpose()?;
        let builder = match roots {
            Some(roots) if self.checks == Checks::IssuerAndName => {
                tls::builder()?.with_root_certificates(roots)
            }
            roots => {
                let verifier = AnyName {
                    roots,
                    algorithms: tls::provider().signature_verification_algorithms,
                };
                tls::builder()?.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
            }
        };
        let Some((certificate, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_file(key).map_err(|_| {
            StoreError::failed(format!("no PEM key can be read from {}", key.display()))
        })?;
        builder
            .with_client_auth_cert(tls::certificates(certificate)?, key)
            .map_err(StoreError::failed)
    }
}

/// Accepts a certificate for any name, from one of `roots` if there are any.
#[derive(Debug)]
struct AnyName {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let (parsed, algorithms) =
                (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
            rustls::client::verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                algorithms,
            )?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

//! Mutual TLS between an engine and a plugin.
//!
//! Each side makes a certificate for the occasion. The engine's reaches the plugin in an environment variable,
//! and the plugin's comes back in its handshake. Each then accepts that one certificate and no other, so there
//! is no authority, name or date to check.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use p521::ecdsa::signature::Verifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, PrivateKeyDer, ServerName,
    SignatureVerificationAlgorithm, UnixTime, alg_id,
};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, ServerConfig,
    SignatureScheme,
};
use std::io;
use std::sync::Arc;
use tokio::net::UnixStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, client};

/// The name that an engine written in Go expects a plugin's certificate to have.
const HOST: &str = "localhost";
const HTTP_2: &[u8] = b"h2";

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, which a local socket does not need"
)]
fn cryptography() -> CryptoProvider {
    crypto::ring::default_provider()
}

/// One side's certificate and key.
pub(super) struct Credentials {
    certificate: CertificateDer<'static>,
    key: PrivateKeyDer<'static>,
}

impl Credentials {
    pub fn generate() -> io::Result<Self> {
        let made =
            rcgen::generate_simple_self_signed([HOST.to_owned()]).map_err(io::Error::other)?;
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        Ok(Self { certificate: made.cert.into(), key })
    }

    pub fn certificate(&self) -> &[u8] {
        &self.certificate
    }

    /// The certificate as the environment variable holds it.
    pub fn certificate_pem(&self) -> String {
        let mut pem = String::from("-----BEGIN CERTIFICATE-----\n");
        for line in self.certificate.chunks(48) {
            STANDARD.encode_string(line, &mut pem);
            pem.push('\n');
        }
        pem + "-----END CERTIFICATE-----\n"
    }

    /// For an engine, whose plugin gave this certificate.
    pub fn connector(self, plugin: Vec<u8>) -> io::Result<Connector> {
        let mut config = ClientConfig::builder_with_provider(cryptography().into())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Pinned(plugin.into())))
            .with_client_auth_cert(vec![self.certificate], self.key)
            .map_err(io::Error::other)?;
        config.alpn_protocols = vec![HTTP_2.to_vec()];
        Ok(Connector(Arc::new(config).into()))
    }

    /// For a plugin, whose engine gave this certificate.
    pub fn acceptor(self, engine_pem: &[u8]) -> io::Result<TlsAcceptor> {
        let engine = CertificateDer::from_pem_slice(engine_pem)
            .map_err(|_| io::Error::other("the engine's certificate is not in PEM form"))?;
        let mut config = ServerConfig::builder_with_provider(cryptography().into())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_client_cert_verifier(Arc::new(Pinned(engine)))
            .with_single_cert(vec![self.certificate], self.key)
            .map_err(io::Error::other)?;
        config.alpn_protocols = vec![HTTP_2.to_vec()];
        Ok(Arc::new(config).into())
    }
}

#[derive(Clone)]
pub(super) struct Connector(TlsConnector);

impl Connector {
    pub async fn connect(&self, stream: UnixStream) -> io::Result<client::TlsStream<UnixStream>> {
        let host = ServerName::try_from(HOST).map_err(io::Error::other)?;
        self.0.connect(host, stream).await
    }
}

/// Accepts the peer that holds the key of this one certificate.
#[derive(Debug)]
struct Pinned(CertificateDer<'static>);

impl Pinned {
    fn check(&self, presented: &CertificateDer<'_>) -> Result<(), rustls::Error> {
        if *presented == self.0 { Ok(()) } else { Err(CertificateError::UnknownIssuer.into()) }
    }
}

/// Go's plugins and engines have P-521 keys, which ring lacks.
#[derive(Debug)]
struct P521;

impl SignatureVerificationAlgorithm for P521 {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let key = p521::ecdsa::VerifyingKey::from_sec1_bytes(key).map_err(|_| InvalidSignature)?;
        let signature =
            p521::ecdsa::Signature::from_der(signature).map_err(|_| InvalidSignature)?;
        key.verify(message, &signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_SHA512
    }
}

fn algorithms_for(signature: &DigitallySignedStruct) -> WebPkiSupportedAlgorithms {
    const SCHEME: SignatureScheme = SignatureScheme::ECDSA_NISTP521_SHA512;
    if signature.scheme == SCHEME {
        WebPkiSupportedAlgorithms { all: &[&P521], mapping: &[(SCHEME, &[&P521])] }
    } else {
        cryptography().signature_verification_algorithms
    }
}

/// P-521 comes first, since in TLS 1.2 a peer takes the first ECDSA scheme whatever its curve.
fn schemes() -> Vec<SignatureScheme> {
    let others = cryptography().signature_verification_algorithms.supported_schemes();
    [vec![SignatureScheme::ECDSA_NISTP521_SHA512], others].concat()
}

type Verified = Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.check(presented).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified {
        crypto::verify_tls12_signature(message, signer, signature, &algorithms_for(signature))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified {
        crypto::verify_tls13_signature(message, signer, signature, &algorithms_for(signature))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        schemes()
    }
}

impl ClientCertVerifier for Pinned {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        presented: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        self.check(presented).map(|()| ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified {
        crypto::verify_tls12_signature(message, signer, signature, &algorithms_for(signature))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified {
        crypto::verify_tls13_signature(message, signer, signature, &algorithms_for(signature))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        schemes()
    }
}

//! The line by which a plugin says how to reach it.

use super::Protocol;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use std::fmt;

/// Old plugins put short notes in the certificate's place.
const LONGEST_NOTE: usize = 50;

pub(super) struct Handshake {
    pub protocol: Protocol,
    /// The path of a Unix socket.
    pub socket: String,
    /// In DER, if the plugin speaks TLS.
    pub certificate: Option<Vec<u8>>,
}

impl Handshake {
    /// The error continues the words "The provider ...".
    pub fn parse(line: &str) -> Result<Self, String> {
        let fields: Vec<&str> = line.trim().split('|').collect();
        let ["1", version, network, socket, "grpc", rest @ ..] = fields.as_slice() else {
            let start: String = line.trim().chars().take(200).collect();
            return Err(format!("printed {start:?} instead of the handshake of a gRPC plugin"));
        };
        let Some(protocol) = version.parse().ok().and_then(Protocol::from_number) else {
            return Err(format!(
                "speaks plugin protocol {version:?}, and only 5 and 6 are supported"
            ));
        };
        if *network != "unix" {
            return Err(format!("listens on {network:?}, and only Unix sockets are supported"));
        }
        let certificate = match rest.first() {
            Some(text) if text.len() > LONGEST_NOTE => {
                let decoded = STANDARD_NO_PAD.decode(text.trim_end_matches('='));
                Some(decoded.map_err(|_| "gave a certificate that is not Base64")?)
            }
            _ => None,
        };
        Ok(Self { protocol, socket: (*socket).to_owned(), certificate })
    }
}

impl fmt::Display for Handshake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let certificate = STANDARD_NO_PAD.encode(self.certificate.as_deref().unwrap_or_default());
        write!(f, "1|{}|unix|{}|grpc|{certificate}", self.protocol.number(), self.socket)
    }
}

//! Each side of mutual TLS accepts only the other.

use super::super::handshake::Handshake;
use super::super::protocol::{CLIENT_CERTIFICATE, COOKIE};
use super::super::tls::Credentials;
use super::super::{ServeOptions, serve};
use super::*;
use crate::provider::sim::Cloud;
use std::time::Duration;

async fn await_file(folder: &Folder, name: &str) -> String {
    loop {
        match std::fs::read_to_string(folder.path(name)) {
            Ok(text) if text.ends_with('\n') => return text,
            _ => tokio::time::sleep(Duration::from_millis(5)).await,
        }
    }
}

/// Whether a call gets through, when the plugin is told of the engine's certificate or of a stranger's, and
/// the engine of the plugin's or of a stranger's.
async fn connects(told_plugin: Option<&Credentials>, told_engine: Option<&Credentials>) -> bool {
    let folder = Folder::new();
    let plugin = folder.script(
        "echo \"$PLUGIN_CLIENT_CERT\" >new; mv new engine
        until [ -s relayed ]; do sleep 0.01; done; cat relayed; exec sleep 600",
    );
    let server = async {
        let engine = await_file(&folder, "engine").await;
        let engine = told_plugin.map_or(engine, Credentials::certificate_pem);
        let options = ServeOptions::new([COOKIE, (CLIENT_CERTIFICATE, &engine)]);
        let handshake = std::fs::File::create(folder.path("handshake")).unwrap();
        serve(&Cloud::new(), options, handshake).await
    };
    let relay = async {
        let mut handshake = Handshake::parse(&await_file(&folder, "handshake").await).unwrap();
        assert!(handshake.certificate.is_some());
        if let Some(stranger) = told_engine {
            handshake.certificate = Some(stranger.certificate().to_vec());
        }
        std::fs::write(folder.path("relayed"), format!("{handshake}\n")).unwrap();
    };
    let client = async {
        let Ok(provider) = plugin.start(folder.request(&[])).await else { return false };
        provider.schema().await.value().is_some()
    };
    tokio::select! {
        ended = server => panic!("the server ended: {ended:?}"),
        ((), connected) = async { tokio::join!(relay, client) } => connected,
    }
}

#[tokio::test]
async fn only_the_certificates_that_were_exchanged_are_accepted() {
    let stranger = Credentials::generate().unwrap();
    assert!(connects(None, None).await);
    assert!(!connects(Some(&stranger), None).await);
    assert!(!connects(None, Some(&stranger)).await);
}

#[tokio::test]
async fn a_plugin_that_refuses_tls_is_started_again_without() {
    let folder = Folder::new();
    let plugin = folder.script(
        "[ -z \"$PLUGIN_CLIENT_CERT\" ] || { echo 'Error: This plugin does not support TLS' >&2; exit 1; }
        exit 7",
    );
    let error = plugin.start(folder.request(&[])).await.err().unwrap();
    assert!(error.detail().contains("exit status: 7"), "{error}");
}

//! The connections that an engine makes to a served provider.

use futures::{Stream, StreamExt};
use std::io;
use tokio::io::DuplexStream;
use tokio::net::{UnixListener, UnixStream};
use tokio_rustls::TlsAcceptor;

/// How many decrypted bytes may wait to be read.
const BUFFER: usize = 256 << 10;

pub(super) fn plain(listener: UnixListener) -> impl Stream<Item = io::Result<UnixStream>> {
    futures::stream::poll_fn(move |context| {
        listener.poll_accept(context).map(|accepted| Some(accepted.map(|(stream, _)| stream)))
    })
}

/// Each has a task of its own, so one that stalls in its handshake holds up no other. One whose peer is not
/// the engine is closed before any of its bytes are passed on.
pub(super) fn decrypted(
    listener: UnixListener,
    acceptor: TlsAcceptor,
) -> impl Stream<Item = io::Result<DuplexStream>> {
    plain(listener).map(move |stream| {
        let handshake = acceptor.accept(stream?);
        let (served, mut relayed) = tokio::io::duplex(BUFFER);
        tokio::spawn(async move {
            tokio::io::copy_bidirectional(&mut handshake.await?, &mut relayed).await
        });
        Ok(served)
    })
}

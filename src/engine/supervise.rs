//! Keeping a run going when its caller has gone.

use super::error::{Error, ErrorKind};
use crate::diag::Code;
use crate::exec::Stop;
use tracing::Instrument;

/// Runs `work` in a task of its own, so that dropping this future only asks it to stop.
pub(super) async fn supervised<T: Send + 'static>(
    stop: &Stop,
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    struct StopOnDrop<'a>(&'a Stop);

    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.request();
        }
    }

    let _guard = StopOnDrop(stop);
    let ended = |error: tokio::task::JoinError| {
        Code::Internal.error("Internal error").with_detail(format!("The run ended early: {error}."))
    };
    tokio::spawn(work.in_current_span())
        .await
        .map_err(|error| Error::new(ErrorKind::Failed, ended(error)))?
}

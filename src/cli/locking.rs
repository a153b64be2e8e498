//! Holding the state's lock, and letting it go whatever happens.

use crate::failure::{Failure, Result, both};
use crate::flags::LockFlags;
use crate::project::Project;
use opgraph::{Engine, ErrorKind, Session};
use std::time::Duration;
use tokio::time::{Instant, sleep};

/// How long an attempt that is under way may go on after a signal. Dropping one could leave a lock behind.
const GRACE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(400);

/// Does some work in a session, during which signals stop the run rather than the process.
pub async fn with_session<T>(
    project: &Project<'_>,
    engine: Engine,
    flags: &LockFlags,
    operation: &str,
    work: impl AsyncFnOnce(&mut Session) -> Result<T>,
) -> Result<T> {
    let _shield = project.signals.shield();
    let engine = engine.locking(flags.lock.unwrap_or(true));
    let mut session =
        acquire(project, &engine, flags.lock_timeout.unwrap_or_default(), operation).await?;
    let result = if project.signals.is_interrupted() {
        Err(Failure::interrupted())
    } else {
        work(&mut session).await
    };
    both(result, session.close().await.map_err(Failure::from))
}

/// Waits here rather than in the engine, so that a signal is heeded between attempts and never cuts one short.
async fn acquire(
    project: &Project<'_>,
    engine: &Engine,
    timeout: Duration,
    operation: &str,
) -> Result<Session> {
    let began = Instant::now();
    let mut has_said_so = false;
    loop {
        let given_up = async {
            project.signals.interrupted().await;
            sleep(GRACE).await;
        };
        let attempt = tokio::select! {
            attempt = engine.lock(operation) => attempt,
            () = given_up => return Err(Failure::interrupted()),
        };
        let left = timeout.saturating_sub(began.elapsed());
        match attempt {
            Err(error) if error.kind() == ErrorKind::Locked && !left.is_zero() => {}
            attempt => return Ok(attempt?),
        }
        if !has_said_so {
            project.ui.note("Waiting for the state's lock, which another run holds...");
            has_said_so = true;
        }
        let paused = project.signals.unless_interrupted(sleep(PAUSE.min(left))).await;
        paused.ok_or_else(Failure::interrupted)?;
    }
}

//! Taking a state's lock, which is what keeps two attempts at one activity apart.

use super::attempt::Attempt;
use super::checkout::Checkout;
use super::halt::Halt;
use opgraph::Session;

/// Locks the state, if this attempt is still the one that Temporal waits for.
pub(super) async fn lock(checkout: &Checkout, attempt: &Attempt) -> Result<Session, Halt> {
    let session = take(checkout, attempt).await?;
    match attempt.confirm().await {
        Ok(()) => Ok(session),
        Err(halt) => {
            _ = session.close().await;
            Err(halt)
        }
    }
}

/// The work's own error comes before one in closing.
pub(super) async fn unlock<T>(session: Session, result: Result<T, Halt>) -> Result<T, Halt> {
    let closed = session.close().await;
    let value = result?;
    closed?;
    Ok(value)
}

/// PostgreSQL frees a dead worker's lock. An object store keeps it, and so it is broken here.
async fn take(checkout: &Checkout, attempt: &Attempt) -> Result<Session, Halt> {
    let info = attempt.ctx.info();
    let workflow = info.workflow_id.as_deref().unwrap_or_default();
    let operation = format!("opgraph-temporal {}/{workflow}", info.namespace);
    let error = match checkout.engine.lock(&operation).await {
        Ok(session) => return Ok(session),
        Err(error) => error,
    };
    // A server that keeps one document may not refuse the writes of a holder whose lock was broken.
    let is_fenced = !checkout.store.is_one_document();
    let Some(holder) = error.lock_holder().filter(|it| is_fenced && it.operation() == operation)
    else {
        return Err(error.into());
    };
    // A workflow runs one activity at a time. If that is this one, the holder has been given up.
    attempt.confirm().await?;
    tracing::warn!(workflow, "Breaking the lock of an earlier attempt");
    if checkout.store.force_unlock(holder.id()).await.is_err() {
        return Err(error.into());
    }
    Ok(checkout.engine.lock(&operation).await?)
}

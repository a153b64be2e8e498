//! The behaviour that every store must have, as a test.

use super::{LockInfo, Store, StoreError, StoreSession, Stored};
use crate::state::StateText;
use bytes::Bytes;

/// Tests a store against the contract of [`Store`] and [`StoreSession`], and returns the first rule it breaks.
///
/// `connect` is called several times, and each result must be a handle on the same, empty store, as separate
/// processes would have. The test leaves a state there. What happens in a crash is beyond its reach.
///
/// ```
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let store = opgraph::state::MemoryStore::new();
/// opgraph::state::check_store(|| store.clone()).await.unwrap();
/// # });
/// ```
///
/// # Cancel safety
///
/// Dropping the future may leave the store locked.
pub async fn check_store<S: Store>(connect: impl Fn() -> S) -> Result<(), StoreError> {
    let first = connect();
    let second = connect();
    require(first.identity() == second.identity(), "every handle has the same identity")?;
    holds(&first, "", "", "a new store is empty").await?;
    begin(&first).await?.close().await?;
    holds(&first, "", "", "a session that writes nothing leaves nothing").await?;
    check_journal(&first, &second).await?;
    check_checkpoints(&first, &second).await?;
    if first.can_lock() {
        check_lock(&first, &second).await?;
        check_force_unlock(&first, &second).await?;
    }
    Ok(())
}

async fn check_journal(writer: &dyn Store, reader: &dyn Store) -> Result<(), StoreError> {
    let mut session = begin(writer).await?;
    let mut journal = String::new();
    let large = "large ".repeat(50_000);
    for part in ["one\n", "one\n", "\0 é '\"\\\n", &large].into_iter().chain(["more\n"; 11]) {
        session.append(bytes(part)).await?;
        journal += part;
        holds(
            reader,
            "",
            &journal,
            "what is appended can be read at once, in order, without the lock",
        )
        .await?;
    }
    session.close().await?;
    let mut session = begin(reader).await?;
    require(
        session.load().await?.journal == journal.as_bytes(),
        "the journal outlives its session",
    )?;
    session.append(bytes("last")).await?;
    session.close().await?;
    holds(writer, "", &(journal + "last"), "a later session appends to the same journal").await
}

async fn check_checkpoints(writer: &dyn Store, reader: &dyn Store) -> Result<(), StoreError> {
    let long = state(1, 100_000);
    let short = state(2, 1);
    let mut session = begin(writer).await?;
    session.checkpoint_streamed(StateText::ready(bytes(&long)), bytes("kept")).await?;
    holds(reader, &long, "kept", "a checkpoint replaces the state and the journal").await?;
    session.append(bytes(" added")).await?;
    holds(reader, &long, "kept added", "appends follow the checkpoint's journal").await?;
    session.checkpoint(None, bytes("new")).await?;
    holds(reader, &long, "new", "a checkpoint with no state keeps the state").await?;
    session.checkpoint(Some(bytes(&short)), bytes("")).await?;
    holds(reader, &short, "", "a shorter state and an empty journal leave nothing of the old")
        .await?;
    session.append(bytes("again")).await?;
    session.close().await?;
    holds(reader, &short, "again", "an emptied journal can grow again").await
}

async fn check_lock(first: &dyn Store, second: &dyn Store) -> Result<(), StoreError> {
    let session = begin(first).await?;
    for rival in [first, second] {
        require(is_locked(rival).await?, "a held lock keeps out every other session")?;
    }
    second.open(None).await?.close().await?;
    require(is_locked(second).await?, "a session without the lock leaves the lock alone")?;
    session.close().await?;
    require(!is_locked(second).await?, "closing a session releases its lock")
}

async fn check_force_unlock(first: &dyn Store, second: &dyn Store) -> Result<(), StoreError> {
    let lock = LockInfo::new("test");
    let mut stale = first.open(Some(lock.clone())).await?;
    stale.load().await?;
    stale.append(bytes(" stale")).await?;
    require(second.force_unlock("another id").await.is_err(), "only the lock's own id breaks it")?;
    if second.force_unlock(lock.id()).await.is_err() {
        require(is_locked(second).await?, "a lock that cannot be broken stays")?;
        return stale.close().await;
    }
    let mut fresh = begin(second).await?;
    let newer = state(3, 1);
    fresh.checkpoint(Some(bytes(&newer)), bytes("")).await?;
    let appended = stale.append(bytes("late")).await;
    let replaced = stale.checkpoint(Some(bytes(&state(4, 1))), bytes("")).await;
    require(
        appended.is_err() && replaced.is_err(),
        "a session whose lock was broken cannot write",
    )?;
    _ = stale.close().await;
    require(
        is_locked(first).await?,
        "a session whose lock was broken cannot release the next one's",
    )?;
    fresh.close().await?;
    holds(first, &newer, "", "a session whose lock was broken changes nothing").await
}

async fn begin(store: &dyn Store) -> Result<Box<dyn StoreSession>, StoreError> {
    let lock = if store.can_lock() { Some(LockInfo::new("test")) } else { None };
    let mut session = store.open(lock).await?;
    session.load().await?;
    Ok(session)
}

async fn is_locked(store: &dyn Store) -> Result<bool, StoreError> {
    match store.open(Some(LockInfo::new("test"))).await {
        Ok(session) => session.close().await.map(|()| false),
        Err(error) if error.is_locked() => Ok(true),
        Err(error) => Err(error),
    }
}

async fn holds(
    store: &dyn Store,
    state: &str,
    journal: &str,
    rule: &str,
) -> Result<(), StoreError> {
    require(store.load().await? == Stored::new(state.into(), journal.into()), rule)
}

fn require(is_kept: bool, rule: &str) -> Result<(), StoreError> {
    if is_kept {
        Ok(())
    } else {
        Err(StoreError::failed(format!("the store breaks the rule that {rule}")))
    }
}

fn state(serial: u64, padding: usize) -> String {
    let lineage = "é".repeat(padding);
    format!(
        r#"{{"version":4,"serial":{serial},"lineage":"{lineage}","outputs":{{}},"resources":[]}}"#
    )
}

fn bytes(text: &str) -> Bytes {
    text.to_owned().into()
}

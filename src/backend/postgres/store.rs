//! One workspace in PostgreSQL. A session writes only through the connection that holds its lock.

use super::Postgres;
use super::connection::{Connection, Parameter, column, text};
use super::tables::{JournalTable, Tables};
use crate::backend::DEFAULT_WORKSPACE;
use crate::state::{LockInfo, Store, StoreCall, StoreError, StoreSession, Stored};
use bytes::Bytes;
use tokio_postgres::types::Type;

/// How a row begins that was made only to be locked. OpenTofu reads it as an empty state, and we as none.
const PLACEHOLDER: &str = r#"{"version":4,"serial":0,"outputs":{},"resources":[],"lineage":"#;

/// Commits must reach the disk, and the server should notice within a minute that a worker's machine is gone.
/// It must not end a session that is idle, as ours is during a long call.
const SESSION_SETTINGS: &str = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; \
    SET tcp_keepalives_count = 3; \
    SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'; \
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

#[derive(Clone)]
pub(super) struct PostgresStore {
    pub backend: Postgres,
    pub workspace: String,
}

impl Store for PostgresStore {
    fn location(&self) -> String {
        let Postgres { server, tables } = &self.backend;
        format!(
            "workspace {:?} of {} in PostgreSQL at {}",
            self.workspace, tables.states, server.name
        )
    }

    fn identity(&self) -> Option<String> {
        let Postgres { server, tables } = &self.backend;
        Some(format!("pg://{}/{}/{}", server.name, tables.states, self.workspace))
    }

    fn load(&self) -> StoreCall<'_, Stored> {
        Box::pin(async {
            let mut connection = self.backend.server.connect(None).await?;
            self.read(&mut connection).await
        })
    }

    fn open(&self, lock: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        Box::pin(async move {
            let holder = lock.as_ref().map(|lock| format!("{} {}", lock.operation, lock.who));
            let mut connection = self.backend.server.connect(holder).await?;
            connection.script(SESSION_SETTINGS).await?;
            let mut lock_holder = None;
            if lock.is_some() {
                self.backend.tables.create_states(&mut connection).await?;
                lock_holder = Some(self.lock(&mut connection).await?);
            }
            let session =
                PostgresSession { store: self.clone(), connection, lock_holder, has_tables: false };
            Ok(Box::new(session) as Box<dyn StoreSession>)
        })
    }
}

impl PostgresStore {
    /// One statement, so that the state and the journal are of one moment.
    async fn read(&self, connection: &mut Connection) -> Result<Stored, StoreError> {
        let Tables { states, journal, .. } = &*self.backend.tables;
        let found = self.backend.tables.find(connection).await?;
        if !found.has_states {
            return Ok(Stored::default());
        }
        let journal = match found.journal {
            JournalTable::Readable => format!(
                "SELECT string_agg(data, ''::bytea ORDER BY position) FROM {journal} WHERE name = $1"
            ),
            JournalTable::Missing | JournalTable::Denied => "NULL::bytea".into(),
        };
        let query = format!("SELECT (SELECT data FROM {states} WHERE name = $1), ({journal})");
        let rows = connection.query(&query, &[text(&self.workspace)]).await?;
        let state = match column::<Option<&str>>(rows.first(), 0)? {
            Some(state) if !state.starts_with(PLACEHOLDER) => state.into(),
            _ => Vec::new(),
        };
        if found.journal == JournalTable::Denied {
            return Ok(Stored::without_journal(state, self.journal_denied()));
        }
        let journal: Option<Vec<u8>> = column(rows.first(), 1)?;
        Ok(Stored::new(state, journal.unwrap_or_default()))
    }

    fn journal_denied(&self) -> StoreError {
        StoreError::denied(format!(
            "this role may not read the table {}",
            self.backend.tables.journal
        ))
    }

    /// Locks the row's id, as OpenTofu does. Where there is no row, OpenTofu instead holds one key for the
    /// whole table, which would let only one new workspace run at a time. So we share that key for a
    /// moment, which fails while OpenTofu (or Terraform, whose key is -1) holds it, and make the row.
    ///
    /// Returns the id of the server process that holds the lock.
    async fn lock(&self, connection: &mut Connection) -> Result<i32, StoreError> {
        let Tables { states, creation_lock, .. } = &*self.backend.tables;
        for key in [creation_lock, &-1] {
            Self::try_lock(connection, "pg_try_advisory_lock_shared", *key).await?;
        }
        let id = match self.row_id(connection).await? {
            Some(id) => id,
            None => {
                let empty = format!("{PLACEHOLDER}\"{}\"}}\n", uuid::Uuid::new_v4());
                let insert = format!(
                    "INSERT INTO {states} (name, data) VALUES ($1, $2) ON CONFLICT DO NOTHING"
                );
                connection.query(&insert, &[text(&self.workspace), text(&empty)]).await?;
                self.row_id(connection).await?.ok_or(StoreError::locked(None))?
            }
        };
        let process = Self::unshared_process(connection, id).await?;
        Self::try_lock(connection, "pg_try_advisory_lock", id).await?;
        let release = format!(
            "SELECT pg_advisory_unlock_shared({creation_lock}), pg_advisory_unlock_shared(-1)"
        );
        connection.script(&release).await?;
        // The last holder may have deleted the workspace.
        if self.row_id(connection).await? != Some(id) {
            return Err(StoreError::locked(None));
        }
        Ok(process)
    }

    /// The id of our server process. A process may take a lock that it holds again, so one that a pooler
    /// shares with the holder would keep nobody out.
    async fn unshared_process(connection: &mut Connection, key: i64) -> Result<i32, StoreError> {
        let query = "SELECT pg_backend_pid(), EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' \
                     AND pid = pg_backend_pid() AND (classid::bigint << 32 | objid::bigint) = $1)";
        let rows = connection.query(query, &[(&key, Type::INT8)]).await?;
        if column(rows.first(), 1)? {
            let info =
                "through the same server process, as a pooler in transaction mode has it".into();
            return Err(StoreError::locked(Some(LockInfo { info, ..LockInfo::default() })));
        }
        column(rows.first(), 0)
    }

    async fn row_id(&self, connection: &mut Connection) -> Result<Option<i64>, StoreError> {
        let query =
            format!("SELECT id::bigint FROM {} WHERE name = $1", self.backend.tables.states);
        let rows = connection.query(&query, &[text(&self.workspace)]).await?;
        rows.first().map(|row| column(Some(row), 0)).transpose()
    }

    async fn try_lock(
        connection: &mut Connection,
        function: &str,
        key: i64,
    ) -> Result<(), StoreError> {
        let rows =
            connection.query(&format!("SELECT {function}($1)"), &[(&key, Type::INT8)]).await?;
        if column(rows.first(), 0)? {
            return Ok(());
        }
        let query = "SELECT concat_ws(', ', nullif(a.application_name, ''), 'role ' || a.usename, \
                     'from ' || host(a.client_addr), 'server process ' || l.pid) \
                     FROM pg_locks l JOIN pg_stat_activity a USING (pid) \
                     WHERE l.locktype = 'advisory' AND l.mode = 'ExclusiveLock' AND l.granted AND l.objsubid = 1 \
                     AND a.datname = current_database() AND (l.classid::bigint << 32 | l.objid::bigint) = $1";
        let holders = connection.query(query, &[(&key, Type::INT8)]).await.unwrap_or_default();
        _ = connection.script("SELECT pg_advisory_unlock_all()").await;
        let holder =
            column(holders.first(), 0).ok().map(|info| LockInfo { info, ..LockInfo::default() });
        Err(StoreError::locked(holder))
    }
}

struct PostgresSession {
    store: PostgresStore,
    connection: Connection,
    /// The server process that took the lock, if one did.
    lock_holder: Option<i32>,
    has_tables: bool,
}

/// True in a statement whose second parameter is null, or the id of the process that runs it.
const IS_HOLDER: &str = "coalesce($2 = pg_backend_pid(), true)";

impl PostgresSession {
    /// Waits for the first write, so that a plan needs no more rights than OpenTofu's.
    async fn create_tables(&mut self) -> Result<(), StoreError> {
        let tables = &self.store.backend.tables;
        tables.create_states(&mut self.connection).await?;
        match tables.find(&mut self.connection).await?.journal {
            JournalTable::Missing => tables.create_journal(&mut self.connection).await,
            JournalTable::Denied => Err(self.store.journal_denied()),
            JournalTable::Readable => Ok(()),
        }
    }

    /// Runs the parts of a `WITH`, each of which must do nothing unless [`IS_HOLDER`]. The first parameter
    /// is the workspace, and `rest` begin with the third.
    async fn write(&mut self, parts: &str, rest: &[Parameter<'_>]) -> Result<(), StoreError> {
        if !self.has_tables {
            self.create_tables().await?;
            self.has_tables = true;
        }
        let mut parameters = vec![text(&self.store.workspace), (&self.lock_holder, Type::INT4)];
        parameters.extend_from_slice(rest);
        let rows =
            self.connection.query(&format!("WITH {parts} SELECT {IS_HOLDER}"), &parameters).await?;
        if column(rows.first(), 0)? {
            return Ok(());
        }
        Err(StoreError::failed(
            "the connection now leads to a server process that does not hold the lock; a pooler must be in \
             session mode",
        ))
    }
}

impl StoreSession for PostgresSession {
    fn load(&mut self) -> StoreCall<'_, Stored> {
        Box::pin(self.store.read(&mut self.connection))
    }

    fn append(&mut self, bytes: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async move {
            let table = &self.store.backend.tables.journal;
            let parts = format!(
                "added AS (INSERT INTO {table} (name, data) SELECT $1, $3 WHERE {IS_HOLDER})"
            );
            self.write(&parts, &[(&&*bytes, Type::BYTEA)]).await
        })
    }

    fn checkpoint(&mut self, state: Option<Bytes>, journal: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async move {
            let Tables { states, journal: table, .. } = &*self.store.backend.tables;
            let parts = format!(
                "saved AS (INSERT INTO {states} (name, data) SELECT $1, $3 WHERE $3 IS NOT NULL AND {IS_HOLDER} \
                 ON CONFLICT (name) DO UPDATE SET data = excluded.data), \
                 cleared AS (DELETE FROM {table} WHERE name = $1 AND {IS_HOLDER}), \
                 added AS (INSERT INTO {table} (name, data) SELECT $1, $4 WHERE length($4) > 0 AND {IS_HOLDER})"
            );
            let state = state.as_deref().map(std::str::from_utf8).transpose();
            let state = state.map_err(StoreError::failed)?;
            self.write(&parts, &[text(&state), (&&*journal, Type::BYTEA)]).await
        })
    }

    fn close(mut self: Box<Self>) -> StoreCall<'static, ()> {
        Box::pin(async move {
            // OpenTofu cannot read the placeholder if it expects encryption, and the default workspace
            // needs no row to exist.
            if self.lock_holder.is_some() && self.store.workspace == DEFAULT_WORKSPACE {
                let states = &self.store.backend.tables.states;
                let delete =
                    format!("DELETE FROM {states} WHERE name = $1 AND left(data, length($2)) = $2");
                _ = self
                    .connection
                    .query(&delete, &[text(&self.store.workspace), text(&PLACEHOLDER)])
                    .await;
            }
            // Hanging up releases the lock too, but a moment later; so a failure here is none.
            _ = self.connection.script("SELECT pg_advisory_unlock_all()").await;
            Ok(())
        })
    }
}

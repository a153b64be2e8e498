//! One workspace in PostgreSQL. A session writes only through the connection that holds its lock.

use super::Postgres;
use super::connection::{Connection, column, text};
use super::tables::Tables;
use crate::state::{LockInfo, Store, StoreCall, StoreError, StoreSession, Stored};
use bytes::Bytes;
use tokio_postgres::types::Type;

/// How a row begins that was made only to be locked. OpenTofu reads it as an empty state, and we as none.
const PLACEHOLDER: &str = r#"{"version":4,"serial":0,"outputs":{},"resources":[],"lineage":"#;

/// Commits must reach the disk, and the server should notice within a minute that a worker's machine is gone.
const SESSION_SETTINGS: &str = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; \
    SET tcp_keepalives_count = 3; \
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
            match self.backend.tables.find(&mut connection).await? {
                found if found.has_states => self.read(&mut connection, found.has_journal).await,
                _ => Ok(Stored::default()),
            }
        })
    }

    fn open(&self, lock: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        Box::pin(async move {
            let holder = lock.as_ref().map(|lock| format!("{} {}", lock.operation, lock.who));
            let mut connection = self.backend.server.connect(holder).await?;
            connection.script(SESSION_SETTINGS).await?;
            self.backend.tables.create(&mut connection).await?;
            if lock.is_some() {
                self.lock(&mut connection).await?;
            }
            Ok(Box::new(PostgresSession { store: self.clone(), connection })
                as Box<dyn StoreSession>)
        })
    }
}

impl PostgresStore {
    /// One statement, so that the state and the journal are of one moment.
    async fn read(
        &self,
        connection: &mut Connection,
        has_journal: bool,
    ) -> Result<Stored, StoreError> {
        let Tables { states, journal, .. } = &*self.backend.tables;
        let journal = if has_journal {
            format!(
                "SELECT string_agg(data, ''::bytea ORDER BY position) FROM {journal} WHERE name = $1"
            )
        } else {
            "NULL::bytea".into()
        };
        let query = format!("SELECT (SELECT data FROM {states} WHERE name = $1), ({journal})");
        let rows = connection.query(&query, &[text(&self.workspace)]).await?;
        let state = column::<Option<&str>>(rows.first(), 0)?
            .filter(|state| !state.starts_with(PLACEHOLDER));
        let journal: Option<Vec<u8>> = column(rows.first(), 1)?;
        Ok(Stored::new(state.unwrap_or_default().into(), journal.unwrap_or_default()))
    }

    /// Locks the row's id, as OpenTofu does. Where there is no row, OpenTofu instead holds one key for the
    /// whole table, which would let only one new workspace run at a time. So we share that key for a
    /// moment, which fails while OpenTofu (or Terraform, whose key is -1) holds it, and make the row.
    async fn lock(&self, connection: &mut Connection) -> Result<(), StoreError> {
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
        Self::try_lock(connection, "pg_try_advisory_lock", id).await?;
        let release = format!(
            "SELECT pg_advisory_unlock_shared({creation_lock}), pg_advisory_unlock_shared(-1)"
        );
        connection.script(&release).await?;
        // The last holder may have deleted the workspace.
        if self.row_id(connection).await? == Some(id) {
            Ok(())
        } else {
            Err(StoreError::locked(None))
        }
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
        if column(
            connection
                .query(&format!("SELECT {function}($1)"), &[(&key, Type::INT8)])
                .await?
                .first(),
            0,
        )? {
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
}

impl StoreSession for PostgresSession {
    fn load(&mut self) -> StoreCall<'_, Stored> {
        Box::pin(self.store.read(&mut self.connection, true))
    }

    fn append(&mut self, bytes: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async move {
            let insert = format!(
                "INSERT INTO {} (name, data) VALUES ($1, $2)",
                self.store.backend.tables.journal
            );
            self.connection
                .query(&insert, &[text(&self.store.workspace), (&&*bytes, Type::BYTEA)])
                .await
                .map(drop)
        })
    }

    fn checkpoint(&mut self, state: Option<Bytes>, journal: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async move {
            let Tables { states, journal: table, .. } = &*self.store.backend.tables;
            let statement = format!(
                "WITH saved AS (INSERT INTO {states} (name, data) SELECT $1, $2 WHERE $2 IS NOT NULL \
                 ON CONFLICT (name) DO UPDATE SET data = excluded.data), \
                 cleared AS (DELETE FROM {table} WHERE name = $1) \
                 INSERT INTO {table} (name, data) SELECT $1, $3 WHERE length($3) > 0"
            );
            let state = state
                .as_deref()
                .map(std::str::from_utf8)
                .transpose()
                .map_err(StoreError::failed)?;
            let parameters = [text(&self.store.workspace), text(&state), (&&*journal, Type::BYTEA)];
            self.connection.query(&statement, &parameters).await.map(drop)
        })
    }

    fn close(mut self: Box<Self>) -> StoreCall<'static, ()> {
        Box::pin(async move {
            // Hanging up releases the lock too, but a moment later; so a failure here is none.
            _ = self.connection.script("SELECT pg_advisory_unlock_all()").await;
            Ok(())
        })
    }
}

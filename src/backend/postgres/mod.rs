//! The `pg` backend: OpenTofu's table and advisory locks, with the journal in a table beside it.

mod conn_str;
mod connection;
mod store;
mod tables;

use super::{Settings, Workspaces};
use crate::diag::Diagnostic;
use crate::state::{Store, StoreCall, StoreError};
use connection::Server;
use std::sync::Arc;
use store::PostgresStore;
use tables::{JournalTable, Tables};

#[derive(Clone)]
pub(super) struct Postgres {
    server: Arc<Server>,
    tables: Arc<Tables>,
}

impl Postgres {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        Ok(Self {
            server: Arc::new(conn_str::server(settings)?),
            tables: Arc::new(Tables::new(settings)?),
        })
    }
}

impl Workspaces for Postgres {
    fn store(&self, workspace: &str) -> Result<Arc<dyn Store>, StoreError> {
        Ok(Arc::new(PostgresStore { backend: self.clone(), workspace: workspace.into() }))
    }

    fn list(&self) -> StoreCall<'_, Vec<String>> {
        Box::pin(async {
            let mut connection = self.server.connect(None).await?;
            if !self.tables.find(&mut connection).await?.has_states {
                return Ok(Vec::new());
            }
            let query = format!("SELECT name FROM {} WHERE name IS NOT NULL", self.tables.states);
            connection
                .query(&query, &[])
                .await?
                .iter()
                .map(|row| connection::column(Some(row), 0))
                .collect()
        })
    }

    fn delete<'a>(&'a self, workspace: &'a str) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let Tables { states, journal, .. } = &*self.tables;
            let mut connection = self.server.connect(None).await?;
            let mut query = format!("DELETE FROM {states} WHERE name = $1");
            if self.tables.find(&mut connection).await?.journal != JournalTable::Missing {
                query = format!("WITH gone AS (DELETE FROM {journal} WHERE name = $1) {query}");
            }
            connection.query(&query, &[connection::text(&workspace)]).await.map(drop)
        })
    }
}

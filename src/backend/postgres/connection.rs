//! Connections. A lock belongs to one, so they are never pooled and never made again.

use crate::backend::tls::{self, Tls};
use crate::state::StoreError;
use crate::state::blocking;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{FromSql, ToSql, Type};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

/// A server that says nothing for this long is taken to be gone.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(120);
/// Poolers and proxies end a connection that says nothing for long.
const PING_INTERVAL: Duration = Duration::from_secs(30);
/// The classes of error after which nothing was written and the lock stands: rolled back, out of
/// resources, not ready, and cancelled.
const TEMPORARY_CLASSES: [&str; 4] = ["40", "53", "55", "57"];

pub(super) struct Server {
    /// The host, port and database.
    pub name: String,
    config: Config,
    security: Tls,
    tls: OnceCell<MakeRustlsConnect>,
    connect_timeout: Duration,
}

impl Server {
    pub fn new(name: String, config: Config, security: Tls, connect_timeout: Duration) -> Self {
        Self { name, config, security, tls: OnceCell::new(), connect_timeout }
    }

    /// `holder` is shown to whoever finds a lock that this connection holds.
    pub async fn connect(&self, holder: Option<String>) -> Result<Connection, StoreError> {
        let security = self.security.clone();
        let tls = self.tls.get_or_try_init(|| {
            blocking(move || security.client_config().map(MakeRustlsConnect::new))
        });
        let mut config = self.config.clone();
        if let Some(holder) = holder {
            config.application_name(format!(
                "{} {holder}",
                self.config.get_application_name().unwrap_or_default()
            ));
        }
        let connected = timeout(self.connect_timeout, config.connect(tls.await?.clone())).await;
        let connected =
            connected.map_err(|_| StoreError::unavailable("the server did not answer in time"))?;
        let (client, traffic) =
            connected.map_err(|error| StoreError::unavailable(describe(&error)))?;
        let client = Arc::new(client);
        Ok(Connection {
            pings: tokio::spawn(keep_alive(client.clone())),
            traffic: tokio::spawn(async { _ = traffic.await }),
            client,
        })
    }
}

pub(super) struct Connection {
    client: Arc<Client>,
    traffic: JoinHandle<()>,
    pings: JoinHandle<()>,
}

/// The connection ends when the last handle on its client goes, and the pings hold one.
impl Drop for Connection {
    fn drop(&mut self) {
        self.pings.abort();
    }
}

async fn keep_alive(client: Arc<Client>) {
    loop {
        sleep(PING_INTERVAL).await;
        if client.batch_execute("SELECT 1").await.is_err() {
            return;
        }
    }
}

pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

impl Connection {
    pub async fn query(
        &mut self,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<Vec<Row>, StoreError> {
        self.answer(self.client.query_typed(sql, parameters)).await
    }

    /// Several statements, as one transaction.
    pub async fn script(&mut self, sql: &str) -> Result<(), StoreError> {
        self.answer(self.client.batch_execute(sql)).await
    }

    async fn answer<T>(
        &self,
        call: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, StoreError> {
        let cause = match timeout(STATEMENT_TIMEOUT, call).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => match refusal(&error) {
                Some(refusal) => return Err(refusal),
                None => describe(&error),
            },
            Err(_) => "the server did not answer in time".into(),
        };
        self.traffic.abort();
        Err(StoreError::failed(format!("the connection was lost, and any lock with it ({cause})")))
    }
}

/// The error, if it ended only the statement and not the connection.
fn refusal(error: &tokio_postgres::Error) -> Option<StoreError> {
    let refusal = error.as_db_error()?;
    // `severity` is in the server's language.
    if refusal.parsed_severity() != Some(Severity::Error) {
        return None;
    }
    let code = refusal.code();
    Some(if TEMPORARY_CLASSES.iter().any(|class| code.code().starts_with(class)) {
        StoreError::unavailable(describe(error))
    } else if *code == SqlState::INSUFFICIENT_PRIVILEGE {
        StoreError::denied(describe(error))
    } else {
        StoreError::failed(describe(error))
    })
}

pub(super) fn text<'a>(value: &'a (impl ToSql + Sync)) -> Parameter<'a> {
    (value, Type::TEXT)
}

pub(super) fn column<'a, T: FromSql<'a>>(
    row: Option<&'a Row>,
    index: usize,
) -> Result<T, StoreError> {
    let row = row.ok_or_else(|| StoreError::failed("the server returned no row"))?;
    row.try_get(index).map_err(|error| StoreError::failed(describe(&error)))
}

/// Leaves out a refusal's detail, which can quote a whole row.
fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => tls::explained(format!("{error}: {cause}")),
        (None, None) => error.to_string(),
    }
}

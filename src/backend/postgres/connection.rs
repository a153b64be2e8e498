//! Connections. A lock belongs to one, so they are never pooled and never made again.

use super::security::Security;
use crate::state::StoreError;
use crate::state::blocking;
use std::error::Error;
use std::time::Duration;
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::types::{FromSql, ToSql, Type};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

/// A server that says nothing for this long is taken to be gone.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct Server {
    /// The host, port and database.
    pub name: String,
    config: Config,
    security: Security,
    tls: OnceCell<MakeRustlsConnect>,
    connect_timeout: Duration,
}

impl Server {
    pub fn new(
        name: String,
        config: Config,
        security: Security,
        connect_timeout: Duration,
    ) -> Self {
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
        Ok(Connection { client, traffic: tokio::spawn(async { _ = traffic.await }) })
    }
}

pub(super) struct Connection {
    client: Client,
    traffic: JoinHandle<()>,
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
            Ok(Err(error)) => {
                match error.as_db_error().filter(|refusal| refusal.severity() == "ERROR") {
                    // Rolled back, out of resources, or cancelled: nothing was written, and the lock stands.
                    Some(refusal)
                        if ["40", "53", "55", "57"]
                            .iter()
                            .any(|class| refusal.code().code().starts_with(class)) =>
                    {
                        return Err(StoreError::unavailable(describe(&error)));
                    }
                    Some(_) => return Err(StoreError::failed(describe(&error))),
                    None => describe(&error),
                }
            }
            Err(_) => "the server did not answer in time".into(),
        };
        self.traffic.abort();
        Err(StoreError::failed(format!("the connection was lost, and any lock with it ({cause})")))
    }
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
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

//! Connection strings in both of libpq's forms. No error quotes one, since it may hold a password.

use super::connection::Server;
use super::security::{Checks, Security};
use crate::backend::Settings;
use crate::diag::Diagnostic;
use std::collections::BTreeMap;
use std::time::Duration;
use tokio_postgres::config::SslMode;

type Parameters = BTreeMap<String, String>;

/// Each supported parameter, and the variable that gives its default.
const PARAMETERS: [(&str, &str); 12] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("dbname", "PGDATABASE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

pub(super) fn server(settings: &mut Settings<'_>) -> Result<Server, Diagnostic> {
    let text = settings.string("conn_str", &["PG_CONN_STR"])?.unwrap_or_default();
    let server =
        parameters(&text, settings).and_then(|parameters| configure(&parameters, settings));
    server.map_err(|fault| {
        settings.error(format!("The connection string {fault}.")).with_attribute("conn_str")
    })
}

fn parameters(text: &str, settings: &Settings<'_>) -> Result<Parameters, String> {
    let url = text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://"));
    let mut parameters = url.map_or_else(|| from_pairs(text), from_url).ok_or(MALFORMED)?;
    if let Some(name) =
        parameters.keys().find(|name| PARAMETERS.iter().all(|(known, _)| known != name))
    {
        let is_plain = name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
        return Err(if is_plain {
            format!("has the unsupported parameter {name:?}")
        } else {
            MALFORMED.into()
        });
    }
    parameters.retain(|_, value| !value.is_empty());
    for (name, variable) in PARAMETERS {
        if let Some(default) = settings.variable(variable) {
            parameters.entry(name.into()).or_insert_with(|| default.into());
        }
    }
    Ok(parameters)
}

const MALFORMED: &str = "is neither a postgres:// URL nor a list of name=value pairs";

fn from_url(url: &str) -> Option<Parameters> {
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let (login, place) = url.rsplit_once('@').unwrap_or(("", url));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (address, dbname) = place.split_once('/').unwrap_or((place, ""));
    let (host, port) =
        address.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((address, ""));
    let host = host.trim_matches(['[', ']']);
    let fixed = [
        ("user", user),
        ("password", password),
        ("host", host),
        ("port", port),
        ("dbname", dbname),
    ];
    let further = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('='));
    let decode =
        |text| percent_encoding::percent_decode_str(text).decode_utf8().ok().map(String::from);
    fixed
        .map(Some)
        .into_iter()
        .chain(further)
        .map(|pair| Some((pair?.0.to_owned(), decode(pair?.1)?)))
        .collect()
}

fn from_pairs(text: &str) -> Option<Parameters> {
    let (mut parameters, mut rest) = (Parameters::new(), text.trim());
    while !rest.is_empty() {
        let (name, after) = rest.split_once('=')?;
        let quoted = after.trim_start().strip_prefix('\'');
        let (mut chars, mut value) = (quoted.unwrap_or(after.trim_start()).chars(), String::new());
        loop {
            match (chars.next(), quoted) {
                (Some('\\'), _) => value.push(chars.next()?),
                (Some('\''), Some(_)) | (None, None) => break,
                (Some(c), None) if c.is_whitespace() => break,
                (c, _) => value.push(c?),
            }
        }
        parameters.insert(name.trim().to_owned(), value);
        rest = chars.as_str().trim_start();
    }
    Some(parameters)
}

fn configure(parameters: &Parameters, settings: &Settings<'_>) -> Result<Server, String> {
    let get = |name: &str| parameters.get(name).map(String::as_str);
    let host = get("host").unwrap_or("localhost");
    let port: u16 = get("port").unwrap_or("5432").parse().map_err(|_| "has an invalid port")?;
    let seconds = get("connect_timeout")
        .unwrap_or("15")
        .parse()
        .map_err(|_| "has an invalid connect_timeout")?;
    let (mode, checks) = match (get("sslmode").unwrap_or("require"), get("sslrootcert")) {
        _ if host.starts_with('/') => (SslMode::Disable, Checks::Nothing),
        ("disable", _) => (SslMode::Disable, Checks::Nothing),
        ("allow" | "prefer", _) => (SslMode::Prefer, Checks::Nothing),
        ("require", None) => (SslMode::Require, Checks::Nothing),
        ("verify-full", _) | ("require", Some("system")) => {
            (SslMode::Require, Checks::IssuerAndName)
        }
        ("require" | "verify-ca", _) => (SslMode::Require, Checks::Issuer),
        _ => {
            return Err(
                "has an sslmode other than disable, prefer, require, verify-ca and verify-full"
                    .into(),
            );
        }
    };
    let file =
        |name: &str| get(name).filter(|path| *path != "system").map(|path| settings.path(path));
    if file("sslcert").is_some() != file("sslkey").is_some() {
        return Err("has only one of sslcert and sslkey".into());
    }
    let security = Security {
        checks,
        roots: file("sslrootcert"),
        identity: file("sslcert").zip(file("sslkey")),
    };

    let mut config = tokio_postgres::Config::new();
    config
        .host(host)
        .port(port)
        .ssl_mode(mode)
        .application_name(get("application_name").unwrap_or("opgraph"));
    get("user").map(|user| config.user(user));
    get("password").map(|password| config.password(password));
    get("dbname").map(|dbname| config.dbname(dbname));
    get("options").map(|options| config.options(options));
    let name = format!("{host}:{port}/{}", get("dbname").or(get("user")).unwrap_or_default());
    let timeout = if seconds == 0 { Duration::MAX } else { Duration::from_secs(seconds) };
    Ok(Server::new(name, config, security, timeout))
}

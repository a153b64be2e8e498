//! Connection strings in both of libpq's forms. No error quotes one, since it may hold a password.

use super::connection::Server;
use crate::backend::Settings;
use crate::backend::tls::{Checks, Pem, Tls};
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

/// What a client would have to honour, and this one does not. Any other name is a setting of the server's.
const UNSUPPORTED: [&str; 13] = [
    "channel_binding",
    "gssencmode",
    "gsslib",
    "hostaddr",
    "krbspn",
    "krbsrvname",
    "passfile",
    "require_auth",
    "service",
    "sslcrl",
    "sslinline",
    "sslpassword",
    "target_session_attrs",
];

/// These tune OpenTofu's driver, and change no result.
const MOOT: [&str; 3] =
    ["binary_parameters", "disable_prepared_binary_result", "fallback_application_name"];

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
    let is_plain = |name: &String| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || "_.".contains(c))
    };
    if !parameters.keys().all(is_plain) {
        return Err(MALFORMED.into());
    }
    if let Some(name) = UNSUPPORTED.iter().find(|name| parameters.contains_key(**name)) {
        return Err(format!("has the unsupported parameter {name:?}"));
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
    let decode = |text: &str| {
        percent_encoding::percent_decode_str(text).decode_utf8().ok().map(String::from)
    };
    let mut parameters = Parameters::new();
    for (name, text) in fixed {
        parameters.insert(name.to_owned(), decode(text)?);
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, text) = pair.split_once('=')?;
        parameters.insert(name.to_owned(), decode(&text.replace('+', " "))?);
    }
    Some(parameters)
}

fn from_pairs(text: &str) -> Option<Parameters> {
    let mut parameters = Parameters::new();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let (name, after) = rest.split_once('=')?;
        let quoted = after.trim_start().strip_prefix('\'');
        let mut chars = quoted.unwrap_or(after.trim_start()).chars();
        let mut value = String::new();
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
    let authorities = match get("sslrootcert") {
        None | Some("system") => None,
        Some(path) => Some(Pem::File(settings.path(path))),
    };
    let security = Tls { checks, authorities, identity: identity(parameters, settings)? };

    let mut config = tokio_postgres::Config::new();
    config
        .host(host)
        .port(port)
        .ssl_mode(mode)
        .application_name(get("application_name").unwrap_or("opgraph"));
    if let Some(user) = get("user") {
        config.user(user);
    }
    if let Some(password) = get("password") {
        config.password(password);
    }
    if let Some(dbname) = get("dbname") {
        config.dbname(dbname);
    }
    let options = server_options(parameters);
    if !options.is_empty() {
        config.options(options);
    }
    let name = format!("{host}:{port}/{}", get("dbname").or(get("user")).unwrap_or_default());
    let timeout = if seconds == 0 { Duration::MAX } else { Duration::from_secs(seconds) };
    Ok(Server::new(name, config, security, timeout))
}

/// The client's certificate and key: those that are named, or else the pair in its usual place.
fn identity(
    parameters: &Parameters,
    settings: &Settings<'_>,
) -> Result<Option<(Pem, Pem)>, String> {
    let file = |name: &str, usual: &str| match parameters.get(name) {
        Some(path) => Some(settings.path(path)),
        None => {
            let path = settings.path(usual);
            if path.is_file() { Some(path) } else { None }
        }
    };
    let certificate = file("sslcert", "~/.postgresql/postgresql.crt");
    match (certificate, file("sslkey", "~/.postgresql/postgresql.key")) {
        (Some(certificate), Some(key)) => Ok(Some((Pem::File(certificate), Pem::File(key)))),
        _ if parameters.contains_key("sslcert") || parameters.contains_key("sslkey") => {
            Err("has only one of sslcert and sslkey".into())
        }
        _ => Ok(None),
    }
}

/// `options`, followed by each of the server's own settings, such as `search_path`.
fn server_options(parameters: &Parameters) -> String {
    let mut options = parameters.get("options").cloned().unwrap_or_default();
    for (name, value) in parameters {
        let is_ours =
            PARAMETERS.iter().any(|(known, _)| known == name) || MOOT.contains(&name.as_str());
        if is_ours {
            continue;
        }
        options += &format!(" -c {name}=");
        for c in value.chars() {
            if c == '\\' || c.is_whitespace() {
                options.push('\\');
            }
            options.push(c);
        }
    }
    options
}

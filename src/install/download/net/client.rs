//! An HTTP client that takes its authorities and proxies from a given environment.

use crate::diag::{Code, Diagnostic};
use crate::install::environment::Environment;
use reqwest::{Client, NoProxy, Proxy};
use rustls::{ClientConfig, RootCertStore};
use rustls_native_certs::load_certs_from_paths;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// It follows no redirect by itself. This reads files.
pub(super) fn build(env: &Environment, connect_timeout: Duration) -> Result<Client, Diagnostic> {
    let failed = |error: &dyn std::error::Error| {
        Code::Internal.error("Cannot set up an HTTP client").with_detail(format!("{error}."))
    };
    #[allow(deprecated, reason = "the alternative to ring is a large C build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| failed(&error))?
        .with_root_certificates(authorities(env)?)
        .with_no_client_auth();
    let mut builder = Client::builder()
        .tls_backend_preconfigured(tls)
        .user_agent(concat!("opgraph/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(connect_timeout)
        .no_proxy();
    for proxy in proxies(env)? {
        builder = builder.proxy(proxy);
    }
    builder.build().map_err(|error| failed(&error))
}

/// Those in `SSL_CERT_FILE`, and those in `SSL_CERT_DIR` or else the system's folders.
fn authorities(env: &Environment) -> Result<RootCertStore, Diagnostic> {
    let mut roots = RootCertStore::empty();
    if let Some(file) = env.path("SSL_CERT_FILE") {
        roots.add_parsable_certificates(load_certs_from_paths(Some(&file), None).certs);
        if roots.is_empty() {
            let detail = format!("No PEM certificate can be read from {}.", file.display());
            return Err(Code::InvalidSettings.error("Invalid SSL_CERT_FILE").with_detail(detail));
        }
    }
    let dirs: Vec<PathBuf> = match env.get("SSL_CERT_DIR") {
        Some(dirs) => std::env::split_paths(dirs).map(|dir| env.cwd.join(dir)).collect(),
        None => openssl_probe::candidate_cert_dirs().map(PathBuf::from).collect(),
    };
    for dir in dirs {
        roots.add_parsable_certificates(load_certs_from_paths(None, Some(&dir)).certs);
    }
    if cfg!(target_os = "macos") {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    Ok(roots)
}

fn proxies(env: &Environment) -> Result<Vec<Proxy>, Diagnostic> {
    let variable = |name: &str| env.text(name).or_else(|| env.text(&name.to_lowercase()));
    let exempt = format!("localhost,127.0.0.0/8,::1,{}", variable("NO_PROXY").unwrap_or_default());
    let configured = [
        ("HTTP_PROXY", variable("HTTP_PROXY").map(Proxy::http)),
        ("HTTPS_PROXY", variable("HTTPS_PROXY").map(Proxy::https)),
    ];
    let mut proxies = Vec::new();
    for (name, proxy) in configured {
        let Some(proxy) = proxy else { continue };
        let proxy =
            proxy.map_err(|_| Code::InvalidSettings.error(format!("{name} is not a URL")))?;
        proxies.push(proxy.no_proxy(NoProxy::from_string(&exempt)));
    }
    Ok(proxies)
}

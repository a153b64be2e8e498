//! What one job has learned of the network: its client, and each host's services and token.

use super::http::Http;
use super::request::{Answer, Request, authority, https_url, names_host};
use super::tokens;
use crate::diag::{Code, Diagnostic};
use crate::install::cli_config::CliConfig;
use crate::install::download::event::Reporter;
use crate::install::download::memo::Memo;
use crate::install::download::restrictions::Restrictions;
use crate::install::literal::invalid;
use reqwest::Url;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Nothing is set up until it is needed, so a job with nothing to fetch costs nothing here.
pub(in crate::install::download) struct Network {
    pub config: Arc<CliConfig>,
    pub restrictions: Restrictions,
    http: Memo<Arc<Http>>,
    discovered: Memo<Arc<BTreeMap<String, Url>>>,
    tokens: Memo<Option<String>>,
}

/// A base URL, and the token of the host that offers it.
pub(in crate::install::download) struct Service {
    pub http: Arc<Http>,
    base: Url,
    pub authorization: Option<String>,
}

impl Network {
    pub fn new(config: Arc<CliConfig>, restrictions: Restrictions) -> Self {
        Self {
            config,
            restrictions,
            http: Memo::default(),
            discovered: Memo::default(),
            tokens: Memo::default(),
        }
    }

    pub async fn http(&self) -> Result<Arc<Http>, Diagnostic> {
        let build = async {
            let config = Arc::clone(&self.config);
            let restrictions = self.restrictions.clone();
            let built = tokio::task::spawn_blocking(move || Http::new(&config, restrictions)).await;
            built.map_err(|error| Code::Internal.error(error.to_string()))?.map(Arc::new)
        };
        self.http.get("", build).await
    }

    /// A service at a known URL, such as a network mirror.
    pub async fn service_at(&self, base: Url) -> Result<Service, Diagnostic> {
        let authorization = self.authorization(&base).await?;
        Ok(Service { http: self.http().await?, base, authorization })
    }

    /// A registry's service, such as `providers.v1`; `None` if the host does not offer it.
    pub async fn service(
        &self,
        host: &str,
        name: &str,
        reporter: &Reporter,
    ) -> Result<Option<Service>, Diagnostic> {
        let root = https_url(host)?;
        let services =
            self.discovered.get(&authority(&root), self.discover(&root, reporter)).await?;
        let Some(base) = services.get(name).cloned() else { return Ok(None) };
        let authorization = self.authorization(&root).await?;
        Ok(Some(Service { http: self.http().await?, base, authorization }))
    }

    async fn authorization(&self, host: &Url) -> Result<Option<String>, Diagnostic> {
        let token = self.tokens.get(&authority(host), tokens::find(&self.config, host)).await?;
        Ok(token.map(|token| format!("Bearer {}", token.trim())))
    }

    async fn discover(
        &self,
        root: &Url,
        reporter: &Reporter,
    ) -> Result<Arc<BTreeMap<String, Url>>, Diagnostic> {
        if let Some(services) = self.configured_services(root)? {
            return Ok(Arc::new(services));
        }
        // Before a credentials helper is asked about a host that may not be reached anyway.
        self.restrictions.check_url(root)?;
        let host = self.service_at(root.clone()).await?;
        let mut services = BTreeMap::new();
        if let Some(answer) = host.get(&[".well-known", "terraform.json"], reporter).await? {
            for (name, value) in answer.json::<BTreeMap<String, serde_json::Value>>()? {
                if let Some(url) = value.as_str().and_then(|text| answer.link(text).ok()) {
                    services.insert(name, url);
                }
            }
        }
        Ok(Arc::new(services))
    }

    /// Those of a `host` block, which replaces discovery.
    fn configured_services(&self, root: &Url) -> Result<Option<BTreeMap<String, Url>>, Diagnostic> {
        let blocks = self.config.labelled_blocks("host")?;
        let Some((_, block)) = blocks.iter().rfind(|(name, _)| names_host(name, root)) else {
            return Ok(None);
        };
        let mut services = BTreeMap::new();
        for table in block.blocks("services")? {
            for name in ["providers.v1", "modules.v1"] {
                let Some(text) = table.string(name)? else { continue };
                match root.join(text) {
                    Ok(url) if ["http", "https"].contains(&url.scheme()) => {
                        services.insert(name.to_owned(), url);
                    }
                    _ => return Err(invalid(table.span, format!("{name} must be an HTTP URL."))),
                }
            }
        }
        Ok(Some(services))
    }
}

impl Service {
    /// The document at this path under the base; `None` if there is none.
    pub async fn get(
        &self,
        path: &[&str],
        reporter: &Reporter,
    ) -> Result<Option<Answer>, Diagnostic> {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let request = Request::authorized(url, self.authorization.clone());
        self.http.fetch(&request, reporter).await?.found()
    }
}

//! From the backend's settings to a client.

use super::credentials;
use crate::backend::{Settings, tls};
use crate::diag::Diagnostic;
use crate::state::StoreError;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::client::{HttpClient, HttpConnector};
use object_store::{ClientOptions, RetryConfig, StaticCredentialProvider};
use reqwest::{NoProxy, Proxy, Url};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// Settings that turn off, or point elsewhere, calls that we never make.
const MOOT: [&str; 9] = [
    "skip_credentials_validation",
    "skip_metadata_api_check",
    "skip_region_validation",
    "skip_requesting_account_id",
    "skip_s3_checksum",
    "dynamodb_endpoint",
    "iam_endpoint",
    "sts_endpoint",
    "sts_region",
];

/// All that it takes to reach a bucket.
#[derive(Clone)]
pub(super) struct Access {
    pub bucket: String,
    builder: AmazonS3Builder,
    is_https: bool,
    authorities: Option<PathBuf>,
    proxy: Option<Proxy>,
}

impl Access {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        for name in MOOT {
            settings.take(name);
        }
        let bucket = label(settings, "bucket", &[])?;
        let region = label(settings, "region", &["AWS_REGION", "AWS_DEFAULT_REGION"])?;
        let url = bucket_url(settings, &bucket, &region)?;
        let is_https = url.scheme() == "https";
        let max_retries = settings.string("max_retries", &[])?.map_or(Ok(3), |count| count.parse());
        let max_retries =
            max_retries.map_err(|_| settings.error("\"max_retries\" must be a whole number."))?;
        let builder = AmazonS3Builder::new()
            .with_bucket_name(&bucket)
            .with_region(region)
            // The bucket is in the URL already, wherever it belongs.
            .with_endpoint(url.as_str().trim_end_matches('/'))
            .with_virtual_hosted_style_request(true)
            .with_disable_bulk_delete(true)
            .with_retry(RetryConfig {
                max_retries,
                retry_timeout: Duration::from_secs(10),
                ..RetryConfig::default()
            });
        let builder = encrypted(builder, settings)?;
        let authorities = settings
            .string("custom_ca_bundle", &["AWS_CA_BUNDLE"])?
            .map(|path| settings.path(&path));
        let proxy = proxy(settings, is_https)?;
        let keys = credentials::find(settings);
        // A setting such as assume_role explains missing keys better than their absence does.
        settings.finish()?;
        let builder = builder.with_credentials(Arc::new(StaticCredentialProvider::new(keys?)));
        Ok(Self { bucket, builder, is_https, authorities, proxy })
    }

    /// Reads files.
    pub fn client(self) -> Result<AmazonS3, StoreError> {
        let roots = if self.is_https {
            tls::roots(self.authorities.as_deref())?
        } else {
            rustls::RootCertStore::empty()
        };
        let http = reqwest::Client::builder()
            .tls_backend_preconfigured(
                tls::builder()?.with_root_certificates(roots).with_no_client_auth(),
            )
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(5))
            .timeout(Duration::from_secs(120));
        let http = self.proxy.into_iter().fold(http, |http, proxy| http.proxy(proxy));
        let http = http.build().map_err(StoreError::failed)?;
        self.builder.with_http_connector(Ready(http)).build().map_err(StoreError::failed)
    }
}

/// Hands over our own client, which takes nothing from the process's environment.
#[derive(Debug)]
struct Ready(reqwest::Client);

impl HttpConnector for Ready {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

/// A setting that becomes part of a host name.
fn label(
    settings: &mut Settings<'_>,
    name: &'static str,
    variables: &[&str],
) -> Result<String, Diagnostic> {
    let text = settings.required(name, variables)?;
    if text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
    {
        return Ok(text);
    }
    Err(settings.error(format!("{text:?} is not a valid {name} name.")).with_attribute(name))
}

fn bucket_url(settings: &mut Settings<'_>, bucket: &str, region: &str) -> Result<Url, Diagnostic> {
    let nested = settings.take("endpoints").and_then(|endpoints| endpoints.get("s3")?.as_str());
    let flat = settings
        .string("endpoint", &["AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL"])?;
    let wants_path =
        settings.flag("use_path_style", &[])? | settings.flag("force_path_style", &[])?;
    let suffix = if region.starts_with("cn-") { ".cn" } else { "" };
    let endpoint = nested
        .map(str::to_owned)
        .or(flat)
        .unwrap_or_else(|| format!("s3.{region}.amazonaws.com{suffix}"));
    let parsed = Url::parse(&if endpoint.contains("://") {
        endpoint
    } else {
        format!("https://{endpoint}")
    });
    let is_plain = |url: &Url| {
        url.username().is_empty()
            && url.password().is_none()
            && url.query().or(url.fragment()).is_none()
    };
    let located = parsed
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()) && is_plain(url))
        .and_then(|mut url| {
            let fits_host =
                bucket.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
            match url
                .domain()
                .filter(|_| fits_host && !wants_path)
                .map(|domain| format!("{bucket}.{domain}"))
            {
                Some(host) => url.set_host(Some(&host)).ok()?,
                None => _ = url.path_segments_mut().ok()?.pop_if_empty().push(bucket),
            }
            let is_host = |host: &str| {
                host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c))
            };
            url.host_str().is_some_and(is_host).then_some(url)
        });
    located.ok_or_else(|| {
        settings
            .error("The S3 endpoint must be an http or https URL, with no password or query in it.")
    })
}

fn encrypted(
    builder: AmazonS3Builder,
    settings: &mut Settings<'_>,
) -> Result<AmazonS3Builder, Diagnostic> {
    if settings.variable("AWS_SSE_CUSTOMER_KEY").is_some() {
        return Err(settings.error(
            "AWS_SSE_CUSTOMER_KEY is set, and encryption with a customer's key is not supported.",
        ));
    }
    Ok(match (settings.flag("encrypt", &[])?, settings.string("kms_key_id", &[])?) {
        (false, _) => builder,
        (true, Some(key)) => builder.with_sse_kms_encryption(key),
        (true, None) => {
            let option = "aws_server_side_encryption"
                .parse()
                .map_err(|error| settings.error(format!("{error}")))?;
            builder.with_config(option, "AES256")
        }
    })
}

fn proxy(settings: &mut Settings<'_>, is_https: bool) -> Result<Option<Proxy>, Diagnostic> {
    let plain = settings.string("http_proxy", &["HTTP_PROXY", "http_proxy"])?;
    let secure = settings.string("https_proxy", &["HTTPS_PROXY", "https_proxy"])?;
    let exempt = settings.string("no_proxy", &["NO_PROXY", "no_proxy"])?.unwrap_or_default();
    let proxy = if is_https { secure } else { plain }.map(Proxy::all).transpose();
    let proxy = proxy.map_err(|_| settings.error("The proxy's address is not a valid URL."))?;
    Ok(proxy.map(|proxy| {
        proxy.no_proxy(NoProxy::from_string(&format!("localhost,127.0.0.0/8,::1,{exempt}")))
    }))
}

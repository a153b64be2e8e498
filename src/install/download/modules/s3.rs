//! An archive in S3, or on a server that speaks its protocol.

use super::query::take_parameter;
use crate::backend::{Backends, read_s3_object};
use crate::diag::{Code, Diagnostic};
use crate::install::download::net::{Network, authority};
use crate::provider::StartRequest;
use crate::value::Value;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use reqwest::Url;

const DEFAULT_REGION: &str = "us-east-1";
/// As for any other package.
const RETRIES: u32 = 2;

/// The parameters that say whom to act as, each with the backend's setting for that.
const IDENTITY: [(&str, &str); 4] = [
    ("aws_access_key_id", "access_key"),
    ("aws_access_key_secret", "secret_key"),
    ("aws_access_token", "token"),
    ("aws_profile", "profile"),
];

/// What the name of one of Amazon's hosts says.
struct AmazonHost {
    bucket: Option<String>,
    region: String,
}

pub(super) async fn download(network: &Network, mut url: Url) -> Result<Bytes, Diagnostic> {
    network.restrictions.check_url(&url)?;
    let mut settings =
        vec![("use_path_style", Value::from(true)), ("max_retries", Value::from(RETRIES))];
    for (parameter, setting) in IDENTITY {
        if let Some(text) = take_parameter(&mut url, parameter) {
            settings.push((setting, text.into()));
        }
    }
    let version = take_parameter(&mut url, "version");
    let named_region = take_parameter(&mut url, "region");
    if url.query().is_some() {
        // The parameter is not named, since a misspelt one may be a secret.
        return Err(invalid("It has a parameter that is not known."));
    }

    let mut bucket_in_host = None;
    if let Some(host) = amazon_host(&url) {
        settings.push(("region", host.region.into()));
        bucket_in_host = host.bucket;
    } else if ["http", "https"].contains(&url.scheme()) {
        settings.push(("region", named_region.as_deref().unwrap_or(DEFAULT_REGION).into()));
        settings.push(("endpoint", format!("{}://{}", url.scheme(), authority(&url)).into()));
    } else {
        return Err(invalid("It must be written s3::https://HOST/BUCKET/KEY."));
    }
    let path = percent_decode_str(url.path().trim_start_matches('/')).decode_utf8_lossy();
    let (bucket, key) = match &bucket_in_host {
        Some(bucket) => (bucket.as_str(), &*path),
        None => path.split_once('/').unwrap_or_default(),
    };
    if key.is_empty() {
        return Err(invalid("It must name both a bucket and a key."));
    }
    settings.push(("bucket", bucket.into()));

    let mut backends = Backends::new();
    if network.restrictions.allows_instance_identity {
        backends = backends.allow_instance_identity();
    }
    let env = &network.config.env;
    let process = StartRequest::new(&env.cwd, &env.variables);
    read_s3_object(Value::object(settings), key, version.as_deref(), &backends, process).await
}

/// Reads `[BUCKET.]s3[.REGION].amazonaws.com`, and the older spelling with `s3-REGION`. Any other host,
/// such as that of a VPC endpoint, is asked as it is written.
fn amazon_host(url: &Url) -> Option<AmazonHost> {
    let host = url.host_str()?;
    let start = host.strip_suffix(".amazonaws.com").or(host.strip_suffix(".amazonaws.com.cn"))?;
    let labels: Vec<&str> = start.split('.').collect();
    let (bucket, region) = match &labels[..] {
        [bucket @ .., "s3"] => (bucket, DEFAULT_REGION),
        [bucket @ .., last] if last.starts_with("s3-") => (bucket, last.strip_prefix("s3-")?),
        [bucket @ .., "s3", region] | [bucket @ .., "s3", "dualstack", region] => (bucket, *region),
        _ => return None,
    };
    let bucket = if bucket.is_empty() { None } else { Some(bucket.join(".")) };
    Some(AmazonHost { bucket, region: region.to_owned() })
}

fn invalid(detail: &str) -> Diagnostic {
    Code::InvalidConfig.error("Its S3 address is not valid").with_detail(detail)
}

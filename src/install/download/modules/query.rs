//! The parameters in a module's URL that are meant for the installer, and not for the server.

use reqwest::Url;

/// Removes a parameter and gives its value. The others stay exactly as written, since they may be signed.
pub(super) fn take_parameter(url: &mut Url, name: &str) -> Option<String> {
    let (_, value) = url.query_pairs().find(|(key, _)| key == name)?;
    let value = value.into_owned();
    let mut others: Vec<&str> = url.query()?.split('&').collect();
    others.retain(|parameter| parameter.split('=').next() != Some(name));
    let others = others.join("&");
    url.set_query(if others.is_empty() { None } else { Some(&others) });
    if value.is_empty() { None } else { Some(value) }
}

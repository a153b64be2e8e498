//! Whether one module address lies below another.

pub(super) fn is_within(address: &str, above: &str) -> bool {
    let Some(rest) = address.strip_prefix(above) else { return false };
    if rest.is_empty() {
        return true;
    }
    if above.is_empty() || above.contains(['?', '#']) {
        return false;
    }
    // "example.com/acme" must allow neither "example.com/acme-rival" nor another host.
    let is_at_boundary = above.ends_with('/') || rest.starts_with(['/', '?']);
    let path = rest.split('?').next().unwrap_or_default();
    // Clients and servers undo escapes and drop some characters, which could make a ".." of others.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-~+@:".contains(c);
    is_at_boundary && path.chars().all(is_plain) && !path.split('/').any(|name| name == "..")
}

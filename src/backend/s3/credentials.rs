//! Finds access keys in the settings, the run's environment or a shared credentials file.

use crate::backend::Settings;
use crate::diag::Diagnostic;
use object_store::aws::AwsCredential;
use std::path::PathBuf;

/// Never asks a metadata service, so a run cannot pick up the identity of the machine that hosts it.
pub(super) fn find(settings: &mut Settings<'_>) -> Result<AwsCredential, Diagnostic> {
    let given = [
        settings.string("access_key", &[])?,
        settings.string("secret_key", &[])?,
        settings.string("token", &[])?,
    ];
    let (profile, files) = (settings.string("profile", &[])?, files(settings)?);
    let from_env = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
        .map(|name| settings.variable(name).map(str::to_owned));
    let found = if given[0].is_some() || given[1].is_some() {
        given
    } else if profile.is_none() && from_env[0].is_some() {
        from_env
    } else {
        let profile = profile.as_deref().or(settings.variable("AWS_PROFILE")).unwrap_or("default");
        let texts: Vec<String> =
            files.iter().filter_map(|file| std::fs::read_to_string(file).ok()).collect();
        let mut profiles = texts.iter().rev().map(|text| {
            ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"]
                .map(|name| entry(text, profile, name))
        });
        profiles.find(|keys| keys[0].is_some()).unwrap_or_default()
    };
    if found.iter().flatten().any(|text| !text.chars().all(|c| c.is_ascii_graphic())) {
        return Err(settings.error(
            "The access key, secret key or token has a space or another character that none can have.",
        ));
    }
    match found {
        [Some(key_id), Some(secret_key), token] => Ok(AwsCredential { key_id, secret_key, token }),
        _ => Err(settings.error(
            "No credentials were found. Give \"access_key\" and \"secret_key\", set AWS_ACCESS_KEY_ID and \
             AWS_SECRET_ACCESS_KEY, or name a profile that has keys in the shared credentials file. Roles, single \
             sign-on and instance metadata are not supported; \"aws configure export-credentials --format env\" \
             turns those into variables.",
        )),
    }
}

fn files(settings: &mut Settings<'_>) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut names = settings.strings("shared_credentials_files")?;
    let single = settings.string("shared_credentials_file", &["AWS_SHARED_CREDENTIALS_FILE"])?;
    if names.is_empty() {
        names.push(single.unwrap_or_else(|| "~/.aws/credentials".into()));
    }
    let resolve = |name: &String| match name.strip_prefix("~/") {
        Some(rest) => settings.variable("HOME").map(|home| settings.path(home).join(rest)),
        None => Some(settings.path(name)),
    };
    Ok(names.iter().filter_map(resolve).collect())
}

fn entry(ini: &str, section: &str, name: &str) -> Option<String> {
    let is_header = |line: &str| {
        line.strip_prefix('[').and_then(|l| l.strip_suffix(']')).map(str::trim) == Some(section)
    };
    let lines = ini
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim)
        .skip_while(|line| !is_header(line))
        .skip(1);
    let mut entries =
        lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    entries.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
}

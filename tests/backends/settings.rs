//! Settings that cannot be used, and servers that are not there.

use crate::servers::{self, SECRET, free_port, s3_settings};
use crate::support::*;
use serde_json::json;

#[test]
fn bad_settings_are_refused_without_their_secrets() {
    for (conn_str, cause) in [
        (format!("postgres://u:{SECRET}@127.0.0.1:port/db"), "invalid port"),
        (format!("postgres://u:1?{SECRET}=@127.0.0.1/db"), "neither"),
        (format!("host=127.0.0.1 password='{SECRET}"), "neither"),
        (format!("host=127.0.0.1 password={SECRET} gssencmode=require"), "gssencmode"),
        (format!("host=127.0.0.1 password={SECRET} sslmode=maybe"), "sslmode"),
    ] {
        says(try_backend("pg", &json!({"conn_str": conn_str}), &[]).unwrap_err(), cause);
    }
    for (changes, cause) in [
        (json!({"assume_role": {"role_arn": "arn", "duration": "soon"}}), "assume_role.duration"),
        (json!({"assume_role": {"role_arn": "arn", "tag": {}}}), "Did you mean \"tags\"?"),
        (json!({"endpoints": {"s4": "x"}}), "endpoints.s4"),
        (json!({"encrypt": true, "sse_customer_key": SECRET}), "sse_customer_key"),
        (json!({"bucket": "a/b"}), "bucket"),
        (json!({"key": "a/"}), "key"),
        (json!({"region": null}), "region"),
        (json!({"access_key": null}), "No credentials"),
        (json!({"token": format!("{SECRET}\n")}), "token"),
        (json!({"endpoints": {"s3": format!("http://u:{SECRET}@127.0.0.1")}}), "endpoint"),
    ] {
        says(try_backend("s3", &with(s3_settings(1, "k"), changes), &[]).unwrap_err(), cause);
    }
}

#[test]
fn keys_come_from_the_runs_environment_or_a_profile() {
    let settings = with(s3_settings(1, "k"), json!({"access_key": null, "secret_key": null}));
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join(".aws")).unwrap();
    let profiles = "[work]\r\naws_access_key_id = testing\r\naws_secret_access_key = s\r\n[half]\naws_access_key_id=a\n";
    std::fs::write(home.path().join(".aws/credentials"), profiles).unwrap();
    let profile = |name| {
        try_backend(
            "s3",
            &settings,
            &[("HOME", home.path().to_str().unwrap()), ("AWS_PROFILE", name)],
        )
    };
    assert!(profile("work").is_ok() && profile("half").is_err() && profile("none").is_err());
    assert!(try_backend("s3", &settings, &servers::aws_env()).is_ok());
}

#[tokio::test]
async fn an_unreachable_server_is_an_error() {
    let port = free_port();
    let postgres = json!({"conn_str": format!("postgres://u:{SECRET}@127.0.0.1:{port}/db")});
    for store in
        [store("pg", &postgres, "default"), store("s3", &s3_settings(port, "k"), "default")]
    {
        says(format!("{} {}", store.location(), store.load().await.unwrap_err()), "refused");
    }
}

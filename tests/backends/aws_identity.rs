//! Whom the `s3` backend acts as. One mock is the bucket and every identity service.

use crate::mock::{Answer, Mock, Request};
use crate::servers::{SECRET, s3_settings};
use crate::support::*;
use opgraph::state::Backends;
use serde_json::{Value as Json, json};
use std::sync::Arc;

const FOR_EVER: &str = "2100-01-01T00:00:00Z";

/// Issues access keys whose ids say how they were got.
fn services(request: &Request) -> Answer {
    let keys = |id: &str| json!({"Code": "Success", "AccessKeyId": id, "SecretAccessKey": SECRET, "Token": "t", "Expiration": FOR_EVER});
    match (request.path.as_str(), request.parameter("Action")) {
        (_, Some(action)) if action == "GetCallerIdentity" => Answer::new(
            200,
            "<R><GetCallerIdentityResult><Account>111</Account></GetCallerIdentityResult></R>",
        ),
        (_, Some(action)) => {
            let role = request.parameter("RoleArn").unwrap();
            if role == "forbidden" {
                return Answer::refusal(403, "AccessDenied");
            }
            let source = request.parameter("WebIdentityToken").unwrap_or(request.signer().into());
            let end = if role == "brief" { "2000-01-01T00:00:00Z" } else { FOR_EVER };
            let credentials = format!(
                "<AccessKeyId>{source}-{role}</AccessKeyId><SecretAccessKey>{SECRET}</SecretAccessKey>\
                 <SessionToken>t</SessionToken><Expiration>{end}</Expiration>"
            );
            Answer::new(
                200,
                format!(
                    "<R><{action}Result><Credentials>{credentials}</Credentials></{action}Result></R>"
                ),
            )
        }
        ("/container", _) => {
            Answer::json(keys(&format!("container-{}", request.header("authorization"))))
        }
        ("/latest/api/token", _) => Answer::new(200, "session"),
        ("/latest/meta-data/iam/security-credentials/", _) => Answer::new(200, "role"),
        ("/latest/meta-data/iam/security-credentials/role", _) => Answer::json(keys("instance")),
        ("/token", _) => Answer::json(
            json!({"accessToken": "renewed", "expiresIn": 3600, "refreshToken": "next"}),
        ),
        ("/federation/credentials", _) => Answer::json(json!({"roleCredentials": {
            "accessKeyId": format!("sso-{}", request.header("x-amz-sso_bearer_token")),
            "secretAccessKey": SECRET, "sessionToken": "t", "expiration": 4_000_000_000_000_u64,
        }})),
        _ => Answer::refusal(404, "NoSuchKey"),
    }
}

struct Home {
    dir: tempfile::TempDir,
    server: Mock,
    backends: Backends,
}

impl Home {
    fn new() -> Self {
        Self {
            dir: tempfile::tempdir().unwrap(),
            server: Mock::start(services),
            backends: Backends::new(),
        }
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn store(
        &self,
        changes: Json,
        env: &[(&str, &str)],
    ) -> Result<Arc<dyn opgraph::state::Store>, String> {
        let bare = json!({"access_key": null, "secret_key": null, "endpoints": null, "skip_metadata_api_check": null});
        let settings = with(with(s3_settings(0, "k"), bare), changes);
        let url = self.server.url();
        let home = self.dir.path().to_str().unwrap();
        let own = [
            ("HOME", home),
            ("AWS_ENDPOINT_URL", &url),
            ("AWS_EC2_METADATA_SERVICE_ENDPOINT", &url),
        ];
        let backend =
            self.backends.open("s3", &settings.into(), home, own.iter().chain(env).copied());
        Ok(backend.map_err(|error| error.to_string())?.store("default").unwrap())
    }

    /// The access key that reached the bucket, or the error.
    async fn signer(&self, changes: Json, env: &[(&str, &str)]) -> String {
        self.server.take_requests();
        let loaded =
            async { self.store(changes, env)?.load().await.map_err(|error| error.to_string()) };
        match loaded.await {
            Ok(_) => self.server.take_requests().last().unwrap().signer().to_owned(),
            Err(error) => error,
        }
    }
}

const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "env"), ("AWS_SECRET_ACCESS_KEY", SECRET)];

#[tokio::test]
async fn profiles_mean_what_they_mean_to_the_sdks() {
    let home = Home::new();
    home.write("token", "jwt\n");
    home.write(
        ".aws/credentials",
        "\u{feff}[default]\r\naws_access_key_id = default\r\naws_secret_access_key = s\r\n\
         [own] # work\nAWS_ACCESS_KEY_ID=old\nAWS_SECRET_ACCESS_KEY=s\n[own]\n  aws_access_key_id = user ; new\n",
    );
    home.write(
        ".aws/config",
        r#"
[profile own]
role_arn = deploy
source_profile = own
[profile chained]
role_arn = second
source_profile = own
[profile keys]
s3 =
  aws_access_key_id = nested
aws_access_key_id = config
aws_secret_access_key = s
[profile from-env]
role_arn = r
credential_source = Environment
[profile web]
role_arn = ci
web_identity_token_file = token
[profile process]
credential_process = echo "{\"Version\": 1, \"AccessKeyId\": \"$WHO\", \"SecretAccessKey\": \"s\"}"
[profile broken]
credential_process = echo no way >&2; exit 3
[profile circle]
role_arn = r
source_profile = circle
[profile mfa]
role_arn = r
source_profile = keys
mfa_serial = device
"#,
    );
    for (profile, expected) in [
        ("default", "default"),
        ("own", "user-deploy"),
        ("chained", "user-deploy-second"),
        ("keys", "config"),
        ("from-env", "env-r"),
        ("web", "jwt-ci"),
        ("process", "printed"),
    ] {
        let env = [KEYS[0], KEYS[1], ("WHO", "printed")];
        assert_eq!(home.signer(json!({"profile": profile}), &env).await, expected);
    }
    for (profile, cause) in [
        ("broken", "no way"),
        ("circle", "its own source"),
        ("mfa", "mfa_serial"),
        ("none", "does not exist"),
    ] {
        says(home.signer(json!({"profile": profile}), &KEYS).await, cause);
    }
    assert_eq!(home.signer(json!({}), &[]).await, "default");
    assert_eq!(home.signer(json!({}), &[("AWS_DEFAULT_PROFILE", "keys")]).await, "config");
    assert_eq!(home.signer(json!({}), &[KEYS[0], KEYS[1], ("AWS_PROFILE", "keys")]).await, "env");
}

#[tokio::test]
async fn a_role_is_assumed_on_its_terms_and_a_refusal_is_never_passed_over() {
    let home = Home::new();
    home.write("token", "jwt");
    let role = json!({
        "role_arn": "states", "duration": "1h30m", "external_id": "x&y", "session_name": "me",
        "tags": {"team": "a"}, "transitive_tag_keys": ["team"], "policy_arns": ["p"],
    });
    home.store(json!({"assume_role": role}), &KEYS).unwrap().load().await.unwrap();
    let requests = home.server.take_requests();
    assert_eq!(
        requests[0].text(),
        "Action=AssumeRole&RoleArn=states&RoleSessionName=me&DurationSeconds=5400&ExternalId=x%26y\
         &PolicyArns.member.1.arn=p&Tags.member.1.Key=team&Tags.member.1.Value=a\
         &TransitiveTagKeys.member.1=team&Version=2011-06-15"
    );
    assert_eq!(
        requests.iter().map(Request::signer).collect::<Vec<_>>(),
        ["env", "env-states", "env-states"]
    );

    let web = [("AWS_WEB_IDENTITY_TOKEN_FILE", "token"), ("AWS_ROLE_ARN", "ci")];
    assert_eq!(home.signer(json!({"role_arn": "old"}), &web).await, "jwt-ci-old");
    let given =
        json!({"assume_role_with_web_identity": {"role_arn": "r", "web_identity_token": "given"}});
    assert_eq!(home.signer(given, &KEYS).await, "given-r");
    says(
        home.signer(json!({"role_arn": "forbidden"}), &KEYS).await,
        "assuming the role forbidden failed",
    );
    assert_eq!(home.signer(json!({"allowed_account_ids": ["111"]}), &KEYS).await, "env");
    for refused in
        [json!({"allowed_account_ids": ["222"]}), json!({"forbidden_account_ids": ["111"]})]
    {
        says(home.signer(refused, &KEYS).await, "AWS account 111");
    }
}

#[tokio::test]
async fn credentials_that_expire_are_fetched_again_with_the_newest_token() {
    let home = Home::new();
    let env = [("AWS_WEB_IDENTITY_TOKEN_FILE", "token"), ("AWS_ROLE_ARN", "brief")];
    let store = home.store(json!({}), &env).unwrap();
    for token in ["first", "second"] {
        home.write("token", token);
        store.load().await.unwrap();
        assert_eq!(home.server.take_requests().last().unwrap().signer(), format!("{token}-brief"));
    }
}

#[tokio::test]
async fn single_sign_on_uses_the_cached_token_and_renews_it() {
    let home = Home::new();
    let config = "[default]\nsso_session = abc\nsso_account_id = 1\nsso_role_name = r\n\
                  [sso-session abc]\nsso_region = eu-west-1\nsso_start_url = https://sso.invalid\n";
    home.write(".aws/config", config);
    says(home.signer(json!({}), &[]).await, "sign in again");

    let cache = ".aws/sso/cache/a9993e364706816aba3e25717850c26c9cd0d89d.json";
    for (end, expected) in [(FOR_EVER, "sso-cached"), ("2000-01-01T00:00:00Z", "sso-renewed")] {
        let token = json!({"accessToken": "cached", "expiresAt": end, "refreshToken": "r", "clientId": "i", "clientSecret": "s"});
        home.write(cache, &token.to_string());
        assert_eq!(home.signer(json!({}), &[]).await, expected);
    }
    says(std::fs::read_to_string(home.dir.path().join(cache)).unwrap(), r#""refreshToken":"next""#);
}

#[tokio::test]
async fn the_machines_identity_is_taken_only_if_the_host_allows_it() {
    let mut home = Home::new();
    let url = home.server.url() + "/container";
    let container = [
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &*url),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN", "pod"),
    ];
    assert_eq!(home.signer(json!({}), &container).await, "container-pod");
    says(home.signer(json!({"skip_metadata_api_check": false}), &[]).await, "does not allow");
    assert!(home.server.take_requests().is_empty());

    home.backends = Backends::new().allow_instance_identity();
    assert_eq!(home.signer(json!({}), &[]).await, "instance");
    says(home.signer(json!({}), &[("AWS_EC2_METADATA_DISABLED", "true")]).await, "turned off");
}

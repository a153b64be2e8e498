//! Modules in S3, which the mock stands in for.

use super::mock::{Asked, Reply};
use super::site::{Site, module_zip};
use expect_test::expect;
use opgraph::install::SourceKind;

/// Has the object `net v1/m.zip` in the bucket `modules`.
pub fn site() -> Site {
    let mut site = Site::new();
    site.registry.files.serve("/modules/net%20v1/m.zip", Reply::ok(module_zip("", "net")));
    let endpoint = site.registry.files.url("");
    site.set_env("AWS_ENDPOINT_URL", &endpoint);
    site.set_env("AWS_ACCESS_KEY_ID", "AMBIENT");
    site.set_env("AWS_SECRET_ACCESS_KEY", "fake");
    site
}

/// What was asked for last, by which key and in which region.
fn last_request(site: &Site) -> String {
    let Asked { target, authorization, .. } = site.registry.files.asked().pop().unwrap();
    let authorization = authorization.unwrap();
    let scope: Vec<&str> = authorization.split_once("Credential=").unwrap().1.split('/').collect();
    format!("{target} by {} in {}", scope[0], scope[2])
}

#[tokio::test]
async fn each_form_of_address_names_its_bucket_key_and_region() {
    let site = site();
    site.world.write(
        "home/.aws/credentials",
        "[team]\naws_access_key_id=TEAM\naws_secret_access_key=fake",
    );
    let own = format!("s3::{}", site.registry.files.url("/modules/net%20v1/m.zip"));
    let mut outcomes = String::new();
    for source in [
        "modules.s3.amazonaws.com/net%20v1/m.zip".to_owned(),
        "modules.s3-eu-west-1.amazonaws.com/net%20v1/m.zip//sub".to_owned(),
        "s3-eu-west-2.amazonaws.com/modules/net%20v1/m.zip?version=a%2Bb".to_owned(),
        "s3::https://s3.eu-west-3.amazonaws.com/modules/net%20v1/m.zip".to_owned(),
        "s3::https://modules.s3.cn-north-1.amazonaws.com.cn/net%20v1/m.zip".to_owned(),
        format!("{own}?region=home&aws_profile=team"),
        format!("{own}?aws_access_key_id=GIVEN&aws_access_key_secret=hunter2"),
    ] {
        site.call(&source, None);
        let said = site.prepare().await;
        outcomes += &format!("{said}: {}\n", last_request(&site));
    }
    expect![[r#"
        net: /modules/net%20v1/m.zip by AMBIENT in us-east-1
        sub net: /modules/net%20v1/m.zip by AMBIENT in eu-west-1
        net: /modules/net%20v1/m.zip?versionId=a%2Bb by AMBIENT in eu-west-2
        net: /modules/net%20v1/m.zip by AMBIENT in eu-west-3
        net: /modules/net%20v1/m.zip by AMBIENT in cn-north-1
        net: /modules/net%20v1/m.zip by TEAM in home
        net: /modules/net%20v1/m.zip by GIVEN in us-east-1
    "#]]
    .assert_eq(&outcomes);
}

#[tokio::test]
async fn a_registry_may_point_to_s3() {
    let site = site();
    let location = "s3::https://s3.amazonaws.com/modules/net%20v1/m.zip";
    site.registry.add_module("acme/net/any", "1.0.0", location);
    site.call("acme/net/any", None);
    assert_eq!(site.prepare().await, "net");
}

#[tokio::test]
async fn what_cannot_be_fetched_is_refused_with_its_cause() {
    let site = site();
    let denial = "<Error><Code>AccessDenied</Code><Message>No</Message></Error>";
    site.registry.files.serve("/modules/shut.zip", Reply { status: 403, ..Reply::ok(denial) });
    site.registry.files.serve("/modules/huge.zip", Reply::ok(vec![0; (256 << 20) + 1]));
    let mut outcomes = String::new();
    let digest = regex::Regex::new("[0-9a-f]{32}").unwrap();
    for path in [
        "/modules/absent.zip?aws_access_key_id=GIVEN&aws_access_key_secret=hunter2",
        "/modules/shut.zip",
        "/modules/huge.zip",
        "/modules/folder",
        "/m.zip",
        "/modules/net%20v1/m.zip?aws_secret=hunter2",
        "/modules/net%20v1/m.zip?checksum=md5:00000000000000000000000000000000",
    ] {
        site.call(&format!("s3::{}", site.registry.files.url(path)), None);
        outcomes += &digest.replace(&site.prepare().await, "HEX");
    }
    expect![[r#"
        [download] Cannot install the module m (line 2): Cannot read s3://modules/absent.zip at https://FILES: the server said 404 Not Found.
        [download] Cannot install the module m (line 2): Cannot read s3://modules/shut.zip at https://FILES: the server said 403 Forbidden: AccessDenied: No.
        [download] Cannot install the module m (line 2): Cannot read s3://modules/huge.zip at https://FILES: the answer is larger than 256 MiB.
        [unsupported] Cannot install the module m (line 2): S3 addresses that name no archive are not supported.
        [invalid_config] Cannot install the module m (line 2): Its S3 address is not valid. It must name both a bucket and a key.
        [invalid_config] Cannot install the module m (line 2): Its S3 address is not valid. It has a parameter that is not known.
        [verification] Cannot install the module m (line 2): Its archive has the wrong checksum. It has HEX, and should have 00000000000000000000000000000000.
    "#]].assert_eq(&outcomes);
}

#[tokio::test]
async fn a_host_may_forbid_it() {
    let site = site();
    site.call("modules.s3.amazonaws.com/net%20v1/m.zip", None);
    let mut outcomes = site.prepare_with(&site.installer().allow_kinds([SourceKind::Http])).await;
    outcomes += &site.prepare_with(&site.installer().allow_hosts(["example.com"])).await;
    expect![[r#"
        [forbidden] Cannot install the module m (line 2): Module sources of the kind S3 are not allowed.
        [forbidden] Cannot install the module m (line 2): The host s3.amazonaws.com:443 is not allowed.
    "#]].assert_eq(&outcomes);
    assert_eq!(site.downloads(), 0);
    let installer = site.installer().allow_kinds([SourceKind::S3]).allow_hosts(["*.amazonaws.com"]);
    assert_eq!(site.prepare_with(&installer).await, "net");
}

#[tokio::test]
async fn the_identity_of_the_machine_is_used_only_if_the_host_allows_it() {
    let mut site = site();
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"] {
        site.env.remove(name);
    }
    let metadata = site.registry.api.url("");
    site.set_env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &metadata);
    let roles = "/latest/meta-data/iam/security-credentials/";
    let keys = serde_json::json!({
        "Code": "Success", "AccessKeyId": "MACHINE", "SecretAccessKey": "fake", "Token": "fake",
        "Expiration": "2999-01-01T00:00:00Z",
    });
    site.registry.api.serve("/latest/api/token", Reply::ok("fake"));
    site.registry.api.serve(roles, Reply::ok("worker"));
    site.registry.api.serve(&format!("{roles}worker"), Reply::json(&keys));
    site.call("modules.s3.amazonaws.com/net%20v1/m.zip", None);

    expect![[r#"
        [download] Cannot install the module m (line 2): Invalid settings for S3. No credentials were found in the settings, the environment or a profile. The program that runs opgraph does not allow it to use the machine's own identity.
    "#]].assert_eq(&site.prepare().await);
    assert!(site.registry.api.asked().is_empty());
    assert_eq!(site.prepare_with(&site.installer().allow_instance_identity()).await, "net");
    assert!(last_request(&site).contains("by MACHINE"));
}

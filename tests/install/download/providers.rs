//! Providers from registries, network mirrors and OCI mirrors.

use super::mock::{self, Ending, OTHER_PLATFORM, Registry, Reply, Server, sha256};
use super::site::{Site, demo};
use crate::world::LOCK;
use expect_test::expect;
use opgraph::install::{LockMode, platform};
use serde_json::{Value, json};
use std::fs;

const INSTALLED: &str = "installed demo 1.0.0\nlocked\n";
const PROGRAM: &str = "stack/.terraform/providers/registry.opentofu.org/acme/demo/1.0.0/PLATFORM/terraform-provider-demo";

/// Needs `acme/demo`, which has one version. Gives the path of its archive too.
fn stocked() -> (Site, String) {
    let site = Site::new();
    let archive = site.publish("1.0.0");
    site.require("acme/demo", "~> 1.0");
    (site, archive)
}

fn edit_download(site: &Site, change: impl FnOnce(&mut Value)) {
    let path = format!("/v1/providers/acme/demo/1.0.0/download/{}", platform().replace('_', "/"));
    site.registry.api.edit(&path, |replies| {
        let mut download = serde_json::from_slice(&replies[0].body).unwrap();
        change(&mut download);
        replies[0] = Reply::json(&download);
    });
}

#[tokio::test]
async fn the_newest_allowed_version_is_locked_for_every_platform_and_then_kept() {
    let (site, _) = stocked();
    for version in ["1.10.0", "1.9.0", "1.11.0-beta1", "2.0.0"] {
        site.publish(version);
    }
    assert_eq!(site.prepare().await, "installed demo 1.10.0\nlocked\n");
    let lock = site.world.read(LOCK);
    assert!(lock.contains(&sha256(&demo("1.10.0"))));
    assert_eq!((lock.matches("zh:").count(), lock.matches("h1:").count()), (2, 1));

    site.publish("1.12.0");
    let asked = site.registry.api.asked().len();
    assert_eq!(site.prepare().await, "reused demo 1.10.0\n");
    assert_eq!(site.registry.api.asked().len(), asked, "nothing to do takes no request");

    // On another platform, only the signed hash of the archive matches.
    site.forget_installation();
    site.world.write(LOCK, lock.replace("h1:", "h1:other"));
    assert_eq!(site.prepare().await, "installed demo 1.10.0\nlocked\n");
    assert_eq!(site.world.read(LOCK).matches("h1:").count(), 2);

    let upgrading = site.installer().lock_mode(LockMode::Upgrade);
    assert_eq!(site.prepare_with(&upgrading).await, "installed demo 1.12.0\nlocked\n");
}

#[tokio::test]
async fn a_package_that_cannot_be_trusted_changes_nothing() {
    type Fault = fn(&Site, &str);
    let faults: [Fault; 10] = [
        |site, archive| drop(site.registry.files.serve(archive, Reply::ok(demo("altered")))),
        |site, archive| {
            site.registry.files.serve(archive, Reply::ok(demo("altered")));
            edit_download(site, |download| download["shasum"] = sha256(&demo("altered")).into());
        },
        |site, _| {
            let signature = Reply::ok(site.registry.sign("other text"));
            site.registry.files.serve("/acme/demo/1.0.0/sums.sig", signature);
        },
        |site, _| {
            site.registry.files.edit("/acme/demo/1.0.0/sums", |replies| {
                let signature = Registry::start().sign(str::from_utf8(&replies[0].body).unwrap());
                let url = site.registry.api.serve("/stranger.sig", Reply::ok(signature));
                edit_download(site, |download| download["shasums_signature_url"] = url.into());
            });
        },
        |site, _| {
            edit_download(site, |it| {
                it["signing_keys"]["gpg_public_keys"][0]["ascii_armor"] = "x".into()
            });
        },
        |site, _| edit_download(site, |download| download["protocols"] = json!(["4.0"])),
        |site, _| edit_download(site, |download| download["download_url"] = "file:///a.zip".into()),
        |site, _| {
            let packages = json!({platform(): {"hashes": ["zh:00"], "package_size": 1}});
            edit_download(site, |download| download["packages"] = packages);
        },
        |site, archive| {
            site.registry.files.edit(archive, |replies| replies[0].ending = Ending::Cut)
        },
        |site, _| {
            let hostile = mock::zip(&[("terraform-provider-demo", b""), ("../../escaped", b"")]);
            site.registry.add_provider("acme/demo", "1.0.0", &hostile);
        },
    ];
    let mut outcomes = String::new();
    for fault in faults {
        let site = Site::new();
        site.publish("0.9.0");
        site.require("acme/demo", ">= 0.9");
        site.prepare().await;
        let lock = site.world.read(LOCK);
        fault(&site, &site.publish("1.0.0"));
        outcomes += &site.prepare_with(&site.installer().lock_mode(LockMode::Upgrade)).await;
        assert_eq!(site.world.read(LOCK), lock);
        assert!(!site.world.path(PROGRAM).exists());
        assert_eq!(site.prepare().await, "reused demo 0.9.0\n");
    }
    expect![[r#"
        [verification] Cannot install the provider acme/demo: https://FILES/acme/demo/1.0.0/PLATFORM.zip has the wrong checksum. It has zh:HEX, and should have zh:HEX.
        [verification] Cannot install the provider acme/demo: The checksum of PLATFORM.zip is not in its list of checksums.
        [verification] Cannot install the provider acme/demo: Its checksums are not signed by any key that its registry lists.
        [verification] Cannot install the provider acme/demo: Its checksums are not signed by any key that its registry lists.
        [verification] Cannot install the provider acme/demo: A signing key that its registry lists cannot be read.
        [unsupported] Cannot install the provider acme/demo: Version 1.0.0 speaks only plugin protocol 4.0. Protocols 5 and 6 are supported.
        [download] Cannot install the provider acme/demo: Invalid answer from https://API/v1/providers/acme/demo/1.0.0/download/OS/ARCH. It has a link that is not an http or https URL.
        [verification] Cannot install the provider acme/demo: Its registry's list of packages has another checksum for it.
        [download] Cannot install the provider acme/demo: The answer from https://FILES/acme/demo/1.0.0/PLATFORM.zip was cut short. The cause is: end of file before message length reached.
        [verification] Cannot use the package of the provider acme/demo: https://FILES/acme/demo/1.0.0/PLATFORM.zip: the entry "../../escaped" leads out of the package.
    "#]].assert_eq(&outcomes);
}

#[tokio::test]
async fn the_lock_file_outranks_a_signature() {
    let (site, _) = stocked();
    site.prepare().await;
    site.forget_installation();
    site.registry.add_provider("acme/demo", "1.0.0", &demo("signed again"));
    assert!(site.prepare().await.starts_with("[lock_mismatch]"));
    assert!(!site.world.path(PROGRAM).exists());
}

#[tokio::test]
async fn only_the_default_registry_may_list_no_key() {
    let (mut site, _) = stocked();
    edit_download(&site, |download| {
        download["signing_keys"] = json!({"gpg_public_keys": null});
        let own = json!({"hashes": [format!("zh:{}", sha256(&demo("1.0.0")))], "package_size": demo("1.0.0").len()});
        download["packages"] =
            json!({platform(): own, OTHER_PLATFORM: {"hashes": ["h1:listed"], "package_size": 1}});
    });
    assert_eq!(site.prepare().await, INSTALLED);
    assert!(site.world.read(LOCK).contains("h1:listed"));

    site.require(&format!("{}/acme/demo", site.registry.api.host), "1.0.0");
    assert!(site.prepare().await.contains("lists no key"));
    site.forget_installation();
    site.require("acme/demo", "1.0.0");
    site.set_env("OPENTOFU_ENFORCE_GPG_VALIDATION", "true");
    assert!(site.prepare().await.contains("lists no key"));
}

#[tokio::test]
async fn what_may_pass_is_tried_again() {
    let (site, archive) = stocked();
    let busy = |status| Reply::status(status).header("Retry-After", "0");
    site.registry
        .api
        .edit("/v1/providers/acme/demo/versions", |replies| replies.insert(0, busy(429)));
    site.registry.files.edit(&archive, |replies| {
        let cut = Reply { ending: Ending::Cut, ..replies[0].clone() };
        replies.splice(..0, [busy(503), cut]);
    });
    assert_eq!(site.prepare().await, INSTALLED);
    assert_eq!(site.downloads(), 3);

    site.forget_installation();
    site.registry.files.serve(&archive, Reply::status(403));
    assert!(site.prepare().await.contains("403 Forbidden"));
    assert_eq!(site.downloads(), 4);
}

#[tokio::test]
async fn what_is_missing_is_named() {
    let (mut site, _) = stocked();
    site.require("acme/absent", "1.0.0");
    let mut outcomes = site.prepare().await;
    site.require("acme/demo", "> 1");
    outcomes += &site.prepare().await;
    site.require(&format!("{}/acme/demo", site.registry.files.host), "1.0.0");
    outcomes += &site.prepare().await;
    site.require("acme/demo", "1.0.0");
    site.registry.api.serve("/v1/providers/acme/demo/versions", Reply::ok("<html>"));
    outcomes += &site.prepare().await;
    site.env.remove("SSL_CERT_FILE");
    outcomes += &site.prepare().await;
    expect![[r#"
        [download] Cannot find the provider acme/absent: It needs a version that meets "1.0.0" for PLATFORM, and there is none in the registry registry.opentofu.org.
        [download] Cannot find the provider acme/demo: It needs a version that meets "> 1.0.0" for PLATFORM, and there is only 1.0.0 in the registry registry.opentofu.org.
        [download] Cannot find the provider FILES/acme/demo: It needs a version that meets "1.0.0" for PLATFORM, and there is none in the registry FILES.
        [download] Cannot install the provider acme/demo: Invalid answer from https://API/v1/providers/acme/demo/versions. It is not the JSON that the protocol calls for, at line 1, column 1.
        [verification] Cannot install the provider acme/demo: The certificate of API is not trusted. The cause is: invalid peer certificate: UnknownIssuer. SSL_CERT_FILE can name an authority to trust.
    "#]].assert_eq(&outcomes);
}

#[tokio::test]
async fn with_no_network_the_error_names_the_host_unless_a_folder_will_do() {
    let site = Site::new();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let required = [(format!("{closed}/acme/demo").parse().unwrap(), Vec::new())].into();
    let errors = site.installer().install_providers(&required).await.unwrap_err();
    assert!(errors[0].detail().starts_with(&format!("Cannot reach {closed}.")), "{errors}");
    assert!(errors[0].detail().contains("filesystem_mirror"));

    site.world
        .write(&format!("mirror/{closed}/acme/demo/1.0.0/PLATFORM/terraform-provider-demo"), "");
    site.configure(
        r#"provider_installation { direct {} filesystem_mirror { path = "../mirror" } }"#,
    );
    let report = site.installer().install_providers(&required).await.unwrap();
    assert_eq!(report.warnings.len(), 1);
    assert_eq!(report.warnings[0].summary(), format!("Cannot reach {closed}"));
}

#[tokio::test]
async fn a_provider_in_an_implied_mirror_is_not_asked_of_its_registry() {
    let (site, _) = stocked();
    let package = "registry.opentofu.org/acme/demo/1.0.0/PLATFORM/terraform-provider-demo";
    site.world.write(&format!("stack/terraform.d/plugins/{package}"), "");
    assert_eq!(site.prepare().await, INSTALLED);
    assert!(site.registry.api.asked().is_empty());
}

#[tokio::test]
async fn a_token_stays_with_its_host() {
    let (mut site, _) = stocked();
    let host = site.registry.api.host.clone();
    site.require(&format!("{host}/acme/demo"), "1.0.0");
    let versions = "/v1/providers/acme/demo/versions";
    site.registry.api.edit(versions, |replies| {
        let moved = site.registry.files.serve("/moved", replies[0].clone());
        let redirect = Reply::status(302).header("Location", &moved);
        replies[0] = Reply { needs: Some("Bearer right".into()), ..redirect };
    });
    let upgrade =
        async |site: &Site| site.prepare_with(&site.installer().lock_mode(LockMode::Upgrade)).await;
    assert!(upgrade(&site).await.starts_with("[unauthorized]"));

    let helper = "home/.terraform.d/plugins/terraform-credentials-vault";
    site.world.write_program(
        helper,
        &format!("[ \"$*\" = 'a get {host}' ] && echo '{{\"token\": \"right\"}}'"),
    );
    site.configure(r#"credentials_helper "vault" { args = ["a"] }"#);
    assert_eq!(upgrade(&site).await, INSTALLED);
    site.configure(&format!("credentials {host:?} {{ token = \"right\" }}"));
    assert_eq!(upgrade(&site).await, "reused demo 1.0.0\n");
    site.configure(&format!("credentials {host:?} {{ token = \"outranked\" }}"));
    site.set_env(&format!("TF_TOKEN_{}", host.replace('.', "_")), "right");
    assert_eq!(upgrade(&site).await, "reused demo 1.0.0\n");
    assert!(site.registry.files.asked().iter().all(|asked| asked.authorization.is_none()));
    assert!(!format!("{:?}", site.installer()).contains("right"));

    let plain = format!("http://{host}/");
    site.registry.api.serve(versions, Reply::status(302).header("Location", &plain));
    assert!(upgrade(&site).await.contains("not an https URL"));
}

#[tokio::test]
async fn the_cache_serves_only_what_the_lock_file_vouches_for() {
    let (mut site, _) = stocked();
    site.set_env("TF_PLUGIN_CACHE_DIR", "../cache");
    let mut downloads = Vec::new();
    let mut reinstall = async |site: &Site| {
        site.prepare().await;
        assert_eq!(site.world.read(PROGRAM), "1.0.0");
        downloads.push(site.downloads());
        site.forget_installation();
    };
    reinstall(&site).await;
    reinstall(&site).await;
    site.world.write(&PROGRAM.replace("stack/.terraform/providers", "cache"), "altered");
    reinstall(&site).await;
    fs::remove_file(site.world.path(LOCK)).unwrap();
    reinstall(&site).await;
    fs::remove_file(site.world.path(LOCK)).unwrap();
    site.set_env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "1");
    reinstall(&site).await;
    assert_eq!(downloads, [1, 1, 2, 3, 3]);
}

#[tokio::test]
async fn a_mirror_that_was_written_serves_as_a_folder_and_over_the_network() {
    let (site, _) = stocked();
    let required = [("acme/demo".parse().unwrap(), Vec::new())].into();
    let platforms = [platform(), OTHER_PLATFORM.to_owned()];
    site.installer()
        .mirror_providers(&required, &platforms, &site.world.path("mirror"))
        .await
        .unwrap();
    assert!(!site.world.path(LOCK).exists());
    let dir = "mirror/registry.opentofu.org/acme/demo";
    for entry in fs::read_dir(site.world.path(dir)).unwrap().flatten() {
        let path = format!("/{dir}/{}", entry.file_name().display());
        site.registry.files.serve(&path, Reply::ok(fs::read(entry.path()).unwrap()));
    }
    let asked = site.registry.api.asked().len();

    let url = site.registry.files.url("/mirror/");
    for (method, hashes) in [
        (r#"filesystem_mirror { path = "../mirror" }"#.to_owned(), 1),
        (format!("network_mirror {{ url = {url:?} }}"), 1),
        (format!("network_mirror {{ url = {url:?}, trust_all_hashes = true }}"), 2),
    ] {
        site.configure(&format!("provider_installation {{ {method} }}"));
        assert_eq!(site.prepare().await, INSTALLED);
        assert_eq!(site.world.read(LOCK).matches("h1:").count(), hashes, "{method}");
        site.forget_installation();
        fs::remove_file(site.world.path(LOCK)).unwrap();
    }
    let archive = format!("/{dir}/terraform-provider-demo_1.0.0_{}.zip", platform());
    site.registry.files.serve(&archive, Reply::ok(demo("altered")));
    assert!(site.prepare().await.contains("has the wrong checksum"));
    assert_eq!(site.registry.api.asked().len(), asked);
}

#[tokio::test]
async fn locking_adds_other_platforms_and_installs_nothing() {
    let (site, _) = stocked();
    site.world.write(LOCK, "provider \"example.com/a/b\" {\nversion = \"1.0.0\"\n}");
    let required = [("acme/demo".parse().unwrap(), Vec::new())].into();
    let installer = site.installer();
    installer.lock_providers(&required, &[platform(), OTHER_PLATFORM.into()]).await.unwrap();
    let lock = site.world.read(LOCK);
    assert_eq!((lock.matches("h1:").count(), lock.matches("zh:").count()), (2, 2));
    assert!(lock.contains("example.com/a/b") && !site.world.path("stack/.terraform").exists());

    let mut outcomes = String::new();
    for platform in ["plan9_arm", "../x_y"] {
        outcomes +=
            &site.text(&installer.lock_providers(&required, &[platform.into()]).await.unwrap_err());
    }
    expect![[r#"
        [download] Cannot install the provider acme/demo: Version 1.0.0 has no package for plan9_arm.
        [invalid_option] Invalid platform "../x_y": A platform is a system and an architecture, such as PLATFORM.
    "#]].assert_eq(&outcomes);
    assert_eq!(site.world.read(LOCK), lock);
}

/// Serves something of an OCI repository, to those who have logged in. Gives its digest.
pub fn serve_in_oci(server: &Server, path: &str, body: Vec<u8>) -> String {
    let digest = format!("sha256:{}", sha256(&body));
    let challenge = format!("Bearer realm={:?},service=\"a,b\"", server.url("/token"));
    let reply = Reply::ok(body).header("WWW-Authenticate", &challenge);
    let reply = Reply { needs: Some("Bearer granted".into()), ..reply };
    server.serve(&format!("/v2/{}", path.replace("DIGEST", &digest)), reply);
    digest
}

pub fn oci_manifest(server: &Server, repository: &str, kind: &str, archive: Vec<u8>) -> Vec<u8> {
    let digest = serve_in_oci(server, &format!("{repository}/blobs/DIGEST"), archive);
    let layers = json!([{"mediaType": "archive/zip", "digest": digest}]);
    json!({"artifactType": format!("application/vnd.opentofu.{kind}"), "layers": layers})
        .to_string()
        .into()
}

#[tokio::test]
async fn an_oci_mirror_is_logged_in_to_and_checked_by_its_digests() {
    let site = Site::new();
    site.require("acme/demo", "1.0.0+b");
    let server = &site.registry.api;
    let manifest = oci_manifest(server, "acme/demo", "provider-target", demo("1.0.0"));
    let digest = serve_in_oci(server, "acme/demo/manifests/DIGEST", manifest);
    let platform = platform();
    let (os, architecture) = platform.split_once('_').unwrap();
    let index = json!({"artifactType": "application/vnd.opentofu.provider", "manifests": [{
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "artifactType": "application/vnd.opentofu.provider-target",
        "digest": digest,
        "platform": {"os": os, "architecture": architecture},
    }]});
    serve_in_oci(server, "acme/demo/manifests/1.0.0_b", index.to_string().into());
    serve_in_oci(server, "acme/demo/tags/list", r#"{"tags": ["latest"]}"#.into());
    serve_in_oci(server, "more", r#"{"tags": ["1.0.0_b"]}"#.into());
    server.edit("/v2/acme/demo/tags/list", |replies| {
        replies[0].headers.push(("Link", "</v2/more>; rel=next".into()))
    });
    // The user `a` with the password `b`.
    server.serve(
        "/token",
        Reply { needs: Some("Basic YTpi".into()), ..Reply::ok(r#"{"token": "granted"}"#) },
    );

    let host = &server.host;
    let method = format!(
        "provider_installation {{ oci_mirror {{ repository_template = \"{host}/${{namespace}}/${{type}}\" }} }}\n"
    );
    site.configure(&method);
    let mut outcomes = site.prepare().await;
    site.world
        .write("home/.docker/config.json", json!({"auths": {host: {"auth": "YTpi"}}}).to_string());
    outcomes += &site.prepare().await;
    assert!(site.world.read(LOCK).contains(&sha256(&demo("1.0.0"))));

    site.forget_installation();
    site.world.write(
        "home/.docker/config.json",
        json!({"auths": {host: {"auth": "d3Jvbmc="}}}).to_string(),
    );
    site.configure(&format!(
        "{method}oci_credentials \"{host}/acme\" {{ username = \"a\", password = \"b\" }}"
    ));
    let blob = format!("/v2/acme/demo/blobs/sha256:{}", sha256(&demo("1.0.0")));
    server.edit(&blob, |replies| replies[0].body = demo("altered"));
    outcomes += &site.prepare().await;
    server.edit(&format!("/v2/acme/demo/manifests/{digest}"), |replies| replies[0].body.push(b' '));
    outcomes += &site.prepare().await;
    expect![[r#"
        [unauthorized] Cannot install the provider acme/demo: https://API/token answered 401 Unauthorized. Credentials for it are missing, or were not accepted.
        installed demo 1.0.0+b
        locked
        [verification] Cannot install the provider acme/demo: https://API/v2/acme/demo/blobs/sha256:HEX has the wrong checksum. It has zh:HEX, and should have zh:HEX.
        [verification] Cannot install the provider acme/demo: The manifest sha256:HEX does not have that digest.
    "#]].assert_eq(&outcomes);
}

//! Modules from registries, git, archives and OCI.

use super::mock::{self, Reply, sha256};
use super::providers::{oci_manifest, serve_in_oci};
use super::site::{Site, module_files, module_zip};
use expect_test::expect;
use flate2::Compression;
use flate2::write::GzEncoder;
use opgraph::install::LockMode;
use serde_json::json;
use std::io::Write;
use std::process::Command;
use tar::EntryType;

const MANIFEST: &str = "stack/.terraform/modules/modules.json";

/// Each entry has a kind, a name that goes in unchecked, and its content or its link's target.
fn tar(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (kind, name, text) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_mode(0o644);
        let content = if kind.is_file() { text } else { "" };
        if kind.is_symlink() || kind.is_hard_link() {
            header.set_link_name_literal(text).unwrap();
        }
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn module_tar(top: &str, word: &str) -> Vec<u8> {
    let files = module_files(top, word);
    gzip(&tar(&files.each_ref().map(|(name, text)| (EntryType::Regular, &**name, &**text))))
}

fn git(site: &Site, dir: &str, arguments: &str) -> String {
    let mut git = Command::new("git");
    git.env_clear().envs(&site.env).current_dir(site.world.path(dir));
    git.args(["-c", "user.name=Mock", "-c", "user.email=mock@registry.test"]);
    let output = git.args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// A repository whose tag `v1` says "one", and whose branch says "two". Gives its URL.
fn repository(site: &Site, dir: &str) -> String {
    for word in ["one", "two"] {
        for (name, text) in module_files("", word) {
            site.world.write(&format!("{dir}/{name}"), text);
        }
        git(site, dir, "init -q -b trunk");
        git(site, dir, "add .");
        git(site, dir, "commit -qm change");
    }
    git(site, dir, "tag v1 HEAD~");
    format!("file://{}", site.world.path(dir).display())
}

#[tokio::test]
async fn a_registry_module_stays_until_its_call_changes_or_an_upgrade() {
    let site = Site::new();
    for version in ["1.9.0", "1.10.0", "1.11.0-rc1", "2.0.0"] {
        site.registry.add_module("acme/net/any", version, &site.serve_module(version));
    }
    site.call("acme/net/any//sub", Some("~> 1.0"));
    assert_eq!(site.prepare().await, "sub 1.10.0");
    expect![[r#"
        {"Modules":[{"Dir":".","Key":"","Source":""},
        {"Dir":".terraform/modules/m/sub","Key":"m","Source":"registry.opentofu.org/acme/net/any//sub","Version":"1.10.0"},
        {"Dir":".terraform/modules/m","Key":"m.up","Source":"./.."}]}"#]].assert_eq(&site.world.read(MANIFEST).replace("},", "},\n"));

    let newer = site.registry.files.serve("/a.tar.gz", Reply::ok(module_tar("top/", "tar")));
    site.registry.add_module("acme/net/any", "1.12.0", &format!("{newer}//*"));
    assert_eq!(site.prepare().await, "sub 1.10.0");
    assert_eq!(site.downloads(), 1);
    assert_eq!(site.prepare_with(&site.installer().lock_mode(LockMode::Upgrade)).await, "sub tar");
    site.call("acme/net/any", Some("1.11.0-rc1"));
    assert_eq!(site.prepare().await, "1.11.0-rc1");
    site.world.write(MANIFEST, "{");
    site.call("acme/net/any", None);
    assert_eq!(site.prepare().await, "2.0.0");
}

#[tokio::test]
async fn a_registry_may_serve_the_archive_itself() {
    let mut site = Site::new();
    site.set_env("TF_TOKEN_registry_opentofu_org", "right");
    site.registry.add_module("acme/net/any", "1.0.0", "");
    let download = json!({"location": "./package", "use_registry_credentials": true});
    site.registry.api.serve("/v1/modules/acme/net/any/1.0.0/download", Reply::json(&download));
    let package = Reply { needs: Some("Bearer right".into()), ..Reply::ok(module_tar("", "own")) };
    site.registry.api.serve("/v1/modules/acme/net/any/1.0.0/package", package);
    site.call("acme/net/any//sub", None);
    assert_eq!(site.prepare().await, "sub own");
}

#[tokio::test]
async fn nested_calls_are_followed_and_each_address_is_fetched_once() {
    let site = Site::new();
    let inner = site.serve_module("inner");
    let outer = format!(
        "module old {{ source = {inner:?} }}\nmodule b {{ source = \"{inner}//sub\" }}\n\
         output said {{ value = \"${{module.old.said}}, ${{module.b.said}}, ${{path.module}}\" }}"
    );
    let outer = Reply::ok(mock::zip(&[("main.tf", outer.as_bytes())]));
    site.call(&site.registry.files.serve("/outer.zip", outer), None);
    assert_eq!(site.prepare().await, "inner, sub inner, .terraform/modules/m");
    assert_eq!(site.downloads(), 2);
}

#[tokio::test]
async fn archives_pointers_folders_and_oci_are_sources() {
    let site = Site::new();
    let files = &site.registry.files;
    let zip = module_zip("net-1/", "zip");
    let checked = format!(
        "{}//net-*?checksum=sha256:{}",
        files.serve("/a.zip", Reply::ok(&*zip)),
        sha256(&zip)
    );
    let plain = files.serve("/plain", Reply::ok(module_tar("", "tar")));
    let linked = tar(&[
        (EntryType::Regular, "./real/file", "output said { value = \"linked\" }"),
        (EntryType::Link, "real/copy", "real/file"),
        (EntryType::Symlink, "main.tf", "real/copy"),
    ]);
    let page =
        format!("<html><META content='{}//net-1' name=\"terraform-get\">", files.url("/a.zip"));
    files.serve("/page", Reply::ok(page));
    let private =
        Reply { needs: Some("Basic YTpi".into()), ..Reply::ok(module_zip("", "private")) };
    site.world.write(
        "home/.netrc",
        "machine other login x password y\nmachine 127.0.0.1\n  login a\n  password b\n",
    );
    site.world.write("packed.tgz", module_tar("", "file"));
    site.world.write("folder/main.tf", "output said { value = \"folder\" }");

    let server = &site.registry.api;
    let manifest = oci_manifest(server, "net", "modulepkg", module_zip("", "oci"));
    serve_in_oci(server, "net/manifests/latest", manifest.clone());
    let digest = serve_in_oci(server, "net/manifests/DIGEST", manifest);
    server.serve("/token", Reply::ok(r#"{"access_token": "granted"}"#));
    site.configure(&format!("oci_credentials {:?} {{ refresh_token = \"r&t\" }}", server.host));

    for (source, word) in [
        (checked, "zip"),
        (format!("{plain}//sub?b=%2f&archive=tar.gz&a=1"), "sub tar"),
        (files.serve("/linked.tgz", Reply::ok(gzip(&linked))), "linked"),
        (
            files.serve("/pointer", Reply::ok("").header("X-Terraform-Get", "./page")) + "//sub",
            "sub zip",
        ),
        (files.serve("/private.zip", private), "private"),
        (site.world.path("packed.tgz").display().to_string(), "file"),
        (site.world.path("folder").display().to_string(), "folder"),
        (format!("oci://{}/net", server.host), "oci"),
        (format!("oci://{}/net//sub?digest={digest}", server.host), "sub oci"),
    ] {
        site.call(&source, None);
        assert_eq!(site.prepare().await, word, "{source}");
    }
    assert!(site.world.path("folder/main.tf").exists(), "replacing a link leaves its folder");
    assert!(files.asked().iter().any(|asked| asked.target == "/plain?b=%2f&a=1"));
    assert!(server.asked().iter().any(|asked| asked.body.ends_with("&refresh_token=r%26t")));
}

#[tokio::test]
async fn git_gives_branches_tags_commits_and_submodules() {
    let mut site = Site::new();
    let url = repository(&site, "acme/net.git");
    let commit = git(&site, "acme/net.git", "rev-parse v1");
    let outer = repository(&site, "outer");
    git(&site, "outer", &format!("submodule -q add {url} nested"));
    git(&site, "outer", "commit -qm nest");
    let root = site.world.path("").display().to_string();
    site.world.write(
        "home/.gitconfig",
        format!("[url \"file://{root}\"]\ninsteadOf = https://github.com/"),
    );
    site.registry.add_module("acme/net/any", "1.0.0", &format!("git::{url}?ref=v1"));
    // As in a hook of the user's own repository.
    site.set_env("GIT_DIR", &format!("{root}outer/.git"));

    for (source, word) in [
        (format!("git::{url}"), "two"),
        (format!("git::{url}//sub?ref=v1&depth=1"), "sub one"),
        (format!("git::{url}?ref={commit}"), "one"),
        (format!("git::{outer}//nested/sub"), "sub two"),
        ("github.com/acme/net/sub?ref=v1".to_owned(), "sub one"),
        ("acme/net/any".to_owned(), "one"),
    ] {
        site.call(&source, None);
        assert_eq!(site.prepare().await, word, "{source}");
    }
    site.call(&format!("git::{url}?ref=main.tf"), None);
    assert!(site.prepare().await.contains("git failed"), "a ref is never taken for a path");
}

#[tokio::test]
async fn a_submodule_keeps_to_the_allowed_hosts() {
    let site = Site::new();
    let url = repository(&site, "outer");
    site.world
        .write("outer/.gitmodules", "[submodule \"s\"]\npath = s\nurl = git@other.test:s.git\n");
    let commit = git(&site, "outer", "rev-parse v1");
    git(&site, "outer", &format!("update-index --add --cacheinfo 160000,{commit},s .gitmodules"));
    git(&site, "outer", "commit -qm nest");
    site.call(&format!("git::{url}"), None);
    let outcome = site.prepare_with(&site.installer().allow_hosts(["allowed.test"])).await;
    assert!(outcome.contains("The host other.test is not allowed"), "{outcome}");
}

#[tokio::test]
async fn git_is_given_its_key_and_errors_hide_passwords() {
    let mut site = Site::new();
    let fake = "eval \"set -- $GIT_SSH_COMMAND $*\"; [ -z \"$OPGRAPH_SSH_KEY\" ] || cat \"$3\" >&2; echo \" $*\" >&2; exit 1";
    site.world.write_program("bin/git", fake);
    let path = format!("{}:{}", site.world.path("bin").display(), site.env["PATH"]);
    site.set_env("PATH", &path);
    site.call("git@git.test:a.git?sshkey=dGhlIGtleQ%3D%3D", None);
    let outcome = site.prepare().await;
    assert!(
        outcome.contains("the key ssh -i") && outcome.contains("-- ssh://git@git.test/a.git "),
        "{outcome}"
    );
    site.call("git::https://user:hunter2@git.test/a.git", None);
    let outcome = site.prepare().await;
    assert!(outcome.contains("@git.test/a.git") && !outcome.contains("hunter2"), "{outcome}");
}

#[tokio::test]
async fn a_source_that_is_hostile_or_wrong_leaves_what_was_installed() {
    let site = Site::new();
    let good = site.serve_module("good");
    site.call(&good, None);
    site.prepare().await;
    let manifest = site.world.read(MANIFEST);

    let files = &site.registry.files;
    let tgz = |name: &str, entries: &[_]| files.serve(name, Reply::ok(gzip(&tar(entries))));
    let pointer =
        |name: &str, to: &str| files.serve(name, Reply::ok("").header("X-Terraform-Get", to));
    let recursive = format!("module again {{ source = {:?} }}", files.url("/recursive.tgz"));
    site.registry.add_module(
        "acme/local/any",
        "1.0.0",
        &format!("file://{}", site.world.path("").display()),
    );
    let sources = [
        files.serve("/up.zip", Reply::ok(mock::zip(&[("../../escaped", b"")]))),
        tgz("/up.tgz", &[(EntryType::Regular, "a/../../../escaped", "")]),
        tgz("/absolute.tgz", &[(EntryType::Symlink, "link", "/etc")]),
        tgz("/chain.tgz", &[(EntryType::Symlink, "a", "."), (EntryType::Symlink, "b", "a/..")]),
        tgz("/hard.tgz", &[(EntryType::Link, "copy", "../../modules.json")]),
        tgz("/fifo.tgz", &[(EntryType::Fifo, "main.tf", "")]),
        files.serve("/torn.zip", Reply::ok("PK")),
        format!("{good}?checksum=sha256:{}", "0".repeat(64)),
        format!("{good}//absent"),
        format!("{good}//../x"),
        files.url("/a.tar.xz"),
        files.url("/absent.zip?signature=hunter2"),
        pointer("/loop", "./loop"),
        files.serve("/page", Reply::ok("<html>")),
        "acme/local/any".into(),
        "acme/absent/any".into(),
        "git::file:///r?ref=--upload-pack=x".into(),
        "git::ssh://-oProxyCommand=x/r".into(),
        "git::ext::sh".into(),
        "git::--upload-pack=x".into(),
        "hg::https://hg.test/r".into(),
        "gcs::https://gcs.test/r.zip".into(),
    ];
    let mut outcomes = String::new();
    for source in sources {
        site.call(&source, None);
        outcomes += &site.prepare().await;
        assert_eq!(site.world.read(MANIFEST), manifest, "{source}");
    }
    expect![[r#"
        [verification] Cannot install the module m (line 2): Its archive cannot be unpacked: the entry "../../escaped" leads out of the package.
        [verification] Cannot install the module m (line 2): Its archive cannot be unpacked: the entry "a/../../../escaped" leads out of the package.
        [verification] Cannot install the module m (line 2): Its archive cannot be unpacked: the link "link" leads out of the package.
        [verification] Cannot install the module m (line 2): Its archive cannot be unpacked: the link "b" leads out of the package.
        [verification] Cannot install the module m (line 2): Its archive cannot be unpacked: the entry "../../modules.json" leads out of the package.
        [verification] Cannot install the module m (line 2): Its archive cannot be unpacked: the entry "main.tf" is not a file, a folder or a link.
        [verification] Cannot install the module m (line 2): Its archive cannot be unpacked: invalid Zip archive: Could not find EOCD.
        [verification] Cannot install the module m (line 2): Its archive has the wrong checksum. It has HEX, and should have HEX.
        [download] Cannot install the module m (line 2): Its package has no folder "absent".
        [invalid_config] Invalid module source (line 2): Its subfolder leads out of the package.
        [unsupported] Cannot install the module m (line 2): Archives of the kind "tar.xz" are not supported. The supported kinds are zip and tar.gz.
        [download] Cannot install the module m (line 2): https://FILES/absent.zip answered 404 Not Found.
        [limit_exceeded] Cannot install the module m (line 2): Its address points on more than 10 times.
        [download] Cannot install the module m (line 2): Invalid answer from https://FILES/page. It points to no module. If it is an archive, add ?archive=zip or ?archive=tar.gz.
        [forbidden] Cannot install the module m (line 2): A server may not point to a local path.
        [download] Cannot install the module m (line 2): registry.opentofu.org has no module acme/absent/any.
        [forbidden] Cannot install the module m (line 2): Its ref starts with a dash, so git could read it as an option.
        [forbidden] Cannot install the module m (line 2): A part of its URL starts with a dash, so git could read it as an option.
        [forbidden] Cannot install the module m (line 2): Git's transport "ext" is not allowed. The URL must start with one of https, http, ssh, git, file, and "://".
        [invalid_config] Invalid module source (line 2): It is neither a registry's address nor a URL. If a local folder is meant, start its path with "./".
        [unsupported] Cannot install the module m (line 2): Mercurial repositories are not supported.
        [unsupported] Cannot install the module m (line 2): Modules in Google Cloud Storage are not supported.
    "#]].assert_eq(&outcomes);

    // One failure also holds back the modules that did arrive.
    site.call(&site.serve_module("newer"), None);
    site.world
        .write("stack/more.tf", format!("module n {{ source = {:?} }}", files.url("/up.zip")));
    assert!(site.prepare().await.contains("escaped"));
    site.world.write("stack/more.tf", "");
    site.call(&good, None);
    let downloads = site.downloads();
    assert_eq!((site.prepare().await, site.downloads()), ("good".into(), downloads));
    let left = std::fs::read_dir(site.world.path("stack/.terraform/modules")).unwrap().count();
    assert_eq!(left, 3, "the module, the manifest and the lock");

    site.call(&tgz("/recursive.tgz", &[(EntryType::Regular, "main.tf", &recursive)]), None);
    assert!(site.prepare().await.contains("Recursive module call"));
}

#[tokio::test]
async fn an_archive_may_not_expand_without_bound() {
    let site = Site::new();
    let mut header = tar::Header::new_gnu();
    header.set_path("zeros").unwrap();
    header.set_size(1 << 30);
    header.set_cksum();
    // A gzip file may be several, one after the other.
    let mut megabyte = GzEncoder::new(Vec::new(), Compression::best());
    megabyte.write_all(&vec![0; 1 << 20]).unwrap();
    let bomb = [gzip(header.as_bytes()), megabyte.finish().unwrap().repeat(100)].concat();
    site.call(&site.registry.files.serve("/bomb.tgz", Reply::ok(bomb)), None);
    let outcome = site.prepare().await;
    assert!(
        outcome.starts_with("[verification]") && outcome.contains("unpacks to more than"),
        "{outcome}"
    );
}

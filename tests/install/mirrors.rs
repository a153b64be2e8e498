//! Providers from folders, and the lock file.

use crate::world::{LOCK, World, assert_is_tried, stocked};
use expect_test::expect;
use opgraph::install::{LockMode, Sources};
use std::fs;

#[test]
fn both_layouts_are_installed_and_locked_as_opentofu_does() {
    let (world, required) = stocked();
    assert_eq!(
        world.install(&required, LockMode::Keep),
        "installed loose 1.10.0\ninstalled packed 3.0.0\nlocked\n"
    );
    expect![[r##"
        # This file is maintained automatically by "tofu init".
        # Manual edits may be lost in future updates.

        provider "registry.opentofu.org/hashicorp/loose" {
          version     = "1.10.0"
          constraints = "~> 1.2, < 2.0.0"
          hashes = [
            "h1:Mv6bQ6iAX8vyXZ4M/VGmXYUJM4yEGIzVhEh/Kdsmca0=",
          ]
        }

        provider "registry.opentofu.org/hashicorp/packed" {
          version = "3.0.0"
          hashes = [
            "h1:3YXioSeVttj1NPqa7dbjgyO76+grd2Q4bcSlO8PMYgc=",
          ]
        }
    "##]]
    .assert_eq(&world.read(LOCK));
    let providers = "stack/.terraform/providers/registry.opentofu.org/hashicorp";
    assert!(world.path(&format!("{providers}/loose/1.10.0/PLATFORM")).is_symlink());
    assert_eq!(world.read(&format!("{providers}/packed/3.0.0/PLATFORM/docs/LICENSE")), "terms");
    assert_is_tried(&world.refusal("packed", ">= 3"));

    // As after another tool's init: no mirror, and nothing of ours in the data folder.
    fs::remove_dir_all(world.path("stack/.terraform/opgraph")).unwrap();
    assert_eq!(
        world.install_from(&Sources::default(), &required, LockMode::Keep),
        "reused loose 1.10.0\nreused packed 3.0.0\n"
    );
    assert!(
        world
            .install_from(&Sources::default(), &required, LockMode::Upgrade)
            .contains("was not upgraded")
    );
}

#[test]
fn nothing_is_written_when_no_plugin_is_needed() {
    let world = World::new();
    assert_eq!(world.install(&[], LockMode::Keep), "");
    assert_eq!(fs::read_dir(world.path("stack")).unwrap().count(), 0);
}

#[test]
fn a_locked_version_stays_until_an_upgrade() {
    let (world, _) = stocked();
    let steps = [
        (&[("loose", "1.2.0")][..], LockMode::Keep),
        (&[("loose", ">= 1")], LockMode::Keep),
        (&[("loose", ">= 2")], LockMode::Keep),
        (&[("loose", ">= 1")], LockMode::Upgrade),
        (&[("loose", "1.11.0-rc1")], LockMode::Upgrade),
        (&[("packed", "")], LockMode::ReadOnly),
        (&[("packed", "")], LockMode::Keep),
        (&[("absent", ""), ("loose", "> 5"), ("packed", "new")], LockMode::Keep),
    ];
    let outcomes: String =
        steps.iter().map(|(required, mode)| world.install(required, *mode) + "--\n").collect();
    expect![[r#"
        installed loose 1.2.0
        locked
        --
        reused loose 1.2.0
        --
        The locked version of the provider hashicorp/loose is not allowed: .terraform.lock.hcl selects 1.2.0, which does not meet the constraints ">= 2.0.0".
        --
        installed loose 2.0.0
        locked
        --
        installed loose 1.11.0-rc1
        locked
        --
        The lock file is read-only and out of date: The required providers are not those that .terraform.lock.hcl lists.
        --
        installed packed 3.0.0
        locked
        --
        Invalid version constraint on the provider hashicorp/packed: "new" is not a version constraint such as ">= 1.2, < 2.0".
        Cannot find the provider hashicorp/absent: It needs a release for PLATFORM, and there is none in /mirror.
        Cannot find the provider hashicorp/loose: It needs a version that meets "> 5.0.0" for PLATFORM, and there is only 1.2.0, 1.10.0, 1.11.0-rc1, 2.0.0 in /mirror.
        --
    "#]].assert_eq(&outcomes);
    assert_eq!(
        world.installed().locked_versions().unwrap(),
        [("packed".parse().unwrap(), "3.0.0".to_owned())].into()
    );
}

#[test]
fn a_plugin_runs_only_if_it_is_locked_allowed_present_and_unaltered() {
    let (world, required) = stocked();
    let mut outcomes = world.refusal("loose", ">= 0");
    world.install(&required, LockMode::Keep);
    outcomes += &world.refusal("loose", ">= 2");
    world.write(&world.folder("mirror", "loose", "1.10.0"), "altered");
    outcomes += &world.refusal("loose", ">= 0");
    world.archive("packed", "3.0.0", &["extra"]);
    fs::remove_dir_all(world.path("stack/.terraform")).unwrap();
    outcomes += &world.install(&required, LockMode::Keep);
    outcomes += &world.refusal("packed", ">= 0");
    expect![[r#"
        The provider hashicorp/loose is not installed (line 3): .terraform.lock.hcl selects no version of it.
        The locked version of the provider hashicorp/loose is not allowed (line 3): .terraform.lock.hcl selects 1.10.0, which does not meet the constraints ">= 2.0.0".
        The provider hashicorp/loose does not match the lock file (line 3): The package in /stack/.terraform/providers/hashicorp/loose/1.10.0/PLATFORM has none of the checksums that .terraform.lock.hcl records.
        The provider hashicorp/loose does not match the lock file: The package /mirror/hashicorp/loose/1.10.0/PLATFORM has none of the checksums that .terraform.lock.hcl records. Either it has been altered, or the lock file has none for PLATFORM.
        The provider hashicorp/packed does not match the lock file: The package /mirror/hashicorp/packed/terraform-provider-packed_3.0.0_PLATFORM.zip has none of the checksums that .terraform.lock.hcl records. Either it has been altered, or the lock file has none for PLATFORM.
        The provider hashicorp/packed is not installed (line 3): Version 3.0.0 is not in /stack/.terraform.
    "#]].assert_eq(&outcomes);
}

#[test]
fn an_archive_is_accepted_by_its_own_hash() {
    use sha2::Digest;
    let world = World::new();
    let digest =
        sha2::Sha256::digest(fs::read(world.path(&world.archive("packed", "3.0.0", &[]))).unwrap());
    let hash: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    let lock = format!(
        "provider \"registry.opentofu.org/hashicorp/packed\" {{\nversion = \"3.0.0\"\nhashes = [\"zh:{hash}\"]\n}}"
    );
    world.write(LOCK, &lock);
    assert!(
        world
            .install(&[("packed", "")], LockMode::ReadOnly)
            .contains("The lock file was not updated")
    );
    assert_eq!(world.read(LOCK), lock);
    assert_eq!(
        world.install(&[("packed", "")], LockMode::Keep),
        "installed packed 3.0.0\nlocked\n"
    );
    assert!(world.read(LOCK).contains(&hash) && world.read(LOCK).contains("h1:"));
}

#[test]
fn terraforms_lock_file_keeps_its_versions() {
    let (world, _) = stocked();
    world.write(
        LOCK,
        "provider \"registry.terraform.io/hashicorp/loose\" {\nversion = \"1.2.0\"\nhashes = [\"h1:x\"]\n}",
    );
    assert_eq!(world.install(&[("loose", "")], LockMode::Keep), "installed loose 1.2.0\nlocked\n");
}

#[test]
fn bad_archives_and_lock_files_are_refused() {
    let world = World::new();
    world.archive("escaping", "1.0.0", &["../escaped"]);
    world.write(&world.archive("torn", "1.0.0", &[]), "PK");
    let mut outcomes = world.install(&[("escaping", ""), ("torn", "")], LockMode::Keep);
    assert!(!world.path(LOCK).exists());
    for body in [
        "",
        "version = 1",
        "version = \"one\"",
        "version = \"1.0.0\"\nhashes = [\"x\"]",
        "size = 1",
    ] {
        world.write(
            LOCK,
            format!("provider \"registry.opentofu.org/hashicorp/torn\" {{\n{body}\n}}\n"),
        );
        outcomes += &world.refusal("torn", ">= 0");
    }
    expect![[r#"
        Cannot use the package of the provider hashicorp/escaping: /mirror/hashicorp/escaping/terraform-provider-escaping_1.0.0_PLATFORM.zip: the entry "../escaped" leads out of the package.
        Cannot use the package of the provider hashicorp/torn: /mirror/hashicorp/torn/terraform-provider-torn_1.0.0_PLATFORM.zip: invalid Zip archive: Could not find EOCD.
        Invalid content in .terraform.lock.hcl (line 1): The argument "version" is required.
        Invalid content in .terraform.lock.hcl (line 2): A plain string is required here.
        Invalid content in .terraform.lock.hcl (line 2): "one" is not a version number such as "1.2.3".
        Invalid content in .terraform.lock.hcl (line 3): A hash is a scheme, such as "h1:", and a checksum.
        Invalid content in .terraform.lock.hcl (line 2): "size" is not expected here.
    "#]].assert_eq(&outcomes);
}

#[test]
fn a_providers_name_cannot_lead_out_of_its_folder() {
    for name in ["../a/b", "a/../b", "a/b/..", "./a/b"] {
        assert!(name.parse::<opgraph::addr::ProviderSource>().is_err(), "{name}");
    }
}

#[test]
fn build_metadata_tells_versions_apart() {
    let world = World::new();
    world.folder("mirror", "loose", "1.3.0");
    world.folder("mirror", "loose", "1.3.0+b1");
    let steps = ["1.3.0", "1.3.0+b1", "1.3.0+b2", "!= 1.3.0+b1", "v1.3.0"];
    let outcomes = steps.map(|wanted| world.install(&[("loose", wanted)], LockMode::Upgrade));
    expect![[r#"
        installed loose 1.3.0
        locked
        installed loose 1.3.0+b1
        locked
        Cannot find the provider hashicorp/loose: It needs a version that meets "1.3.0+b2" for PLATFORM, and there is only 1.3.0, 1.3.0+b1 in /mirror.
        installed loose 1.3.0
        locked
        Invalid version constraint on the provider hashicorp/loose: In "v1.3.0", a provider's version may not start with "v".
    "#]].assert_eq(&outcomes.concat());
}

#[test]
#[ignore = "needs tofu on PATH"]
fn opentofu_writes_the_same_lock_file_and_accepts_our_installation() {
    let (world, required) = stocked();
    let providers = "loose = { version = \"< 2, ~> 1.2\" }\npacked = {}";
    world.write(
        "stack/main.tf",
        format!("terraform {{\nrequired_providers {{\n{providers}\n}}\n}}"),
    );
    let init = || {
        let mut tofu = std::process::Command::new("tofu");
        tofu.args(["init", "-no-color"])
            .arg(format!("-plugin-dir={}", world.path("mirror").display()));
        let output = tofu.current_dir(world.path("stack")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    world.install(&required, LockMode::Keep);
    let ours = world.read(LOCK);
    assert_eq!(init().matches("Using previously-installed").count(), 2);

    fs::remove_file(world.path(LOCK)).unwrap();
    fs::remove_dir_all(world.path("stack/.terraform")).unwrap();
    init();
    assert_eq!(world.read(LOCK), ours);
    assert_eq!(
        world.install_from(&Sources::default(), &required, LockMode::Keep),
        "reused loose 1.10.0\nreused packed 3.0.0\n"
    );
}

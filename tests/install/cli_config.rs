//! The CLI configuration.

use crate::world::{LOCK, assert_is_tried, stocked};
use expect_test::expect;
use opgraph::install::{LockMode, Sources};
use std::fs;

#[test]
fn the_cli_configuration_chooses_mirrors_and_overrides() {
    let (world, _) = stocked();
    world.folder("stack/terraform.d/plugins", "loose", "5.0.0");
    assert_eq!(
        world.install_from(&world.sources().unwrap(), &[("loose", "")], LockMode::Keep),
        "installed loose 5.0.0\nlocked\n"
    );

    fs::remove_file(world.path(LOCK)).unwrap();
    world.folder("other", "loose", "0.5.0");
    world.folder("other", "packed", "9.0.0");
    world.write("build/terraform-provider-mine", "");
    world.write(
        "home/.terraformrc",
        r#"credentials "example.com" { token = "secret" }
           provider_installation {
             dev_overrides {
               "acme/mine" = "../build"
             }
             filesystem_mirror {
               path    = "../mirror"
               exclude = ["hashicorp/loose"]
             }
             filesystem_mirror {
               path    = "../other"
               include = ["registry.opentofu.org/hashicorp/*"]
               exclude = ["hashicorp/packed"]
             }
             direct {}
           }"#,
    );
    let sources = world.sources().unwrap();
    let outcome = world.install_from(
        &sources,
        &[("loose", ""), ("packed", ""), ("acme/mine", "")],
        LockMode::Keep,
    );
    expect![[r#"
        installed loose 0.5.0
        installed packed 3.0.0
        locked
        The provider acme/mine is overridden: dev_overrides takes it from /stack/../build, so it was not installed.
    "#]].assert_eq(&outcome);
    assert_is_tried(&world.refusal_by(
        world.installed().dev_overrides(&sources),
        "acme/mine",
        ">= 0",
    ));

    world.write(
        "home/.tofurc",
        "provider_installation {\nfilesystem_mirror {\npath = \"secret\"\ninclude = [\"*/a\"]\n}\n}",
    );
    let error = world.sources().unwrap_err();
    assert!(
        world.text(&error).contains("(line 4): A pattern") && !error.to_string().contains("*/a\"]")
    );
}

/// What installing one provider gives with this configuration.
fn outcome_with(text: &str) -> String {
    let (world, _) = stocked();
    world.write("home/.tofurc", text);
    match world.sources() {
        Ok(sources) => world.install_from(&sources, &[("loose", "< 2")], LockMode::Keep),
        Err(errors) => world.text(&errors),
    }
}

#[test]
fn the_older_dialect_and_json_are_read() {
    for text in [
        r#"provider_installation { filesystem_mirror { path = "../mirror" } }"#,
        r#"provider_installation{filesystem_mirror{path="../mirror" include=["*/*"]}direct{}}"#,
        "provider_installation {\nfilesystem_mirror {\npath = \"../mirror\",\ninclude = [\"*/*\",],\n},\n}",
        "\u{feff}\"provider_installation\"\r\n{ /* { */ // }\r\n# \"\r\n\"filesystem_mirror\" {\r\n\"path\" =\r\n\"..\\u002fmirror\" } }",
        r#"disable_checkpoint = true, plugin_cache_may_break_dependency_lock_file = "false"
           credentials example.com { token = <<-END
             "{
             END
           }
           registry_protocols { retry_count = 2 }
           provider_installation {
             oci_mirror { repository_template = "${ {"a" = "b"}[hostname] }/c", include = ["a/*/*"] }
             filesystem_mirror { path = "../mirror" }
           }"#,
        r#"{"provider_installation": {"filesystem_mirror": {"path": "../mirror"}}}"#,
        r#"{"provider_installation": [{"filesystem_mirror": [
             {"path": "absent", "include": ["a/b"]}, {"path": "../mirror"}]}]}"#,
    ] {
        assert_eq!(outcome_with(text), "installed loose 1.10.0\nlocked\n", "{text}");
    }
}

#[test]
fn a_fault_is_located_and_only_one_that_hides_the_installation_block_is_fatal() {
    let deep = format!("provider_installation {}", "a { ".repeat(100_000));
    let outcomes = [
        "provider_installation {\nfilesystem_mirror {\npath = secret }}",
        "provider_installation {\nfilesystem_mirror { path = \"secret }}\n",
        "provider_installation {",
        "provider_installation {}\nprovider_installation {}",
        "provider_installation { mirror {} }",
        "provider_installation { filesystem_mirror {\npath = \"../mirror\"\nexclud = [] } }",
        "credentials \"a\" {\ntoken = secret }",
        &deep,
    ];
    expect![[r#"
        Invalid syntax in /home/.tofurc (line 3): A value is expected here. A string needs quotes.
        Invalid syntax in /home/.tofurc (line 2): This string never ends.
        Invalid syntax in /home/.tofurc (line 1): A closing brace is missing.
        Invalid content in /home/.tofurc (line 2): Only one provider_installation block is allowed, and /home/.tofurc line 1 has one.
        Invalid content in /home/.tofurc (line 1): "mirror" is not a way to install providers.
        installed loose 1.10.0
        locked
        A filesystem_mirror block has no setting "exclud" (line 3): 
        Cannot find the provider hashicorp/loose: It needs a version that meets "< 2.0.0" for PLATFORM, and no mirror is set up for it.
        Invalid syntax in /home/.tofurc (line 2): A value is expected here. A string needs quotes.
        Invalid syntax in /home/.tofurc (line 1): This is nested too deeply.
    "#]].assert_eq(&outcomes.map(outcome_with).concat());
}

#[test]
fn settings_are_found_from_the_first_folder_and_their_paths_start_at_the_root() {
    let (world, _) = stocked();
    let install = |variables: &[(&str, &str)]| {
        let env = variables.iter().copied().chain([("XDG_DATA_DIRS", "none")]);
        let sources = Sources::from_env_with_cwd(world.path("stack"), world.path(""), env).unwrap();
        world.install_from(&sources, &[("loose", "")], LockMode::Upgrade)
    };
    world.write("ci.tfrc", r#"provider_installation { filesystem_mirror { path = "../mirror" } }"#);
    assert_eq!(install(&[("TF_CLI_CONFIG_FILE", "ci.tfrc")]), "installed loose 2.0.0\nlocked\n");
    world.folder("terraform.d/plugins", "loose", "5.0.0");
    world.folder("stack/terraform.d/plugins", "loose", "6.0.0");
    assert_eq!(install(&[]), "installed loose 5.0.0\nlocked\n");
}

#[test]
fn archives_are_unpacked_into_the_plugin_cache() {
    let (world, _) = stocked();
    world.write(
        "home/.tofurc",
        r#"plugin_cache_dir = "$HOME/cache"
           provider_installation { filesystem_mirror { path = "../mirror" } }"#,
    );
    world.install_from(&world.sources().unwrap(), &[("packed", "")], LockMode::Keep);
    let package = "registry.opentofu.org/hashicorp/packed/3.0.0/PLATFORM";
    let link = fs::read_link(world.path(&format!("stack/.terraform/providers/{package}")));
    assert_eq!(link.unwrap(), world.path(&format!("home/cache/{package}")));
    assert_is_tried(&world.refusal("packed", ">= 3"));
}

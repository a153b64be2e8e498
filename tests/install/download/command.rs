//! The commands that install, as a runner drives them.

use super::mock::{Ending, OTHER_PLATFORM, Reply};
use super::site::Site;
use crate::world::LOCK;
use expect_test::expect;
use opgraph::install::platform;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

const OPGRAPH: &str = env!("CARGO_BIN_EXE_opgraph");

fn start(site: &Site, program: &str, dir: &str, arguments: &str) -> Child {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(&site.env)
        .current_dir(site.world.path(dir))
        .args(arguments.split(' '));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// All that a run said, if it ended with this status.
#[track_caller]
fn finish(site: &Site, child: Child, status: i32) -> String {
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{said}");
    let key = regex::Regex::new("key [0-9A-F]{16}").unwrap();
    key.replace_all(&site.hide_ports(&said), "key ID").replace(&platform(), "PLATFORM")
}

#[track_caller]
fn run(site: &Site, arguments: &str, status: i32) -> String {
    finish(site, start(site, OPGRAPH, "stack", arguments), status)
}

fn wait_for_downloads(site: &Site, count: usize) {
    for _ in 0..12_000 {
        if site.downloads() >= count {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("the download never started");
}

/// Needs a provider and a module.
fn stocked() -> Site {
    let site = Site::new();
    site.publish("1.0.0");
    site.require("acme/demo", "~> 1.0");
    site.registry.add_module("acme/net/any", "1.0.0", &site.serve_module("net"));
    site.world.write("stack/more.tf", "module m { source = \"acme/net/any//sub\" }");
    site
}

#[test]
fn init_get_and_providers_say_what_they_do() {
    let site = stocked();
    let mut said = run(&site, "init -get=false", 1);
    assert!(said.contains("Module not installed") && site.downloads() == 0, "{said}");
    said = ["get", "init", "init", "providers", "get -update"]
        .map(|it| run(&site, it, 0))
        .join("--\n");
    for arguments in [
        format!("providers lock -platform={OTHER_PLATFORM} acme/demo"),
        "providers mirror ../mirror".into(),
    ] {
        said += &format!("--\n{}", run(&site, &arguments, 0));
    }
    expect![[r#"
        Fetching module m 1.0.0 from https://FILES/net.zip
        --
        The state is kept in the "local" backend.
        Fetching provider registry.opentofu.org/acme/demo 1.0.0 from https://FILES/acme/demo/1.0.0/PLATFORM.zip
        Installed registry.opentofu.org/acme/demo 1.0.0, signed by the key ID
        The versions are recorded in .terraform.lock.hcl, which belongs in version control.

        opgraph has been successfully initialized. Run `opgraph plan` to see what would change.
        --
        The state is kept in the "local" backend.
        Kept registry.opentofu.org/acme/demo 1.0.0

        opgraph has been successfully initialized. Run `opgraph plan` to see what would change.
        --

        Providers required by configuration:
        .
        ├── provider[registry.opentofu.org/acme/demo] ~> 1.0
        └── module.m
            └── module.up
        --
        Fetching module m 1.0.0 from https://FILES/net.zip
        --
        Fetching provider registry.opentofu.org/acme/demo 1.0.0 from https://FILES/acme/demo/1.0.0/plan9_mips.zip
        Locked registry.opentofu.org/acme/demo 1.0.0, signed by the key ID
        The versions are recorded in .terraform.lock.hcl, which belongs in version control.
        --
        Fetching provider registry.opentofu.org/acme/demo 1.0.0 from https://FILES/acme/demo/1.0.0/PLATFORM.zip
        Mirrored registry.opentofu.org/acme/demo 1.0.0, signed by the key ID
    "#]].assert_eq(&said);
    assert!(run(&site, "-version", 0).starts_with("OpenTofu v1."), "terragrunt reads this");
    assert!(run(&site, "providers lock acme/other", 1).contains("does not need"));

    site.forget_installation();
    let downloads = site.downloads();
    run(&site, "init -plugin-dir=../mirror -lockfile=readonly", 0);
    assert_eq!(site.downloads(), downloads + 1, "only the module is downloaded");
}

#[test]
fn init_with_json_prints_only_messages() {
    let site = stocked();
    let kinds = |said: String| {
        let kind =
            |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["type"].to_string();
        let mut kinds: Vec<String> = said.lines().map(kind).collect();
        kinds.dedup();
        kinds.join(" ")
    };
    assert_eq!(kinds(run(&site, "init -json", 0)), r#""version" "log""#);
    site.require("acme/absent", "1.0.0");
    assert_eq!(kinds(run(&site, "init -json", 1)), r#""version" "log" "diagnostic""#);
}

#[test]
fn init_copies_a_root_module_and_keeps_the_data_folders_spelling() {
    let mut site = Site::new();
    site.set_env("TF_DATA_DIR", "../data");
    site.world.write("shared/main.tf", "output said { value = path.module }");
    let call = format!("module m {{ source = {:?} }}", site.world.path("shared"));
    site.world.write("template/main.tf", call + "\noutput said { value = module.m.said }");
    run(&site, "init -from-module=../template", 0);
    run(&site, "apply -auto-approve", 0);
    assert_eq!(run(&site, "output -raw said", 0), "../data/modules/m");
}

#[test]
fn the_provider_of_stored_objects_is_replaced_once_that_is_approved() {
    let site = Site::new();
    site.world.write("stack/terraform.tfstate", r#"{"version": 4, "serial": 1, "lineage": "l", "resources": [
        {"mode": "managed", "type": "a_t", "name": "x", "instances": [{"attributes": {}}, {"deposed": "00000001", "attributes": {}}],
         "provider": "module.m.provider[\"registry.opentofu.org/old/a\"].east"},
        {"mode": "managed", "type": "b_t", "name": "x", "instances": [{"attributes": {}}],
         "provider": "provider[\"registry.opentofu.org/old/b\"]"}]}"#);
    assert!(run(&site, "state replace-provider old/a new/a", 1).contains("not approved"));
    assert!(!run(&site, "state pull", 0).contains("new/a"));
    let said = ["old/a new/a", "old/a new/a"]
        .map(|it| run(&site, &format!("state replace-provider -auto-approve {it}"), 0));
    expect![[r#"
        These objects pass from registry.opentofu.org/old/a to registry.opentofu.org/new/a:
          a_t.x
          a_t.x (deposed object 00000001)
        Replaced the provider of 2 objects.
        No object has the provider registry.opentofu.org/old/a.
    "#]]
    .assert_eq(&said.concat());
    let state = run(&site, "state pull", 0);
    assert!(
        state.contains(r#"module.m.provider[\"registry.opentofu.org/new/a\"].east"#),
        "{state}"
    );
    assert!(state.contains("old/b") && !state.contains("old/a"));
}

#[test]
fn eight_installs_share_a_cache_although_some_are_killed() {
    let mut site = Site::new();
    site.set_env("TF_PLUGIN_CACHE_DIR", "../cache");
    let archive = site.publish("1.0.0");
    site.require("acme/demo", "1.0.0");
    run(&site, "providers lock", 0);
    site.registry.files.edit(&archive, |replies| {
        replies.insert(0, Reply { ending: Ending::Stalled, ..replies[0].clone() });
    });
    // As a run leaves it that is killed while it unpacks.
    let version = "registry.opentofu.org/acme/demo/1.0.0";
    site.world.write(&format!("cache/{version}/.PLATFORM.partial/terraform-provider-demo"), "half");

    let mut runs = Vec::new();
    for number in 0..8 {
        site.world.write(&format!("{number}/main.tf"), site.world.read("stack/main.tf"));
        site.world.write(&format!("{number}/.terraform.lock.hcl"), site.world.read(LOCK));
        runs.push((number, start(&site, OPGRAPH, &number.to_string(), "init")));
        // So the first holds the lock, in the middle of its download.
        wait_for_downloads(&site, 2);
    }
    for (_, mut run) in runs.drain(..3).rev() {
        run.kill().unwrap();
        run.wait().unwrap();
    }
    for (number, run) in runs {
        finish(&site, run, 0);
        let program =
            format!("{number}/.terraform/providers/{version}/PLATFORM/terraform-provider-demo");
        assert_eq!(site.world.read(&program), "1.0.0");
    }
    assert_eq!(site.downloads(), 3, "the survivors share one download");
    let left = std::fs::read_dir(site.world.path(&format!("cache/{version}"))).unwrap().count();
    assert_eq!(left, 2, "the package and its lock");
}

#[test]
fn an_interrupt_stops_a_download() {
    let site = stocked();
    site.registry.files.edit("/net.zip", |replies| replies[0].ending = Ending::Stalled);
    let init = start(&site, OPGRAPH, "stack", "init");
    wait_for_downloads(&site, 1);
    assert!(
        Command::new("sh")
            .arg("-c")
            .arg(format!("kill -INT {}", init.id()))
            .status()
            .unwrap()
            .success()
    );
    assert!(finish(&site, init, 1).contains("The installation was stopped"));
    assert!(!site.world.path("stack/.terraform/modules/m").exists());
}

#[test]
#[ignore = "needs tofu on PATH"]
fn opentofu_takes_over_with_nothing_to_download() {
    let site = stocked();
    site.world.write(
        "stack/local/main.tf",
        format!("module inner {{ source = {:?} }}", site.serve_module("inner")),
    );
    site.world.write("stack/local.tf", "module l { source = \"./x/../local/\" }");
    run(&site, "init", 0);
    let lock = site.world.read(LOCK);
    let downloads = site.downloads();
    finish(&site, start(&site, "tofu", "stack", "providers"), 0);
    finish(&site, start(&site, "tofu", "stack", "init"), 0);
    assert_eq!((site.world.read(LOCK), site.downloads()), (lock.clone(), downloads));

    site.forget_installation();
    std::fs::remove_file(site.world.path(LOCK)).unwrap();
    finish(&site, start(&site, "tofu", "stack", "init"), 0);
    assert_eq!(site.world.read(LOCK), lock);
    let downloads = site.downloads();
    run(&site, "init", 0);
    assert_eq!(site.downloads(), downloads);
}

#[test]
#[ignore = "needs terragrunt on PATH"]
fn terragrunt_drives_two_stacks_of_which_one_needs_the_other() {
    let mut site = Site::new();
    site.set_env("TG_TF_PATH", OPGRAPH);
    site.set_env("TG_NON_INTERACTIVE", "true");
    site.set_env("TG_NO_COLOR", "true");
    let backend = |name: &str| {
        let path = site.world.path(&format!("{name}.tfstate"));
        format!(
            "remote_state {{\nbackend = \"local\"\nconfig = {{ path = {path:?} }}\n\
             generate = {{ path = \"backend.tf\", if_exists = \"overwrite\" }}\n}}\n"
        )
    };
    site.call(&site.serve_module("net"), None);
    site.world.write("live/network/main.tf", site.world.read("stack/main.tf"));
    site.world.write("live/network/terragrunt.hcl", backend("network"));
    site.world.write(
        "live/app/main.tf",
        "variable network {}\nresource terraform_data app { input = var.network }\n\
         output said { value = \"app on ${terraform_data.app.output}\" }",
    );
    let inputs = "dependency \"network\" { config_path = \"../network\" }\n\
                  inputs = { network = dependency.network.outputs.said }\n";
    site.world.write("live/app/terragrunt.hcl", backend("app") + inputs);

    let terragrunt = |dir, arguments| finish(&site, start(&site, "terragrunt", dir, arguments), 0);
    let said = terragrunt("live", "run --all apply");
    assert!(!said.contains("WARN"), "{said}");
    assert!(terragrunt("live/app", "output -raw said").contains("app on net"));
    terragrunt("live", "run --all -- plan -detailed-exitcode");
    terragrunt("live", "run --all destroy");
    assert!(!site.world.read("app.tfstate").contains("terraform_data"));
}

#[cfg(feature = "s3")]
#[test]
fn init_fetches_a_module_from_s3_once() {
    let site = super::s3::site();
    site.call("modules.s3.amazonaws.com/net%20v1/m.zip//sub", None);
    let said = run(&site, "init", 0);
    assert!(said.contains("from https://s3.amazonaws.com/modules/net%20v1/m.zip"), "{said}");
    run(&site, "init", 0);
    assert_eq!(site.downloads(), 1);
    assert!(run(&site, "plan", 0).contains("\"sub net\""));
}

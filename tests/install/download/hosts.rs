//! What a program that embeds the installer can ask of it.

use super::mock::{self, Ending, Reply};
use super::site::Site;
use crate::world::LOCK;
use expect_test::expect;
use futures::future::BoxFuture;
use opgraph::Stop;
use opgraph::config::LoadOptions;
use opgraph::diag::Diagnostic;
use opgraph::install::{
    InstallEvent, Installer, ModuleLocation, ModuleRequest, ModuleResolver, SourceKind,
};
use opgraph::state::State;
use std::sync::{Arc, Mutex};

/// Publishes the simulated cloud as a real plugin, which is this test program run again.
#[cfg(feature = "sim")]
fn publish_sim(site: &Site) {
    let this = std::env::current_exe().unwrap();
    let script = format!(
        "#!/bin/sh\nSERVE_SIM=1 exec '{}' from_an_empty_folder 3>&1 >/dev/null\n",
        this.display()
    );
    let archive = mock::zip(&[("terraform-provider-sim", script.as_bytes())]);
    site.registry.add_provider("hashicorp/sim", "1.0.0", &archive);
}

#[cfg(feature = "sim")]
#[tokio::test]
async fn from_an_empty_folder_to_an_applied_state() {
    use opgraph::provider::plugin::{ServeOptions, serve};
    use opgraph::{ApplyOptions, Engine, PlanOptions};
    if std::env::var_os("SERVE_SIM").is_some() {
        let handshake = std::fs::File::options().write(true).open("/dev/fd/3").unwrap();
        let options = ServeOptions::new(std::env::vars_os());
        return serve(&opgraph::provider::sim::Cloud::new(), options, handshake).await.unwrap();
    }

    let site = Site::new();
    publish_sim(&site);
    let serve_files = |path, text: &str| {
        site.registry.files.serve(path, Reply::ok(mock::zip(&[("main.tf", text.as_bytes())])))
    };
    let module = serve_files("/web.zip", "resource sim_object web { name = \"web\" }");
    site.registry.add_module("acme/web/sim", "1.0.0", &module);
    let installer = site.installer();
    installer
        .copy_module(&serve_files("/root.zip", "module web { source = \"acme/web/sim\" }"))
        .await
        .unwrap();
    let (config, report) = installer.prepare(&LoadOptions::new(), &State::default()).await.unwrap();
    assert_eq!(report.providers[0].signed_by.as_ref().map(String::len), Some(16));

    let engine = Engine::new().base_dir(site.world.path("stack")).plugins(site.world.installed());
    let plan = engine.plan(&config, PlanOptions::new()).await.unwrap();
    let applied = engine.apply(&plan, ApplyOptions::new()).await.unwrap();
    assert!(applied.state().object(&"module.web.sim_object.web".parse().unwrap()).is_some());

    // With the module gone, only the state still needs the provider.
    site.forget_installation();
    site.world.write("stack/main.tf", "");
    let (_, report) = installer.prepare(&LoadOptions::new(), applied.state()).await.unwrap();
    assert_eq!(site.world.outcome(Ok(report)), "installed sim 1.0.0\n");
    let skipping = installer.skip_provider("hashicorp/sim".parse().unwrap());
    assert!(
        skipping
            .prepare(&LoadOptions::new(), applied.state())
            .await
            .unwrap()
            .1
            .providers
            .is_empty()
    );
}

#[tokio::test]
async fn a_root_module_overwrites_nothing() {
    let site = Site::new();
    let source = site.serve_module("root");
    site.world.write("stack/sub", "mine");
    let mut outcomes = site.text(&site.installer().copy_module(&source).await.unwrap_err());
    outcomes += &site.text(&site.installer().copy_module("../").await.unwrap_err());
    site.world.write("stack/mine.tf.json", "{}");
    outcomes += &site.text(&site.installer().copy_module(&source).await.unwrap_err());
    expect![[r#"
        [invalid_option] Cannot install the root module: It would overwrite /stack/sub.
        [invalid_option] Cannot install the root module: A folder cannot be copied into itself.
        [invalid_option] Cannot install the root module: /stack has configuration files already.
    "#]]
    .assert_eq(&outcomes);
    assert_eq!(std::fs::read_dir(site.world.path("stack")).unwrap().count(), 2);
}

#[tokio::test]
async fn events_tell_of_each_fetch() {
    let site = Site::new();
    let archive = site.publish("1.0.0");
    site.require("acme/demo", "1.0.0");
    site.registry
        .files
        .edit(&archive, |replies| replies.insert(0, Reply::status(500).header("Retry-After", "0")));
    let source = site.serve_module("m").replace("://", "://user:hunter2@") + "?token=hunter2";
    site.world.write("stack/more.tf", format!("module m {{ source = {source:?} }}"));
    let lines = Arc::new(Mutex::new(String::new()));
    let log = Arc::clone(&lines);
    let installer = site.installer().on_event(move |dependency, event| {
        let line = match event {
            InstallEvent::Progress { received, total, .. } if *total != Some(*received) => return,
            InstallEvent::Progress { .. } => "all received".to_owned(),
            other => format!("{other:?}"),
        };
        *log.lock().unwrap() += &format!("{dependency}: {line}\n");
    });
    site.prepare_with(&installer).await;
    site.prepare_with(&installer).await;
    let lines =
        site.hide_ports(&lines.lock().unwrap()).replace(&opgraph::install::platform(), "PLATFORM");
    expect![[r#"
        module m: Started { version: None, from: "https://FILES/m.zip" }
        module m: all received
        module m: Finished { succeeded: true }
        provider registry.opentofu.org/acme/demo: Started { version: Some("1.0.0"), from: "https://FILES/acme/demo/1.0.0/PLATFORM.zip" }
        provider registry.opentofu.org/acme/demo: Retrying { cause: "https://FILES/acme/demo/1.0.0/PLATFORM.zip answered 500 Internal Server Error" }
        provider registry.opentofu.org/acme/demo: all received
        provider registry.opentofu.org/acme/demo: Finished { succeeded: true }
    "#]].assert_eq(&lines);
}

#[tokio::test]
async fn downloads_run_together_and_a_stop_ends_them() {
    let site = Site::new();
    let mut required = std::collections::BTreeMap::new();
    for name in ["acme/demo", "other/demo"] {
        site.registry.add_provider(name, "1.0.0", &super::site::demo("1.0.0"));
        let archive = format!("/{name}/1.0.0/{}.zip", opgraph::install::platform());
        site.registry.files.edit(&archive, |replies| {
            replies.insert(0, Reply { ending: Ending::Stalled, ..replies[0].clone() });
        });
        required.insert(name.parse().unwrap(), Vec::new());
    }
    let stop = Stop::new();
    let handle = stop.clone();
    let under_way = Mutex::new(std::collections::BTreeSet::new());
    let installer = site.installer().stop(&stop).on_event(move |dependency, event| {
        let mut under_way = under_way.lock().unwrap();
        if matches!(event, InstallEvent::Progress { .. }) {
            under_way.insert(dependency.clone());
        }
        if under_way.len() == 2 {
            handle.request();
        }
    });
    let wanted = required.clone();
    // Spawning it shows that the future can move between threads.
    let stopped =
        tokio::spawn(async move { installer.install_providers(&wanted).await }).await.unwrap();
    assert!(site.text(&stopped.unwrap_err()).starts_with("[stopped]"));
    assert!(!site.world.path(LOCK).exists());
    assert_eq!(site.installer().install_providers(&required).await.unwrap().providers.len(), 2);
}

#[test]
fn every_call_can_be_spawned() {
    fn is_send(_: impl Send) {}
    let site = Site::new();
    let installer = site.installer();
    let required = Default::default();
    is_send(installer.prepare(&LoadOptions::new(), &State::default()));
    is_send(installer.copy_module(""));
    is_send(installer.lock_providers(&required, &[]));
    is_send(installer.mirror_providers(&required, &[], "".as_ref()));
}

#[tokio::test]
async fn restrictions_hold_wherever_an_address_comes_from() {
    let site = Site::new();
    let api = &site.registry.api;
    let module = site.serve_module("allowed");
    site.registry.add_module("acme/net/any", "1.0.0", &module);
    let redirect = api.serve("/moved.zip", Reply::status(302).header("Location", &module));
    let only_api = site.installer().allow_hosts([api.host.as_str(), "*.127.0.0.1"]);
    let of_kinds = |kinds: &[SourceKind]| site.installer().allow_kinds(kinds.iter().copied());
    let cases: [(&str, &Installer); 8] = [
        ("acme/net/any", &only_api),
        (&redirect, &only_api),
        ("git::https://git.test/a.git", &only_api),
        ("oci://oci.test/a", &only_api),
        ("acme/net/any", &of_kinds(&[SourceKind::Http])),
        ("acme/net/any", &of_kinds(&[SourceKind::Registry])),
        ("/", &of_kinds(&[SourceKind::Git])),
        ("git::file:///r", &of_kinds(&[SourceKind::Git])),
    ];
    let mut outcomes = String::new();
    for (source, installer) in cases {
        site.call(source, None);
        outcomes += &site.prepare_with(installer).await;
    }
    site.publish("1.0.0");
    site.require("acme/demo", "1.0.0");
    outcomes += &site.prepare_with(&only_api).await;
    expect![[r#"
        [forbidden] Cannot install the module m (line 2): The host FILES is not allowed.
        [forbidden] Cannot install the module m (line 2): The host FILES is not allowed.
        [forbidden] Cannot install the module m (line 2): The host git.test:443 is not allowed.
        [forbidden] Cannot install the module m (line 2): The host oci.test:443 is not allowed.
        [forbidden] Cannot install the module m (line 2): Module sources of the kind Registry are not allowed.
        [forbidden] Cannot install the module m (line 2): Module sources of the kind Http are not allowed.
        [forbidden] Cannot install the module m (line 2): Module sources of the kind File are not allowed.
        [forbidden] Cannot install the module m (line 2): Module sources of the kind File are not allowed.
        [forbidden] Cannot install the provider acme/demo: The host FILES is not allowed.
    "#]].assert_eq(&outcomes);
    assert!(site.registry.files.asked().is_empty());

    site.call("acme/net/any", None);
    let enough = of_kinds(&[SourceKind::Registry, SourceKind::Http]).allow_hosts(["127.0.0.1"]);
    assert_eq!(site.prepare_with(&enough).await, "allowed");
}

/// Has version 1.2.0 of one module in a folder, and forbids another.
struct Shelf(String);

impl ModuleResolver for Shelf {
    fn resolve<'a>(
        &'a self,
        request: &'a ModuleRequest,
    ) -> BoxFuture<'a, Result<Option<ModuleLocation>, Diagnostic>> {
        Box::pin(async move {
            match request.package.as_str() {
                "registry.opentofu.org/acme/own/any" => {
                    Ok(Some(ModuleLocation::new(&self.0).version("1.2.0")))
                }
                "registry.opentofu.org/acme/banned/any" => {
                    Err(Diagnostic::error("It is banned here"))
                }
                _ => Ok(None),
            }
        })
    }
}

#[tokio::test]
async fn a_host_may_resolve_modules_itself() {
    let site = Site::new();
    for (name, text) in super::site::module_files("shelf/", "own") {
        site.world.write(&name, text);
    }
    let shelf = Shelf(site.world.path("shelf").display().to_string());
    let installer = site.installer().module_resolver(shelf).allow_kinds([SourceKind::Http]);
    let mut outcomes = String::new();
    for (source, version) in [
        ("acme/own/any//sub", Some("~> 1.0")),
        ("acme/own/any", Some("> 2")),
        ("acme/banned/any", None),
        (&site.serve_module("usual"), None),
    ] {
        site.call(source, version);
        outcomes += site.prepare_with(&installer).await.trim_end();
        outcomes += "\n";
    }
    expect![[r#"
        sub own
        [download] Cannot install the module m (line 2): The resolver gave no version that meets "> 2".
        [download] Cannot install the module m (line 2): It is banned here.
        usual
    "#]].assert_eq(&outcomes);
    assert!(site.registry.api.asked().is_empty());
}

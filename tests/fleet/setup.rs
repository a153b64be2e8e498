//! Pointing the command at a server: settings, good and bad, workspaces, and moving a state there.

use crate::cloud::STACK_SIZE;
use crate::folder::LOCKED;
use crate::servers::{self, SECRET};
use crate::site::{Server, Site};
use serde_json::{Value as Json, json};

on_both_stores!(
    a_bad_server_is_named_before_any_change,
    a_held_lock_is_named_and_can_be_waited_for,
    workspaces_are_shared_with_tofu,
    a_local_state_moves_to_the_server,
);

fn changed(site: &Site, setting: &str, value: impl Into<Json>) -> Json {
    let (_, mut settings) = site.backend();
    settings[setting] = value.into();
    settings
}

fn a_bad_server_is_named_before_any_change(site: &Site) {
    let refuses = |settings: Json, cause: &str| {
        let folder = site.bare_folder();
        servers::write_backend(&folder.dir, site.backend().0, &settings);
        folder.opgraph(&site.init()).fails(cause);
        folder.opgraph("apply -auto-approve").fails("Error");
        assert!(!folder.dir.join("terraform.tfstate").exists());
    };
    let (folder, closed) = (site.initialized_folder(), servers::free_port());
    match &site.server {
        Server::None | Server::Other { .. } => panic!("there is no such server"),
        Server::Postgres(server) => {
            let url =
                |from: &str, to: &str| changed(site, "conn_str", server.url().replace(from, to));
            refuses(url(&format!(":{}/", server.port), &format!(":{closed}/")), "refused");
            refuses(url(SECRET, &SECRET.repeat(2)), "authentication failed");
            refuses(url("/postgres?", "/missing?"), "\"missing\" does not exist");
            server.halt();
            folder.opgraph("apply -auto-approve").fails(&format!("127.0.0.1:{}", server.port));
        }
        Server::S3(_, server) => {
            refuses(servers::s3_settings(closed, "state"), "refused");
            refuses(changed(site, "bucket", "missing"), "NoSuchBucket");
            server.refuse_credentials();
            refuses(site.backend().1, "InvalidAccessKeyId");
            folder.opgraph("apply -auto-approve").fails("InvalidAccessKeyId");
        }
    }
    assert_eq!(site.cloud.changes(), 0);
}

fn a_held_lock_is_named_and_can_be_waited_for(site: &Site) {
    let (first, second) = (site.initialized_folder(), site.initialized_folder());
    site.cloud.close_gate("top");
    let mut holder = first.opgraph("apply -auto-approve");
    holder.until("every object is made", |_| site.cloud.live().len() == STACK_SIZE);
    let refusal = second.opgraph("plan").fails(LOCKED);
    assert!(refusal.contains("opgraph") && refusal.contains("apply"), "{refusal}");
    second.opgraph("force-unlock -force not-its-id").fails("Cannot remove the lock");
    assert_eq!(
        second.tracked().len(),
        STACK_SIZE - 1,
        "reading needs no lock, and sees the journal"
    );

    let mut waiter = second.opgraph("plan -detailed-exitcode -lock-timeout=2m");
    waiter.until("it waits", |waiter| waiter.output().contains("Waiting for the state's lock"));
    site.cloud.open_gate("top");
    holder.succeeds();
    waiter.succeeds();
}

fn workspaces_are_shared_with_tofu(site: &Site) {
    let (ours, theirs) = (site.initialized_folder(), site.folder());
    theirs.tofu(&site.init()).succeeds();
    theirs.tofu("workspace new theirs").succeeds();
    ours.opgraph("workspace new ours").succeeds();
    ours.opgraph("apply -auto-approve").succeeds();
    theirs.in_workspace("ours").tofu("plan -detailed-exitcode").succeeds();
    assert_eq!(
        ours.in_workspace("theirs").tracked().len() + ours.in_workspace("default").tracked().len(),
        0
    );

    let odd = shlex::try_quote("it's; DROP \"é\" %2F?#&").unwrap();
    ours.opgraph(&format!("workspace new {odd}")).succeeds();
    let listed = ours.opgraph("workspace list").succeeds();
    assert_eq!(listed, "  default\n* it's; DROP \"é\" %2F?#&\n  ours\n  theirs\n");
    ours.opgraph("workspace select default").succeeds();
    ours.opgraph(&format!("workspace delete {odd}")).succeeds();
    ours.opgraph("workspace delete ours").fails("is not empty");
    ours.in_workspace("ours").opgraph("destroy -auto-approve").succeeds();
    ours.opgraph("workspace delete ours").succeeds();
    assert_eq!(
        theirs.tofu("workspace list -no-color").succeeds().trim_end(),
        "  default\n* theirs"
    );
}

/// Follows docs/stores.md, with the secret settings given by `-backend-config`.
fn a_local_state_moves_to_the_server(site: &Site) {
    let folder = site.bare_folder();
    folder.opgraph(&site.init()).succeeds();
    folder.opgraph("apply -auto-approve").succeeds();
    folder.write("moving.tfstate", &folder.opgraph("state pull").succeeds());

    let (kind, mut settings) = site.backend();
    let mut take = |name: &str| settings.as_object_mut().unwrap().remove(name);
    let flags = match take("conn_str") {
        Some(url) => format!("-backend-config=conn_str={url}"),
        None => {
            folder.write("keys.hcl", &format!("secret_key = {}\n", take("secret_key").unwrap()));
            format!("-backend-config=keys.hcl -backend-config=key={}", take("key").unwrap())
        }
    };
    servers::write_backend(&folder.dir, kind, &settings);
    folder.opgraph("plan").fails("init");
    folder.opgraph(&format!("{} -reconfigure {flags}", site.init())).succeeds();
    folder.opgraph("state push moving.tfstate").succeeds();
    let fresh = site.initialized_folder();
    fresh.opgraph("plan -detailed-exitcode").succeeds();

    fresh.opgraph("apply -auto-approve -var revision=2").succeeds();
    folder.opgraph("state push moving.tfstate").fails("serial");
    let stranger =
        json!({"version": 4, "serial": 99, "lineage": "another", "outputs": {}, "resources": []});
    folder.write("stranger.tfstate", &stranger.to_string());
    folder.opgraph("state push stranger.tfstate").fails("lineage");
    assert_eq!((site.cloud.live().len(), site.cloud.live()), (STACK_SIZE, folder.tracked()));
}

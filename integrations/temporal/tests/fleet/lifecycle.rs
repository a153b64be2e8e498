//! Stacks on workers that stay up.

use crate::history;
use crate::servers::{SECRET, eventually, run};
use crate::site::{CHAIN, PG_BACKEND, Site};
use opgraph_temporal::Phase;
use std::process::Command;

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn only_the_plan_that_is_named_is_applied() {
    let site = Site::start();
    site.write_stack("chain", CHAIN);
    site.submit("web", "chain", &format!("--var password={SECRET}"));
    eventually("it is listed with no worker", || site.succeeds("list").contains("web    queued"));
    let _worker = site.worker("one", "");

    let (code, line) = site.run("wait web");
    assert!(code == 3 && line.contains("3 to add"), "{line}");
    let first = site.status("web").plan.unwrap().id;
    let diff = site.shows("web", &format!("approve web {first}"));
    assert!(diff.contains("record_object.a will be created") && !diff.contains(SECRET), "{diff}");
    site.fails("approve web another", "Its plan is not \"another\"");
    site.fails("submit web chain", "Let that submission end first");
    site.fails("forget web", "Let that submission end first");
    site.fails("approve nobody x", "There is no stack named nobody");
    site.succeeds(&format!("reject web {first}"));
    site.fails("wait web", "web: rejected");
    site.fails(&format!("approve web {first}"), "No plan awaits approval");
    assert!(site.cloud.live().is_empty());

    // The folder is copied when it is submitted.
    site.submit("web", "chain", &format!("--var password={SECRET}"));
    site.write_stack("chain", "");
    site.reaches("web", Phase::AwaitingApproval);
    site.fails(&format!("approve web {first}"), "Its plan is not");
    let stored = site.postgres.sql("SELECT data FROM opgraph_fleet.states");
    assert!(stored.contains("nonce") && !stored.contains(SECRET));
    site.approve("web");
    assert_eq!(site.succeeds("wait web"), "web: applied\n");
    assert_eq!(site.cloud.names(), ["web.a", "web.b", "web.c"]);
    assert_eq!(site.cloud.live(), site.tracked("web"));
    site.fails("cancel web", "There is nothing to cancel");
    eventually("only the diff is kept", || site.documents() == ["report"]);

    site.submit("web", "chain", "--destroy");
    site.approve("web");
    site.reaches("web", Phase::Destroyed);
    assert!(site.cloud.live().is_empty());
    site.succeeds("forget web");
    site.fails("show web", "There is no stack named web");
    assert!(site.documents().is_empty());
    history::assert_no_secret(&site);
    history::record(&site, "web", "approvals");
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn a_stack_waits_for_the_outputs_that_it_reads_and_asks_for_each_round() {
    let site = Site::start();
    let _worker = site.worker("one", "");
    site.write_stack("chain", CHAIN);
    let app = r#"
        data "terraform_remote_state" "network" {
          backend   = "pg"
          workspace = "network"
        }
        resource "record_object" "first" {
          name = "app.first"
          uses = data.terraform_remote_state.network.outputs.last
        }
        resource "record_object" "later" {
          count = length(split("~", record_object.first.id))
          name  = "app.later${count.index}"
        }"#;
    site.write_stack("app", app);
    site.fails("submit app app --after network", "There is no stack named network");
    site.submit("network", "chain", "");
    site.submit("app", "app", "--after network");
    site.reaches("app", Phase::Waiting);
    site.shows("app", "app: waiting (for network)");

    let id = site.reaches("network", Phase::AwaitingApproval).plan.unwrap().id;
    site.succeeds(&format!("reject network {id}"));
    site.reaches("network", Phase::Rejected);
    site.fails("submit network chain --after app", "circle: network after app after network");
    assert_eq!(site.status("app").phase, Phase::Waiting);
    site.submit("network", "chain", "--auto-approve");

    assert_eq!(site.reaches("app", Phase::AwaitingApproval).plan.unwrap().deferred, 1);
    let first = site.approve("app");
    let second =
        site.until("app", |status| status.round == 2 && status.phase == Phase::AwaitingApproval);
    assert_eq!(second.plan.unwrap().add, 2);
    assert_eq!(site.cloud.used_by("app.first"), site.cloud.id_of("network.c").unwrap());
    site.fails(&format!("approve app {first}"), "Its plan is not");
    assert_eq!(site.cloud.id_of("app.later0"), None);
    site.approve("app");
    site.reaches("app", Phase::Applied);
    assert_eq!(site.tracked("app").len(), 3);

    // One that is applied already keeps nobody waiting, and a plan without changes needs no approval.
    site.submit("app", "app", "--after network");
    site.reaches("app", Phase::Applied);

    site.submit("spare", "chain", "");
    site.submit("app", "app", "--after spare");
    site.reaches("app", Phase::Waiting);
    site.succeeds("cancel spare");
    site.reaches("spare", Phase::Cancelled);
    site.succeeds("forget spare");
    site.fails("wait app", "the stack spare is gone");
    history::assert_no_secret(&site);
    history::record(&site, "app", "rounds");
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn drift_is_reported_and_left_alone_and_the_history_stays_short() {
    let site = Site::start();
    let _worker = site.worker("one", "");
    site.write_stack("chain", CHAIN);
    site.submit("web", "chain", "--auto-approve --drift-every 1s");
    let drift = site.until("web", |status| status.drift.is_some()).drift.unwrap();
    assert_eq!((drift.plan, drift.problem), (None, None));

    site.cloud.remove(&site.cloud.id_of("web.c").unwrap());
    let drifted = site.until("web", |status| status.drift.as_ref().unwrap().plan.is_some());
    site.shows("web", "drifted: 1 to add, 0 to change, 0 to destroy");
    site.fails(
        &format!("approve web {}", drifted.drift.unwrap().plan.unwrap().id),
        "No plan awaits",
    );
    eventually("the workflow continues as new", || history::all(&site).len() > 1);
    let checked_at = site.status("web").drift.unwrap().checked_at;
    site.until("web", |status| status.drift.as_ref().unwrap().checked_at > checked_at);
    assert_eq!(site.succeeds("list --json").lines().count(), 1);
    assert_eq!(site.cloud.names(), ["web.a", "web.b"]);
    assert!(site.documents().len() <= 4, "{:?}", site.documents());

    site.submit("web", "chain", "--auto-approve");
    assert!(site.reaches("web", Phase::Applied).drift.is_none());
    assert_eq!(site.cloud.names(), ["web.a", "web.b", "web.c"]);
    history::assert_no_secret(&site);
    history::record(&site, "web", "drift");
}

#[test]
#[ignore = "needs temporal, PostgreSQL and git"]
fn a_git_address_is_fetched_once_and_its_credentials_stay_out_of_the_history() {
    let mut site = Site::start();
    site.write("repo/envs/prod/backend.tf", PG_BACKEND);
    site.write("repo/envs/prod/main.tf", "module \"m\" {\n  source = \"../../m\"\n}\n");
    let module =
        "resource \"record_object\" \"a\" {\n  name = \"one\"\n  uses = abspath(path.root)\n}\n";
    site.write("repo/m/main.tf", module);
    let repo = site.dir.path().join("repo");
    let git = |line: &str| {
        let mut command = Command::new("git");
        command.current_dir(&repo).env("GIT_CONFIG_GLOBAL", "/dev/null");
        run(command
            .args("-c user.name=Test -c user.email=test@localhost".split(' '))
            .args(line.split(' ')))
    };
    for line in ["init -qb main", "add .", "commit -qm One"] {
        git(line);
    }
    // Git itself turns this address into the folder, so nothing is sent to it.
    let url =
        format!("https://token:{SECRET}@127.0.0.1:{}/stacks.git", crate::servers::free_port());
    site.write(".gitconfig", &format!("[url \"file://{}\"]\ninsteadOf = {url}\n", repo.display()));
    site.env.insert("GIT_CONFIG_NOSYSTEM".into(), "1".into());
    let _worker = site.worker("one", "");

    site.submit("web", &format!("git::{url}?ref=main"), "--dir envs/prod");
    site.submit("lost", &format!("git::{url}?ref=nowhere"), "");
    site.reaches("web", Phase::AwaitingApproval);
    site.write("repo/m/main.tf", &module.replace("one", "two"));
    git("commit -qam Two");
    site.approve("web");
    site.reaches("web", Phase::Applied);
    assert_eq!(site.cloud.names(), ["one"]);
    assert!(site.cloud.used_by("one").ends_with("/envs/prod"));

    assert_eq!(site.reaches("lost", Phase::Failed).problem.unwrap(), "a download failed");
    assert!(!site.shows("lost", "nowhere").contains(SECRET));
    history::assert_no_secret(&site);
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn a_plan_that_has_gone_stale_is_made_and_approved_anew() {
    let site = Site::start();
    let _worker = site.worker("one", "");
    site.write_stack("chain", CHAIN);
    site.submit("web", "chain", "");
    site.reaches("web", Phase::AwaitingApproval);
    site.write_stack("other", "resource \"record_object\" \"x\" { name = \"intruder\" }");
    site.succeeds("submit other other --workspace web --auto-approve");
    site.reaches("other", Phase::Applied);

    let stale = site.approve("web");
    let status = site.reaches("web", Phase::AwaitingApproval);
    let plan = status.plan.unwrap();
    assert!(plan.id != stale && plan.destroy == 1, "{plan:?}");
    assert!(status.problem.unwrap().contains("the state changed"));
    assert_eq!(site.cloud.names(), ["intruder"]);
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn an_encrypted_stack_gets_its_passphrase_and_ephemeral_variables_again_for_the_apply() {
    let site = Site::start();
    let _worker = site.worker("one", "");
    site.write_stack("chain", CHAIN);
    let encryption = r#"
        variable "passphrase" { sensitive = true }
        variable "token" { ephemeral = true }
        terraform {
          encryption {
            key_provider "pbkdf2" "main" {
              passphrase = var.passphrase
              iterations = 200000
            }
            method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
            state { method = method.aes_gcm.main }
            plan { method = method.aes_gcm.main }
          }
        }"#;
    site.write("chain/encryption.tf", encryption);
    site.write(
        "secret.tfvars",
        &format!("passphrase = \"{SECRET}\"\ntoken = \"{SECRET}\"\npassword = \"{SECRET}\"\n"),
    );
    site.submit("web", "chain", "--var-file secret.tfvars --auto-approve");
    site.reaches("web", Phase::Applied);
    assert_eq!(site.cloud.live().len(), 3);
    let state = site.postgres.sql("SELECT data FROM terraform_remote_state.states");
    assert!(state.contains("encrypted_data") && !state.contains(SECRET));
    history::assert_no_secret(&site);
}

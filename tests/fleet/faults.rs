//! Workers that die, and servers that go away, in the middle of an apply.

use crate::cloud::{STACK_SIZE, address_of};
use crate::folder::{Folder, LOCKED, Run};
use crate::site::Site;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

on_both_stores!(twenty_kills_lose_no_object, a_server_restart_loses_no_object);
on_other_stores!(twenty_kills_lose_no_object);

/// Does as an operator would, and leaves no lock.
fn break_dead_lock(site: &Site, folder: &Folder) {
    if site.keeps_dead_locks() {
        let refusal = folder.opgraph("plan").fails(LOCKED);
        let id = refusal.split_once("lock ID ").unwrap().1.split('.').next().unwrap();
        folder.opgraph(&format!("force-unlock -force {id}")).succeeds();
    } else {
        // The server needs a moment to see that a connection has ended.
        folder.opgraph("plan -lock-timeout=1m").succeeds();
    }
}

/// Checks that each live object is in the state, or is the one object of a pending create and not yet used by
/// another. Gives those of the second kind, and the pending creates.
#[track_caller]
pub fn check_nothing_is_lost(
    site: &Site,
    folder: &Folder,
    workspace: &str,
) -> (Vec<String>, BTreeSet<String>) {
    let (tracked, pending, mut live) =
        (folder.tracked(), folder.pending_creates(), site.cloud.live());
    live.retain(|id| id.starts_with(workspace));
    let used: BTreeSet<String> = live.iter().flat_map(|id| site.cloud.used_by(id)).collect();
    let (untracked, mut unclaimed) =
        (Vec::from_iter(live.difference(&tracked).cloned()), pending.clone());
    for id in &untracked {
        assert!(
            unclaimed.remove(address_of(id)),
            "{id} is lost\ntracked: {tracked:#?}\npending: {pending:#?}"
        );
        assert!(!used.contains(id), "{id} was used before it was recorded");
    }
    (untracked, pending)
}

/// Deletes the objects of pending creates and clears the entries, so that none can hide a later loss.
fn settle_pending(site: &Site, folder: &Folder) -> usize {
    let (untracked, pending) = check_nothing_is_lost(site, folder, "default");
    for id in &untracked {
        site.cloud.remove(id).unwrap();
    }
    if !pending.is_empty() {
        let flags: String = pending.iter().map(|address| format!(" '-clear={address}'")).collect();
        folder.opgraph(&format!("state pending -lock-timeout=1m{flags}")).succeeds();
    }
    untracked.len()
}

#[track_caller]
fn check_converged(site: &Site, folder: &Folder, variables: &str) {
    folder.opgraph(&format!("plan -detailed-exitcode {variables}")).succeeds();
    assert_eq!((site.cloud.live().len(), site.cloud.live()), (STACK_SIZE, folder.tracked()));
}

fn twenty_kills_lose_no_object(site: &Site) {
    let (mut random, mut folder, mut were_pending) =
        (fastrand::Rng::with_seed(7), site.initialized_folder(), 0);
    // No apply can end before it is killed, however slow this thread is.
    site.cloud.close_gate("top");
    for round in 0..20 {
        let goal = site.cloud.changes() + random.usize(1..=STACK_SIZE);
        let mut apply = folder.opgraph(&format!("apply -auto-approve -var revision={round}"));
        apply.until("the apply is under way", |_| is_soon(|| site.cloud.changes() >= goal));
        std::thread::sleep(Duration::from_millis(random.u64(0..10)));
        apply.kill();
        std::fs::remove_dir_all(&folder.dir).unwrap();

        folder = site.initialized_folder();
        break_dead_lock(site, &folder);
        were_pending += settle_pending(site, &folder);
    }
    site.cloud.open_gate("top");
    folder.opgraph("apply -auto-approve -var revision=19").succeeds();
    check_converged(site, &folder, "-var revision=19");
    let made = STACK_SIZE + site.cloud.deleted().len();
    println!(
        "{}: 20 kills, {made} objects made, {were_pending} of them named as pending, 0 lost",
        site.backend().0
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_hundred_killed_plans_are_resumed_elsewhere_and_make_no_object_twice() {
    let site = &Site::on_postgres();
    let (mut random, mut folder) = (fastrand::Rng::with_seed(7), site.initialized_folder());
    let made = || site.cloud.live().len() + site.cloud.deleted().len();
    let (mut revision, mut kills, mut held) = (0, 0, 0);
    while kills < 100 {
        revision += 1;
        folder.opgraph(&format!("plan -out=saved -var revision={revision}")).succeeds();
        let saved = std::fs::read(folder.dir.join("saved")).unwrap();
        let (before, goal) = (made(), site.cloud.changes() + random.usize(1..2 * STACK_SIZE));
        let apply = folder.opgraph("apply -lock-timeout=1m saved");
        kills += usize::from(apply.kill_when(|| site.cloud.changes() >= goal));
        std::fs::remove_dir_all(&folder.dir).unwrap();

        folder = site.initialized_folder();
        std::fs::write(folder.dir.join("saved"), saved).unwrap();
        let resume = || folder.opgraph("apply -lock-timeout=1m -resume saved");
        let (status, output) = resume().end();
        let mut strays = 0;
        if status != Some(0) {
            assert!(output.contains("Held, because"), "{output}");
            // This fails if a pending create has two objects, or one beside the one that is stored.
            strays = settle_pending(site, &folder);
            held += 1;
            resume().succeeds();
        }
        assert_eq!(made() - before, STACK_SIZE + strays, "revision {revision}");
        assert_eq!(site.cloud.live(), folder.tracked());
    }
    check_converged(site, &folder, &format!("-var revision={revision}"));
    println!(
        "100 kills in {revision} plans, {held} of them held for a pending create, 0 made twice"
    );
}

/// Looks often for half a second, since a whole apply can fit between two ordinary polls.
fn is_soon(is_so: impl Fn() -> bool) -> bool {
    let began = Instant::now();
    while !is_so() && began.elapsed() < Duration::from_millis(500) {
        std::thread::sleep(Duration::from_millis(1));
    }
    is_so()
}

/// Takes the server away while four creates are running, and then lets them answer.
fn apply_into_outage(site: &Site, folder: &Folder) -> Run {
    site.cloud.close_gate("middle");
    let mut apply = folder.opgraph("apply -auto-approve");
    apply.until("the middle tier exists", |_| site.cloud.live().len() == STACK_SIZE - 1);
    site.halt_server();
    site.cloud.open_gate("middle");
    apply
}

/// The run gives up: at once in PostgreSQL, where the lock is gone, and after its retries in S3.
fn a_server_restart_loses_no_object(site: &Site) {
    let folder = site.initialized_folder();
    apply_into_outage(site, &folder).fails("errored.tfstate");
    assert_eq!(
        site.cloud.live().len(),
        STACK_SIZE - 1,
        "a change started with no store to record it"
    );
    site.resume_server();

    // The server alone accounts for every object, and the saved file has the ids that it lacks.
    let fresh = site.initialized_folder();
    break_dead_lock(site, &fresh);
    assert_eq!(check_nothing_is_lost(site, &fresh, "default").0.len(), 4);
    folder.opgraph("state push errored.tfstate").succeeds();
    assert_eq!((fresh.tracked(), fresh.pending_creates()), (site.cloud.live(), BTreeSet::new()));

    fresh.opgraph("apply -auto-approve").succeeds();
    check_converged(site, &fresh, "");
    assert_eq!(site.cloud.deleted(), BTreeSet::new());
}

#[test]
#[ignore = "needs moto_server"]
fn an_apply_outlasts_a_short_s3_outage() {
    let site = Site::on_s3();
    let folder = site.initialized_folder();
    let apply = apply_into_outage(&site, &folder);
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!(
        site.cloud.live().len(),
        STACK_SIZE - 1,
        "a change started with no store to record it"
    );
    site.resume_server();
    apply.succeeds();
    check_converged(&site, &folder, "");
    assert_eq!((site.cloud.deleted(), folder.pending_creates()), Default::default());
}

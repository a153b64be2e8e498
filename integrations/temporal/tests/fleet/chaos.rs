//! Many stacks at once: on workers that are killed and paused, and for their speed.

use crate::cloud::name_in;
use crate::history;
use crate::servers::{SECRET, eventually};
use crate::site::{CHAIN, Site, Worker};
use futures::StreamExt;
use opgraph_temporal::{Name, Phase, Resolution, Status, Submission};
use rustix::process::Signal;
use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const STACKS: usize = 200;
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(5);
const KILL_INTERVAL: Duration = Duration::from_secs(3);
const KILLS_BEFORE_PAUSE: usize = 5;
const LONGEST_RUN: Duration = Duration::from_secs(900);

fn stack(number: usize) -> Name {
    format!("s{number:03}").parse().unwrap()
}

fn submit(site: &Site, numbers: Range<usize>, options: impl Fn(usize, Submission) -> Submission) {
    site.write_stack("chain", CHAIN);
    let submissions = numbers.map(async |number| {
        let name = stack(number);
        let submission = Submission::folder(site.dir.path().join("chain")).workspace(name.as_str());
        site.fleet
            .submit(&name, options(number, submission.variable("password", SECRET)))
            .await
            .unwrap();
    });
    site.runtime.block_on(futures::stream::iter(submissions).buffer_unordered(4).collect::<()>());
}

/// Approves each plan that asks, until every stack has ended or is parked.
fn approve_until_settled(site: &Site) -> Vec<Status> {
    let deadline = Instant::now() + LONGEST_RUN;
    let is_settled = |status: &Status| status.phase.has_ended() || status.phase == Phase::Parked;
    site.runtime.block_on(async {
        loop {
            let mut listed = site.fleet.list().await.unwrap();
            if listed.len() == STACKS && listed.iter().all(is_settled) {
                // The list may be behind.
                for status in &mut listed {
                    *status = site.fleet.status(&status.stack).await.unwrap();
                }
                if listed.iter().all(is_settled) {
                    return listed;
                }
            }
            assert!(Instant::now() < deadline, "{}", site.run("list").1);
            let asking = listed.iter().filter(|status| status.phase == Phase::AwaitingApproval);
            let approvals = asking.map(async |status| {
                // One that is refused has been approved already.
                _ = site.fleet.approve(&status.stack, &status.plan.as_ref().unwrap().id).await;
            });
            futures::future::join_all(approvals).await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    })
}

/// Kills and replaces one worker after another. The first is paused for a while instead, in the middle of a
/// create, and continued once another worker has been given that apply.
fn disturb(site: &Site, workers: &mut [Worker], is_over: &AtomicBool) -> usize {
    let deadline = Instant::now() + LONGEST_RUN;
    let mut paused_at = None;
    let mut is_continued = false;
    let mut kills = 0;
    while !is_over.load(Ordering::Relaxed) && Instant::now() < deadline {
        std::thread::sleep(KILL_INTERVAL);
        let is_locked_out = || site.status("s000").problem.is_some_and(|it| it.contains("locked"));
        match paused_at {
            None if kills == KILLS_BEFORE_PAUSE => {
                workers[0].signal(Signal::STOP);
                site.cloud.open_gate("s000.b");
                paused_at = Some(Instant::now());
            }
            Some(time)
                if !is_continued && time.elapsed() > HEARTBEAT_TIMEOUT * 3 && is_locked_out() =>
            {
                workers[0].signal(Signal::CONT);
                is_continued = true;
            }
            _ => {}
        }
        let victim = 1 + kills % (workers.len() - 1);
        workers[victim].signal(Signal::KILL);
        workers[victim] = site.worker(&format!("worker{victim}"), "");
        kills += 1;
    }
    assert!(is_continued, "The stacks were done before the paused worker went on.");
    kills
}

/// Lets the other thread end when this one panics.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Checks the provider's record against the states, and gives the objects that only a pending create names.
fn audit(site: &Site, statuses: &[Status]) -> BTreeSet<String> {
    let live = site.cloud.live();
    let mut tracked = BTreeSet::new();
    let mut pending = BTreeSet::new();
    for status in statuses {
        let ids = site.tracked(status.stack.as_str());
        match status.phase {
            Phase::Applied => assert_eq!(ids.len(), 3, "{status:?}"),
            Phase::Parked => assert_ne!(status.pending().count(), 0, "{status:?}"),
            _ => panic!("{}", site.run(&format!("show {}", status.stack)).1),
        }
        tracked.extend(ids);
        pending
            .extend(status.pending().map(|address| format!("{}.{}", status.stack, address.name())));
    }
    let names: BTreeSet<&str> = live.iter().map(|id| name_in(id)).collect();
    assert_eq!(names.len(), live.len(), "An object was made twice.");
    assert!(tracked.is_subset(&live), "A state has an object that does not exist.");
    let untracked = &live - &tracked;
    for id in &untracked {
        assert!(pending.contains(name_in(id)), "{id} is lost.");
    }
    untracked
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn no_object_is_lost_or_made_twice_while_workers_are_killed_and_paused() {
    let site = Site::start();
    let options = |number: usize, submission: Submission| {
        let slow = submission.variable("milliseconds", "400");
        slow.heartbeat_timeout(HEARTBEAT_TIMEOUT).auto_approve(number.is_multiple_of(2))
    };
    let began = Instant::now();
    let mut workers = vec![site.worker("worker0", "")];
    site.cloud.close_gate("s000.b");
    submit(&site, 0..1, options);
    site.await_object("s000.b");
    workers.extend((1..4).map(|number| site.worker(&format!("worker{number}"), "")));
    let is_over = AtomicBool::new(false);
    let (statuses, kills) = std::thread::scope(|scope| {
        let disturbing = scope.spawn(|| disturb(&site, &mut workers, &is_over));
        let ending = SetOnDrop(&is_over);
        submit(&site, 1..STACKS, options);
        let statuses = approve_until_settled(&site);
        drop(ending);
        (statuses, disturbing.join().unwrap())
    });
    let elapsed = began.elapsed().as_secs();
    let untracked = audit(&site, &statuses);
    assert!(site.cloud.deleted().is_empty());
    let logs: String = workers.iter().map(Worker::log).collect();
    let resumed = logs
        .lines()
        .filter(|line| line.contains(": apply, ") && !line.contains("attempt 1,"))
        .count();
    let locked_out = logs.matches("the state is locked").count();
    assert!(resumed > 0, "No apply was cut off.");

    // A person would now look for each object, and import it or say that there is none.
    let parked: Vec<_> = statuses.iter().filter(|status| status.phase == Phase::Parked).collect();
    let answers = parked.iter().map(async |status| {
        let address = status.pending().next().unwrap();
        let found = site.cloud.id_of(&format!("{}.{}", status.stack, address.name()));
        let resolution = found.map_or(Resolution::Absent, Resolution::Exists);
        site.fleet.resolve(&status.stack, address, resolution).await.unwrap();
    });
    site.runtime.block_on(futures::stream::iter(answers).buffer_unordered(16).collect::<()>());
    let statuses = approve_until_settled(&site);
    assert!(statuses.iter().all(|status| status.phase == Phase::Applied));
    assert!(audit(&site, &statuses).is_empty() && site.cloud.deleted().is_empty());
    assert_eq!(site.cloud.live().len(), STACKS * 3);
    assert!(history::assert_no_secret(&site) >= STACKS);
    println!(
        "{STACKS} stacks in {elapsed} s, with {kills} kills: {} applied, {} parked, of which {} had made the \
         object. {resumed} applies were taken over, and {locked_out} steps met a held lock.",
        STACKS - parked.len(),
        parked.len(),
        untracked.len()
    );
}

/// The processor time of a process and of the children that it has waited for. Linux only.
fn cpu_seconds(pid: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit(") ").next().unwrap().split(' ');
    fields.skip(11).take(4).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

#[test]
#[ignore = "a measurement, which needs temporal, PostgreSQL and an idle machine"]
fn throughput() {
    for (milliseconds, count) in [(0, 1), (0, 4), (1000, 1), (1000, 4)] {
        let site = Site::start();
        submit(&site, 0..STACKS, |_, it| {
            it.auto_approve(true).variable("milliseconds", &milliseconds.to_string())
        });
        let servers = [site.temporal.process.as_ref().unwrap().0.id(), site.postgres.pid()];
        let before = servers.map(cpu_seconds);
        let began = Instant::now();
        let workers: Vec<_> =
            (0..count).map(|number| site.worker(&format!("worker{number}"), "")).collect();
        for number in 0..STACKS {
            site.reaches(stack(number).as_str(), Phase::Applied);
        }
        eventually("all is tidied", || site.documents().len() == STACKS);
        let seconds = began.elapsed().as_secs_f64();
        let in_workers: f64 = workers.iter().map(|worker| cpu_seconds(worker.process.0.id())).sum();
        let after = servers.map(cpu_seconds);
        assert_eq!(site.cloud.live().len(), STACKS * 3);
        println!(
            "{count} workers, {milliseconds} ms a create: {:.0} stacks a minute. In {seconds:.0} s, CPU of \
             workers {in_workers:.0} s, Temporal {:.0} s, PostgreSQL {:.0} s; {} plugin starts.",
            STACKS as f64 * 60.0 / seconds,
            after[0] - before[0],
            after[1] - before[1],
            site.cloud.processes().len()
        );
    }
}

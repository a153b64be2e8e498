//! Several runs, of one tool or of both, that want the same state.

use crate::cloud::STACK_SIZE;
use crate::folder::{Folder, LOCKED, Run};
use crate::site::Site;
use std::collections::BTreeSet;

on_both_stores!(tofu_and_opgraph_take_turns, racing_workers_create_each_object_once);
on_other_stores!(tofu_and_opgraph_take_turns);

type Tool = fn(&Folder, &str) -> Run;

fn tofu_and_opgraph_take_turns(site: &Site) {
    let tofu: (Tool, _) = (Folder::tofu, site.folder());
    let opgraph: (Tool, _) = (Folder::opgraph, site.initialized_folder());
    tofu.1.tofu(&site.init()).succeeds();
    let turns = [(&tofu, &opgraph), (&opgraph, &tofu), (&tofu, &opgraph)];
    for (revision, ((holder, holders_folder), (other, others_folder))) in
        turns.into_iter().enumerate()
    {
        let (earlier, variable) = (site.cloud.live(), format!("-var revision={revision}"));
        site.cloud.close_gate("top");
        let mut apply = holder(holders_folder, &format!("apply -auto-approve {variable}"));
        apply.until("every object is made", |_| {
            site.cloud.live().difference(&earlier).count() == STACK_SIZE
        });
        other(others_folder, "destroy -auto-approve").fails(LOCKED);
        site.cloud.open_gate("top");
        apply.succeeds();

        other(others_folder, &format!("plan -detailed-exitcode -lock-timeout=1m {variable}"))
            .succeeds();
        assert_eq!((site.cloud.live().len(), site.cloud.live()), (STACK_SIZE, opgraph.1.tracked()));
    }
    opgraph.1.opgraph("destroy -auto-approve -lock-timeout=1m").succeeds();
    tofu.1.tofu("plan -destroy -detailed-exitcode").succeeds();
    assert_eq!((site.cloud.live().len(), site.cloud.deleted().len()), (0, 3 * STACK_SIZE));
}

/// All eight set upon each stack at the same moment, the first of them in an empty database or bucket.
fn racing_workers_create_each_object_once(site: &Site) {
    const PAIR: &str = r#"
        resource "folder_object" "a" { name = "${terraform.workspace} a" }
        resource "folder_object" "b" { name = "${terraform.workspace} b ${length(folder_object.a.id)}" }
    "#;
    let workers: Vec<Folder> = (0..8).map(|_| site.initialized_folder()).collect();
    for worker in &workers {
        worker.write("main.tf", PAIR);
    }
    let (mut tracked, mut refused) = (BTreeSet::new(), 0);
    for stack in (0..50).map(|number| format!("stack-{number}")) {
        let start = |worker: &Folder| worker.in_workspace(&stack).opgraph("apply -auto-approve");
        for (status, output) in Vec::from_iter(workers.iter().map(start)).iter_mut().map(Run::end) {
            assert!(
                status == Some(0) || (status == Some(1) && output.contains(LOCKED)),
                "{stack}: {output}"
            );
            refused += usize::from(status == Some(1));
        }
        let objects = workers[0].in_workspace(&stack).tracked();
        assert_eq!(objects.len(), 2, "{stack}");
        tracked.extend(objects);
    }
    assert_eq!((tracked.len(), site.cloud.live(), site.cloud.deleted().len()), (100, tracked, 0));
    assert!(refused > 0, "the workers never met");
    println!(
        "{}: 400 applies, {refused} kept out by the lock, 100 objects made once each",
        site.backend().0
    );
}

//! The verifier, on graphs that are written as text.

use super::parse::{parse, print};
use super::{Expectations, verify_against_config};
use crate::analysis::fixture::analysis;
use crate::changes::fixture::{change_set, changes};

const CONFIG: &str = "
    @a {}
    locals { id = t_x.a.id }
    @b { input = local.id }";

const CHANGES: &str = "
    create-delete t_x.a
    update t_x.b";

const GRAPH: &str = "\
%0 = open_provider t
%1 = desired t_x.a
%2 = prior t_x.a
%3 = final_plan(%0, %1)
%4 = final_plan(%0, %2)
%5 = depose(%2) after %3 [planned-first], %4 [planned-first]
%6 = apply(%0, %3, %5)  ; create t_x.a
%7 = apply(%0, %4, %5) after %6 [replacement]  ; delete t_x.a
%8 = evaluate local.id after %6 [reference]
%9 = desired t_x.b after %8 [reference]
%10 = prior t_x.b
%11 = final_plan(%0, %9, %10)
%12 = apply(%0, %11)  ; update t_x.b
%13 = close_provider(%0) after %6 [provider], %7 [provider], %12 [provider]
";

/// The details of all that the verifier finds wrong.
fn faults(graph: &str, changes: &str) -> String {
    let analysis = analysis(CONFIG);
    let set = change_set(&analysis, changes);
    let verified = parse(graph, &set.changes).and_then(|graph| {
        verify_against_config(&graph, &analysis, &set.layout, Expectations::PLAIN)
    });
    let faults = verified.err().unwrap_or_default();
    faults.iter().map(|fault| fault.detail()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn faults_with(sound: &str, damaged: &str) -> String {
    assert_eq!(GRAPH.matches(sound).count(), 1);
    faults(&GRAPH.replace(sound, damaged), CHANGES)
}

#[test]
fn a_listing_reads_back_as_it_prints() {
    assert_eq!(print(&parse(GRAPH, &changes(CHANGES)).unwrap()), GRAPH);
    assert_eq!(faults(GRAPH, CHANGES), "");
}

#[test]
fn an_empty_graph_lacks_its_changes() {
    assert_eq!(
        faults("", CHANGES),
        "It lacks the steps to create then delete t_x.a. It lacks the steps to update t_x.b."
    );
}

#[test]
fn steps_must_be_those_of_their_change() {
    for (changes, fault) in [
        ("create-delete t_x.a\nkeep t_x.b", "Step %12 changes an object that is to stay."),
        (
            "create-delete t_x.a\ncreate t_x.b",
            "Step %12 is not what the object's change calls for.",
        ),
        ("create-delete t_x.a", "Step %9 is malformed, or is about an object with no change."),
    ] {
        assert_eq!(faults(GRAPH, changes), fault);
    }
    assert!(faults(GRAPH, "delete-create t_x.a\nupdate t_x.b").starts_with("Step %6 is not what"));
}

#[test]
fn a_read_must_follow_its_writer() {
    assert_eq!(
        faults_with("local.id after %6 [reference]", "local.id"),
        "Step %8 (evaluate local.id) does not wait for all that it refers to."
    );
    assert_eq!(
        faults_with("t_x.b after %8", "t_x.b after %6"),
        "Step %9 (desired t_x.b) does not wait for all that it refers to."
    );
    assert_eq!(
        faults_with("evaluate local.id", "wait"),
        "Step %9 (desired t_x.b) reads a value that no step gives."
    );
}

#[test]
fn only_closers_go_on_after_a_failure() {
    assert_eq!(
        faults_with("local.id after %6 [reference]", "local.id after %6 [lease]"),
        "Step %8 must wait for steps to succeed, and not only to end."
    );
    assert_eq!(
        faults_with("%6 [replacement]", "%6 [lease]"),
        "Step %7 must wait for steps to succeed, and not only to end."
    );
}

#[test]
fn the_halves_of_a_replacement_keep_their_order() {
    assert_eq!(
        faults_with(" after %6 [replacement]", ""),
        "Step %7 must wait for the other half of its replacement."
    );
}

#[test]
fn operands_are_of_the_right_kind_and_about_one_object() {
    assert_eq!(
        faults_with("apply(%0, %11)", "apply(%0, %9)"),
        "Step %12 has an operand of the wrong kind."
    );
    assert!(
        faults_with("(%0, %9, %10)", "(%0, %9, %2)").contains("Step %11 mixes up two objects.")
    );
}

#[test]
fn a_provider_is_closed_once_and_after_its_calls() {
    assert_eq!(
        faults_with(", %12 [provider]", ""),
        "Step %12 must end before its provider closes."
    );
    assert!(faults_with("close_provider(%0)", "wait").contains("must be closed exactly once"));
}

#[test]
fn every_condition_is_checked() {
    let condition = "{\ncondition = path.root != \"\"\nerror_message = \"No.\"\n}";
    for (config, subject) in [
        (format!("@a {{\nlifecycle {{\nprecondition {condition}\n}}\n}}"), "t_x.a"),
        (format!("@a {{}}\ncheck c {{\nassert {condition}\n}}"), "check.c"),
    ] {
        let analysis = analysis(&config);
        let set = change_set(&analysis, "keep t_x.a");
        let verify = |listing: &str| {
            let graph = parse(listing, &set.changes).unwrap();
            verify_against_config(&graph, &analysis, &set.layout, Expectations::PLAIN)
        };
        verify(&format!("%0 = check {subject}")).unwrap();
        let expected = format!("It lacks a step to check the conditions of {subject}.");
        assert_eq!(verify("").unwrap_err()[0].detail(), expected);
    }
}

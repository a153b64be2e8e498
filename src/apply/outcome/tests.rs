//! Every kind of reply to every kind of call, and the record that it leaves.

use super::{ApplyResult, Attempt, Stage, classify};
use crate::addr::DeposedKey;
use crate::changes::fixture::change;
use crate::diag::Diagnostic;
use crate::provider::{RemoteObject, Reply};
use crate::runtime::{Existing, encode};
use crate::state::{Operation, Record};
use crate::value::{Type, Value};
use expect_test::expect;
use std::fmt::Write;
use std::sync::Arc;

fn object(id: impl Into<Value>) -> Value {
    Value::object([("id", id.into()), ("input", Value::null(Type::Dynamic))])
}

fn replies() -> [(&'static str, Reply<RemoteObject>); 8] {
    let error = || Diagnostic::error("It failed");
    let null = Value::null(object("new").ty());
    [
        ("object", Reply::ok(object("new").into())),
        ("null", Reply::ok(null.clone().into())),
        ("error", Reply::failed(error())),
        ("error and object", Reply::partial(object("new").into(), error())),
        ("error and null", Reply::partial(null.into(), error())),
        ("unknown value", Reply::ok(object(Value::unknown(Type::String)).into())),
        ("wrong type", Reply::ok(Value::from("text").into())),
        ("lost", Reply::lost(error())),
    ]
}

fn outcome(operation: Operation, depose: Option<DeposedKey>, reply: Reply<RemoteObject>) -> String {
    let change = change("update t_x.a");
    let store = |existing: &Existing| encode(change.provider(), change.schema(), existing).unwrap();
    let planned = match operation {
        Operation::Delete => Value::null(change.schema().ty().clone()),
        _ => object(Value::unknown(Type::String)),
    };
    let (result, errors) = classify(change.provider().source(), change.schema(), &planned, reply);
    let result = match result {
        ApplyResult::Exists(existing) => ApplyResult::Exists(store(&existing)),
        ApplyResult::Nothing => ApplyResult::Nothing,
        ApplyResult::Unknown => ApplyResult::Unknown,
    };

    let old = Arc::new(store(&Existing::plain(object("old"))));
    let prior = (operation != Operation::Create).then_some(&old);
    let attempt = Attempt { operation, addr: &change.addr, change: &change, prior, depose };
    let stage = if errors.is_empty() { Stage::Complete } else { Stage::Failed };
    let stored = match attempt.outcome(result, stage) {
        None => "pending",
        Some(Record::NothingCreated { .. }) => "old",
        Some(Record::Outcome { object: None, .. }) => "none",
        Some(Record::Outcome { object: Some(object), .. }) if object.tainted => "tainted",
        Some(Record::Outcome { object: Some(object), .. }) if object == old => "old",
        Some(_) => "new",
    };
    format!("{stored}{}", if errors.is_empty() { "" } else { "!" })
}

/// `!` marks a call that fails.
#[test]
fn whatever_the_reply_the_object_is_stored_or_pending() {
    let key = DeposedKey::first_unused(std::iter::empty());
    let mut table = format!("{:18}create    replace   update    delete\n", "");
    for (name, reply) in replies() {
        let create = outcome(Operation::Create, None, reply.clone());
        let replace = outcome(Operation::Create, Some(key), reply.clone());
        let update = outcome(Operation::Update, None, reply.clone());
        let delete = outcome(Operation::Delete, None, reply);
        writeln!(table, "{name:18}{create:10}{replace:10}{update:10}{delete}").unwrap();
    }
    expect![[r#"
                          create    replace   update    delete
        object            new       new       new       new!
        null              pending!  pending!  pending!  none
        error             none!     old!      old!      old!
        error and object  tainted!  tainted!  new!      new!
        error and null    none!     old!      old!      old!
        unknown value     tainted!  tainted!  new!      new!
        wrong type        pending!  pending!  pending!  pending!
        lost              pending!  pending!  pending!  pending!
    "#]]
    .assert_eq(&table);
}

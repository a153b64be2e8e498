//! What must hold of any run's log, whatever its configuration.

use super::design::{FOREIGN, Kind};
use fastrand::Rng;
use opgraph::provider::sim::{Cloud, Object, Operation, Phase};
use opgraph::{Calls, Engine, Value};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

/// One call, with the positions of its two entries in the log.
#[derive(Debug)]
pub struct Call {
    pub operation: Operation,
    pub name: Arc<str>,
    pub id: Option<Arc<str>>,
    pub zone: Option<Arc<str>>,
    pub provider: u64,
    pub phase: Phase,
    pub started: usize,
    pub ended: usize,
}

/// Takes the calls from the cloud's log. None may still be running.
pub fn take_calls(cloud: &Cloud) -> Vec<Call> {
    let (mut running, mut calls) = (BTreeMap::new(), Vec::new());
    for (position, entry) in cloud.take_log().into_iter().enumerate() {
        let Some(started) = running.remove(&entry.call) else {
            running.insert(entry.call, position);
            continue;
        };
        calls.push(Call {
            operation: entry.operation,
            name: entry.name,
            id: entry.id,
            zone: entry.zone,
            provider: entry.provider,
            phase: entry.phase,
            started,
            ended: position,
        });
    }
    assert!(running.is_empty(), "calls outlive their run");
    calls
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    all: usize,
    objects: Option<usize>,
    foreign: Option<usize>,
}

impl Limits {
    pub fn random(rng: &mut Rng) -> Self {
        let mut sometimes = || (rng.u8(..3) == 0).then(|| rng.usize(1..=2));
        let (objects, foreign) = (sometimes(), sometimes());
        Self { all: rng.choice([1, 2, 3, 4, 10, 64, 512]).unwrap(), objects, foreign }
    }

    pub fn impose(self, engine: Engine) -> Engine {
        let limits = [
            (Calls::ResourceType("sim_object".into()), self.objects),
            (Calls::Provider("acme/sim".parse().unwrap()), self.foreign),
        ];
        let chosen = limits.into_iter().filter_map(|(calls, limit)| Some((calls, limit?)));
        chosen
            .fold(engine.parallelism(self.all), |engine, (calls, limit)| engine.limit(calls, limit))
    }

    pub fn check(self, calls: &[Call]) {
        use Operation::{Create, Delete, Lookup, Open, Read, Update};
        let peak = |counts: fn(&Call) -> bool| {
            let is_slow = |call: &&Call| {
                matches!(call.operation, Create | Update | Delete | Read | Lookup | Open)
            };
            let counted = || calls.iter().filter(is_slow).filter(|call| counts(call));
            let running = |at: usize| {
                counted().filter(|call| (call.started..call.ended).contains(&at)).count()
            };
            counted().map(|call| running(call.started)).max().unwrap_or(0)
        };
        let peaks = [
            (peak(|_| true), Some(self.all)),
            (
                peak(|call| {
                    call.name.starts_with([Kind::Object, Kind::Module].map(|it| it as u8 as char))
                }),
                self.objects,
            ),
            (peak(|call| call.zone.as_deref() == Some(FOREIGN)), self.foreign),
        ];
        assert!(
            peaks.iter().all(|(peak, limit)| *peak <= limit.unwrap_or(usize::MAX)),
            "over a limit: {peaks:?}"
        );
    }
}

/// No call is made twice, none reaches a provider that has ended, and only an injected fault makes one fail.
pub fn check_calls(calls: &[Call], victims: &[&str]) {
    let mut seen = HashSet::new();
    for call in calls {
        let is_new = match call.operation {
            Operation::Validate | Operation::Plan | Operation::Upgrade => true,
            Operation::Configure | Operation::ShutDown => {
                seen.insert((call.operation, call.provider.to_string()))
            }
            Operation::Read | Operation::Delete => {
                seen.insert((call.operation, format!("{:?}", call.id)))
            }
            _ => seen.insert((call.operation, call.name.to_string())),
        };
        assert!(is_new, "made twice: {call:?}");
        assert!(call.phase == Phase::Done || victims.contains(&&*call.name), "refused: {call:?}");
        if call.operation == Operation::ShutDown {
            let late = calls
                .iter()
                .find(|other| other.provider == call.provider && other.ended > call.ended);
            assert!(late.is_none(), "rule 7: the provider was shut down before {late:?}");
        }
    }
}

/// Where both are deleted, an object goes before those that the cloud says it uses.
pub fn check_users_go_first(objects: &[Object], calls: &[Call]) {
    let delete = |id: &str| {
        calls.iter().find(|it| it.operation == Operation::Delete && it.id.as_deref() == Some(id))
    };
    for user in objects {
        let uses = user.attributes.get("uses").and_then(Value::elements).unwrap_or_default();
        for (ours, theirs) in
            uses.iter().filter_map(|used| delete(&user.id).zip(delete(used.as_str()?)))
        {
            assert!(
                ours.ended < theirs.started,
                "{:?} was deleted under its user {}",
                theirs.id,
                user.id
            );
        }
    }
}

//! Values, paths, diagnostics and times, to and from their messages.

use super::{msgpack, wire};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::provider::{Lease, Private};
use crate::value::{Path, PathStep, Type, Value, ValueError};
use bytes::Bytes;
use std::time::{Duration, UNIX_EPOCH};

const ERROR: i32 = 1;
const WARNING: i32 = 2;

pub(super) fn value_to_wire(value: &Value, ty: &Type) -> Result<wire::Dynamic, ValueError> {
    Ok(wire::Dynamic { msgpack: msgpack::encode(value, ty)?.into(), json: Bytes::new() })
}

/// A value that is absent or empty is null.
pub(super) fn value_from_wire(
    value: Option<wire::Dynamic>,
    ty: &Type,
) -> Result<Value, ValueError> {
    match value {
        Some(value) if !value.msgpack.is_empty() => msgpack::decode(&value.msgpack, ty),
        Some(value) if !value.json.is_empty() => {
            Value::parse_json(&String::from_utf8_lossy(&value.json), ty)
        }
        _ => Ok(Value::null(ty.clone())),
    }
}

pub(super) fn type_to_wire(ty: &Type) -> Bytes {
    let mut json = String::new();
    ty.write_json(&mut json);
    json.into()
}

pub(super) fn type_from_wire(json: &[u8]) -> Result<Type, ValueError> {
    Type::parse_json(&String::from_utf8_lossy(json))
}

pub(super) fn private_to_wire(private: Private) -> Bytes {
    private.map_or_else(Bytes::new, Bytes::from_owner)
}

pub(super) fn private_from_wire(private: &[u8]) -> Private {
    if private.is_empty() { None } else { Some(private.into()) }
}

pub(super) fn path_to_wire(path: &Path) -> wire::AttributePath {
    let step = |step: &PathStep| match step {
        PathStep::Attribute(name) => {
            wire::Step { attribute: Some(name.to_string()), ..Default::default() }
        }
        PathStep::Key(key) => wire::Step { key: Some(key.to_string()), ..Default::default() },
        PathStep::Index(index) => {
            wire::Step { index: i64::try_from(*index).ok(), ..Default::default() }
        }
    };
    wire::AttributePath { steps: path.steps().iter().map(step).collect() }
}

/// The path, as far as its steps make sense.
pub(super) fn path_from_wire(path: wire::AttributePath) -> Path {
    let step = |step: wire::Step| match (step.attribute, step.key, step.index) {
        (Some(name), ..) => Some(PathStep::Attribute(name.into())),
        (_, Some(key), _) => Some(PathStep::Key(key.into())),
        (.., index) => usize::try_from(index?).ok().map(PathStep::Index),
    };
    path.steps.into_iter().map_while(step).collect()
}

pub(super) fn problems_to_wire(diagnostics: &[Diagnostic]) -> Vec<wire::Problem> {
    let problem = |diagnostic: &Diagnostic| wire::Problem {
        severity: if diagnostic.is_error() { ERROR } else { WARNING },
        summary: diagnostic.summary().to_owned(),
        detail: diagnostic.detail().to_owned(),
        attribute: diagnostic.attribute().map(|name| path_to_wire(&Path::attribute(name))),
    };
    diagnostics.iter().map(problem).collect()
}

pub(super) fn problems_from_wire(problems: Vec<wire::Problem>) -> Diagnostics {
    let diagnostic = |problem: wire::Problem| {
        let new = if problem.severity == WARNING { Diagnostic::warning } else { Diagnostic::error };
        let diagnostic = new(problem.summary).with_detail(problem.detail).with_code(Code::Provider);
        match problem.attribute.and_then(|path| path.steps.into_iter().next()?.attribute) {
            Some(name) => diagnostic.with_attribute(name),
            None => diagnostic,
        }
    };
    problems.into_iter().map(diagnostic).collect()
}

pub(super) fn lease_to_wire(lease: Lease) -> (Bytes, Option<wire::Timestamp>) {
    let renew_at = lease.renew_at.map(|time| {
        let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let seconds = i64::try_from(since.as_secs()).unwrap_or(i64::MAX);
        wire::Timestamp { seconds, nanos: since.subsec_nanos().cast_signed() }
    });
    (private_to_wire(lease.private), renew_at)
}

/// A time before 1970 is Go's zero time, which means never.
pub(super) fn lease_from_wire(private: &[u8], renew_at: Option<wire::Timestamp>) -> Lease {
    let renew_at = renew_at.and_then(|time| {
        let nanos = time.nanos.clamp(0, 999_999_999).cast_unsigned();
        UNIX_EPOCH.checked_add(Duration::new(time.seconds.try_into().ok()?, nanos))
    });
    Lease { private: private_from_wire(private), renew_at }
}

//! Whether a later value keeps the promises of a planned one.

use super::conform::{check_value_type, may_satisfy};
use super::layout::Member;
use super::placeholder::holds_placeholder;
use super::walk::{Candidates, children, counterpart, step_to};
use super::{Nesting, Schema, Violation};
use crate::collections::Set;
use crate::value::{PathStep, Type, Value, View};

type Checked = Result<(), Violation>;

impl Schema {
    /// Whether `actual` is a valid completion of `planned`: the first fault in each attribute or block.
    ///
    /// Both may be marked, and `planned` should be: what neither they nor the schema mark may be quoted.
    pub(crate) fn check_compatible(&self, planned: &Value, actual: &Value) -> Vec<Violation> {
        if let Err(violation) = check_presence(planned, actual) {
            return vec![violation];
        }
        let all_secret = !(planned.marks() | actual.marks()).is_empty();
        let mut violations = Vec::new();
        for member in &self.layout().members {
            let planned = member.of(planned);
            let actual = member.of(actual);
            let is_marked = !(planned.deep_marks() | actual.deep_marks()).is_empty();
            let checked = if is_marked {
                check_member(member, &planned.unmarked(), &actual.unmarked())
            } else {
                check_member(member, planned, actual)
            };
            let Err(mut violation) = checked else { continue };
            let is_secret =
                member.attribute.sensitive || member.holds(|layout| layout.has_sensitive);
            if all_secret || is_marked || is_secret {
                violation = Violation::new("it is not as planned; the values are sensitive");
            }
            violations.push(violation.inside(member.step()));
        }
        violations
    }
}

fn broken(message: impl Into<String>) -> Checked {
    Err(Violation::new(message))
}

fn check_presence(planned: &Value, actual: &Value) -> Checked {
    match (planned.is_null(), actual.is_null()) {
        (true, false) => broken("it was planned to be absent, but is present"),
        (false, true) => broken("it was planned to be present, but is absent"),
        _ => Ok(()),
    }
}

fn check_member(member: &Member, planned: &Value, actual: &Value) -> Checked {
    match member.nested() {
        _ if planned.is_wholly_known() && planned == actual => Ok(()),
        Some((nesting, schema)) if member.is_block => {
            check_blocks(nesting, schema, planned, actual)
        }
        _ if planned.is_null() && actual.is_null() => Ok(()),
        _ => check_value_type(actual, &planned.ty()).and_then(|()| check_value(planned, actual)),
    }
}

fn check_blocks(nesting: Nesting, schema: &Schema, planned: &Value, actual: &Value) -> Checked {
    let check = |planned: &Value, actual: &Value| check_block(schema, planned, actual);
    let is_comparable = |blocks: &Value| blocks.is_known() && !blocks.is_null();
    match nesting {
        // Dynamic blocks that were unknown may come to anything, or nothing.
        _ if !planned.is_known() => Ok(()),
        Nesting::Single | Nesting::Group => check(planned, actual),
        _ if !is_comparable(planned) || !is_comparable(actual) => Ok(()),
        Nesting::List | Nesting::Map => check_elements(planned, actual, &check),
        Nesting::Set => check_set(children(planned), children(actual), &check),
    }
}

fn check_block(schema: &Schema, planned: &Value, actual: &Value) -> Checked {
    check_presence(planned, actual)?;
    schema.layout().members.iter().try_for_each(|member| {
        check_member(member, member.of(planned), member.of(actual))
            .map_err(|error| error.inside(member.step()))
    })
}

/// The types are known to agree.
fn check_value(planned: &Value, actual: &Value) -> Checked {
    match (planned.view(), actual.view()) {
        (View::Unknown, _)
            if planned.refinement().is_none_or(|known| may_satisfy(actual, known)) =>
        {
            Ok(())
        }
        (View::Unknown, _) => {
            broken(format!("it is {}, which the plan had ruled out", brief(actual)))
        }
        _ if holds_placeholder(planned) => Ok(()),
        (View::Null, View::Null) => Ok(()),
        (View::Null, _) if planned.ty() == Type::Dynamic => Ok(()),
        (View::Set(planned), View::Set(actual)) => check_set(planned, actual, &check_value),
        (View::List(_), View::List(_))
        | (View::Tuple(_), View::Tuple(_))
        | (View::Map(_), View::Map(_)) => check_elements(planned, actual, &check_value),
        (View::Object(planned), View::Object(actual)) => {
            planned.iter().zip(actual.values()).try_for_each(|((name, planned), actual)| {
                check_value(planned, actual)
                    .map_err(|error| error.inside(PathStep::Attribute(name.into())))
            })
        }
        _ if planned == actual => Ok(()),
        _ => broken(format!("it was planned as {}, but is {}", brief(planned), brief(actual))),
    }
}

fn check_elements(
    planned: &Value,
    actual: &Value,
    check: &dyn Fn(&Value, &Value) -> Checked,
) -> Checked {
    for (position, element) in children(planned).iter().enumerate() {
        match counterpart(planned, position, actual) {
            Some(actual) => check(element, actual),
            None => broken("it was planned, but is missing"),
        }
        .map_err(|error| error.inside(step_to(planned, position)))?;
    }
    match (0..children(actual).len())
        .find(|&position| counterpart(actual, position, planned).is_none())
    {
        Some(position) => {
            Err(Violation::new("it was not in the plan").inside(step_to(actual, position)))
        }
        None => Ok(()),
    }
}

/// Each element on either side needs a match on the other. A set may shrink, since unknown elements can
/// turn out to be equal, but it cannot grow.
fn check_set(
    planned: &[Value],
    actual: &[Value],
    check: &dyn Fn(&Value, &Value) -> Checked,
) -> Checked {
    if actual.len() > planned.len() {
        return broken(format!(
            "the set has grown from {} to {} elements",
            planned.len(),
            actual.len()
        ));
    }
    let settled = settled_attributes(planned);
    if let Some(lost) =
        unmatched(planned, actual, &settled, |planned, actual| check(planned, actual).is_ok())
    {
        return broken(format!("nothing in the set matches the planned element {}", brief(lost)));
    }
    match unmatched(actual, planned, &settled, |actual, planned| check(planned, actual).is_ok()) {
        Some(added) => broken(format!("nothing in the plan matches the element {}", brief(added))),
        None => Ok(()),
    }
}

/// The attributes that are a known primitive in every planned element, and so are equal in any match.
fn settled_attributes(planned: &[Value]) -> Vec<&str> {
    let is_settled =
        |value: &Value| matches!(value.view(), View::Bool(_) | View::Number(_) | View::String(_));
    let names =
        planned.first().and_then(Value::entries).into_iter().flat_map(|entries| entries.keys());
    let names = names.map(|name| &**name);
    names
        .filter(|name| planned.iter().all(|element| element.get(name).is_some_and(is_settled)))
        .collect()
}

#[allow(clippy::mutable_key_type, reason = "a value only caches its type, which is not hashed")]
fn unmatched<'a>(
    these: &'a [Value],
    others: &[Value],
    settled: &[&str],
    matches: impl Fn(&Value, &Value) -> bool,
) -> Option<&'a Value> {
    let identical: Set<&Value> = others.iter().collect();
    let mut rest: Vec<&Value> = these.iter().filter(|this| !identical.contains(this)).collect();
    if rest.is_empty() {
        return None;
    }
    // In this order matches mostly follow each other, so each search starts where the last one ended.
    let mut others = others.to_vec();
    others.sort_by(|a, b| known_text(a).cmp(&known_text(b)));
    rest.sort_by_key(|this| known_text(this));
    let mut candidates = Candidates::new(&others, settled);
    let mut last = 0;
    rest.into_iter().find(|this| {
        let like = candidates.like(this);
        let mut from_last = (0..like.len()).map(|offset| (last + offset) % like.len());
        let found = from_last.find(|position| matches(this, like[*position]));
        last = found.unwrap_or(last);
        found.is_none()
    })
}

/// A string, or what an unknown one is known to start with.
fn known_text(value: &Value) -> Option<&str> {
    value.as_str().or_else(|| value.refinement()?.prefix.as_deref())
}

/// The value as a message quotes it.
fn brief(value: &Value) -> String {
    const MOST_CHARACTERS: usize = 200;
    let mut text = value.to_string();
    if let Some((end, _)) = text.char_indices().nth(MOST_CHARACTERS) {
        text.replace_range(end.., "...");
    }
    text
}

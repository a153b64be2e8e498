//! Whether a provider's plan respects the configuration.
//!
//! The values here have lost their marks, so no message quotes one.

use super::layout::Member;
use super::walk::{children, counterpart, step_to};
use super::{Nesting, Schema, Violation};
use crate::value::Value;

type Checked = Result<(), Violation>;

/// One place in each of the three values.
#[derive(Clone, Copy)]
struct Sides<'a> {
    prior: &'a Value,
    config: &'a Value,
    planned: &'a Value,
}

impl Schema {
    /// A plan may choose computed values that are not configured, and may keep a prior value that it holds
    /// equivalent to the configured one. Gives the first other liberty taken with each attribute or block.
    pub(crate) fn check_plan(
        &self,
        prior: &Value,
        config: &Value,
        planned: &Value,
    ) -> Vec<Violation> {
        let sides = Sides { prior, config, planned };
        if let Err(violation) = check_presence(sides) {
            return vec![violation];
        }
        let mut violations = Vec::new();
        for member in &self.layout().members {
            if let Err(violation) = check_member(member, sides) {
                violations.push(violation);
            }
        }
        violations
    }
}

fn broken(message: impl Into<String>) -> Checked {
    Err(Violation::new(message))
}

fn check_presence(sides: Sides) -> Checked {
    match (sides.config.is_null(), sides.planned.is_null()) {
        (false, true) => broken("it is configured, but the plan leaves it out"),
        (true, false) => broken("it is not configured, but the plan has it"),
        _ => Ok(()),
    }
}

fn check_object(schema: &Schema, sides: Sides) -> Checked {
    check_presence(sides)?;
    schema.layout().members.iter().try_for_each(|member| check_member(member, sides))
}

fn check_member(member: &Member, object: Sides) -> Checked {
    let config = member.of(object.config);
    let planned = member.of(object.planned);
    if planned == config {
        return Ok(());
    }
    let sides = Sides { prior: member.of(object.prior), config, planned };
    let checked = match member.nested() {
        Some((nesting, schema)) if member.is_block => check_blocks(nesting, schema, sides),
        _ => check_attribute(member, sides),
    };
    checked.map_err(|violation| violation.inside(member.step()))
}

fn check_attribute(member: &Member, sides: Sides) -> Checked {
    let Sides { prior, config, planned } = sides;
    let attribute = &member.attribute;
    let provider_chooses = attribute.computed && (!attribute.optional || config.is_null());
    let keeps_prior = || !prior.is_null() && !config.is_null() && planned == prior;
    if provider_chooses
        || (planned.is_null() && (attribute.write_only || config.is_null()))
        || keeps_prior()
    {
        return Ok(());
    }
    if config.is_null() {
        return broken("the plan has a value for it, but it is neither configured nor computed");
    }
    match member.nested() {
        Some((nesting, schema)) if !attribute.sensitive => {
            check_nested_attribute(nesting, schema, sides)
        }
        // The path to the fault could hold a sensitive key.
        Some((nesting, schema)) if check_nested_attribute(nesting, schema, sides).is_ok() => Ok(()),
        _ if prior.is_null() => broken("the planned value is not the configured one"),
        _ => broken("the planned value is neither the configured one nor the prior one"),
    }
}

fn check_nested_attribute(nesting: Nesting, schema: &Schema, sides: Sides) -> Checked {
    check_presence(sides)?;
    if !sides.planned.is_known() {
        return broken("it is configured, but the plan leaves it unknown");
    }
    match nesting {
        Nesting::Single | Nesting::Group => check_object(schema, sides),
        Nesting::Set => check_set_size(sides),
        _ if !sides.config.is_known() => broken("its size is not yet known, but the plan fixes it"),
        Nesting::List | Nesting::Map => check_elements(schema, sides),
    }
}

fn check_blocks(nesting: Nesting, schema: &Schema, sides: Sides) -> Checked {
    if !sides.config.is_known() {
        return broken("these dynamic blocks are not yet known, but the plan fixes them");
    }
    if !sides.planned.is_known()
        || (!nesting.is_single() && !children(sides.planned).iter().all(Value::is_known))
    {
        return broken("the plan leaves a whole block unknown, where only attributes may be");
    }
    match nesting {
        Nesting::Single | Nesting::Group => check_object(schema, sides),
        _ if sides.planned.is_null() => {
            broken("the plan has null, where no blocks must be an empty collection")
        }
        // Nothing says which planned element belongs to which configured one.
        Nesting::Set => Ok(()),
        Nesting::List | Nesting::Map => check_elements(schema, sides),
    }
}

fn check_elements(schema: &Schema, sides: Sides) -> Checked {
    let configured = children(sides.config);
    let planned = children(sides.planned);
    if configured.len() != planned.len() {
        return wrong_count(sides);
    }
    let absent = Value::null(schema.ty().clone());
    planned.iter().enumerate().try_for_each(|(position, planned)| {
        let Some(config) = counterpart(sides.planned, position, sides.config) else {
            return broken("the plan has a key that is not configured");
        };
        let prior = counterpart(sides.planned, position, sides.prior).unwrap_or(&absent);
        check_object(schema, Sides { prior, config, planned })
            .map_err(|violation| violation.inside(step_to(sides.planned, position)))
    })
}

fn check_set_size(sides: Sides) -> Checked {
    let configured = super::conform::sizes(sides.config);
    let planned = super::conform::sizes(sides.planned);
    if configured.start() <= planned.end() && planned.start() <= configured.end() {
        Ok(())
    } else {
        wrong_count(sides)
    }
}

fn wrong_count(sides: Sides) -> Checked {
    let configured = children(sides.config).len();
    let planned = children(sides.planned).len();
    broken(format!("the configuration has {configured} of these, but the plan has {planned}"))
}

//! The arguments and conditions of a resource instance.

use super::conditions::{Conditions, check};
use super::context::{Context, This};
use super::pass::Pass;
use crate::addr::ResourceMode;
use crate::diag::{Code, Diagnostics, Severity};
use crate::runtime::providers::locate;
use crate::runtime::values::Instance;
use crate::state::CheckableAddr;
use crate::value::{Marks, PathStep, Value};

/// An instance's configuration, once its preconditions hold.
pub(crate) fn desired(pass: &Pass<'_>, instance: &Instance) -> Result<Value, Diagnostics> {
    preconditions(pass, instance)?;
    let catalog = pass.catalog();
    let kind = &catalog.blocks[instance.block].kind;
    let body = &catalog.resource(instance.block).body;
    let config = pass
        .body(&Context::of_instance(catalog, instance), body, &kind.schema)
        .map_err(|errors| errors.map(|error| error.about_instead(&instance.addr)))?;
    if kind.mode == ResourceMode::Ephemeral {
        return Ok(config);
    }
    // A provider would make the object, which the state then could not hold.
    if config.check_finite().is_err()
        && let Err(cause) = kind.schema.without_write_only(&config).check_finite()
    {
        let error =
            Code::Evaluation.error("Invalid argument value").with_detail(format!("{cause}."));
        return Err(locate(error, Some(body), &instance.addr, &config).into());
    }
    if !config.deep_marks().has(Marks::EPHEMERAL) {
        return Ok(config);
    }
    let mut errors = Diagnostics::new();
    for path in
        config.marked_paths(Marks::EPHEMERAL).iter().filter(|path| !kind.schema.is_write_only(path))
    {
        let name =
            if let Some(PathStep::Attribute(name)) = path.steps().first() { name } else { "" };
        let detail = format!(
            "The argument {name:?} is stored in the state. Only write-only arguments take ephemeral values."
        );
        let error = Code::InvalidConfig.error("Ephemeral value used in non-ephemeral context");
        errors.push(locate(
            error.with_detail(detail).with_attribute(name),
            Some(body),
            &instance.addr,
            &config,
        ));
    }
    errors.or_ok(config)
}

pub(crate) fn preconditions(pass: &Pass<'_>, instance: &Instance) -> Result<(), Diagnostics> {
    let lifecycle = pass.catalog().resource(instance.block).lifecycle();
    if lifecycle.preconditions.is_empty() {
        return Ok(());
    }
    let conditions = Conditions {
        all: &lifecycle.preconditions,
        summary: "Resource precondition failed",
        severity: Severity::Error,
        are_last: lifecycle.postconditions.is_empty(),
    };
    let context = Context::of_instance(pass.catalog(), instance);
    check(pass, &context, &conditions, || CheckableAddr::Resource(instance.addr.clone()))
}

pub(crate) fn postconditions(
    pass: &Pass<'_>,
    instance: &Instance,
    value: &Value,
) -> Result<(), Diagnostics> {
    let conditions = Conditions {
        all: &pass.catalog().resource(instance.block).lifecycle().postconditions,
        summary: "Resource postcondition failed",
        severity: Severity::Error,
        are_last: true,
    };
    let context =
        Context::of_instance(pass.catalog(), instance).with(This::Instance(instance, value));
    check(pass, &context, &conditions, || CheckableAddr::Resource(instance.addr.clone()))
}

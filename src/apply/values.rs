//! The opcodes that only evaluate: `Desired`, `Evaluate` and `Check`. The verifier has made sure that
//! what they name exists.

use super::final_plan::Desired;
use super::results::{Published, Yielded};
use crate::addr::InstanceAddr;
use crate::analysis::Declaration;
use crate::changes::mismatch;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::graph::{ValueAddr, ValueName};
use crate::runtime::Scope;
use crate::runtime::evaluate::{self, Pass};
use std::sync::Arc;

pub(super) fn desired(pass: &Pass<'_>, addr: &InstanceAddr) -> Result<Desired, Diagnostics> {
    let instance = pass.namespace.values.find_instance(addr).ok_or_else(|| mismatch(addr))?;
    let config = evaluate::desired(pass, &instance)?;
    if !config.is_wholly_known() {
        let error = Code::Evaluation.error("Configuration is still unknown").with_detail(
            "It refers to something that this apply does not make, such as an instance that a target left out.",
        );
        return Err(error
            .at(&pass.catalog().resource(instance.block).body.span)
            .about(addr)
            .into());
    }
    Ok(Desired { instance, config, standing: None })
}

pub(super) fn evaluate(pass: &Pass<'_>, subject: &ValueAddr) -> Result<Yielded, Diagnostics> {
    let (scope, declaration) = locate(pass, subject)?;
    if matches!(declaration, Declaration::Resource(_) | Declaration::CallStart(_)) {
        return expand_again(pass, scope, declaration, subject);
    }
    let Some(value) = evaluate::declaration(pass, scope, declaration)? else {
        return Ok(Yielded::default());
    };
    Ok(match subject.name() {
        ValueName::Output(name) if scope.addr.is_root() => {
            Published::RootOutput(name.clone(), value).into()
        }
        _ => Published::Declaration(Arc::clone(scope), declaration, value).into(),
    })
}

pub(super) fn check(pass: &Pass<'_>, subject: &ValueAddr) -> Result<(), Diagnostics> {
    let Some(addr) = subject.instance() else {
        let (scope, declaration) = locate(pass, subject)?;
        return evaluate::declaration(pass, scope, declaration).map(drop);
    };
    let values = &pass.namespace.values;
    let instance = values.find_instance(addr).ok_or_else(|| mismatch(addr))?;
    evaluate::preconditions(pass, &instance)?;
    let instances =
        values.instances(&instance.scope, instance.block).ok_or_else(|| mismatch(addr))?;
    match instances.values()[instance.position].read()? {
        Some(value) => evaluate::postconditions(pass, &instance, value),
        None => Ok(()),
    }
}

fn locate<'a>(
    pass: &Pass<'a>,
    subject: &ValueAddr,
) -> Result<(&'a Arc<Scope>, Declaration), Diagnostic> {
    let scope =
        pass.namespace.values.find_scope(subject.module()).ok_or_else(|| mismatch(subject))?;
    Ok((scope, subject.declaration(pass.catalog(), scope.module).ok_or_else(|| mismatch(subject))?))
}

/// The keys of a block are fixed by the plan, but the values of its `for_each` may only now be known.
fn expand_again(
    pass: &Pass<'_>,
    scope: &Arc<Scope>,
    declaration: Declaration,
    subject: &ValueAddr,
) -> Result<Yielded, Diagnostics> {
    let catalog = pass.catalog();
    let now = match declaration {
        Declaration::Resource(block) => evaluate::expand_known(
            pass,
            scope,
            &catalog.resource(block).repetition,
            Some(catalog.mode(block)),
        )?,
        Declaration::CallStart(call) => evaluate::expand_known(
            pass,
            scope,
            &catalog.module(scope.module).calls[call].repetition,
            None,
        )?,
        _ => return Err(mismatch(subject).into()),
    };
    let planned =
        pass.namespace.values.expansion(scope, declaration).ok_or_else(|| mismatch(subject))?;
    if now.keys != planned.keys {
        return Err(keys_changed().about(&format_args!("{subject}")).into());
    }
    Ok(match now.each_values.into_inner() {
        Some(values) => Published::EachValues(Arc::clone(scope), declaration, values).into(),
        None => Yielded::default(),
    })
}

pub(super) fn keys_changed() -> Diagnostic {
    Code::StalePlan.error("The instances have changed since the plan").with_detail(
        "It now gives other keys than it did while planning, as when a file that it reads has changed. Plan again.",
    )
}

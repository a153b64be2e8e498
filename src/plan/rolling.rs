//! What a plan requires of the addresses that it is to roll.

use crate::addr::{ResourceMode, Target};
use crate::changes::{Changes, Rollout};
use crate::config::Config;
use crate::diag::{Code, Diagnostic};

/// The mistakes that show before any provider is asked.
pub(super) fn check(asked: &[(Target, usize)]) -> Result<(), Diagnostic> {
    for (position, (address, at_once)) in asked.iter().enumerate() {
        let why = match &address.resource {
            _ if *at_once == 0 => "at least one unit must change at a time",
            _ if !address.last_key().is_none() => "its instances are the units, so it takes no key",
            Some((name, _)) if name.mode != ResourceMode::Managed => "it is no managed resource",
            _ if asked[..position].iter().any(|(other, _)| other == address) => "it is named twice",
            _ => continue,
        };
        return Err(refusal(address, why));
    }
    Ok(())
}

/// With `is_whole` false, the plan may have left out every instance of an address that is right.
pub(super) fn rollouts(
    asked: &[(Target, usize)],
    config: &Config,
    changes: &Changes,
    is_whole: bool,
) -> Result<Vec<Rollout>, Diagnostic> {
    let mut rollouts = Vec::new();
    for (address, at_once) in asked {
        let rollout = Rollout::new(address.clone(), *at_once, changes.all());
        let has_instances =
            changes.all().iter().any(|change| rollout.unit_of(change.addr.instance()).is_some());
        let may_be_empty = is_declared(config, address) && !(is_whole && address.module.has_keys());
        if !has_instances && !may_be_empty {
            return Err(refusal(address, "neither the configuration nor the state has it"));
        }
        rollouts.push(rollout);
    }
    Ok(rollouts)
}

fn is_declared(config: &Config, address: &Target) -> bool {
    let Some(module) = config.find(&address.module) else { return false };
    let resources = &config.module(module).module.resources;
    address.resource.as_ref().is_none_or(|(name, _)| resources.contains_key(name))
}

fn refusal(address: &Target, why: &str) -> Diagnostic {
    Code::InvalidAddress
        .error("Invalid address for a rolling change")
        .with_detail(format!("Cannot roll {address}: {why}."))
}

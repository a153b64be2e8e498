//! What a plan defers, in Terraform's form, and what it rolls.

use super::modules::{mode_name, write_key};
use super::values::action_names;
use crate::addr::{InstanceAddr, ProviderSource, ResourceAddr};
use crate::diag::Subject;
use crate::json::Writer;
use crate::plan::{Action, Deferred, Plan};

/// A plan that was asked for neither has none of these members.
pub(super) fn write(json: &mut Writer<'_>, plan: &Plan) {
    if let Some(deferred) = &plan.0.deferred {
        json.key("complete").bool(deferred.is_empty() && !plan.0.is_partial);
        let resources =
            deferred.iter().filter_map(|it| Some((it, instance(it)?, it.expected.as_ref()?)));
        json.optional_array("deferred_changes", resources, |json, (deferred, addr, expected)| {
            json.object(|json| {
                json.key("reason").string(deferred.reason.as_str());
                json.key("resource_change")
                    .object(|json| write_change(json, deferred, &addr, expected));
            });
        });
    }
    json.optional_array("rolling", plan.rollouts(), |json, rollout| {
        json.object(|json| {
            json.key("address").string_of(rollout.address());
            json.key("at_once").literal(rollout.at_once());
            json.key("units").array(rollout.units(), |json, unit| json.string_of(unit));
        });
    });
}

/// A whole block is given as its instance with no key.
fn instance(deferred: &Deferred) -> Option<InstanceAddr> {
    match &deferred.subject {
        Subject::Instance(addr) => Some(addr.clone()),
        Subject::DeposedObject(addr) => Some(addr.instance().clone()),
        Subject::Resource(block) => {
            let (name, key) = block.resource.clone()?;
            Some(ResourceAddr::new(block.module.clone(), name).instance(key))
        }
        _ => None,
    }
}

fn write_change(
    json: &mut Writer<'_>,
    deferred: &Deferred,
    addr: &InstanceAddr,
    (provider, action): &(ProviderSource, Action),
) {
    json.key("address").string_of(addr);
    json.key("mode").string(mode_name(addr.mode()));
    json.key("type").string(addr.type_name());
    json.key("name").string(addr.name());
    write_key(json, "index", addr.key());
    json.key("provider_name").string_of(provider);
    if !addr.module().is_root() {
        json.key("module_address").string_of(addr.module());
    }
    if let Subject::DeposedObject(object) = &deferred.subject
        && let Some(key) = object.deposed()
    {
        json.key("deposed").string_of(key);
    }
    json.key("change").object(|json| {
        json.key("actions").array(action_names(*action), |json, name| json.string(name));
        json.key("after_unknown").bool(*action != Action::Delete);
    });
}

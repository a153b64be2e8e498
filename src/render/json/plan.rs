//! A plan.

use super::configuration::Configuration;
use super::modules::{Tree, write_attributes, write_instance};
use super::values::{
    action_names, write_path, write_sensitivity, write_type_and_value, write_unknowns, write_value,
};
use crate::addr::{InstanceKey, ResourceMode};
use crate::json::Writer;
use crate::plan::{Action, Change, Mode, OutputChange, Plan, Reason};
use crate::render::relevance::{RelevantAttribute, relevant_attributes};
use crate::render::{is_empty, listed};
use crate::state::State;
use crate::value::{Marks, Type, Value};
use crate::version::COMPATIBLE_WITH;

const FORMAT_VERSION: &str = "1.2";

pub(super) fn write(json: &mut Writer<'_>, plan: &Plan) {
    let parts = &*plan.0;
    json.object(|json| {
        json.key("format_version").string(FORMAT_VERSION);
        json.key("terraform_version").string(COMPATIBLE_WITH);

        json.optional_map("variables", given_variables(plan), |json, value| {
            json.object(|json| write_value(json.key("value"), value));
        });
        json.key("planned_values").object(|json| write_planned_values(json, plan));

        let drifted =
            |change: &&Change| change.action != Action::NoOp || parts.mode == Mode::RefreshOnly;
        json.optional_array(
            "resource_drift",
            listed(parts.drift.iter().filter(drifted)),
            write_resource_change,
        );
        let changes = listed(plan.changes().iter().filter(is_reported));
        json.optional_array("resource_changes", changes, write_resource_change);
        let outputs = parts.outputs.iter().map(|output| (output.name(), output));
        json.optional_map("output_changes", outputs, write_output_change);

        super::rounds::write(json, plan);

        let prior = prior_state(plan);
        if !is_empty(&prior) {
            json.key("prior_state")
                .object(|json| super::state::write_members(json, &prior, &parts.schemas));
        }
        Configuration::new(&parts.config, &parts.schemas).write(json.key("configuration"));
        let mut relevant = Vec::from_iter(relevant_attributes(plan));
        relevant.sort_by_cached_key(|(resource, _)| resource.to_string());
        json.optional_array("relevant_attributes", relevant, write_relevant);
        super::checks::write(json, plan.prior_state().check_results());
        json.key("timestamp").string_of(parts.timestamp.strftime("%Y-%m-%dT%H:%M:%SZ"));
        json.key("errored").bool(false);
    });
}

/// The root module's variables, before their conversion and the defaults of optional attributes.
fn given_variables(plan: &Plan) -> impl Iterator<Item = (&str, &Value)> {
    let variables = plan.0.variables.iter();
    let stored = variables.filter(|(_, value)| !value.deep_marks().has(Marks::EPHEMERAL));
    stored.map(|(name, value)| (&**name, plan.0.variables_as_given.get(name).unwrap_or(value)))
}

fn write_relevant(json: &mut Writer<'_>, (resource, path): RelevantAttribute) {
    json.object(|json| {
        json.key("resource").string_of(resource);
        json.key("attribute").array(&path, |json, step| match step {
            InstanceKey::None => {}
            InstanceKey::Index(index) => json.literal(index),
            InstanceKey::Name(name) => json.string(name),
        });
    });
}

/// In this format the prior state already has the outputs that could be computed while planning.
fn prior_state(plan: &Plan) -> State {
    let mut state = plan.prior_state().clone();
    for output in plan.output_changes() {
        if matches!(output.action, Action::Create | Action::Update)
            && output.after.is_wholly_known()
        {
            let value = if output.after.is_null() { None } else { Some(output.after.clone()) };
            state.set_output(output.name.clone(), value);
        }
    }
    state
}

/// A data source is reported only if it is still to be read.
fn is_reported(change: &&Change) -> bool {
    change.addr.instance().mode() == ResourceMode::Managed || change.action == Action::Read
}

fn is_sensitive(output: &OutputChange) -> bool {
    output.before.is_sensitive() || output.after.is_sensitive()
}

fn write_planned_values(json: &mut Writer<'_>, plan: &Plan) {
    let outputs = plan.output_changes().iter().filter(|output| output.action != Action::Delete);
    json.optional_map("outputs", outputs.map(|output| (output.name(), output)), |json, output| {
        json.object(|json| {
            json.key("sensitive").bool(is_sensitive(output));
            if output.before.is_null() && output.after.is_null() {
                // An output that stays null is never stored, and so has no type.
                write_type_and_value(json, &Value::null(Type::Dynamic));
            } else {
                write_type_and_value(json, &output.after);
            }
        });
    });

    let remains =
        |change: &&Change| change.addr.deposed().is_none() && change.action != Action::Delete;
    let changes: Vec<&Change> = plan.changes().iter().filter(is_reported).filter(remains).collect();
    let tree = Tree::<&Change> {
        address: |change| change.addr.instance(),
        resources: &|json, changes| {
            // Here alone the format orders addresses as text.
            let mut changes = changes.to_vec();
            changes.sort_by_cached_key(|change| change.addr.to_string());
            json.optional_array("resources", changes, |json, change| {
                json.object(|json| {
                    write_instance(json, change.addr.instance(), change.provider());
                    write_attributes(json, change.schema().version, &change.after);
                });
            });
        },
    };
    tree.write_root(json, &changes);
}

fn write_resource_change(json: &mut Writer<'_>, change: &Change) {
    let address = change.addr.instance();
    json.object(|json| {
        write_instance(json, address, change.provider());
        if let Some(previous) = change.moved_from() {
            json.key("previous_address").string_of(previous);
        }
        if !address.module().is_root() {
            json.key("module_address").string_of(address.module());
        }
        if let Some(key) = change.addr.deposed() {
            json.key("deposed").string_of(key);
        }
        json.key("change").object(|json| {
            write_values(json, change.action, change.before(), &change.after, "{}");
            write_sensitivity(json.key("before_sensitive"), change.before());
            write_sensitivity(json.key("after_sensitive"), &change.after);
            json.optional_array("replace_paths", change.replace_paths(), write_path);
            if change.is_import() {
                json.key("importing").object(|json| {
                    json.optional_string("id", change.import_id());
                    if let Some(identity) = change.import_identity() {
                        write_value(json.key("identity"), identity);
                    }
                });
            }
        });
        json.optional_string("action_reason", change.reason.map(Reason::name));
    });
}

fn write_output_change(json: &mut Writer<'_>, output: &OutputChange) {
    json.object(|json| {
        write_values(json, output.action, &output.before, &output.after, "false");
        json.key("before_sensitive").bool(is_sensitive(output));
        json.key("after_sensitive").bool(is_sensitive(output));
    });
}

/// `nothing_unknown` is the JSON that stands for a wholly known `after`.
fn write_values(
    json: &mut Writer<'_>,
    action: Action,
    before: &Value,
    after: &Value,
    nothing_unknown: &str,
) {
    json.key("actions").array(action_names(action), |json, name| json.string(name));
    write_value(json.key("before"), before);
    if after.is_known() {
        write_value(json.key("after"), after);
    }
    if after.is_wholly_known() {
        json.key("after_unknown").raw(nothing_unknown)
    } else {
        write_unknowns(json.key("after_unknown"), after)
    }
}

//! What can be shown of a state.

use crate::addr::ObjectAddr;
use crate::diag::{Code, Diagnostics};
use crate::runtime::{Schemas, decode};
use crate::schema::Schema;
use crate::state::{Object, State};
use crate::value::Value;

/// A state with the schemas that are needed to show it, from [`Engine::view`](crate::Engine::view).
pub struct StateView {
    pub(crate) state: State,
    pub(crate) schemas: Schemas,
}

impl StateView {
    /// One for each object that no schema fits. Its attributes are left out of both the text and the JSON.
    pub fn warnings(&self) -> Diagnostics {
        let warnings = self.state.objects().filter_map(|(addr, object)| {
            let why = stored_value(addr, object, &self.schemas).err()?;
            let warning = Code::StateUnreadable.warning("An object's attributes are left out");
            Some(warning.with_detail(format!("They are not shown: {why}.")).about(addr))
        });
        warnings.collect()
    }
}

impl std::fmt::Debug for StateView {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("StateView").finish_non_exhaustive()
    }
}

pub(super) fn is_empty(state: &State) -> bool {
    state.objects().next().is_none() && state.outputs().next().is_none()
}

/// An object's schema and marked value, or else why it is not shown: only a schema that fits can tell all
/// that is sensitive.
pub(super) fn stored_value<'a>(
    addr: &ObjectAddr,
    object: &Object,
    schemas: &'a Schemas,
) -> Result<(&'a Schema, Value), &'static str> {
    let schema = schemas
        .of_object(addr.instance(), object)
        .ok_or("its provider has no schema for this type")?;
    let value =
        decode(object, schema).map_err(|_| "stored under another schema; a refresh upgrades it")?;
    Ok((schema, value))
}

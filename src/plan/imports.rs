//! `import` blocks, and importing one object.

use super::planner::Planner;
use super::stored::{Refreshed, Subject};
use crate::addr::{InstanceAddr, InstanceKey, ModuleAddr, ModuleStep, ResourceAddr};
use crate::config::{Expr, Import, Repetition};
use crate::diag::{Diagnostic, Diagnostics};
use crate::provider::ImportRequest;
use crate::runtime::{Activity, BlockId, Each, Place, key_of};
use crate::value::{Type, Value, View};
use std::sync::Arc;

fn invalid(what: &str, why: &str, expr: &Expr) -> Diagnostic {
    Diagnostic::error(format!("Invalid import {what}")).with_detail(why).at(&expr.span)
}

const MUST_BE_PLAIN: &str =
    "It must be known while planning, and neither null, sensitive nor ephemeral.";

impl Planner {
    /// Notes the id for each instance that the block's imports name. The block must be expanded.
    pub async fn resolve_imports(&self, block: BlockId) -> Result<(), Diagnostics> {
        let imports = &self.run.catalog.config.root().imports;
        for import in
            self.imports_by_block.get(&block).into_iter().flatten().map(|index| &imports[*index])
        {
            for each in self.repetitions(import).await? {
                let place = Place { scope: &self.run.root, each, this: None };
                let addr = self.import_target(import, &place).await?;
                let error = |summary: &str, detail: String| {
                    Diagnostic::error(summary).with_detail(detail).at(&import.span)
                };
                if self.run.find_instance(&addr).is_none() {
                    return Err(error(
                        "Import block target does not exist",
                        format!("The configuration has no instance {addr}."),
                    )
                    .into());
                }
                let id = self
                    .run
                    .evaluate(&place, &import.id)
                    .await?
                    .convert(&Type::String)
                    .ok()
                    .filter(|id| id.marks().is_empty());
                let id = id.as_ref().and_then(Value::as_str).filter(|id| !id.is_empty());
                let id = id.ok_or_else(|| {
                    invalid(
                        "id argument",
                        &format!("The id must be a string, and not empty. {MUST_BE_PLAIN}"),
                        &import.id,
                    )
                })?;
                if self.imports.insert(addr.clone(), id.to_owned()).is_some() {
                    return Err(error(
                        "Duplicate import configuration",
                        format!("Another import already names {addr}."),
                    )
                    .into());
                }
            }
        }
        Ok(())
    }

    /// Unlike a resource, an import may repeat over a list.
    async fn repetitions(&self, import: &Import) -> Result<Vec<Each>, Diagnostics> {
        let Repetition::ForEach(expr) = &import.repetition else { return Ok(vec![Each::None]) };
        let value = self.run.evaluate(&Place::of(&self.run.root), expr).await?;
        let entry = |key: Value, value: &Value| Each::Entry(key, Some(value.clone()));
        match value.view() {
            _ if !value.marks().is_empty() => {}
            View::Map(entries) | View::Object(entries) => {
                return Ok(entries.iter().map(|(key, value)| entry(key.into(), value)).collect());
            }
            View::List(values) | View::Tuple(values) => {
                return Ok(values
                    .iter()
                    .enumerate()
                    .map(|(index, value)| entry(index.into(), value))
                    .collect());
            }
            View::Set(values) if value.is_wholly_known() => {
                return Ok(values.iter().map(|value| entry(value.clone(), value)).collect());
            }
            _ => {}
        }
        Err(invalid(
            "for_each argument",
            &format!("The value must be a collection. {MUST_BE_PLAIN}"),
            expr,
        )
        .into())
    }

    async fn import_target(
        &self,
        import: &Import,
        place: &Place<'_>,
    ) -> Result<InstanceAddr, Diagnostics> {
        let mut keys = Vec::new();
        for expr in &import.keys {
            keys.push(match expr {
                Some(expr) => {
                    let key = self.run.evaluate(place, expr).await?;
                    let why =
                        || format!("A key must be a string or a whole number. {MUST_BE_PLAIN}");
                    key_of(&key)
                        .filter(|_| key.marks().is_empty())
                        .ok_or_else(|| invalid("address", &why(), expr))?
                }
                None => InstanceKey::None,
            });
        }
        let own_key = keys.pop().unwrap_or_default();
        let steps = import
            .block
            .module()
            .steps()
            .iter()
            .zip(keys)
            .map(|(step, key)| ModuleStep { call: step.call.clone(), key });
        Ok(ResourceAddr::new(ModuleAddr::from_steps(steps), import.block.name().clone())
            .instance(own_key))
    }

    pub async fn import(&self, subject: &Subject<'_>, id: &str) -> Result<Refreshed, Diagnostics> {
        let nothing = subject.null();
        let absent = || {
            let detail = format!("The provider found no object with the id {id:?}.");
            self.locator(subject, &nothing)(
                Diagnostic::error("Cannot import non-existent remote object").with_detail(detail),
            )
        };
        let request = ImportRequest { resource: Arc::clone(subject.kind), id: id.to_owned() };
        let reply = self
            .run
            .call(subject.client, "import", subject.addr, |provider| provider.import(request))
            .await;
        let mut stub = self.run.accept(reply, self.locator(subject, &nothing))?;
        stub.value = stub.value.unknowns_as_null();
        let stub = self.settle(subject, stub, &[])?.ok_or_else(absent)?;
        let existing = self.read(subject, &stub, Activity::Import).await?.ok_or_else(absent)?;
        Ok(Refreshed { object: Arc::new(self.store(subject, &existing)?), existing })
    }
}

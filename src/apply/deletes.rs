//! Deleting one object: its provisioners, the call, and the records on either side of it.

use super::changes::{Stored, remote};
use super::steps::Applier;
use super::verdict::{Verdict, judge};
use crate::addr::{DeposedKey, InstanceKey, ObjectAddr};
use crate::config::{ModuleId, Provisioner};
use crate::diag::Diagnostics;
use crate::plan::{Change, removal};
use crate::provider::{ApplyRequest, RemoteObject, ResourceType};
use crate::runtime::{Activity, Client, Each, Place, encode, locate, mark_like};
use crate::state::{Object, Operation, Record, Ticket};
use crate::value::Value;
use std::sync::Arc;

impl Applier {
    /// With `deposed`, the object has been set aside under that key in this run.
    pub async fn delete(
        &self,
        client: &Client,
        prior: &Stored,
        deposed: Option<DeposedKey>,
    ) -> Result<Ticket, Diagnostics> {
        let change = &self.plan.changes()[prior.change];
        let addr = change.addr.instance().object(deposed.or(change.addr.deposed));
        let end = self.run.begin(&addr, Activity::Delete);
        let deleted = self.delete_and_record(client, change, &addr, &prior.object).await;
        end(deleted.is_ok().then_some(&change.before));
        deleted
    }

    async fn delete_and_record(
        &self,
        client: &Client,
        change: &Change,
        addr: &ObjectAddr,
        prior: &Arc<Object>,
    ) -> Result<Ticket, Diagnostics> {
        let (catalog, resource) = (&self.run.catalog, addr.instance().resource());
        let block = catalog.find_block(resource);
        let provisioners = match block {
            Some(block) => Some((
                catalog.block(block).module,
                &catalog.resource(block).lifecycle().provisioners,
            )),
            None => removal(&catalog.config, resource)
                .map(|(module, removed)| (module, &removed.provisioners)),
        };
        if let Some((module, provisioners)) = provisioners
            .filter(|(_, all)| !all.is_empty() && !prior.tainted && addr.deposed.is_none())
        {
            Box::pin(self.provision_delete(module, provisioners, change)).await?;
        }

        let kind = match block {
            Some(block) => Arc::clone(&catalog.block(block).kind),
            None => Arc::new(ResourceType {
                mode: resource.name().mode,
                name: resource.name().type_name.clone(),
                schema: Arc::clone(&change.schema),
                meta: None,
            }),
        };
        let nothing = Value::null(kind.schema.ty().clone());
        let private = change.details.as_ref().and_then(|details| details.delete_private.clone());
        let planned = RemoteObject { private, ..remote(prior, &nothing) };
        let request = ApplyRequest {
            resource: Arc::clone(&kind),
            prior: change.before.unmarked(),
            planned,
            config: nothing.clone(),
        };
        let reply = self.send(client, Operation::Delete, addr, None, request).await;
        let (verdict, errors) = judge(client, &kind, reply, &nothing);
        let errors = self.run.keep_warnings(errors.map(locate(
            block.map(|block| &catalog.resource(block).body),
            addr,
            &change.before,
        )));
        let object = match verdict {
            Verdict::Unknown => return Err(errors),
            Verdict::Nothing => (!errors.is_empty()).then(|| Arc::clone(prior)),
            Verdict::Exists(left) => {
                // As in OpenTofu, what a failed delete hands back is no longer create-first.
                let left = encode(
                    &client.addr,
                    &kind.schema,
                    &left.remote,
                    &mark_like(&kind.schema, &left.value, &change.before),
                );
                let kept = |left: Object| Object {
                    tainted: prior.tainted,
                    dependencies: Arc::clone(&prior.dependencies),
                    extra: prior.extra.clone(),
                    ..left
                };
                Some(left.map_or_else(|_| Arc::clone(prior), |left| Arc::new(kept(left))))
            }
        };
        errors.or_ok(self.ledger.record(Record::Outcome { addr: addr.clone(), object }))
    }

    /// These see only the object and its key, so they need no module instance, which may be gone.
    async fn provision_delete(
        &self,
        module: ModuleId,
        provisioners: &[Provisioner],
        change: &Change,
    ) -> Result<(), Diagnostics> {
        let scope = self.run.detached_scope(module, change.addr.instance().module());
        let each = match change.addr.instance().key() {
            InstanceKey::None => Each::None,
            InstanceKey::Index(index) => Each::Index((*index).into()),
            InstanceKey::Name(name) => Each::Entry(name.clone().into(), None),
        };
        let place = Place { scope: &scope, each, this: Some(&change.before) };
        self.run
            .provision(
                &place,
                &change.addr,
                provisioners.iter().filter(|provisioner| provisioner.at_destroy).collect(),
            )
            .await
    }
}

//! Planning one instance of a `data` or `ephemeral` block: now, or during the apply.

use super::findings::{Piece, Planned};
use super::planning::Planning;
use super::refresh::no_change;
use crate::addr::{InstanceKey, ResourceMode};
use crate::analysis::BlockId;
use crate::changes::{Action, Change, Reading, Reason};
use crate::diag::{Code, Diagnostics};
use crate::exec::Progress;
use crate::runtime::evaluate::Pass;
use crate::runtime::{Client, Existing, Instance, ObjectClient, decode, evaluate, mark_like};
use crate::value::{Marks, Value};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use std::sync::Arc;

/// Whether there is a later time to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Later {
    /// The apply can read, and must if this block has a change that it waits for.
    InApply { awaited: Option<BlockId> },
    /// What cannot be read now keeps its last reading.
    Never,
}

/// A piece of work for each wanted instance of a block that has been expanded.
pub(super) fn plan_reads<'a>(
    planning: &'a Planning,
    block: BlockId,
    later: impl Fn(&Instance) -> Later + Send + 'a,
) -> BoxStream<'a, Piece<'a>> {
    let evaluate = |pass: &Pass<'_>, instance: &Instance| {
        Ok((evaluate::provider_key(pass, instance)?, evaluate::desired(pass, instance)?))
    };
    let evaluated =
        planning.runtime.evaluations.run_each(planning.wanted_instances(block), evaluate);
    let read = move |(instance, evaluating)| {
        let later = later(&instance);
        plan_read(planning, instance, evaluating, later).boxed()
    };
    evaluated.map(read).boxed()
}

async fn plan_read(
    planning: &Planning,
    instance: Instance,
    evaluating: Progress<Result<(InstanceKey, Value), Diagnostics>>,
    later: Later,
) -> Result<Planned, Diagnostics> {
    let (provider_key, config) = evaluating.finish().await?;
    let provider = planning.client_for(&instance, provider_key)?;
    let put_off = match later {
        _ if !config.is_wholly_known() => Some(Reason::ConfigUnknown),
        Later::InApply { awaited: Some(_) } => Some(Reason::DependencyPending),
        _ => None,
    };
    let read = Read { planning, instance: &instance, provider: &provider, config: &config };
    match (instance.addr.mode(), put_off, later) {
        (ResourceMode::Ephemeral, Some(_), _) => Ok(read.leave_unopened()),
        (ResourceMode::Ephemeral, None, _) => read.open().await,
        (_, Some(_), Later::Never) => Ok(read.keep_last_reading()),
        (_, Some(reason), Later::InApply { awaited }) => read.put_off(reason, awaited).await,
        (_, None, _) => read.now(later).await,
    }
}

struct Read<'a> {
    planning: &'a Planning,
    instance: &'a Instance,
    provider: &'a Arc<Client>,
    config: &'a Value,
}

impl Read<'_> {
    fn leave_unopened(&self) -> Planned {
        self.planning
            .runtime
            .values()
            .publish(self.instance, Some(self.unread().marked(Marks::EPHEMERAL)));
        self.unchanged()
    }

    /// The lease stays open until the end of the walk.
    async fn open(&self) -> Result<Planned, Diagnostics> {
        let runtime = &self.planning.runtime;
        let Instance { block, addr, .. } = self.instance;
        let mut permit = self.planning.admit(self.provider, addr).await?;
        let (_, value) = runtime
            .leases
            .open(self.provider, &mut permit, *block, addr.object(None), self.config)
            .await?;
        drop(permit);
        runtime.publish_checked(self.instance, value).await?;
        Ok(self.unchanged())
    }

    fn keep_last_reading(&self) -> Planned {
        let schema = &self.planning.runtime.catalog().blocks[self.instance.block].kind.schema;
        let stored = self.planning.stored.state.object(&self.instance.addr);
        let last = stored.and_then(|object| decode(object, schema).ok());
        self.planning
            .runtime
            .values()
            .publish(self.instance, Some(last.unwrap_or_else(|| self.unread())));
        Planned::default()
    }

    async fn put_off(
        &self,
        reason: Reason,
        awaited: Option<BlockId>,
    ) -> Result<Planned, Diagnostics> {
        let runtime = &self.planning.runtime;
        let addr = self.instance.addr.object(None);
        let client =
            ObjectClient::of_block(runtime.catalog(), self.instance.block, self.provider, &addr);
        let permit = self.planning.admit(self.provider, &self.instance.addr).await?;
        client.validate(&permit, self.config).await?;
        drop(permit);
        runtime.publish_checked(self.instance, self.unread()).await?;

        let mut change = reading_change(client, reason, self.unread());
        change.details_mut().cause =
            awaited.map(|block| runtime.catalog().blocks[block].addr.to_string());
        let planned = Planned { change: Some(change), ..Planned::default() };
        Ok(planned.storing(&addr, self.planning.stored.state.get(&addr), None))
    }

    /// A data source of a `check` block may fail, and is read again once all else has been applied.
    async fn now(&self, later: Later) -> Result<Planned, Diagnostics> {
        let runtime = &self.planning.runtime;
        let is_in_check = runtime.catalog().resource(self.instance.block).check.is_some();
        let addr = self.instance.addr.object(None);
        let client =
            ObjectClient::of_block(runtime.catalog(), self.instance.block, self.provider, &addr);
        let mut permit = self.planning.admit(self.provider, &self.instance.addr).await?;
        let read = client.read_data(&mut permit, self.config).await;
        drop(permit);

        let (value, object) = match read {
            Ok(value) => (value.clone(), Some(Arc::new(client.encode(&Existing::plain(value))?))),
            Err(errors)
                if is_in_check && errors.iter().all(|error| error.code() != Code::Stopped) =>
            {
                runtime.reporter().warn(errors);
                (self.unread(), None)
            }
            Err(errors) => return Err(errors),
        };
        runtime.publish_checked(self.instance, value.clone()).await?;
        let planned = if is_in_check && later != Later::Never {
            Planned {
                change: Some(reading_change(client, Reason::InCheck, value)),
                ..Planned::default()
            }
        } else {
            self.unchanged()
        };
        Ok(planned.storing(&addr, self.planning.stored.state.get(&addr), object))
    }

    /// Its arguments, with all else unknown.
    fn unread(&self) -> Value {
        let schema = &self.planning.runtime.catalog().blocks[self.instance.block].kind.schema;
        let unread = schema.without_placeholders(&schema.planned_unread(&self.config.unmarked()));
        mark_like(schema, &unread, self.config)
    }

    fn unchanged(&self) -> Planned {
        let reading =
            Reading { addr: self.instance.addr.clone(), provider: self.provider.addr.clone() };
        Planned { reading: Some(reading), ..Planned::default() }
    }
}

fn reading_change(client: ObjectClient<'_>, reason: Reason, after: Value) -> Change {
    Change { action: Action::Read, reason: Some(reason), ..no_change(client, client.null(), after) }
}

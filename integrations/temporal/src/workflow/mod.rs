//! The workflow of one stack. It lasts until the stack is forgotten, and so is the only one to run it.
//!
//! Temporal replays this code over a stack's history, so it does no I/O, and a change to the order of its
//! steps needs `WorkflowContext::patched`. The recorded histories in `tests` find one that lacks it.

mod commands;
mod life;
mod record;
mod run;
mod steps;
#[cfg(test)]
mod tests;

pub(crate) use record::Record;

use crate::Status;
use crate::protocol::{Command, Notice, STATUS_MEMO, WORKFLOW_TYPE, Watch};
use commands::Stack;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    MemoValue, SyncWorkflowContext, WorkflowContext, WorkflowContextView, WorkflowResult,
};

type Context = WorkflowContext<StackWorkflow>;

#[workflow]
pub(crate) struct StackWorkflow {
    stack: Stack,
}

#[workflow_methods]
impl StackWorkflow {
    #[init]
    fn new(_ctx: &WorkflowContextView, record: Record) -> Self {
        Self { stack: Stack::new(record) }
    }

    #[run(name = WORKFLOW_TYPE)]
    pub(crate) async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<()> {
        life::live(ctx).await
    }

    #[update_validator(command)]
    fn check_command(
        &self,
        _ctx: &WorkflowContextView,
        command: &Command,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.stack.check(command)?)
    }

    #[update]
    pub(crate) fn command(&mut self, ctx: &mut SyncWorkflowContext<Self>, command: Command) {
        self.stack.obey(command);
        _ = ctx.upsert_memo(memo(&self.stack.record.status));
    }

    #[signal]
    fn watch(&mut self, _ctx: &mut SyncWorkflowContext<Self>, watch: Watch) {
        self.stack.record.add_watch(watch);
    }

    #[signal]
    fn notice(&mut self, _ctx: &mut SyncWorkflowContext<Self>, notice: Notice) {
        self.stack.notices.push(notice);
    }
}

fn read<T>(ctx: &Context, look: impl FnOnce(&Stack) -> T) -> T {
    ctx.state(|workflow| look(&workflow.stack))
}

fn edit<T>(ctx: &Context, change: impl FnOnce(&mut Stack) -> T) -> T {
    ctx.state_mut(|workflow| change(&mut workflow.stack))
}

/// Changes the status, and puts it where clients can read it with no worker's help.
fn publish(ctx: &Context, change: impl FnOnce(&mut Status)) {
    edit(ctx, |stack| change(&mut stack.record.status));
    // Only a value that cannot be written as JSON is refused.
    _ = ctx.upsert_memo(read(ctx, |stack| memo(&stack.record.status)));
}

fn memo(status: &Status) -> [(&'static str, Option<MemoValue>); 1] {
    [(STATUS_MEMO, Some(MemoValue::new(status.clone())))]
}

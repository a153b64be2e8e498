//! Submitting stacks, asking how they stand, and answering for them.

use crate::protocol::{Address, Command, Request, STATUS_MEMO, WORKFLOW_TYPE, workflow_id};
use crate::storage::{Answer, DocumentName, Kind};
use crate::workflow::{Record, StackWorkflow};
use crate::{Error, Name, Resolution, Status, Storage, Submission};
use futures::TryStreamExt;
use opgraph::addr::InstanceAddr;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;
use temporalio_client::errors::{
    WorkflowInteractionError, WorkflowStartError, WorkflowUpdateError,
};
use temporalio_client::{
    Client, Memo, WorkflowExecutionDescription, WorkflowExecutionStatus, WorkflowHandle,
    WorkflowStartOptions,
};

/// Long enough for Temporal to find that a worker is gone, and to ask another.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// A set of stacks, and the workers that run them. It is cheap to clone.
///
/// Reading a status needs no worker, and neither does a stack's first submission. All else that changes a
/// stack waits up to a minute for a worker to accept it.
///
/// # Cancel safety
///
/// If a future is dropped, what it asked for happens either whole or not at all.
#[derive(Clone)]
pub struct Fleet {
    pub(crate) client: Client,
    pub(crate) name: Name,
    pub(crate) storage: Storage,
}

impl Fleet {
    /// The name is that of Temporal's task queue, and the start of each workflow's id.
    pub fn new(client: Client, name: Name, storage: Storage) -> Self {
        Self { client, name, storage }
    }

    /// Its name.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Has a stack planned and, once approved, applied. It is refused until the last submission has ended.
    pub async fn submit(&self, stack: &Name, submission: Submission) -> Result<(), Error> {
        let document = DocumentName::fresh(&self.name, stack, Kind::Input);
        let request = submission.request(document.clone())?;
        self.check_order(stack, &request.after).await?;
        let packing = tokio::task::spawn_blocking(move || submission.into_bundle());
        let bundle = packing.await.map_err(|error| Error::Invalid(error.to_string()))??;
        self.storage.write(&document, bundle).await?;
        let started = self.start(stack, request).await;
        self.delete_if_refused(&document, started).await
    }

    /// Applies the plan with this id, if that is the one which awaits approval.
    pub async fn approve(&self, stack: &Name, plan: &str) -> Result<(), Error> {
        self.send(stack, Command::Approve { plan: plan.into() }).await
    }

    /// Ends the submission, if the plan with this id is the one which awaits approval.
    pub async fn reject(&self, stack: &Name, plan: &str) -> Result<(), Error> {
        self.send(stack, Command::Reject { plan: plan.into() }).await
    }

    /// Ends the submission. Nothing more is started, and the calls that are running end and are recorded.
    pub async fn cancel(&self, stack: &Name) -> Result<(), Error> {
        self.send(stack, Command::Cancel).await
    }

    /// Says what became of one of a parked stack's pending creates. After the last, the stack goes on.
    pub async fn resolve(
        &self,
        stack: &Name,
        address: &InstanceAddr,
        resolution: Resolution,
    ) -> Result<(), Error> {
        let import_id = match resolution {
            Resolution::Absent => None,
            Resolution::Exists(id) => Some(id),
        };
        let document = DocumentName::fresh(&self.name, stack, Kind::Input);
        self.storage.write(&document, Answer { import_id }).await?;
        let command =
            Command::Resolve { address: Address(address.clone()), answer: document.clone() };
        let sent = self.send(stack, command).await;
        self.delete_if_refused(&document, sent).await
    }

    /// Ends a stack's workflow, with its drift checks, and deletes its documents. Its state and objects stay.
    pub async fn forget(&self, stack: &Name) -> Result<(), Error> {
        self.send(stack, Command::Forget).await?;
        loop {
            match self.describe(stack).await {
                Ok(_) => tokio::time::sleep(POLL_INTERVAL).await,
                Err(Error::NoSuchStack(_)) => return Ok(()),
                Err(error) => return Err(error),
            }
        }
    }

    /// How a stack stands now.
    pub async fn status(&self, stack: &Name) -> Result<Status, Error> {
        let description = self.describe(stack).await?;
        let mut status = status_in(&description.memo(), description.id())?;
        status.progress = last_heartbeat(&description);
        Ok(status)
    }

    /// Waits until the submission has ended, awaits approval or is parked.
    pub async fn wait(&self, stack: &Name) -> Result<Status, Error> {
        loop {
            let status = self.status(stack).await?;
            if status.phase.has_ended() || status.phase.needs_person() {
                return Ok(status);
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Every stack, in order of name. This reads Temporal's index, which may be a few seconds behind.
    pub async fn list(&self) -> Result<Vec<Status>, Error> {
        let query = format!(
            "WorkflowType = '{WORKFLOW_TYPE}' AND TaskQueue = '{}' AND ExecutionStatus = 'Running'",
            self.name
        );
        let found = self.client.list_workflows(query, Default::default());
        let mut runs: Vec<_> = found.try_collect().await.map_err(temporal)?;
        // Just after a workflow has continued as new, the index may have both of its runs.
        runs.sort_by_key(|run| run.start_time());
        let mut stacks = BTreeMap::new();
        for run in runs {
            let status = status_in(&run.memo(), run.id())?;
            stacks.insert(status.stack.clone(), status);
        }
        Ok(stacks.into_values().collect())
    }

    /// The text that goes with a status: the diff of its plan, or its errors. Sensitive values are hidden.
    pub async fn report(&self, status: &Status) -> Result<Option<String>, Error> {
        self.text(status.report.as_ref()).await
    }

    /// The same for its drift check.
    pub async fn drift_report(&self, status: &Status) -> Result<Option<String>, Error> {
        self.text(status.drift.as_ref().and_then(|drift| drift.report.as_ref())).await
    }

    async fn text(&self, document: Option<&DocumentName>) -> Result<Option<String>, Error> {
        let Some(document) = document else { return Ok(None) };
        Ok(Some(self.storage.read(document).await?))
    }

    /// Refuses to wait for a stack that does not exist, or for one that waits in turn.
    async fn check_order(&self, stack: &Name, after: &[Name]) -> Result<(), Error> {
        let mut seen = BTreeSet::new();
        let mut paths: Vec<(Name, String)> =
            after.iter().map(|name| (name.clone(), format!("{stack} after {name}"))).collect();
        while let Some((name, path)) = paths.pop() {
            if name == *stack {
                return Err(Error::Invalid(format!("The stacks would wait in a circle: {path}.")));
            }
            if !seen.insert(name.clone()) {
                continue;
            }
            let status = match self.status(&name).await {
                Err(Error::NoSuchStack(_)) if !after.contains(&name) => continue,
                status => status?,
            };
            if !status.phase.has_ended() {
                paths.extend(
                    status.after.iter().map(|next| (next.clone(), format!("{path} after {next}"))),
                );
            }
        }
        Ok(())
    }

    async fn start(&self, stack: &Name, request: Request) -> Result<(), Error> {
        let record = Record::new(request.clone());
        let id = workflow_id(self.name.as_str(), stack);
        let options = WorkflowStartOptions::new(self.name.as_str(), id).memo(record.memo()).build();
        match self.client.start_workflow(StackWorkflow::run, record, options).await {
            Ok(_) => Ok(()),
            Err(WorkflowStartError::AlreadyStarted { .. }) => {
                self.send(stack, Command::Submit(request)).await
            }
            Err(error) => Err(temporal(error)),
        }
    }

    async fn send(&self, stack: &Name, command: Command) -> Result<(), Error> {
        let handle = self.handle(stack);
        let update = handle.execute_update(StackWorkflow::command, command, Default::default());
        let Ok(answer) = tokio::time::timeout(COMMAND_TIMEOUT, update).await else {
            return Err(Error::Temporal(format!(
                "No worker of the fleet {} answered for {stack}. One may still do so: look at its status.",
                self.name
            )));
        };
        answer.map_err(|error| match error {
            WorkflowUpdateError::NotFound(_) => Error::NoSuchStack(stack.clone()),
            WorkflowUpdateError::Failed(failure) => Error::Refused(failure.message),
            error => temporal(error),
        })
    }

    /// After any other error the workflow may have got the document's name.
    async fn delete_if_refused(
        &self,
        document: &DocumentName,
        sent: Result<(), Error>,
    ) -> Result<(), Error> {
        if matches!(sent, Err(Error::Refused(_) | Error::NoSuchStack(_))) {
            _ = self.storage.delete(document).await;
        }
        sent
    }

    async fn describe(&self, stack: &Name) -> Result<WorkflowExecutionDescription, Error> {
        match self.handle(stack).describe(Default::default()).await {
            Ok(description) if is_open(description.status()) => Ok(description),
            Ok(_) | Err(WorkflowInteractionError::NotFound(_)) => {
                Err(Error::NoSuchStack(stack.clone()))
            }
            Err(error) => Err(temporal(error)),
        }
    }

    fn handle(&self, stack: &Name) -> WorkflowHandle<Client, StackWorkflow> {
        self.client.get_workflow_handle(workflow_id(self.name.as_str(), stack))
    }
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fleet").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A run that has continued as new is described for a moment, until its successor is.
fn is_open(status: WorkflowExecutionStatus) -> bool {
    use WorkflowExecutionStatus::{ContinuedAsNew, Paused, Running};
    matches!(status, Running | Paused | ContinuedAsNew)
}

fn status_in(memo: &Memo, workflow: &str) -> Result<Status, Error> {
    let unreadable = |cause| {
        Error::Temporal(format!("Cannot read the status of the workflow {workflow:?}: {cause}."))
    };
    let status = memo.get(STATUS_MEMO).map_err(|error| unreadable(error.to_string()))?;
    status.ok_or_else(|| unreadable("it has none".into()))
}

fn last_heartbeat(description: &WorkflowExecutionDescription) -> Option<String> {
    let details = description.raw().pending_activities.first()?.heartbeat_details.as_ref()?;
    serde_json::from_slice(&details.payloads.first()?.data).ok()?
}

fn temporal(error: impl fmt::Display) -> Error {
    Error::Temporal(format!("A request to Temporal failed: {error}"))
}

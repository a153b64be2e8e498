//! The command line.

use clap::{Parser, Subcommand};
use opgraph::addr::InstanceAddr;
use opgraph_temporal::Name;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

pub const DEFAULT_FLEET: &str = "opgraph";
const ENVIRONMENT: &str = "\
Environment:
  TEMPORAL_ADDRESS       Temporal's host and port. Its other variables and profiles work too.
  OPGRAPH_FLEET_STORAGE  A postgres:// URL, a shared folder, or a backend in JSON: {\"s3\": {...}}
  OPGRAPH_FLEET_KEY      64 hexadecimal digits, with which all in the storage is encrypted";

/// Runs fleets of OpenTofu stacks on Temporal.
#[derive(Parser)]
#[command(version, after_help = ENVIRONMENT)]
pub struct Args {
    /// The fleet, which is also Temporal's task queue
    #[arg(long, global = true, env = "OPGRAPH_FLEET", default_value = DEFAULT_FLEET)]
    pub fleet: Name,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run stacks until interrupted
    Worker(Worker),
    /// Have a stack planned and, once approved, applied
    Submit(Submit),
    /// List the stacks with their status
    List {
        /// Print a line of JSON for each
        #[arg(long)]
        json: bool,
    },
    /// Show a stack's status, and its diff or its errors
    Show {
        stack: Name,
        /// Print only the status, as JSON
        #[arg(long)]
        json: bool,
    },
    /// Wait until a stack has ended (exit 0, or 1 if not as asked) or needs a person (exit 3)
    Wait {
        stack: Name,
        /// Give up after this long, such as 10m
        #[arg(long, value_parser = humantime::parse_duration)]
        timeout: Option<Duration>,
    },
    /// Apply the plan with this id
    Approve { stack: Name, plan: String },
    /// Turn down the plan with this id
    Reject { stack: Name, plan: String },
    /// End a stack's submission, once the calls that are running are recorded
    Cancel { stack: Name },
    /// Say what became of a create whose outcome is unknown
    Resolve(Resolve),
    /// Take a stack out of the fleet, and leave its state and objects
    Forget { stack: Name },
}

#[derive(clap::Args)]
pub struct Worker {
    /// For stacks' files and downloads [default: ~/.cache/opgraph-temporal]
    #[arg(long, value_name = "DIR")]
    pub work_dir: Option<PathBuf>,
    /// How many stacks may run at once
    #[arg(long, value_name = "N", default_value = "8")]
    pub stacks: NonZeroU16,
    /// How many provider calls one stack may make at once
    #[arg(long, value_name = "N", default_value = "10")]
    pub parallelism: NonZeroU16,
    /// How many provider calls all of them together may make at once
    #[arg(long, value_name = "N")]
    pub calls: Option<NonZeroU16>,
    /// How many providers may wait, already started, for the next stack
    #[arg(long, value_name = "N", default_value = "16")]
    pub warm_providers: u16,
    /// Give up a provider's call after this long, such as 2h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub call_timeout: Option<Duration>,
    /// Repeat a provider's call whose error matches this regular expression
    #[arg(long, value_name = "PATTERN")]
    pub retry: Vec<String>,
}

#[derive(clap::Args)]
pub struct Submit {
    pub stack: Name,
    /// A folder, or an address such as git::https://example.com/stacks.git?ref=v2
    pub source: String,
    /// The root module's folder within the source
    #[arg(long)]
    pub dir: Option<PathBuf>,
    /// The backend's workspace
    #[arg(long, value_name = "NAME", default_value = "default")]
    pub workspace: String,
    /// Set a variable
    #[arg(long, value_name = "NAME=VALUE")]
    pub var: Vec<String>,
    /// Read variables from a file on this machine
    #[arg(long, value_name = "FILE")]
    pub var_file: Vec<PathBuf>,
    /// Override a setting of the backend block
    #[arg(long, value_name = "NAME=VALUE")]
    pub backend_config: Vec<String>,
    /// Wait until this other stack is applied
    #[arg(long, value_name = "STACK")]
    pub after: Vec<Name>,
    /// Approve every plan of this submission in advance
    #[arg(long)]
    pub auto_approve: bool,
    /// Destroy all of the stack's objects
    #[arg(long)]
    pub destroy: bool,
    /// Once it is applied, check for drift this often, such as 6h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub drift_every: Option<Duration>,
    /// How long a worker may be silent before another takes over
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    pub heartbeat_timeout: Duration,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("finding").required(true))]
pub struct Resolve {
    pub stack: Name,
    /// The resource instance whose create is pending
    pub address: InstanceAddr,
    /// No such object exists, or you have deleted it: go on with the approved plan
    #[arg(long, group = "finding")]
    pub absent: bool,
    /// The object exists: import it, and plan again
    #[arg(long, value_name = "ID", group = "finding")]
    pub import: Option<String>,
}

//! The commands, with their own flags and their help.

use crate::flags::{
    DisplayFlags, InputFlag, LockFlags, RunFlags, StateFlags, VariableFlags, address,
};
use clap::{Args, Parser, Subcommand, ValueEnum};
use opgraph::addr::{InstanceAddr, ProviderSource, Target};
use std::path::PathBuf;

/// Plans and applies OpenTofu configurations, with their providers and their state
#[derive(Parser)]
#[command(
    name = "opgraph",
    args_override_self = true,
    after_help = "Examples:
  opgraph init
  opgraph plan -out=saved.plan
  opgraph apply saved.plan
  opgraph -chdir=network apply -var region=eu-west-1

Flags take one dash or two. `opgraph COMMAND -help` describes a command."
)]
pub struct Cli {
    /// Work in this folder; relative paths in other arguments start there
    #[arg(long, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub display: DisplayFlags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Install modules and providers, and set up the backend
    #[command(after_help = "Examples:
  opgraph init
  opgraph init -from-module='git::https://example.com/stacks.git//network?ref=v2'
  opgraph init -plugin-dir=/opt/providers -lockfile=readonly
  opgraph init -backend-config=prod.tfbackend -backend-config=key=network.tfstate")]
    Init(Init),
    /// Install modules
    Get(Get),
    /// List the providers that are needed, lock or mirror them, or print their schemas
    #[command(after_help = "Examples:
  opgraph providers
  opgraph providers lock -platform=linux_amd64 -platform=darwin_arm64
  opgraph providers mirror /opt/providers
  opgraph providers schema -json")]
    Providers(Providers),
    /// Check the configuration, without variables or state
    #[command(after_help = "Examples:
  opgraph init -backend=false && opgraph validate -json")]
    Validate(Validate),
    /// Show the changes that the configuration calls for
    #[command(after_help = "Examples:
  opgraph plan -var-file=prod.tfvars -out=saved.plan
  opgraph plan -target=module.network -replace='aws_instance.web[0]'
  opgraph plan -refresh-only -detailed-exitcode")]
    Plan(Plan),
    /// Make the changes
    #[command(after_help = "Examples:
  opgraph apply
  opgraph apply -timeline=apply.html saved.plan
  opgraph apply -resume -retry=Throttling saved.plan
  opgraph apply -allow-deferral -rolling=module.node=2
  opgraph apply -auto-approve -parallelism=50 -limit=aws=20 -limit=aws_db_instance=2")]
    Apply(Apply),
    /// Delete every object; short for apply -destroy
    #[command(after_help = "Examples:
  opgraph destroy
  opgraph destroy -auto-approve -target=module.staging")]
    Destroy(Apply),
    /// Bring the state up to date; short for apply -refresh-only -auto-approve
    Refresh(Apply),
    /// Show the state or a saved plan
    #[command(after_help = "Examples:
  opgraph show
  opgraph show -json saved.plan")]
    Show(Show),
    /// Show the root module's outputs
    #[command(after_help = "Examples:
  opgraph output -json
  opgraph output -raw address")]
    Output(Output),
    /// Say why a saved plan changes an instance, and what that change waits for
    #[command(after_help = "Examples:
  opgraph plan -out=saved.plan
  opgraph explain -plan=saved.plan 'aws_instance.web[0]'")]
    Explain(Explain),
    /// Evaluate expressions, with the configuration and the state at hand
    #[command(after_help = "Examples:
  opgraph console
  echo 'cidrsubnet(var.range, 8, 2)' | opgraph console -var-file=prod.tfvars")]
    Console(StateFlags),
    /// Draw what each resource depends on, or the steps of a saved plan
    #[command(after_help = "Examples:
  opgraph graph | dot -Tsvg > resources.svg
  opgraph graph -plan=saved.plan | dot -Tsvg > graph.svg
  opgraph graph -plan=saved.plan -format=listing")]
    Graph(Graph),
    /// Read or edit the state
    #[command(
        subcommand,
        after_help = "Examples:
  opgraph state list module.network
  opgraph state mv aws_instance.web module.app.aws_instance.web
  opgraph state pull > backup.tfstate
  opgraph state pending"
    )]
    State(State),
    /// Add an object that already exists to the state
    #[command(after_help = "Examples:
  opgraph import 'aws_instance.web[0]' i-0abc123")]
    Import(Import),
    /// Have the next plan replace an instance
    Taint(Taint),
    /// Take back the mark that has an instance replaced
    Untaint(Taint),
    /// Keep several states for one configuration
    #[command(
        subcommand,
        after_help = "Examples:
  opgraph workspace select -or-create staging
  TF_WORKSPACE=staging opgraph plan"
    )]
    Workspace(Workspace),
    /// Remove a lock that a dead run left behind
    ForceUnlock(ForceUnlock),
    /// Print a shell's completion script
    #[command(after_help = "Examples:
  source <(opgraph completions bash)
  opgraph completions fish > ~/.config/fish/completions/opgraph.fish")]
    Completions { shell: clap_complete::Shell },
    /// Print the version
    Version {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args)]
pub struct Init {
    /// Choose the newest providers and modules that the constraints allow, whatever the lock file says
    #[arg(long)]
    pub upgrade: bool,
    /// Install providers from this folder alone
    #[arg(long, value_name = "DIR")]
    pub plugin_dir: Vec<PathBuf>,
    /// Fail rather than change .terraform.lock.hcl
    #[arg(long, value_name = "MODE", value_parser = ["readonly"], conflicts_with = "upgrade")]
    pub lockfile: Option<String>,
    /// Set up the backend [default: true]
    #[arg(long, require_equals = true, value_name = "BOOL", hide_possible_values = true)]
    pub backend: Option<bool>,
    /// Add to the backend block, and remember that for later commands
    #[arg(long, value_name = "FILE|NAME=VALUE")]
    pub backend_config: Vec<String>,
    /// Take the backend as it is now, forgetting earlier settings and leaving their state where it is
    #[arg(long)]
    pub reconfigure: bool,
    /// If the backend has changed, offer to copy every workspace's state to the new one
    #[arg(long, conflicts_with = "reconfigure")]
    pub migrate_state: bool,
    /// As -migrate-state, without asking
    #[arg(long, conflicts_with = "reconfigure")]
    pub force_copy: bool,
    /// Install modules [default: true]
    #[arg(long, require_equals = true, value_name = "BOOL", hide_possible_values = true)]
    pub get: Option<bool>,
    /// First copy this module into the folder, which must have no configuration
    #[arg(long, value_name = "SOURCE")]
    pub from_module: Option<String>,
    /// Print one JSON message on each line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub variables: VariableFlags,
    #[command(flatten)]
    pub lock: LockFlags,
    #[command(flatten)]
    pub input: InputFlag,
}

#[derive(Args)]
pub struct Get {
    /// Fetch every module again, at the newest version that is allowed
    #[arg(long)]
    pub update: bool,
    /// Print one JSON message on each line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Providers {
    #[command(subcommand)]
    pub command: Option<ProvidersCommand>,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Subcommand)]
pub enum ProvidersCommand {
    /// Add the checksums of other platforms to .terraform.lock.hcl
    Lock(ProvidersLock),
    /// Save the providers in a folder that can serve as a mirror
    Mirror(ProvidersMirror),
    /// Print the schemas of the providers that the configuration or the state needs
    Schema(ProvidersSchema),
}

#[derive(Args)]
pub struct ProvidersSchema {
    /// Print JSON, which is the only form
    #[arg(long, required = true)]
    pub json: bool,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args)]
pub struct ProvidersLock {
    /// The providers to lock [default: all]
    #[arg(value_name = "PROVIDER", value_parser = address::<ProviderSource>)]
    pub providers: Vec<ProviderSource>,
    /// A platform to lock them for [default: this one]
    #[arg(long, value_name = "OS_ARCH")]
    pub platform: Vec<String>,
    /// Take them from this folder, not from their registries
    #[arg(long, value_name = "DIR", conflicts_with = "net_mirror")]
    pub fs_mirror: Option<PathBuf>,
    /// Take them from this network mirror, not from their registries
    #[arg(long, value_name = "URL")]
    pub net_mirror: Option<String>,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args)]
pub struct ProvidersMirror {
    /// The mirror's folder
    pub dir: PathBuf,
    /// A platform to save them for [default: this one]
    #[arg(long, value_name = "OS_ARCH")]
    pub platform: Vec<String>,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args)]
pub struct Validate {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Has no effect, since test files are never read
    #[arg(long, hide = true)]
    pub no_tests: bool,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args)]
pub struct Plan {
    /// Save the plan, for apply, show, graph and explain
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Exit with status 2 if there are changes
    #[arg(long)]
    pub detailed_exitcode: bool,
    #[command(flatten)]
    pub run: RunFlags,
}

#[derive(Args)]
pub struct Apply {
    /// A saved plan, which is applied without asking
    pub plan: Option<PathBuf>,
    /// Do not ask first
    #[arg(long)]
    pub auto_approve: bool,
    /// Go on with the saved plan from where an earlier apply of it ended; safe to repeat
    #[arg(long, requires = "plan")]
    pub resume: bool,
    /// Make no create again whose outcome is unknown, nor what waits for it
    #[arg(long)]
    pub hold_pending: bool,
    /// Start nothing new after the first failure
    #[arg(long)]
    pub fail_fast: bool,
    /// Write an HTML page that shows when each call ran and what it waited for
    #[arg(long, value_name = "FILE")]
    pub timeline: Option<PathBuf>,
    #[command(flatten)]
    pub run: RunFlags,
}

#[derive(Args)]
pub struct Show {
    /// A saved plan or a state file [default: the current state]
    pub file: Option<PathBuf>,
    /// Show this saved plan
    #[arg(long, value_name = "FILE", conflicts_with_all = ["file", "state"])]
    pub plan: Option<PathBuf>,
    /// Show the current state
    #[arg(long, conflicts_with = "file")]
    pub state: bool,
    /// Print JSON, sensitive values included
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args)]
pub struct Output {
    /// One output, which is shown even if it is sensitive [default: all]
    pub name: Option<String>,
    /// Print JSON, sensitive values included
    #[arg(long)]
    pub json: bool,
    /// Print a string, number or bool as it is, with no quotes or newline
    #[arg(long, requires = "name", conflicts_with = "json")]
    pub raw: bool,
    /// Show sensitive values in the list too
    #[arg(long)]
    pub show_sensitive: bool,
    #[command(flatten)]
    pub state: StateFlags,
}

#[derive(Args)]
pub struct Explain {
    /// The resource instance
    #[arg(value_parser = address::<InstanceAddr>)]
    pub address: InstanceAddr,
    /// The saved plan
    #[arg(long, value_name = "FILE")]
    pub plan: PathBuf,
}

#[derive(Args)]
pub struct Graph {
    /// Draw the steps of this saved plan [default: the configuration's resources]
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Graphviz's language, or for a plan one opcode on each line
    #[arg(long, value_enum, default_value = "dot", requires_if("listing", "plan"))]
    pub format: GraphFormat,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GraphFormat {
    Dot,
    Listing,
}

/// The flags of a command that changes the state.
#[derive(Args)]
pub struct EditFlags {
    #[command(flatten)]
    pub state: StateFlags,
    #[command(flatten)]
    pub lock: LockFlags,
}

#[derive(Subcommand)]
pub enum State {
    /// List resource instances
    List {
        /// Modules, resources or instances [default: all]
        #[arg(value_name = "ADDRESS", value_parser = address::<Target>)]
        addresses: Vec<Target>,
        /// List only objects whose id attribute is this
        #[arg(long)]
        id: Option<String>,
        #[command(flatten)]
        state: StateFlags,
    },
    /// Show one instance's attributes
    Show {
        #[arg(value_parser = address::<InstanceAddr>)]
        address: InstanceAddr,
        #[command(flatten)]
        state: StateFlags,
    },
    /// Print the state as a tfstate file
    Pull(StateFlags),
    /// Store a tfstate file as the state
    Push {
        /// The file, or - for standard input
        file: PathBuf,
        /// Store it even if its lineage differs or its serial is lower
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        edit: EditFlags,
    },
    /// Give a module, resource or instance another address
    Mv {
        #[arg(value_parser = address::<Target>)]
        from: Target,
        #[arg(value_parser = address::<Target>)]
        to: Target,
        /// Only say what would be moved
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        edit: EditFlags,
    },
    /// Forget objects, and leave them alive
    Rm {
        /// Modules, resources or instances
        #[arg(value_name = "ADDRESS", required = true, value_parser = address::<Target>)]
        addresses: Vec<Target>,
        /// Only say what would be forgotten
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        edit: EditFlags,
    },
    /// Hand every object of one provider to another
    ReplaceProvider(ReplaceProvider),
    /// List the calls whose outcome is unknown, since a run died during them
    Pending {
        /// Drop this entry, once its object is known not to exist or is dealt with
        #[arg(long, value_name = "ADDRESS", value_parser = address::<opgraph::addr::ObjectAddr>)]
        clear: Vec<opgraph::addr::ObjectAddr>,
        #[command(flatten)]
        edit: EditFlags,
    },
}

#[derive(Args)]
pub struct ReplaceProvider {
    /// The provider that the objects have, such as hashicorp/aws
    #[arg(value_parser = address::<ProviderSource>)]
    pub from: ProviderSource,
    /// The provider that they are to have
    #[arg(value_parser = address::<ProviderSource>)]
    pub to: ProviderSource,
    /// Do not ask first
    #[arg(long)]
    pub auto_approve: bool,
    #[command(flatten)]
    pub edit: EditFlags,
}

#[derive(Args)]
pub struct Import {
    /// An instance that the configuration declares
    #[arg(value_parser = address::<InstanceAddr>)]
    pub address: InstanceAddr,
    /// The provider's id for the object
    pub id: String,
    #[command(flatten)]
    pub edit: EditFlags,
    #[command(flatten)]
    pub calls: crate::flags::CallFlags,
    #[command(flatten)]
    pub input: InputFlag,
}

#[derive(Args)]
pub struct Taint {
    /// The resource instance
    #[arg(value_parser = address::<InstanceAddr>)]
    pub address: InstanceAddr,
    /// Succeed even if the state has no such instance
    #[arg(long)]
    pub allow_missing: bool,
    #[command(flatten)]
    pub edit: EditFlags,
}

#[derive(Subcommand)]
pub enum Workspace {
    /// List the workspaces, with a star at the selected one
    List(VariableFlags),
    /// Print the selected workspace's name
    Show(VariableFlags),
    /// Create a workspace and select it
    New {
        name: String,
        /// Start from a copy of this state file
        #[arg(long, value_name = "FILE")]
        state: Option<PathBuf>,
        #[command(flatten)]
        variables: VariableFlags,
        #[command(flatten)]
        lock: LockFlags,
    },
    /// Select a workspace for later commands in this folder
    Select {
        name: String,
        /// Create it if it does not exist
        #[arg(long)]
        or_create: bool,
        #[command(flatten)]
        variables: VariableFlags,
    },
    /// Delete a workspace that holds no object
    Delete {
        name: String,
        /// Delete it even if it holds objects, which are left alive
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        variables: VariableFlags,
    },
}

#[derive(Args)]
pub struct ForceUnlock {
    /// The lock's id, as the error about the lock gives it
    pub id: String,
    /// Do not ask first
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub variables: VariableFlags,
}

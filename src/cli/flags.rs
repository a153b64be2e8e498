//! Groups of flags that several commands share.
//!
//! A switch that is off by default is a `bool`. One that is on by default is an `Option<bool>` with
//! `require_equals`, which is how `argv` tells it from a flag whose value may be the next word.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint};
use opgraph::addr::{InstanceAddr, Target};
use opgraph::diag::Diagnostic;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub struct DisplayFlags {
    /// Print no colour
    #[arg(long, global = true)]
    pub no_color: bool,
    /// Print only the summary and place of each warning
    #[arg(long, global = true)]
    pub compact_warnings: bool,
    /// Print warnings with the same summary once [default: true]
    #[arg(
        long,
        global = true,
        require_equals = true,
        value_name = "BOOL",
        hide_possible_values = true
    )]
    pub consolidate_warnings: Option<bool>,
    /// Print errors with the same summary once
    #[arg(long, global = true)]
    pub consolidate_errors: bool,
}

/// One `-var` or `-var-file`.
pub enum Setting {
    Text(String),
    File(PathBuf),
}

/// The `-var` and `-var-file` flags in the order given, which the derived form would lose.
#[derive(Default)]
pub struct VariableFlags(pub Vec<Setting>);

impl Args for VariableFlags {
    fn augment_args(command: Command) -> Command {
        let flag = |name| Arg::new(name).long(name).action(ArgAction::Append);
        let file = flag("var-file").value_name("FILE").value_hint(ValueHint::FilePath);
        command
            .arg(flag("var").value_name("NAME=VALUE").help("Set a variable of the root module"))
            .arg(file.help("Set variables from a .tfvars or .tfvars.json file"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for VariableFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name| {
            let values = matches.get_many::<String>(name).into_iter().flatten();
            matches.indices_of(name).into_iter().flatten().zip(values)
        };
        let texts = given("var").map(|(index, text)| (index, Setting::Text(text.clone())));
        let files = given("var-file").map(|(index, path)| (index, Setting::File(path.into())));
        let mut settings: Vec<_> = texts.chain(files).collect();
        settings.sort_by_key(|(index, _)| *index);
        Ok(Self(settings.into_iter().map(|(_, setting)| setting).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|read| *self = read)
    }
}

/// What finding the state may take. Variables count because a backend block can refer to them.
#[derive(Args, Default)]
pub struct StateFlags {
    #[command(flatten)]
    pub variables: VariableFlags,
    /// Use this state file, in place of the local backend's
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
}

#[derive(Args, Default)]
pub struct LockFlags {
    /// Hold the state's lock [default: true]
    #[arg(long, require_equals = true, value_name = "BOOL", hide_possible_values = true)]
    pub lock: Option<bool>,
    /// Wait this long for the lock, such as 30s or 5m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub lock_timeout: Option<Duration>,
}

#[derive(Args, Default)]
pub struct InputFlag {
    /// Ask for what is missing [default: true]
    #[arg(long, require_equals = true, value_name = "BOOL", hide_possible_values = true)]
    pub input: Option<bool>,
}

/// What to plan. A saved plan has settled all of it.
#[derive(Args, Default, PartialEq)]
pub struct GoalFlags {
    /// Delete every object
    #[arg(long, conflicts_with_all = ["refresh_only", "replace"])]
    pub destroy: bool,
    /// Only bring the state up to date with the objects
    #[arg(long, conflicts_with = "replace")]
    pub refresh_only: bool,
    /// Read each object before planning its change [default: true]
    #[arg(long, require_equals = true, value_name = "BOOL", hide_possible_values = true)]
    pub refresh: Option<bool>,
    /// Read only the objects that would change; drift elsewhere goes unseen
    #[arg(long, conflicts_with = "refresh_only")]
    pub minimal_refresh: bool,
    /// Replace this instance even if nothing calls for it
    #[arg(long, value_name = "ADDRESS", value_parser = address::<InstanceAddr>)]
    pub replace: Vec<InstanceAddr>,
    /// Plan only this, and what it depends on
    #[arg(long, value_name = "ADDRESS", value_parser = address::<Target>)]
    pub target: Vec<Target>,
    /// Read targets from a file, one on each line
    #[arg(long, value_name = "FILE")]
    pub target_file: Vec<PathBuf>,
    /// Leave out this, and what depends on it
    #[arg(long, value_name = "ADDRESS", value_parser = address::<Target>, conflicts_with_all = TARGETING)]
    pub exclude: Vec<Target>,
    /// Read exclusions from a file, one on each line
    #[arg(long, value_name = "FILE", conflicts_with_all = TARGETING)]
    pub exclude_file: Vec<PathBuf>,
    /// Leave what cannot be planned yet to a later round; apply then goes on until none is left
    #[arg(long)]
    pub allow_deferral: bool,
    /// Change at most N instances of this resource or module at a time, in key order
    #[arg(long, value_name = "ADDRESS=N", value_parser = rolling, conflicts_with = "refresh_only")]
    pub rolling: Vec<(Target, NonZeroUsize)>,
    /// Let a[count.index] and a[each.key] wait for the instance that they read, not for all of a
    #[arg(long)]
    pub pipeline: bool,
}

const TARGETING: [&str; 2] = ["target", "target_file"];

#[derive(Args, Default)]
pub struct CallFlags {
    /// Make at most this many provider calls at once [default: 10]
    #[arg(long, value_name = "N")]
    pub parallelism: Option<NonZeroUsize>,
    /// Make at most N calls at once to one provider (aws=4) or for one resource type (aws_instance=2)
    #[arg(long, value_name = "NAME=N", value_parser = limit)]
    pub limit: Vec<(String, NonZeroUsize)>,
    /// Give up a provider call that takes longer than this
    #[arg(long, value_name = "DURATION", value_parser = deadline)]
    pub call_timeout: Option<Duration>,
    /// Repeat a call that fails with an error which matches this regular expression, where that is safe
    #[arg(long, value_name = "PATTERN")]
    pub retry: Vec<String>,
    /// Make one call at most this often [default: 5]
    #[arg(long, value_name = "N", requires = "retry")]
    pub retry_attempts: Option<NonZeroU32>,
}

/// All that `plan` and `apply` have in common.
#[derive(Args)]
pub struct RunFlags {
    #[command(flatten)]
    pub goal: GoalFlags,
    #[command(flatten)]
    pub state: StateFlags,
    #[command(flatten)]
    pub calls: CallFlags,
    #[command(flatten)]
    pub lock: LockFlags,
    #[command(flatten)]
    pub input: InputFlag,
    /// Print no line for each call
    #[arg(long)]
    pub concise: bool,
    /// Print one JSON message on each line, and ask nothing
    #[arg(long)]
    pub json: bool,
}

pub fn address<T: FromStr<Err = Diagnostic>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: Diagnostic| error.detail().to_owned())
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let signed = if text == "0" { Some(jiff::SignedDuration::ZERO) } else { text.parse().ok() };
    signed
        .and_then(|signed| signed.try_into().ok())
        .ok_or("a duration has a unit, such as 500ms, 30s or 1h30m")
}

fn deadline(text: &str) -> Result<Duration, &'static str> {
    let duration = duration(text)?;
    if duration.is_zero() { Err("no call could end in no time") } else { Ok(duration) }
}

fn rolling(text: &str) -> Result<(Target, NonZeroUsize), String> {
    const FORM: &str = "give an address and a number above zero, such as aws_instance.web=2";
    let (target, at_once) = text.rsplit_once('=').ok_or(FORM)?;
    Ok((address(target)?, at_once.parse().map_err(|_| FORM)?))
}

fn limit(text: &str) -> Result<(String, NonZeroUsize), &'static str> {
    const FORM: &str = "give a provider or a resource type and a number above zero, such as aws=4 or aws_instance=2";
    match text.split_once('=') {
        None | Some(("", _)) => Err(FORM),
        Some((name, calls)) => Ok((name.to_owned(), calls.parse().map_err(|_| FORM)?)),
    }
}

//! The `opgraph` command against the `tofu` on `PATH`: `cargo bench --bench compare -- [SIZE] [SHAPE]...`.
//!
//! Both run the same folders of `terraform_data`, with local state and their default options, so this
//! measures the engines and no provider. The size is 400 instances unless given. A command that takes more
//! than two minutes is ended, and that tool's later phases are left out.

mod support;

use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use support::Shape;
use tokio::process::Command;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const PATIENCE: Duration = Duration::from_secs(120);
const VARIABLE: &str = "variable \"revision\" { default = \"1\" }\n";

/// A name, the arguments, and whether the objects exist afterwards.
const PHASES: [(&str, &str, bool); 4] = [
    ("create", "apply -auto-approve", true),
    ("empty plan", "plan -detailed-exitcode", true),
    ("replace", "apply -auto-approve -var revision=2", true),
    ("destroy", "destroy -auto-approve -var revision=2", false),
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    if !support::is_measuring() {
        return Ok(());
    }
    let (size, shapes) = parse_arguments()?;
    let version = match Command::new("tofu").arg("version").output().await {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            println!("There is no tofu on PATH to compare with.");
            return Ok(());
        }
        output => String::from_utf8(output?.stdout)?,
    };
    println!("{size} instances, against {}", version.lines().next().unwrap_or("tofu"));
    println!("{:<8} {:<10} {:>10} {:>10} {:>8}", "shape", "phase", "opgraph", "tofu", "ratio");
    for shape in shapes {
        let ours = measure(env!("CARGO_BIN_EXE_opgraph"), shape, size).await?;
        let theirs = measure("tofu", shape, size).await?;
        for (index, (phase, ..)) in PHASES.iter().enumerate() {
            let both = ours.get(index).zip(theirs.get(index));
            let ratio = both.map_or("-".into(), |(ours, theirs)| format!("{:.1}", theirs / ours));
            let (ours, theirs) = (cell(&ours, index), cell(&theirs, index));
            println!("{:<8} {phase:<10} {ours:>10} {theirs:>10} {ratio:>8}", shape.name());
        }
    }
    Ok(())
}

fn parse_arguments() -> Result<(usize, Vec<Shape>)> {
    let (mut size, mut shapes) = (400, Vec::new());
    for argument in support::arguments() {
        match (
            argument.parse::<usize>(),
            Shape::ALL.into_iter().find(|shape| shape.name() == argument),
        ) {
            (Ok(number), _) if number > 0 && number.is_multiple_of(20) => size = number,
            (_, Some(shape)) => shapes.push(shape),
            _ => {
                return Err(format!(
                    "{argument} is not wide, deep, layered, modules or a multiple of 20"
                )
                .into());
            }
        }
    }
    Ok((size, if shapes.is_empty() { Shape::ALL.into() } else { shapes }))
}

fn cell(seconds: &[f64], index: usize) -> String {
    match seconds.get(index) {
        Some(seconds) => format!("{seconds:.3} s"),
        None if index == seconds.len() => format!("> {} s", PATIENCE.as_secs()),
        None => "-".into(),
    }
}

/// The seconds of each phase that ended in time.
async fn measure(program: &str, shape: Shape, size: usize) -> Result<Vec<f64>> {
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    write_folder(dir.path(), shape, size)?;
    run(program, dir.path(), "init").await?;
    let mut seconds = Vec::new();
    for (phase, arguments, has_objects) in PHASES {
        let began = Instant::now();
        let Ok(ended) = tokio::time::timeout(PATIENCE, run(program, dir.path(), arguments)).await
        else {
            break;
        };
        seconds.push(ended.map(|()| began.elapsed().as_secs_f64())?);
        let objects = count_objects(dir.path())?;
        if objects != if has_objects { size } else { 0 } {
            return Err(format!("{program} left {objects} objects after {phase}").into());
        }
    }
    Ok(seconds)
}

async fn run(program: &str, dir: &Path, arguments: &str) -> Result {
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).current_dir(dir).env("TF_INPUT", "0").kill_on_drop(true);
    let status = command.stdin(Stdio::null()).stdout(Stdio::null()).status().await?;
    if status.success() { Ok(()) } else { Err(format!("{program} {arguments}: {status}").into()) }
}

fn count_objects(dir: &Path) -> Result<usize> {
    let state: serde_json::Value =
        serde_json::from_slice(&std::fs::read(dir.join("terraform.tfstate"))?)?;
    let resources = state["resources"].as_array().into_iter().flatten();
    Ok(resources.filter_map(|resource| resource["instances"].as_array()).map(Vec::len).sum())
}

fn write_folder(dir: &Path, shape: Shape, size: usize) -> std::io::Result<()> {
    let block = |index: usize, count: &str, trigger: &str| {
        format!(
            "resource \"terraform_data\" \"r{index}\" {{\n  {count}\n  triggers_replace = {trigger}\n}}\n"
        )
    };
    let linked = |index: usize, count: &str, key: &str| match index {
        0 => block(0, count, "var.revision"),
        _ => block(index, count, &format!("terraform_data.r{}{key}.id", index - 1)),
    };
    let root: String = match shape {
        Shape::Wide => linked(0, &format!("count = {size}"), ""),
        Shape::Deep => (0..size).map(|index| linked(index, "", "")).collect(),
        Shape::Layered => (0..4)
            .map(|index| linked(index, &format!("count = {}", size / 4), "[count.index]"))
            .collect(),
        Shape::Modules => {
            let mut part = format!("{VARIABLE}locals {{ l0 = var.revision }}\n");
            for index in 0..10 {
                part += &block(index, "", &format!("local.l{index}"));
                part += &format!("locals {{ l{} = terraform_data.r{index}.id }}\n", index + 1);
            }
            std::fs::create_dir(dir.join("part"))?;
            std::fs::write(
                dir.join("part/main.tf"),
                part + "output \"id\" { value = local.l10 }\n",
            )?;
            let arguments =
                format!("source = \"./part\"\n  count = {}\n  revision = var.revision", size / 10);
            format!(
                "module \"part\" {{\n  {arguments}\n}}\noutput \"ids\" {{ value = module.part[*].id }}\n"
            )
        }
    };
    std::fs::write(dir.join("main.tf"), format!("{VARIABLE}{root}"))
}

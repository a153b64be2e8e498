//! Running a command in a folder, and measuring it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use tempfile::TempDir;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The command of this build, unless `OPGRAPH_BENCH_COMMAND` names another to compare.
pub fn opgraph() -> String {
    let built = option_env!("CARGO_BIN_EXE_opgraph").unwrap_or("opgraph");
    std::env::var("OPGRAPH_BENCH_COMMAND").unwrap_or_else(|_| built.to_owned())
}

pub struct Cost {
    pub seconds: f64,
    /// With that of the providers.
    pub cpu_seconds: f64,
    /// The peak of the largest process.
    pub mebibytes: f64,
    pub has_succeeded: bool,
}

pub struct Folder {
    dir: TempDir,
    /// What its commands get beside this process's environment.
    pub env: Vec<(&'static str, String)>,
}

impl Folder {
    pub fn new() -> Result<Self> {
        Ok(Self { dir: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?, env: Vec::new() })
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    pub fn write(&self, name: &str, text: &str) -> Result {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(self.path()))?;
        Ok(std::fs::write(path, text)?)
    }

    /// Fails with the command's errors unless it succeeds.
    pub fn run(&self, program: &str, arguments: &str) -> Result<Cost> {
        let cost = self.try_run(program, arguments)?;
        if cost.has_succeeded {
            return Ok(cost);
        }
        let errors = std::fs::read_to_string(self.path().join("errors.log"))?;
        Err(format!("{program} {arguments}: {errors:.2000}").into())
    }

    pub fn try_run(&self, program: &str, arguments: &str) -> Result<Cost> {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(self.path()).env("TF_INPUT", "0");
        command.envs(self.env.iter().cloned());
        let errors = std::fs::File::create(self.path().join("errors.log"))?;
        let began = Instant::now();
        let id = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(errors).spawn()?.id();
        let mut status = 0;
        // SAFETY: `rusage` is plain numbers, and both pointers are to locals.
        let (ended, usage) = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            (libc::wait4(id.cast_signed(), &raw mut status, 0, &raw mut usage), usage)
        };
        if ended == -1 {
            return Err(std::io::Error::last_os_error().into());
        }
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        let units_per_mebibyte = if cfg!(target_os = "macos") { 1 << 20 } else { 1 << 10 };
        Ok(Cost {
            seconds: began.elapsed().as_secs_f64(),
            cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
            mebibytes: usage.ru_maxrss as f64 / f64::from(units_per_mebibyte),
            has_succeeded: status == 0,
        })
    }
}

//! Logs, if the environment asks for them.

use crate::environment;
use crate::ui::{Console, Stream};
use opgraph::diag::{Code, Diagnostic, printable};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::layer::SubscriberExt;

/// Sends logs at the level of `OPGRAPH_LOG` or `TF_LOG` to `TF_LOG_PATH`, or else to standard error.
pub fn start(console: &Console) -> Result<(), Diagnostic> {
    let Some(level) = environment::text("OPGRAPH_LOG")?.or(environment::text("TF_LOG")?) else {
        return Ok(());
    };
    // As in OpenTofu, a word that is no level turns everything on.
    let level = match level.parse() {
        Ok(parsed) if level != "1" => parsed,
        _ => LevelFilter::TRACE,
    };
    if level == LevelFilter::OFF {
        return Ok(());
    }
    let writer = match environment::text("TF_LOG_PATH")? {
        Some(path) => {
            let file = std::fs::File::options().append(true).create(true).mode(0o600).open(&path);
            BoxMakeWriter::new(
                file.map_err(|error| crate::files::error("write", path.as_ref(), &error))?,
            )
        }
        None => {
            let console = console.clone();
            BoxMakeWriter::new(move || Entry(console.clone()))
        }
    };
    // Other crates' detailed logs can hold what was sent to a server.
    let targets =
        Targets::new().with_target("opgraph", level).with_default(level.min(LevelFilter::WARN));
    // A provider call is a span, whose end says how long it took.
    let format = tracing_subscriber::fmt().with_span_events(FmtSpan::NEW | FmtSpan::CLOSE);
    let subscriber = format.with_max_level(level).with_writer(writer).finish().with(targets);
    tracing::subscriber::set_global_default(subscriber).map_err(|error| {
        Diagnostic::error("Cannot start logging")
            .with_detail(error.to_string())
            .with_code(Code::Internal)
    })
}

/// Takes one whole entry at a time.
struct Entry(Console);

impl Write for Entry {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        self.0.write(Stream::Err, printable(&String::from_utf8_lossy(entry)).into_owned());
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! Standard output and error, written by a thread of their own so that no reader can hold up a run.

use super::terminal::Terminal;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::mpsc;
use std::time::Duration;

/// How much a [`ChunkWriter`] gathers before handing it over.
const CHUNK: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum Stream {
    Out,
    Err,
}

/// What the progress bar shows.
pub struct Bar {
    pub done: u64,
    /// Unknown while planning.
    pub total: Option<u64>,
    pub running: String,
}

enum Message {
    Text(Stream, Vec<u8>),
    Bar(Option<Bar>),
    Drain(mpsc::Sender<Option<io::Error>>),
}

/// A queue to the writing thread. Nothing but [`Console::drain`] waits or fails.
#[derive(Clone)]
pub struct Console(mpsc::Sender<Message>);

impl Console {
    pub fn start() -> io::Result<Self> {
        let (sender, messages) = mpsc::channel();
        let mut screen = Screen {
            out: Sink::new(io::stdout())?,
            err: Sink::new(io::stderr())?,
            bar: None,
            terminal: Terminal::open(),
        };
        let serve = move || {
            for message in messages {
                screen.handle(message);
            }
        };
        std::thread::Builder::new().name("console".into()).spawn(serve)?;
        Ok(Self(sender))
    }

    /// Queues text as it is: the caller has made it printable, or means it for a program.
    pub fn write(&self, stream: Stream, text: impl Into<Vec<u8>>) {
        let text = text.into();
        if !text.is_empty() {
            self.send(Message::Text(stream, text));
        }
    }

    /// For long text, which is queued in chunks and when the writer is dropped.
    pub fn writer(&self, stream: Stream) -> ChunkWriter {
        ChunkWriter { console: self.clone(), stream, buffer: Vec::new() }
    }

    /// Shows, redraws or removes the bar under the text.
    pub fn set_bar(&self, bar: Option<Bar>) {
        self.send(Message::Bar(bar));
    }

    /// Waits until all is written, and gives any error of standard output other than a reader that left.
    pub fn drain(&self, timeout: Option<Duration>) -> Option<io::Error> {
        let (sender, answer) = mpsc::channel();
        self.send(Message::Drain(sender));
        let error = answer.recv_timeout(timeout.unwrap_or(Duration::MAX)).ok()??;
        (error.kind() != io::ErrorKind::BrokenPipe).then_some(error)
    }

    fn send(&self, message: Message) {
        // With the thread gone there is nowhere left to complain.
        let _ = self.0.send(message);
    }
}

pub struct ChunkWriter {
    console: Console,
    stream: Stream,
    buffer: Vec<u8>,
}

impl Write for ChunkWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() + bytes.len() > CHUNK {
            let full = std::mem::replace(&mut self.buffer, Vec::with_capacity(CHUNK));
            self.console.write(self.stream, full);
        }
        self.buffer.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.console.write(self.stream, std::mem::take(&mut self.buffer));
        Ok(())
    }
}

impl Drop for ChunkWriter {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}

/// One stream, which takes nothing more after its first error.
struct Sink {
    file: Option<File>,
    error: Option<io::Error>,
}

impl Sink {
    fn new(stream: impl AsFd) -> io::Result<Self> {
        Ok(Self { file: Some(stream.as_fd().try_clone_to_owned()?.into()), error: None })
    }

    fn write(&mut self, mut bytes: &[u8]) {
        while let Some(file) = &mut self.file
            && !bytes.is_empty()
        {
            match file.write(bytes) {
                Ok(0) => self.fail(io::ErrorKind::WriteZero.into()),
                Ok(written) => bytes = &bytes[written..],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // Some parents hand down pipes that do not block.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    std::thread::sleep(Duration::from_millis(2));
                }
                Err(error) => self.fail(error),
            }
        }
    }

    fn fail(&mut self, error: io::Error) {
        *self = Self { file: None, error: Some(error) };
    }
}

struct Screen {
    out: Sink,
    err: Sink,
    bar: Option<ProgressBar>,
    terminal: Option<Terminal>,
}

impl Screen {
    fn handle(&mut self, message: Message) {
        let draws = self.bar.is_some() || matches!(message, Message::Bar(Some(_)));
        let is_asked = draws && self.terminal.as_ref().is_some_and(Terminal::is_asking);
        if is_asked && let Some(bar) = self.bar.take() {
            // Redrawing would erase the question, so the bar is left as it stands.
            bar.set_draw_target(ProgressDrawTarget::hidden());
        }
        match message {
            Message::Bar(_) if is_asked => {}
            Message::Text(stream, text) => {
                let sink = match stream {
                    Stream::Out => &mut self.out,
                    Stream::Err => &mut self.err,
                };
                match &self.bar {
                    Some(bar) => bar.suspend(|| sink.write(&text)),
                    None => sink.write(&text),
                }
            }
            Message::Bar(Some(shown)) => {
                let bar = self.bar.get_or_insert_with(|| new_bar(shown.total));
                // Downloads are counted only as they start.
                if let Some(total) = shown.total
                    && shown.total != bar.length()
                {
                    bar.set_length(total);
                }
                bar.set_message(shown.running);
                bar.set_position(shown.done);
            }
            Message::Bar(None) => {
                if let Some(bar) = self.bar.take() {
                    bar.finish_and_clear();
                }
            }
            Message::Drain(answer) => drop(answer.send(self.out.error.take())),
        }
    }
}

fn new_bar(total: Option<u64>) -> ProgressBar {
    let template = match total {
        Some(_) => "[{bar:30}] {pos}/{len} done, {elapsed}{msg}",
        None => "Planning: {pos} read, {elapsed}{msg}",
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::with_draw_target(total, ProgressDrawTarget::stdout())
        .with_style(style.progress_chars("=> "))
}

//! Source text, and places in it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// One file's text.
pub(crate) struct Source {
    pub name: String,
    pub text: String,
    /// Whether diagnostics may quote it. Variable values may be secret, so theirs name only the line.
    pub quotable: bool,
    /// Worked out once, however many diagnostics need it.
    pub outline: OnceLock<Outline>,
    line_starts: OnceLock<Vec<usize>>,
}

/// Where each top-level item of a file starts, in order, with the header of each block.
pub(crate) type Outline = Vec<(usize, Option<String>)>;

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Self::shared(name.into(), text.into(), true)
    }

    pub fn secret(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Self::shared(name.into(), text.into(), false)
    }

    fn shared(name: String, text: String, quotable: bool) -> Arc<Self> {
        Arc::new(Self {
            name,
            text,
            quotable,
            outline: OnceLock::new(),
            line_starts: OnceLock::new(),
        })
    }

    /// The line (from 1) that holds a byte, and the offset at which that line starts.
    pub fn line_at(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        });
        let line = starts.partition_point(|start| *start <= offset);
        (line, starts[line - 1])
    }

    fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let (line, start) = self.line_at(offset);
        (line, self.text.get(start..offset).map_or(0, |before| before.chars().count()) + 1)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A range of bytes in a source.
#[derive(Clone)]
pub(crate) struct Span {
    source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        let narrow = |offset: usize| u32::try_from(offset).unwrap_or(u32::MAX);
        Self { source: Arc::clone(source), start: narrow(range.start), end: narrow(range.end) }
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(&self) -> &str {
        self.source.text.get(self.range()).unwrap_or_default()
    }

    /// From the start of this span to the end of a later one in the same source.
    pub fn to(&self, later: &Span) -> Span {
        Span { source: Arc::clone(&self.source), start: self.start, end: later.end }
    }

    pub fn location(&self) -> Location {
        let bytes = self.range();
        let (line, column) = self.source.line_and_column(bytes.start);
        let (end_line, end_column) = self.source.line_and_column(bytes.end);
        Location { file: self.source.name.clone(), line, column, end_line, end_column, bytes }
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range() == other.range() && self.source.name == other.source.name
    }
}

impl Eq for Span {}

impl Hash for Span {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.range().hash(state);
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} line {}", self.source.name, self.source.line_at(self.start as usize).0)
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A place in a source file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file, relative to the root module.
    pub file: String,
    /// The first line.
    pub line: usize,
    /// The first column, in characters.
    pub column: usize,
    /// The last line.
    pub end_line: usize,
    /// The column after the last character.
    pub end_column: usize,
    /// The byte offsets in the file.
    pub bytes: Range<usize>,
}

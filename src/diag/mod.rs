//! Errors and warnings, with the place in the source that caused them.

mod address;
mod code;
mod deferral;
mod render;
mod source;
mod subject;
mod text;

pub use code::Code;
pub use deferral::DeferralReason;
pub use source::Location;
pub(crate) use source::{Outline, Source, Span};
pub use subject::Subject;
pub(crate) use subject::ToSubject;
pub use text::printable;
pub(crate) use text::{MOST_SUGGESTIONS, did_you_mean};

/// Whether a diagnostic stops the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The operation failed.
    Error,
    /// The operation went on.
    Warning,
}

/// One error or warning. Its `Display` form quotes the source line and is safe to print in a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Parts {
    severity: Severity,
    code: Code,
    summary: String,
    detail: String,
    span: Option<Span>,
    /// With its text, which `Diagnostic::subject` lends.
    subject: Option<(Subject, String)>,
    attribute: Option<String>,
    deferral: Option<DeferralReason>,
    /// `None` leaves it to the code.
    is_retryable: Option<bool>,
}

impl Diagnostic {
    /// An error with a one-line summary.
    pub fn error(summary: impl Into<String>) -> Self {
        Self::new(Severity::Error, summary.into())
    }

    /// A warning with a one-line summary.
    pub fn warning(summary: impl Into<String>) -> Self {
        Self::new(Severity::Warning, summary.into())
    }

    fn new(severity: Severity, summary: String) -> Self {
        let detail = String::new();
        Self(Box::new(Parts {
            severity,
            code: Code::Other,
            summary,
            detail,
            span: None,
            subject: None,
            attribute: None,
            deferral: None,
            is_retryable: None,
        }))
    }

    /// Says what kind of fault this is.
    #[must_use]
    pub fn with_code(mut self, code: Code) -> Self {
        self.0.code = code;
        self
    }

    /// Gives a code to a diagnostic that has none, where it leaves the part that it came from.
    #[must_use]
    pub(crate) fn or_code(self, code: Code) -> Self {
        if self.0.code == Code::Other { self.with_code(code) } else { self }
    }

    /// Adds the longer explanation: the cause, and what to do about it.
    #[must_use]
    pub fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = detail.into();
        self
    }

    /// Names the top-level argument at fault, so that a provider's complaint points at its line.
    #[must_use]
    pub fn with_attribute(mut self, name: impl Into<String>) -> Self {
        self.0.attribute = Some(name.into());
        self
    }

    /// Says whether trying again could help, where its code alone would mislead.
    #[must_use]
    pub fn retryable(mut self, is_retryable: bool) -> Self {
        self.0.is_retryable = Some(is_retryable);
        self
    }

    /// Says that a later round could cure this error. A plan that allows deferral then defers its subject.
    #[must_use]
    pub(crate) fn deferring(mut self, reason: DeferralReason) -> Self {
        self.0.deferral = Some(reason);
        self
    }

    /// Says that no later round could cure it after all.
    #[must_use]
    pub(crate) fn incurable(mut self) -> Self {
        self.0.deferral = None;
        self
    }

    /// Sets the place, unless a more exact one is already known.
    #[must_use]
    pub(crate) fn at(mut self, span: &Span) -> Self {
        self.0.span.get_or_insert_with(|| span.clone());
        self
    }

    /// Names what is at fault, unless something is already named.
    #[must_use]
    pub(crate) fn about(self, subject: &(impl ToSubject + ?Sized)) -> Self {
        if self.0.subject.is_some() { self } else { self.about_instead(subject) }
    }

    /// Names the instance at fault, in place of the module that holds it.
    #[must_use]
    pub(crate) fn about_instead(mut self, subject: &(impl ToSubject + ?Sized)) -> Self {
        let subject = subject.to_subject();
        let text = subject.to_string();
        self.0.subject = Some((subject, text));
        self
    }

    #[must_use]
    pub(crate) fn redacted(mut self, secrets: &[&str]) -> Self {
        self.0.summary = text::hide(&self.0.summary, secrets);
        self.0.detail = text::hide(&self.0.detail, secrets);
        self
    }

    /// Replaces an error in the text of a secret variable's value, whose words any message may repeat.
    #[must_use]
    pub(crate) fn in_secret_value(mut self, variable: &str) -> Self {
        // These repeat nothing of the text.
        if matches!(self.0.code, Code::Confined | Code::LimitExceeded | Code::Stopped) {
            return self;
        }
        self.0.code = Code::InvalidVariable;
        self.0.summary = "Invalid value for variable".to_owned();
        self.0.detail = format!(
            "The value of var.{variable} is not a valid constant; the cause is withheld, since the value is \
             secret. Text inside a list or an object needs quotes, which a shell may have removed."
        );
        self
    }

    #[must_use]
    pub(crate) fn into_warning(mut self) -> Self {
        self.0.severity = Severity::Warning;
        self
    }

    #[must_use]
    pub(crate) fn into_error(mut self) -> Self {
        self.0.severity = Severity::Error;
        self
    }

    /// Whether trying again could help, with nothing changed: true of a held lock, an outage or a provider's
    /// failed call, and false of a fault in the configuration.
    pub fn is_retryable(&self) -> bool {
        self.0.is_retryable.unwrap_or_else(|| self.0.code.may_pass())
    }

    /// Whether this is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// What kind of fault this is.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// The one-line summary, unescaped.
    pub fn summary(&self) -> &str {
        &self.0.summary
    }

    /// The longer explanation, unescaped; may be empty.
    pub fn detail(&self) -> &str {
        &self.0.detail
    }

    /// The address of what this is about, as text.
    pub fn subject(&self) -> Option<&str> {
        self.0.subject.as_ref().map(|(_, text)| text.as_str())
    }

    /// What this is about.
    pub fn typed_subject(&self) -> Option<&Subject> {
        self.0.subject.as_ref().map(|(subject, _)| subject)
    }

    /// The place in the source.
    pub fn location(&self) -> Option<Location> {
        self.0.span.as_ref().map(Span::location)
    }

    /// For an error that [allowing deferral](crate::PlanOptions::allow_deferral) would get past, why.
    pub fn deferral(&self) -> Option<DeferralReason> {
        self.0.deferral
    }

    pub(crate) fn attribute(&self) -> Option<&str> {
        self.0.attribute.as_deref()
    }

    pub(crate) fn span(&self) -> Option<&Span> {
        self.0.span.as_ref()
    }

    pub(crate) fn is_error(&self) -> bool {
        self.0.severity == Severity::Error
    }
}

impl std::error::Error for Diagnostic {}

/// Several diagnostics, in the order in which they were found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// Whether any of them is an error.
    pub fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }

    #[must_use]
    pub(crate) fn map(self, change: impl FnMut(Diagnostic) -> Diagnostic) -> Self {
        if self.0.is_empty() { self } else { self.into_iter().map(change).collect() }
    }

    /// `Ok(value)` if the list is empty.
    pub(crate) fn or_ok<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl std::error::Error for Diagnostics {}

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        Self(diagnostics.into_iter().collect())
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        self.0.extend(diagnostics);
    }
}

impl<'a> IntoIterator for &'a Diagnostics {
    type Item = &'a Diagnostic;
    type IntoIter = std::slice::Iter<'a, Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

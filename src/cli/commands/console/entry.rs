//! Telling where an expression that is typed line by line ends. Whether it is valid is left to the parser.

/// The lines of one expression so far.
#[derive(Default)]
pub struct Entry {
    pub text: String,
    /// The innermost is last.
    open: Vec<Open>,
    /// Whether the last line ended with a backslash.
    is_continued: bool,
}

#[derive(PartialEq)]
enum Open {
    /// Of any shape, or the `${` or `%{` of a template.
    Bracket,
    Quote,
    Comment,
    /// With the word that ends it.
    Heredoc(String),
}

impl Entry {
    pub fn add_line(&mut self, mut line: &str) {
        self.is_continued = false;
        if let Some(Open::Heredoc(end)) = self.open.last() {
            if line.trim() == end {
                self.open.pop();
            }
        } else {
            if let Some(start) = line.strip_suffix('\\') {
                self.is_continued = true;
                line = start;
            }
            let mut rest = line;
            while !rest.is_empty() {
                rest = match self.open.last() {
                    Some(Open::Quote) => self.step_in_quote(rest),
                    Some(Open::Comment) => self.step_in_comment(rest),
                    _ => self.step_in_code(rest),
                };
            }
        }
        self.text += line;
        self.text.push('\n');
    }

    /// No later line can close a quote, so an open one ends the expression, with an error.
    pub fn is_complete(&self) -> bool {
        !self.is_continued && matches!(self.open.last(), None | Some(Open::Quote))
    }

    /// Each step reads a little of a line, and gives the rest.
    fn step_in_code<'a>(&mut self, text: &'a str) -> &'a str {
        if text.starts_with('#') || text.starts_with("//") {
            return "";
        }
        if let Some(rest) = text.strip_prefix("/*") {
            self.open.push(Open::Comment);
            return rest;
        }
        if let Some(end) = heredoc_end(text) {
            self.open.push(Open::Heredoc(end.to_owned()));
            return "";
        }
        match text.chars().next() {
            Some('(' | '[' | '{') => self.open.push(Open::Bracket),
            Some(')' | ']' | '}') => drop(self.open.pop()),
            Some('"') => self.open.push(Open::Quote),
            _ => {}
        }
        after_first(text)
    }

    fn step_in_quote<'a>(&mut self, text: &'a str) -> &'a str {
        if let Some(escaped) = text.strip_prefix('\\') {
            return after_first(escaped);
        }
        if let Some(rest) = text.strip_prefix("$${").or(text.strip_prefix("%%{")) {
            return rest;
        }
        if let Some(rest) = text.strip_prefix("${").or(text.strip_prefix("%{")) {
            self.open.push(Open::Bracket);
            return rest;
        }
        if text.starts_with('"') {
            self.open.pop();
        }
        after_first(text)
    }

    fn step_in_comment<'a>(&mut self, text: &'a str) -> &'a str {
        let Some((_, rest)) = text.split_once("*/") else { return "" };
        self.open.pop();
        rest
    }
}

/// The `WORD` of a `<<WORD` or `<<-WORD` that is all of the text.
fn heredoc_end(text: &str) -> Option<&str> {
    let marker = text.strip_prefix("<<")?;
    let word = marker.strip_prefix('-').unwrap_or(marker);
    let is_word = word.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    if is_word && !word.is_empty() { Some(word) } else { None }
}

fn after_first(text: &str) -> &str {
    let mut chars = text.chars();
    chars.next();
    chars.as_str()
}

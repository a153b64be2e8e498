//! A pull parser for JSON. Unlike `serde_json`, it hands over the text of a number as it was written.

use std::borrow::Cow;

/// How deeply arrays and objects may nest, which bounds the stack of whatever reads them.
pub(crate) const MAX_DEPTH: usize = 256;

/// Why a text cannot be read. It quotes none of the text.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("invalid JSON at byte {offset}: expected {what}")]
    Expected { offset: usize, what: &'static str },
    #[error("the JSON is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
}

type Read<T> = Result<T, Error>;

#[derive(Clone)]
pub(crate) struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

/// A scalar, or the opening bracket of an array or object.
pub(crate) enum Token<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(Cow<'a, str>),
    Array,
    Object,
}

impl<'a> Reader<'a> {
    /// Reads from this byte on.
    pub fn starting_at(text: &'a str, at: usize) -> Self {
        Self { text, at, depth: 0 }
    }

    /// Reads a whole text as one item.
    pub fn whole<T, E: From<Error>>(
        text: &'a str,
        read: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut reader = Self::starting_at(text, 0);
        let item = read(&mut reader)?;
        if reader.peek().is_some() {
            return Err(reader.expected("the end of the text").into());
        }
        Ok(item)
    }

    /// The first byte that has not been read.
    pub fn offset(&self) -> usize {
        self.at
    }

    pub fn expected(&self, what: &'static str) -> Error {
        Error::Expected { offset: self.at, what }
    }

    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().position(|byte| !wanted(byte)).unwrap_or(rest.len());
        self.at += length;
        rest.get(..length).unwrap_or_default()
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                next => return next.copied(),
            }
        }
    }

    fn take(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// Takes a bracket, a comma, a colon or a quote.
    pub fn expect(&mut self, mark: u8) -> Read<()> {
        if self.eat(mark) {
            return Ok(());
        }
        Err(self.expected(match mark {
            b'[' | b'{' => "an opening bracket",
            b']' | b'}' => "a closing bracket",
            b',' => "a comma",
            b':' => "a colon",
            _ => "a string",
        }))
    }

    pub fn token(&mut self) -> Read<Token<'a>> {
        match self.peek() {
            Some(b'"') => self.string().map(Token::String),
            Some(b'-' | b'0'..=b'9') => self.number().map(Token::Number),
            _ if self.take("{") => Ok(Token::Object),
            _ if self.take("[") => Ok(Token::Array),
            _ if self.take("null") => Ok(Token::Null),
            _ if self.take("true") => Ok(Token::Bool(true)),
            _ if self.take("false") => Ok(Token::Bool(false)),
            _ => Err(self.expected("a value")),
        }
    }

    /// Runs `read` one level further down.
    pub fn nested<T, E: From<Error>>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        if self.depth >= MAX_DEPTH {
            return Err(Error::TooDeep.into());
        }
        self.depth += 1;
        let item = read(self);
        self.depth -= 1;
        item
    }

    /// After an opening bracket: whether another item follows the `count` that were read.
    pub fn has_item(&mut self, count: usize, close: u8) -> Read<bool> {
        if self.eat(close) {
            Ok(false)
        } else if count == 0 || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected("a comma or a closing bracket"))
        }
    }

    /// After `[`: reads each element, given its position.
    pub fn array<T, E: From<Error>>(
        &mut self,
        mut read: impl FnMut(&mut Self, usize) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        self.nested(|reader| {
            let mut items = Vec::new();
            while reader.has_item(items.len(), b']')? {
                items.push(read(reader, items.len())?);
            }
            Ok(items)
        })
    }

    /// After `{`: reads each value, given its key.
    pub fn object<T, E: From<Error>>(
        &mut self,
        mut read: impl FnMut(&mut Self, &str) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        self.nested(|reader| {
            let mut items = Vec::new();
            while reader.has_item(items.len(), b'}')? {
                let key = reader.key()?;
                items.push(read(reader, &key)?);
            }
            Ok(items)
        })
    }

    pub fn key(&mut self) -> Read<Cow<'a, str>> {
        let key = self.string()?;
        self.expect(b':').map(|()| key)
    }

    /// Passes over one value. Brackets are only counted, so the value must still be read to be checked.
    pub fn skip(&mut self) -> Read<()> {
        let mut open = 0usize;
        loop {
            if open > 0 && (self.eat(b']') || self.eat(b'}')) {
                open -= 1;
            } else if open > 0 && (self.eat(b',') || self.eat(b':')) {
                continue;
            } else if matches!(self.token()?, Token::Array | Token::Object) {
                open += 1;
            }
            if open == 0 {
                return Ok(());
            }
        }
    }

    fn digits(&mut self) -> Read<()> {
        if self.skip_while(|byte| byte.is_ascii_digit()).is_empty() {
            Err(self.expected("a digit"))
        } else {
            Ok(())
        }
    }

    fn number(&mut self) -> Read<&'a str> {
        let start = self.at;
        self.take("-");
        if !self.take("0") {
            self.digits()?;
        }
        if self.take(".") {
            self.digits()?;
        }
        if self.take("e") || self.take("E") {
            _ = self.take("+") || self.take("-");
            self.digits()?;
        }
        Ok(self.text.get(start..self.at).unwrap_or_default())
    }

    pub fn string(&mut self) -> Read<Cow<'a, str>> {
        let is_plain = |byte| byte != b'"' && byte != b'\\' && byte >= b' ';
        self.expect(b'"')?;
        let mut text = Cow::Borrowed(self.skip_while(is_plain));
        while self.take("\\") {
            text.to_mut().push(self.escape()?);
            text.to_mut().push_str(self.skip_while(is_plain));
        }
        if self.take("\"") { Ok(text) } else { Err(self.expected("the string's closing quote")) }
    }

    fn escape(&mut self) -> Read<char> {
        let c = match self.rest().bytes().next() {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return self.unicode_escape(),
        };
        self.at += 1;
        Ok(c)
    }

    /// Half a surrogate pair becomes the replacement character, as it does in Go.
    fn unicode_escape(&mut self) -> Read<char> {
        let first = code_unit(self.rest()).ok_or_else(|| self.expected("an escape sequence"))?;
        self.at += 5;
        let second = self.rest().strip_prefix('\\').and_then(code_unit);
        let c = char::decode_utf16([first].into_iter().chain(second)).next().and_then(Result::ok);
        self.at += if c.is_some_and(|c| c.len_utf16() == 2) { 6 } else { 0 };
        Ok(c.unwrap_or(char::REPLACEMENT_CHARACTER))
    }
}

fn code_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix('u')?.get(..4).filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok()
}

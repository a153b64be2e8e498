//! From RE2's syntax, which configurations use, to that of the `regex` crate. They differ in what `\d` and
//! its like cover, in what is special inside a class, and in which braces are plain text.

type Translated<T = ()> = Result<T, &'static str>;

const MOST_REPEATS: u32 = 1000;
const POSIX_CLASSES: &[&str] = &[
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

/// The pattern with no group named, and the name of each group, which is empty if it has none.
pub(super) fn translate(pattern: &str) -> Translated<(String, Vec<String>)> {
    let mut translator = Translator { rest: pattern, out: String::new(), names: Vec::new() };
    translator.run()?;
    Ok((translator.out, translator.names))
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    names: Vec<String>,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let c = chars.next();
        self.rest = chars.as_str();
        c
    }

    fn skip(&mut self, wanted: &str) -> bool {
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }

    /// The text before `end`, which is skipped too.
    fn until(&mut self, end: &str) -> Option<&'a str> {
        let before;
        (before, self.rest) = self.rest.split_once(end)?;
        Some(before)
    }

    fn literal(&mut self, c: char) {
        if c.is_alphanumeric() {
            self.out.push(c)
        } else {
            self.out.push_str(&format!("\\x{{{:x}}}", u32::from(c)))
        }
    }

    fn run(&mut self) -> Translated {
        let mut follows_repeat = false;
        loop {
            let is_repeat = self.repeat()?;
            if is_repeat && follows_repeat {
                return Err("a repetition is repeated");
            }
            follows_repeat = is_repeat;
            if is_repeat || self.class_escape()? {
                continue;
            }
            match self.next() {
                None => return Ok(()),
                Some('(') => self.group()?,
                Some('[') => self.class()?,
                Some('\\') => self.escape()?,
                Some(c @ (')' | '|' | '^' | '$' | '.')) => self.out.push(c),
                Some(c) => self.literal(c),
            }
        }
    }

    /// Copies a repetition, if one comes next.
    fn repeat(&mut self) -> Translated<bool> {
        let length = if self.rest.starts_with(['*', '+', '?']) {
            1
        } else {
            match counted_repeat(self.rest) {
                Some((_, most)) if most > MOST_REPEATS => {
                    return Err("a repetition count is over 1000");
                }
                Some((length, _)) => length,
                None => return Ok(false),
            }
        };
        let repeat;
        (repeat, self.rest) = self.rest.split_at(length);
        self.out.push_str(repeat);
        if self.skip("?") {
            self.out.push('?');
        }
        Ok(true)
    }

    fn group(&mut self) -> Translated {
        let name = if self.skip("?P<") || self.skip("?<") {
            let is_word =
                |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let name = self.until(">").filter(is_word).filter(|name| !name.is_empty());
            name.ok_or("a group's name is not valid; note that lookbehind is not supported")?
        } else if self.skip("?") {
            return self.flags();
        } else {
            ""
        };
        self.names.push(name.to_owned());
        self.out.push('(');
        Ok(())
    }

    fn flags(&mut self) -> Translated {
        const UNKNOWN: &str =
            "(? must be followed by the flags i, m, s or U; lookahead is not supported";
        let flags;
        (flags, self.rest) = self.rest.split_at(self.rest.find([':', ')']).ok_or(UNKNOWN)?);
        let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
        if flags.ends_with('-') || !on.chars().chain(off.chars()).all(|flag| "imsU".contains(flag))
        {
            return Err(UNKNOWN);
        }
        // The crate refuses a flag that is named twice.
        let on: String =
            "imsU".chars().filter(|flag| on.contains(*flag) && !off.contains(*flag)).collect();
        let off: String = "imsU".chars().filter(|flag| off.contains(*flag)).collect();
        let dash = if off.is_empty() { "" } else { "-" };
        let end = self.next().unwrap_or(')');
        if !flags.is_empty() || end == ':' {
            self.out.push_str(&format!("(?{on}{dash}{off}{end}"));
        }
        Ok(())
    }

    /// What follows a backslash outside a class.
    fn escape(&mut self) -> Translated {
        for (letter, anchor) in [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")]
        {
            if self.skip(letter) {
                self.out.push_str(anchor);
                return Ok(());
            }
        }
        if self.skip("Q") {
            let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            for c in quoted.chars() {
                self.literal(c);
            }
            return Ok(());
        }
        self.escaped_character().map(|c| self.literal(c))
    }

    fn escaped_character(&mut self) -> Translated<char> {
        const UNKNOWN: &str = "an escape is not valid; note that backreferences are not supported";
        let code = |digits: &str, radix| {
            if digits.starts_with('+') {
                return Err(UNKNOWN);
            }
            u32::from_str_radix(digits, radix).ok().and_then(char::from_u32).ok_or(UNKNOWN)
        };
        let octal =
            self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        if octal > 1 || self.rest.starts_with('0') {
            let digits;
            (digits, self.rest) = self.rest.split_at(octal);
            return code(digits, 8);
        }
        match self.next().ok_or("it ends with a backslash")? {
            'x' if self.skip("{") => code(self.until("}").ok_or(UNKNOWN)?, 16),
            'x' => {
                let digits;
                (digits, self.rest) = self.rest.split_at_checked(2).ok_or(UNKNOWN)?;
                code(digits, 16)
            }
            'a' => Ok('\x07'),
            'f' => Ok('\x0c'),
            'n' => Ok('\n'),
            'r' => Ok('\r'),
            't' => Ok('\t'),
            'v' => Ok('\x0b'),
            c if c.is_ascii() && !c.is_ascii_alphanumeric() => Ok(c),
            _ => Err(UNKNOWN),
        }
    }

    /// Translates `\d`, `\pL` or the like, if one comes next.
    fn class_escape(&mut self) -> Translated<bool> {
        let [b'\\', letter, ..] = *self.rest.as_bytes() else { return Ok(false) };
        let members = match letter.to_ascii_lowercase() {
            b'd' => Some("0-9"),
            b's' => Some(r"\t\n\f\r "),
            b'w' => Some("0-9A-Za-z_"),
            b'p' => None,
            _ => return Ok(false),
        };
        self.rest = &self.rest[2..];
        let is_negated = letter.is_ascii_uppercase();
        let class = match members {
            Some(members) => format!("[{}{members}]", if is_negated { "^" } else { "" }),
            None => self.unicode_class(is_negated).ok_or("a Unicode class is not valid")?,
        };
        self.out.push_str(&class);
        Ok(true)
    }

    fn unicode_class(&mut self, is_negated: bool) -> Option<String> {
        let written =
            if self.skip("{") { self.until("}")?.to_owned() } else { self.next()?.to_string() };
        let name = written.strip_prefix('^').unwrap_or(&written);
        let letter = if is_negated == written.starts_with('^') { 'p' } else { 'P' };
        let is_plain = name.chars().all(|c| c.is_ascii_alphabetic() || "_- ".contains(c));
        is_plain.then(|| format!("\\{letter}{{{name}}}"))
    }

    fn class(&mut self) -> Translated {
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            if !self.posix_class()? && !self.class_escape()? {
                self.class_member()?;
                if !self.rest.starts_with("-]") && self.skip("-") {
                    self.out.push('-');
                    self.class_member()?;
                }
            }
            if self.skip("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn class_member(&mut self) -> Translated {
        let c = match self.next().ok_or("a [ is never closed")? {
            '\\' => self.escaped_character()?,
            c => c,
        };
        self.literal(c);
        Ok(())
    }

    fn posix_class(&mut self) -> Translated<bool> {
        let Some((name, rest)) =
            self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]"))
        else {
            return Ok(false);
        };
        if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
            return Err("a [:class:] is unknown");
        }
        self.out.push_str(&format!("[:{name}:]"));
        self.rest = rest;
        Ok(true)
    }
}

/// The length of a leading `{n}`, `{n,}` or `{n,m}`, and the larger of its numbers.
fn counted_repeat(text: &str) -> Option<(usize, u32)> {
    let inside = text.strip_prefix('{')?;
    let after = inside.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    let counts = &inside[..inside.len() - after.len()];
    let count = |digits: &str| {
        let is_number = !digits.is_empty()
            && !digits.contains(',')
            && (digits == "0" || !digits.starts_with('0'));
        is_number.then(|| digits.parse().unwrap_or(u32::MAX))
    };
    let most = match counts.split_once(',') {
        None => count(counts)?,
        Some((least, "")) => count(least)?,
        Some((least, most)) => count(least)?.max(count(most)?),
    };
    after.starts_with('}').then_some((counts.len() + 2, most))
}

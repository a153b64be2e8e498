//! Versions and version constraints, of providers and of the language.
#![cfg_attr(not(feature = "plugin"), allow(dead_code))]

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

/// The OpenTofu release whose behaviour and formats this crate follows.
pub(crate) const COMPATIBLE_WITH: &str = "1.11.5";

/// Whether `version` meets a constraint such as `>= 1.2, ~> 1.4`. The error says which is malformed.
///
/// This is the rule for `required_version` and modules. It is looser than [`Constraints::allows`]:
/// `~> 1` has no upper bound, a bound on a prerelease admits that release's other prereleases, build
/// metadata never counts, and a bound may start with `v`.
pub(crate) fn meets(version: &str, constraint: &str) -> Result<bool, String> {
    let version: Version = version.parse()?;
    Ok(parse_terms(constraint)?.iter().all(|term| term.holds_loosely_for(&version)))
}

/// Whether a module's version may be installed. A prerelease must be asked for exactly.
#[cfg(feature = "download")]
pub(crate) fn suits_module(version: &Version, constraint: Option<&str>) -> Result<bool, String> {
    let terms = constraint.map(parse_terms).transpose()?.unwrap_or_default();
    let is_exact = terms.iter().any(|term| term.operator == Operator::Exactly);
    Ok((version.prerelease.is_empty() || is_exact)
        && terms.iter().all(|term| term.holds_loosely_for(version)))
}

fn parse_terms(text: &str) -> Result<Vec<Term>, String> {
    let terms: Option<Vec<Term>> = text.split(',').map(|term| Term::parse(term.trim())).collect();
    terms.ok_or_else(|| format!("{text:?} is not a version constraint such as \">= 1.2, < 2.0\""))
}

/// A semantic version. Numbers that are left out are zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    numbers: [u64; 3],
    prerelease: Box<str>,
    build: Box<str>,
}

impl Version {
    /// The version, and how many of its numbers were written.
    fn parse_counting(text: &str) -> Option<(Self, usize)> {
        let (text, build) = split_suffix(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (text, prerelease) = split_suffix(text, '-')?;
        let mut numbers = [0; 3];
        let mut written = 0;
        for part in text.split('.') {
            *numbers.get_mut(written)? = part.parse().ok()?;
            written += 1;
        }
        Some((Self { numbers, prerelease: prerelease.into(), build: build.into() }, written))
    }

    /// Whether it is 0.0.0, which OpenTofu takes to mean no version.
    pub fn is_zero(&self) -> bool {
        self.numbers == [0; 3]
    }

    /// The order that constraints use, in which build metadata does not count.
    fn precedence(&self, other: &Self) -> Ordering {
        // A release follows its prereleases, and within those, numbers come before words.
        let identifier = |part| str::parse::<u64>(part).map_err(|_| part);
        (self.numbers, self.prerelease.is_empty())
            .cmp(&(other.numbers, other.prerelease.is_empty()))
            .then_with(|| {
                self.prerelease
                    .split('.')
                    .map(identifier)
                    .cmp(other.prerelease.split('.').map(identifier))
            })
    }

    fn write_suffixes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.prerelease.is_empty() {
            write!(f, "-{}", self.prerelease)?;
        }
        if !self.build.is_empty() {
            write!(f, "+{}", self.build)?;
        }
        Ok(())
    }
}

/// The text before and after the separator; `None` if what follows it is not dotted identifiers.
fn split_suffix(text: &str, separator: char) -> Option<(&str, &str)> {
    let Some((before, suffix)) = text.split_once(separator) else { return Some((text, "")) };
    let is_identifier = |part: &str| {
        !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
    };
    if suffix.split('.').all(is_identifier) { Some((before, suffix)) } else { None }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (version, _) = Self::parse_counting(text)
            .ok_or_else(|| format!("{text:?} is not a version number such as \"1.2.3\""))?;
        Ok(version)
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.precedence(other)
            .then_with(|| (&self.build, &self.prerelease).cmp(&(&other.build, &other.prerelease)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        self.write_suffixes(f)
    }
}

/// In the order in which a lock file lists terms with the same bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Operator {
    Above,
    AtLeast,
    Exactly,
    /// `~> 1.2.3`
    SameMinor,
    /// `~> 1.2`
    SameMajor,
    AtMost,
    Below,
    Not,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: [(&str, Operator); 7] = [
    ("~>", Operator::SameMinor),
    (">=", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("!=", Operator::Not),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("=", Operator::Exactly),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    bound: Version,
    operator: Operator,
    major_only: bool,
}

impl Term {
    fn parse(text: &str) -> Option<Self> {
        let (operator, bound) = SYMBOLS
            .iter()
            .find_map(|(symbol, operator)| Some((*operator, text.strip_prefix(symbol)?)))
            .unwrap_or((Operator::Exactly, text));
        let (bound, written) = Version::parse_counting(bound.trim_start())?;
        let operator = match operator {
            Operator::SameMinor if written < 3 => Operator::SameMajor,
            other => other,
        };
        Some(Self { bound, operator, major_only: written == 1 })
    }

    /// The rule for providers. The upper bound of `~>` is a release, so its prereleases lie below it.
    fn holds_for(&self, version: &Version) -> bool {
        let order = version.precedence(&self.bound);
        let [major, minor, _] = self.bound.numbers;
        let is_below = |numbers| {
            let release = Version { numbers, prerelease: "".into(), build: "".into() };
            version.precedence(&release).is_lt()
        };
        match self.operator {
            Operator::Above => order.is_gt(),
            Operator::AtLeast => order.is_ge(),
            Operator::Exactly => *version == self.bound,
            Operator::SameMinor => order.is_ge() && is_below([major, minor.saturating_add(1), 0]),
            Operator::SameMajor => order.is_ge() && is_below([major.saturating_add(1), 0, 0]),
            Operator::AtMost => order.is_le(),
            Operator::Below => order.is_lt(),
            Operator::Not => *version != self.bound,
        }
    }

    /// The rule for modules and the language.
    fn holds_loosely_for(&self, version: &Version) -> bool {
        let order = version.precedence(&self.bound);
        let is_comparable = version.prerelease.is_empty()
            || (!self.bound.prerelease.is_empty() && self.bound.numbers == version.numbers);
        match self.operator {
            Operator::Exactly => order.is_eq(),
            Operator::Not => order.is_ne(),
            Operator::SameMajor if self.major_only => is_comparable && order.is_ge(),
            _ => is_comparable && self.holds_for(version),
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.operator, SYMBOLS.iter().find(|(_, operator)| *operator == self.operator)) {
            (Operator::SameMajor, _) => {
                write!(f, "~> {}.{}", self.bound.numbers[0], self.bound.numbers[1])?;
                self.bound.write_suffixes(f)
            }
            (Operator::Exactly, _) | (_, None) => write!(f, "{}", self.bound),
            (_, Some((symbol, _))) => write!(f, "{symbol} {}", self.bound),
        }
    }
}

/// Conditions on a provider's version, all of which must hold. Displays as a lock file has them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Constraints(Vec<Term>);

impl Constraints {
    /// The conditions of several modules together. An empty text sets none.
    pub fn all<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let mut terms = Vec::new();
        for text in texts.into_iter().filter(|text| !text.trim().is_empty()) {
            terms.append(&mut text.parse::<Self>()?.0);
        }
        Ok(Self(terms))
    }

    /// A prerelease is allowed only where it is asked for exactly.
    pub fn allows(&self, version: &Version) -> bool {
        (version.prerelease.is_empty()
            || self.0.iter().any(|term| term.operator == Operator::Exactly))
            && self.0.iter().all(|term| term.holds_for(version))
    }
}

impl FromStr for Constraints {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let terms = parse_terms(text)?;
        for term in text.split(',') {
            if term.trim_start_matches(|c: char| !c.is_ascii_alphanumeric()).starts_with('v') {
                return Err(format!("In {text:?}, a provider's version may not start with \"v\""));
            }
        }
        Ok(Self(terms))
    }
}

impl fmt::Display for Constraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut terms: Vec<&Term> = self.0.iter().collect();
        terms.sort();
        let mut texts: Vec<String> = terms.iter().map(ToString::to_string).collect();
        texts.dedup();
        f.write_str(&texts.join(", "))
    }
}

#[cfg(test)]
mod tests;

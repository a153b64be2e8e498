//! From the events of a YAML document to a value.

use super::{repair, scalar};
use crate::addr::{Map, Name};
use crate::eval::Evaluator;
use crate::eval::functions::args::{Outcome, bad};
use crate::limits::Limits;
use crate::value::{Type, Value};
use saphyr_parser::{Event, Parser, ScalarStyle, ScanError, Tag};
use std::borrow::Cow;

type Built<T = ()> = Result<T, String>;

pub(super) fn decode(cx: &Evaluator<'_>, text: &str) -> Outcome {
    let is_allowed = |c: char| {
        (!c.is_control() || "\t\n\r\u{85}".contains(c)) && !"\u{fffe}\u{ffff}".contains(c)
    };
    if !text.chars().all(is_allowed) {
        return Err(bad(0, "YAML cannot hold control characters"));
    }
    let mut text = Cow::from(text.strip_prefix('\u{feff}').unwrap_or(text));
    let mut reread = 0;
    loop {
        let error = match read(&cx.env.limits, &text) {
            Ok(root) => return root.ok_or_else(|| bad(0, "it holds no YAML document")),
            Err(error) => error,
        };
        reread += text.len();
        match (reread <= repair::MOST_REREAD).then(|| repair::repaired(&text, &error)).flatten() {
            Some(repaired) => text = repaired.into(),
            None => {
                return Err(bad(0, format!("on line {}, {}", error.marker().line(), error.info())));
            }
        }
    }
}

fn read(limits: &Limits, text: &str) -> Result<Option<Value>, ScanError> {
    let mut builder =
        Builder { limits, open: Vec::new(), anchors: Map::default(), nodes: 0, root: None };
    let last_line = text.rsplit('\n').next().filter(|line| !line.trim().is_empty());
    let bare_end = last_line.map(|line| (text.lines().count(), line.chars().count()));
    for event in Parser::new_from_str(text) {
        let (mut event, span) = event?;
        if let Event::Scalar(content, ScalarStyle::Literal | ScalarStyle::Folded, ..) = &mut event
            && bare_end == Some((span.end.line(), span.end.col()))
            && content.ends_with('\n')
        {
            // The parser adds the line break that the text lacks; OpenTofu does not.
            content.to_mut().pop();
        }
        builder.accept(event).map_err(|why| ScanError::new(span.start, why))?;
    }
    Ok(builder.root)
}

struct Builder<'a> {
    limits: &'a Limits,
    open: Vec<Open>,
    /// Each anchor's value, and the number of nodes in it.
    anchors: Map<usize, (Value, usize)>,
    /// The nodes so far, counting an alias as all that it stands for.
    nodes: usize,
    root: Option<Value>,
}

/// A sequence or mapping whose end has not come.
struct Open {
    anchor: usize,
    nodes_before: usize,
    content: Content,
}

enum Content {
    Sequence(Vec<Value>),
    /// The entries, and the key whose value comes next.
    Mapping(Vec<(Name, Value)>, Option<Key>),
}

enum Key {
    Name(Name),
    /// `<<`
    Merge,
}

/// The name of a tag of the core schema, or an empty one for no tag.
fn tag_name(tag: Option<&Tag>) -> Built<&str> {
    let Some(tag) = tag else { return Ok("") };
    let name = if tag.is_yaml_core_schema() {
        Some(tag.suffix.as_str())
    } else {
        tag.suffix.strip_prefix("tag:yaml.org,2002:").filter(|_| tag.handle.is_empty())
    };
    name.ok_or_else(|| format!("the tag {tag} is not supported"))
}

impl Builder<'_> {
    fn accept(&mut self, event: Event<'_>) -> Built {
        match event {
            Event::DocumentStart(_) if self.root.is_some() => {
                Err("there can be only one document".to_owned())
            }
            Event::Scalar(text, style, anchor, tag) => {
                self.scalar(&text, style, anchor, tag_name(tag.as_deref())?)
            }
            Event::SequenceStart(anchor, tag) => {
                self.start(anchor, tag_name(tag.as_deref())?, "seq", Content::Sequence(Vec::new()))
            }
            Event::MappingStart(anchor, tag) => self.start(
                anchor,
                tag_name(tag.as_deref())?,
                "map",
                Content::Mapping(Vec::new(), None),
            ),
            Event::SequenceEnd | Event::MappingEnd => self.end(),
            Event::Alias(anchor) => {
                let found = self.anchors.get(&anchor).cloned();
                let (value, nodes) = found.ok_or("an alias cannot be inside its own anchor")?;
                self.nodes += nodes;
                self.add(value, 0, 0)
            }
            _ => Ok(()),
        }
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, anchor: usize, tag: &str) -> Built {
        let is_quoted = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
        let value = scalar::resolve(text, tag, is_quoted)?;
        let as_string = || value.convert(&Type::String).map_err(|error| error.to_string());
        if let Some(Open { content: Content::Mapping(_, key @ None), .. }) = self.open.last_mut() {
            *key = Some(match (text, tag) {
                ("<<", "") => Key::Merge,
                _ => Key::Name(as_string()?.as_name().cloned().ok_or("a key cannot be null")?),
            });
            return Ok(());
        }
        self.nodes += 1;
        let is_block = !is_quoted && style != ScalarStyle::Plain;
        self.add(if is_block && tag.is_empty() { as_string()? } else { value }, anchor, 1)
    }

    fn start(&mut self, anchor: usize, tag: &str, own_tag: &str, content: Content) -> Built {
        if !tag.is_empty() && tag != own_tag {
            return Err(format!("a !!{own_tag} cannot be read as a !!{tag}"));
        }
        self.open.push(Open { anchor, nodes_before: self.nodes, content });
        self.nodes += 1;
        self.check_depth(0)
    }

    fn check_depth(&self, below: usize) -> Built {
        if self.open.len() + below > self.limits.nesting() {
            Err(format!("it nests deeper than the limit of {} levels", self.limits.nesting()))
        } else {
            Ok(())
        }
    }

    fn end(&mut self) -> Built {
        let Some(Open { anchor, nodes_before, content }) = self.open.pop() else { return Ok(()) };
        let value = match content {
            Content::Sequence(items) => Value::tuple(items),
            Content::Mapping(entries, _) => Value::object(entries),
        };
        self.add(value, anchor, self.nodes - nodes_before)
    }

    /// Puts a finished value of so many nodes in its place. An anchor of 0 is none.
    fn add(&mut self, value: Value, anchor: usize, nodes: usize) -> Built {
        if self.nodes > self.limits.collection_size {
            return Err(format!(
                "it expands to more than the limit of {} elements",
                self.limits.collection_size
            ));
        }
        self.check_depth(value.depth())?;
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), nodes));
        }
        match self.open.last_mut().map(|open| &mut open.content) {
            None => self.root = Some(value),
            Some(Content::Sequence(items)) => items.push(value),
            Some(Content::Mapping(entries, key)) => {
                match key.take().ok_or("a key must be a plain or quoted scalar")? {
                    Key::Name(name) => entries.push((name, value)),
                    Key::Merge => {
                        let merged =
                            value.entries().ok_or("only one mapping can be merged with <<")?;
                        entries.extend(
                            merged.keys().iter().cloned().zip(merged.values().iter().cloned()),
                        );
                    }
                }
            }
        }
        Ok(())
    }
}

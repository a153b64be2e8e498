//! From the events of a YAML document to a value.

use super::{events, scalar};
use crate::addr::Name;
use crate::collections::Map;
use crate::eval::Evaluator;
use crate::eval::functions::args::{Outcome, bad};
use crate::limits::Limits;
use crate::value::{Type, Value, View};
use libyaml_safer::{EventData, ScalarStyle};

type Built<T = ()> = Result<T, String>;

pub(super) fn decode(cx: &Evaluator<'_>, text: &str) -> Outcome {
    let is_allowed = |c: char| {
        (!c.is_control() || "\t\n\r\u{85}".contains(c)) && !"\u{fffe}\u{ffff}".contains(c)
    };
    if !text.chars().all(is_allowed) {
        return Err(bad(0, "YAML cannot hold control characters"));
    }
    let limits = &cx.env.limits;
    let mut builder =
        Builder { limits, open: Vec::new(), anchors: Map::default(), nodes: 0, root: None };
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    events::read(text, limits.nesting(), |event| builder.accept(event))
        .map_err(|why| bad(0, why))?;
    builder.root.ok_or_else(|| bad(0, "it holds no YAML document"))
}

struct Builder<'a> {
    limits: &'a Limits,
    open: Vec<Open>,
    /// Each anchor's value, and the number of nodes in it.
    anchors: Map<String, (Value, usize)>,
    /// The nodes so far, counting an alias as all that it stands for.
    nodes: usize,
    root: Option<Value>,
}

/// A sequence or mapping whose end has not come.
struct Open {
    anchor: Option<String>,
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
fn tag_name(tag: Option<&str>) -> Built<&str> {
    let Some(tag) = tag else { return Ok("") };
    tag.strip_prefix("tag:yaml.org,2002:").ok_or_else(|| format!("the tag {tag} is not supported"))
}

impl Builder<'_> {
    fn accept(&mut self, event: EventData) -> Built {
        match event {
            EventData::DocumentStart { .. } if self.root.is_some() => {
                Err("there can be only one document".to_owned())
            }
            EventData::Scalar { value, style, anchor, tag, .. } => {
                self.scalar(&value, style, anchor, tag_name(tag.as_deref())?)
            }
            EventData::SequenceStart { anchor, tag, .. } => {
                self.start(anchor, tag_name(tag.as_deref())?, "seq", Content::Sequence(Vec::new()))
            }
            EventData::MappingStart { anchor, tag, .. } => {
                let content = Content::Mapping(Vec::new(), None);
                self.start(anchor, tag_name(tag.as_deref())?, "map", content)
            }
            EventData::SequenceEnd | EventData::MappingEnd => self.end(),
            EventData::Alias { anchor } => self.alias(&anchor),
            _ => Ok(()),
        }
    }

    fn alias(&mut self, anchor: &str) -> Built {
        if self.open.iter().any(|open| open.anchor.as_deref() == Some(anchor)) {
            return Err("an alias cannot be inside its own anchor".to_owned());
        }
        let (value, nodes) =
            self.anchors.get(anchor).cloned().ok_or("an alias names no earlier anchor")?;
        self.nodes += nodes;
        self.add(value, None, 0)
    }

    fn scalar(
        &mut self,
        text: &str,
        style: ScalarStyle,
        anchor: Option<String>,
        tag: &str,
    ) -> Built {
        let is_quoted = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
        let value = || scalar::resolve(text, tag, is_quoted);
        let as_string = || value()?.convert(&Type::String).map_err(|error| error.to_string());
        if let Some(Open { content: Content::Mapping(_, key @ None), .. }) = self.open.last_mut() {
            *key = Some(match (text, tag) {
                ("<<", "") | (_, "merge") => Key::Merge,
                _ => Key::Name(as_string()?.as_name().cloned().ok_or("a key cannot be null")?),
            });
            return Ok(());
        }
        self.nodes += 1;
        let is_block = !is_quoted && style != ScalarStyle::Plain;
        self.add(if is_block && tag.is_empty() { as_string()? } else { value()? }, anchor, 1)
    }

    fn start(
        &mut self,
        anchor: Option<String>,
        tag: &str,
        own_tag: &str,
        content: Content,
    ) -> Built {
        if !tag.is_empty() && tag != own_tag {
            return Err(format!("a !!{own_tag} cannot be read as a !!{tag}"));
        }
        self.open.push(Open { anchor, nodes_before: self.nodes, content });
        self.nodes += 1;
        self.check_depth(0)
    }

    fn check_depth(&self, below: usize) -> Built {
        let limit = self.limits.nesting();
        if self.open.len() + below > limit {
            return Err(format!("it nests deeper than the limit of {limit} levels"));
        }
        Ok(())
    }

    fn end(&mut self) -> Built {
        let Some(Open { anchor, nodes_before, content }) = self.open.pop() else { return Ok(()) };
        let value = match content {
            Content::Sequence(items) => Value::tuple(items),
            Content::Mapping(entries, _) => Value::object(entries),
        };
        self.add(value, anchor, self.nodes - nodes_before)
    }

    /// Puts a finished value of so many nodes in its place.
    fn add(&mut self, value: Value, anchor: Option<String>, nodes: usize) -> Built {
        let limit = self.limits.collection_size;
        if self.nodes > limit {
            return Err(format!("it expands to more than the limit of {limit} elements"));
        }
        self.check_depth(value.depth())?;
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (value.clone(), nodes));
        }
        match self.open.last_mut().map(|open| &mut open.content) {
            None => self.root = Some(value),
            Some(Content::Sequence(items)) => items.push(value),
            Some(Content::Mapping(entries, key)) => {
                match key.take().ok_or("a key must be a plain or quoted scalar")? {
                    Key::Name(name) => entries.push((name, value)),
                    Key::Merge => merge(entries, &value)?,
                }
            }
        }
        Ok(())
    }
}

/// As in OpenTofu, and against YAML's own rule, whatever comes later wins.
fn merge(entries: &mut Vec<(Name, Value)>, source: &Value) -> Built {
    let mappings = match source.view() {
        View::Tuple(mappings) => mappings,
        _ => std::slice::from_ref(source),
    };
    for mapping in mappings {
        let merged = mapping.entries().ok_or("only mappings can be merged with <<")?;
        entries.extend(merged.keys().iter().cloned().zip(merged.values().iter().cloned()));
    }
    Ok(())
}

//! Expressions and bodies, reduced to their constant values and their references.

use super::mentions::Mentions;
use super::values::write_value;
use crate::config::{Access, Argument, Block, Body, Expr, ExprKind, Repetition};
use crate::confinement::Confinement;
use crate::eval::{Environment, Evaluator, NoReferences};
use crate::json::Writer;
use crate::limits::Limits;
use crate::schema::{Attribute, Nesting, Schema};
use crate::value::Value;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// Far more than the constants of a real configuration take. Past it they are left out, as those that
/// fail are: a plan need not have evaluated them, so nothing else has bounded them.
const MOST_STEPS: u64 = 20_000_000;

pub(super) struct Expressions {
    env: Environment,
}

impl Default for Expressions {
    fn default() -> Self {
        let limits = Limits { evaluation_steps: MOST_STEPS, ..Limits::default() };
        let access = Access { limits, confinement: Some(Confinement::new()) };
        Self { env: access.environment(None, ".".as_ref()) }
    }
}

enum Member<'a> {
    Argument(&'a Expr),
    Blocks(Vec<Cow<'a, Block>>),
}

impl Expressions {
    pub fn evaluator(&self) -> Evaluator<'_> {
        Evaluator { env: &self.env, scope: &NoReferences }
    }

    pub fn write_expr(&self, json: &mut Writer<'_>, expr: &Expr) {
        self.reduce(expr).write(json);
    }

    fn reduce(&self, expr: &Expr) -> Reduced {
        let mut mentions = Mentions::default();
        mentions.visit(expr);
        Reduced::new(mentions, || match &expr.kind {
            ExprKind::Literal(value) => Some(value.clone()),
            _ => self.evaluator().expr(expr).ok(),
        })
    }

    /// The member is left out if there is nothing to say of the expression.
    pub fn write_repetition(&self, json: &mut Writer<'_>, repetition: &Repetition) {
        let (key, expr) = match repetition {
            Repetition::Count(count) => ("count_expression", count),
            Repetition::ForEach(each) => ("for_each_expression", each),
            Repetition::Once | Repetition::Enabled(_) => return,
        };
        let reduced = self.reduce(expr);
        if reduced.constant.is_some() || !reduced.references.is_empty() {
            reduced.write(json.key(key));
        }
    }

    /// The `expressions` member for a body that has no blocks.
    pub fn write_arguments(&self, json: &mut Writer<'_>, arguments: &[Argument]) {
        let arguments = arguments.iter().map(|argument| (&*argument.name, &argument.expr));
        json.optional_map("expressions", arguments, |json, expr| self.write_expr(json, expr));
    }

    /// The `expressions` member. With no schema, every kind of block is taken to be a list.
    pub fn write_body(&self, json: &mut Writer<'_>, body: &Body, schema: Option<&Schema>) {
        let members = members(body, schema);
        if !members.is_empty() {
            self.write_members(json.key("expressions"), members, schema);
        }
    }

    fn write_members(
        &self,
        json: &mut Writer<'_>,
        members: BTreeMap<&str, Member<'_>>,
        schema: Option<&Schema>,
    ) {
        json.object(|json| {
            for (name, member) in members {
                match (member, schema.and_then(|schema| schema.attributes.get(name))) {
                    (Member::Argument(expr), _) => self.write_expr(json.key(name), expr),
                    (Member::Blocks(blocks), Some(attribute)) => {
                        self.write_blocks_as_attribute(json.key(name), name, &blocks, attribute);
                    }
                    (Member::Blocks(blocks), None) => {
                        self.write_blocks(json.key(name), name, &blocks, schema)
                    }
                }
            }
        });
    }

    fn write_blocks(
        &self,
        json: &mut Writer<'_>,
        name: &str,
        blocks: &[Cow<'_, Block>],
        parent: Option<&Schema>,
    ) {
        let nested = parent.and_then(|parent| parent.blocks.get(name));
        let schema = nested.map(|nested| &*nested.schema);
        let write = |json: &mut Writer<'_>, block: &Cow<'_, Block>| {
            self.write_members(json, members(&block.body, schema), schema);
        };
        match (nested.map(|nested| nested.nesting), blocks) {
            (Some(Nesting::Single | Nesting::Group), [.., block]) => write(json, block),
            (Some(Nesting::Map), _) => json.object(|json| {
                for block in blocks {
                    write(json.key(block.labels.first().map_or("", |label| label)), block);
                }
            }),
            _ => json.array(blocks, write),
        }
    }

    /// A list or set of objects may be written as blocks, and is still one expression.
    fn write_blocks_as_attribute(
        &self,
        json: &mut Writer<'_>,
        name: &str,
        blocks: &[Cow<'_, Block>],
        attribute: &Attribute,
    ) {
        let mut mentions = Mentions::default();
        for block in blocks {
            mentions.visit_body(&block.body);
        }
        let reduced = Reduced::new(mentions, || {
            let body = Body {
                arguments: Vec::new(),
                blocks: blocks.iter().map(|block| Block::clone(block)).collect(),
                is_json: false,
                span: blocks.first()?.body.span.clone(),
            };
            let schema = Schema::new().attribute(name, attribute.clone());
            self.evaluator().body(&body, &schema).ok()?.get(name).cloned()
        });
        reduced.write(json);
    }
}

/// All that the format says of an expression.
struct Reduced {
    constant: Option<Value>,
    references: Vec<String>,
}

impl Reduced {
    fn new(mentions: Mentions, evaluate: impl FnOnce() -> Option<Value>) -> Self {
        let constant = if mentions.is_constant() { evaluate() } else { None };
        Self { constant, references: mentions.references }
    }

    fn write(&self, json: &mut Writer<'_>) {
        json.object(|json| {
            if let Some(value) = &self.constant {
                write_value(json.key("constant_value"), value);
            }
            json.optional_array("references", &self.references, |json, reference| {
                json.string(reference)
            });
        });
    }
}

/// A body's contents by name. The format has no place for `dynamic` blocks.
fn members<'a>(body: &'a Body, schema: Option<&Schema>) -> BTreeMap<&'a str, Member<'a>> {
    let mut members = BTreeMap::new();
    for argument in &body.arguments {
        let member = match schema.and_then(|schema| schema.blocks.get(&argument.name)) {
            Some(nested) if body.is_json => {
                let blocks = argument.as_json_blocks(usize::from(nested.nesting == Nesting::Map));
                Member::Blocks(blocks.unwrap_or_default().into_iter().map(Cow::Owned).collect())
            }
            _ => Member::Argument(&argument.expr),
        };
        members.insert(&*argument.name, member);
    }
    for block in &body.blocks {
        if let Member::Blocks(blocks) =
            members.entry(&*block.kind).or_insert(Member::Blocks(Vec::new()))
        {
            blocks.push(Cow::Borrowed(block));
        }
    }
    if !schema.is_some_and(|schema| schema.attributes.contains_key("dynamic")) {
        members.remove("dynamic");
    }
    members
}

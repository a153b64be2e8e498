//! The blocks of `encryption` and of `TF_ENCRYPTION`, merged but not yet evaluated.

use crate::addr::Name;
use crate::diag::{Code, Diagnostic, Diagnostics, Source, Span};
use crate::limits::Limits;
use crate::syntax::{self, Argument, Block, Body, Expr, ExprKind, json};
use std::collections::BTreeMap;

pub(super) const VARIABLE: &str = "TF_ENCRYPTION";

/// The type and the name of a `key_provider` or `method` block.
pub(super) type Labels = (Name, Name);

#[derive(Default)]
pub(super) struct Blocks {
    pub key_providers: BTreeMap<Labels, Body>,
    pub methods: BTreeMap<Labels, Body>,
    pub state: Option<Target>,
    pub plan: Option<Target>,
    pub remote_default: Option<Target>,
    pub remotes: BTreeMap<Name, Target>,
}

/// A block that chooses a method, such as `state`.
pub(super) struct Target {
    pub method: Option<Expr>,
    /// Each `enforced` that was given. One that is true cannot be overridden.
    pub enforced: Vec<Expr>,
    pub fallback: Option<Box<Target>>,
    pub span: Span,
}

pub(super) fn invalid(span: &Span, detail: impl Into<String>) -> Diagnostic {
    Code::InvalidBackend.error("Invalid encryption settings").with_detail(detail).at(span)
}

/// The variable's text, in HCL or in JSON. Errors do not quote it.
pub(super) fn parse_variable(text: &str) -> Result<Body, Diagnostics> {
    let source = Source::secret(VARIABLE, text);
    if text.trim_start().starts_with('{') {
        return Ok(json::parse_body(&source, &Limits::default())?);
    }
    syntax::parse_body(&source, &Limits::default())
}

impl Blocks {
    /// Adds the content of an `encryption` block, which wins over what is there.
    pub fn merge(&mut self, mut body: Body) -> Result<(), Diagnostic> {
        for (kind, declared) in
            [("key_provider", &mut self.key_providers), ("method", &mut self.methods)]
        {
            for mut block in distinct(take_blocks(&mut body, kind, 2)?)? {
                read_templates(&mut block.body)?;
                let labels = (block.labels[0].clone(), block.labels[1].clone());
                if let Some(earlier) = declared.remove(&labels) {
                    inherit(&mut block.body, earlier);
                }
                declared.insert(labels, block.body);
            }
        }
        merge_target(&mut self.state, &mut body, "state")?;
        merge_target(&mut self.plan, &mut body, "plan")?;
        for mut remote in distinct(take_blocks(&mut body, "remote_state_data_sources", 0)?)? {
            merge_target(&mut self.remote_default, &mut remote.body, "default")?;
            for block in distinct(take_blocks(&mut remote.body, "remote_state_data_source", 1)?)? {
                let name = block.labels[0].clone();
                let target = Target::read(block.body)?.over(self.remotes.remove(&name));
                self.remotes.insert(name, target);
            }
            refuse_rest(&remote.body)?;
        }
        refuse_rest(&body)
    }
}

impl Target {
    fn read(mut body: Body) -> Result<Self, Diagnostic> {
        let mut fallback = None;
        merge_target(&mut fallback, &mut body, "fallback")?;
        read_templates(&mut body)?;
        let mut take = |name: &str| {
            let at = body.arguments.iter().position(|argument| &*argument.name == name)?;
            Some(body.arguments.remove(at).expr)
        };
        let method = take("method");
        let enforced = take("enforced").into_iter().collect();
        refuse_rest(&body)?;
        Ok(Self { method, enforced, fallback: fallback.map(Box::new), span: body.span })
    }

    fn over(mut self, earlier: Option<Self>) -> Self {
        if let Some(earlier) = earlier {
            self.method = self.method.or(earlier.method);
            self.enforced.extend(earlier.enforced);
            self.fallback = self.fallback.or(earlier.fallback);
        }
        self
    }
}

fn merge_target(
    target: &mut Option<Target>,
    body: &mut Body,
    kind: &str,
) -> Result<(), Diagnostic> {
    for block in distinct(take_blocks(body, kind, 0)?)? {
        *target = Some(Target::read(block.body)?.over(target.take()));
    }
    Ok(())
}

fn take_blocks(body: &mut Body, kind: &str, labels: usize) -> Result<Vec<Block>, Diagnostic> {
    let mut blocks: Vec<Block> = body.blocks.extract_if(.., |block| &*block.kind == kind).collect();
    if body.is_json {
        for argument in body.arguments.extract_if(.., |argument| &*argument.name == kind) {
            blocks.extend(argument.as_json_blocks(labels)?);
        }
    }
    match blocks.iter().find(|block| block.labels.len() != labels) {
        Some(block) => {
            Err(invalid(&block.body.span, format!("A {kind:?} block has {labels} labels.")))
        }
        None => Ok(blocks),
    }
}

fn distinct(blocks: Vec<Block>) -> Result<Vec<Block>, Diagnostic> {
    for (index, block) in blocks.iter().enumerate() {
        if blocks[..index].iter().any(|earlier| earlier.labels == block.labels) {
            return Err(invalid(
                &block.body.span,
                format!("This {:?} block repeats an earlier one.", block.kind),
            ));
        }
    }
    Ok(blocks)
}

/// In JSON a string is a template, or where a block is named, that name.
fn read_templates(body: &mut Body) -> Result<(), Diagnostic> {
    if !body.is_json {
        return Ok(());
    }
    for Argument { name, expr, .. } in &mut body.arguments {
        let is_bare = |text: &str| !text.contains("${");
        let is_name =
            matches!(&expr.kind, ExprKind::Literal(text) if text.as_str().is_some_and(is_bare));
        if is_name && ["method", "keys"].contains(&&**name) {
            json::read_expressions(expr, &Limits::default())?;
        } else {
            json::read_templates(expr, &Limits::default())?;
        }
    }
    Ok(())
}

/// Gives a body the arguments and blocks of an earlier one that it does not have itself.
fn inherit(body: &mut Body, earlier: Body) {
    for argument in earlier.arguments {
        if body.argument(&argument.name).is_none() {
            body.arguments.push(argument);
        }
    }
    for block in earlier.blocks {
        if body.blocks.iter().all(|own| own.kind != block.kind) {
            body.blocks.push(block);
        }
    }
}

pub(super) fn refuse_rest(body: &Body) -> Result<(), Diagnostic> {
    if let Some(argument) = body.arguments.first() {
        return Err(invalid(
            &argument.name_span,
            format!("{:?} is not expected here.", argument.name),
        ));
    }
    match body.blocks.first() {
        Some(block) => Err(invalid(
            &block.body.span,
            format!("A {:?} block is not expected here.", block.kind),
        )),
        None => Ok(()),
    }
}

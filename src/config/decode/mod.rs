//! From the files of one folder to a [`Module`], with every check that needs no values and no other module.
//!
//! Decoding goes on after an error and keeps what it can, so that independent errors are reported together.

mod addresses;
mod calls;
mod conditions;
mod fields;
mod language;
mod overrides;
mod providers;
mod refactoring;
mod resources;
mod settings;

mod values;

use super::{Block, Body, Module, syntax};
use crate::addr::{ResourceMode, Target};
use crate::collections::Set;
use crate::diag::{Code, Diagnostic, Diagnostics, Source, Span};
use crate::eval::Environment;
use crate::limits::Limits;
use std::sync::Arc;

/// Each kind of top-level block, with its number of labels.
const TOP_LEVEL: [(&str, usize); 14] = [
    ("resource", 2),
    ("data", 2),
    ("ephemeral", 2),
    ("variable", 1),
    ("output", 1),
    ("locals", 0),
    ("module", 1),
    ("provider", 1),
    ("terraform", 0),
    ("language", 0),
    ("check", 1),
    ("moved", 0),
    ("removed", 0),
    ("import", 0),
];

struct Decoder<'a> {
    limits: &'a Limits,
    /// For the arguments that are evaluated while decoding.
    env: &'a Environment,
    is_root: bool,
    module: Module,
    /// The targets of `import` blocks whose keys are all literal.
    imported: Set<Target>,
    diagnostics: Diagnostics,
}

/// The module, which is incomplete if there are errors among the diagnostics.
pub(super) fn module(
    files: &[Arc<Source>],
    is_root: bool,
    env: &Environment,
) -> (Module, Diagnostics) {
    let mut decoder = Decoder::new(is_root, env);
    decoder.files(files);
    (decoder.module, decoder.diagnostics)
}

/// A root module with nothing but what its `terraform` blocks say.
#[cfg(feature = "hcl")]
pub(super) fn settings_only(
    files: &[Arc<Source>],
    env: &Environment,
) -> Result<Module, Diagnostics> {
    let mut decoder = Decoder::new(true, env);
    let (mut blocks, mut overrides) = decoder.parse(files);
    decoder.settings(&mut blocks, &mut overrides);
    if decoder.diagnostics.has_errors() { Err(decoder.diagnostics) } else { Ok(decoder.module) }
}

fn is_override(file: &Source) -> bool {
    let name = file.name.rsplit('/').next().unwrap_or_default();
    let stem =
        name.strip_suffix(".json").unwrap_or(name).rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

impl<'a> Decoder<'a> {
    fn new(is_root: bool, env: &'a Environment) -> Self {
        Self {
            limits: &env.limits,
            env,
            is_root,
            module: Module::default(),
            imported: Set::default(),
            diagnostics: Diagnostics::new(),
        }
    }

    /// The blocks of the ordinary files, and those of each override file.
    fn parse(&mut self, files: &[Arc<Source>]) -> (Vec<Block>, Vec<Vec<Block>>) {
        let mut blocks = Vec::new();
        let mut overrides = Vec::new();
        for file in files {
            let mut found = self.file(file);
            if is_override(file) {
                overrides.push(found);
            } else if blocks.is_empty() {
                blocks = found;
            } else {
                blocks.append(&mut found);
            }
        }
        (blocks, overrides)
    }

    fn files(&mut self, files: &[Arc<Source>]) {
        let (mut blocks, mut overrides) = self.parse(files);
        // An override's base may be in a file that could not be read.
        let is_whole = !self.diagnostics.has_errors();
        if !self.settings(&mut blocks, &mut overrides) {
            return;
        }
        if is_whole {
            self.apply_overrides(&mut blocks, overrides.into_iter().flatten().collect());
        }
        self.module
            .resources
            .reserve_exact(blocks.iter().filter(|block| block.labels.len() == 2).count());
        for block in blocks {
            self.top_level(block);
        }
        self.complete_required_providers();
        if !self.diagnostics.has_errors() {
            self.check_provider_keys();
        }
    }

    /// The file's well-formed top-level blocks.
    fn file(&mut self, file: &Arc<Source>) -> Vec<Block> {
        let parsed = if file.name.ends_with(".json") {
            syntax::json::parse_body(file, self.limits)
                .map_err(|error| error.or_code(Code::Syntax).into())
        } else {
            syntax::parse_body(file, self.limits)
        };
        let mut body = parsed.unwrap_or_else(|errors| {
            self.diagnostics.extend(errors);
            Body::empty(Span::new(file, 0..0))
        });
        self.refuse_actions(&mut body, "action", 2);
        self.expand_json_blocks(&mut body, &TOP_LEVEL);
        let mut blocks = std::mem::take(&mut body.blocks);
        blocks.retain(|block| match TOP_LEVEL.iter().find(|(kind, _)| *kind == &*block.kind) {
            Some((_, labels)) => self.has_labels(block, *labels),
            None if &*block.kind == "required_providers" => {
                self.error(
                    &block.body.span,
                    "Misplaced block",
                    "It belongs inside a \"terraform\" block.",
                );
                false
            }
            None => {
                body.blocks.push(block.clone());
                false
            }
        });
        self.refuse_rest(&body, &[], &TOP_LEVEL.map(|(kind, _)| kind));
        blocks
    }

    fn top_level(&mut self, block: Block) {
        match &*block.kind {
            "resource" => self.resource(block, ResourceMode::Managed, None),
            "data" => self.resource(block, ResourceMode::Data, None),
            "ephemeral" => self.resource(block, ResourceMode::Ephemeral, None),
            "variable" => self.variable(block),
            "output" => self.output(block),
            "locals" => self.locals(block.body),
            "module" => self.call(block),
            "provider" => self.provider(block),
            "check" => self.check(block),
            "moved" => self.moved(block.body),
            "removed" => self.removed(block.body),
            "import" => self.import(block.body),
            // `settings` has taken the `terraform` and `language` blocks.
            _ => {}
        }
    }

    fn error(&mut self, span: &Span, summary: impl Into<String>, detail: impl Into<String>) {
        self.diagnostics.push(Diagnostic::error(summary).with_detail(detail).at(span));
    }

    fn unsupported(&mut self, span: &Span, summary: impl Into<String>, detail: impl Into<String>) {
        self.diagnostics.push(Code::Unsupported.error(summary).with_detail(detail).at(span));
    }

    fn refuse_actions(&mut self, body: &mut Body, kind: &str, labels: usize) {
        for block in self.blocks(body, kind, labels) {
            let detail =
                format!("The {kind:?} block belongs to Terraform's actions, which cannot be run.");
            self.unsupported(&block.body.span, "Actions are not supported", detail);
        }
    }

    fn deprecated(&mut self, span: &Span, summary: &str, detail: &str) {
        self.diagnostics.push(Code::Deprecated.warning(summary).with_detail(detail).at(span));
    }

    fn warn(&mut self, span: &Span, summary: impl Into<String>, detail: impl Into<String>) {
        self.diagnostics.push(Diagnostic::warning(summary).with_detail(detail).at(span));
    }

    /// The result, after noting its error.
    fn noted<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.diagnostics.push(error)).ok()
    }

    fn duplicate(&mut self, what: &str, name: &dyn std::fmt::Display, earlier: Span, span: &Span) {
        self.error(
            span,
            format!("Duplicate {what}"),
            format!("\"{name}\" is already declared at {earlier}."),
        );
    }
}

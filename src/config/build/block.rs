//! Blocks of any kind, and their text.

use super::Expr;
use super::literal::quoted;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::limits::Limits;
use crate::syntax::is_identifier;

/// A block of any kind, at the top level or inside another.
///
/// ```
/// use opgraph::config::build::{Block, expr};
///
/// let provider = Block::new("provider").label("aws").set("alias", "east").set("region", "us-east-1");
/// let moved = Block::new("moved").set("from", expr("aws_vpc.old")).set("to", expr("aws_vpc.new"));
/// opgraph::config::Config::builder().block(provider).block(moved).build()?;
/// # Ok::<(), opgraph::diag::Diagnostics>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Block {
    kind: String,
    labels: Vec<String>,
    arguments: Vec<(String, Expr)>,
    blocks: Vec<Block>,
}

impl Block {
    /// An empty block without labels.
    pub fn new(kind: &str) -> Self {
        Self { kind: kind.into(), labels: Vec::new(), arguments: Vec::new(), blocks: Vec::new() }
    }

    /// Adds the next label.
    pub fn label(mut self, label: &str) -> Self {
        self.labels.push(label.into());
        self
    }

    /// Sets an argument, replacing any earlier setting of it.
    pub fn set(mut self, name: &str, value: impl Into<Expr>) -> Self {
        self.arguments.retain(|(earlier, _)| earlier != name);
        self.arguments.push((name.into(), value.into()));
        self
    }

    /// Adds a nested block.
    pub fn block(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.arguments.iter().any(|(set, _)| set == name)
    }

    /// Changes the nested `lifecycle` block, which is added if need be.
    pub(super) fn in_lifecycle(mut self, change: impl FnOnce(Block) -> Block) -> Self {
        let existing = self.blocks.extract_if(.., |block| block.kind == "lifecycle").next();
        self.block(change(existing.unwrap_or_else(|| Block::new("lifecycle"))))
    }

    pub(super) fn write(self, depth: usize, text: &mut String, errors: &mut Diagnostics) {
        let header = self
            .labels
            .iter()
            .fold(self.kind.clone(), |header, label| header + " " + &quoted(label));
        if depth >= Limits::MOST_NESTING {
            return errors
                .push(Code::LimitExceeded.error("Blocks are nested too deeply").about(&header));
        }
        errors.extend(name_problem(&self.kind));
        let indent = "  ".repeat(depth);
        text.extend([&indent, &header, " {\n"]);
        for (name, value) in self.arguments {
            errors.extend(name_problem(&name).map(|error| error.about(&header)));
            match value.into_text() {
                Ok(value) => text.extend([&indent, "  ", &name, " = ", &value, "\n"]),
                Err(found) => errors
                    .extend(found.map(|error| error.about(&format_args!("{name} in {header}")))),
            }
        }
        for block in self.blocks {
            block.write(depth + 1, text, errors);
        }
        text.extend([&indent, "}\n"]);
    }
}

fn name_problem(name: &str) -> Option<Diagnostic> {
    (!is_identifier(name)).then(|| {
        Code::InvalidConfig.error("Invalid name").with_detail(format!(
            "{name:?} cannot name an argument or a kind of block. \
             A name starts with a letter or underscore, and goes on with those, digits or dashes."
        ))
    })
}

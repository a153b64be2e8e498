//! The listing, and the DOT form.

use super::{Graph, Op, Step};
use std::fmt::{self, Write};

impl Step<'_> {
    /// The address that the opcode itself holds.
    pub(super) fn argument(self) -> Option<String> {
        match self.op() {
            Op::OpenProvider { addr } => Some(addr.to_string()),
            Op::Prior { addr } | Op::Desired { addr } | Op::ChangeAddr { to: addr, .. } => {
                Some(addr.to_string())
            }
            Op::AlreadyDeposed { addr, key } => Some(addr.object(Some(*key)).to_string()),
            Op::Evaluate { subject } | Op::Check { subject } => Some(subject.to_string()),
            _ => None,
        }
    }

    /// The address of the object, value or provider that it is about.
    pub(crate) fn subject(self) -> Option<String> {
        let provider = || self.operands().next()?.argument();
        self.argument().or_else(|| Some(self.address()?.to_string())).or_else(provider)
    }

    /// A few words for people, such as "create aws_vpc.main".
    pub(crate) fn label(self) -> String {
        let verb = self
            .operation()
            .map_or_else(|| self.op().name().to_owned(), |op| format!("{op:?}").to_lowercase());
        match self.subject() {
            Some(subject) => format!("{verb} {subject}"),
            None => verb,
        }
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{} = {}", self.index(), self.op().name())?;
        let operands: Vec<String> =
            self.operands().map(|operand| format!("%{}", operand.index())).collect();
        if !operands.is_empty() {
            write!(f, "({})", operands.join(", "))?;
        }
        if let Some(argument) = self.argument() {
            write!(f, " {argument}")?;
        }
        for (index, (before, rule)) in self.waits_for().enumerate() {
            write!(
                f,
                "{} %{} [{}]",
                if index == 0 { " after" } else { "," },
                before.index(),
                rule.name()
            )?;
        }
        if self.operation().is_some() {
            write!(f, "  ; {}", self.label())?;
        }
        Ok(())
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.steps().try_for_each(|step| writeln!(f, "{step}"))
    }
}

impl Graph {
    /// The graph in Graphviz's language. An arrow points from a step to one that it needs: solid for an
    /// operand, dashed and named by its rule for a wait.
    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph {\n  rankdir = \"RL\";\n  node [shape = box];\n");
        for step in self.steps() {
            let index = step.index();
            let label =
                step.label().replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
            let style = match step.op() {
                Op::Wait => ", shape = point",
                Op::Apply { .. } => ", style = bold",
                _ => "",
            };
            let _ = writeln!(dot, "  {index} [label = \"{label}\"{style}];");
            for operand in step.operands() {
                let _ = writeln!(dot, "  {index} -> {};", operand.index());
            }
            for (before, rule) in step.waits_for() {
                let _ = writeln!(
                    dot,
                    "  {index} -> {} [style = dashed, label = \"{}\"];",
                    before.index(),
                    rule.name()
                );
            }
        }
        dot + "}\n"
    }
}

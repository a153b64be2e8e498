//! The listing, and the DOT form.

use super::op::Op;
use super::step::{Graph, Step};
use std::fmt::{self, Write};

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

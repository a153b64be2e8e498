//! The listing, read back, so that a test can write a graph as text.

use super::file::{Row, from_rows};
use super::step::Graph;
use crate::changes::Changes;
use crate::diag::Diagnostics;

/// How the listing names the provider of the fixtures, which tests shorten to `t`.
const PROVIDER: &str = r#"provider["registry.opentofu.org/hashicorp/t"]"#;

/// Verifies the graph, as loading a plan does. Panics on text that is no listing of a root module.
pub(crate) fn parse(listing: &str, changes: &Changes) -> Result<Graph, Diagnostics> {
    let mut rows: Vec<Row> = Vec::new();
    for line in listing.trim().lines() {
        let (number, line) = line.trim().split_once(" = ").unwrap();
        assert_eq!(step(number), rows.len(), "steps are numbered in order");
        rows.push(row(line, &rows));
    }
    from_rows(rows.into_iter().map(Some), changes, &[])
}

pub(crate) fn print(graph: &Graph) -> String {
    graph.to_string().replace(PROVIDER, "t")
}

fn row(line: &str, earlier: &[Row]) -> Row {
    let line = line.split(';').next().unwrap().trim();
    let (line, waits) = line.split_once(" after ").unwrap_or((line, ""));
    let (name, rest) = line.split_at(line.find(['(', ' ']).unwrap_or(line.len()));
    let (operands, argument) = rest.split_once(')').unwrap_or(("", rest));

    let mut operands: Vec<Option<usize>> =
        list(operands.trim_start_matches('(')).map(|operand| Some(step(operand))).collect();
    // The final plan of a delete has no configuration, and the listing leaves no gap for it.
    if let ("final_plan", [_, Some(second)]) = (name, &operands[..])
        && earlier[*second].0 != "desired"
    {
        operands.insert(1, None);
    }
    let addresses = match (name, argument.trim()) {
        (_, "") => Vec::new(),
        ("open_provider", "t") => vec![PROVIDER],
        ("evaluate" | "check", subject) => match subject.split_once('.').unwrap() {
            (kind @ ("var" | "local" | "output" | "check"), name) => vec!["", kind, name],
            _ => vec!["", "instance", subject],
        },
        (_, address) => vec![address],
    };
    let waits = list(waits).map(|wait| {
        let (before, rule) = wait.split_once(' ').unwrap();
        (step(before), rule.trim_matches(['[', ']']).to_owned().into())
    });
    let addresses = addresses.into_iter().map(str::to_owned).collect();
    Row(name.to_owned().into(), addresses, operands, waits.collect())
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(", ").filter(|item| !item.is_empty())
}

fn step(number: &str) -> usize {
    number.trim_start_matches('%').parse().unwrap()
}

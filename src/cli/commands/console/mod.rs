//! `console`.

mod entry;

use crate::backend;
use crate::failure::{Failure, Result};
use crate::flags::StateFlags;
use crate::project::Project;
use crate::ui::{Stream, Ui};
use entry::Entry;
use opgraph::config::Variables;
use opgraph::diag::Code;
use opgraph::render::{type_text, value_text};
use opgraph::{Config, Engine, PlanOptions, Value};
use std::io::{self, IsTerminal};

const HELP: &str = "\
Type an expression to see its value, such as var.region, aws_instance.web.id or max(1, 2).
Resources are as the state has them. type(EXPRESSION) gives the type in place of the value.
An expression goes on to the next line while a bracket is open, or after a backslash.
To leave, type exit, or press Ctrl-D or Ctrl-C.";

/// Where expressions come from.
#[derive(Clone, Copy, PartialEq)]
enum Input {
    /// A person, who is prompted and may try again after an error.
    Terminal,
    /// A script, which the first error ends.
    Piped,
}

struct Evaluator<'a> {
    engine: Engine,
    config: &'a Config,
    variables: Variables,
}

pub async fn run(project: &Project<'_>, flags: &StateFlags) -> Result {
    let ui = project.ui;
    let evaluator = Evaluator::new(project, flags)?;
    let input = if io::stdin().is_terminal() { Input::Terminal } else { Input::Piped };
    if input == Input::Terminal {
        // What is wrong with the folder or the variables is said once, before anything is typed.
        project.read_state(&evaluator.engine).await?;
        evaluator.value("null").await?;
    }
    while let Some(text) = read_entry(ui, input)? {
        if text.trim() == "exit" {
            break;
        }
        match evaluator.answer(&text).await {
            Ok(answer) => ui.say(&answer),
            Err(Failure(errors)) if input == Input::Terminal => ui.diagnostics(&errors),
            Err(failure) => return Err(failure),
        }
    }
    Ok(())
}

impl Evaluator<'_> {
    fn new(project: &Project<'_>, flags: &StateFlags) -> Result<Self> {
        let variables = project.variables(&flags.variables)?;
        let config = project.config(&project.load_options(&variables).allow_empty(true))?;
        let backend = backend::Block::of(project, config, &variables)?.backend(project)?;
        let engine = project.engine_on(&backend, &project.workspace()?, flags.state.as_deref())?;
        Ok(Self { engine: project.with_plugins(engine)?, config, variables })
    }

    async fn answer(&self, text: &str) -> Result<String> {
        match text.trim() {
            "" => return Ok(String::new()),
            "help" => return Ok(HELP.to_owned()),
            _ => {}
        }
        Ok(match argument_of_type(text) {
            Some(argument) => type_text(&self.value(argument).await?.ty()),
            None => value_text(&self.value(text).await?),
        })
    }

    async fn value(&self, expression: &str) -> Result<Value> {
        let options = PlanOptions::new().variables(self.variables.clone());
        Ok(self.engine.evaluate(self.config, expression, options).await?)
    }
}

/// The `x` of `type(x)`. A type is no value, so that function can only stand around all the rest.
fn argument_of_type(text: &str) -> Option<&str> {
    let parenthesised = text.trim().strip_prefix("type")?.trim_start();
    parenthesised.strip_prefix('(')?.strip_suffix(')')
}

/// `None` at the end of input. It blocks, since nothing else goes on between two expressions.
fn read_entry(ui: &Ui, input: Input) -> Result<Option<String>> {
    let mut entry = Entry::default();
    loop {
        if input == Input::Terminal {
            ui.console.write(Stream::Out, if entry.text.is_empty() { "> " } else { ". " });
        }
        let Some(line) = io::stdin().lines().next() else {
            if input == Input::Terminal {
                ui.say("");
                return Ok(None);
            }
            // An expression that is cut short gets its error.
            return Ok(if entry.text.is_empty() { None } else { Some(entry.text) });
        };
        let line = line.map_err(|error| {
            Failure::coded(Code::Io, "Cannot read standard input", format!("{error}."))
        })?;
        entry.add_line(&line);
        if entry.is_complete() {
            return Ok(Some(entry.text));
        }
    }
}

//! The values that are needed before there is a plan: a module's source, and how the state is kept.
//!
//! These may use functions, variables, locals, `path` and `terraform.workspace`.

use super::{Expr, LocalProvider, Module, ModuleCall, Reference, Snapshot, Variable, Variables};
use crate::addr::Name;
use crate::collections::{Map, Set};
use crate::diag::{Code, Diagnostic, Diagnostics, Span};
use crate::eval::{Environment, Evaluated, Evaluator, NoReferences, Scope};
use crate::schema::Signature;
use crate::value::{Marks, Value};
use std::cell::RefCell;

/// One module at one place in the tree, with the variables and locals that have been computed for it.
pub(crate) struct Early<'a> {
    env: &'a Environment,
    workspace: Option<&'a str>,
    module: &'a Module,
    dir: &'a str,
    inputs: Inputs<'a>,
    computed: RefCell<Map<Named, Value>>,
}

/// Where a module's variables come from.
#[derive(Clone, Copy)]
enum Inputs<'a> {
    Withheld,
    Root(&'a Variables),
    Call(&'a ModuleCall, &'a Early<'a>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Named {
    Variable(Name),
    Local(Name),
}

/// What is left to do before an expression can be evaluated.
enum Task<'a> {
    Need(Named, Span),
    /// All that the local value refers to has been computed.
    Compute(Name, &'a Expr),
}

fn too_early(code: Code, why: impl std::fmt::Display) -> Diagnostic {
    code.error("Cannot compute this value while loading")
        .with_detail(format!("It is needed before anything is planned, and {why}."))
}

impl<'a> Early<'a> {
    /// Without `variables` any reference is an error, even to a variable that has a default.
    pub fn root(
        module: &'a Module,
        variables: Option<&'a Variables>,
        env: &'a Environment,
    ) -> Self {
        let inputs = variables.map_or(Inputs::Withheld, Inputs::Root);
        Self {
            env,
            workspace: None,
            module,
            dir: Snapshot::ROOT,
            inputs,
            computed: RefCell::default(),
        }
    }

    /// Gives `terraform.workspace` a value. It is never guessed, since it may choose a module.
    pub fn in_workspace(self, workspace: Option<&'a str>) -> Self {
        Self { workspace, ..self }
    }

    /// The module in `dir` that one of this module's calls leads to.
    pub fn callee(&'a self, call: &'a ModuleCall, module: &'a Module, dir: &'a str) -> Self {
        let inputs = Inputs::Call(call, self);
        Self {
            env: self.env,
            workspace: self.workspace,
            module,
            dir,
            inputs,
            computed: RefCell::default(),
        }
    }

    /// The value, which is wholly known but may be marked.
    pub fn evaluate(&self, expr: &Expr) -> Result<Value, Diagnostics> {
        let value = self.value(expr)?;
        if !value.is_wholly_known() {
            let why = "it calls a function whose result is known only in an apply";
            return Err(too_early(Code::Evaluation, why).at(&expr.span).into());
        }
        Ok(value)
    }

    /// The same for a value that will be shown or stored.
    pub fn evaluate_unmarked(&self, expr: &Expr) -> Result<Value, Diagnostics> {
        let value = self.evaluate(expr)?;
        if !value.deep_marks().is_empty() {
            let why = "it may not be sensitive or ephemeral";
            return Err(too_early(Code::Evaluation, why).at(&expr.span).into());
        }
        Ok(value)
    }

    fn value(&self, expr: &Expr) -> Result<Value, Diagnostics> {
        if let Inputs::Withheld = self.inputs {
            return Ok(Evaluator { env: self.env, scope: &NoReferences }.expr(expr)?);
        }
        self.compute_needs(expr)?;
        Ok(Evaluator { env: self.env, scope: self }.expr(expr)?)
    }

    /// Computes each variable and local that an expression rests on, once. A long chain costs no stack.
    fn compute_needs(&self, expr: &Expr) -> Result<(), Diagnostics> {
        let mut tasks = needs(expr);
        let mut begun = Set::default();
        while let Some(task) = tasks.pop() {
            match task {
                Task::Need(named, _) if self.computed.borrow().contains_key(&named) => {}
                Task::Need(Named::Variable(name), span) => {
                    let value =
                        self.variable(&name).map_err(|errors| errors.map(|it| it.at(&span)))?;
                    self.computed.borrow_mut().insert(Named::Variable(name), value);
                }
                Task::Need(Named::Local(name), span) => {
                    let Some(expr) = self.module.locals.get(&name) else {
                        let why = format!("local.{name} is not declared");
                        return Err(too_early(Code::InvalidReference, why).at(&span).into());
                    };
                    if !begun.insert(name.clone()) {
                        let why = format!("local.{name} refers to itself");
                        return Err(too_early(Code::Cycle, why).at(&span).into());
                    }
                    tasks.push(Task::Compute(name, expr));
                    tasks.extend(needs(expr));
                }
                Task::Compute(name, expr) => {
                    let value = Evaluator { env: self.env, scope: self }.expr(expr)?;
                    self.computed.borrow_mut().insert(Named::Local(name), value);
                }
            }
        }
        Ok(())
    }

    fn variable(&self, name: &Name) -> Result<Value, Diagnostics> {
        let refuse =
            |code, why: &str| Diagnostics::from(too_early(code, format_args!("var.{name} {why}")));
        let Some(variable) = self.module.variables.get(name) else {
            return Err(refuse(Code::InvalidReference, "is not declared"));
        };
        if variable.is_const == Some(false) {
            return Err(refuse(Code::InvalidReference, "has const = false"));
        }
        let constants = Evaluator { env: self.env, scope: &NoReferences };
        let mut value = match (self.given(name, variable)?, &variable.default) {
            (Some(value), _) if variable.nullable || !value.is_null() => value,
            (_, Some(default)) => constants.expr(default)?,
            (_, None) => return Err(refuse(Code::MissingVariable, "has no value")),
        };
        if let Some(ty) = &variable.constraint {
            let constraint = constants.constraint(ty)?;
            let unfit = format!("is not {}", constraint.ty().with_article());
            value = constraint.apply(&value).map_err(|_| refuse(Code::InvalidVariable, &unfit))?;
        }
        if variable.sensitive {
            value = value.marked(Marks::SENSITIVE);
        }
        if variable.ephemeral {
            value = value.marked(Marks::EPHEMERAL);
        }
        Ok(value)
    }

    fn given(&self, name: &Name, variable: &Variable) -> Result<Option<Value>, Diagnostics> {
        match self.inputs {
            Inputs::Withheld => Ok(None),
            Inputs::Root(variables) => {
                variables.get(name).map(|input| input.value(name, variable, self.env)).transpose()
            }
            Inputs::Call(call, caller) => {
                let argument = call.arguments.iter().find(|argument| argument.name == *name);
                argument.map(|argument| caller.value(&argument.expr)).transpose()
            }
        }
    }
}

/// Malformed references are left for the evaluator to report.
fn needs<'a>(expr: &Expr) -> Vec<Task<'a>> {
    let mut mentions = Vec::new();
    expr.references(&mut mentions, &mut Diagnostics::new());
    let mut tasks = Vec::new();
    for mention in mentions.into_iter().rev() {
        match mention.reference {
            Reference::Variable(name) => {
                tasks.push(Task::Need(Named::Variable(name), mention.span))
            }
            Reference::Local(name) => tasks.push(Task::Need(Named::Local(name), mention.span)),
            _ => {}
        }
    }
    tasks
}

impl Scope for Early<'_> {
    fn resolve(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        let computed = |named| self.computed.borrow().get(&named).cloned();
        let value = match reference {
            Reference::Variable(name) => computed(Named::Variable(name.clone())),
            Reference::Local(name) => computed(Named::Local(name.clone())),
            Reference::PathModule => Some(self.dir.into()),
            Reference::PathRoot => Some(Snapshot::ROOT.into()),
            Reference::PathCwd => {
                let dir = std::path::absolute(std::path::Path::new(".").join(&self.env.base_dir));
                let dir = dir.map_err(|error| too_early(Code::Io, error))?;
                Some(crate::files::clean(&dir).to_string_lossy().into_owned().into())
            }
            Reference::Workspace => {
                let unnamed =
                    || too_early(Code::InvalidReference, "no workspace has been named yet");
                Some(self.workspace.ok_or_else(unnamed)?.into())
            }
            _ => None,
        };
        let why = "so it may refer only to variables, locals, path and terraform.workspace";
        value.ok_or_else(|| too_early(Code::InvalidReference, why))
    }

    fn signature(&self, provider: &LocalProvider, function: &Name) -> Evaluated<Option<Signature>> {
        NoReferences.signature(provider, function)
    }

    fn call(&self, provider: &LocalProvider, function: &Name, arguments: Vec<Value>) -> Evaluated {
        NoReferences.call(provider, function, arguments)
    }
}

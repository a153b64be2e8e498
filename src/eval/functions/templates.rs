//! `templatefile` and `templatestring`.

use super::args::{ANY, Args, Outcome, any, bad, string};
use super::files;
use super::{Builtin, Problem, builtin};
use crate::diag::Source;
use crate::eval::{Evaluator, Failure};
use crate::syntax::Expr;
use crate::syntax::parse_template;
use crate::value::Value;
use std::sync::Arc;
use unicode_normalization::UnicodeNormalization;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("templatefile", &[string("path").marked(), any("vars").marked()], ANY, from_file)
        .may_return_null(),
    builtin("templatestring", &[string("data").marked(), any("vars").marked()], ANY, from_string)
        .may_return_null(),
];

fn parse(cx: &Evaluator<'_>, name: &str, text: &str) -> Outcome<Arc<Expr>> {
    // A file may change during an apply, so its name alone does not identify it.
    cx.env.caches.templates.get(&format!("{name}\0{text}"), || {
        let source = Source::new(name, text.nfc().collect::<String>());
        parse_template(&source, &cx.env.limits).map_err(|errors| Problem::Nested(errors.into()))
    })
}

/// The errors in a template quote it, so those in one that a secret names or holds are withheld.
fn discreetly(args: &[Value], outcome: Outcome) -> Outcome {
    match outcome {
        Err(Problem::Nested(Failure::Errors(errors))) if !args[0].marks().is_empty() => {
            Err(match files::refusal_among(&errors) {
                Some(refusal) => Problem::Refused(refusal),
                None => bad(0, "the template has an error"),
            })
        }
        _ => outcome,
    }
}

fn from_string(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    args.mapping(1)?;
    let rendered = parse(cx, "<template>", args.text(0)?)
        .and_then(|template| cx.template(&template, &args[1]).map_err(Problem::Nested));
    Ok(discreetly(args, rendered)?.marked(args.marks()))
}

fn from_file(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    args.mapping(1)?;
    let path = args.text(0)?;
    let marks = args[1].deep_marks();
    let rendered = parse(cx, path, &files::read_text(cx, path)?).and_then(|template| {
        // The template sees no marks, and all of them go on its result.
        match cx.template(&template, &args[1].unmarked()) {
            // Those errors may show a secret. The evaluator hides it only if it sees the marks.
            Err(Failure::Errors(_)) if !marks.is_empty() => {
                Err(match cx.template(&template, &args[1]) {
                    Err(failure) => Problem::Nested(failure),
                    Ok(_) => bad(0, "the template has an error"),
                })
            }
            outcome => outcome.map_err(Problem::Nested),
        }
    });
    Ok(discreetly(args, rendered)?.marked(marks | args[0].marks()))
}

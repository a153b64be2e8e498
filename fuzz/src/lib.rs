//! What the fuzz targets check.
//!
//! The parser and the decoder are private to opgraph, so their sources are compiled in here, with the few
//! modules that they use.
#![allow(dead_code, unused_imports)]

#[path = "../../src/addr/mod.rs"]
mod addr;
#[path = "../../src/collections.rs"]
mod collections;
#[path = "../../src/diag/mod.rs"]
mod diag;
#[path = "../../src/files.rs"]
mod files;
#[path = "../../src/json/mod.rs"]
mod json;
#[path = "../../src/limits.rs"]
mod limits;
#[path = "../../src/provider/plugin/msgpack/mod.rs"]
mod msgpack;
#[path = "../../src/syntax/mod.rs"]
mod syntax;
#[path = "../../src/value/mod.rs"]
mod value;

use syntax::{Body, Expr};
use diag::{Diagnostics, Source};
use limits::Limits;
use value::{Type, Value};

/// Parses text in every syntax. Each gives a tree whose spans can be quoted, or errors that can be printed.
pub fn hcl(text: &str) {
    let (source, limits) = (Source::new("main.tf", text), Limits::default());
    check(syntax::parse_body(&source, &limits), check_body);
    check(syntax::parse_expression(&source, &limits), check_expression);
    check(syntax::parse_template(&source, &limits), check_expression);
    check(json(text, &limits), check_body);
}

fn json(text: &str, limits: &Limits) -> Result<Body, Diagnostics> {
    let mut body = syntax::json::parse_body(&Source::new("main.tf.json", text), limits)?;
    for argument in &mut body.arguments {
        syntax::json::read_templates(&mut argument.expr, limits)?;
        body.blocks.extend(argument.as_json_blocks(1).unwrap_or_default());
    }
    Ok(body)
}

fn check<T>(parsed: Result<T, Diagnostics>, check_tree: fn(&T)) {
    match parsed {
        Ok(tree) => check_tree(&tree),
        Err(errors) => {
            assert!(errors.iter().all(|error| error.location().is_some()), "an error names no place");
            assert!(errors.to_string().starts_with("Error: "));
        }
    }
}

fn check_body(body: &Body) {
    body.arguments.iter().for_each(|argument| check_expression(&argument.expr));
    body.blocks.iter().for_each(|block| check_body(&block.body));
}

fn check_expression(expr: &Expr) {
    assert!(expr.span.source().text.get(expr.span.range()).is_some(), "a span is not a part of its file");
    expr.for_each_child(&mut check_expression);
}

/// Decodes bytes as a value that names its own type. What decodes must survive a round trip.
pub fn msgpack(bytes: &[u8]) {
    let Ok(value) = msgpack::decode(bytes, &Type::Dynamic) else { return };
    // The first trip may round a large whole float and cut a refinement short, as cty's does.
    let once = round_trip(&value);
    assert_eq!(once.ty(), value.ty());
    assert_eq!(round_trip(&once), once);
}

fn round_trip(value: &Value) -> Value {
    let encoded = msgpack::encode(value, &Type::Dynamic).expect("what was decoded should encode");
    msgpack::decode(&encoded, &Type::Dynamic).expect("what was encoded should decode")
}

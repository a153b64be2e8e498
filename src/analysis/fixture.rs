//! An analysis from text, for the tests of the passes that take one.

use super::{Analysis, analyse};
use crate::addr::ProviderSource;
use crate::config::Config;
use crate::eval::{Environment, Phase};
use crate::schema::{Attribute, ProviderSchema, Schema};
use crate::value::Type;
use std::collections::BTreeSet;
use std::sync::Arc;

/// That of `t_x`, the only type of resource here.
pub(crate) fn schema() -> Schema {
    Schema::new()
        .attribute("id", Attribute::computed(Type::String))
        .attribute("input", Attribute::optional(Type::Dynamic))
}

/// Takes a root module, in which `@a { .. }` declares the resource `t_x.a`.
pub(crate) fn analysis(text: &str) -> Analysis {
    let config = Config::parse(&text.replace('@', "resource t_x ")).unwrap();
    let schemas = [
        (ProviderSource::implied("t"), Arc::new(ProviderSchema::new().resource("t_x", schema()))),
        (ProviderSource::builtin(), Arc::new(ProviderSchema::new())),
    ];
    let env = Environment { phase: Phase::Plan, base_dir: ".".into(), ..Environment::default() };
    analyse(&config, schemas.into(), &BTreeSet::new(), &env).unwrap()
}

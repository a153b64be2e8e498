//! YAML.

mod decode;
mod encode;
mod events;
mod scalar;

use crate::eval::functions::args::{ANY, Args, STRING, any, string};
use crate::eval::functions::{Builtin, builtin};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("yamldecode", &[string("src")], ANY, |cx, args| decode::decode(cx, args.text(0)?))
        .may_return_null(),
    builtin("yamlencode", &[any("value").nullable().wholly_known()], STRING, |cx, args| {
        encode::encode(cx, &args[0])
    })
    .may_return_null(),
];

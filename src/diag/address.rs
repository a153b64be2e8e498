//! The errors of addresses that do not parse. They are here because a diagnostic holds an address.

use super::{Code, Diagnostic};
use crate::addr::{
    BlockAddr, DeposedKey, InstanceAddr, ModuleAddr, ObjectAddr, Parse, ProviderAddr,
    ProviderSource, ResourceAddr, Target,
};
use std::str::FromStr;

fn invalid(text: &str, what: &str, example: &str) -> Diagnostic {
    let detail = format!("{text:?} is not a valid {what}; one looks like {example}.");
    Code::InvalidAddress.error(format!("Invalid {what}")).with_detail(detail)
}

macro_rules! from_str {
    ($($address:ident: $what:literal, $example:literal;)*) => {$(
        impl FromStr for $address {
            type Err = Diagnostic;

            fn from_str(text: &str) -> Result<Self, Diagnostic> {
                Self::parse(text).ok_or_else(|| invalid(text, $what, $example))
            }
        }
    )*};
}

from_str! {
    ModuleAddr: "module address", "module.network[\"east\"]";
    ResourceAddr: "resource address", "module.network.aws_subnet.private";
    BlockAddr: "resource address", "aws_subnet.private";
    InstanceAddr: "resource instance address", "aws_subnet.private[\"a\"]";
    ObjectAddr: "object address", "aws_subnet.private[0]";
    DeposedKey: "deposed key", "0a1b2c3d";
    Target: "address", "module.network or aws_subnet.private[\"a\"]";
    ProviderSource: "provider source", "hashicorp/aws";
    ProviderAddr: "provider address", "provider[\"registry.opentofu.org/hashicorp/aws\"].east";
}

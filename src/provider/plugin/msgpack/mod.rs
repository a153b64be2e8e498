//! Values as MessagePack, the way cty writes them.

mod decode;
mod encode;
#[cfg(test)]
mod tests;

pub(super) use decode::decode;
pub(super) use encode::encode;

/// The extension type of an unknown value with refinements, which holds a map with the keys below.
const REFINED: i8 = 12;
const NULLNESS: u8 = 1;
const PREFIX: u8 = 2;
const MIN: u8 = 3;
const MAX: u8 = 4;
const MIN_LENGTH: u8 = 5;
const MAX_LENGTH: u8 = 6;

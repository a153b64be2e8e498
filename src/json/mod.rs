//! JSON text: one reader, one writer and one escaper. None of them builds a tree, and numbers stay exact.

mod escape;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use escape::{Escaping, write_string};
pub(crate) use reader::{Error, MAX_DEPTH, Reader, Token};
pub(crate) use writer::Writer;

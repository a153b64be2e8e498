//! The public front: an engine for one stack, and sessions that hold its lock.

mod error;
mod handle;
mod rounds;
mod session;
mod stack;
mod supervise;

pub use error::{Error, ErrorKind};
pub use handle::Engine;
pub use session::Session;

//! Installing over the network.
//!
//! [`Installer`] is the front. Each of its calls is a `job`, which asks `providers` or `modules` for the
//! work; both reach servers only through `net`, which keeps to the host's `restrictions`.

mod event;
mod installer;
mod job;
mod memo;
mod modules;
mod net;
mod providers;
mod resolver;
mod restrictions;

pub use event::{Dependency, InstallEvent};
pub use installer::Installer;
pub use resolver::{ModuleLocation, ModuleRequest, ModuleResolver};
pub use restrictions::SourceKind;

#[cfg(feature = "cli")]
mod command;
mod hosts;
mod mock;
mod modules;
mod providers;
mod site;

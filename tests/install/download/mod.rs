#[cfg(feature = "cli")]
mod command;
mod confined;
mod hosts;
mod mock;
mod modules;
mod providers;
#[cfg(feature = "s3")]
mod s3;
mod site;

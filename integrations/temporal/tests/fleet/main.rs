//! The command and the library against real servers, which each test starts on loopback. Stacks are
//! judged by a provider's own record of its objects, which outlives every process.

mod chaos;
mod cloud;
mod command;
mod faults;
mod history;
mod library;
mod lifecycle;
mod servers;
mod sharing;
mod site;

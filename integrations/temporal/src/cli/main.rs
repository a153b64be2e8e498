//! The `opgraph-temporal` command.

mod args;
mod commands;
mod connect;
mod text;
mod worker;

use clap::Parser;
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main]
async fn main() -> ExitCode {
    match commands::run(args::Args::parse()).await {
        Ok(code) => code,
        Err(error) => {
            if !text::is_closed_pipe(&*error) {
                text::complain(&error.to_string());
            }
            ExitCode::FAILURE
        }
    }
}

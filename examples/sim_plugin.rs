//! The simulated cloud as a provider plugin, which opgraph and OpenTofu can both run.
//!
//! Build it with `cargo build --example sim_plugin`, copy it to
//! `MIRROR/registry.opentofu.org/hashicorp/sim/1.0.0/linux_amd64/terraform-provider-sim`, and run
//! `init -plugin-dir=MIRROR`.
//!
//! It speaks protocol 6, or 5 if `SIM_PROTOCOL=5` is set. Its cloud lasts only as long as the process, so
//! the next command finds every object gone.

use opgraph::provider::plugin::{Protocol, ServeOptions, serve};
use opgraph::provider::sim::Cloud;
use std::process::ExitCode;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let protocol = match std::env::var("SIM_PROTOCOL").as_deref() {
        Ok("5") => Protocol::V5,
        _ => Protocol::V6,
    };
    let options = ServeOptions::new(std::env::vars_os()).protocol(protocol);
    match serve(&Cloud::new(), options, std::io::stdout()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

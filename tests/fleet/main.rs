//! The command and the example worker on state in servers, which each test starts on
//! loopback. Runs are judged by the objects that a provider made, which outlive every process.
#![cfg(all(
    feature = "azurerm",
    feature = "cli",
    feature = "gcs",
    feature = "http",
    feature = "postgres",
    feature = "s3"
))]

/// Runs each of these functions as two tests, one for each store.
macro_rules! on_both_stores {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            #[ignore = "needs PostgreSQL and tofu"]
            fn postgres() {
                super::$name(&crate::site::Site::on_postgres());
            }

            #[test]
            #[ignore = "needs moto_server and tofu"]
            fn s3() {
                super::$name(&crate::site::Site::on_s3());
            }
        }
    )*};
}

/// Runs a function as one test for each of the other places where a state can be.
macro_rules! on_other_stores {
    ($name:ident) => {
        mod other_stores {
            use crate::site::Site;

            #[test]
            #[ignore = "needs azurite-blob and tofu"]
            fn azure() {
                super::$name(&Site::on_azure());
            }

            #[test]
            #[ignore = "needs moto_server and tofu"]
            fn dynamodb() {
                super::$name(&Site::on_dynamodb());
            }

            #[test]
            #[ignore = "needs tofu"]
            fn encrypted() {
                super::$name(&Site::encrypted());
            }

            #[test]
            #[ignore = "needs tofu"]
            fn gcs() {
                super::$name(&Site::on_gcs());
            }

            #[test]
            #[ignore = "needs tofu"]
            fn http() {
                super::$name(&Site::on_http());
            }
        }
    };
}

mod cloud;
mod faults;
mod folder;
#[path = "../support/mock.rs"]
mod mock;
#[path = "../support/servers.rs"]
mod servers;
mod setup;
mod sharing;
mod site;
mod worker;

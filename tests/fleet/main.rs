//! The command and the example worker on state in real PostgreSQL and S3 servers, which each test starts on
//! loopback. Runs are judged by the objects that a provider made, which outlive every process.
#![cfg(all(feature = "cli", feature = "postgres", feature = "s3"))]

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

mod cloud;
mod faults;
mod folder;
#[path = "../support/servers.rs"]
mod servers;
mod setup;
mod sharing;
mod site;
mod worker;

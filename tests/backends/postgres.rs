//! The `pg` backend on a real server.

use crate::servers::{Postgres, SECRET};
use crate::support::*;
use opgraph::Engine;
use opgraph::state::check_store;
use serde_json::json;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_keeps_the_contract() {
    let server = Postgres::start();
    let settings = with(server.settings(), json!({"schema_name": ODD, "table_name": ODD}));
    check_store(|| store("pg", &settings, ODD)).await.unwrap();
    check_workspaces(try_backend("pg", &server.settings(), &[]).unwrap()).await;

    // Workers that start together on a new database exclude each other only within a workspace.
    let settings = with(server.settings(), json!({"schema_name": "race"}));
    let stores: Vec<_> =
        (0..12).map(|worker| store("pg", &settings, &format!("w{}", worker % 4))).collect();
    let sessions = futures::future::join_all(stores.iter().map(|store| begin(store))).await;
    assert_eq!(sessions.iter().filter(|session| session.is_ok()).count(), 4);
    sessions
        .iter()
        .filter_map(|session| session.as_ref().err())
        .for_each(|error| says(error, "opgraph apply"));

    let skipping =
        with(server.settings(), json!({"schema_name": "new", "skip_table_creation": "true"}));
    says(begin(&store("pg", &skipping, "default")).await.err().unwrap(), "CREATE TABLE");
    let wrong = json!({"conn_str": server.url().replace(SECRET, &SECRET.repeat(2))});
    says(store("pg", &wrong, "default").load().await.unwrap_err(), "authentication failed");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_worker_that_lost_its_connection_writes_nothing_more() {
    let server = Postgres::start();
    let store = store("pg", &server.settings(), "default");
    let mut stale = begin(&store).await.unwrap();
    stale.append(bytes("before")).await.unwrap();
    server.halt();
    server.resume();
    let _next = begin(&store).await.unwrap();
    says(stale.append(bytes("after")).await.unwrap_err(), "connection was lost");
    assert!(stale.checkpoint(Some(bytes("{}")), bytes("")).await.is_err());
    assert_eq!(store.load().await.unwrap().journal, b"before");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and openssl"]
async fn each_sslmode_checks_what_it_should() {
    let (server, authority) = Postgres::start_with_tls();
    let trusted = format!("sslrootcert='{}'", authority.display());
    for (parameters, is_accepted) in [
        ("host=127.0.0.1".into(), true),
        (format!("host=localhost sslmode=verify-full {trusted}"), true),
        (format!("host=127.0.0.1 sslmode=verify-full {trusted}"), false),
        (format!("host=127.0.0.1 sslmode=verify-ca {trusted}"), true),
        ("host=localhost sslmode=verify-ca".into(), false),
    ] {
        let settings =
            json!({"conn_str": format!("{parameters} port={} dbname = postgres", server.port)});
        let backend =
            try_backend("pg", &settings, &[("PGUSER", "tester"), ("PGPASSWORD", SECRET)]).unwrap();
        match backend.workspaces().await {
            Ok(_) => assert!(is_accepted, "{parameters}"),
            Err(error) => {
                assert!(
                    !is_accepted && error.detail().contains("certificate"),
                    "{parameters}: {error}"
                )
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and openssl"]
async fn certificates_that_other_clients_accept_are_accepted() {
    let key = "-nodes -newkey rsa:2048 -subj /CN=localhost -keyout data/server.key";
    let connect = async |server: &Postgres, parameters: &str| {
        let conn_str = format!(
            "port={} dbname=postgres user=tester password={SECRET} {parameters}",
            server.port
        );
        try_backend("pg", &json!({"conn_str": conn_str}), &[]).unwrap().workspaces().await
    };
    let signed_by_itself =
        format!("req -x509 {key} -addext subjectAltName=DNS:localhost -out data/server.crt");
    let (server, certificate) = Postgres::start_with_certificate(&[&signed_by_itself]);
    let pinned = format!("sslmode=verify-full sslrootcert={}", certificate.display());
    connect(&server, &format!("host=localhost {pinned}")).await.unwrap();
    says(
        connect(&server, &format!("host=127.0.0.1 {pinned}")).await.unwrap_err(),
        "not valid for name",
    );
    says(
        connect(&server, "host=localhost sslmode=verify-full").await.unwrap_err(),
        "not a trusted one",
    );

    // With no extensions, OpenSSL 3.0 makes X.509 version 1.
    let request = format!("req {key} -out request");
    let sign = "x509 -req -in request -signkey data/server.key -out data/server.crt";
    let (server, _) = Postgres::start_with_certificate(&[&request, sign]);
    connect(&server, "host=localhost").await.unwrap();
    server.configure("ssl_max_protocol_version = 'TLSv1.2'");
    server.halt();
    server.resume();
    connect(&server, "host=localhost").await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn readers_and_plans_need_no_more_rights_than_opentofus() {
    let server = Postgres::start();
    let owner = store("pg", &server.settings(), "default");
    begin(&owner).await.unwrap().close().await.unwrap();
    let journal = "terraform_remote_state.states_journal";
    assert_eq!(server.sql(&format!("SELECT to_regclass('{journal}')")).trim(), "");
    server.sql(&format!(
        "CREATE ROLE reader LOGIN PASSWORD '{SECRET}'; GRANT USAGE ON SCHEMA terraform_remote_state TO reader; \
         GRANT SELECT ON terraform_remote_state.states TO reader"
    ));
    let reader =
        store("pg", &json!({"conn_str": server.url().replace("tester", "reader")}), "default");
    let reader = Engine::new().store(reader).locking(false);
    reader.lock("plan").await.unwrap().close().await.unwrap();

    apply(&Engine::new().store(owner), "output \"o\" { value = 1 }").await.unwrap();
    assert!(reader.state().await.unwrap().1.is_empty());
    server.sql(&format!("REVOKE ALL ON {journal} FROM reader"));
    let (state, warnings) = reader.state().await.unwrap();
    assert!(state.output("o").is_some());
    says(warnings, "states_journal");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_servers_own_settings_are_passed_on_and_an_idle_session_lasts() {
    let server = Postgres::start();
    let with_query =
        |query: &str| store("pg", &json!({"conn_str": server.url() + query}), "default");
    let read_only =
        with_query("&default_transaction_read_only=on&search_path=a,+b&binary_parameters=yes");
    says(begin(&read_only).await.err().unwrap(), "read-only");

    let mut session = begin(&with_query("&options=-c+idle_session_timeout%3D2000")).await.unwrap();
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    session.append(bytes("still here")).await.unwrap();
}

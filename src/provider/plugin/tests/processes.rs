//! Starting and ending a plugin's process.

use super::super::process::Process;
use super::{Folder, Plugin, ProviderFactory, text};
use expect_test::expect;
use std::path::Path;
use std::time::Duration;

async fn start_error(folder: &Folder, plugin: &Plugin, env: &[(&str, &str)]) -> String {
    text(&[plugin.start(folder.request(env)).await.err().unwrap()])
}

#[tokio::test]
async fn a_program_that_is_no_plugin_is_refused_with_the_cause() {
    let folder = Folder::new();
    let mut errors =
        start_error(&folder, &Plugin::new(folder.path("absent")).named(&"example"), &[]).await;
    for commands in [
        r"printf 'no libc here\n2026/01/01 [DEBUG] request: {\n  password: hunter2\n}\n' >&2; exit 3",
        "kill -9 $$",
        "echo 'Usage: example [options]'; exec sleep 600",
        "echo '1|4|unix|socket|grpc|'; exec sleep 600",
        "echo '1|5|tcp|127.0.0.1:1|grpc|'; exec sleep 600",
        "printf '1|5|unix|socket|grpc|%060d?\\n' 0; exec sleep 600",
        "echo \"1|6|unix|$PWD/absent|grpc|\"; exec sleep 600",
    ] {
        errors += &start_error(&folder, &folder.script(commands), &[]).await;
    }
    let errors = errors.replace(folder.0.path().to_str().unwrap(), "DIR");
    expect![[r#"
        Provider did not start: The provider example could not be run: No such file or directory (os error 2).
        Provider did not start: The provider example ended (exit status: 3).

        It printed:
          no libc here
        Provider did not start: The provider example ended (signal: 9 (SIGKILL)).
        Provider did not start: The provider example printed "Usage: example [options]" instead of the handshake of a gRPC plugin.
        Provider did not start: The provider example speaks plugin protocol "4", and only 5 and 6 are supported.
        Provider did not start: The provider example listens on "tcp", and only Unix sockets are supported.
        Provider did not start: The provider example gave a certificate that is not Base64.
        Provider did not start: The provider example could not be reached at "DIR/absent": No such file or directory (os error 2).
    "#]].assert_eq(&errors);
}

#[tokio::test]
async fn an_endless_line_is_refused_briefly() {
    let folder = Folder::new();
    let error = start_error(&folder, &folder.script("exec cat /dev/zero"), &[]).await;
    assert!(error.contains("instead of the handshake") && error.len() < 10_000);
}

#[tokio::test(start_paused = true)]
async fn a_silent_program_times_out() {
    let folder = Folder::new();
    let error = start_error(&folder, &folder.script("exec sleep 600"), &[]).await;
    assert!(error.contains("example did not complete its handshake within 60 seconds"), "{error}");
}

#[tokio::test]
async fn a_crash_is_reported_by_its_first_lines_however_much_was_printed() {
    let folder = Folder::new();
    let plugin =
        folder.script("(seq 100000; echo '[INFO] up'; echo 'panic: boom'; seq 100000) >&2; exit 2");
    let error = start_error(&folder, &plugin, &[]).await;
    assert!(
        error.contains("It printed:\n  panic: boom\n  1\n") && error.lines().count() < 30,
        "{error}"
    );
}

#[tokio::test]
async fn the_environment_is_the_runs_own_and_the_socket_folder_is_private_and_short() {
    let folder = Folder::new();
    let long = folder.path(&"x".repeat(120));
    std::fs::create_dir(&long).unwrap();
    let plugin = folder.script("env > env; ls -ld $PLUGIN_UNIX_SOCKET_DIR > mode");
    start_error(
        &folder,
        &plugin,
        &[
            ("TMPDIR", long.to_str().unwrap()),
            ("PLUGIN_CLIENT_CERT", "x"),
            ("TF_DISABLE_PLUGIN_TLS", "1"),
        ],
    )
    .await;

    let env = folder.read("env");
    let variable =
        |name: &str| env.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
    assert_eq!(
        (variable("TF_LOG_SDK"), variable("TF_LOG_PROVIDER_MY_CLOUD")),
        (Some("off"), Some("off"))
    );
    assert_eq!(
        (variable("HOME"), variable("CARGO"), variable("PLUGIN_CLIENT_CERT")),
        (None, None, None)
    );
    let sockets = variable("PLUGIN_UNIX_SOCKET_DIR").unwrap();
    assert!(sockets.len() < 80 && !Path::new(sockets).exists(), "{sockets}");
    assert!(folder.read("mode").starts_with("drwx------"));

    start_error(&folder, &plugin, &[("TF_LOG", "debug")]).await;
    assert!(!folder.read("env").contains("=off"));
}

/// Starts a process from a thread that then ends, and gives its id.
#[cfg(target_os = "linux")]
fn sleeper(folder: &Folder) -> (Process, String) {
    folder.script("echo $$; exec sleep 600");
    let request = folder.request(&[("TMPDIR", folder.0.path().to_str().unwrap())]);
    let program = folder.path("terraform-provider-my-cloud_v1");
    let spawn = move || Process::spawn(&program, &"example".into(), &request, None).unwrap();
    let (process, first_line) = std::thread::spawn(spawn).join().unwrap();
    (process, first_line.blocking_recv().unwrap().trim().to_owned())
}

#[cfg(target_os = "linux")]
#[test]
fn a_process_outlives_the_starting_thread_and_is_reaped_after_a_drop() {
    let folder = Folder::new();
    let (process, id) = sleeper(&folder);
    let stat = format!("/proc/{id}/stat");
    assert!(!process.has_ended());
    drop(process);
    assert!(eventually(|| !Path::new(&stat).exists()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_process_dies_with_its_owner() {
    const PLAY_OWNER_IN: &str = "OPGRAPH_TEST_PLAY_OWNER_IN";
    if let Some(dir) = std::env::var_os(PLAY_OWNER_IN) {
        let (_process, id) = sleeper(&Folder(tempfile::tempdir_in(&dir).unwrap()));
        std::fs::write(Path::new(&dir).join("id"), id).unwrap();
        std::process::exit(0);
    }
    let folder = Folder::new();
    let owner = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("a_process_dies_with_its_owner")
        .env(PLAY_OWNER_IN, folder.0.path())
        .output();
    assert!(owner.unwrap().status.success());
    let stat = format!("/proc/{}/stat", folder.read("id"));
    assert!(eventually(|| std::fs::read_to_string(&stat).map_or(true, |it| it.contains(") Z "))));
}

#[cfg(target_os = "linux")]
fn eventually(is_so: impl Fn() -> bool) -> bool {
    (0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        is_so()
    })
}

#[cfg(feature = "cli")]
#[tokio::test]
async fn logs_reach_tracing_only_when_asked_for() {
    let folder = Folder::new();
    let log = std::fs::File::create(folder.path("log")).unwrap();
    let _guard =
        tracing::subscriber::set_default(tracing_subscriber::fmt().with_writer(log).finish());
    let plugin = folder.script(r#"echo '{"@level":"warn","@message":"low on quota"}' >&2"#);
    start_error(&folder, &plugin, &[("TF_LOG", "OFF")]).await;
    assert_eq!(folder.read("log"), "");
    start_error(&folder, &plugin, &[("TF_LOG_PROVIDER", "warn")]).await;
    assert!(folder.read("log").contains("WARN") && folder.read("log").contains("low on quota"));
}

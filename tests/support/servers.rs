//! PostgreSQL, S3 and Azure servers on loopback, each started from programs on `PATH` and stopped when dropped.
#![allow(dead_code, reason = "each test file uses some of it")]

use serde_json::{Value as Json, json};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The password and the secret key of both servers, which must never be seen in a message.
pub const SECRET: &str = "hunter2-secret";

/// A loopback port on which nothing listens.
/// It lies below those that the system hands out, so that no connection or mock takes it while a server starts.
pub fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    loop {
        let tried = TRIED.fetch_add(1, Ordering::Relaxed);
        let port = 12_000 + ((std::process::id() % 200 * 100 + tried) % 20_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

/// Polls for up to two minutes.
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let came =
        (0..2_400).any(|_| is_so() || (std::thread::sleep(Duration::from_millis(50)), false).1);
    assert!(came, "gave up waiting until {what}");
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Needs `initdb` and `pg_ctl`, and `openssl` for TLS.
pub struct Postgres {
    dir: tempfile::TempDir,
    /// PostgreSQL refuses to run as root, so root runs it as `nobody`.
    user: Option<u32>,
    pub port: u16,
}

impl Postgres {
    pub fn start() -> Self {
        let server = Self::create();
        server.resume();
        server
    }

    /// A server with a certificate for `localhost` alone, and the file of the authority that signed it.
    pub fn start_with_tls() -> (Self, PathBuf) {
        let server = Self::create();
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        for rest in [
            "-subj /CN=authority -keyout ca.key -out ca.crt",
            "-subj /CN=localhost -keyout data/server.key -out data/server.crt -CA ca.crt -CAkey ca.key \
             -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
        ] {
            run(server.command("openssl").args(request.split(' ')).args(rest.split(' ')));
        }
        server.configure("ssl = on");
        server.resume();
        let authority = server.dir.path().join("ca.crt");
        (server, authority)
    }

    fn create() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let user = (dir.path().metadata().unwrap().uid() == 0).then_some(65_534);
        std::os::unix::fs::chown(dir.path(), user, user).unwrap();
        std::fs::write(dir.path().join("password"), SECRET).unwrap();
        let server = Self { dir, user, port: free_port() };
        run(server.command("initdb").args(
            "-D data -U tester --pwfile password -A scram-sha-256 -E UTF8 --locale C -N".split(' '),
        ));
        server.configure(&format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''",
            server.port
        ));
        server
    }

    /// Adds to `postgresql.conf`, which takes effect at the next start.
    pub fn configure(&self, lines: &str) {
        let file = std::fs::File::options()
            .append(true)
            .open(self.dir.path().join("data/postgresql.conf"));
        writeln!(file.unwrap(), "{lines}").unwrap();
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.dir).stdin(Stdio::null());
        self.user.map(|user| command.uid(user).gid(user));
        command
    }

    /// Runs statements as the owner, and gives what they print.
    pub fn sql(&self, statements: &str) -> String {
        run(Command::new("psql").args([&self.url(), "-qAtXc", statements]))
    }

    /// A server whose certificate `openssl` has made as `data/server.crt`, and the path of that.
    pub fn start_with_certificate(commands: &[&str]) -> (Self, PathBuf) {
        let server = Self::create();
        for arguments in commands {
            run(server.command("openssl").args(arguments.split(' ')));
        }
        server.configure("ssl = on");
        server.resume();
        let certificate = server.dir.path().join("data/server.crt");
        (server, certificate)
    }

    /// Stops without warning, as a crash would.
    pub fn halt(&self) {
        _ = self.command("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output();
    }

    pub fn resume(&self) {
        run(self.command("pg_ctl").args(["start", "-D", "data", "-l", "log", "-t", "120"]));
    }

    pub fn url(&self) -> String {
        format!("postgres://tester:{SECRET}@127.0.0.1:{}/postgres?sslmode=disable", self.port)
    }

    /// The settings of a `pg` backend.
    pub fn settings(&self) -> Json {
        json!({"conn_str": self.url()})
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.halt();
    }
}

/// Needs `moto_server`. It has one bucket, [`S3::BUCKET`], and keeps it in memory.
pub struct S3 {
    process: Child,
    pub port: u16,
}

impl S3 {
    pub const BUCKET: &str = "states";

    pub fn start() -> Self {
        let port = free_port();
        let mut command = Command::new("moto_server");
        command.args(["-H", "127.0.0.1", "-p", &port.to_string()]).envs(aws_env());
        let process = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("moto_server is on PATH");
        let server = Self { process, port };
        wait_until("moto listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        server.put("", b"");
        server
    }

    /// Creates an object behind the backend's back. The key must need no escaping.
    pub fn put(&self, key: &str, body: &[u8]) {
        self.request(&format!("PUT /{}/{key}", Self::BUCKET), &Self::signed_for("s3"), body);
    }

    /// Calls DynamoDB or KMS. `target` is such as `TrentService.CreateKey`.
    pub fn call(&self, service: &str, target: &str, input: &Json) -> Json {
        let headers =
            format!("X-Amz-Target: {target}\r\nContent-Type: application/x-amz-json-1.0\r\n")
                + &Self::signed_for(service);
        serde_json::from_str(&self.request("POST /", &headers, input.to_string().as_bytes()))
            .unwrap()
    }

    /// moto reads the service from this header, and checks nothing.
    fn signed_for(service: &str) -> String {
        format!(
            "Authorization: AWS4-HMAC-SHA256 Credential=testing/20260101/us-east-1/{service}/aws4_request\r\n"
        )
    }

    /// Makes the table `locks`.
    pub fn create_lock_table(&self) {
        let table = json!({
            "TableName": "locks", "BillingMode": "PAY_PER_REQUEST",
            "KeySchema": [{"AttributeName": "LockID", "KeyType": "HASH"}],
            "AttributeDefinitions": [{"AttributeName": "LockID", "AttributeType": "S"}],
        });
        self.call("dynamodb", "DynamoDB_20120810.CreateTable", &table);
    }

    /// From now on the server checks access keys, and it knows none.
    pub fn refuse_credentials(&self) {
        self.request("POST /moto-api/reset-auth", "", b"0");
    }

    fn request(&self, line: &str, headers: &str, body: &[u8]) -> String {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let length = body.len();
        let head = format!(
            "{line} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n{headers}Content-Length: {length}\r\n\r\n"
        );
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
        answer.split_once("\r\n\r\n").unwrap().1.to_owned()
    }

    /// The settings of an `s3` backend.
    pub fn settings(&self, key: &str) -> Json {
        s3_settings(self.port, key)
    }
}

impl Drop for S3 {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Settings with which neither tool talks to anything but this loopback port.
pub fn s3_settings(port: u16, key: &str) -> Json {
    let url = format!("http://127.0.0.1:{port}");
    json!({
        "bucket": S3::BUCKET, "key": key, "region": "us-east-1", "use_lockfile": true,
        "endpoints": {"s3": url, "dynamodb": url, "sts": url, "iam": url}, "use_path_style": true,
        "access_key": "testing", "secret_key": SECRET,
        "skip_credentials_validation": true, "skip_metadata_api_check": true, "skip_requesting_account_id": true,
    })
}

/// The environment for any program with an AWS client in it.
pub fn aws_env() -> [(&'static str, &'static str); 3] {
    [
        ("AWS_ACCESS_KEY_ID", "testing"),
        ("AWS_SECRET_ACCESS_KEY", SECRET),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ]
}

/// Needs `azurite-blob`, `python3`, `openssl` and `curl`. It has the container `states` of the account `acct`,
/// behind a proxy that stands for Azure's hosts.
pub struct Azure {
    processes: Vec<Child>,
    dir: tempfile::TempDir,
    proxy_port: u16,
}

impl Azure {
    /// The account's key, which is `SECRET` in base64.
    pub const KEY: &str = "aHVudGVyMi1zZWNyZXQ=";

    pub fn start() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=azure \
                       -keyout key -out certificate -addext \
                       subjectAltName=DNS:*.azure.localhost,DNS:acct.blob.azure.localhost";
        run(Command::new("openssl").args(request.split(' ')).current_dir(&dir));
        let port = free_port().to_string();
        let mut server = Self { processes: Vec::new(), dir, proxy_port: free_port() };
        let mut azurite = Command::new("azurite-blob");
        azurite
            .args(["--blobHost", "127.0.0.1", "--blobPort", &port, "--inMemoryPersistence"])
            .args(["--disableTelemetry", "--skipApiVersionCheck", "--silent"])
            .env("AZURITE_ACCOUNTS", format!("acct:{}", Self::KEY));
        let mut front = Command::new("python3");
        front
            .args(["-c", include_str!("azure_front.py"), &server.proxy_port.to_string(), &port])
            .args(["certificate", "key", Self::KEY, SECRET]);
        for (mut command, port) in [(azurite, port.parse().unwrap()), (front, server.proxy_port)] {
            command.current_dir(&server.dir).stdout(Stdio::null()).stderr(Stdio::null());
            server.processes.push(command.spawn().unwrap());
            wait_until("it listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        }
        let url =
            format!("http://127.0.0.1:{port}/acct/states?restype=container&{}", Self::sas_token());
        let request = "-sSf --noproxy * --retry 6 --retry-connrefused -X PUT";
        run(Command::new("curl").args(request.split(' ')).args(["-d", "", &url]));
        server
    }

    /// Grants everything on the account's blobs.
    pub fn sas_token() -> String {
        let script = "import base64, hmac, sys, urllib.parse\n\
                      text = b'acct\\nrwdlac\\nb\\nsco\\n\\n2100-01-01\\n\\n\\n2019-12-12\\n'\n\
                      signed = hmac.digest(sys.argv[1].encode(), text, 'sha256')\n\
                      print(urllib.parse.quote(base64.b64encode(signed), ''), end='')";
        let signature = run(Command::new("python3").args(["-c", script, SECRET]));
        format!("sv=2019-12-12&ss=b&srt=sco&sp=rwdlac&se=2100-01-01&sig={signature}")
    }

    /// The settings of an `azurerm` backend, which needs [`Azure::env`] too.
    pub fn settings(key: &str) -> Json {
        json!({
            "storage_account_name": "acct", "container_name": "states", "key": key,
            "metadata_host": "meta.azure.localhost", "access_key": Self::KEY,
        })
    }

    pub fn env(&self) -> Vec<(&'static str, String)> {
        vec![
            ("HTTPS_PROXY", format!("http://127.0.0.1:{}", self.proxy_port)),
            ("SSL_CERT_FILE", self.dir.path().join("certificate").display().to_string()),
        ]
    }
}

impl Drop for Azure {
    fn drop(&mut self) {
        for process in &mut self.processes {
            _ = process.kill();
            _ = process.wait();
        }
    }
}

/// Needs `weed`. SeaweedFS speaks S3 and, unlike moto, checks signatures.
pub struct Seaweed {
    process: Child,
    _dir: tempfile::TempDir,
    pub port: u16,
}

impl Seaweed {
    pub fn start() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let keys = json!([{"accessKey": "testing", "secretKey": SECRET}]);
        let identity = json!({"name": "t", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]});
        std::fs::write(dir.path().join("s3.json"), json!({"identities": [identity]}).to_string())
            .unwrap();
        let port = free_port();
        let mut command = Command::new("weed");
        command.args(
            "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -volume.max=30 \
             -master.volumeSizeLimitMB=16 -filer.localSocket=f -s3 -s3.localSocket=s -s3.port.iceberg=0 \
             -s3.config=s3.json"
                .split(' '),
        );
        for part in ["master", "volume", "filer", "s3"] {
            let main = if part == "s3" { port } else { free_port() };
            command
                .arg(format!("-{part}.port={main}"))
                .arg(format!("-{part}.port.grpc={}", free_port()));
        }
        let process =
            command.current_dir(&dir).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { process, _dir: dir, port };
        let mut create = Command::new("curl");
        create
            .args(["-sf", "--noproxy", "*", "-X", "PUT", "--aws-sigv4", "aws:amz:us-east-1:s3"])
            .args([
                "-u",
                &format!("testing:{SECRET}"),
                "-H",
                "x-amz-content-sha256: UNSIGNED-PAYLOAD",
            ])
            .arg(format!("http://127.0.0.1:{port}/{}", S3::BUCKET));
        wait_until("SeaweedFS has a bucket", || create.output().unwrap().status.success());
        server
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Writes a `backend` block into a configuration's folder.
pub fn write_backend(dir: &Path, kind: &str, settings: &Json) {
    let block = json!({"terraform": {"backend": {kind: settings}}});
    std::fs::write(dir.join("backend.tf.json"), block.to_string()).unwrap();
}

/// Stands between a client and a server that would forget everything if it were really restarted.
///
/// It passes on one request at a time, because moto tests a write's condition and then writes in two steps.
pub struct Relay {
    pub port: u16,
    mode: Arc<Mutex<Option<Link>>>,
}

/// What a [`Relay`] does with traffic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Up,
    /// Hangs up on every request.
    Down,
    /// Delivers requests, and hangs up instead of passing on the answer to a `PUT`.
    LosesAnswers,
}

impl Relay {
    pub fn to(server: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            mode: Arc::new(Some(Link::Up).into()),
        };
        let (mode, turn) = (relay.mode.clone(), Arc::new(Mutex::new(())));
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(link) = *mode.lock().unwrap() else { return };
                let turn = turn.clone();
                std::thread::spawn(move || Self::serve(client, server, link, &turn));
            }
        });
        relay
    }

    /// Applies to new connections, of which moto takes one for each request.
    pub fn set(&self, link: Link) {
        *self.mode.lock().unwrap() = Some(link);
    }

    fn serve(
        mut client: TcpStream,
        server: u16,
        link: Link,
        turn: &Mutex<()>,
    ) -> std::io::Result<()> {
        let mut method = [0; 3];
        client.read_exact(&mut method)?;
        if link != Link::Down {
            let turn = turn.lock().unwrap();
            let mut server = TcpStream::connect(("127.0.0.1", server))?;
            let (from, mut to) = (client.try_clone()?, server.try_clone()?);
            std::thread::spawn(move || {
                // A client that dies in mid-request must not keep the server waiting for the rest.
                _ = std::io::copy(&mut method.chain(from), &mut to);
                to.shutdown(std::net::Shutdown::Write)
            });
            server.peek(&mut [0])?;
            drop(turn);
            if link != Link::LosesAnswers || method != *b"PUT" {
                std::io::copy(&mut server, &mut client)?;
            }
        }
        client.shutdown(std::net::Shutdown::Both)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        *self.mode.lock().unwrap() = None;
        _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

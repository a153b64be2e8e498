//! A registry on loopback, with its own authority and signing key. The example `fresh_worker` uses it too.

use base64::prelude::{BASE64_STANDARD, Engine};
use pgp::composed::{
    ArmorOptions, DetachedSignature, KeyType, SecretKeyParamsBuilder, SignedSecretKey,
};
use pgp::crypto::hash::HashAlgorithm;
use pgp::ser::Serialize;
use pgp::types::Password;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// A platform that no test runs on.
pub const OTHER_PLATFORM: &str = "plan9_mips";

#[derive(Clone, Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// The `Authorization` header without which the answer is a 401.
    pub needs: Option<String>,
    pub ending: Ending,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Whole,
    /// Half of the body, and then the connection closes.
    Cut,
    /// Half of the body, and then nothing until the client leaves.
    Stalled,
}

impl Reply {
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, body: body.into(), ..Self::default() }
    }

    pub fn json(value: &serde_json::Value) -> Self {
        Self::ok(value.to_string()).header("Content-Type", "application/json")
    }

    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }
}

#[derive(Clone, Debug)]
pub struct Asked {
    /// With the query.
    pub target: String,
    pub authorization: Option<String>,
    pub body: String,
}

#[derive(Default)]
struct Routes {
    /// Each path's replies, of which the last is given from then on.
    replies: BTreeMap<String, Vec<Reply>>,
    asked: Vec<Asked>,
}

/// An HTTPS server that gives set replies.
pub struct Server {
    /// `127.0.0.1:PORT`.
    pub host: String,
    routes: Arc<Mutex<Routes>>,
}

impl Server {
    fn start(tls: &Arc<ServerConfig>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { host: listener.local_addr().unwrap().to_string(), routes: Arc::default() };
        let routes = Arc::clone(&server.routes);
        let tls = Arc::clone(tls);
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let stream =
                    StreamOwned::new(ServerConnection::new(Arc::clone(&tls)).unwrap(), socket);
                let routes = Arc::clone(&routes);
                // A client may hang up, or distrust the certificate.
                std::thread::spawn(move || answer(stream, &routes).ok());
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("https://{}{path}", self.host)
    }

    /// Gives the path's URL.
    pub fn serve(&self, path: &str, reply: Reply) -> String {
        self.routes.lock().unwrap().replies.insert(path.to_owned(), vec![reply]);
        self.url(path)
    }

    /// Changes the list of a path's replies.
    pub fn edit(&self, path: &str, change: impl FnOnce(&mut Vec<Reply>)) {
        change(self.routes.lock().unwrap().replies.get_mut(path).expect(path));
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.routes.lock().unwrap().asked.clone()
    }
}

fn answer(
    stream: StreamOwned<ServerConnection, TcpStream>,
    routes: &Mutex<Routes>,
) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let asked = read_request(&mut stream)?;
    let mut reply = {
        let mut routes = routes.lock().unwrap();
        routes.asked.push(asked.clone());
        match routes.replies.get_mut(asked.target.split('?').next().unwrap()) {
            Some(replies) if replies.len() > 1 => replies.remove(0),
            Some(replies) => replies[0].clone(),
            None => Reply::status(404),
        }
    };
    if reply.needs.is_some() && reply.needs != asked.authorization {
        reply = Reply { headers: reply.headers, ..Reply::status(401) };
    }
    let out = stream.get_mut();
    let mut head = format!("HTTP/1.1 {} Mock\r\nConnection: close\r\n", reply.status);
    for (name, value) in &reply.headers {
        head += &format!("{name}: {value}\r\n");
    }
    write!(out, "{head}Content-Length: {}\r\n\r\n", reply.body.len())?;
    let sent = if reply.ending == Ending::Whole { reply.body.len() } else { reply.body.len() / 2 };
    out.write_all(&reply.body[..sent])?;
    out.flush()?;
    if reply.ending == Ending::Stalled {
        out.read_to_end(&mut Vec::new())?;
    }
    out.conn.send_close_notify();
    out.flush()
}

fn read_request(stream: &mut impl BufRead) -> io::Result<Asked> {
    let mut lines = stream.by_ref().lines();
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let mut headers = BTreeMap::new();
    for line in lines {
        let line = line?;
        let Some((name, value)) = line.split_once(": ") else { break };
        headers.insert(name.to_lowercase(), value.to_owned());
    }
    let length = headers.get("content-length").map_or(0, |text| text.parse().unwrap());
    let body = io::read_to_string(stream.take(length))?;
    let target = first.split(' ').nth(1).unwrap_or_default().to_owned();
    Ok(Asked { target, authorization: headers.remove("authorization"), body })
}

/// A registry for providers and modules, whose packages are on another host, as they are in public.
pub struct Registry {
    pub api: Server,
    pub files: Server,
    /// The certificate to trust, as PEM.
    pub authority: String,
    key: SignedSecretKey,
    versions: Mutex<BTreeMap<String, Vec<serde_json::Value>>>,
}

impl Registry {
    pub fn start() -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        #[allow(deprecated, reason = "the library itself uses ring")]
        let tls =
            ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(vec![made.cert.der().clone()], key.into());
        let tls = Arc::new(tls.unwrap());
        let api = Server::start(&tls);
        let services = json!({"providers.v1": "/v1/providers/", "modules.v1": "/v1/modules/"});
        api.serve("/.well-known/terraform.json", Reply::json(&services));
        let files = Server::start(&tls);
        let encoded = BASE64_STANDARD.encode(made.cert.der());
        let authority =
            format!("-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n");
        Self { api, files, authority, key: signing_key(), versions: Mutex::default() }
    }

    /// A block of the CLI configuration, by which this answers for another registry.
    pub fn standing_in_for(&self, host: &str) -> String {
        let providers = self.api.url("/v1/providers/");
        let modules = self.api.url("/v1/modules/");
        format!(
            "host {host:?} {{ services = {{ \"providers.v1\" = {providers:?}, \"modules.v1\" = {modules:?} }} }}\n"
        )
    }

    /// Publishes `NAMESPACE/NAME` with this archive for this platform, and a stub for another.
    pub fn add_provider(&self, name: &str, version: &str, archive: &[u8]) {
        let stub = zip(&[("terraform-provider-stub", version.as_bytes())]);
        let platform = opgraph::install::platform();
        let packages = [(platform.as_str(), archive), (OTHER_PLATFORM, &stub)];
        let release = format!("/{name}/{version}");
        let sums =
            packages.map(|(platform, zip)| format!("{}  {platform}.zip\n", sha256(zip))).concat();
        let signature =
            self.files.serve(&format!("{release}/sums.sig"), Reply::ok(self.sign(&sums)));
        let sums = self.files.serve(&format!("{release}/sums"), Reply::ok(sums));
        let key = self.key.to_public_key().to_armored_string(ArmorOptions::default()).unwrap();
        for (platform, zip) in packages {
            let (os, arch) = platform.split_once('_').unwrap();
            let download = json!({
                "protocols": ["5.0", "6.0"],
                "os": os,
                "arch": arch,
                "filename": format!("{platform}.zip"),
                "download_url": self.files.serve(&format!("{release}/{platform}.zip"), Reply::ok(zip)),
                "shasum": sha256(zip),
                "shasums_url": sums,
                "shasums_signature_url": signature,
                "signing_keys": {"gpg_public_keys": [{"ascii_armor": key}]},
            });
            self.api.serve(
                &format!("/v1/providers{release}/download/{os}/{arch}"),
                Reply::json(&download),
            );
        }
        let versions = json!({"versions": self.with_version(name, version)});
        self.api.serve(&format!("/v1/providers/{name}/versions"), Reply::json(&versions));
    }

    /// Publishes `NAMESPACE/NAME/SYSTEM` as being at this address.
    pub fn add_module(&self, name: &str, version: &str, location: &str) {
        let pointer = Reply::status(204).header("X-Terraform-Get", location);
        self.api.serve(&format!("/v1/modules/{name}/{version}/download"), pointer);
        let versions = json!({"modules": [{"versions": self.with_version(name, version)}]});
        self.api.serve(&format!("/v1/modules/{name}/versions"), Reply::json(&versions));
    }

    fn with_version(&self, name: &str, version: &str) -> Vec<serde_json::Value> {
        let mut all = self.versions.lock().unwrap();
        let versions = all.entry(name.to_owned()).or_default();
        versions.push(json!({"version": version}));
        versions.clone()
    }

    pub fn sign(&self, document: &str) -> Vec<u8> {
        let signature = DetachedSignature::sign_binary_data(
            rand::thread_rng(),
            &self.key.primary_key,
            &Password::empty(),
            HashAlgorithm::Sha256,
            document.as_bytes(),
        );
        signature.unwrap().to_bytes().unwrap()
    }
}

fn signing_key() -> SignedSecretKey {
    let mut parameters = SecretKeyParamsBuilder::default();
    parameters.key_type(KeyType::Ed25519Legacy).can_certify(true).can_sign(true);
    parameters.primary_user_id("Mock <mock@registry.test>".into());
    parameters.build().unwrap().generate(rand::thread_rng()).unwrap()
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// An archive of executable files, whose names go in unchecked.
pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().unix_permissions(0o755);
    for (name, content) in files {
        zip.start_file(name, options.compression_method(zip::CompressionMethod::Stored)).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

//! A small HTTP server on loopback, and the services that it can stand in for.
#![allow(dead_code, reason = "each test file uses some of it")]

use percent_encoding::percent_decode_str;
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Decoded, and without the query.
    pub path: String,
    query: String,
    headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// From the query, or from a form in the body.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let is_form = self.header("content-type").contains("urlencoded");
        let form = if is_form { self.text() } else { "" };
        let mut pairs =
            self.query.split('&').chain(form.split('&')).filter_map(|it| it.split_once('='));
        pairs.find(|(key, _)| *key == name).map(|(_, value)| decoded(&value.replace('+', " ")))
    }

    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Json {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// The id of the AWS access key that signed it.
    pub fn signer(&self) -> &str {
        let credential =
            self.header("authorization").split_once("Credential=").unwrap_or_default().1;
        credential.split('/').next().unwrap()
    }

    fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let first = line(&mut reader)?;
        let mut words = first.split(' ');
        let method = words.next().unwrap_or_default().to_owned();
        let target = words.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let mut headers = BTreeMap::new();
        while let Some((name, value)) = line(&mut reader)?.split_once(": ") {
            headers.insert(name.to_lowercase(), value.to_owned());
        }
        let mut body = vec![0; headers.get("content-length").map_or(0, |n| n.parse().unwrap())];
        reader.read_exact(&mut body)?;
        while headers.contains_key("transfer-encoding") {
            let length = u64::from_str_radix(&line(&mut reader)?, 16).map_err(io::Error::other)?;
            reader.by_ref().take(length).read_to_end(&mut body)?;
            line(&mut reader)?;
            if length == 0 {
                break;
            }
        }
        Ok(Self { method, path: decoded(path), query: query.into(), headers, body })
    }
}

fn line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    reader.read_line(&mut line)?;
    Ok(line.trim_end().to_owned())
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub struct Answer {
    /// Zero hangs up instead.
    pub status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl Answer {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(body: Json) -> Self {
        Self::new(200, body.to_string()).with("content-type", "application/json")
    }

    /// A refusal as S3 words it.
    pub fn refusal(status: u16, code: &str) -> Self {
        Self::new(status, format!("<Error><Code>{code}</Code><Message>No.</Message></Error>"))
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    fn write(&self, mut stream: &TcpStream) -> io::Result<()> {
        if self.status == 0 {
            return Ok(());
        }
        let mut head = format!("HTTP/1.1 {} -\r\nconnection: close\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        head += &format!("content-length: {}\r\n\r\n", self.body.len());
        stream.write_all(&[head.as_bytes(), &self.body].concat())
    }
}

/// Answers one request at a time, until it is dropped.
pub struct Mock {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
    is_over: Arc<AtomicBool>,
}

impl Mock {
    pub fn start(answer: impl FnMut(&Request) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let mock = Self { port, requests: Arc::default(), is_over: Arc::default() };
        let requests = mock.requests.clone();
        let is_over = mock.is_over.clone();
        let answer = Mutex::new(answer);
        let serve = Arc::new(move |stream: TcpStream| {
            let request = Request::read(&stream)?;
            let answer = answer.lock().unwrap()(&request);
            requests.lock().unwrap().push(request);
            answer.write(&stream)
        });
        std::thread::spawn(move || {
            for stream in
                listener.incoming().flatten().take_while(|_| !is_over.load(Ordering::SeqCst))
            {
                let serve = serve.clone();
                std::thread::spawn(move || serve(stream));
            }
        });
        mock
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Those since this was last asked.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::SeqCst);
        _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

/// One state behind the `http` backend's protocol. It checks neither the lock's id nor anything else.
#[derive(Default)]
pub struct HttpState {
    pub document: Vec<u8>,
    lock: Option<Vec<u8>>,
}

impl HttpState {
    pub fn answer(&mut self, request: &Request) -> Answer {
        match (request.method.as_str(), &self.lock) {
            ("GET", _) if self.document.is_empty() => return Answer::new(404, ""),
            ("GET", _) => return Answer::new(200, self.document.clone()),
            ("LOCK", Some(holder)) => return Answer::new(423, holder.clone()),
            ("LOCK", None) => self.lock = Some(request.body.clone()),
            ("UNLOCK", _) => self.lock = None,
            _ => self.document = request.body.clone(),
        }
        Answer::new(200, "")
    }

    pub fn start() -> Mock {
        let mut state = Self::default();
        Mock::start(move |request| state.answer(request))
    }

    pub fn settings(server: &Mock) -> Json {
        let url = server.url() + "/state";
        json!({"address": url, "lock_address": url, "unlock_address": url})
    }
}

/// The bucket `states`, as S3 or Cloud Storage has it, with conditional writes and listings in pages of two.
#[derive(Default)]
pub struct Bucket {
    /// Each key's content and version.
    pub objects: BTreeMap<String, (Vec<u8>, u64)>,
    writes: u64,
}

impl Bucket {
    fn version(&self, key: &str) -> Option<u64> {
        self.objects.get(key).map(|(_, version)| *version)
    }

    pub fn put(&mut self, key: &str, content: &[u8]) -> u64 {
        self.writes += 1;
        self.objects.insert(key.into(), (content.into(), 1000 + self.writes));
        1000 + self.writes
    }

    /// The keys of one page, and the token of the next.
    fn page(&self, request: &Request, token: &str) -> (Vec<&String>, Option<&String>) {
        let prefix = request.parameter("prefix").unwrap_or_default();
        let start = request.parameter(token).unwrap_or_default();
        let is_nested = |rest: &str| request.parameter("delimiter").is_some() && rest.contains('/');
        let fits = |key: &&String| key.strip_prefix(&prefix).is_some_and(|rest| !is_nested(rest));
        let mut keys = self.objects.range(start..).map(|(key, _)| key).filter(fits);
        (keys.by_ref().take(2).collect(), keys.next())
    }

    pub fn s3(&mut self, request: &Request) -> Answer {
        let Some(key) = request.path.strip_prefix("/states/") else {
            let (keys, next) = self.page(request, "continuation-token");
            let escaped = |key: &String| key.replace('&', "&amp;");
            let mut xml = String::new();
            for key in keys {
                xml += &format!("<Contents><Key>{}</Key></Contents>", escaped(key));
            }
            let next = next.map(escaped).unwrap_or_default();
            xml += &format!("<NextContinuationToken>{next}</NextContinuationToken>");
            return Answer::new(200, format!("<ListBucketResult>{xml}</ListBucketResult>"));
        };
        let expected = request.header("if-match").trim_matches('"');
        let holds = match self.version(key) {
            Some(_) if request.header("if-none-match") == "*" => false,
            Some(version) => expected.is_empty() || expected == version.to_string(),
            None => expected.is_empty(),
        };
        let tag = |version: u64| format!("\"{version}\"");
        match (request.method.as_str(), self.objects.get(key)) {
            ("GET", Some((content, version))) => {
                Answer::new(200, content.clone()).with("etag", tag(*version))
            }
            ("GET", None) => Answer::refusal(404, "NoSuchKey"),
            ("PUT", _) if holds => {
                Answer::new(200, "").with("etag", tag(self.put(key, &request.body)))
            }
            ("PUT", _) => Answer::refusal(412, "PreconditionFailed"),
            _ => {
                self.objects.remove(key);
                Answer::new(204, "")
            }
        }
    }

    /// The JSON API, and the plain downloads that Google's own client makes.
    pub fn gcs(&mut self, request: &Request) -> Answer {
        let refusal = |status: u16, message: &str| {
            Answer::new(status, json!({"error": {"code": status, "message": message}}).to_string())
        };
        let describe =
            |key: &str, version: u64| json!({"name": key, "generation": version.to_string()});
        if request.path == "/storage/v1/b/states/o" {
            let (keys, next) = self.page(request, "pageToken");
            let items: Vec<Json> = keys.iter().map(|key| describe(key, 1)).collect();
            return Answer::json(json!({"items": items, "nextPageToken": next}));
        }
        let places = ["/storage/v1/b/states/o/", "/states/", "/upload/storage/v1/b/states/o"];
        let Some(key) = places.iter().find_map(|place| request.path.strip_prefix(place)) else {
            return refusal(404, "The specified bucket does not exist.");
        };
        let key = request.parameter("name").unwrap_or_else(|| key.into());
        let version = self.version(&key).unwrap_or(0);
        if request
            .parameter("ifGenerationMatch")
            .is_some_and(|expected| expected != version.to_string())
        {
            return refusal(412, "The conditions do not hold.");
        }
        let wants_content = request.parameter("alt").as_deref() != Some("json");
        match (request.method.as_str(), self.objects.get(&key)) {
            ("POST", _) => Answer::json(describe(&key, self.put(&key, uploaded(request)))),
            (_, None) => refusal(404, "No such object."),
            ("GET", Some((content, _))) if wants_content => {
                Answer::new(200, content.clone()).with("x-goog-generation", version)
            }
            ("GET", _) => Answer::json(describe(&key, version)),
            _ => {
                self.objects.remove(&key);
                Answer::new(204, "")
            }
        }
    }

    pub fn start_gcs() -> Mock {
        let mut bucket = Self::default();
        Mock::start(move |request| bucket.gcs(request))
    }

    pub fn gcs_settings(server: &Mock) -> Json {
        json!({
            "bucket": "states", "prefix": "stack", "access_token": "fake-token",
            "storage_custom_endpoint": server.url() + "/storage/v1/",
        })
    }
}

/// The content of an upload, which is the second part if there are several.
fn uploaded(request: &Request) -> &[u8] {
    let Some((_, boundary)) = request.header("content-type").split_once("boundary=") else {
        return &request.body;
    };
    let part = request.text().split(&format!("\r\n--{boundary}")).nth(1).unwrap();
    part.split_once("\r\n\r\n").unwrap().1.as_bytes()
}

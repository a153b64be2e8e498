//! The client against replies that are written out by hand.

use super::super::codec::Verbatim;
use super::super::described::PluginSchemas;
use super::super::protocol::Method;
use super::super::schema::{functions_to_wire, schema_to_wire};
use super::super::{FileId, Protocol, SchemaCache, cache, wire};
use super::*;
use crate::provider::{Identity, ReadRequest};
use crate::schema::{Attribute, Nesting, Schema, Signature};
use crate::value::Type;
use bytes::Bytes;
use prost::Message;
use std::sync::Mutex;
use std::task::{Context, Poll};
use tonic::codegen::{BoxFuture, http};
use tonic::{Request, Response, Status};

type ByMethod<T> = Arc<Mutex<Vec<(Method, T)>>>;

/// A server with a reply for each method. A method with an empty slot never answers.
#[derive(Clone, Default)]
struct Mock {
    replies: ByMethod<Option<Vec<u8>>>,
    calls: ByMethod<Bytes>,
}

impl tonic::codegen::Service<http::Request<tonic::body::Body>> for Mock {
    type Response = http::Response<tonic::body::Body>;
    type Error = std::convert::Infallible;
    type Future = BoxFuture<Self::Response, Self::Error>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<tonic::body::Body>) -> Self::Future {
        let route = (self.clone(), Method::at(request.uri().path(), Protocol::V6));
        Box::pin(async {
            Ok(tonic::server::Grpc::new(Verbatim).unary(Route(route), request).await)
        })
    }
}

struct Route((Mock, Option<Method>));

impl tonic::server::UnaryService<Bytes> for Route {
    type Response = Vec<u8>;
    type Future = BoxFuture<Response<Vec<u8>>, Status>;

    fn call(&mut self, request: Request<Bytes>) -> Self::Future {
        let (mock, method) = &self.0;
        mock.calls.lock().unwrap().extend(method.map(|method| (method, request.into_inner())));
        let reply =
            mock.replies.lock().unwrap().iter().rfind(|reply| Some(reply.0) == *method).cloned();
        Box::pin(async {
            match reply.ok_or_else(|| Status::unimplemented(""))?.1 {
                Some(reply) => Ok(Response::new(reply)),
                None => std::future::pending().await,
            }
        })
    }
}

fn entry(name: &str, message: &impl Message) -> Vec<wire::Entry> {
    vec![wire::Entry { name: name.into(), message: message.encode_to_vec().into() }]
}

fn json(text: &'static str) -> Option<wire::Dynamic> {
    Some(wire::Dynamic { msgpack: Bytes::new(), json: text.into() })
}

fn thing_schema() -> Schema {
    Schema::new().attribute("id", Attribute::computed(Type::String))
}

impl Mock {
    /// Its plugin crashes once the file `crash` exists.
    fn serve(folder: &Folder, schema_call_optional: bool) -> (Self, Plugin) {
        let mock = Self::default();
        mock.describe(&thing_schema(), schema_call_optional);

        let listener = tokio::net::UnixListener::bind(folder.path("socket")).unwrap();
        let incoming = futures::stream::poll_fn(move |context| {
            listener.poll_accept(context).map(|accepted| Some(accepted.map(|(stream, _)| stream)))
        });
        tokio::spawn(
            tonic::transport::Server::builder().serve_with_incoming(mock.clone(), incoming),
        );
        let commands = "echo \"1|6|unix|$PWD/socket|grpc|\"
            until [ -e crash ]; do sleep 0.05; done; echo 'panic: boom' >&2; exit 2";
        (mock, folder.script(commands).schema_file(folder.path("cache/schema")))
    }

    fn describe(&self, settings: &Schema, schema_call_optional: bool) {
        let thing = schema_to_wire(&thing_schema(), Protocol::V6).unwrap();
        let capabilities = wire::ServerCapabilities { schema_call_optional, ..Default::default() };
        let reply = wire::SchemaReply {
            config: Some(schema_to_wire(settings, Protocol::V6).unwrap()),
            managed: entry("thing", &thing),
            meta: Some(thing),
            capabilities: Some(capabilities),
            ..Default::default()
        };
        self.reply(Method::Schema, reply);
    }

    fn reply(&self, method: Method, reply: impl Message) {
        self.replies.lock().unwrap().push((method, Some(reply.encode_to_vec())));
    }

    fn take_methods(&self) -> Vec<Method> {
        self.calls.lock().unwrap().drain(..).map(|(method, _)| method).collect()
    }

    fn last<M: Message + Default>(&self, method: Method) -> M {
        M::decode(
            self.calls.lock().unwrap().iter().rfind(|call| call.0 == method).unwrap().1.clone(),
        )
        .unwrap()
    }
}

async fn thing(provider: &dyn Provider) -> Arc<ResourceType> {
    type_of(provider, ResourceMode::Managed, "thing").await
}

fn create(resource: &Arc<ResourceType>) -> ApplyRequest {
    let config = config(resource, &[]);
    ApplyRequest {
        resource: Arc::clone(resource),
        prior: null(resource),
        planned: config.clone().into(),
        config,
    }
}

#[tokio::test]
async fn a_schema_is_asked_for_once_until_the_program_or_the_cache_changes() {
    let folder = Folder::new();
    let (mock, plugin) = Mock::serve(&folder, true);
    let in_new_process = || plugin.clone().schema_cache(&SchemaCache::new());
    let asks = async |plugin: &Plugin| {
        thing(&*folder.start(plugin).await).await;
        mock.take_methods().contains(&Method::Schema)
    };
    assert!(plugin.known_schema().await.is_none());
    assert!(asks(&plugin).await);
    assert!(!asks(&in_new_process()).await);
    assert!(in_new_process().known_schema().await.is_some());

    let mut damaged = std::fs::read(folder.path("cache/schema")).unwrap();
    *damaged.last_mut().unwrap() ^= 1;
    std::fs::write(folder.path("cache/schema"), damaged).unwrap();
    assert!(!asks(&plugin).await);
    assert!(asks(&in_new_process()).await);
    assert!(!asks(&in_new_process()).await);
    assert!(asks(&in_new_process().schema_file(folder.path("socket/unwritable"))).await);

    folder.script("echo \"1|6|unix|$PWD/socket|grpc|\"; exec sleep 600");
    assert!(plugin.known_schema().await.is_none());
    assert!(asks(&plugin).await);
}

#[tokio::test]
async fn a_provider_that_needs_the_schema_call_gets_it_first_in_each_process() {
    let folder = Folder::new();
    let (mock, plugin) = Mock::serve(&folder, false);
    mock.reply(Method::Apply, wire::ApplyReply::default());
    let resource = thing(&*folder.start(&plugin).await).await;
    mock.take_methods();
    ok(folder.start(&plugin).await.apply(create(&resource)).await);
    assert_eq!(mock.take_methods(), [Method::Schema, Method::IdentitySchemas, Method::Apply]);
    assert!(plugin.known_schema().await.is_none());
}

#[tokio::test]
async fn an_apply_is_lost_exactly_when_its_outcome_is_unknown() {
    let folder = Folder::new();
    let (mock, plugin) = Mock::serve(&folder, true);
    let provider = folder.start(&plugin).await;
    let resource = thing(&*provider).await;
    let mut outcomes = String::new();
    let mut apply = async || {
        let reply = provider.apply(create(&resource)).await;
        let value =
            reply.value.map(|object| (object.value.to_string(), object.legacy, object.private));
        outcomes +=
            &format!("lost={} {value:?}\n{}", reply.outcome_unknown, text(&reply.diagnostics));
    };
    apply().await;
    let problems = vec![wire::Problem {
        summary: "Quota".into(),
        detail: "Too many.".into(),
        ..Default::default()
    }];
    for state in [None, json(r#"{"id":"a"}"#), json(r#"{"id":[]}"#)] {
        let problems = problems.clone();
        let private = Bytes::from_static(&[7]);
        mock.reply(
            Method::Apply,
            wire::ApplyReply { state, problems, private, legacy: true, identity: None },
        );
        apply().await;
    }
    mock.reply(Method::Apply, wire::Timestamp { seconds: 1, nanos: 1 });
    apply().await;

    mock.replies.lock().unwrap().push((Method::Apply, None));
    mock.take_methods();
    let crash = async {
        while mock.take_methods().is_empty() {
            tokio::task::yield_now().await;
        }
        std::fs::write(folder.path("crash"), "").unwrap();
    };
    tokio::join!(apply(), crash);
    apply().await;
    expect_test::expect![[r#"
        lost=false None
        Provider call failed: The call ApplyResourceChange to the provider example failed: Unimplemented: 
        lost=false None
        Quota: Too many.
        lost=false Some(("{ id = \"a\" }", true, Some([7])))
        Quota: Too many.
        lost=true None
        Quota: Too many.
        Provider sent an invalid reply: The provider example sent a value that does not fit its own schema: id: a string is required.
        lost=true None
        Provider call failed: The call ApplyResourceChange to the provider example failed: failed to decode Protobuf message: ApplyReply.state: invalid wire type: Varint (expected LengthDelimited)
        lost=true None
        Provider stopped running: The provider example ended (exit status: 2) during the call ApplyResourceChange.

        It printed:
          panic: boom
        lost=false None
        Provider stopped running: The provider example ended (exit status: 2) before the call ApplyResourceChange.

        It printed:
          panic: boom
    "#]].assert_eq(&outcomes);
}

/// A served provider has no identities, so only a script can show this.
#[tokio::test]
async fn an_import_block_sends_its_identity_and_the_state_keeps_the_answer() {
    let folder = Folder::new();
    let (mock, plugin) = Mock::serve(&folder, true);
    let attribute =
        |name: &str| wire::IdentityAttribute { name: name.into(), ty: "\"string\"".into() };
    let attributes = vec![attribute("name"), attribute("zone")];
    let entries = entry("thing", &wire::IdentitySchema { version: 2, attributes });
    mock.reply(Method::IdentitySchemas, wire::EntriesReply { entries, problems: Vec::new() });
    for method in [Method::ValidateProvider, Method::Configure, Method::ValidateManaged] {
        mock.reply(method, wire::PlainReply::default());
    }
    let state = || json(r#"{"id":"found"}"#);
    let identity = Some(wire::IdentityData { data: json(r#"{"name":"7","zone":"east"}"#) });
    let objects = vec![wire::Imported { state: state(), identity, ..Default::default() }];
    mock.reply(Method::Import, wire::ImportReply { objects, ..Default::default() });
    mock.reply(Method::Read, wire::ReadReply { state: state(), ..Default::default() });
    mock.reply(Method::Plan, wire::PlanReply { state: state(), ..Default::default() });
    let engine = crate::Engine::new().base_dir(folder.0.path()).provider("thing", plugin);
    let engine = engine.env([("PATH", "/usr/bin:/bin")]);
    let plan = async |identity: &str| {
        let text =
            format!("resource thing a {{}}\nimport {{\nto = thing.a\nidentity = {identity}\n}}");
        engine.plan(&crate::Config::parse(&text).unwrap(), crate::PlanOptions::new()).await
    };

    for (identity, cause) in
        [("{ nme = 7 }", "no attribute \"nme\""), ("{ name = [] }", "does not fit")]
    {
        let error = plan(identity).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let plan = plan("{ name = 7 }").await.unwrap();
    let sent: wire::ImportRequest = mock.last(Method::Import);
    assert_eq!(sent.id, "");
    assert_eq!(sent.identity.unwrap().data.unwrap().msgpack, &b"\x82\xa4name\xa17\xa4zone\xc0"[..]);
    let report = engine.apply(&plan, crate::ApplyOptions::new()).await.unwrap();
    let (_, object) = report.state().objects().next().unwrap();
    assert_eq!(
        object.attachments.identity.as_deref(),
        Some(&Identity { schema_version: 2, json: r#"{"name":"7","zone":"east"}"#.into() })
    );
}

#[tokio::test]
async fn an_identity_is_kept_and_never_sent() {
    let folder = Folder::new();
    let (mock, plugin) = Mock::serve(&folder, true);
    let attributes = vec![wire::IdentityAttribute { name: "arn".into(), ty: "\"string\"".into() }];
    let entries = entry("thing", &wire::IdentitySchema { version: 2, attributes });
    mock.reply(Method::IdentitySchemas, wire::EntriesReply { entries, problems: Vec::new() });
    let identity = Some(wire::IdentityData { data: json(r#"{"arn":"new"}"#) });
    mock.reply(Method::Read, wire::ReadReply { state: json("{}"), identity, ..Default::default() });
    let provider = folder.start(&plugin).await;
    let resource = thing(&*provider).await;
    let read = |prior| provider.read(ReadRequest { resource: Arc::clone(&resource), prior });

    let old = Some(Arc::new(Identity { schema_version: 1, json: r#"{"name":"old"}"#.into() }));
    let object = ok(read(RemoteObject { identity: old, ..config(&resource, &[]).into() }).await);
    assert_eq!(
        object.identity.as_deref(),
        Some(&Identity { schema_version: 2, json: r#"{"arn":"new"}"#.into() })
    );

    mock.reply(Method::Read, wire::ReadReply { state: json("{}"), ..Default::default() });
    assert_eq!(ok(read(object.clone()).await).identity, object.identity);
    let sent: wire::ReadRequest = mock.last(Method::Read);
    let (_, bytes) = mock.calls.lock().unwrap().pop().unwrap();
    assert_eq!(bytes, sent.encode_to_vec(), "the request should have no other field");
    assert_eq!(sent.meta.unwrap().msgpack, &b"\xc0"[..]);
    assert!(sent.capabilities.unwrap().write_only);
}

#[tokio::test]
async fn a_deferred_plan_is_refused_and_a_delete_is_planned_only_on_request() {
    let folder = Folder::new();
    let (mock, plugin) = Mock::serve(&folder, true);
    mock.reply(
        Method::Plan,
        wire::PlanReply {
            state: json("{}"),
            deferred: Some(wire::Deferred { reason: 3 }),
            ..Default::default()
        },
    );
    let provider = folder.start(&plugin).await;
    let resource = thing(&*provider).await;
    let prior = RemoteObject { private: Some([1].into()), ..config(&resource, &[]).into() };
    let deferred = provider.plan(plan_request(&resource, prior.clone(), prior.value.clone())).await;
    assert!(
        deferred.value.is_none()
            && text(&deferred.diagnostics).starts_with("Provider deferred a call")
    );
    let delete = ok(provider.plan(plan_request(&resource, prior, null(&resource))).await).object;
    assert_eq!((delete.value.is_null(), delete.private), (true, Some([1].into())));
}

#[tokio::test]
async fn functions_beyond_the_schema_are_listed_once() {
    let folder = Folder::new();
    let (mock, plugin) = Mock::serve(&folder, true);
    let late =
        [("late".into(), Signature::returning(Type::Bool).variadic("rest", Type::Dynamic))].into();
    mock.reply(
        Method::Functions,
        wire::EntriesReply { entries: functions_to_wire(&late), problems: Vec::new() },
    );
    let provider = folder.start(&plugin).await;
    assert_eq!(
        ok(provider.unlisted_function("late".into()).await).unwrap().variadic.unwrap().ty,
        Type::Dynamic
    );
    assert!(ok(provider.unlisted_function("absent".into()).await).is_none());
    assert_eq!(mock.take_methods(), [Method::Schema, Method::IdentitySchemas, Method::Functions]);
}

#[test]
fn nested_attributes_cross_protocol_6_only() {
    let inner =
        Schema::new().attribute("key", Attribute::optional(Type::String).sensitive().write_only());
    let schema = Schema::new()
        .version(4)
        .attribute("keys", Attribute::nested(Nesting::Map, inner).or_computed());
    let message = schema_to_wire(&schema, Protocol::V6).unwrap();
    let decoded = super::super::schema::schema_from_wire(message, Protocol::V6).unwrap();
    let [before, after] = [&schema, &decoded].map(|schema| {
        let mut stored = String::new();
        schema.write_stored(&mut stored);
        stored
    });
    assert_eq!(before, after);
    assert!(
        schema_to_wire(&schema, Protocol::V5).unwrap_err().to_string().contains("needs protocol 6")
    );
}

#[tokio::test]
async fn copies_of_one_package_share_a_schema() {
    let first = Folder::new();
    let second = Folder::new();
    let cache = SchemaCache::new();
    let in_package =
        |plugin: Plugin, hash: &str| plugin.schema_cache(&cache).in_package(Some(hash.into()));
    thing(&*first.start(&in_package(Mock::serve(&first, true).1, "h1:a")).await).await;
    assert!(in_package(second.script(""), "h1:a").known_schema().await.is_some());
    assert!(in_package(second.script(""), "h1:b").known_schema().await.is_none());
}

#[tokio::test]
async fn a_cached_schema_holds_only_with_the_variables_that_it_was_given_with() {
    let folder = Folder::new();
    let (mock, plugin) = Mock::serve(&folder, true);
    let asks = async |env: &[(&str, &str)]| {
        let plugin = plugin.clone().schema_cache(&SchemaCache::new());
        let is_known = plugin.known_schema_for(&folder.request(env)).await.is_some();
        thing(&*plugin.start(folder.request(env)).await.unwrap()).await;
        assert_eq!(mock.take_methods().contains(&Method::Schema), !is_known);
        !is_known
    };
    assert!(asks(&[]).await);
    assert!(asks(&[("ENDPOINT", "a")]).await);
    assert!(!asks(&[("ENDPOINT", "b"), ("TF_VAR_size", "1")]).await);
    assert!(!asks(&[("ENDPOINT", "")]).await);

    // Once an answer differs, what was known of other environments no longer goes with it.
    mock.describe(&Schema::new(), true);
    assert!(asks(&[("TOKEN", "a")]).await);
    assert!(asks(&[]).await);

    mock.describe(&Schema::new().attribute("url", Attribute::required(Type::String)), true);
    assert!(asks(&[("REGION", "a")]).await);
    assert!(asks(&[("REGION", "a")]).await);
}

#[tokio::test]
async fn a_socket_outside_the_private_folder_is_made_private() {
    let folder = Folder::new();
    let (_mock, plugin) = Mock::serve(&folder, true);
    let socket = folder.path("socket");
    std::fs::set_permissions(&socket, PermissionsExt::from_mode(0o777)).unwrap();
    folder.start(&plugin).await;
    assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn each_format_of_the_cache_is_read_and_only_for_its_own_program() {
    let fixtures = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    for (name, environments) in [("schema-cache-1.bin", vec![]), ("schema-cache-2.bin", vec![7])] {
        let file = fixtures.join(name);
        let program = FileId { path: "/plugins/example".into(), stamp: "1 2 3 4 5 6".into() };
        let described = cache::read(&file, &program).unwrap();
        assert_eq!(described.environments, environments);
        let schemas = PluginSchemas::new(&"example".into(), described).unwrap();
        let thing = schemas.schema.get(ResourceMode::Managed, "example_thing").unwrap().unwrap();
        assert_eq!(thing.version, 3);
        assert!(thing.attributes["secret"].write_only);
        assert_eq!(schemas.identity("example_thing").unwrap().0, 2);
        assert!(cache::read(&file, &FileId { stamp: "1 2 3 4 5 7".into(), ..program }).is_none());
    }
}

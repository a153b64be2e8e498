//! State files, and the edits that people make to them.

use expect_test::expect;
use opgraph::state::State;
use serde_json::{Value as Json, json};

const FIXTURE: &str = include_str!("../fixtures/tfstate-4.json");

fn fixture() -> State {
    State::from_tfstate(FIXTURE.as_bytes()).unwrap()
}

fn edited(edit: impl FnOnce(&mut Json)) -> Vec<u8> {
    let mut json = serde_json::from_str(FIXTURE).unwrap();
    edit(&mut json);
    serde_json::to_vec(&json).unwrap()
}

fn written(state: &State) -> Json {
    serde_json::from_str(&state.to_tfstate()).unwrap()
}

fn listing(state: &State) -> String {
    let lines = state
        .objects()
        .map(|(addr, object)| format!("{addr} {:?}\n", Vec::from_iter(object.dependencies())));
    lines.collect()
}

#[test]
fn everything_survives_a_round_trip_however_the_file_was_saved() {
    let (original, compact): (Json, _) =
        (serde_json::from_str(FIXTURE).unwrap(), fixture().to_tfstate());
    assert_eq!(written(&fixture()), original);
    let tabs = FIXTURE.replace("\n  ", "\n\t");
    for text in [
        &format!("\u{feff}{FIXTURE}"),
        &FIXTURE.replace('\n', "\r\n"),
        &tabs,
        FIXTURE.trim_end(),
        &compact,
    ] {
        assert_eq!(State::from_tfstate(text.as_bytes()).unwrap().to_tfstate(), compact);
    }
    let reordered = edited(|json| json["resources"].as_array_mut().unwrap().reverse());
    assert_eq!(written(&State::from_tfstate(&reordered).unwrap()), original);
    assert!(
        ["", " \n", "\u{feff}"]
            .iter()
            .all(|text| State::from_tfstate(text.as_bytes()).unwrap().is_empty())
    );
}

#[test]
fn objects_can_be_read_and_keep_their_secrets() {
    let state = fixture();
    let web = state.object(&"aws_instance.web[0]".parse().unwrap()).unwrap();
    assert!(web.create_before_destroy() && !web.is_tainted());
    assert_eq!(
        web.attributes().unwrap().get("note").unwrap().as_str(),
        Some(r#"two  spaces, "quoted" \"#)
    );
    let tags = web.attributes().unwrap().get("tags").cloned().unwrap();
    assert!(
        tags.get("Secret").unwrap().is_sensitive() && !tags.get("Name").unwrap().is_sensitive()
    );
    let shown: String =
        state.objects().map(|(_, object)| object.attributes().unwrap().to_string()).collect();
    assert!(!format!("{shown} {state:?}").contains("hunter2"));
    assert_eq!(state.output("token").unwrap().as_str(), Some("hunter2"));
}

#[test]
fn ephemeral_resources_are_dropped() {
    let state =
        State::from_tfstate(&edited(|json| json["resources"][0]["mode"] = json!("ephemeral")))
            .unwrap();
    assert_eq!(state.objects().len(), fixture().objects().len() - 1);
}

#[test]
fn a_resource_between_two_providers_stays_readable_by_opentofu() {
    let other = r#"provider["registry.opentofu.org/hashicorp/aws"].old"#;
    let state = State::from_tfstate(&edited(|json| {
        json["resources"][1]["instances"][2]["provider"] = json!(other)
    }));
    let json = written(&state.unwrap());
    assert_eq!(json["resources"][1]["instances"][2].get("provider"), None);
    let state = State::from_tfstate(json.to_string().as_bytes()).unwrap();
    assert_eq!(
        state.object(&"aws_instance.web[1]".parse().unwrap()).unwrap().provider().to_string(),
        other
    );
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let object = |field: &str, value: Json| {
        edited(|json| json["resources"][1]["instances"][2][field] = value)
    };
    let files = [
        FIXTURE.as_bytes()[..200].to_vec(),
        format!("\u{feff}{FIXTURE}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        b"{\"lineage\": \"\xe9\"}".to_vec(),
        b"<html>".to_vec(),
        b"{}".to_vec(),
        edited(|json| json["version"] = json!(5)),
        br#"{"resources": {}, "version": 5}"#.to_vec(),
        br#"{"version": 3, "modules": []}"#.to_vec(),
        br#"{"serial": 1, "meta": {}, "encrypted_data": "AA==", "encryption_version": "v0"}"#
            .to_vec(),
        br#"{"version": 4, "resources": [], "resources": []}"#.to_vec(),
        object("index_key", json!(0)),
        object("index_key", json!(-1)),
        object("deposed", json!("xyz")),
        object("status", json!("odd")),
        object("private", json!("*")),
        object("provider", json!("provider.aws.a.b")),
        object("dependencies", json!(["a b"])),
        object("sensitive_attributes", json!([[{"type": "odd", "value": 1}]])),
        edited(|json| json["resources"][0]["name"] = json!("a.b")),
        edited(|json| json["outputs"]["token"]["type"] = json!("number")),
    ];
    let causes: String = files
        .iter()
        .map(|file| format!("{}\n", State::from_tfstate(file).unwrap_err().detail()))
        .collect();
    expect![[r#"
        The state file is truncated: it ends unexpectedly at line 11.
        The state file is not text: line 1 is not valid UTF-8; save it as UTF-8.
        The state file is not text: line 1 is not valid UTF-8; save it as UTF-8.
        The state file has invalid JSON syntax: expected value at line 1 column 1.
        The state file is not a valid state file: it has no numeric "version" field.
        The state file has format version 5, and only 4 is supported.
        The state file has format version 5, and only 4 is supported.
        The state file has format version 3, and only 4 is supported; an apply with OpenTofu upgrades it.
        The state file is encrypted, and no encryption is configured.
        The state file is malformed: duplicate field `resources` at line 1 column 48.
        The state file has duplicate objects: aws_instance.web[0] appears more than once.
        The state file has an invalid resource at line 1: aws_instance.web has an index_key that is neither a string nor a whole number.
        The state file has an invalid resource at line 1: aws_instance.web has the malformed deposed key "xyz".
        The state file has an invalid resource at line 1: aws_instance.web[1] has the unknown status "odd".
        The state file has an invalid resource at line 1: aws_instance.web[1] has private data that is not base64.
        The state file has an invalid resource at line 1: aws_instance.web[1] has the malformed provider address "provider.aws.a.b".
        The state file has an invalid resource at line 1: aws_instance.web[1] has the malformed dependency "a b".
        The state file has an invalid resource at line 1: aws_instance.web[1] has malformed sensitive_attributes.
        The state file has an invalid resource at line 1: "a.b" is not a valid resource type or name.
        The state file has an invalid output "token": a number is required.
    "#]].assert_eq(&causes);
}

#[test]
fn damaged_files_never_panic() {
    let (mut rng, compact) = (fastrand::Rng::with_seed(1), fixture().to_tfstate());
    let deep = compact.replacen(
        "\"ami-1\"",
        &format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)),
        1,
    );
    assert!(
        State::from_tfstate(deep.as_bytes())
            .unwrap()
            .objects()
            .any(|(_, o)| o.attributes().is_err())
    );
    for _ in 0..2_000 {
        let mut bytes = compact.clone().into_bytes();
        bytes[rng.usize(..compact.len())] = *rng.choice(b"\"\\{}[],:0a \0\xc3").unwrap();
        if let Ok(state) = State::from_tfstate(&bytes) {
            let text = state.to_tfstate();
            assert_eq!(State::from_tfstate(text.as_bytes()).unwrap().to_tfstate(), text);
        }
    }
}

#[test]
fn objects_are_tainted_and_removed() {
    let (mut state, web) = (fixture(), "aws_instance.web[0]".parse().unwrap());
    assert!(state.untaint(&web).unwrap_err().detail().contains("not tainted"));
    state.taint(&web).unwrap();
    assert!(state.object(&web).unwrap().is_tainted());
    state.untaint(&web).unwrap();
    assert_eq!(written(&state), written(&fixture()));
    assert!(
        ["data.aws_ami.base", "aws_instance.web"]
            .iter()
            .all(|addr| state.taint(&addr.parse().unwrap()).is_err())
    );
    assert!(state.clear_pending(&web.into()).is_err());

    let mut remove =
        |target: &str| state.remove(&target.parse().unwrap()).map(|removed| format!("{removed:?}"));
    assert_eq!(remove("aws_instance.web").unwrap(), "[aws_instance.web[0], aws_instance.web[1]]");
    assert!(remove("module.net").is_ok() && remove("module.net").is_err());
    assert_eq!(listing(&state), "data.aws_ami.base []\nterraform_data.any []\n");
}

#[test]
fn moves_take_deposed_objects_along_and_drop_stale_dependencies() {
    let mut state = fixture();
    for (from, to) in [
        ("aws_instance.web", "aws_instance.app"),
        ("aws_instance.app[1]", "aws_instance.spare"),
        ("terraform_data.any", "module.m.terraform_data.any[\"k\"]"),
        ("module.net[\"é\"]", "module.m.module.net"),
        ("module.m", "module.n[0]"),
        ("data.aws_ami.base", "data.aws_ami.new"),
    ] {
        state.rename(&from.parse().unwrap(), &to.parse().unwrap()).unwrap();
    }
    expect![[r#"
        data.aws_ami.new []
        aws_instance.app[0] []
        aws_instance.app[0] (deposed object 00c0ffee) [module.net.aws_subnet.main]
        aws_instance.spare []
        module.n[0].terraform_data.any["k"] []
        module.n[0].module.net.aws_subnet.main["east"] []
        module.n[0].module.net.aws_subnet.main["west"] []
    "#]]
    .assert_eq(&listing(&state));
}

#[test]
fn bad_moves_change_nothing() {
    let (mut state, mut causes) = (fixture(), String::new());
    for (from, to) in [
        ("aws_instance.none", "aws_instance.app"),
        ("module.net", "module.other"),
        ("aws_instance.web", "aws_subnet.web"),
        ("aws_instance.web", "aws_instance.app[0]"),
        ("aws_instance.web[0]", "aws_instance.web[1]"),
        ("aws_instance.web", "module.m"),
        ("module.net[\"é\"]", "module.net[\"é\"]"),
    ] {
        causes += &format!(
            "{}\n",
            state.rename(&from.parse().unwrap(), &to.parse().unwrap()).unwrap_err().detail()
        );
    }
    expect![[r#"
        aws_instance.none matches nothing in the state.
        module.net matches nothing in the state.
        Cannot move aws_instance.web to aws_subnet.web: the resource types do not match.
        Cannot move aws_instance.web to aws_instance.app[0]: a whole resource moves only to a whole resource.
        Cannot move aws_instance.web[0] to aws_instance.web[1]: the state already has a resource at that address.
        Cannot move aws_instance.web to module.m: a module moves to a module, and a resource to a resource.
        Cannot move module.net["é"] to module.net["é"]: the state already has module.net["é"].
    "#]].assert_eq(&causes);
    assert_eq!(written(&state), written(&fixture()));
}

#[test]
fn a_state_from_terraform_0_12_is_read_as_opentofu_reads_it() {
    let host = "registry.opentofu.org";
    for (legacy, modern) in [
        ("provider.aws", format!(r#"provider["{host}/-/aws"]"#)),
        (
            "module.provider.provider.aws.west",
            format!(r#"module.provider.provider["{host}/-/aws"].west"#),
        ),
        ("provider.terraform", r#"provider["terraform.io/builtin/terraform"]"#.into()),
    ] {
        let file = edited(|json| {
            let object = json!({"attributes_flat": {"tags.%": "0"}, "depends_on": ["module.m"]});
            json["resources"][0]["provider"] = json!(legacy);
            json["resources"][0]["instances"][0] = object;
        });
        let resource = &written(&State::from_tfstate(&file).unwrap())["resources"][0];
        assert_eq!(resource["provider"], modern);
        assert_eq!(
            resource["instances"][0],
            json!({"schema_version": 0, "attributes_flat": {"tags.%": "0"}, "sensitive_attributes": []})
        );
    }
}

#[test]
fn an_outputs_deprecation_is_kept() {
    let file = edited(|json| json["outputs"]["names"]["deprecated"] = json!("use ids"));
    let state = State::from_tfstate(&file).unwrap();
    assert_eq!(state.output_deprecation("names"), Some("use ids"));
    assert_eq!(state.output_deprecation("token"), None);
    assert_eq!(written(&state)["outputs"]["names"]["deprecated"], "use ids");
}

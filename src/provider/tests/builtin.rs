use super::*;
use crate::addr::ProviderSource;
use crate::provider::builtin::{Builtin, RemoteOutputs};
use crate::value::{Path, Type};

/// Its outputs are what it was asked for.
fn remote() -> RemoteOutputs {
    Arc::new(|backend, config, workspace| {
        let outputs = [("at", format!("{backend}/{workspace}").into()), ("config", config)];
        Box::pin(async { Ok(Value::object(outputs)) })
    })
}

async fn start() -> Driver {
    Driver::start(&Builtin::new(remote()), json!({}), "terraform_data").await
}

#[tokio::test]
async fn data_is_created_updated_replaced_and_deleted() {
    let data = start().await;
    let created = data.create(json!({"input": "a"})).await;
    let id = created.get("id").and_then(Value::as_str).unwrap();
    assert_eq!(id.split('-').map(str::len).collect::<Vec<_>>(), [8, 4, 4, 4, 12]);
    assert_ne!(data.create(json!({})).await.get("id"), created.get("id"));
    assert_eq!(data.plan(&created, json!({"input": "a"})).await.object.value, created);

    let update = data.plan(&created, json!({"input": 1})).await;
    assert_eq!(update.object.value.get("output"), Some(&Value::unknown(Type::Number)));
    assert_eq!(
        data.apply(&created, json!({"input": 1})).await,
        data.value(json!({"id": id, "input": 1, "output": 1}))
    );

    let replacement = data.plan(&created, json!({"triggers_replace": "?"})).await;
    assert_eq!(
        (update.replace, replacement.replace),
        (vec![], vec![Path::attribute("triggers_replace")])
    );
    assert!(
        replacement
            .object
            .value
            .get("id")
            .and_then(Value::refinement)
            .is_some_and(|id| id.not_null)
    );
    assert!(replacement.object.value.get("output").is_some_and(Value::is_null));
    assert!(data.apply(&created, json!(null)).await.is_null());
    assert_eq!(
        error(&data.provider.validate(data.block(json!({"id": "x"}))).await),
        r#"The attribute "id" is read-only"#
    );
}

#[tokio::test]
async fn data_is_imported_upgraded_and_moved() {
    let data = start().await;
    assert_eq!(data.import("x").await, data.value(json!({"id": "x"})));
    assert_eq!(ok(data.upgrade(0, r#"{"id":"x","gone":1}"#).await), data.value(json!({"id": "x"})));
    assert_eq!(error(&data.upgrade(1, "{}").await), "Cannot upgrade the stored terraform_data");
    assert_eq!(
        error(&data.upgrade(0, r#"{"id":[]}"#).await),
        "The stored terraform_data does not fit its schema"
    );

    let move_from = |from_type: &str| {
        data.provider.move_object(MoveRequest {
            resource: data.resource.clone(),
            from_provider: ProviderSource::implied("null"),
            from_type: from_type.into(),
            version: 0,
            json: r#"{"id":"7","triggers":{"k":"v"}}"#.into(),
            private: None,
        })
    };
    assert_eq!(
        ok(move_from("null_resource").await).value,
        data.value(json!({"id": "7", "triggers_replace": {"k": "v"}}))
    );
    assert_eq!(error(&move_from("random_id").await), "Cannot move random_id to terraform_data");
}

#[tokio::test]
async fn remote_outputs_override_defaults() {
    let state = start().await.of("terraform_remote_state");
    let config = json!({"backend": "local", "defaults": {"at": "nowhere", "other": 1}});
    let read = ok(state.provider.read_data(state.block(config)).await);
    assert_eq!(
        read.get("outputs"),
        Some(&json!({"at": "local/default", "config": {}, "other": 1}).into())
    );
    let invalid =
        state.provider.validate(state.block(json!({"backend": "local", "config": "text"}))).await;
    assert_eq!(error(&invalid), "Invalid config for a remote state");
}

/// The expected texts are what OpenTofu 1.11.5 gives.
#[tokio::test]
async fn encoders_lay_text_out_as_opentofu_does() {
    let builtin = start().await;
    let variables = json!({
        "a": 1,
        "long_name": "x${y}%{z}$$ \n\u{1}\u{a0}é'",
        "m": {"k": [{"x": 1, "yy": -2.5}, {}, [{"z": null}], {"a b": true, "é": []}], "q": {}},
        "z": [1, [2]],
        "zz": 1e30,
    });
    let expected = r#"a         = 1
long_name = "x$${y}%%{z}$$ \n\u0001\u00a0é'"
m = {
  k = [{
    x  = 1
    yy = -2.5
    }, {}, [{
      z = null
    }], {
    "a b" = true
    é     = []
  }]
  q = {}
}
z  = [1, [2]]
zz = 1000000000000000000000000000000
"#;
    assert_eq!(ok(builtin.call("encode_tfvars", variables).await).as_str(), Some(expected));
    assert_eq!(ok(builtin.call("encode_tfvars", json!({})).await).as_str(), Some(""));
    let expression =
        ok(builtin.call("encode_expr", json!([{"a": 1}, {"bb": {"c": [[{"d": 1}], 2]}}])).await);
    let expected = "[{\n  a = 1\n  }, {\n  bb = {\n    c = [[{\n      d = 1\n    }], 2]\n  }\n}]";
    assert_eq!(expression.as_str(), Some(expected));
    assert!(
        error(&builtin.call("encode_tfvars", json!({"a b": 1})).await)
            .contains("valid variable names")
    );
    assert!(error(&builtin.call("encode_tfvars", json!([])).await).contains("needs an object"));
}

#[tokio::test]
async fn decode_tfvars_needs_a_parser() {
    assert!(
        error(&start().await.call("decode_tfvars", json!("")).await).contains("does not support")
    );
    let factory =
        Builtin::new(remote()).with_decode_tfvars(Arc::new(|text, _| Ok(text.len().into())));
    let builtin = Driver::start(&factory, json!({}), "terraform_data").await;
    assert_eq!(ok(builtin.call("decode_tfvars", json!("a=1")).await), 3.into());
}

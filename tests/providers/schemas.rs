//! Building a schema, and reading it back.

use crate::support::{acme, lines, request, start};
use expect_test::expect;
use opgraph::addr::ResourceMode;
use opgraph::provider::{Harness, SimpleProvider};
use opgraph::schema::{Attribute, Nesting, Schema};
use opgraph::state::State;
use opgraph::{Config, Engine, Type, Value};
use serde_json::json;

#[tokio::test]
async fn a_schema_reads_back() {
    let acme = start(&acme()).await;
    let offered = acme.schema();
    assert_eq!(offered.type_names(ResourceMode::Data).collect::<Vec<_>>(), ["acme_image"]);
    assert_eq!(offered.config_schema().attributes().count(), 1);
    let (name, double) = offered.functions().next().unwrap();
    assert_eq!((name, double.description()), ("double", "Twice n."));
    assert_eq!(double.parameters().collect::<Vec<_>>(), [("n", &Type::Number)]);

    let disk = offered.type_schema(ResourceMode::Managed, "acme_disk").unwrap().unwrap();
    assert_eq!((disk.current_version(), disk.description()), (1, "A disk."));
    let (name, mount) = disk.blocks().next().unwrap();
    assert_eq!((name, mount.nesting(), mount.count()), ("mount", Nesting::Set, 0..=4));
    let row = |(name, it): (&str, &Attribute)| {
        let flags =
            [it.is_required(), it.is_optional(), it.is_computed(), it.is_forcing_replacement()];
        format!("{name}: {} {flags:?} {:?} {:?}\n", it.ty(), it.default_value(), it.description())
    };
    expect![[r#"
        backup: object [false, true, true, false] Some({ days = 7 }) ""
        id: string [false, false, true, false] None ""
        is_sized: bool [false, false, true, false] None ""
        name: string [true, false, false, true] None ""
        size: number [false, true, true, false] Some(10) "In GiB."
    "#]]
    .assert_eq(&disk.attributes().map(row).collect::<String>());
}

#[tokio::test]
async fn descriptions_are_in_the_json() {
    let config = Config::parse("provider \"acme\" {}").unwrap();
    let engine = Engine::new().provider("acme", acme());
    let schemas = engine.schemas(&config, &State::default()).await.unwrap();
    let json = opgraph::render::schemas_json(&schemas).unwrap();
    for text in ["A disk.", "In GiB.", "Where it appears.", "Twice n."] {
        assert!(json.contains(&format!("\"description\":\"{text}\"")), "{json}");
    }
}

#[tokio::test]
async fn a_default_that_cannot_be_used_is_refused() {
    let number = || Attribute::optional(Type::Number);
    let wrong = [
        number().or_default("many"),
        number().or_default(Value::null(Type::Number)),
        number().or_default(1).write_only(),
    ];
    let mut said = String::new();
    for attribute in wrong {
        let settings =
            Schema::new().block("unused", Nesting::List, Schema::new().attribute("n", attribute));
        let provider = SimpleProvider::configured(settings, |_| async { Ok(()) });
        said += &lines(Harness::start(&provider, request(), json!({})).await.diagnostics());
    }
    expect![[r#"
        Error: Provider has an invalid schema. The default of "n" is wrong: a number is required.
        Error: Provider has an invalid schema. The default of "n" is wrong: it must be known, and not null.
        Error: Provider has an invalid schema. The default of "n" is wrong: a write-only attribute can have none.
    "#]].assert_eq(&said);

    let secret = Attribute::optional(Type::String).or_default(Value::from("hunter2").sensitive());
    assert!(secret.is_sensitive() && !format!("{secret:?}").contains("hunter2"));
}

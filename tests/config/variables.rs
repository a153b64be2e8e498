//! What a host can read of the declared variables.

use opgraph::{Config, Type};
use serde_json::json;

#[test]
fn types_and_defaults_are_readable_and_a_secret_default_is_marked() {
    let text = r#"
        variable "required" {}
        variable "servers" {
          type       = list(object({ name = string, port = optional(number, 80) }))
          default    = [{ name = 1 }]
          nullable   = false
          deprecated = "Use pools."
        }
        variable "password" {
          sensitive = true
          default   = "hunter2"
        }
        variable "unfit" {
          sensitive = true
          default   = "hunter2" + 1
        }"#;
    let config = Config::parse(text).unwrap();
    let [required, servers, password, unfit] = config.variables().collect::<Vec<_>>()[..] else {
        panic!("there are four variables");
    };
    assert_eq!(required.ty(), Type::Dynamic);
    assert_eq!(required.default_value().unwrap(), None);
    assert!(required.is_nullable());

    let server = Type::object([("name", Type::String), ("port", Type::Number)]);
    assert_eq!(servers.ty(), Type::list(server));
    let default = servers.default_value().unwrap().unwrap();
    assert_eq!(default.to_json().unwrap(), json!([{"name": "1", "port": 80}]));
    assert!(!servers.is_nullable());
    assert_eq!(servers.deprecation(), Some("Use pools."));

    let default = password.default_value().unwrap().unwrap();
    assert!(default.is_sensitive());
    let error = unfit.default_value().unwrap_err();
    assert!(!format!("{password:?} {default:?} {default} {error} {error:?}").contains("hunter2"));
}

//! What a change does to each attribute, as data that holds no secret.
//!
//! A [`Diff`] is read from the same tree that a plan's text is printed from. Whatever is sensitive or
//! ephemeral on either side of a change is hidden on both, with the keys and the size of a collection.
//!
//! ```
//! use opgraph::config::build::{Resource, expr};
//! use opgraph::diff::Side;
//! use opgraph::{Config, Engine, PlanOptions};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let login = expr(r#"{ user = "ada", password = sensitive("hunter2") }"#);
//! let config = Config::builder()
//!     .resource(Resource::new("terraform_data", "login").set("triggers_replace", login))
//!     .build()?;
//! let plan = Engine::new().plan(&config, PlanOptions::new()).await?;
//!
//! let diff = plan.changes()[0].diff();
//! assert_eq!(
//!     diff.to_string(),
//!     "+ id = (known after apply)\n\
//!      + triggers_replace.password = (sensitive value)\n\
//!      + triggers_replace.user = \"ada\"\n"
//! );
//! assert_eq!(diff.attributes()[1].after(), &Side::Sensitive);
//! assert!(!serde_json::to_string(&diff)?.contains("hunter2"));
//! # Ok(())
//! # }
//! ```

mod flatten;
mod json;
mod model;
mod noise;
pub(crate) mod tree;

pub use model::{AttributeDiff, Diff, Edit, Side};
pub(crate) use noise::is_noise;

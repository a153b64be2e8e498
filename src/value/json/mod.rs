//! Values and types as JSON. Numbers stay exact, and every decoder bounds its depth.

mod plain;
mod redacted;
mod stored;
mod typed;
mod types;

use super::ValueError;
use crate::json;

type Read<T> = Result<T, ValueError>;

impl From<json::Error> for ValueError {
    fn from(error: json::Error) -> Self {
        Self::new(error.to_string())
    }
}

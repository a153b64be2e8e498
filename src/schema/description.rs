//! What a provider says about a part of its schema, for people to read.

use std::sync::Arc;

/// Only `providers schema` shows it, so saved plans leave it out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Description {
    pub text: Arc<str>,
    pub is_markdown: bool,
}

impl Description {
    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), is_markdown: false }
    }
}

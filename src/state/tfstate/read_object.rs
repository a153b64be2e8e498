//! Reads one entry of a resource's `instances`, sharing what repeats between entries.

use super::json::{Text, cause, compact, extra, open_struct, text};
use crate::addr::{BlockAddr, ProviderAddr, ProviderSource};
use crate::collections::Map;
use crate::provider::{Identity, Private};
use crate::state::{Attached, Dependencies, Object};
use crate::value::{Path, PathStep};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::borrow::Cow;

// `depends_on` is what Terraform 0.12 had before `dependencies`. It is read only to be dropped.
open_struct! {
    pub(super) struct RawObject<'a> {
        index_key: &'a RawValue,
        schema_version: u64,
        attributes: &'a RawValue,
        sensitive_attributes: &'a RawValue,
        private: Text<'a>,
        dependencies: &'a RawValue,
        create_before_destroy: bool,
        status: Text<'a>,
        deposed: Text<'a>,
        provider: Text<'a>,
        opgraph_provider: Text<'a>,
        identity_schema_version: u64,
        identity: &'a RawValue,
        attributes_flat: &'a RawValue,
        depends_on: &'a RawValue,
    }
}

#[derive(Default)]
pub(in crate::state) struct ObjectReader<'a> {
    providers: Map<Box<str>, ProviderAddr>,
    blocks: Map<Cow<'a, str>, BlockAddr>,
    dependencies: Map<&'a str, Dependencies>,
    last_private: (String, Private),
}

impl<'a> ObjectReader<'a> {
    /// An object that names its own provider, as the journal holds it.
    pub fn standalone(&mut self, json: &'a RawValue) -> Result<Object, String> {
        self.object(&serde_json::from_str(json.get()).map_err(cause)?, "")
    }

    /// The error continues a sentence that begins with the object's address.
    pub(super) fn object(
        &mut self,
        raw: &RawObject<'a>,
        resource_provider: &str,
    ) -> Result<Object, String> {
        let attributes = match raw.attributes.or(raw.attributes_flat) {
            Some(json) if json.get().starts_with('{') => compact(json),
            Some(_) => return Err("has attributes that are not a JSON object".into()),
            None => "{}".into(),
        };
        let mut extra = extra(&raw.unknown);
        if raw.attributes.is_none() && raw.attributes_flat.is_some() {
            extra = extra.of_flatmap();
        }
        let tainted = match text(&raw.status) {
            "" => false,
            "tainted" => true,
            other => return Err(format!("has the unknown status {other:?}")),
        };
        let providers = [text(&raw.opgraph_provider), text(&raw.provider), resource_provider];
        let provider =
            providers.into_iter().find(|name| !name.is_empty()).ok_or("has no provider")?;
        let identity = raw.identity.map(|json| {
            Identity {
                schema_version: raw.identity_schema_version.unwrap_or(0),
                json: compact(json).into(),
            }
            .into()
        });
        let attached = Attached {
            sensitive_paths: paths(raw.sensitive_attributes)
                .ok_or("has malformed sensitive_attributes")?,
            private: self.private(text(&raw.private))?,
            identity,
            extra,
        };
        Ok(Object {
            provider: self.provider(provider)?,
            attributes: (&*attributes).into(),
            schema_version: raw.schema_version.unwrap_or(0),
            tainted,
            create_before_destroy: raw.create_before_destroy == Some(true),
            dependencies: self.dependencies(raw.dependencies.map_or("[]", RawValue::get))?,
            attachments: attached.into(),
        })
    }

    fn provider(&mut self, text: &str) -> Result<ProviderAddr, String> {
        if let Some(known) = self.providers.get(text) {
            return Ok(known.clone());
        }
        let provider = text.parse().ok().or_else(|| legacy_provider(text));
        let provider =
            provider.ok_or_else(|| format!("has the malformed provider address {text:?}"))?;
        self.providers.insert(text.into(), provider.clone());
        Ok(provider)
    }

    fn private(&mut self, base64: &str) -> Result<Private, String> {
        if self.last_private.0 != base64 {
            let bytes = BASE64_STANDARD
                .decode(base64)
                .map_err(|_| "has private data that is not base64")?;
            self.last_private = (base64.to_owned(), (!bytes.is_empty()).then(|| bytes.into()));
        }
        Ok(self.last_private.1.clone())
    }

    fn dependencies(&mut self, json: &'a str) -> Result<Dependencies, String> {
        if let Some(known) = self.dependencies.get(json) {
            return Ok(known.clone());
        }
        let names: Vec<Text<'a>> =
            serde_json::from_str(json).map_err(|_| "has malformed dependencies")?;
        let mut blocks =
            names.into_iter().map(|name| self.block(name.0)).collect::<Result<Vec<_>, _>>()?;
        blocks.sort();
        blocks.dedup();
        Ok(self.dependencies.entry(json).or_insert(blocks.into()).clone())
    }

    fn block(&mut self, name: Cow<'a, str>) -> Result<BlockAddr, String> {
        if let Some(known) = self.blocks.get(&name) {
            return Ok(known.clone());
        }
        let block = name.parse().map_err(|_| format!("has the malformed dependency {name:?}"))?;
        Ok(self.blocks.entry(name).or_insert(block).clone())
    }
}

/// An address from before Terraform 0.13, such as `module.app.provider.aws.west`. It names no publisher,
/// so its provider gets the namespace `-`, as in OpenTofu.
fn legacy_provider(text: &str) -> Option<ProviderAddr> {
    let parts: Vec<&str> = text.split('.').collect();
    let calls = parts.chunks(2).take_while(|pair| pair[0] == "module").count();
    let (module, rest) = parts.split_at_checked(2 * calls)?;
    let (name, alias) = match rest {
        ["provider", name] => (*name, None),
        ["provider", name, alias] => (*name, Some(*alias)),
        _ => return None,
    };
    let provider = match name {
        "terraform" => format!("provider[\"{}\"]", ProviderSource::builtin()),
        _ => format!("provider[\"-/{name}\"]"),
    };
    let parts = module.iter().copied().chain([provider.as_str()]).chain(alias);
    parts.collect::<Vec<&str>>().join(".").parse().ok()
}

#[derive(Deserialize)]
struct RawStep<'a> {
    #[serde(borrow)]
    r#type: Text<'a>,
    value: &'a RawValue,
}

#[derive(Deserialize)]
struct RawKey<'a> {
    #[serde(borrow)]
    value: &'a RawValue,
}

fn paths(json: Option<&RawValue>) -> Option<Vec<Path>> {
    let raw: Vec<Vec<RawStep<'_>>> = serde_json::from_str(json.map_or("[]", RawValue::get)).ok()?;
    let mut paths = raw.iter().map(|steps| path(steps)).collect::<Option<Vec<Path>>>()?;
    paths.sort();
    paths.dedup();
    Some(paths)
}

fn path(raw: &[RawStep<'_>]) -> Option<Path> {
    let name = |json: &RawValue| {
        serde_json::from_str::<Text<'_>>(json.get()).ok().map(|name| (&*name.0).into())
    };
    let mut steps = Vec::with_capacity(raw.len());
    for step in raw {
        match &*step.r#type.0 {
            "get_attr" => steps.push(PathStep::Attribute(name(step.value)?)),
            "index" => {
                let key = serde_json::from_str::<RawKey<'_>>(step.value.get()).ok()?.value;
                if let Ok(index) = key.get().parse() {
                    steps.push(PathStep::Index(index));
                } else if let Some(name) = name(key) {
                    steps.push(PathStep::Key(name));
                } else {
                    // An element of a set, which makes the whole set sensitive.
                    break;
                }
            }
            _ => return None,
        }
    }
    Some(steps.into_iter().collect())
}

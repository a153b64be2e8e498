//! Reads one entry of a resource's `instances`, sharing what repeats between entries.

use super::json::{Text, cause, compact, extra, open_struct, text};
use crate::addr::{BlockAddr, Map, ProviderAddr};
use crate::provider::{Identity, Private};
use crate::state::{Dependencies, Object};
use crate::value::{Path, PathStep};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::borrow::Cow;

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
        let attributes = match (raw.attributes, raw.attributes_flat) {
            (Some(json), _) if json.get().starts_with('{') => compact(json),
            (Some(_), _) => return Err("has attributes that are not a JSON object".into()),
            (None, Some(_)) => return Err(FLATMAP.into()),
            (None, None) => "{}".into(),
        };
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
        Ok(Object {
            provider: self.provider(provider)?,
            attributes: (&*attributes).into(),
            schema_version: raw.schema_version.unwrap_or(0),
            sensitive_paths: paths(raw.sensitive_attributes)
                .ok_or("has malformed sensitive_attributes")?,
            private: self.private(text(&raw.private))?,
            identity,
            tainted,
            create_before_destroy: raw.create_before_destroy == Some(true),
            dependencies: self.dependencies(raw.dependencies.map_or("[]", RawValue::get))?,
            extra: extra(&raw.unknown),
        })
    }

    fn provider(&mut self, text: &str) -> Result<ProviderAddr, String> {
        if let Some(known) = self.providers.get(text) {
            return Ok(known.clone());
        }
        let provider: ProviderAddr = text.parse().map_err(|_| {
            format!(
                "has the provider address {text:?}, which is malformed or older than Terraform 0.13"
            )
        })?;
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

const FLATMAP: &str = "has its attributes in the flatmap form of Terraform 0.11, which is not supported; \
                       a refresh with OpenTofu upgrades them";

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

fn paths(json: Option<&RawValue>) -> Option<Box<[Path]>> {
    let raw: Vec<Vec<RawStep<'_>>> = serde_json::from_str(json.map_or("[]", RawValue::get)).ok()?;
    let mut paths = raw.iter().map(|steps| path(steps)).collect::<Option<Vec<Path>>>()?;
    paths.sort();
    paths.dedup();
    Some(paths.into())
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
                match key
                    .get()
                    .parse()
                    .ok()
                    .map(PathStep::Index)
                    .or_else(|| name(key).map(PathStep::Key))
                {
                    Some(step) => steps.push(step),
                    // An element of a set, which makes the whole set sensitive.
                    None => break,
                }
            }
            _ => return None,
        }
    }
    Some(steps.into_iter().collect())
}

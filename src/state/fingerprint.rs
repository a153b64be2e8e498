//! A hash of a state's content. Saved plans and journals hold it, so it must never change.

use super::objects::Objects;
use super::{Dependencies, Object, State, tfstate};
use crate::addr::{BlockAddr, StableHash};
use crate::json::{Escaping, Writer};
use crate::value::{Path, PathStep};
use std::sync::Arc;

impl State {
    /// Changes whenever objects or outputs do, even if another tool forgot to raise the serial.
    /// Stable across a write and a read, and across releases.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hash = StableHash(self.objects.remembered_hash(|| of_objects(&self.objects)));
        for (name, value) in self.outputs.iter() {
            let mut json = String::new();
            tfstate::write_output(value, &mut Writer::new(&mut json, Escaping::Go));
            hash.text(name).text(&json);
        }
        hash.0
    }
}

fn of_objects(objects: &Objects) -> u64 {
    let mut hash = StableHash::default();
    let mut last: Option<(&Dependencies, u64)> = None;
    for (addr, object) in objects.iter() {
        hash.resource(addr.instance.module(), addr.instance.resource().name())
            .key(addr.instance.key());
        add_object(hash.text(&addr.deposed.map(|key| key.to_string()).unwrap_or_default()), object);
        let dependencies = match last {
            Some((shared, hash)) if Arc::ptr_eq(shared, &object.dependencies) => hash,
            _ => any_order(object.dependencies.iter().map(BlockAddr::stable_hash)),
        };
        last = Some((&object.dependencies, dependencies));
        hash.word(dependencies);
    }
    hash.0
}

fn of_path(path: &Path) -> u64 {
    let mut hash = StableHash::default();
    for step in path.steps() {
        match step {
            PathStep::Attribute(name) | PathStep::Key(name) => hash.word(0).text(name),
            PathStep::Index(index) => hash.word(1).word(*index as u64),
        };
    }
    hash.word(2).0
}

fn any_order(hashes: impl Iterator<Item = u64>) -> u64 {
    hashes.fold(0, u64::wrapping_add)
}

fn add_object(hash: &mut StableHash, object: &Object) {
    let provider = object.provider.config();
    let source = object.provider.source();
    hash.module(&provider.module).text(source.host()).text(source.namespace()).text(source.name());
    hash.text(provider.alias.as_deref().unwrap_or_default()).key(object.provider.key());
    hash.text(&object.attributes).word(object.schema_version);
    hash.word(any_order(object.attachments.sensitive_paths.iter().map(of_path)));
    hash.bytes(object.attachments.private.as_deref().unwrap_or_default());
    if let Some(identity) = &object.attachments.identity {
        hash.word(identity.schema_version).text(&identity.json);
    }
    hash.word(u64::from(object.tainted) << 1 | u64::from(object.create_before_destroy));
}

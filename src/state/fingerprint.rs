//! A hash of a state's content. Saved plans and journals hold it, so it must never change.

use super::{Dependencies, Object, State, tfstate};
use crate::addr::{InstanceKey, ModuleAddr, ResourceMode, ResourceName};
use crate::value::{Path, PathStep};
use std::sync::Arc;

impl State {
    /// Changes whenever objects or outputs do, even if another tool forgot to raise the serial.
    /// Stable across a write and a read, and across releases.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hash = Hash::default();
        let mut last: Option<(&Dependencies, u64)> = None;
        for (addr, object) in self.objects.iter() {
            hash.resource(addr.instance.module(), addr.instance.resource().name()).key(addr.instance.key());
            hash.text(&addr.deposed.map(|key| key.to_string()).unwrap_or_default()).object(object);
            let known = last.filter(|(shared, _)| Arc::ptr_eq(shared, &object.dependencies));
            let dependencies = known.map_or_else(|| of_dependencies(&object.dependencies), |(_, hash)| hash);
            last = Some((&object.dependencies, dependencies));
            hash.word(dependencies);
        }
        for (name, value) in self.outputs.iter() {
            let mut json = String::new();
            tfstate::write_output(value, &Default::default(), &mut json);
            hash.text(name).text(&json);
        }
        hash.0
    }
}

fn of_dependencies(dependencies: &Dependencies) -> u64 {
    any_order(dependencies.iter().map(|block| Hash::default().resource(block.module(), block.name()).0))
}

fn of_path(path: &Path) -> u64 {
    let mut hash = Hash::default();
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

/// Detects accidents, not forgery. Written out because no hasher at hand promises stable output.
#[derive(Default)]
struct Hash(u64);

impl Hash {
    fn word(&mut self, word: u64) -> &mut Self {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed = (self.0 ^ word).wrapping_add(ODD).wrapping_mul(ODD);
        self.0 = mixed ^ (mixed >> 29);
        self
    }

    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        let (words, rest) = bytes.as_chunks::<8>();
        for word in words {
            self.word(u64::from_le_bytes(*word));
        }
        self.word(rest.iter().fold(0, |word, byte| word << 8 | u64::from(*byte))).word(bytes.len() as u64)
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    fn key(&mut self, key: &InstanceKey) -> &mut Self {
        match key {
            InstanceKey::None => self.word(0),
            InstanceKey::Index(index) => self.word(1).word(*index),
            InstanceKey::Name(name) => self.word(2).text(name),
        }
    }

    fn module(&mut self, module: &ModuleAddr) -> &mut Self {
        for step in module.steps() {
            self.text(&step.call).key(&step.key);
        }
        self.word(module.steps().len() as u64)
    }

    fn resource(&mut self, module: &ModuleAddr, name: &ResourceName) -> &mut Self {
        let mode = match name.mode {
            ResourceMode::Managed => 0,
            ResourceMode::Data => 1,
            ResourceMode::Ephemeral => 2,
        };
        self.module(module).word(mode).text(&name.type_name).text(&name.name)
    }

    fn object(&mut self, object: &Object) -> &mut Self {
        let (provider, source) = (object.provider.config(), object.provider.source());
        self.module(&provider.module).text(source.host()).text(source.namespace()).text(source.name());
        self.text(provider.alias.as_deref().unwrap_or_default()).key(object.provider.key());
        self.text(&object.attributes).word(object.schema_version);
        self.word(any_order(object.sensitive_paths.iter().map(of_path)));
        self.bytes(object.private.as_deref().unwrap_or_default());
        if let Some(identity) = &object.identity {
            self.word(identity.schema_version).text(&identity.json);
        }
        self.word(u64::from(object.tainted) << 1 | u64::from(object.create_before_destroy))
    }
}

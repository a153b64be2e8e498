//! A hash that is the same in every process. Saved plans and journals hold it, so it must never change.

use super::{InstanceKey, ModuleAddr, ResourceMode, ResourceName};

/// Detects accidents, not forgery. Written out because no hasher at hand promises stable output.
#[derive(Default)]
pub(crate) struct StableHash(pub u64);

impl StableHash {
    pub fn word(&mut self, word: u64) -> &mut Self {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed = (self.0 ^ word).wrapping_add(ODD).wrapping_mul(ODD);
        self.0 = mixed ^ (mixed >> 29);
        self
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        let (words, rest) = bytes.as_chunks::<8>();
        for word in words {
            self.word(u64::from_le_bytes(*word));
        }
        self.word(rest.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)))
            .word(bytes.len() as u64)
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    pub fn key(&mut self, key: &InstanceKey) -> &mut Self {
        match key {
            InstanceKey::None => self.word(0),
            InstanceKey::Index(index) => self.word(1).word(*index),
            InstanceKey::Name(name) => self.word(2).text(name),
        }
    }

    pub fn module(&mut self, module: &ModuleAddr) -> &mut Self {
        for step in module.steps() {
            self.text(&step.call).key(&step.key);
        }
        self.word(module.steps().len() as u64)
    }

    pub fn resource(&mut self, module: &ModuleAddr, name: &ResourceName) -> &mut Self {
        let mode = match name.mode {
            ResourceMode::Managed => 0,
            ResourceMode::Data => 1,
            ResourceMode::Ephemeral => 2,
        };
        self.module(module).word(mode).text(&name.type_name).text(&name.name)
    }
}

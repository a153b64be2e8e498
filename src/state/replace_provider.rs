//! Handing objects from one provider to another, such as a fork of it.

use super::{Object, State};
use crate::addr::{ObjectAddr, ProviderConfigAddr, ProviderSource};
use std::sync::Arc;

impl State {
    /// Makes every object of the provider `from` one of `to`, and returns their addresses. Each keeps the
    /// module, alias and key of its provider configuration.
    pub fn replace_provider(
        &mut self,
        from: &ProviderSource,
        to: &ProviderSource,
    ) -> Vec<ObjectAddr> {
        let mut replaced = Vec::new();
        for (address, object) in self.clone().objects() {
            let provider = object.provider();
            if provider.source() != from {
                continue;
            }
            let config = ProviderConfigAddr { source: to.clone(), ..provider.config().clone() };
            let provider = config.instance(provider.key().clone());
            self.set(address.clone(), Some(Arc::new(Object { provider, ..object.clone() })));
            replaced.push(address.clone());
        }
        replaced
    }
}

//! Bounds on input, so that a mistake is refused quickly instead of exhausting the host.

/// Bounds on what a configuration may ask for. The defaults are well above real use.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How deeply expressions, blocks and computed values may nest.
    pub nesting: usize,
    /// The size in bytes of one configuration, variable or template file.
    pub file_size: u64,
    /// How deeply modules may call modules.
    pub module_depth: usize,
    /// The number of resource and module instances in one plan.
    pub instances: usize,
    /// The number of elements in one computed collection.
    pub collection_size: usize,
    /// The size in bytes of one computed string.
    pub string_size: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            nesting: 128,
            file_size: 256 << 20,
            module_depth: 64,
            instances: 5_000_000,
            collection_size: 5_000_000,
            string_size: 256 << 20,
        }
    }
}

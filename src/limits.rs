//! Bounds on input, so that a mistake is refused quickly instead of exhausting the host.

/// Bounds on what a configuration may ask for. The defaults are well above real use.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How deeply expressions, blocks and computed values may nest. It cannot be raised, as the default is
    /// what a thread's stack is known to hold.
    pub nesting: usize,
    /// The size in bytes of a configuration or variable file, or of a file that a function reads whole.
    pub file_size: u64,
    /// How deeply modules may call modules; at most 128.
    pub module_depth: usize,
    /// The number of resource and module instances in one plan.
    pub instances: usize,
    /// The number of elements in one computed collection.
    pub collection_size: usize,
    /// The size in bytes of one computed string.
    pub string_size: usize,
    /// The work of all the evaluations of one load, plan or apply; by default there is no bound. Each
    /// expression and each round of a loop is a step, and so is each element or 32 bytes that a function
    /// takes or gives. The exact count may change between releases, so leave a wide margin.
    pub evaluation_steps: u64,
}

impl Limits {
    pub(crate) const MOST_NESTING: usize = 128;
    pub(crate) const MOST_MODULE_DEPTH: usize = crate::addr::ModuleAddr::MOST_DEPTH;

    pub(crate) fn nesting(&self) -> usize {
        self.nesting.min(Self::MOST_NESTING)
    }

    pub(crate) fn module_depth(&self) -> usize {
        self.module_depth.min(Self::MOST_MODULE_DEPTH)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            nesting: Self::MOST_NESTING,
            file_size: 256 << 20,
            module_depth: 64,
            instances: 5_000_000,
            collection_size: 5_000_000,
            string_size: 256 << 20,
            evaluation_steps: u64::MAX,
        }
    }
}

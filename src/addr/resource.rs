//! Resources, from the block in the configuration down to one stored object.

use super::{InstanceKey, ModuleAddr, Name, StableHash};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// Which kind of block declares a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ResourceMode {
    /// A `data` block.
    Data,
    /// An `ephemeral` block.
    Ephemeral,
    /// A `resource` block.
    Managed,
}

/// A resource as its own module names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ResourceName {
    pub mode: ResourceMode,
    pub type_name: Name,
    pub name: Name,
}

impl ResourceName {
    fn pieces(&self) -> [&str; 4] {
        let prefix = match self.mode {
            ResourceMode::Data => "data.",
            ResourceMode::Ephemeral => "ephemeral.",
            ResourceMode::Managed => "",
        };
        [prefix, &self.type_name, ".", &self.name]
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces().into_iter().try_for_each(|piece| f.write_str(piece))
    }
}

/// A resource in one module instance: all its instances together.
#[derive(Clone)]
pub(crate) struct ResourceAddr(Arc<Hashed>);

/// How many bytes of a name are copied into its address.
const HEAD: usize = 16;

struct Hashed {
    hash: u64,
    /// The start of the name, which settles most comparisons without a trip to the name's own memory.
    head: [u8; HEAD],
    module: ModuleAddr,
    name: ResourceName,
}

impl ResourceAddr {
    pub fn new(module: ModuleAddr, name: ResourceName) -> Self {
        let hash = StableHash::default().resource(&module, &name).0;
        let mut head = [0; HEAD];
        let length = name.name.len().min(HEAD);
        head[..length].copy_from_slice(&name.name.as_bytes()[..length]);
        Self(Arc::new(Hashed { hash, head, module, name }))
    }

    pub fn module(&self) -> &ModuleAddr {
        &self.0.module
    }

    pub fn name(&self) -> &ResourceName {
        &self.0.name
    }

    pub fn instance(&self, key: InstanceKey) -> InstanceAddr {
        InstanceAddr(Arc::new(Keyed { resource: self.clone(), key }))
    }

    pub fn block(&self) -> BlockAddr {
        if self.module().has_keys() {
            BlockAddr(Self::new(self.module().without_keys(), self.name().clone()))
        } else {
            BlockAddr(self.clone())
        }
    }
}

impl Hash for ResourceAddr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl PartialEq for ResourceAddr {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.0.hash == other.0.hash && self.cmp(other).is_eq())
    }
}

impl Eq for ResourceAddr {}

impl Ord for ResourceAddr {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.0, &other.0) { Ordering::Equal } else { self.0.compare(&other.0) }
    }
}

impl Hashed {
    fn compare(&self, other: &Self) -> Ordering {
        let ours = &self.name;
        let theirs = &other.name;
        let compare =
            |a: &Name, b: &Name| if Arc::ptr_eq(a, b) { Ordering::Equal } else { a.cmp(b) };
        (&self.module, ours.mode)
            .cmp(&(&other.module, theirs.mode))
            .then_with(|| compare(&ours.type_name, &theirs.type_name))
            .then_with(|| u128::from_be_bytes(self.head).cmp(&u128::from_be_bytes(other.head)))
            .then_with(|| match ours.name.len().min(theirs.name.len()) {
                ..=HEAD => ours.name.len().cmp(&theirs.name.len()),
                _ => compare(&ours.name, &theirs.name),
            })
    }
}

impl PartialOrd for ResourceAddr {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for ResourceAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.module().write_prefix(f)?;
        self.name().fmt(f)
    }
}

/// A resource block in the configuration, across all module instances. Dependencies name these.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BlockAddr(ResourceAddr);

impl BlockAddr {
    /// The module's path, which has no keys.
    pub fn module(&self) -> &ModuleAddr {
        self.0.module()
    }

    pub fn name(&self) -> &ResourceName {
        self.0.name()
    }

    pub fn stable_hash(&self) -> u64 {
        self.0.0.hash
    }

    /// Adds what `Display` gives, at a fraction of the cost.
    pub fn push_to(&self, text: &mut String) {
        for step in self.module().steps() {
            text.extend(["module.", &step.call, "."]);
        }
        text.extend(self.name().pieces());
    }

    /// The block's resource in one instance of its module.
    pub fn within(&self, module: &ModuleAddr) -> ResourceAddr {
        if module.has_keys() {
            ResourceAddr::new(module.clone(), self.name().clone())
        } else {
            self.0.clone()
        }
    }
}

impl fmt::Display for BlockAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One resource instance, such as `module.network.aws_subnet.private[2]`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceAddr(Arc<Keyed>);

/// Held once, though an instance's change, steps, object and outcome all name it.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Keyed {
    resource: ResourceAddr,
    key: InstanceKey,
}

impl InstanceAddr {
    /// The module instance that holds it.
    pub fn module(&self) -> &ModuleAddr {
        self.resource().module()
    }

    /// The kind of block that declares it.
    pub fn mode(&self) -> ResourceMode {
        self.resource().name().mode
    }

    /// The resource type, such as `aws_subnet`.
    pub fn type_name(&self) -> &str {
        &self.resource().name().type_name
    }

    /// The block's name, such as `private`.
    pub fn name(&self) -> &str {
        &self.resource().name().name
    }

    /// The instance's key.
    pub fn key(&self) -> &InstanceKey {
        &self.0.key
    }

    pub(crate) fn resource(&self) -> &ResourceAddr {
        &self.0.resource
    }

    pub(crate) fn object(&self, deposed: Option<DeposedKey>) -> ObjectAddr {
        ObjectAddr { instance: self.clone(), deposed }
    }
}

impl fmt::Display for InstanceAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.resource().fmt(f)?;
        self.key().fmt(f)
    }
}

/// Names an object that a replacement has set aside. Prints as eight hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeposedKey(pub(super) u32);

impl DeposedKey {
    /// The lowest key that is not among these, which are in order.
    pub(crate) fn first_unused(used: impl Iterator<Item = Self>) -> Self {
        let mut free = 1;
        for Self(key) in used {
            if key == free {
                free += 1;
            }
        }
        Self(free)
    }
}

impl fmt::Display for DeposedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

/// One object: an instance's current one, or one of its deposed ones.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectAddr {
    pub(crate) instance: InstanceAddr,
    pub(crate) deposed: Option<DeposedKey>,
}

impl ObjectAddr {
    /// The instance that the object belongs to.
    pub fn instance(&self) -> &InstanceAddr {
        &self.instance
    }

    /// The object's key, unless it is the current one.
    pub fn deposed(&self) -> Option<DeposedKey> {
        self.deposed
    }
}

impl From<InstanceAddr> for ObjectAddr {
    fn from(instance: InstanceAddr) -> Self {
        Self { instance, deposed: None }
    }
}

impl fmt::Display for ObjectAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.instance.fmt(f)?;
        self.deposed.map_or(Ok(()), |key| write!(f, " (deposed object {key})"))
    }
}

debug_as_display!(ResourceAddr, BlockAddr, InstanceAddr, DeposedKey, ObjectAddr);

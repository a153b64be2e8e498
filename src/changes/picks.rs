//! Which instances each computed key names, in a plan that is pipelined.

use crate::addr::{InstanceKey, ModuleAddr};
use crate::analysis::NodeId;
use crate::collections::Map;

/// One reference, as one instance of a declaration evaluates it.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Reader {
    pub node: NodeId,
    /// The reference's position among the node's needs.
    pub need: usize,
    pub module: ModuleAddr,
    /// Only a resource's instances have one.
    pub key: InstanceKey,
}

/// A reader that is not listed may read any instance.
pub(crate) type Picks = Map<Reader, Vec<InstanceKey>>;

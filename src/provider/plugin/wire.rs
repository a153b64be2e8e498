//! The messages of the plugin protocol, with only the fields that are used.
//!
//! Protocols 5 and 6 number their fields alike, except in an attribute.

use bytes::Bytes;

/// Declares messages whose fields are written `TAG name: Type [what prost calls it]`.
macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident { $($tag:tt $field:ident: $ty:ty [$($kind:tt)*],)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, prost::Message)]
        pub(super) struct $name {
            $(#[prost($($kind)*, tag = $tag)] pub $field: $ty,)*
        }
    )*};
}

messages! {
    /// A value, in either encoding.
    Dynamic {
        1 msgpack: Bytes [bytes = "bytes"],
        2 json: Bytes [bytes = "bytes"],
    }
    Problem {
        1 severity: i32 [int32],
        2 summary: String [string],
        3 detail: String [string],
        4 attribute: Option<AttributePath> [message, optional],
    }
    AttributePath {
        1 steps: Vec<Step> [message, repeated],
    }
    /// One of the three is set.
    Step {
        1 attribute: Option<String> [string, optional],
        2 key: Option<String> [string, optional],
        3 index: Option<i64> [int64, optional],
    }
    RawState {
        1 json: Bytes [bytes = "bytes"],
    }
    IdentityData {
        1 data: Option<Dynamic> [message, optional],
    }
    Timestamp {
        1 seconds: i64 [int64],
        2 nanos: i32 [int32],
    }
    ClientCapabilities {
        1 deferral_allowed: bool [bool],
        2 write_only: bool [bool],
    }
    Deferred {
        1 reason: i32 [int32],
    }
    ServerCapabilities {
        1 plans_deletes: bool [bool],
        2 schema_call_optional: bool [bool],
        3 moves: bool [bool],
    }
    /// An entry of a map whose message is decoded only if it is needed.
    Entry {
        1 name: String [string],
        2 message: Bytes [bytes = "bytes"],
    }
    Schema {
        1 version: i64 [int64],
        2 block: Option<Block> [message, optional],
    }
    /// Each attribute is an [`Attribute`] and, in the same bytes, an [`AttributeIn5`] or [`AttributeIn6`].
    Block {
        2 attributes: Vec<Bytes> [bytes = "bytes", repeated],
        3 blocks: Vec<NestedBlock> [message, repeated],
        4 description: Bytes [bytes = "bytes"],
        5 description_kind: i32 [int32],
        6 deprecated: bool [bool],
    }
    Attribute {
        1 name: String [string],
        2 ty: Bytes [bytes = "bytes"],
        3 description: Bytes [bytes = "bytes"],
        4 required: bool [bool],
        5 optional: bool [bool],
        6 computed: bool [bool],
        7 sensitive: bool [bool],
        8 description_kind: i32 [int32],
        9 deprecated: bool [bool],
    }
    AttributeIn5 {
        10 write_only: bool [bool],
    }
    AttributeIn6 {
        10 nested: Option<NestedAttributes> [message, optional],
        11 write_only: bool [bool],
    }
    NestedAttributes {
        1 attributes: Vec<Bytes> [bytes = "bytes", repeated],
        3 nesting: i32 [int32],
    }
    NestedBlock {
        1 name: String [string],
        2 block: Option<Block> [message, optional],
        3 nesting: i32 [int32],
        4 min_items: i64 [int64],
        5 max_items: i64 [int64],
    }
    IdentitySchema {
        1 version: i64 [int64],
        2 attributes: Vec<IdentityAttribute> [message, repeated],
    }
    IdentityAttribute {
        1 name: String [string],
        2 ty: Bytes [bytes = "bytes"],
    }
    Function {
        1 parameters: Vec<Parameter> [message, repeated],
        2 variadic: Option<Parameter> [message, optional],
        3 returns: Option<Returns> [message, optional],
        4 summary: Bytes [bytes = "bytes"],
        5 description: Bytes [bytes = "bytes"],
    }
    Parameter {
        1 name: String [string],
        2 ty: Bytes [bytes = "bytes"],
        3 allow_null: bool [bool],
        4 allow_unknown: bool [bool],
        5 description: Bytes [bytes = "bytes"],
    }
    Returns {
        1 ty: Bytes [bytes = "bytes"],
    }
    SchemaReply {
        1 config: Option<Schema> [message, optional],
        2 managed: Vec<Entry> [message, repeated],
        3 data: Vec<Entry> [message, repeated],
        4 problems: Vec<Problem> [message, repeated],
        5 meta: Option<Schema> [message, optional],
        6 capabilities: Option<ServerCapabilities> [message, optional],
        7 functions: Vec<Entry> [message, repeated],
        8 ephemeral: Vec<Entry> [message, repeated],
    }
    /// The reply that lists identity schemas, and the one that lists functions.
    EntriesReply {
        1 entries: Vec<Entry> [message, repeated],
        2 problems: Vec<Problem> [message, repeated],
    }
    /// The reply to the calls that give nothing back.
    PlainReply {
        1 problems: Vec<Problem> [message, repeated],
    }
    ValidateProviderRequest {
        1 config: Option<Dynamic> [message, optional],
    }
    /// Protocol 5 also sends a prepared configuration, which OpenTofu does not use.
    ValidateProviderReply {
        2 problems: Vec<Problem> [message, repeated],
    }
    ConfigureRequest {
        1 engine_version: String [string],
        2 config: Option<Dynamic> [message, optional],
        3 capabilities: Option<ClientCapabilities> [message, optional],
    }
    /// To validate a block or open an ephemeral resource.
    ConfigRequest {
        1 type_name: String [string],
        2 config: Option<Dynamic> [message, optional],
        3 capabilities: Option<ClientCapabilities> [message, optional],
    }
    UpgradeRequest {
        1 type_name: String [string],
        2 version: i64 [int64],
        3 stored: Option<RawState> [message, optional],
    }
    UpgradeReply {
        1 state: Option<Dynamic> [message, optional],
        2 problems: Vec<Problem> [message, repeated],
    }
    MoveRequest {
        1 from_provider: String [string],
        2 from_type: String [string],
        3 version: i64 [int64],
        4 stored: Option<RawState> [message, optional],
        5 type_name: String [string],
        6 private: Bytes [bytes = "bytes"],
    }
    MoveReply {
        1 state: Option<Dynamic> [message, optional],
        2 problems: Vec<Problem> [message, repeated],
        3 private: Bytes [bytes = "bytes"],
        4 identity: Option<IdentityData> [message, optional],
    }
    ReadRequest {
        1 type_name: String [string],
        2 state: Option<Dynamic> [message, optional],
        3 private: Bytes [bytes = "bytes"],
        4 meta: Option<Dynamic> [message, optional],
        5 capabilities: Option<ClientCapabilities> [message, optional],
    }
    ReadReply {
        1 state: Option<Dynamic> [message, optional],
        2 problems: Vec<Problem> [message, repeated],
        3 private: Bytes [bytes = "bytes"],
        4 deferred: Option<Deferred> [message, optional],
        5 identity: Option<IdentityData> [message, optional],
    }
    PlanRequest {
        1 type_name: String [string],
        2 prior: Option<Dynamic> [message, optional],
        3 proposed: Option<Dynamic> [message, optional],
        4 config: Option<Dynamic> [message, optional],
        5 private: Bytes [bytes = "bytes"],
        6 meta: Option<Dynamic> [message, optional],
        7 capabilities: Option<ClientCapabilities> [message, optional],
    }
    PlanReply {
        1 state: Option<Dynamic> [message, optional],
        2 replace: Vec<AttributePath> [message, repeated],
        3 private: Bytes [bytes = "bytes"],
        4 problems: Vec<Problem> [message, repeated],
        5 legacy: bool [bool],
        6 deferred: Option<Deferred> [message, optional],
        7 identity: Option<IdentityData> [message, optional],
    }
    ApplyRequest {
        1 type_name: String [string],
        2 prior: Option<Dynamic> [message, optional],
        3 planned: Option<Dynamic> [message, optional],
        4 config: Option<Dynamic> [message, optional],
        5 private: Bytes [bytes = "bytes"],
        6 meta: Option<Dynamic> [message, optional],
    }
    ApplyReply {
        1 state: Option<Dynamic> [message, optional],
        2 private: Bytes [bytes = "bytes"],
        3 problems: Vec<Problem> [message, repeated],
        4 legacy: bool [bool],
        5 identity: Option<IdentityData> [message, optional],
    }
    ImportRequest {
        1 type_name: String [string],
        2 id: String [string],
        3 capabilities: Option<ClientCapabilities> [message, optional],
        4 identity: Option<IdentityData> [message, optional],
    }
    ImportReply {
        1 objects: Vec<Imported> [message, repeated],
        2 problems: Vec<Problem> [message, repeated],
        3 deferred: Option<Deferred> [message, optional],
    }
    Imported {
        1 type_name: String [string],
        2 state: Option<Dynamic> [message, optional],
        3 private: Bytes [bytes = "bytes"],
        4 identity: Option<IdentityData> [message, optional],
    }
    ReadDataRequest {
        1 type_name: String [string],
        2 config: Option<Dynamic> [message, optional],
        3 meta: Option<Dynamic> [message, optional],
        4 capabilities: Option<ClientCapabilities> [message, optional],
    }
    ReadDataReply {
        1 state: Option<Dynamic> [message, optional],
        2 problems: Vec<Problem> [message, repeated],
        3 deferred: Option<Deferred> [message, optional],
    }
    OpenReply {
        1 problems: Vec<Problem> [message, repeated],
        2 renew_at: Option<Timestamp> [message, optional],
        3 result: Option<Dynamic> [message, optional],
        4 private: Bytes [bytes = "bytes"],
        5 deferred: Option<Deferred> [message, optional],
    }
    /// To renew or close an ephemeral resource.
    LeaseRequest {
        1 type_name: String [string],
        2 private: Bytes [bytes = "bytes"],
    }
    RenewReply {
        1 problems: Vec<Problem> [message, repeated],
        2 renew_at: Option<Timestamp> [message, optional],
        3 private: Bytes [bytes = "bytes"],
    }
    FunctionRequest {
        1 name: String [string],
        2 arguments: Vec<Dynamic> [message, repeated],
    }
    FunctionReply {
        1 result: Option<Dynamic> [message, optional],
        2 error: Option<FunctionError> [message, optional],
    }
    FunctionError {
        1 text: String [string],
        2 argument: Option<i64> [int64, optional],
    }
    /// A piece of what a plugin printed.
    Printed {
        2 data: Bytes [bytes = "bytes"],
    }
}

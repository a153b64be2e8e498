//! Typed values that may be null, not yet known, sensitive or ephemeral.
#![allow(unused_variables, missing_docs)]

use crate::addr::Name;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// Any type; decided by the value.
    Dynamic,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<[Type]>),
    Object(ObjectType),
}

/// Attribute names in sorted order, with their types. Object values share the names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectType(Arc<()>);

impl ObjectType {
    pub fn get(&self, name: &str) -> Option<&Type> {
        todo!()
    }
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Type)> {
        [].into_iter()
    }
    pub(crate) fn names(&self) -> &[Name] {
        todo!()
    }
    pub(crate) fn types(&self) -> &[Type] {
        todo!()
    }
    /// An object of these attributes, from values in name order. The fast way to build many alike.
    pub(crate) fn value(&self, values: Vec<Value>) -> Value {
        todo!()
    }
}

impl Type {
    pub fn list(element: Type) -> Self {
        Self::List(Arc::new(element))
    }
    pub fn set(element: Type) -> Self {
        Self::Set(Arc::new(element))
    }
    pub fn map(element: Type) -> Self {
        Self::Map(Arc::new(element))
    }
    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Self {
        Self::Tuple(elements.into_iter().collect())
    }
    pub fn object<K: Into<Arc<str>>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Self {
        todo!()
    }
    pub(crate) fn has_dynamic(&self) -> bool {
        todo!()
    }
    /// cty's JSON form, such as `["list","string"]`.
    pub(crate) fn write_json(&self, out: &mut String) {
        todo!()
    }
    pub(crate) fn parse_json(text: &str) -> Result<Self, ValueError> {
        todo!()
    }
}

/// As messages name it: "list of string".
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        todo!()
    }
}

/// A type constraint as a `variable` block writes it, with optional attributes and their defaults.
#[derive(Clone, Debug)]
pub(crate) enum Constraint {
    /// A primitive type, or `Dynamic` for `any`.
    Exact(Type),
    List(Box<Constraint>),
    Set(Box<Constraint>),
    Map(Box<Constraint>),
    Tuple(Vec<Constraint>),
    Object(std::collections::BTreeMap<Name, AttributeConstraint>),
}

#[derive(Clone, Debug)]
pub(crate) struct AttributeConstraint {
    pub constraint: Constraint,
    pub optional: bool,
    pub default: Option<Value>,
}

impl Constraint {
    pub fn ty(&self) -> Type {
        todo!()
    }
    /// Fills in defaults, then converts.
    pub fn apply(&self, value: &Value) -> Result<Value, ValueError> {
        todo!()
    }
}

/// A number of cty's precision, with a fast path for `i64`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(i64);

impl Number {
    /// `None` for NaN.
    pub fn from_f64(number: f64) -> Option<Self> {
        todo!()
    }
    /// If it is whole and fits.
    pub fn as_i64(&self) -> Option<i64> {
        todo!()
    }
    pub fn to_f64(&self) -> f64 {
        todo!()
    }
    /// If an `f64` holds it exactly.
    pub(crate) fn exact_f64(&self) -> Option<f64> {
        todo!()
    }
    pub(crate) fn to_integer(&self) -> Option<dashu_int::IBig> {
        todo!()
    }
    pub(crate) fn from_integer(integer: dashu_int::IBig) -> Self {
        todo!()
    }
    pub(crate) fn is_infinite(&self) -> bool {
        todo!()
    }
}

impl From<i64> for Number {
    fn from(number: i64) -> Self {
        Self(number)
    }
}

impl std::str::FromStr for Number {
    type Err = ValueError;
    fn from_str(text: &str) -> Result<Self, ValueError> {
        todo!()
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        todo!()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Marks(u8);

impl Marks {
    pub const NONE: Self = Self(0);
    pub const SENSITIVE: Self = Self(1);
    pub const EPHEMERAL: Self = Self(2);
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl std::ops::BitOr for Marks {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What is known of an unknown value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Refinement {
    pub not_null: bool,
    pub prefix: Option<Name>,
    /// The bound, and whether it is inclusive.
    pub min: Option<(Number, bool)>,
    pub max: Option<(Number, bool)>,
    pub min_length: usize,
    pub max_length: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum PathStep {
    /// An attribute of an object.
    Attribute(Arc<str>),
    /// An element of a map.
    Key(Arc<str>),
    /// An element of a list or tuple.
    Index(usize),
}

/// A place inside a value. Displays as `tags["Name"]` or `rule[0].port`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<PathStep>);

impl Path {
    pub fn attribute(name: impl Into<Arc<str>>) -> Self {
        Self(vec![PathStep::Attribute(name.into())])
    }
    #[must_use]
    pub fn join(&self, step: PathStep) -> Self {
        self.0.iter().cloned().chain([step]).collect()
    }
    pub fn steps(&self) -> &[PathStep] {
        &self.0
    }
}

impl FromIterator<PathStep> for Path {
    fn from_iter<I: IntoIterator<Item = PathStep>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        todo!()
    }
}

/// Why a value could not be built, converted or decoded. Never quotes a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueError {
    pub(crate) path: Path,
    pub(crate) message: String,
}

impl ValueError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { path: Path::default(), message: message.into() }
    }
    /// The same error, as seen from the enclosing value.
    pub(crate) fn inside(mut self, step: PathStep) -> Self {
        self.path.0.insert(0, step);
        self
    }
}

impl fmt::Display for ValueError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        todo!()
    }
}

impl std::error::Error for ValueError {}

/// `==` is cty's RawEquals: same type, content and marks, and unknowns of one type are equal.
/// `Debug` and `Display` (HCL-like, one line) hide what is sensitive or ephemeral.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value(Arc<()>);

/// A value's content, whatever its marks. Elements keep their own marks only.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum View<'a> {
    Null,
    Unknown,
    Bool(bool),
    Number(&'a Number),
    String(&'a str),
    List(&'a [Value]),
    Set(&'a [Value]),
    Tuple(&'a [Value]),
    Map(Entries<'a>),
    Object(Entries<'a>),
}

/// The entries of a map or object, in key order.
#[derive(Clone, Copy, Debug)]
pub struct Entries<'a> {
    keys: &'a [Name],
    values: &'a [Value],
}

impl<'a> Entries<'a> {
    pub fn get(self, key: &str) -> Option<&'a Value> {
        todo!()
    }
    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'a str, &'a Value)> {
        self.keys.iter().map(|key| &**key).zip(self.values)
    }
    pub fn len(self) -> usize {
        self.keys.len()
    }
    pub fn is_empty(self) -> bool {
        self.keys.is_empty()
    }
    pub(crate) fn keys(self) -> &'a [Name] {
        self.keys
    }
    pub(crate) fn values(self) -> &'a [Value] {
        self.values
    }
}

impl Value {
    pub fn null(ty: Type) -> Self {
        todo!()
    }
    pub fn unknown(ty: Type) -> Self {
        todo!()
    }
    pub fn tuple(elements: impl IntoIterator<Item = Value>) -> Self {
        todo!()
    }
    /// The last of two equal keys wins.
    pub fn object<K: Into<Arc<str>>>(attributes: impl IntoIterator<Item = (K, Value)>) -> Self {
        todo!()
    }
    /// The elements must be of type `element`. Outsiders build a tuple or object and `convert` it.
    pub(crate) fn list(element: Type, elements: Vec<Value>) -> Self {
        todo!()
    }
    /// Sorts, drops duplicates and lifts the elements' marks to the set.
    pub(crate) fn set(element: Type, elements: Vec<Value>) -> Self {
        todo!()
    }
    pub(crate) fn map<K: Into<Name>>(element: Type, entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        todo!()
    }
    /// An unknown value, or a known one if the refinement leaves only one choice.
    pub(crate) fn refined(ty: Type, refinement: Refinement) -> Self {
        todo!()
    }

    pub fn view(&self) -> View<'_> {
        todo!()
    }
    pub fn ty(&self) -> Type {
        todo!()
    }
    pub(crate) fn refinement(&self) -> Option<&Refinement> {
        todo!()
    }
    pub fn is_null(&self) -> bool {
        matches!(self.view(), View::Null)
    }
    /// Whether the value itself is known; its elements need not be.
    pub fn is_known(&self) -> bool {
        !matches!(self.view(), View::Unknown)
    }
    /// Constant time.
    pub fn is_wholly_known(&self) -> bool {
        todo!()
    }
    /// Levels of nesting, in constant time.
    pub(crate) fn depth(&self) -> usize {
        todo!()
    }
    pub fn as_bool(&self) -> Option<bool> {
        todo!()
    }
    pub fn as_number(&self) -> Option<&Number> {
        todo!()
    }
    pub fn as_i64(&self) -> Option<i64> {
        todo!()
    }
    pub fn as_str(&self) -> Option<&str> {
        todo!()
    }
    pub(crate) fn as_name(&self) -> Option<&Name> {
        todo!()
    }
    /// Of a list, set or tuple.
    pub fn elements(&self) -> Option<&[Value]> {
        todo!()
    }
    /// Of a map or object.
    pub fn entries(&self) -> Option<Entries<'_>> {
        todo!()
    }
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries()?.get(key)
    }
    /// `Attribute` and `Key` steps are interchangeable here.
    pub(crate) fn at(&self, path: &Path) -> Option<&Value> {
        todo!()
    }
    /// The object with one attribute set; any other value is returned as it is.
    #[must_use]
    pub fn with(&self, attribute: &str, value: impl Into<Value>) -> Self {
        todo!()
    }
    /// The same kind of container, with the same keys and marks, around new children given in order.
    pub(crate) fn with_children(&self, children: Vec<Value>) -> Self {
        todo!()
    }
    pub(crate) fn unknowns_as_null(&self) -> Self {
        todo!()
    }

    #[must_use]
    pub fn sensitive(self) -> Self {
        self.marked(Marks::SENSITIVE)
    }
    /// Whether it, or anything in it, is sensitive.
    pub fn is_sensitive(&self) -> bool {
        self.deep_marks().has(Marks::SENSITIVE)
    }
    pub(crate) fn marks(&self) -> Marks {
        todo!()
    }
    /// Its own marks and those of everything in it, in constant time.
    pub(crate) fn deep_marks(&self) -> Marks {
        todo!()
    }
    /// Adds marks.
    pub(crate) fn marked(self, marks: Marks) -> Self {
        todo!()
    }
    /// Removes these marks from the value itself.
    pub(crate) fn without(self, marks: Marks) -> Self {
        todo!()
    }
    /// Removes these marks at every depth.
    pub(crate) fn without_deep(&self, marks: Marks) -> Self {
        todo!()
    }
    /// Removes every mark at every depth; a plain clone if there are none.
    pub(crate) fn unmarked(&self) -> Self {
        todo!()
    }
    /// The sorted paths of the values that carry one of these marks.
    pub(crate) fn marked_paths(&self, marks: Marks) -> Vec<Path> {
        todo!()
    }
    /// Marks the values at these paths; paths that lead nowhere are skipped.
    pub(crate) fn marked_at(&self, paths: &[Path], marks: Marks) -> Self {
        todo!()
    }

    /// cty's Equals, ignoring marks: `None` if that depends on something unknown.
    pub(crate) fn equals(&self, other: &Value) -> Option<bool> {
        todo!()
    }
    /// The language's conversion, which keeps marks.
    pub fn convert(&self, ty: &Type) -> Result<Value, ValueError> {
        todo!()
    }

    /// cty's JSON form for a value of declared type `ty`: where that is `Dynamic`, `{"value":…,"type":…}`.
    /// Ignores marks; fails on an unknown.
    pub(crate) fn write_json(&self, ty: &Type, out: &mut String) -> Result<(), ValueError> {
        todo!()
    }
    /// The reverse. Missing attributes are null; surplus ones are an error.
    pub(crate) fn parse_json(text: &str, ty: &Type) -> Result<Value, ValueError> {
        todo!()
    }
    /// JSON with no type wrappers, exact numbers, and `null` for unknowns. Ignores marks.
    pub fn to_json_string(&self) -> String {
        todo!()
    }
    /// Arrays become tuples and objects objects, as in `jsondecode`.
    pub(crate) fn parse_plain_json(text: &str) -> Result<Value, ValueError> {
        todo!()
    }
    /// Fails on an unknown.
    pub fn to_json(&self) -> Result<serde_json::Value, ValueError> {
        todo!()
    }
    /// A compact JSON form, for saved plans, that keeps types, unknowns, refinements and the sensitive mark.
    /// What `ty` already says is left out. Ephemeral parts are written as null.
    pub(crate) fn write_stored(&self, ty: &Type, out: &mut String) {
        todo!()
    }
    pub(crate) fn parse_stored(text: &str, ty: &Type) -> Result<Value, ValueError> {
        todo!()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        todo!()
    }
}

/// The type that all of these convert to, as cty's UnifyUnsafe finds it.
pub(crate) fn unify(types: &[Type]) -> Option<Type> {
    todo!()
}

macro_rules! value_from {
    ($($source:ty),*) => {$(impl From<$source> for Value { fn from(source: $source) -> Self { todo!() } })*};
}
// Strings are normalised to NFC.
value_from!(
    bool,
    i32,
    i64,
    u64,
    usize,
    Number,
    &str,
    String,
    Arc<str>,
    serde_json::Value,
    &serde_json::Value
);

//! Unknown values, and what is known of them all the same.

use super::build::normalized;
use super::repr::Repr;
use super::{Number, Type, Value, View};
use crate::addr::Name;
use std::sync::Arc;
use unicode_segmentation::UnicodeSegmentation;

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

type Bound<'a> = Option<(&'a Number, bool)>;

static NOT_NULL: Refinement = Refinement::NOT_NULL;
static SIMPLE_TYPES: [Type; 4] = [Type::Dynamic, Type::Bool, Type::Number, Type::String];

/// A list of known length is spelled out up to this length, which a provider's reply could set to anything.
const MAX_SPELLED_OUT: usize = 1024;

#[derive(Clone)]
pub(super) enum Unknown {
    /// Most unknowns are of this kind, which needs no allocation.
    Simple {
        ty: &'static Type,
        not_null: bool,
    },
    Detailed(Arc<(Type, Option<Refinement>)>),
}

impl Unknown {
    fn new(ty: Type, refinement: Refinement) -> Self {
        let not_null = refinement == NOT_NULL;
        let is_blank = refinement == Refinement::default();
        match SIMPLE_TYPES.iter().find(|simple| **simple == ty) {
            Some(ty) if not_null || is_blank => Self::Simple { ty, not_null },
            _ => Self::Detailed(Arc::new((ty, (!is_blank).then_some(refinement)))),
        }
    }

    /// The same, where nothing but the type is known.
    fn of(ty: Type) -> Self {
        match SIMPLE_TYPES.iter().find(|simple| **simple == ty) {
            Some(ty) => Self::Simple { ty, not_null: false },
            None => Self::Detailed(Arc::new((ty, None))),
        }
    }

    pub fn ty(&self) -> &Type {
        match self {
            Self::Simple { ty, .. } => ty,
            Self::Detailed(details) => &details.0,
        }
    }
}

impl Refinement {
    pub const NOT_NULL: Self = Self {
        not_null: true,
        prefix: None,
        min: None,
        max: None,
        min_length: 0,
        max_length: None,
    };

    /// A string that is not null and starts with this text, less any end that could merge with what follows.
    pub fn starting_with(text: &str) -> Self {
        let text = normalized(text.into());
        let last = text.graphemes(true).next_back().unwrap_or_default();
        let is_final = last.len() == 1 && "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'".contains(last);
        let prefix = if is_final { &text } else { text.strip_suffix(last).unwrap_or_default() };
        Self { prefix: Some(prefix.into()), ..Self::NOT_NULL }
    }

    /// Whether a known value of the right type could be the one that this describes.
    pub fn admits(&self, value: &Value) -> bool {
        let within = |bound: &Option<(Number, bool)>, number: &Number, side| {
            bound.as_ref().is_none_or(|(bound, inclusive)| match number.cmp(bound) {
                std::cmp::Ordering::Equal => *inclusive,
                order => order == side,
            })
        };
        match value.view() {
            View::Null => !self.not_null,
            View::String(text) => {
                self.prefix.as_deref().is_none_or(|prefix| text.starts_with(prefix))
            }
            View::Number(number) => {
                within(&self.min, number, std::cmp::Ordering::Greater)
                    && within(&self.max, number, std::cmp::Ordering::Less)
            }
            View::List(_) | View::Set(_) | View::Map(_) => {
                let (least, most) = value.length_bounds();
                most.is_none_or(|most| most >= self.min_length)
                    && self.max_length.is_none_or(|max| least <= max)
            }
            _ => true,
        }
    }

    /// Without what says nothing about a value of this type.
    fn for_type(self, ty: &Type) -> Self {
        let base = Self { not_null: self.not_null, ..Self::default() };
        let finite =
            |bound: Option<(Number, bool)>| bound.filter(|(number, _)| !number.is_infinite());
        match ty {
            Type::Dynamic => Self::default(),
            Type::String => {
                Self { prefix: self.prefix.filter(|prefix| !prefix.is_empty()), ..base }
            }
            Type::Number => Self { min: finite(self.min), max: finite(self.max), ..base },
            Type::List(_) | Type::Set(_) | Type::Map(_) => {
                let max_length = self.max_length.filter(|max| *max < isize::MAX as usize);
                Self { min_length: self.min_length, max_length, ..base }
            }
            _ => base,
        }
    }

    fn only_choice(&self, ty: &Type) -> Option<Value> {
        if !self.not_null {
            return None;
        }
        if let Some((number, true)) = &self.min {
            return (self.min == self.max).then(|| number.clone().into());
        }
        let length =
            self.max_length.filter(|max| *max == self.min_length && *max <= MAX_SPELLED_OUT)?;
        let element = ty.element()?.clone();
        let elements = vec![Value::unknown(element.clone()); length];
        match ty {
            Type::List(_) => Some(Value::list(element, elements)),
            Type::Set(_) if length <= 1 => Some(Value::set(element, elements)),
            Type::Map(_) if length == 0 => Some(Value::map::<Name>(element, [])),
            _ => None,
        }
    }
}

impl Value {
    /// A value of this type that is not known until the apply.
    pub fn unknown(ty: Type) -> Self {
        Repr::Unknown(Unknown::of(ty)).into()
    }

    /// An unknown value, or a known one if the refinement leaves only one choice.
    pub(crate) fn refined(ty: Type, refinement: Refinement) -> Self {
        let refinement = refinement.for_type(&ty);
        refinement
            .only_choice(&ty)
            .unwrap_or_else(|| Repr::Unknown(Unknown::new(ty, refinement)).into())
    }

    /// `None` for a known value, and for an unknown one of which nothing is known.
    pub(crate) fn refinement(&self) -> Option<&Refinement> {
        match &self.repr {
            Repr::Unknown(Unknown::Simple { not_null: true, .. }) => Some(&NOT_NULL),
            Repr::Unknown(Unknown::Detailed(details)) => details.1.as_ref(),
            _ => None,
        }
    }

    /// If it is unknown, adds that it will not be null.
    pub(crate) fn not_null(self) -> Self {
        if self.is_known() || self.is_never_null() {
            return self;
        }
        let refinement =
            Refinement { not_null: true, ..self.refinement().cloned().unwrap_or_default() };
        Self::refined(self.ty(), refinement).marked(self.marks)
    }

    /// Whether it is not null and cannot turn out to be.
    pub(crate) fn is_never_null(&self) -> bool {
        match self.view() {
            View::Null => false,
            View::Unknown => self.refinement().is_some_and(|refinement| refinement.not_null),
            _ => true,
        }
    }

    /// The lower and upper bounds of a number, each with whether it is inclusive.
    pub(crate) fn number_bounds(&self) -> (Bound<'_>, Bound<'_>) {
        fn borrowed(bound: &Option<(Number, bool)>) -> Bound<'_> {
            bound.as_ref().map(|(number, inclusive)| (number, *inclusive))
        }
        let exact = self.as_number().map(|number| (number, true));
        self.refinement()
            .map_or((exact, exact), |known| (borrowed(&known.min), borrowed(&known.max)))
    }

    /// The least and the most elements that it can turn out to have.
    pub(crate) fn length_bounds(&self) -> (usize, Option<usize>) {
        let exactly = |length| (length, Some(length));
        match &self.repr {
            Repr::Unknown(unknown) => match unknown.ty() {
                ty @ (Type::Tuple(_) | Type::Object(_)) => exactly(ty.parts().len()),
                _ => self
                    .refinement()
                    .map_or((0, None), |known| (known.min_length, known.max_length)),
            },
            // Unknown elements may turn out to be equal.
            _ if matches!(self.view(), View::Set(_)) && !self.is_wholly_known() => {
                (1, Some(self.children().len()))
            }
            _ => exactly(self.children().len()),
        }
    }
}

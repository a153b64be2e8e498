//! The sensitive and ephemeral marks.

use super::{Path, PathStep, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Marks(u8);

impl Marks {
    pub const NONE: Self = Self(0);
    pub const SENSITIVE: Self = Self(1);
    pub const EPHEMERAL: Self = Self(2);
    pub const ALL: Self = Self(3);

    /// Whether any of the other marks is among these.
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

impl std::ops::BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Value {
    /// The same value, hidden from all output, as is everything computed from it.
    #[must_use]
    pub fn sensitive(self) -> Self {
        self.marked(Marks::SENSITIVE)
    }

    /// Whether it, or anything in it, is sensitive.
    pub fn is_sensitive(&self) -> bool {
        self.deep_marks().has(Marks::SENSITIVE)
    }

    pub(crate) fn marks(&self) -> Marks {
        self.marks
    }

    /// Its own marks and those of everything in it, in constant time.
    pub(crate) fn deep_marks(&self) -> Marks {
        self.marks | self.inner_marks()
    }

    fn inner_marks(&self) -> Marks {
        self.container().map_or(Marks::NONE, |container| container.summary.marks)
    }

    /// Adds marks.
    pub(crate) fn marked(mut self, marks: Marks) -> Self {
        self.marks |= marks;
        self
    }

    /// Removes these marks from the value itself.
    pub(crate) fn without(mut self, marks: Marks) -> Self {
        self.marks.0 &= !marks.0;
        self
    }

    /// Removes these marks at every depth.
    pub(crate) fn without_deep(&self, marks: Marks) -> Self {
        if !self.inner_marks().has(marks) {
            return self.clone().without(marks);
        }
        self.with_children(self.children().iter().map(|child| child.without_deep(marks)).collect())
            .without(marks)
    }

    /// Removes every mark at every depth; a plain clone if there are none.
    pub(crate) fn unmarked(&self) -> Self {
        self.without_deep(Marks::ALL)
    }

    /// The sorted paths of the values that carry one of these marks.
    pub(crate) fn marked_paths(&self, marks: Marks) -> Vec<Path> {
        let mut found = Vec::new();
        self.find_marked(marks, &mut Vec::new(), &mut found);
        found
    }

    fn find_marked(&self, marks: Marks, here: &mut Vec<PathStep>, found: &mut Vec<Path>) {
        if self.marks.has(marks) {
            found.push(here.iter().cloned().collect());
        }
        if !self.inner_marks().has(marks) {
            return;
        }
        for (position, child) in self.children().iter().enumerate() {
            if child.deep_marks().has(marks) {
                here.push(self.step_to(position));
                child.find_marked(marks, here, found);
                here.pop();
            }
        }
    }

    /// Marks the values at these paths; paths that lead nowhere are skipped.
    pub(crate) fn marked_at(&self, paths: &[Path], marks: Marks) -> Self {
        if paths.is_empty() {
            return self.clone();
        }
        self.marked_along(paths.iter().map(Path::steps).collect(), marks)
    }

    fn marked_along(&self, paths: Vec<&[PathStep]>, marks: Marks) -> Self {
        let own = if paths.iter().any(|steps| steps.is_empty()) { marks } else { Marks::NONE };
        let descend = |steps| {
            let (first, rest) = <[PathStep]>::split_first(steps)?;
            Some((self.position_of(first)?, rest))
        };
        let mut deeper: Vec<_> = paths.into_iter().filter_map(descend).collect();
        if deeper.is_empty() {
            return self.clone().marked(own);
        }
        deeper.sort_by_key(|(position, _)| *position);
        let mut children = self.children().to_vec();
        for group in deeper.chunk_by(|left, right| left.0 == right.0) {
            if let Some(child) = group.first().and_then(|(position, _)| children.get_mut(*position))
            {
                *child = child.marked_along(group.iter().map(|(_, rest)| *rest).collect(), marks);
            }
        }
        self.with_children(children).marked(own)
    }
}

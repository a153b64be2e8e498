//! Infinities, which expressions can compute but a state cannot hold.

use super::{Value, ValueError};

impl Value {
    /// Refuses a value with an infinity in it. The path is left out where a key in it could be secret.
    pub(crate) fn check_finite(&self) -> Result<(), ValueError> {
        if self.as_number().is_some_and(|number| number.is_infinite()) {
            return Err(ValueError::new(
                "an infinite number, such as a division by zero gives, cannot be stored",
            ));
        }
        for (position, child) in self.children().iter().enumerate() {
            match child.check_finite() {
                Ok(()) => {}
                Err(error) if self.marks.is_empty() => {
                    return Err(error.inside(self.step_to(position)));
                }
                Err(error) => return Err(ValueError::new(error.message)),
            }
        }
        Ok(())
    }
}

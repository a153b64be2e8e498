//! Slots.

use super::slot::Slot;

#[test]
fn a_slot_that_is_read_too_early_is_an_error() {
    let slots = Slot::pending(2);
    assert_eq!(slots[0].read().unwrap_err().summary(), "A value was read too early");
    slots[0].set(1);
    slots[0].set(2);
    slots[1].omit();
    assert_eq!((slots[0].read(), slots[1].read()), (Ok(Some(&1)), Ok(None)));
}

//! Stored objects, as blocks.

use super::plan::print_block_header;
use super::printer::{Key, Printer};
use super::tree::{Position, print_diff};
use crate::addr::{InstanceAddr, ObjectAddr};
use crate::diff::tree::Pair;
use crate::render::{StateView, is_empty, stored_value};
use crate::state::Object;
use crate::value::Value;
use std::fmt;

const WHOLE: Position = Position { depth: 0, unfolded: true, says_null: false };

/// Every object and then the outputs, as `show` prints them. Sensitive values are hidden.
impl fmt::Display for StateView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_empty(&self.state) {
            return f.write_str("The state is empty.\n");
        }
        let mut printer = Printer::for_state();
        for (addr, object) in self.state.objects() {
            self.print_object(&mut printer, addr, object);
        }
        for (index, (name, value)) in self.state.outputs().enumerate() {
            if index == 0 {
                begin_paragraph(&mut printer);
                printer.put("Outputs:\n\n");
            }
            printer.key(Key::name(name), 0);
            print_diff(&mut printer, &unchanged(value).diff(&value.ty()), WHOLE);
            printer.put("\n");
        }
        f.write_str(&printer.sink.text)
    }
}

impl StateView {
    /// One instance's current object, as `state show` prints it; `None` if it has none.
    pub fn instance_text(&self, address: &InstanceAddr) -> Option<String> {
        let addr = address.object(None);
        let mut printer = Printer::for_state();
        self.print_object(&mut printer, &addr, self.state.get(&addr)?);
        Some(printer.sink.text)
    }

    fn print_object(&self, printer: &mut Printer<'_>, addr: &ObjectAddr, object: &Object) {
        begin_paragraph(printer);
        printer.sink.show(format_args!("# {}:", addr.instance()));
        match addr.deposed() {
            Some(key) => printer.sink.show(format_args!(" (deposed object {key})\n")),
            None => printer.put(if object.tainted { " (tainted)\n" } else { "\n" }),
        }
        print_block_header(printer, addr.instance());
        match stored_value(addr, object, &self.schemas) {
            Ok((schema, value)) => {
                print_diff(printer, &unchanged(&value).diff_block(schema), WHOLE)
            }
            Err(why) => printer.put(&format!("{{\n    # (not shown: {why})\n}}")),
        }
        printer.put("\n");
    }
}

fn begin_paragraph(printer: &mut Printer<'_>) {
    if !printer.sink.text.is_empty() {
        printer.put("\n");
    }
}

fn unchanged(value: &Value) -> Pair<'_> {
    Pair::new(Some(value), Some(value))
}

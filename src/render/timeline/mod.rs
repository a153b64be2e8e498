//! An apply as one self-contained HTML page.

use super::sink::Sink;
use crate::apply::{Outcome, Report, Status};
use std::io;

const STYLE: &str = include_str!("page.css");
const BODY: &str = include_str!("page.html");
const SCRIPT: &str = include_str!("page.js");

impl Report {
    /// Writes an HTML page with a bar for each call. It marks the critical path, and tells time spent waiting
    /// on limits from time spent waiting on dependencies.
    ///
    /// The page holds addresses and times but no values or messages, and loads nothing.
    pub fn write_timeline(&self, out: &mut dyn io::Write) -> io::Result<()> {
        // Made after the addresses were, so none of them can hold it.
        let nonce = uuid::Uuid::new_v4().simple();
        let mut page = Sink::new(out);
        page.show(format_args!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; \
             script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'; \
             require-trusted-types-for 'script'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>Apply timeline</title>\n<style nonce=\"{nonce}\">\n{STYLE}</style>\n{BODY}\
             <script id=\"data\" type=\"application/json\">{{\"elapsed\":{},\"calls\":[",
            self.elapsed().as_micros()
        ));
        for (index, outcome) in self.outcomes().iter().enumerate() {
            page.put(if index == 0 { "\n" } else { ",\n" });
            page.call(outcome);
            page.spill();
        }
        page.show(format_args!(
            "]}}</script>\n<script nonce=\"{nonce}\">\n{SCRIPT}</script>\n</html>\n"
        ));
        page.finish()
    }
}

impl Sink<'_> {
    /// Times are in microseconds.
    fn call(&mut self, outcome: &Outcome) {
        let status = match outcome.status {
            Status::Succeeded => "succeeded",
            Status::Failed => "failed",
            Status::Skipped { .. } => "skipped",
            Status::Stopped => "stopped",
        };
        let activity = format!("{:?}", outcome.activity).to_lowercase();
        self.show(format_args!(r#"{{"activity":"{activity}","status":"{status}","address":"#));
        self.script_string(&outcome.address.to_string());
        if let Status::Skipped { because } = &outcome.status {
            self.put(r#","because":"#);
            self.script_string(because);
        }
        if let Some(timing) = outcome.timing {
            let [ready, started, ended] =
                [timing.ready, timing.started, timing.ended].map(|time| time.as_micros());
            let critical = timing.critical;
            self.show(format_args!(
                r#","ready":{ready},"started":{started},"ended":{ended},"critical":{critical}"#
            ));
        }
        self.put("}");
    }

    /// A JSON string that cannot end the element that holds it, or open a comment there.
    fn script_string(&mut self, text: &str) {
        let mut string = Sink::in_memory();
        string.quoted(text);
        self.put(&string.text.replace('<', "\\u003c"));
    }
}

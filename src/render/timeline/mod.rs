//! An apply as one self-contained HTML page.

use crate::apply::{Outcome, Report, Status};
use crate::json::{Escaping, Writer};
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
        write!(
            out,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; \
             script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'; \
             require-trusted-types-for 'script'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>Apply timeline</title>\n<style nonce=\"{nonce}\">\n{STYLE}</style>\n{BODY}\
             <script id=\"data\" type=\"application/json\">"
        )?;
        // With this escaping no string can end the element that holds it, or open a comment there.
        Writer::stream(out, Escaping::Go, |json| {
            json.object(|json| {
                json.key("elapsed").literal(self.elapsed().as_micros());
                json.optional_array("rollouts", self.rollouts(), |json, rollout| {
                    json.object(|json| {
                        json.key("address").string_of(rollout.address());
                        json.key("units").literal(rollout.units().len());
                        json.key("atOnce").literal(rollout.at_once());
                    });
                });
                json.key("calls").array(self.outcomes(), write_call);
            });
        })?;
        write!(out, "</script>\n<script nonce=\"{nonce}\">\n{SCRIPT}</script>\n</html>\n")
    }
}

/// Times are in microseconds.
fn write_call(json: &mut Writer<'_>, outcome: &Outcome) {
    let status = match outcome.status {
        Status::Succeeded => "succeeded",
        Status::Failed => "failed",
        Status::Skipped { .. } => "skipped",
        Status::Stopped => "stopped",
        Status::DoneBefore => "done-before",
        Status::Held => "held",
        Status::Declined => "declined",
    };
    json.object(|json| {
        json.key("activity").string(outcome.activity.name());
        json.key("status").string(status);
        json.key("address").string_of(&outcome.address);
        if let Status::Skipped { because } = &outcome.status {
            json.key("because").string(because);
        }
        if outcome.round > 1 {
            json.key("round").literal(outcome.round);
        }
        json.optional_array("retries", &outcome.retries, |json, pause| {
            json.array([pause.start, pause.end], |json, time| json.literal(time.as_micros()));
        });
        if let Some(timing) = outcome.timing {
            json.key("ready").literal(timing.ready.as_micros());
            json.key("started").literal(timing.started.as_micros());
            json.key("ended").literal(timing.ended.as_micros());
            json.key("critical").bool(timing.critical);
        }
    });
}

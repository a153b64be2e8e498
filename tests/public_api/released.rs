//! What has been released stays: every line of its API, and every file that it stored.
//!
//! `released/` holds the listing and the fixtures' checksums as of the last release. Only a release
//! changes them.

use crate::ROOT;
use std::collections::BTreeSet;
use std::path::Path;

pub const API: &str = include_str!("released/api.txt");

/// Each line of a listing, with the item that it belongs to.
fn lines(listing: &str) -> BTreeSet<(&str, &str)> {
    let mut item = "";
    let mut lines = BTreeSet::new();
    for line in listing.lines() {
        if !line.starts_with(' ') {
            item = line;
        }
        lines.insert((item, line));
    }
    lines
}

#[test]
fn no_line_of_the_released_api_has_gone() {
    let released = lines(API);
    let current = crate::Api::of(&crate::library()).to_string();
    let current = lines(&current);
    let gone: Vec<_> = released.difference(&current).collect();
    assert!(released.len() > 1000 && gone.is_empty(), "{gone:#?}");
}

#[test]
fn no_released_fixture_has_changed() {
    let released = include_str!("released/fixtures.txt");
    let mut current = String::new();
    for line in released.lines() {
        let name = line.rsplit(' ').next().unwrap();
        let bytes = std::fs::read(Path::new(ROOT).join("tests/fixtures").join(name))
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        current += &format!("{:08x} {} {name}\n", crc32fast::hash(&bytes), bytes.len());
    }
    assert!(!released.is_empty());
    assert_eq!(current, released, "a changed format needs a new version and a new fixture");
}

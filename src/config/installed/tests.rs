use super::source::ModuleSource;

fn recorded(source: &str) -> String {
    match ModuleSource::parse(source) {
        Ok(source) => source.to_string(),
        Err(error) => error.detail().to_owned(),
    }
}

#[test]
fn addresses_are_spelled_as_opentofu_records_them() {
    for (written, expected) in [
        ("a/b/c", "registry.opentofu.org/a/b/c"),
        ("Example.COM:443/A/b/c//x/./y/", "example.com/A/b/c//x/y"),
        ("github.com/a/b", "git::https://github.com/a/b.git"),
        ("github.com/a/b/c", "git::https://github.com/a/b.git//c"),
        ("github.com/a/b.git/c//d?ref=x/y", "git::https://github.com/a/b.git//c/d?ref=x/y"),
        (
            "git@example.com:b/m.git//sub?ref=x/y&depth=1",
            "git::ssh://git@example.com/b/m.git//sub?depth=1&ref=x%2Fy",
        ),
        ("git::file:///r//sub/../sub/?ref=1", "git::file:///r//sub?ref=1"),
        ("git::file:///r//sub/..", "git::file:///r//."),
        ("/modules//a/b/../c", "file:///modules//a/c"),
        ("b.s3-eu-west-1.amazonaws.com/m.zip", "s3::https://s3-eu-west-1.amazonaws.com/b/m.zip"),
        ("b.s3.eu-west-1.amazonaws.com/m.zip", "s3::https://s3.eu-west-1.amazonaws.com/b/m.zip"),
        ("www.googleapis.com/storage/v1/b/m", "gcs::https://www.googleapis.com/storage/v1/b/m"),
        ("https://example.com/a.zip//x/../../y", "Its subfolder leads out of the package."),
    ] {
        assert_eq!(recorded(written), expected);
    }
}

#[test]
fn a_record_matches_only_its_own_address() {
    let source = ModuleSource::parse("git::https://example.com/r.git//a/../b?ref=v1%2Bb").unwrap();
    assert!(source.is_recorded_as("git::https://example.com/r.git//b?ref=v1%2bb"));
    for other in [
        "git::https://example.com/r.git//a/b?ref=v1%2Bb",
        "git::https://example.com/r.git/b?ref=v1%2Bb",
        "git::ssh://example.com/r.git//b?ref=v1%2Bb",
        "./b",
    ] {
        assert!(!source.is_recorded_as(other), "{other}");
    }
}

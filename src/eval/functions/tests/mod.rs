//! What recorded expressions cannot show: files, limits and secrets.

mod recorded;

use super::decode_tfvars;
use super::table::{FAMILIES, NEED_FEATURE};
use crate::eval::{Environment, Phase};
use crate::limits::Limits;
use expect_test::expect;
use recorded::evaluate;
use std::path::Path;

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn within(folder: &Path) -> Environment {
    let base_dir = folder.to_owned();
    let home_dir = Some(folder.join("home"));
    Environment { phase: Phase::Apply, base_dir, home_dir, ..Environment::default() }
}

/// One line for each expression: its value, or the last line of its error.
fn results(env: &Environment, expressions: &[&str]) -> String {
    let line = |text: &&str| match evaluate(env, text) {
        Ok(value) => format!("{value}\n"),
        Err(error) => format!("{}\n", error.trim().lines().last().unwrap().trim()),
    };
    expressions.iter().map(line).collect()
}

#[test]
fn files_are_found_from_the_base_and_home_directories() {
    let folder = folder(&[("a.txt", "one\n"), ("home/key", "k"), ("dir/b", "")]);
    std::fs::write(folder.path().join("binary"), [0xff]).unwrap();
    let expressions = [
        r#"[file("a.txt"), file("missing/../a.txt"), file("~/key"), filebase64("binary"), filemd5("a.txt")]"#,
        r#"[fileexists("a.txt"), fileexists("b.txt"), file(abspath("a.txt")), file(pathexpand("~/key"))]"#,
        r#"file("b.txt")"#,
        r#"file("binary")"#,
        r#"fileexists("dir")"#,
        r#"file(sensitive("secret-name"))"#,
    ];
    expect![[r#"
        ["one\n", "one\n", "k", "/w==", "5bbf5a52328e7439ae6e719dfe712200"]
        [true, false, "one\n", "k"]
        The value for the "path" parameter of "file" is not suitable: there is no file "b.txt"; if a resource makes it, use that resource's attributes instead.
        The value for the "path" parameter of "file" is not suitable: "binary" is not UTF-8 text; filebase64 can read any file.
        The value for the "path" parameter of "fileexists" is not suitable: "dir" is a directory, not a file.
        The value for the "path" parameter of "file" is not suitable: the reason is not shown, because it could reveal a sensitive or ephemeral argument.
    "#]].assert_eq(&results(&within(folder.path()), &expressions));
}

#[cfg(unix)]
#[test]
fn a_pipe_is_refused_without_waiting() {
    let folder = folder(&[]);
    assert!(
        std::process::Command::new("mkfifo")
            .arg(folder.path().join("pipe"))
            .status()
            .unwrap()
            .success()
    );
    for call in [r#"file("pipe")"#, r#"filesha256("pipe")"#, r#"templatefile("pipe", {})"#] {
        assert!(evaluate(&within(folder.path()), call).unwrap_err().contains("not a regular file"));
    }
}

#[cfg(unix)]
#[test]
fn filesets_follow_links_but_not_in_circles() {
    let folder = folder(&[
        ("r[x]/a.txt", ""),
        ("r[x]/.b.txt", ""),
        ("r[x]/é.md", ""),
        ("r[x]/d/e/c.txt", ""),
    ]);
    let base = folder.path().join("r[x]");
    std::os::unix::fs::symlink("e", base.join("d/link")).unwrap();
    std::os::unix::fs::symlink("..", base.join("d/e/up")).unwrap();
    let patterns =
        ["*", "**", "**/*.txt", "?.{md,txt}", "[!a].*", "{d/e,x}/c.txt", "d", "none/*", "[", "{a"];
    let mut calls = patterns.map(|pattern| format!("fileset(\".\", {pattern:?})")).to_vec();
    calls.extend([r#"fileset("d", "../*.md")"#.to_owned(), r#"fileset("d/e/", "*")"#.to_owned()]);
    let calls: Vec<&str> = calls.iter().map(String::as_str).collect();
    expect![[r#"
        [".b.txt", "a.txt", "é.md"]
        [".b.txt", "a.txt", "d/e/c.txt", "d/link/c.txt", "é.md"]
        [".b.txt", "a.txt", "d/e/c.txt", "d/link/c.txt"]
        ["a.txt", "é.md"]
        ["é.md"]
        ["d/e/c.txt"]
        []
        []
        The value for the "pattern" parameter of "fileset" is not suitable: "[" is not a valid pattern.
        The value for the "pattern" parameter of "fileset" is not suitable: a { is never closed.
        ["../é.md"]
        ["c.txt"]
    "#]]
    .assert_eq(&results(&within(&base), &calls));
}

#[test]
fn templates_nest_and_keep_secrets() {
    let folder = folder(&[
        ("hello", "Hello, ${name}!"),
        ("down", "${n}(%{ for m in range(n) }${templatefile(\"down\", { n = m })}%{ endfor })"),
        ("index", "${{ a = 1 }[key]}"),
        ("endless", "${templatefile(\"endless\", {})}"),
    ]);
    let env = within(folder.path());
    let expressions = [
        r#"templatefile("hello", { name = "you" })"#,
        r#"templatefile("down", { n = 3 })"#,
        r#"issensitive(templatefile("hello", { name = "you", unused = sensitive(1) }))"#,
        r#"[for text in [templatestring("$${a}!", sensitive({ a = "x" }))] : [issensitive(text), nonsensitive(text)]]"#,
        r#"templatefile("hello", { nme = "you" })"#,
        r#"templatestring(sensitive("hunter2 $${"), {})"#,
    ];
    expect![[r#"
        "Hello, you!"
        "3(0()1(0())2(0()1(0())))"
        true
        [[true, "x!"]]
        The template was given no variable called "name". Did you mean "nme"? The template is rendered at test line 1.
        The value for the "data" parameter of "templatestring" is not suitable: the reason is not shown, because it could reveal a sensitive or ephemeral argument.
    "#]].assert_eq(&results(&env, &expressions));
    assert!(
        evaluate(&env, r#"templatefile("endless", {})"#).unwrap_err().contains("nested too deeply")
    );
    for call in [
        r#"templatefile("index", { key = sensitive("hunter2") })"#,
        r#"templatestring(sensitive("hunter2 $${"), {})"#,
    ] {
        let error = evaluate(&env, &call.replace("hunter2", "hunter${1 + 1}")).unwrap_err();
        assert!(!error.contains("hunter2"), "{error}");
    }
    std::fs::write(folder.path().join("hello"), "Bye").unwrap();
    assert_eq!(evaluate(&env, r#"templatefile("hello", {})"#), Ok("Bye".into()));
}

#[test]
fn results_beyond_the_limits_are_refused() {
    let folder = folder(&[("large", &"x".repeat(101))]);
    let limits =
        Limits { file_size: 100, collection_size: 50, string_size: 200, ..Limits::default() };
    let env = Environment { limits, ..within(folder.path()) };
    for call in [
        r#"file("large")"#,
        "range(51)",
        "setproduct(range(8), range(8))",
        "concat(range(30), range(30))",
        "flatten([range(30), range(30)])",
        r#"format("%99999999999999999999s", "")"#,
        r#"format("%.9999999999f", 1)"#,
        r#"formatlist("%10d", range(30))"#,
        r#"indent(9999999999999, "\n")"#,
        r#"join("0123456789", range(30))"#,
        r#"replace("0123456789", "", format("%30s", ""))"#,
        r#"replace("0123456789", "/./", format("%30s", ""))"#,
        r#"split("", format("%60s", ""))"#,
        r#"regexall(".", format("%60s", ""))"#,
        r#"jsonencode([for i in range(30) : "0123456789"])"#,
        r#"yamlencode([for i in range(30) : "0123456789"])"#,
        r#"yamldecode("[&a [1,1,1,1], &b [*a,*a,*a,*a], [*b,*b,*b,*b]]")"#,
        r#"base64gunzip("H4sIAAAAAAAAA2NgGAWjYBQMdwAAgBcLBugDAAA=")"#,
    ] {
        let error = evaluate(&env, call).unwrap_err();
        assert!(error.contains("the limit of"), "{error}");
    }
    assert_eq!(
        evaluate(&env, r#"filemd5("large") == md5(replace(format("%101s", ""), " ", "x"))"#),
        Ok(true.into())
    );
}

#[test]
fn deep_text_is_refused_without_overflowing_the_stack() {
    for (function, opening) in
        [("yamldecode(", "["), ("yamldecode(", "- "), ("jsondecode(", "["), ("regex(", "(")]
    {
        let rest = if function == "regex(" { ", \"\")" } else { ")" };
        let call = format!("{function}\"{}\"{rest}", opening.repeat(20_000));
        assert!(evaluate(&Environment::default(), &call).is_err());
    }
}

#[test]
fn tfvars_hold_only_constants() {
    let decode = |text| {
        decode_tfvars(text, &Limits::default(), &crate::exec::Stop::new())
            .map_or_else(|e| e.detail().to_owned(), |v| v.to_string())
    };
    let texts = [
        "a = 1 + 1\nb = [for x in [1] : \"n${x}\"]",
        "a = 1\nb = var.c",
        "a = [upper(\"x\")]",
        "a {}",
        "a = ",
    ];
    expect![[r#"
        { a = 2, b = ["n1"] }
        There is an error on its line 2.
        Its line 1 calls a function.
        It may hold only assignments, not blocks.
        There is an error on its line 1."#]]
    .assert_eq(&texts.map(decode).join("\n"));
}

#[test]
fn names_are_unique_and_optional_ones_exist() {
    let names: Vec<&str> =
        FAMILIES.iter().copied().flatten().map(|function| function.name).collect();
    assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), names.len());
    assert!(NEED_FEATURE.iter().all(|name| names.contains(name)));
}

#[test]
fn yaml_may_be_spelled_in_older_ways() {
    let texts = [
        "a: {\n\t\"b\": [\n\t\t\"c\"\n\t]\n}\n",
        "a:\n  b: [\n1,\n2]\n  c: \"x\ny\"#note",
        "a: |\n  no break at the end",
        "a: >+\n  kept\n\n",
        "a: &a {x: 1, w: 1}\nb: &b {w: 2}\nc:\n  <<: [*a, *b]\n  z: 3",
        "[hello!, \"you!\", <b>, .5p1]",
        r#"["it\'s", "\\'", 'c:\', a\'b]"#,
        "[!!str, a]",
        "a: \"\\",
        "a: &a [*a]",
    ];
    let calls = texts.map(|text| format!("yamldecode({text:?})"));
    expect![[r#"
        { a = { b = ["c"] } }
        { a = { b = [1, 2], c = "x y" } }
        { a = "no break at the end" }
        { a = "kept\n\n" }
        { a = { w = 1, x = 1 }, b = { w = 2 }, c = { w = 2, x = 1, z = 3 } }
        ["hello!", "you!", "<b>", 1]
        ["it's", "\\'", "c:\\", "a\\'b"]
        The value for the "src" parameter of "yamldecode" is not suitable: on line 1, a tag must be followed by a space.
        The value for the "src" parameter of "yamldecode" is not suitable: on line 1, found unexpected end of stream.
        The value for the "src" parameter of "yamldecode" is not suitable: on line 1, an alias cannot be inside its own anchor.
    "#]]
        .assert_eq(&results(&Environment::default(), &calls.each_ref().map(String::as_str)));
}

#[test]
fn damaged_yaml_never_panics() {
    let pieces: Vec<&str> = "a|: |- |? |[|]|{|}|,|\n|\t| |\"|'|\\|#|!|!!str|!<a>|&a|*a|>|>+|%|%YAML |%TAG |---|...|\r|é|\\x|\\u|1|<<"
        .split('|')
        .chain(["|", "|2"])
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let evaluator =
        crate::eval::Evaluator { env: &Environment::default(), scope: &crate::eval::NoReferences };
    let decode = super::table::find("yamldecode").unwrap().run;
    let mut accepted = 0;
    for _ in 0..20_000 {
        let text: String =
            (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            decode(&evaluator, &[text.as_str().into()])
        }));
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("{text:?}")).is_ok());
    }
    assert!(accepted > 1000, "{accepted}");
}

#[cfg(unix)]
#[test]
fn a_base_folder_behind_a_link_keeps_its_name_and_its_real_parent() {
    let folder =
        folder(&[("real/project/main.tf", ""), ("real/beside", "real"), ("beside", "decoy")]);
    let link = folder.path().join("staging");
    std::os::unix::fs::symlink("real/project", &link).unwrap();
    let call =
        r#"[basename(abspath(".")), file("../beside"), file("/dev/null"), fileset("..", "b*")]"#;
    assert_eq!(results(&within(&link), &[call]), "[\"staging\", \"real\", \"\", [\"beside\"]]\n");
}

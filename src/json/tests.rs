//! The reader and the writer, with `serde_json` as the judge.

use super::{Error, Escaping, Reader, Token, Writer, write_string};

fn copy(reader: &mut Reader<'_>, json: &mut Writer<'_>) -> Result<(), Error> {
    match reader.token()? {
        Token::Null => json.null(),
        Token::Bool(flag) => json.bool(flag),
        Token::Number(text) => json.raw(text),
        Token::String(text) => json.string(&text),
        Token::Array => _ = json.sequence(|json| reader.array(|reader, _| copy(reader, json)))?,
        Token::Object => {
            json.object(|json| reader.object(|reader, key| copy(reader, json.key(key))))?;
        }
    }
    Ok(())
}

#[test]
fn exactly_what_is_json_is_read_and_it_is_written_back_the_same() {
    let whole = r#"{"a<": [1, -0.5e+3, true, null, {}], "é\n\u001b\"": {"b": [[]], "c": "\\"}}"#;
    let mut random = fastrand::Rng::with_seed(1);
    let mut valid = 0;
    for _ in 0..3000 {
        let mut text: Vec<char> = whole.chars().collect();
        let at = random.usize(..text.len());
        text[at] = random.choice(" ,:[]{}\"\\01-.e".chars().collect::<Vec<_>>()).unwrap();
        let text = String::from_iter(text);
        let mut written = String::new();
        let mut json = Writer::new(&mut written, Escaping::Go).indented();
        let copied = Reader::whole(&text, |reader| copy(reader, &mut json));
        let expected = serde_json::from_str::<serde_json::Value>(&text).ok();
        assert_eq!(
            copied.ok().map(|()| serde_json::from_str(&written).unwrap()),
            expected,
            "{text}"
        );
        valid += usize::from(expected.is_some());
    }
    assert!(valid > 100);
}

#[test]
fn each_escaping_covers_its_own_characters() {
    let quoted = |escaping| {
        let mut out = String::new();
        write_string("<&\x08\x1b\u{9b}\u{202e}\u{2028}é", escaping, &mut out);
        out
    };
    assert_eq!(quoted(Escaping::Go), "\"\\u003c\\u0026\\b\\u001b\u{9b}\u{202e}\\u2028é\"");
    assert_eq!(quoted(Escaping::Printable), r#""<&\b\u001b\u009b\u202e\u2028é""#);
}

#[test]
fn a_stream_is_whole_or_gives_its_error() {
    let write =
        |json: &mut Writer<'_>| json.array(0..50_000, |json, n| json.array([n], Writer::literal));
    let mut bytes = Vec::new();
    Writer::stream(&mut bytes, Escaping::Go, write).unwrap();
    assert_eq!(serde_json::from_slice::<Vec<[u32; 1]>>(&bytes).unwrap().len(), 50_000);
    assert!(Writer::stream(&mut &mut [0; 100][..], Escaping::Go, write).is_err());
}

//! Text in other character encodings, by their IANA names.

use super::args::{Args, Outcome, STRING, bad, string};
use super::base64;
use super::{Builtin, builtin};
use crate::eval::Evaluator;
use crate::value::Value;
use encoding_rs::Encoding;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("textencodebase64", &[string("string"), string("encoding")], STRING, encode),
    builtin("textdecodebase64", &[string("source"), string("encoding")], STRING, decode),
];

const IBM437: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
    └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";
const IBM850: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐\
    └┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u{ad}±‗¾¶§÷¸°¨·¹³²■\u{a0}";

/// Names that browsers know, but that IANA does not or that OpenTofu has no tables for.
const REFUSED: &[&str] = &[
    "ascii",
    "utf8",
    "sjis",
    "shift-jis",
    "gb2312",
    "tis-620",
    "iso-8859-11",
    "ucs-2",
    "unicode",
    "koi8",
    "mac",
];

const REFUSED_STARTS: &[&str] = &["x-", "cp125", "iso8859"];

enum Charset {
    Utf16 {
        is_big_endian: bool,
        has_mark: bool,
    },
    /// ASCII, and then these characters for the bytes from 128.
    Bytes(Vec<Option<char>>),
    Multibyte(&'static Encoding),
}

fn encode(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let bytes = Charset::of(args)?.encode(args.text(0)?);
    base64::encode(cx, &bytes.ok_or_else(|| bad(0, "it has a character that the encoding lacks"))?)
}

fn decode(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let text = Charset::of(args)?.decode(&base64::first_argument(args)?);
    let text = text.filter(|text| !text.contains(char::REPLACEMENT_CHARACTER));
    text.map(Value::from).ok_or_else(|| bad(0, "it is not valid text in the encoding"))
}

impl Charset {
    fn of(args: &[Value]) -> Outcome<Self> {
        let name = args.text(1)?;
        Self::named(&name.trim().to_ascii_lowercase())
            .ok_or_else(|| bad(1, format!("{name:?} is not the IANA name of a supported encoding")))
    }

    fn named(name: &str) -> Option<Self> {
        let table = |high: &str| Self::Bytes(high.chars().map(Some).collect());
        Some(match name {
            "utf-16" | "csutf16" => Self::Utf16 { is_big_endian: true, has_mark: true },
            "utf-16be" | "csutf16be" => Self::Utf16 { is_big_endian: true, has_mark: false },
            "utf-16le" | "csutf16le" => Self::Utf16 { is_big_endian: false, has_mark: false },
            "us-ascii" | "us" | "ansi_x3.4-1968" | "iso646-us" | "ibm367" | "cp367" | "csascii" => {
                table("")
            }
            "ibm437" | "cp437" | "437" => table(IBM437),
            "ibm850" | "cp850" | "850" => table(IBM850),
            "latin-9" => Self::from_web(encoding_rs::ISO_8859_15, name),
            _ if REFUSED.contains(&name)
                || REFUSED_STARTS.iter().any(|start| name.starts_with(start)) =>
            {
                return None;
            }
            _ => {
                let encoding = Encoding::for_label_no_replacement(name.as_bytes())?;
                Self::from_web(Some(encoding).filter(|it| it.output_encoding() == *it)?, name)
            }
        })
    }

    /// Browsers read Latin-1 and Latin-5 as Windows code pages, and fill the gaps in any with controls.
    fn from_web(encoding: &'static Encoding, name: &str) -> Self {
        if !encoding.is_single_byte() {
            return Self::Multibyte(encoding);
        }
        let has_controls = encoding.name().starts_with("windows") && !name.starts_with("windows");
        let character = |byte: u8| match byte {
            ..0xa0 if has_controls => Some(char::from(byte)),
            _ => {
                let bytes = [byte];
                let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes)?;
                text.chars().find(|c| !c.is_control())
            }
        };
        Self::Bytes((0x80..=0xff).map(character).collect())
    }

    fn encode(&self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Utf16 { is_big_endian, has_mark } => {
                let units = has_mark.then_some(0xfeff).into_iter().chain(text.encode_utf16());
                Some(
                    units
                        .flat_map(if *is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
                        .collect(),
                )
            }
            Self::Bytes(high) => {
                let byte = |c: char| {
                    if c.is_ascii() {
                        u8::try_from(c).ok()
                    } else {
                        u8::try_from(0x80 + high.iter().position(|it| *it == Some(c))?).ok()
                    }
                };
                text.chars().map(byte).collect()
            }
            Self::Multibyte(encoding) => {
                let (bytes, _, is_lossy) = encoding.encode(text);
                (!is_lossy).then(|| bytes.into_owned())
            }
        }
    }

    fn decode(&self, bytes: &[u8]) -> Option<String> {
        let (encoding, bytes) = match (self, bytes) {
            (Self::Bytes(high), _) => {
                let character = |byte: &u8| match byte.checked_sub(0x80) {
                    Some(at) => *high.get(usize::from(at))?,
                    None => Some(char::from(*byte)),
                };
                return bytes.iter().map(character).collect();
            }
            (Self::Utf16 { has_mark: true, .. }, [0xff, 0xfe, rest @ ..]) => {
                (encoding_rs::UTF_16LE, rest)
            }
            (Self::Utf16 { has_mark: true, .. }, [0xfe, 0xff, rest @ ..]) => {
                (encoding_rs::UTF_16BE, rest)
            }
            (Self::Utf16 { is_big_endian: true, .. }, _) => (encoding_rs::UTF_16BE, bytes),
            (Self::Utf16 { .. }, _) => (encoding_rs::UTF_16LE, bytes),
            (Self::Multibyte(encoding), _) => (*encoding, bytes),
        };
        encoding.decode_without_bom_handling_and_without_replacement(bytes).map(String::from)
    }
}

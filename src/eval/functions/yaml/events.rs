//! The events of a YAML text. The parser is a port of libyaml, as OpenTofu's is, so both take the same
//! YAML 1.1 spellings: tabs inside brackets, JSON with no indentation, comments with no space before them.

use libyaml_safer::{EventData, Parser, Scanner, TokenData};

/// The parser needs a line break at the end of its input. This one, unlike `\n`, can be told from the
/// text's own where a block scalar takes it in.
const LAST_BREAK: char = '\u{2028}';

/// A character that Unicode sets aside for a program's own use.
const QUOTE_MARK: char = '\u{fdd0}';

/// Passes each event to `accept`. An error of either names its line.
pub(super) fn read(
    text: &str,
    max_depth: usize,
    mut accept: impl FnMut(EventData) -> Result<(), String>,
) -> Result<(), String> {
    let escapes_quotes = text.contains("\\'") && !text.contains(QUOTE_MARK);
    let mut input = if escapes_quotes { mark_escaped_quotes(text) } else { text.to_owned() };
    input.push(LAST_BREAK);
    let on_line = |line: u64, why: &str| {
        format!("on line {}, {why}", (line + 1).min(text.split('\n').count() as u64))
    };
    check_tags(&input, max_depth).map_err(|(line, why)| on_line(line, why))?;
    let mut parser = Parser::new();
    parser.set_input(input.as_bytes());
    for event in parser {
        let mut event = event.map_err(|error| on_line(line_of(&error), error.problem()))?;
        if let EventData::Scalar { value, .. } = &mut event.data {
            if event.end_mark.index >= input.len() as u64 && value.ends_with(LAST_BREAK) {
                value.pop();
            }
            if escapes_quotes {
                *value = value.replace(&format!("/{QUOTE_MARK}"), "");
            }
        }
        accept(event.data).map_err(|why| on_line(event.start_mark.line, &why))?;
    }
    Ok(())
}

/// OpenTofu takes `\'` in double quotes, and libyaml does not. So a `/` and a mark go after the backslash:
/// in double quotes that makes a valid escape, and elsewhere only more text. Both are taken out again.
fn mark_escaped_quotes(text: &str) -> String {
    text.replace("\\'", &format!("\\/{QUOTE_MARK}'"))
}

/// Refuses a tag that runs into a comma, as in `[!!str, a]`, on which the parser would panic.
///
/// Only a scan can tell a tag from text such as `hello!,`. So a copy is scanned in which a letter and a tab
/// come before each doubtful comma, which changes the shape of nothing else.
fn check_tags(input: &str, max_depth: usize) -> Result<(), (u64, &'static str)> {
    let mut copy = String::with_capacity(input.len());
    for piece in input.split_inclusive(',') {
        match piece.strip_suffix(',') {
            Some(before) if may_end_in_tag(before) => copy.extend([before, "x\t,"]),
            _ => copy.push_str(piece),
        }
    }
    if copy.len() == input.len() {
        return Ok(());
    }
    let mut scanner = Scanner::new();
    scanner.set_input(copy.as_bytes());
    let mut depth = 0_usize;
    for token in scanner {
        let token = token.map_err(|error| (line_of(&error), error.problem()))?;
        let line = token.start_mark.line;
        let rest = copy.get(token.end_mark.index as usize..).unwrap_or_default();
        match token.data {
            // Scanning slows with each level.
            _ if depth > max_depth => return Err((line, "it nests too deeply")),
            TokenData::FlowSequenceStart | TokenData::FlowMappingStart => depth += 1,
            TokenData::FlowSequenceEnd | TokenData::FlowMappingEnd => {
                depth = depth.saturating_sub(1)
            }
            TokenData::Tag { .. } if rest.starts_with("\t,") => {
                return Err((line, "a tag must be followed by a space"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// A tag in angle brackets may have commas of its own.
fn may_end_in_tag(text: &str) -> bool {
    let last_word = text.rsplit([' ', '\n']).next().unwrap_or_default();
    text.ends_with('>') || last_word.rsplit_once('!').is_some_and(|(_, tag)| !tag.starts_with('<'))
}

fn line_of(error: &libyaml_safer::Error) -> u64 {
    error.problem_mark().map_or(0, |mark| mark.line)
}

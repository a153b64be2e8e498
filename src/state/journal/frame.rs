//! Frames: the checksummed lines of a journal.
//!
//! A frame is `v1 LENGTH CRC32 PAYLOAD\n`, with both numbers in hexadecimal. Each append is one frame, and
//! is durable before the next begins, so only the last can be torn, in whatever order a disk stores its pages.

const VERSION: u32 = 1;
const HEADER_LENGTH: usize = "v1 0123456789ab 01234567 ".len();

/// A frame around the text that `write` adds, which must hold no line feed.
pub(super) fn seal(write: impl FnOnce(&mut String)) -> String {
    let mut frame = " ".repeat(HEADER_LENGTH);
    write(&mut frame);
    let payload = &frame.as_bytes()[HEADER_LENGTH..];
    let header = format!("v{VERSION} {:012x} {:08x} ", payload.len(), crc32fast::hash(payload));
    frame.replace_range(..HEADER_LENGTH, &header);
    frame + "\n"
}

pub(super) struct Frames<'a> {
    pub payloads: Vec<&'a str>,
    /// The length of the journal without its torn end.
    pub intact: usize,
}

/// The error continues a sentence that begins with the journal's name.
pub(super) fn split(journal: &[u8]) -> Result<Frames<'_>, String> {
    let (mut payloads, mut rest) = (Vec::new(), journal);
    while let Some((payload, after)) = open(rest) {
        payloads.push(payload);
        rest = after;
    }
    if let Some(version) = version(rest).filter(|version| *version != VERSION) {
        return Err(format!("has format version {version}, and this release reads only {VERSION}"));
    }
    let outlasts_frame =
        header(rest).is_some_and(|(length, _, body)| body.len() - length.min(body.len()) > 1);
    let hides_frame = (1..rest.len()).any(|start| open(&rest[start..]).is_some());
    if outlasts_frame || hides_frame {
        return Err(format!("is damaged at line {}, which fails its checksum", payloads.len() + 1));
    }
    Ok(Frames { payloads, intact: journal.len() - rest.len() })
}

fn version(bytes: &[u8]) -> Option<u32> {
    let digits = bytes.strip_prefix(b"v")?;
    let end = digits.iter().take(8).position(|byte| *byte == b' ')?;
    std::str::from_utf8(&digits[..end]).ok()?.parse().ok()
}

fn header(bytes: &[u8]) -> Option<(usize, u32, &[u8])> {
    let (header, body) = bytes.split_at_checked(HEADER_LENGTH)?;
    let numbers = std::str::from_utf8(header.strip_prefix(b"v1 ")?).ok()?;
    let (length, checksum) = numbers.strip_suffix(' ')?.split_once(' ')?;
    Some((usize::from_str_radix(length, 16).ok()?, u32::from_str_radix(checksum, 16).ok()?, body))
}

fn open(bytes: &[u8]) -> Option<(&str, &[u8])> {
    let (length, checksum, body) = header(bytes)?;
    let (payload, rest) = body.split_at_checked(length)?;
    let rest = rest.strip_prefix(b"\n").filter(|_| crc32fast::hash(payload) == checksum)?;
    Some((std::str::from_utf8(payload).ok()?, rest))
}

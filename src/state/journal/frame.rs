//! Frames: the checksummed lines of a journal.
//!
//! A frame is `v2 LENGTH CRC32 PAYLOAD\n`, with both numbers in hexadecimal. Each append is one frame, and
//! is durable before the next begins, so only the last can be torn, in whatever order a disk stores its pages.

use bytes::Bytes;

const VERSION: u32 = 2;
/// Version 1 is framed alike, and has a subset of the entries.
const OLDEST_VERSION: u32 = 1;
const HEADER_LENGTH: usize = "v2 0123456789ab 01234567 ".len();

/// A frame around a payload, which must hold no line feed.
pub(in crate::state) fn seal(mut payload: String) -> Bytes {
    let checksum = crc32fast::hash(payload.as_bytes());
    let header = format!("v{VERSION} {:012x} {checksum:08x} ", payload.len());
    payload.insert_str(0, &header);
    payload.push('\n');
    payload.into()
}

pub(super) struct Frames {
    pub payloads: Vec<Bytes>,
    /// The journal without its torn end.
    pub intact: Bytes,
    pub torn: Bytes,
}

/// The error continues a sentence that begins with the journal's name.
pub(super) fn split(journal: &Bytes) -> Result<Frames, String> {
    let mut payloads = Vec::new();
    let mut rest = &journal[..];
    while let Some((payload, after)) = open(rest) {
        payloads.push(journal.slice_ref(payload));
        rest = after;
    }
    if let Some(version) = version(rest)
        && !is_known(version)
    {
        return Err(format!(
            "has format version {version}, and this release reads up to {VERSION}"
        ));
    }
    let outlasts_frame =
        header(rest).is_some_and(|header| header.body.len().saturating_sub(header.length) > 1);
    let hides_frame = (1..rest.len()).any(|start| open(&rest[start..]).is_some());
    if outlasts_frame || hides_frame {
        return Err(format!("is damaged at line {}, which fails its checksum", payloads.len() + 1));
    }
    let end = journal.len() - rest.len();
    Ok(Frames { payloads, intact: journal.slice(..end), torn: journal.slice(end..) })
}

fn version(bytes: &[u8]) -> Option<u32> {
    let digits = bytes.strip_prefix(b"v")?;
    let end = digits.iter().take(8).position(|byte| *byte == b' ')?;
    std::str::from_utf8(&digits[..end]).ok()?.parse().ok()
}

fn is_known(version: u32) -> bool {
    (OLDEST_VERSION..=VERSION).contains(&version)
}

struct Header<'a> {
    length: usize,
    checksum: u32,
    /// All that follows the header.
    body: &'a [u8],
}

fn header(bytes: &[u8]) -> Option<Header<'_>> {
    if !is_known(version(bytes)?) {
        return None;
    }
    let (header, body) = bytes.split_at_checked(HEADER_LENGTH)?;
    let (_, numbers) = std::str::from_utf8(header).ok()?.split_once(' ')?;
    let (length, checksum) = numbers.strip_suffix(' ')?.split_once(' ')?;
    Some(Header {
        length: usize::from_str_radix(length, 16).ok()?,
        checksum: u32::from_str_radix(checksum, 16).ok()?,
        body,
    })
}

/// The payload of the frame that these bytes begin with, and what follows that frame.
fn open(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let header = header(bytes)?;
    let (payload, rest) = header.body.split_at_checked(header.length)?;
    if crc32fast::hash(payload) != header.checksum {
        return None;
    }
    Some((payload, rest.strip_prefix(b"\n")?))
}

//! A file that goes with a prompt. Its kind is told by its content, and never by its name.

use std::fmt;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::ZlibDecoder;
use serde::{Deserialize, Serialize};

use crate::sheet;

/// For all files of a prompt together. In base64 that is just under the 20 MB that Gemini takes.
pub const MOST_ATTACHED_BYTES: usize = 14 << 20;
const MOST_TEXT_BYTES: usize = 1 << 20;
/// More than hosts count for a picture, which they scale down, or for a page of a PDF.
const TOKENS_PER_PICTURE: u32 = 5_000;
const MOST_INDEX_BYTES: u64 = 32 << 20;

/// A file with its content. A store keeps it encrypted, in its serde form.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    /// What may be shown of it.
    pub label: Label,
    /// Text as it is, and anything else in base64.
    pub(super) data: String,
    /// The most tokens that it is expected to count for.
    pub(super) most_tokens: u32,
}

/// A file without its content.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Label {
    /// Its name, without folders.
    pub name: String,
    /// Its kind.
    pub media: Media,
    /// Its size.
    pub bytes: usize,
}

/// A kind of file that models take.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is its media type")]
pub enum Media {
    #[serde(rename = "image/png")]
    Png,
    #[serde(rename = "image/jpeg")]
    Jpeg,
    #[serde(rename = "image/gif")]
    Gif,
    #[serde(rename = "image/webp")]
    Webp,
    #[serde(rename = "application/pdf")]
    Pdf,
    #[serde(rename = "text/plain")]
    Text,
}

/// Why a file cannot be attached.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AttachmentError {
    /// It has no bytes.
    #[error("the file is empty")]
    Empty,
    /// It is past a limit.
    #[error("a file can be at most 14 MB, and a text at most 1 MB")]
    TooLarge,
    /// It is of another kind.
    #[error("a model can be given a PNG, JPEG, GIF or WebP image, a PDF or a text")]
    Unsupported,
}

impl Attachment {
    /// Reads a file.
    pub fn new(name: &str, bytes: &[u8]) -> Result<Self, AttachmentError> {
        let media = match bytes {
            [] => return Err(AttachmentError::Empty),
            [0x89, b'P', b'N', b'G', ..] => Media::Png,
            [0xff, 0xd8, 0xff, ..] => Media::Jpeg,
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Media::Gif,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Media::Webp,
            [b'%', b'P', b'D', b'F', b'-', ..] => Media::Pdf,
            _ => Media::Text,
        };
        if bytes.len() > MOST_ATTACHED_BYTES {
            return Err(AttachmentError::TooLarge);
        }
        let (data, most_tokens) = match media {
            Media::Text => {
                let text = sheet::text(bytes).ok_or(AttachmentError::Unsupported)?;
                let length = Some(text.len()).filter(|length| *length <= MOST_TEXT_BYTES);
                (text, length.ok_or(AttachmentError::TooLarge)? as u32)
            }
            Media::Pdf => (BASE64_STANDARD.encode(bytes), pages(bytes).clamp(1, 1_000) * TOKENS_PER_PICTURE),
            _ => (BASE64_STANDARD.encode(bytes), TOKENS_PER_PICTURE),
        };
        let name =
            name.rsplit(['/', '\\']).next().unwrap_or(name).chars().filter(|c| !c.is_control()).take(120).collect();
        Ok(Self { label: Label { name, media, bytes: bytes.len() }, data, most_tokens })
    }

    pub(super) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.label.media, self.data)
    }
}

/// Counts a PDF's page objects, including those in compressed object streams. It is only for the price.
fn pages(pdf: &[u8]) -> u32 {
    let count = |text: &str| {
        let kinds = text.split("/Type").skip(1).filter_map(|rest| rest.trim_start().strip_prefix("/Page"));
        kinds.filter(|rest| !rest.starts_with(char::is_alphanumeric)).count() as u32
    };
    let find =
        |bytes: &[u8], word: &[u8]| bytes.windows(word.len()).position(|it| it == word).map(|at| at + word.len());
    let (mut rest, mut packed) = (pdf, Vec::new());
    while let Some(marker) = find(rest, b"/ObjStm")
        && let Some(start) = find(&rest[marker..], b"stream")
    {
        rest = rest[marker + start..].trim_ascii_start();
        // One that cannot be unpacked has no pages to count.
        let _ = ZlibDecoder::new(rest).take(MOST_INDEX_BYTES - packed.len() as u64).read_to_end(&mut packed);
    }
    count(&String::from_utf8_lossy(pdf)) + count(&String::from_utf8_lossy(&packed))
}

impl fmt::Display for Media {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Debug for Attachment {
    /// Leaves the name and the content out, so that personal data cannot reach a log.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attachment").field("media", &self.label.media).finish_non_exhaustive()
    }
}

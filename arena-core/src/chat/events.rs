//! Splits a reply into the data of its server-sent events, wherever its bytes were split.
//!
//! Lines that are no field of an event are taken as data too: Gemini sends an error so in
//! mid-stream, and a host that does not stream sends its whole answer so.

const MOST_EVENT_BYTES: usize = 4 << 20;

#[derive(Debug, thiserror::Error)]
#[error("the host sent an event of more than 4 MB")]
pub(super) struct TooLarge;

#[derive(Default)]
pub(super) struct Events {
    line: Vec<u8>,
    data: String,
    /// A line feed that comes next ends no further line.
    follows_return: bool,
}

impl Events {
    pub fn feed(&mut self, bytes: &[u8], mut take: impl FnMut(&str)) -> Result<(), TooLarge> {
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let follows_return = std::mem::replace(&mut self.follows_return, piece.ends_with(b"\r"));
            let (text, is_ended) = match piece {
                b"\n" if follows_return => continue,
                [text @ .., b'\n' | b'\r'] => (text, true),
                text => (text, false),
            };
            if self.data.len() + self.line.len() + text.len() > MOST_EVENT_BYTES {
                return Err(TooLarge);
            }
            self.line.extend_from_slice(text);
            if is_ended {
                self.end_line(&mut take);
            }
        }
        Ok(())
    }

    /// A host may hang up without the last blank line.
    pub fn finish(&mut self, mut take: impl FnMut(&str)) {
        self.end_line(&mut take);
        self.end_line(&mut take);
    }

    fn end_line(&mut self, take: &mut impl FnMut(&str)) {
        let line = String::from_utf8_lossy(&self.line);
        let line = line.trim_start_matches('\u{feff}');
        match line.split_once(':') {
            _ if line.is_empty() => {
                take(self.data.trim());
                self.data.clear();
            }
            Some(("data", data)) => self.data.extend([data, "\n"]),
            Some(("" | "event" | "id" | "retry", _)) => {}
            _ => self.data.extend([line, "\n"]),
        }
        self.line.clear();
    }
}

//! CSV and its relatives.

use std::borrow::Cow;

use csv::{ReaderBuilder, StringRecord};
use csv_nose::Sniffer;
use encoding_rs::{Encoding, UTF_8};

use super::{Line, Sheet, SheetError};

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
const SAMPLE_BYTES: usize = 32 << 10;
/// A last line that no text file has. If it does not come back as a row, a quote swallowed it.
const END: &str = "\0";

pub(super) fn decode(bytes: &[u8]) -> Result<(Cow<'_, str>, Sheet), SheetError> {
    let encoding = Encoding::for_label(csv_nose::detect_encoding(bytes).name.as_bytes()).unwrap_or(UTF_8);
    let ((text, encoding, _), mut sheet) = (encoding.decode(bytes), Sheet::default());
    sheet.layout.is_from_excel = encoding != UTF_8 || Encoding::for_bom(bytes).is_some();
    if text.contains(END) { Err(SheetError::NotText) } else { Ok((text, sheet)) }
}

/// One value to a line. Quotes mean something in a search, so they stay unless a spreadsheet had to add them.
pub(super) fn read_lines(bytes: &[u8]) -> Result<Sheet, SheetError> {
    let (text, mut sheet) = decode(bytes)?;
    let text = separator(&text).1.replace("\r\n", "\n");
    let lines: Vec<_> = text.split(['\n', '\r']).collect();
    let (mut rest, mut rows) = (&lines[..], Vec::new());
    while let [first, others @ ..] = rest {
        // A quote that opens a line and is closed at the end of a later one is a cell with line breaks in it.
        let is_open = |line: &&str| line.matches('"').count() % 2 == 1;
        let closing = (first.starts_with('"') && is_open(first)).then(|| others.iter().position(is_open)).flatten();
        let length =
            closing.map(|at| at + 2).filter(|length| unquoted(&rest[..*length].join("\n")).is_some()).unwrap_or(1);
        rows.push(rest[..length].join("\n").trim().to_owned());
        rest = &rest[length..];
    }
    let filled = || rows.iter().filter(|row| !row.is_empty());
    let quotes_all = filled().nth(1).is_some() && filled().all(|row| unquoted(row).is_some());
    for (number, row) in (1..).zip(&rows) {
        let cell = unquoted(row).filter(|cell| quotes_all || cell.contains([',', ';', '"', '\n']));
        sheet.push(Line::new(number, [cell.as_deref().unwrap_or(row)]))?;
    }
    Ok(sheet)
}

fn unquoted(line: &str) -> Option<String> {
    let inner = line.strip_prefix('"')?.strip_suffix('"')?;
    (!inner.replace("\"\"", "").contains('"')).then(|| inner.replace("\"\"", "\""))
}

pub(super) fn read(bytes: &[u8]) -> Result<Sheet, SheetError> {
    let (text, mut sheet) = decode(bytes)?;
    let (separator, text) = separator(&text);
    (sheet.layout.has_semicolons, sheet.has_tabs) = (separator == b';', separator == b'\t');
    let text = format!("{text}\n{END}");
    let mut reader =
        ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut number, mut cells) = (0, StringRecord::new());
    loop {
        number += 1 + blank_lines(&text, reader.position().byte() as usize);
        reader.read_record(&mut cells).map_err(|_| SheetError::NotText)?;
        match cells.as_slice() {
            END => return Ok(sheet),
            row if row.ends_with(END) => return Err(SheetError::UnclosedQuote(number)),
            _ => sheet.push(Line::new(number, &cells))?,
        }
    }
}

/// Also strips Excel's `sep=;` line, which a spreadsheet does not show as a row.
fn separator(text: &str) -> (u8, &str) {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator] = first.trim_matches(['"', '\r']).as_bytes() {
        return (*separator, rest);
    }
    // The sniffer is shown the table alone: titles and notes mislead it, and it would also split at spaces or slashes.
    let lines =
        text[..text.floor_char_boundary(SAMPLE_BYTES)].split(['\n', '\r']).filter(|line| line.contains(SEPARATORS));
    let sample = lines.collect::<Vec<_>>().join("\n").replace(|c: char| !c.is_ascii() || " ^~#&/'".contains(c), "x");
    (Sniffer::new().sniff_bytes(sample.as_bytes()).map_or(b',', |found| found.dialect.delimiter), text)
}

/// The empty lines at an offset. The reader skips them, but they have row numbers.
fn blank_lines(text: &str, offset: usize) -> u32 {
    let bytes = text.as_bytes();
    let breaks = (offset..bytes.len()).take_while(|at| matches!(bytes[*at], b'\r' | b'\n'));
    breaks.filter(|at| !bytes[..=*at].ends_with(b"\r\n")).count() as u32
}

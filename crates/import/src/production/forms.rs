//! Whether a file holds production records, and in what form, from its first bytes.

use std::io::{Cursor, Read};

use zip::ZipArchive;

use super::Decoder;
use super::formats::MAPPABLE;
use super::frames::{Frames, Framing, Piece};
use crate::table::{IGNORE, Row, plain_sources};
use crate::{Input, Options};

/// How much of a file shows its format.
pub(super) const HEAD: u64 = 1 << 20;
const TITLE_ROWS: usize = 10;

/// How a file holds its records.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Stream(Framing),
    /// A table: which of its delimiters gives it, and how many rows lie above its header.
    Table {
        source: usize,
        title_rows: usize,
    },
}

/// `None` if the file holds no production records, or if `--map` names its columns, as for any other table.
pub(super) fn form(input: &Input, options: &Options) -> Option<Form> {
    let is_ours = |field: &str| field == IGNORE || MAPPABLE.iter().any(|&(name, _)| name == field);
    let is_wanted = input.part.is_none() && options.map.iter().all(|(field, _)| is_ours(field));
    if is_wanted { form_with(input, &mut Decoder::new(options)) } else { None }
}

pub(super) fn form_with(input: &Input, decoder: &mut Decoder) -> Option<Form> {
    let form = find_form(input, decoder);
    (decoder.counts, decoder.source) = Default::default();
    form
}

fn find_form(input: &Input, decoder: &mut Decoder) -> Option<Form> {
    let mut finds = |head: &[u8], framing| {
        let (mut frames, mut piece) = (Frames::new(head, framing), Piece::default());
        while decoder.counts.seen == 0 && frames.next(&mut piece).is_ok_and(|is_filled| is_filled) {
            piece.decode(framing, decoder, &mut Vec::new());
        }
        std::mem::take(&mut decoder.counts).seen > 0
    };
    let bytes = input.head(HEAD, false);
    // A first batch that is too long for the head is known by the name of its resource's first attribute.
    let begins_with_resource =
        || bytes.len() as u64 == HEAD && memchr::memmem::find(&bytes[..4096], b"service.name").is_some();
    let is_binary = bytes.iter().take(64).any(|&byte| byte < b'\t' || (0x0e..b' ').contains(&byte));
    for (framing, at) in [(Framing::Lengths, 4), (Framing::Protobuf, 0)] {
        let first = bytes.get(at..).unwrap_or_default();
        let may_be = is_binary && (first.starts_with(b"\n") || at > 0 && bytes[0] < 0x10);
        if may_be && (finds(&bytes, framing) || first.starts_with(b"\n") && begins_with_resource()) {
            return Some(Form::Stream(framing));
        }
    }
    let text = input.head(HEAD, true);
    let text = text.trim_ascii_start();
    let is_array = text.strip_prefix(b"[").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{"));
    // In JSON that is laid out for people, the second line is indented or is a key.
    let second = text.split(|&byte| byte == b'\n').nth(1).unwrap_or_default();
    let is_laid_out = text.starts_with(b"{") && matches!(second.first(), Some(b' ' | b'\t' | b'"'));
    let framing = if is_array || is_laid_out { Framing::Values } else { Framing::Lines };
    if finds(text, framing) || (is_array || text.starts_with(b"{")) && decoder.begins_records(text) {
        return Some(Form::Stream(framing));
    } else if is_array || text.starts_with(b"{") {
        return None;
    }
    let start = input.as_table(text)?;
    if text.starts_with(b"PK\x03\x04") && !may_be_workbook_of_records(&start, decoder) {
        return None;
    }
    plain_sources(&start).ok()?.into_iter().enumerate().find_map(|(source, mut next)| {
        let mut row = Row::default();
        let mut is_header = |_: &usize| {
            next(&mut row).is_ok_and(|has_row| has_row) && decoder.knows_columns(row.cells.iter())
        };
        // Parquet's first row is always its header, and the next may cost a whole page.
        (0..if text.starts_with(b"PAR1") { 1 } else { TITLE_ROWS })
            .find(&mut is_header)
            .map(|title_rows| Form::Table { source, title_rows })
    })
}

/// Whether the first texts of a workbook have the names of some format's columns. Its reader parses every cell, which
/// would be too slow only to find that it is a plain table.
fn may_be_workbook_of_records(input: &Input, decoder: &mut Decoder) -> bool {
    let Some(mut archive) = input.bytes().ok().and_then(|bytes| ZipArchive::new(Cursor::new(bytes)).ok())
    else {
        return false;
    };
    (0..archive.len().min(100)).any(|at| {
        let mut head = Vec::new();
        let is_read =
            archive.by_index(at).is_ok_and(|entry| entry.take(64 << 10).read_to_end(&mut head).is_ok());
        let xml = String::from_utf8_lossy(&head);
        let texts = xml.split('<').filter_map(|element| Some(element.split_once('>')?.1));
        is_read && decoder.knows_columns(texts.filter(|text| text.starts_with(char::is_alphabetic)))
    })
}

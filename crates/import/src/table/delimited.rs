//! Delimited text, split into rows on a thread of its own while the rows before are being understood.

use std::io::{self, Read};
use std::sync::mpsc;

use csv::StringRecord;

use super::row::{Row, Source};
use crate::limits::{Capped, LONGEST_ROW, MAX_ROWS, TOO_LONG, TOO_MANY_ROWS, TOO_WIDE, exceeded};
use crate::{Input, Result};

const BATCH_ROWS: usize = 512;

type Reader = csv::Reader<LineFeeds<Capped<Box<dyn Read + Send>>>>;

pub(super) fn source(input: &Input, delimiter: u8) -> Result<Source<'_>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).buffer_capacity(input.chunk());
    let text = Capped { source: input.text()?, left: LONGEST_ROW, message: TOO_LONG };
    let mut reader = builder.from_reader(LineFeeds { text, last: b'\n', has_ended: false });
    let (rows, mut refill): (_, Refill) = if input.is_small() {
        (1, Box::new(move |used| fill(&mut reader, used)))
    } else {
        (BATCH_ROWS, on_thread(reader))
    };
    let (mut batch, mut at) = (vec![Row::default(); rows], rows);
    let next = move |row: &mut Row| {
        if at == rows {
            at = 0;
            batch = refill(std::mem::take(&mut batch)).map_err(|cause| input.unreadable(cause))?;
        }
        let Some(read) = batch.get_mut(at) else { return Ok(false) };
        if read.number > MAX_ROWS {
            return Err(input.error(TOO_MANY_ROWS));
        }
        std::mem::swap(row, read);
        at += 1;
        Ok(true)
    };
    Ok(Source { delimiter: Some(delimiter), ..Source::new(Box::new(next)) })
}

/// Takes a used batch, and gives the next rows.
type Refill = Box<dyn FnMut(Vec<Row>) -> io::Result<Vec<Row>>>;

/// Batches are handed back to be filled again, so that no row allocates. The thread ends when the result is dropped.
fn on_thread(mut reader: Reader) -> Refill {
    let (give_back, empties) = mpsc::channel::<Vec<Row>>();
    let (send, filled) = mpsc::channel();
    std::thread::spawn(move || empties.iter().try_for_each(|batch| send.send(fill(&mut reader, batch))));
    let hand_over = move |batch| give_back.send(batch).expect("the thread outlives the source");
    (0..8).for_each(|_| hand_over(vec![Row::default(); BATCH_ROWS]));
    Box::new(move |used| {
        hand_over(used);
        filled.recv().expect("the thread fills each batch")
    })
}

/// Reads rows into a batch, which comes back shorter at the end of the file.
fn fill(reader: &mut Reader, mut batch: Vec<Row>) -> io::Result<Vec<Row>> {
    let mut spare = StringRecord::new();
    for at in 0..batch.len() {
        let row = &mut batch[at];
        let mut bytes = std::mem::replace(&mut row.cells, spare).into_byte_record();
        let line_before = reader.position().line();
        reader.get_mut().text.left = LONGEST_ROW;
        let read = reader.read_byte_record(&mut bytes).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(cause) => cause,
            other => io::Error::other(format!("{other:?}")),
        });
        if !read? {
            batch.truncate(at);
            break;
        }
        if bytes.len() > 1_000_000 {
            return Err(exceeded(TOO_WIDE));
        }
        // The position before a record lies before any empty lines, so the row is counted back from its end.
        // A quote that never closes takes in the last line's end as well.
        let last_line = reader.position().line() - u64::from(!reader.get_ref().has_ended);
        let count_breaks = || bytes.as_slice().iter().filter(|&&byte| byte == b'\n').count();
        let breaks = if last_line > line_before { count_breaks() } else { 0 };
        row.number = last_line - breaks as u64;
        row.is_multiline = breaks > 0;
        row.is_unclosed = reader.get_ref().has_ended;
        spare = std::mem::replace(&mut row.cells, StringRecord::from_byte_record_lossy(bytes));
    }
    Ok(batch)
}

/// Ends every line, the last too, with a line feed alone, so that rows are numbered as an editor shows them.
struct LineFeeds<R> {
    text: R,
    last: u8,
    has_ended: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.text.read(buffer)?;
            if length == 0 {
                let lacks_end =
                    !buffer.is_empty() && !matches!(std::mem::replace(&mut self.last, b'\n'), b'\n' | b'\r');
                self.has_ended = !lacks_end;
                return (&b"\n"[..usize::from(lacks_end)]).read(buffer);
            }
            if self.last != b'\r' && !buffer[..length].contains(&b'\r') {
                self.last = buffer[length - 1];
                return Ok(length);
            }
            let mut kept = 0;
            for at in 0..length {
                let byte = buffer[at];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(std::mem::replace(&mut self.last, byte) != b'\r' || byte != b'\n');
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}

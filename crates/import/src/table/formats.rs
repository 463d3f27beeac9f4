//! Each format's rows as text, so that one set of rules reads them all.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use calamine::{Data, Reader};
use csv::{ByteRecord, StringRecord};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use serde_json::{Map, Value};

use super::Row;
use crate::input::{Input, Kind};
use crate::{Error, Result, json};

/// Fills in the next row. False at the end.
type Next<'a> = Box<dyn FnMut(&mut Row) -> Result<bool> + 'a>;

pub(super) struct Source<'a> {
    pub next: Next<'a>,
    pub delimiter: Option<u8>,
    pub sheet: Option<String>,
}

/// The ways in which a file may hold its table: under each delimiter, or on each sheet.
pub(super) fn readings(input: &Input) -> Result<Vec<Source<'_>>> {
    let kind = input.kind()?;
    if input.part.is_some() && kind != Kind::Workbook {
        return Err(input.error("it holds one table, so there is nothing for # to choose. Leave that out"));
    }
    let only = |next| vec![Source { next, delimiter: None, sheet: None }];
    match kind {
        Kind::Text => b",;\t|".iter().map(|&delimiter| delimited(input, delimiter)).collect(),
        Kind::Workbook => sheets(input),
        Kind::Parquet => parquet(input).map(only),
        Kind::Json => objects(input).map(only),
    }
}

fn delimited(input: &Input, delimiter: u8) -> Result<Source<'_>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).buffer_capacity(1 << 16);
    let mut reader = builder.from_reader(LineFeeds { text: input.text()?, last: b'\n', has_ended: false });
    // Two records change places, so that no row allocates.
    let mut spare = Some(StringRecord::new());
    let next = move |row: &mut Row| {
        let mut bytes: ByteRecord = spare.take().unwrap_or_default().into_byte_record();
        let line_before = reader.position().line();
        let is_read = reader.read_byte_record(&mut bytes).map_err(|cause| input.unreadable(cause))?;
        // The position before a record lies before any empty lines, so the row is counted back from its end.
        // A quote that never closes takes in the last line's end as well.
        row.number = reader.position().line() - u64::from(!reader.get_ref().has_ended);
        if row.number > line_before {
            row.number -= bytes.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
        }
        spare = Some(std::mem::replace(&mut row.cells, StringRecord::from_byte_record_lossy(bytes)));
        Ok(is_read)
    };
    Ok(Source { next: Box::new(next), delimiter: Some(delimiter), sheet: None })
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

fn sheets(input: &Input) -> Result<Vec<Source<'_>>> {
    let refuse = |cause: calamine::Error| {
        input.error(format!("it cannot be read as a workbook ({cause}). Save it again as xlsx or CSV"))
    };
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(input.bytes()?)).map_err(refuse)?;
    let mut names = book.sheet_names();
    if let Some(part) = &input.part {
        let numbered = part.parse::<usize>().ok().and_then(|number| names.get(number.checked_sub(1)?));
        let chosen = names.iter().find(|name| *name == part).or(numbered).cloned();
        names = vec![chosen.ok_or_else(|| {
            input.error(format!("it has no sheet `{part}`. Its sheets are {}", names.join(", ")))
        })?];
    }
    let sources = names.into_iter().map(|name| {
        let range = book.worksheet_range(&name).map_err(refuse)?;
        let (above, mut at) = (range.start().map_or(0, |(row, _)| u64::from(row)), 0);
        let next = move |row: &mut Row| {
            if at == range.height() {
                return Ok(false);
            }
            row.cells = range[at].iter().map(sheet_cell).collect();
            at += 1;
            row.number = above + at as u64;
            Ok(true)
        };
        Ok(Source { next: Box::new(next), delimiter: None, sheet: Some(name) })
    });
    sources.collect()
}

fn sheet_cell(cell: &Data) -> String {
    match cell {
        // A serial day resolves about a microsecond, and ten of them recover the time that was typed.
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            format!("{:.5}s", time.as_f64() * 86_400.0)
        }
        Data::DateTime(time) => {
            let (year, month, day, ..) = calamine::ExcelDateTime::to_ymd_hms_milli(time);
            let ticks = ((time.as_f64().fract() * 86_400e5).round() as i64).min(8_639_999_999);
            let (seconds, fraction) = (ticks / 100_000, ticks % 100_000);
            format!(
                "{year}-{month:02}-{day:02} {:02}:{:02}:{:02}.{fraction:05}",
                seconds / 3600,
                seconds / 60 % 60,
                seconds % 60
            )
        }
        Data::Float(number) => float(*number),
        other => other.to_string(),
    }
}

/// A number that the file holds as one is in no doubt, so it is not written as a thousand may be: 1.234.
fn float(number: f64) -> String {
    let text = number.to_string();
    if text.rsplit_once('.').is_some_and(|(_, fraction)| fraction.len() == 3) { text + "0" } else { text }
}

fn parquet(input: &Input) -> Result<Next<'_>> {
    use parquet::basic::{LogicalType, TimeUnit};
    let refuse = move |cause: parquet::errors::ParquetError| {
        let cause = cause.to_string().replace("Parquet error: ", "");
        input.error(format!(
            "it cannot be read as Parquet ({cause}). Write it again, with snappy, zstd, gzip or lz4"
        ))
    };
    let file = SerializedFileReader::new(input.bytes()?).map_err(refuse)?;
    let fields = file.metadata().file_metadata().schema().get_fields();
    let mut names: Option<StringRecord> = Some(fields.iter().map(|field| field.name()).collect());
    // The row reader gives a timestamp in nanoseconds as a bare number.
    let in_nanos: Vec<_> = (fields.iter().map(|field| field.get_basic_info().logical_type_ref()))
        .map(|kind| matches!(kind, Some(LogicalType::Timestamp(stamp)) if stamp.unit == TimeUnit::NANOS))
        .collect();
    let (mut records, mut number) = (RowIter::from_file_into(Box::new(file)), 0);
    Ok(Box::new(move |row| {
        row.number = number;
        number += 1;
        row.cells = match names.take() {
            Some(names) => names,
            None => {
                let Some(record) = records.next().transpose().map_err(refuse)? else { return Ok(false) };
                record
                    .get_column_iter()
                    .zip(&in_nanos)
                    .map(|((_, cell), &in_nanos)| parquet_cell(cell, in_nanos))
                    .collect()
            }
        };
        Ok(true)
    }))
}

fn parquet_cell(cell: &Field, in_nanos: bool) -> String {
    match cell {
        Field::Null => String::new(),
        Field::Str(text) => text.clone(),
        Field::Bytes(bytes) => String::from_utf8_lossy(bytes.data()).into_owned(),
        Field::Float(number) => float(number.to_string().parse().unwrap_or(f64::NAN)),
        Field::Double(number) => float(*number),
        Field::Long(nanos) if in_nanos => format!("{nanos}ns"),
        Field::TimestampMicros(micros) | Field::TimeMicros(micros) => format!("{micros}us"),
        Field::TimestampMillis(millis) => format!("{millis}ms"),
        other => other.to_string(),
    }
}

type Object = Map<String, Value>;

/// Objects may have different keys, so the header is every key that any has.
fn objects(input: &Input) -> Result<Next<'_>> {
    let mut places = HashMap::new();
    let mut names = StringRecord::new();
    for object in numbered_objects(input)? {
        flatten("", &object?.1, &mut |key, _| {
            if !places.contains_key(key) {
                places.insert(key.to_owned(), names.len());
                names.push_field(key);
            }
        });
    }
    let (mut names, mut objects) = (Some(names), numbered_objects(input)?);
    Ok(Box::new(move |row| {
        if let Some(cells) = names.take() {
            *row = Row { number: 1, cells };
            return Ok(true);
        }
        let Some((number, object)) = objects.next().transpose()? else { return Ok(false) };
        let mut cells = vec![String::new(); places.len()];
        flatten("", &object, &mut |key, value| {
            // A key is new here only if the file has grown since the header was made.
            if let Some(&place) = places.get(key) {
                cells[place] = value
                    .as_f64()
                    .filter(|_| value.is_f64())
                    .map_or_else(|| json::setting(value).unwrap_or_default(), float);
            }
        });
        *row = Row { number, cells: cells.into() };
        Ok(true)
    }))
}

/// One a line, numbered by line, or those of an array, which may be the only one in an object.
fn numbered_objects(input: &Input) -> Result<Box<dyn Iterator<Item = Result<(u64, Object)>> + '_>> {
    let lines = || -> Result<_> {
        let lines = (1..).zip(BufReader::new(input.text()?).lines());
        Ok(lines.filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim().is_empty())).map(
            |(number, line)| {
                let line = line.map_err(|cause| input.unreadable(cause))?;
                let object = serde_json::from_str::<Object>(&json::mended(&line));
                Ok((number, object.map_err(|error| json::syntax_error(input, number - 1, &error))?))
            },
        ))
    };
    let mut first_two = lines()?;
    if first_two.next().is_some_and(|first| first.is_ok()) && first_two.next().is_some() {
        return Ok(Box::new(lines()?));
    }
    let mut values = json::all(input)?;
    if let [Value::Object(wrapper)] = &mut values[..] {
        let mut arrays = wrapper
            .values_mut()
            .filter_map(Value::as_array_mut)
            .filter(|items| items.first().is_some_and(Value::is_object));
        if let (Some(only), None) = (arrays.next(), arrays.next()) {
            values = std::mem::take(only);
        }
    }
    Ok(Box::new((1..).zip(values).map(|(number, value)| match value {
        Value::Object(object) => Ok((number, object)),
        _ => Err(Error::new(
            format!("{}, row {number}", input.path.display()),
            "it is not a JSON object. Write one for each row",
        )),
    })))
}

fn flatten(prefix: &str, object: &Object, visit: &mut dyn FnMut(&str, &Value)) {
    for (key, value) in object {
        match value {
            Value::Object(inner) => flatten(&format!("{prefix}{key}."), inner, visit),
            _ if prefix.is_empty() => visit(key, value),
            _ => visit(&format!("{prefix}{key}"), value),
        }
    }
}

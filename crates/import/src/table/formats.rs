//! Each format's rows as text, so that one set of rules reads them all.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Cursor};

use calamine::{Data, Reader};
use csv::StringRecord;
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
        Kind::Text => b",;\t|".iter().map(|&delimiter| super::delimited::source(input, delimiter)).collect(),
        Kind::Workbook => sheets(input),
        Kind::Parquet => parquet(input).map(only),
        Kind::Json => objects(input).map(only),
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
    // The row reader gives a timestamp in nanoseconds as a bare number. Only pandas' notes tell of a duration.
    let notes = file
        .metadata()
        .file_metadata()
        .key_value_metadata()
        .into_iter()
        .flatten()
        .find(|note| note.key == "pandas");
    let notes: Value =
        notes.and_then(|note| serde_json::from_str(note.value.as_ref()?).ok()).unwrap_or_default();
    let units = fields.iter().map(|field| match field.get_basic_info().logical_type_ref() {
        Some(LogicalType::Timestamp(stamp)) if stamp.unit == TimeUnit::NANOS => Some("ns".to_owned()),
        _ => {
            let column =
                notes["columns"].as_array()?.iter().find(|column| column["field_name"] == field.name())?;
            Some(
                column["numpy_type"].as_str()?.strip_prefix("timedelta64[")?.trim_end_matches(']').to_owned(),
            )
        }
    });
    let units: Vec<_> = units.map(Option::unwrap_or_default).collect();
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
                    .zip(&units)
                    .map(|((_, cell), unit)| parquet_cell(cell, unit))
                    .collect()
            }
        };
        Ok(true)
    }))
}

fn parquet_cell(cell: &Field, unit: &str) -> String {
    match cell {
        Field::Null => String::new(),
        Field::Str(text) => text.clone(),
        Field::Bytes(bytes) => String::from_utf8_lossy(bytes.data()).into_owned(),
        Field::Float(number) => float(number.to_string().parse().unwrap_or(f64::NAN)),
        Field::Double(number) => float(*number),
        Field::ListInternal(_) | Field::Group(_) | Field::MapInternal(_) => cell.to_json_value().to_string(),
        Field::Long(count) => format!("{count}{unit}"),
        Field::TimestampMicros(micros) | Field::TimeMicros(micros) => format!("{micros}us"),
        Field::TimestampMillis(millis) => format!("{millis}ms"),
        other => other.to_string(),
    }
}

pub(crate) type Object = Map<String, Value>;
type NumberedObjects<'a> = Box<dyn Iterator<Item = Result<(u64, Object)>> + 'a>;

/// Objects may have different keys, so the header is every key that any has.
fn objects(input: &Input) -> Result<Next<'_>> {
    let mut places = HashMap::new();
    let mut names = StringRecord::new();
    for object in numbered_objects(input, |_| false)? {
        flatten("", &object?.1, &mut |key, _| {
            if !places.contains_key(key) {
                places.insert(key.to_owned(), names.len());
                names.push_field(key);
            }
        });
    }
    let (mut names, mut objects) = (Some(names), numbered_objects(input, |_| false)?);
    Ok(Box::new(move |row| {
        if let Some(cells) = names.take() {
            (row.number, row.cells) = (1, cells);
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
        (row.number, row.cells) = (number, cells.into());
        Ok(true)
    }))
}

/// One a line, numbered by line, or those of an array, which may be the only one in an object that is no row.
pub(crate) fn numbered_objects(input: &Input, is_row: fn(&Object) -> bool) -> Result<NumberedObjects<'_>> {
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
    if let [Value::Object(wrapper)] = &mut values[..]
        && !is_row(wrapper)
    {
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
            // Whatever its fields are called, it says that the request failed.
            Value::Object(inner)
                if ["error", "exception"].contains(&&*key.to_lowercase())
                    && inner.values().any(|it| json::setting(it).is_some()) =>
            {
                visit(&format!("{prefix}{key}"), value);
            }
            Value::Object(inner) => flatten(&format!("{prefix}{key}."), inner, visit),
            _ if prefix.is_empty() => visit(key, value),
            _ => visit(&format!("{prefix}{key}"), value),
        }
    }
}

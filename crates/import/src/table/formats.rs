//! Each format's rows as text, so that one set of rules reads them all.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use csv::StringRecord;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use serde_json::{Map, Value};

use super::row::{Next, Row, Source, float};
use crate::input::{Input, Kind};
use crate::{Result, json, limits};

/// The ways in which a file may hold its table: under each delimiter, or on each sheet.
pub(super) fn sources(input: &Input) -> Result<Vec<Source<'_>>> {
    let kind = input.kind()?;
    log::debug!("{}: looking for a table in {kind:?}", input.path.display());
    if input.part.is_some() && kind != Kind::Workbook {
        return Err(input.error("it holds one table, so there is nothing for # to choose. Leave that out"));
    }
    match kind {
        Kind::Text => {
            let head = input.first_text(1 << 20)?;
            let delimiters = b",;\t|".iter().filter(|&&it| it == b',' || head.contains(char::from(it)));
            delimiters.map(|&delimiter| super::delimited::source(input, delimiter)).collect()
        }
        Kind::Workbook => super::workbook::sheets(input),
        Kind::Parquet => Ok(vec![Source::new(parquet(input)?)]),
        Kind::Json => Ok(vec![objects(input)?]),
    }
}

fn parquet(input: &Input) -> Result<Next<'_>> {
    use parquet::basic::{LogicalType, TimeUnit};
    let refuse = move |cause: ParquetError| {
        let cause = cause.to_string().replace("Parquet error: ", "");
        let fix = "Write it again, with snappy, zstd, gzip or lz4";
        input.error(format!("it cannot be read as Parquet ({cause}). {fix}"))
    };
    let bytes = input.bytes()?;
    let file = unless_damaged(|| SerializedFileReader::new(bytes)).map_err(refuse)?;
    let metadata = file.metadata().file_metadata();
    let columns = file.metadata().row_groups().iter().flat_map(|group| group.columns());
    let unpacked = columns.fold(0u64, |sum, column| sum.saturating_add(column.uncompressed_size() as u64));
    if unpacked > limits::most_unpacked(input.size()) {
        return Err(input.error(limits::TOO_PACKED));
    } else if metadata.num_rows() as u64 > limits::MAX_ROWS {
        return Err(input.error(limits::TOO_MANY_ROWS));
    }
    let fields = metadata.schema().get_fields();
    let mut names: Option<StringRecord> = Some(fields.iter().map(|field| field.name()).collect());
    // The row reader gives a timestamp in nanoseconds as a bare number. Only pandas' notes tell of a duration.
    let notes = metadata.key_value_metadata().into_iter().flatten().find(|note| note.key == "pandas");
    let notes: Value =
        notes.and_then(|note| serde_json::from_str(note.value.as_ref()?).ok()).unwrap_or_default();
    let duration_unit = |name: &str| {
        let column = notes["columns"].as_array()?.iter().find(|column| column["field_name"] == name)?;
        Some(column["numpy_type"].as_str()?.strip_prefix("timedelta64[")?.trim_end_matches(']'))
    };
    let units = fields.iter().map(|field| match field.get_basic_info().logical_type_ref() {
        Some(LogicalType::Timestamp(stamp)) if stamp.unit == TimeUnit::NANOS => "ns",
        _ => duration_unit(field.name()).unwrap_or_default(),
    });
    let units: Vec<_> = units.map(str::to_owned).collect();
    let mut records = RowIter::from_file_into(Box::new(file));
    let mut number = 0;
    Ok(Box::new(move |row| {
        row.number = number;
        number += 1;
        if let Some(names) = names.take() {
            row.cells = names;
            return Ok(true);
        }
        let Some(record) = unless_damaged(|| records.next().transpose()).map_err(refuse)? else {
            return Ok(false);
        };
        row.cells = record.get_column_iter().zip(&units).map(|(it, unit)| parquet_cell(it.1, unit)).collect();
        Ok(true)
    }))
}

/// The library panics on some damaged files, as on a column whose offset is negative.
fn unless_damaged<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, ParquetError> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(ParquetError::General("it is damaged".into())))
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

/// Each object with its number, or `None` for a line that is a comment.
type Entries<'a> = Box<dyn Iterator<Item = Result<(u64, Option<Object>)>> + 'a>;

/// JSON objects as rows. They may have different keys, so the header is every key that any has.
fn objects(input: &Input) -> Result<Source<'_>> {
    let (mut places, mut names, mut comments) = (HashMap::new(), StringRecord::new(), Vec::new());
    let (entries, beside) = entries(input, |_| false)?;
    for entry in entries {
        match entry? {
            (number, None) => comments.push(number),
            (_, Some(object)) => flatten("", &object, &mut |key, _| {
                if !places.contains_key(key) {
                    places.insert(key.to_owned(), names.len());
                    names.push_field(key);
                }
            }),
        }
        if names.len() > limits::MAX_COLUMNS {
            return Err(input.error(limits::TOO_MANY_COLUMNS));
        }
    }
    let mut names = Some(names);
    let mut objects = numbered_objects(input, |_| false)?;
    let next = move |row: &mut Row| {
        if let Some(cells) = names.take() {
            (row.number, row.cells) = (1, cells);
            return Ok(true);
        }
        let Some((number, object)) = objects.next().transpose()? else { return Ok(false) };
        let mut filled = Vec::new();
        flatten("", &object, &mut |key, value| {
            let text = match value.as_f64() {
                Some(number) if value.is_f64() => float(number),
                _ => json::text(value).unwrap_or_default(),
            };
            // A key is new here only if the file has grown since the header was made.
            filled.extend(places.get(key).map(|&place| (place, text)));
        });
        *row = Row::of_filled(number, places.len(), filled);
        Ok(true)
    };
    Ok(Source { beside, comments, ..Source::new(Box::new(next)) })
}

/// The objects of a JSON file, each with its number: one a line, or those of an array. The array may be wrapped in
/// an object, unless `is_row` says that this object is itself a row.
pub(crate) fn numbered_objects(input: &Input, is_row: fn(&Object) -> bool) -> Result<NumberedObjects<'_>> {
    let (entries, _) = entries(input, is_row)?;
    Ok(Box::new(
        entries.filter_map(|entry| entry.map(|(number, object)| Some((number, object?))).transpose()),
    ))
}

/// As [`numbered_objects`], with the comments, and with the rest of any object that wraps the array.
fn entries(input: &Input, is_row: fn(&Object) -> bool) -> Result<(Entries<'_>, Object)> {
    let parse_line = move |(number, line): (u64, std::io::Result<String>)| {
        let line = line.map_err(|cause| input.unreadable(cause))?;
        if number > limits::MAX_ROWS {
            return Err(input.error(limits::TOO_MANY_ROWS));
        } else if json::is_comment(&line) {
            return Ok((number, None));
        }
        let object = serde_json::from_str::<Object>(&json::without_nan(&line));
        Ok((number, Some(object.map_err(|error| json::syntax_error(input, number - 1, &error))?)))
    };
    let lines = || -> Result<_> {
        let lines = (1..).zip(limits::lines(input.text()?));
        Ok(lines.filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim().is_empty())).map(parse_line))
    };
    let mut first_two = lines()?.filter(|entry| !matches!(entry, Ok((_, None))));
    if first_two.next().is_some_and(|first| first.is_ok()) && first_two.next().is_some() {
        return Ok((Box::new(lines()?), Object::new()));
    }
    let (mut values, mut beside) = (json::all(input)?, Object::new());
    if let [Value::Object(wrapper)] = &mut values[..]
        && !is_row(wrapper)
    {
        let arrays = wrapper.values_mut().filter_map(Value::as_array_mut);
        let mut arrays = arrays.filter(|items| items.first().is_some_and(Value::is_object));
        if let (Some(only), None) = (arrays.next(), arrays.next()) {
            let rows = std::mem::take(only);
            beside = std::mem::take(wrapper);
            values = rows;
        }
    }
    let objects = (1..).zip(values).map(|(number, value)| match value {
        Value::Object(object) => Ok((number, Some(object))),
        _ => Err(input.row_error(number, "it is not a JSON object. Write one for each row")),
    });
    Ok((Box::new(objects), beside))
}

/// Visits every value that is no object, under its keys joined by dots.
pub(crate) fn flatten(prefix: &str, object: &Object, visit: &mut dyn FnMut(&str, &Value)) {
    for (key, value) in object {
        match value {
            // An error object stays one cell: whatever its fields are called, it says that the request failed.
            Value::Object(inner)
                if ["error", "exception"].contains(&&*key.to_lowercase())
                    && inner.values().any(|it| json::text(it).is_some()) =>
            {
                visit(&format!("{prefix}{key}"), value);
            }
            Value::Object(inner) => flatten(&format!("{prefix}{key}."), inner, visit),
            _ if prefix.is_empty() => visit(key, value),
            _ => visit(&format!("{prefix}{key}"), value),
        }
    }
}
